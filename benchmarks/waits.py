"""How long a user waits for each command, on a small input and on a large one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from .timing import LEADER, say

ROOT = Path(__file__).resolve().parents[1]
DEFAULT_RUN = "train Leader --steps"
# Each command, with the two values of its last flag.
COMMANDS = {
    DEFAULT_RUN: ("20k", "8M"),
    "train Leader --partners generated team@n=all --match 5 --steps": ("20k", "2M"),
    "train FrostyParadeExpert-v0 --steps": ("20k", "3M"),
    "benchmark listener --practice --games": ("20", "400"),
    "benchmark adaptive --practice --games": ("20", "400"),
    "benchmark scripted --practice --games": ("20", "400"),
    "strangers Leader listener --practice --match 5 --games": ("5", "50"),
    "strangers Leader pretrained --practice --games": ("20", "1000"),
    "crossplay Leader team@n=all --games": ("10", "200"),
    "crossplay Leader practice@n=all --align-words --games": ("10", "200"),
    "eval Leader pretrained --games": ("100", "100k"),
    "eval Leader scripted,generated --record --out data --games": ("100", "100k"),
    "exam FrostyParadeExpert-v0 pretrained --positions": ("20", "1000"),
    "lexicon Leader pretrained --games": ("200", "20k"),
    "report --out page": ("published/learners.zip", "published/defaults.zip"),
}


def wait(command: str) -> dict[str, float]:
    """The seconds and the peak memory of one `coop` process."""
    words = [LEADER if word == "Leader" else word for word in command.split()]
    given = [str(ROOT / word) if word.endswith(".zip") else word for word in words]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        program, started = [sys.executable, "-m", "coop_agents.cli", *given], time.perf_counter()
        with subprocess.Popen(program, cwd=folder, stdout=output, stderr=output) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            output.seek(0)
            raise RuntimeError(f"coop {command} failed: {output.read()}")
    return {"seconds": time.perf_counter() - started, "peak": 1024 * usage.ru_maxrss}


def waits() -> dict[str, Any]:
    found = {}
    for command, sizes in COMMANDS.items():
        say(f"coop {command}")
        wait(f"{command} {sizes[0]}")  # compiles
        found[command] = {size: wait(f"{command} {size}") for size in sizes}
    return found
