"""`python -m published.adaptive.publish`: write its tables in docs/leaderboard.md."""

from typing import Any

import numpy as np

from benchmarks.page import fill, plus_minus, table
from coop_agents.evaluation.statistics import paired_difference, score_interval

from .. import archives
from . import PAGE
from .measure import ARCHIVE, PARTS

GOAL = 5


def measured(name: str) -> Any:
    return archives.measured(ARCHIVE, f"{name}.json")


def blocks() -> dict[str, str]:
    """The text of each marked block."""
    return {"silent": _silent(), "wordless": _wordless(), "parts": _parts()}


def interval(figures: dict[str, Any]) -> list[float]:
    return list(figures.get("mean_score_on_set_ci95", figures["mean_score_ci95"]))


def _tiles(figures: dict[str, Any]) -> str:
    return plus_minus({"value": figures["mean_score"], "ci95": interval(figures)}, 2)


def _silent() -> str:
    scores = (f"`{one['team']}` {_tiles(one)}" for one in measured("silent")["results"])
    return f"The mean tiles, of 3, are {', '.join(scores)}."


def _match_means(name: str) -> np.ndarray:
    return np.array(measured(name)["scores"]).mean(1)


def _change(name: str) -> str:
    change = paired_difference(_match_means(name), _match_means("whole"), GOAL)
    return plus_minus(change._asdict(), 2, "+")


def _parts() -> str:
    whole = _match_means("whole")
    mean = plus_minus({"value": whole.mean(), "ci95": score_interval(whole, GOAL)}, 2)
    rows = [
        ("`--set word_noise=1`", "all words", _change("noise")),
        *((f"`@{part}=false`", what, _change(part)) for part, what in PARTS.items()),
    ]
    return table(("setting", "leaves out", f"change from {mean}"), rows)


def _wordless() -> str:
    found = measured("wordless")
    wins = plus_minus({"value": found["win_rate"], "ci95": found["ci95"]})
    return f"It completes {_tiles(found)} tiles, and wins {wins} of its games."


if __name__ == "__main__":
    fill(PAGE, blocks())
