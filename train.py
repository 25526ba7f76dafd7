"""`python train.py ...` is `coop train ...`."""

import sys

from coop_agents.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
