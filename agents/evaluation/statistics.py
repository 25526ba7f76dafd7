"""95% intervals for a win rate, and for the difference of two on the same deals."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

Z = NormalDist().inv_cdf(0.975)

Interval = tuple[float, float]


class Difference(NamedTuple):
    value: float
    ci95: Interval

    @property
    def distinct(self) -> bool:
        """Whether the interval excludes zero."""
        return not self.ci95[0] <= 0 <= self.ci95[1]


def wilson(wins: float, games: float) -> Interval:
    centre = (wins + Z**2 / 2) / (games + Z**2)
    spread = Z * math.sqrt(wins * (games - wins) / games + Z**2 / 4) / (games + Z**2)
    return (0.0 if wins == 0 else centre - spread, 1.0 if wins == games else centre + spread)


def paired_difference(won: np.ndarray, other_won: np.ndarray) -> Difference:
    """By Bonett and Price's method: Wald's interval, with one more game won by each side alone."""
    games = len(won)
    ahead, behind = np.count_nonzero(won & ~other_won), np.count_nonzero(other_won & ~won)
    plus, minus = (int(ahead) + 1) / (games + 2), (int(behind) + 1) / (games + 2)
    spread = Z * math.sqrt((plus + minus - (plus - minus) ** 2) / (games + 2))
    interval = (max(plus - minus - spread, -1.0), min(plus - minus + spread, 1.0))
    return Difference(int(ahead - behind) / games, interval)


def share_interval(shares: np.ndarray) -> Interval:
    """For a mean of numbers from 0 to 1: Wilson's, for as many games as have the same variance."""
    mean, variance = float(shares.mean()), float(shares.var())
    games = len(shares) * (mean * (1 - mean) / variance if variance > 1e-12 else 1)
    return wilson(mean * games, games)


def mean_interval(values: np.ndarray) -> Interval | None:
    """The normal interval of a mean. None for a single value."""
    if len(values) < 2:
        return None
    mean, spread = float(values.mean()), Z * float(values.std(ddof=1)) / math.sqrt(len(values))
    return mean - spread, mean + spread
