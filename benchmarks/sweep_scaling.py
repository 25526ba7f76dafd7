"""How much faster two workers finish a study than one. Run it with two idle cores."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STUDY = """
tasks = ["FrostyParade-v0"]
seeds = {runs}

[settings.ppo]
steps = "{steps}"
"""


def seconds(folder: Path, runs: int, steps: str, workers: int) -> float:
    """Of the whole command, with the start of its workers."""
    folder.mkdir()
    (folder / "study.toml").write_text(STUDY.format(runs=runs, steps=steps))
    command = [sys.executable, "-m", "coop_agents.cli", "sweep", "study.toml"]
    start = time.perf_counter()
    subprocess.run([*command, f"--workers={workers}"], cwd=folder, check=True, stdout=sys.stderr)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4)
    parser.add_argument("--steps", default="2M", help="of each run")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        seconds(Path(scratch) / "warm-up", 1, "1", 1)  # compiles the game
        one, two = (seconds(Path(scratch) / str(n), given.runs, given.steps, n) for n in (1, 2))
    print(f"{given.runs} runs of {given.steps} steps")
    print(f"one worker {one:.1f} s, two workers {two:.1f} s: {one / two:.2f}× as fast")


if __name__ == "__main__":
    main()
