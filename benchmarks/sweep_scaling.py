"""How much faster two workers finish a study than one. Run it with two idle cores."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

RUNS, STEPS = 2, "4M"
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


def speed_up() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        seconds(Path(scratch) / "warm-up", 1, "1", 1)  # compiles the game
        one, two = (seconds(Path(scratch) / str(n), RUNS, STEPS, n) for n in (1, 2))
    return {"runs": RUNS, "steps": STEPS, "one": one, "two": two}
