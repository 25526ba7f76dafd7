"""Timing contenders in turn, so that a change in the machine's load hits them all alike."""

import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

Work = Callable[[], int]  # plays a little, and returns how many steps that was
REPEATS = 15
SECONDS = 0.15
GAMES = {"Frosty": "FrostyParade-v0", "Fairy": "FairyGarden-v0"}
LEADER = "FrostyParadeLeader-v0"


def rate(work: Work, seconds: float = SECONDS) -> float:
    steps, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < seconds:
        steps += work()
    return steps / elapsed


def alternate(contenders: Mapping[Any, Work], repeats: int = REPEATS) -> dict[Any, list[float]]:
    for work in contenders.values():
        work()  # compiles
    rates: dict[Any, list[float]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, work in contenders.items():
            rates[name].append(rate(work))
    return rates


def at_best_size(make: Callable[[int], Work], sizes: Sequence[int]) -> tuple[int, Work]:
    contenders = {size: make(size) for size in sizes}
    rates = alternate(contenders, 3)
    best = max(sizes, key=lambda size: max(rates[size]))
    return best, contenders[best]


def spread(values: Sequence[float]) -> dict[str, float]:
    return {"median": statistics.median(values), "low": min(values), "high": max(values)}


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> dict[str, float]:
    """Of each repeat's own two measurements."""
    return spread([a / b for a, b in zip(ours, theirs, strict=True)])


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
