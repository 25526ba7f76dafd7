"""95% intervals for means over deals: win rates, scores, regrets and paired differences.

A deal or a match counts once, with its mean over seatings and rounds.

- A win rate has Wilson's score interval.
- A mean score, as a share of the highest, has Wilson's for the number of games with the same
  variance, with Student's t below 50 games. So has a win rate over seatings or rounds.
- A paired difference has the normal interval, after adding one deal at each extreme. In the exam,
  the extreme is the largest difference seen, and at least 0.5.
- A difference of scores that are means over seatings has Student's t interval.

The tests check by simulation that these cover the truth at least 93 times in 100: a mean score's
from 3 games, those of win rates from 200, and the exam's from 20 positions.
"""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

Z = NormalDist().inv_cdf(0.975)
FEW_GAMES = 50  # on fewer, an estimated variance needs Student's t

Interval = tuple[float, float]


class Estimate(NamedTuple):
    value: float
    ci95: Interval | None

    def named(self, name: str) -> dict[str, Any]:
        """As the protocols give it in JSON."""
        return {name: self.value, f"{name}_ci95": self.ci95}

    def data(self, factor: float = 1) -> dict[str, Any]:
        """As a study's report gives it in JSON."""
        interval = None if self.ci95 is None else rounded(np.multiply(self.ci95, factor))
        return {"value": rounded(self.value * factor), "ci95": interval}


def rounded(values: Any) -> Any:
    """Without the last digits, in which machines differ."""
    return np.round(values, 8).tolist()


def student(freedom: float) -> float:
    """What takes the place of `Z` when a variance has so many degrees of freedom."""
    from scipy.special import stdtrit  # SciPy is slow to import

    return float(stdtrit(freedom, 0.975))


def wilson(wins: float, games: float) -> Interval:
    centre = (wins + Z**2 / 2) / (games + Z**2)
    spread = Z * math.sqrt(wins * (games - wins) / games + Z**2 / 4) / (games + Z**2)
    return (0.0 if wins == 0 else centre - spread, 1.0 if wins == games else centre + spread)


def share_interval(shares: np.ndarray) -> Interval:
    """For a mean of numbers from 0 to 1: Wilson's, for as many games as have the same variance."""
    mean, variance = float(shares.mean()), float(shares.var())
    if 1 < (count := len(shares)) < FEW_GAMES:
        variance *= count / (count - 1) * (student(count - 1) / Z) ** 2
    games = count * (max(mean * (1 - mean) / variance, 1) if variance > 1e-12 else 1)
    return wilson(mean * games, games)


def score_ceiling(highest_seen: int, any_won: bool) -> int:
    """What scores are divided by to lie from 0 to 1. A won game has the highest there is."""
    return max(highest_seen if any_won else highest_seen + 1, 1)


def score_interval(scores: np.ndarray, ceiling: float) -> Interval:
    low, high = share_interval(scores / ceiling)
    return low * ceiling, high * ceiling


def gap_interval(differences: np.ndarray, reach: float = 1.0) -> Interval:
    """For a mean of paired differences from `-reach` to `reach`.

    One more deal at each end keeps the interval open when the teams rarely or never differed. For
    wins, this is Bonett and Price's interval.
    """
    padded = np.append(differences, [-reach, reach])
    centre, spread = float(padded.mean()), Z * float(padded.std()) / math.sqrt(len(padded))
    return max(centre - spread, -reach), min(centre + spread, reach)


def paired_difference(one: np.ndarray, other: np.ndarray, reach: float = 1.0) -> Estimate:
    """Of two means over the same deals. That of an array from itself is exactly zero."""
    differences = np.subtract(one, other, dtype=float)
    interval = (0.0, 0.0) if one is other else gap_interval(differences, reach)
    return Estimate(float(differences.mean()), interval)


def score_difference(one: np.ndarray, other: np.ndarray, ceiling: float, games: int) -> Estimate:
    """Of mean scores on the same matches, where each number is the mean of several `games`.

    It has Student's t interval, with one more match whose variance is the largest that so many
    independent games can have. So matches that chanced to agree still leave it open.
    """
    differences, matches = one - other, len(one)
    mean, squares = float(differences.mean()), matches * differences.var() + ceiling**2 / 2 / games
    variance = squares / max(matches - 1, 1)
    half = student(matches) * math.sqrt(variance / matches)
    return Estimate(mean, (max(mean - half, -ceiling), min(mean + half, ceiling)))


def crossed_interval(values: np.ndarray, low: float, high: float) -> Interval:
    """For the mean of partners × deals, where both were drawn at random.

    It is Student's t interval over the partners, with the luck of the deals that they share added.
    A dozen partners can all be of one sort, so each end leaves room for one more, whose mean is
    `low` or `high`.
    """
    partners, deals = values.shape
    mean = float(values.mean())
    from_partners = float(values.mean(1).var(ddof=1)) / partners
    from_deals = float(values.mean(0).var()) / max(deals - 1, 1)
    half = student(partners - 1) * math.sqrt(from_partners + from_deals)
    below, above = (max(room, 0.0) * Z / (partners + 1) for room in (mean - low, high - mean))
    return mean - math.hypot(half, below), mean + math.hypot(half, above)


def regret_interval(regrets: np.ndarray) -> Interval:
    """For a mean of regrets, which are mostly zero and now and then large.

    Each end is a quantile of the Bayesian bootstrap, by a gamma distribution of the same mean and
    variance. The upper end allows for a blunder that these games did not happen to show, by half
    a game with a regret of 1. For regrets of only 0 and 1, this comes close to Jeffreys' interval.
    """
    from scipy.special import gammaincinv

    regrets = np.maximum(regrets, 0.0)  # rounding in the solver can leave them just below
    weight = len(regrets) + 0.5

    def quantile(level: float, unseen: float) -> float:
        mean = (float(regrets.sum()) + unseen / 2) / weight
        squares = (float(regrets @ regrets) + unseen**2 / 2) / weight
        variance = (squares - mean**2) / (weight + 1)
        if mean == 0 or variance <= 0:
            return mean
        return float(gammaincinv(mean**2 / variance, level)) * variance / mean

    # One game's regrets can add up to more than 1, though their expectation cannot.
    mean = float(regrets.mean())
    return min(quantile(0.025, 0.0), mean, 1.0), max(min(quantile(0.975, 1.0), 1.0), mean)
