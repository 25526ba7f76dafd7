"""A default `td` run beside a default `ppo` run, and `lookahead` beside the planner, on Expert."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import coop_agents

from .timing import ratio, spread

EXPERT = "FrostyParadeExpert-v0"
REPEATS = 3
GAMES = {"lookahead": 100, "planner": 20}


def _seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def afterstates() -> dict[str, Any]:
    """Rates are games, or whole runs with their validation, a second. Each run is timed once."""
    rates: dict[str, list[float]] = {}
    for agent, games in GAMES.items():
        play = partial(coop_agents.evaluate, EXPERT, agent, split="validation")
        play(2)  # compiles
        rates[agent] = [games / _seconds(partial(play, games, seed)) for seed in range(REPEATS)]
    with tempfile.TemporaryDirectory() as scratch:
        for algo in ("td", "ppo"):
            train = partial(coop_agents.train, EXPERT, algo=algo)
            train(steps=1, out=Path(scratch, f"{algo}-warming"))
            rates[algo] = [1 / _seconds(partial(train, out=Path(scratch, algo)))]
    return {
        "rates": {name: spread(values) for name, values in rates.items()},
        "ratios": {
            "lookahead over planner": ratio(rates["lookahead"], rates["planner"]),
            "td's time over ppo's": ratio(rates["ppo"], rates["td"]),
        },
    }
