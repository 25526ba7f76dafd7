"""`python -m published.listener.train [NAME...]`: train those of its files that do not ship yet.

A name is such as `seed0` or `gru2`. Nothing is made twice. To train again, delete the file and its
folder in runs/listener/. To measure again, delete its entry and listener.zip, as for a study.
"""

import shutil
import sys
from pathlib import Path

import coop_agents
from coop_agents.evaluation.benchmark import ID, MATCH

SHIPPED = Path(__file__).resolve().parents[2] / "agents/games/frosty_leader/listener"
RUNS = Path("runs", "listener")
WHOLE, VARIANTS = "examples.listener:learn", "published.listener.variants"
FILES = {f"seed{seed}": (WHOLE, seed) for seed in range(5)}
FILES |= {f"gru{seed}": (f"{VARIANTS}:with_gru", seed) for seed in range(3)}
CODES = [
    "generated",
    "generated@family=kid",
    "generated@track=contextual",
    "generated@track=switching",
]
TEAMS = ["team@n=all@words=shuffled"]
STEPS = "12M"


def trained(name: str, algo: str, seed: int, steps: str, partners: list[str]) -> coop_agents.Run:
    among = {"partners": partners, "match": MATCH, "validation_games": 100}
    return coop_agents.train(
        ID, steps, seed, RUNS / name, algo=algo, resume=True, progress=True, **among
    )


def ship(name: str) -> None:
    if not (file := SHIPPED / f"{name}.onnx").exists():
        shutil.copy(trained(name, *FILES[name], STEPS, CODES + TEAMS).policy_file(), file)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or FILES:
        ship(chosen)
