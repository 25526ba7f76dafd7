"""Statistics over training seeds. Every interval is meant to cover 95% of the time.

The interquartile mean (IQM) leaves out the best and the worst quarter of the runs. Across tasks,
the mean weighs tasks equally, and the IQM pools all runs. A baseline or a single run has Wilson's
interval. The spread from seeds and from deals is a two-way analysis of variance of each game's
result. A difference is paired on the deals that both teams played, and its t interval also counts
seeds. Cross-play needs three seeds for an interval.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from ...evaluation.statistics import (
    FEW_GAMES,
    Estimate,
    Interval,
    Z,
    share_interval,
    student,
    wilson,
)

RESAMPLES = 10_000
_CHUNK = 500  # resamples at a time, to bound the memory that thousands of runs take

# For each two seeds, by their places: each deal's result, as a mean over their seatings.
Pairs = Mapping[tuple[int, int], np.ndarray]


class Sample(NamedTuple):
    """The runs of one setting on one task, which all played the same deals.

    Scores are treated as wins are, once they are divided to lie from 0 to 1.
    """

    rates: np.ndarray  # a win rate for each seed
    games: int
    won: np.ndarray | None = None  # seeds × games, where each game was stored
    are_scores: bool = False

    @classmethod
    def of(cls, won: np.ndarray, are_scores: bool = False) -> "Sample":
        return cls(won.mean(1), won.shape[1], won, are_scores)


class Spread(NamedTuple):
    """Variances of a run's measured win rate."""

    seeds: float | None  # from training: what would be left after endless games
    deals: float  # from playing only so many games
    shared: float  # the part of `deals` that moves all seeds alike, so more seeds do not help


def spread(sample: Sample) -> Spread:
    """A two-way analysis of variance, with seeds and deals both random."""
    rates, games, won, _ = sample
    deals = float(np.mean(rates * (1 - rates))) / max(games - 1, 1)
    if won is not None and won.dtype != bool:
        deals = float(won.var(1).mean()) / max(games - 1, 1)
    if won is None or min(won.shape) < 2:
        return Spread(None, deals, deals)
    count = len(rates)
    # The variance of the seeds' mean over deals is the shared part and 1/count of the rest.
    shared = (count * float(won.mean(0).var(ddof=1)) / games - deals) / (count - 1)
    seeds = float(rates.var(ddof=1)) - (deals - shared)
    return Spread(max(seeds, 0.0), deals, max(shared, 0.0))


def mean(strata: Sequence[np.ndarray]) -> np.ndarray:
    """Each task counts the same."""
    return np.mean([rates.mean(-1) for rates in strata], 0)


def interquartile_mean(strata: Sequence[np.ndarray]) -> np.ndarray:
    """The mean of all runs but the best and the worst quarter, rounded down."""
    return stats.trim_mean(np.concatenate(strata, -1), 0.25, axis=-1)


def bootstrap(
    statistic: Callable[[Sequence[np.ndarray]], np.ndarray],
    samples: Sequence[Sample],
    resamples: int = RESAMPLES,
) -> Estimate:
    """A percentile interval from seeds resampled within each task.

    With few seeds that interval is too narrow, so it is stretched as Student's t stretches a normal
    one. Resampling cannot see the luck of the deals that all seeds share, so that is added.
    """
    strata = [sample.rates for sample in samples]
    value, fewest = float(statistic(strata)), min(map(len, strata))
    if fewest < 2:
        return Estimate(value, None)
    rng = np.random.default_rng(0)
    draws = [
        statistic([rng.choice(rates, (_CHUNK, len(rates))) for rates in strata])
        for _ in range(-(-resamples // _CHUNK))
    ]
    variances = [(float(rates.var(ddof=1)) / len(rates), len(rates) - 1.0) for rates in strata]
    stretch = math.sqrt(fewest / (fewest - 1)) * _critical(variances) / Z
    # Tasks can share deals too; at worst, their luck is one and the same.
    luck = Z * float(np.mean([math.sqrt(spread(sample).shared) for sample in samples]))
    below, above = (
        math.hypot(stretch * (edge - value), luck) for edge in np.quantile(draws, [0.025, 0.975])
    )
    low, high = _from_games_alone(value, samples)  # seeds that all agree still played only so many
    return Estimate(value, (max(min(value - below, low), 0.0), min(max(value + above, high), 1.0)))


def _from_games_alone(value: float, samples: Sequence[Sample]) -> Interval:
    """Scores vary less than wins with the same mean, so they count as more games."""
    first, *others = samples
    if first.are_scores and first.won is not None and not others:
        return share_interval(first.won.ravel())
    games = sum(len(sample.rates) * sample.games for sample in samples)
    return wilson(value * games, games)


def over_seeds(sample: Sample) -> Estimate:
    """The mean. That of a single team has an interval which counts only the deals."""
    if len(sample.rates) > 1:
        return bootstrap(mean, [sample])
    rate = float(sample.rates[0])
    if sample.won is None:
        return Estimate(rate, wilson(round(rate * sample.games), sample.games))
    return Estimate(rate, share_interval(sample.won[0]))


def improvement(pairs: Sequence[tuple[Sample, Sample]]) -> Estimate:
    """The chance that a run of the first beats a run of the second, on a task drawn at random.

    Ties count half. Its variance is at most that of a share of as many trials as the smaller side
    has seeds, which gives an interval that stays open when every run wins; a bootstrap's would not.
    """
    signs = [np.sign(np.subtract.outer(one.rates, other.rates)) for one, other in pairs]
    value = float(np.mean([sign.mean() for sign in signs]) + 1) / 2
    trials = len(pairs) * min(min(sign.shape) for sign in signs)
    return Estimate(value, wilson(value * trials, trials))


def difference(one: np.ndarray, other: np.ndarray, means_of: int = 1) -> Estimate:
    """Of mean win rates, from seeds × games of wins, on the first games: those that both played.

    Each number may be the mean of several games, `means_of`.
    """
    games = min(one.shape[1], other.shape[1])
    sides = [Sample.of(won[:, :games]) for won in (one, other)]
    gaps = one[:, :games].mean(0) - other[:, :games].mean(0)
    value = float(gaps.mean())
    # At least one game's worth, so that teams that never differed are not called equal for sure.
    freedom = games if means_of > 1 and games < FEW_GAMES else math.inf
    parts = [(max(float(gaps.var()), 1 / games / means_of) / games, freedom)]
    for side in sides:
        if (seeds := spread(side).seeds) is not None:
            parts.append((seeds / len(side.rates), len(side.rates) - 1.0))
    half = _critical(parts) * math.sqrt(sum(variance for variance, _ in parts))
    return Estimate(value, (max(value - half, -1.0), min(value + half, 1.0)))


def cross_play(alone: np.ndarray, pairs: Pairs) -> tuple[Estimate, Estimate]:
    """The mean over all pairs of seeds, and how far it lies below that of the seeds `alone`.

    Pairs share seeds, so the variance from seeds is the jackknife's, which leaves out one seed at a
    time. That from the deals is added. Seeds that chanced to share no convention say little of how
    often two would, so the interval also leaves room for one more pair that plays as a team does.
    """
    seeds, games = alone.shape
    by_deal, by_seed = np.zeros(games), np.zeros(seeds)
    for pair, outcomes in pairs.items():
        by_deal += outcomes / len(pairs)
        by_seed[list(pair)] += outcomes.mean()
    value, gap = float(by_deal.mean()), float(alone.mean() - by_deal.mean())
    if seeds < 3:  # a single pair shows no spread
        return Estimate(value, None), Estimate(gap, None)
    mixed_without = (value * len(pairs) - by_seed) / (len(pairs) - (seeds - 1))
    alone_without = (alone.mean() * seeds - alone.mean(1)) / (seeds - 1)
    # The jackknife sees no spread when the seeds fall into camps of one size, but the pairs do.
    of_unrelated_pairs = float(np.var([each.mean() for each in pairs.values()])) / len(pairs)
    unseen = Z * max(gap, 0.0) / (len(pairs) + 1)

    def half_width(without_each_seed: np.ndarray, of_each_deal: np.ndarray) -> float:
        from_seeds = max((seeds - 1) * float(without_each_seed.var()), of_unrelated_pairs)
        from_deals = max(float(of_each_deal.var()), 1 / games) / games
        parts = [(from_seeds, seeds - 1.0), (from_deals, math.inf)]
        return _critical(parts) * math.sqrt(from_seeds + from_deals)

    half = half_width(mixed_without, by_deal)
    gap_half = half_width(alone_without - mixed_without, alone.mean(0) - by_deal)
    interval = (max(value - half, 0.0), min(value + math.hypot(half, unseen), 1.0))
    gap_interval = (max(gap - math.hypot(gap_half, unseen), -1.0), min(gap + gap_half, 1.0))
    return Estimate(value, interval), Estimate(gap, gap_interval)


def _critical(parts: Sequence[tuple[float, float]]) -> float:
    """Student's t for a sum of variances with these degrees of freedom, after Satterthwaite."""
    doubt = sum(variance**2 / freedom for variance, freedom in parts)
    total = sum(variance for variance, _ in parts)
    return student(total**2 / doubt) if doubt > 0 else Z
