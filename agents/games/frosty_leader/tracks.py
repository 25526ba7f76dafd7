"""The partners of the benchmark's tracks, and what the reference scores with them."""

from pathlib import Path

import numpy as np

from coop_envs.apis.policy import Player
from coop_envs.core.task import Task

from ...policies.shipped import load_team, team_files
from .codes import Generated
from .shuffled import Shuffled

# Of `informed`, by practice or test, track, match and round. `make leaderboard` writes it.
REFERENCE = Path(__file__).with_name("reference.npy")


def partners_of(task: Task, track: str, is_test: bool) -> list[Player]:
    if track != "teams":
        return [Player(Generated.for_benchmark(task, track, is_test), track)]
    numbers = range(len(team_files(task, is_test)))
    teams = {f"teams #{n}": load_team(task, n=n, held_out=is_test) for n in numbers}
    return [Player(Shuffled(team, task, name, is_secret=True)) for name, team in teams.items()]


def reference_scores(is_test: bool) -> np.ndarray:
    return np.asarray(np.load(REFERENCE)[int(is_test)])
