"""`python -m published.listener.publish`: write its tables, the README's figure and its picture."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.page import DOCS, fill, plus_minus, table
from coop_agents.console.figures import plot_panels
from coop_agents.console.tables import Number
from coop_agents.evaluation.benchmark import TILES, TRACKS
from coop_agents.evaluation.statistics import student

from .. import archives, entry
from ..adaptive import publish as adaptive
from .measure import ABLATIONS, ARCHIVE, SEEDS, file_name

README = DOCS.parent / "README.md"
ROWS = {"listener": "`listener`", "noise": "`listener`, with `word_noise=1`"}
GAMES = (1, 2, 5)
DRAWN = ("listener", "adaptive", "listener-gru", "listener-wiped", "co-play-with-memory")


def results(name: str) -> list[dict[str, Any]]:
    return list(archives.measured(ARCHIVE, f"{name}.json")["results"])


def tiles(seeds: list[dict[str, Any]], game: int) -> dict[str, Any]:
    """The mean of some seeds in one game of the match, with the luck of the seeds and the deals."""
    rounds = [seed["by_round"][game - 1] for seed in seeds]
    means = np.array([one["mean_score"] for one in rounds])
    reach = float(np.mean([np.ptp(adaptive.interval(one)) / 2 for one in rounds]))
    if len(seeds) > 1:
        spread = means.std(ddof=1) / math.sqrt(len(seeds))
        reach = math.hypot(reach, student(len(seeds) - 1) * spread)
    return {"value": means.mean(), "ci95": (means.mean() - reach, means.mean() + reach)}


def blocks() -> dict[Path, dict[str, str]]:
    """The text of each marked block, by page."""
    tables = {"curves": _curves(), "fresh": _fresh(), "ablations": _ablations()}
    return {entry.PAGE: tables, README: {"benchmark": _headline()}}


def _curves() -> str:
    agents = {shown: results(name) for name, shown in ROWS.items()}
    agents |= {f"`{one['team']}`": [one] for one in adaptive.measured("curves")["results"]}
    rows = (
        (agent, *(plus_minus(tiles(seeds, game), 2) for game in GAMES))
        for agent, seeds in agents.items()
    )
    return table(("mean tiles", *(f"game {game}" for game in GAMES)), rows)


def _fresh() -> str:
    def first_and_last(*specs: str) -> str:
        seeds = [one for one in results("fresh") if one["team"] in specs]
        return " to ".join(plus_minus(tiles(seeds, game), 2) for game in (1, 5))

    return (
        f"From game 1 to game 5, `listener` goes from {first_and_last(*SEEDS)} with them, and "
        f"`adaptive` from {first_and_last('adaptive')}."
    )


def _ablations() -> str:
    rows = []
    for left_out in ABLATIONS:
        (result,) = results(file_name(left_out))
        overall = plus_minus({"value": result["mean_score"], "ci95": result["mean_score_ci95"]}, 2)
        rows.append((left_out, overall, *(f"{one['mean_score']:.2f}" for one in result["tracks"])))
    return table(("left out", "overall", *TRACKS), rows)


def _headline() -> str:
    network, bayesian = entry.result_of("listener"), entry.result_of("adaptive")
    hardest = min(range(len(TRACKS)), key=lambda place: network["tracks"][place]["share"])
    ours, theirs = (result["tracks"][hardest] for result in (network, bayesian))
    return (
        f"Of 5 tiles, our network `listener` completes **{network['mean_score']:.2f}** and our "
        f"Bayesian agent `adaptive` {bayesian['mean_score']:.2f}. The reference, which may "
        f"question its partner, completes {network['reference']:.2f}. On the hardest track, "
        f"`{ours['track']}`, they complete **{ours['mean_score']:.2f}**, "
        f"{theirs['mean_score']:.2f} and {ours['reference']:.2f}."
    )


def plot(path: Path) -> None:
    entries, panels = {name: entry.result_of(name) for name in DRAWN}, {}
    for place, track in enumerate(TRACKS):
        rounds = {name: result["tracks"][place]["by_round"] for name, result in entries.items()}
        lines = [(name, [Number.of(one, "mean_score") for one in rounds[name]]) for name in DRAWN]
        panels[track] = lines, [one["reference"] for one in rounds["listener"]]
    plot_panels("Tiles completed with a stranger, by track", panels, TILES, path=path)


if __name__ == "__main__":
    plot(DOCS / "images" / "benchmark.png")
    for page, texts in blocks().items():
        fill(page, texts)
