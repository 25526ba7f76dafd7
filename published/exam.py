"""Write the tables of docs/optimum.md. Adds expert-exam.json to results.zip, if that lacks it.

It compares the Expert exam with the stored whole games of `make results`.
"""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.page import fill, plus_minus, table
from coop_agents.evaluation.exam import Exam, load_exam, regrets
from coop_agents.evaluation.statistics import Z, paired_difference
from coop_agents.evaluation.teams import seat_team
from coop_agents.games.frosty_parade import optima
from coop_agents.store.packing import unpack_wins
from coop_agents.store.study_folder import file_name
from coop_envs.core.task import make_task
from coop_envs.guards.files import read_json, write_json

from . import archives

PAGE = Path(__file__).resolve().parents[1] / "docs" / "optimum.md"
EXAM = "expert-exam.json"  # a report would take exam.json for a result of `coop exam`
EXPERT = "FrostyParadeExpert-v0"
SEARCHED = (EXPERT, "FairyGarden-v0", "FairyGarden-v0 players=3", "FairyGarden-v0 players=4")
POSITIONS = 10_000
FIRST_GOAL = 5  # smaller ones are all but always won
AGENTS = ("lookahead", "planner", "pretrained@version=1", "scripted", "random")
PAIRS = [pair for pair in itertools.combinations(AGENTS[:-1], 2) if pair != AGENTS[1:3]]


def needed(ours: np.ndarray, theirs: np.ndarray) -> float:
    """How many pairs it takes for the 95% interval of their mean difference to exclude zero."""
    differences = ours[: len(theirs)].astype(float) - theirs[: len(ours)]
    return float((Z * differences.std() / differences.mean()) ** 2)


def measure() -> dict[str, Any]:
    task = make_task(EXPERT, {})
    questions = Exam(*(part[:POSITIONS] for part in load_exam(task)))
    lost = {agent: regrets(questions, seat_team(agent, task)[0])[1] for agent in AGENTS}
    return {
        "format": 1,
        "regrets": {agent: float(each.mean()) for agent, each in lost.items()},
        "needed": {f"{one} {other}": needed(lost[one], lost[other]) for one, other in PAIRS},
    }


def _games(task: str, agent: str) -> dict[str, Any]:
    return archives.measured("results", f"{file_name(task)}/baselines/{file_name(agent)}.json")


def blocks() -> dict[str, str]:
    """The text of each marked block."""
    exam, goals = archives.measured("results", EXAM), read_json(optima.FILE)["goals"]
    ranking = [
        (f"`{agent}`", f"{_games(EXPERT, agent)['win_rate']:.3f}", f"{exam['regrets'][agent]:.4f}")
        for agent in sorted(AGENTS, key=exam["regrets"].get)
    ]
    savings = [_saving(*pair, exam["needed"][" ".join(pair)]) for pair in PAIRS]
    return {
        "optima": table(
            ("`goal`", *(str(one["goal"]) for one in goals[FIRST_GOAL - 1 :])),
            [("optimum", *(f"{one['optimum']:.4f}" for one in goals[FIRST_GOAL - 1 :]))],
        ),
        "ranking": table(("agent", "win rate on Expert", "regret in the exam"), ranking),
        "decisions": f"To tell two of the first four apart, it takes {min(savings):.0f} to "
        f"{max(savings):.0f} times fewer decisions than whole games do.",
        "lookahead": table(("task", "`lookahead`", "over `planner`"), map(_gain, SEARCHED)),
    }


def _saving(agent: str, other: str, in_exam: float) -> float:
    ours, theirs = _games(EXPERT, agent), _games(EXPERT, other)
    games = needed(unpack_wins(ours), unpack_wins(theirs))
    return float(games * (ours["mean_steps"] + theirs["mean_steps"]) / 2 / in_exam)


def _gain(task: str) -> tuple[str, ...]:
    ours, theirs = _games(task, "lookahead"), unpack_wins(_games(task, "planner"))
    gain = paired_difference(unpack_wins(ours)[: len(theirs)], theirs)
    own = plus_minus({"value": ours["win_rate"], "ci95": ours["ci95"]})
    return task, own, plus_minus(gain._asdict(), sign="+")


if __name__ == "__main__":
    with archives.opened("results") as folder:
        if not (folder / EXAM).exists():
            write_json(folder / EXAM, measure())
    fill(PAGE, blocks())
