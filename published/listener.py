"""`make listener`: train those seeds of `listener` that do not ship yet, with examples/listener.py.

A seed that ships is never replaced, so delete its file to train it again.
"""

import shutil
import sys
from pathlib import Path

import coop_agents
from coop_agents.evaluation.benchmark import ID, MATCH

SHIPPED = Path(__file__).resolve().parents[1] / "agents/games/frosty_leader/listener"
RUNS = Path("runs", "listener")
SEEDS, STEPS = 1, "12M"
PARTNERS = [
    "generated",
    "generated@family=kid",
    "generated@track=contextual",
    "generated@track=switching",
    "team@n=all@words=shuffled",
]


def train(seed: int) -> None:
    if (file := SHIPPED / f"seed{seed}.onnx").exists():
        return
    run = coop_agents.train(
        ID,
        STEPS,
        seed,
        RUNS / file.stem,
        algo="examples.listener:learn",
        hyperparameters={"bfloat16": True},
        partners=PARTNERS,
        match=MATCH,
        validation_games=500,
        resume=True,
        progress=True,
    )
    SHIPPED.mkdir(exist_ok=True)
    shutil.copy(run.policy_file(), file)


if __name__ == "__main__":
    for chosen in map(int, sys.argv[1:]) if sys.argv[1:] else range(SEEDS):
        train(chosen)
