"""`python -m benchmarks [PART...]`: measure, print, and update docs/performance.md."""

import argparse
import importlib
import json
import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import Any

from . import page
from .timing import say

# Each part: its function, and the number of cores that it may use.
PARTS = {
    "one_core": ("stepping.one_core", 1),
    "two_threads": ("stepping.two_threads", 2),
    "around_the_kernel": ("overheads.around_the_kernel", 1),
    "stacks": ("stacks.speed", 1),
    "race": ("race.race", 1),
    "waits": ("waits.waits", 1),
    "members": ("learners.members", 1),
    "profile": ("learners.profile", 1),
    "partners": ("partners.speed", 1),
    "afterstates": ("afterstates.afterstates", 1),
    "adaptive": ("adaptive.speed", 1),
    "start_up": ("footprint.start_up", 1),
    "sizes": ("footprint.sizes", 1),
    "search": ("footprint.search", 1),
    "training": ("training.speed", 2),
    "sweep": ("sweep_scaling.speed_up", 2),
    "experiment": ("experiment.crowd_of_participants", 2),
}
FIGURES = Path(__file__).with_name("figures.json")


def measure(part: str) -> Any:
    """In a process of its own, pinned before any library counts the cores."""
    cores = sorted(os.sched_getaffinity(0))[-PARTS[part][1] :]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks", "--here", part],
        stdout=subprocess.PIPE,
        check=True,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    return json.loads(done.stdout.splitlines()[-1])


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.machine()
    return f"{os.cpu_count()} cores of an {processor} machine, Python {platform.python_version()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; unless given, all")
    parser.add_argument("--here", action="store_true", help="in this process, unpinned, as JSON")
    arguments = parser.parse_args()
    if strange := set(arguments.parts) - set(PARTS):
        parser.error(f"no part is called {', '.join(sorted(strange))}")
    figures = json.loads(FIGURES.read_text()) if FIGURES.exists() else {}
    for part in arguments.parts or PARTS:
        if arguments.here:
            module, function = PARTS[part][0].split(".")
            print(json.dumps(getattr(importlib.import_module(f"benchmarks.{module}"), function)()))
            continue
        say(f"measuring {part}")
        figures |= {part: measure(part), "hardware": hardware()}
        FIGURES.write_text(json.dumps(figures, indent=1) + "\n")
    if not arguments.here and figures.keys() >= PARTS.keys():
        print(page.update(figures))


if __name__ == "__main__":
    main()
