"""Seeds for three streams of deals that share none."""

from typing import Any, NamedTuple

import numpy as np

from coop_envs.guards.checks import one_of, whole

from .console.values import count

MAX_GAMES = 10**9
ROUND_STRIDE = 2**30  # round r of match m is deal m + r * ROUND_STRIDE
SPLITS = ("training", "validation", "test")


class Deals(NamedTuple):
    """The first `games` of those that a seed picks from a stream."""

    games: int
    seed: int
    split: str


def checked_deals(games: Any, seed: Any, split: Any, most: int = MAX_GAMES) -> Deals:
    return Deals(
        count("games", games, 1, most), whole("seed", seed, 0), one_of("split", split, SPLITS)
    )


def first_seed(stream: str, seed: int) -> int:
    """Game, or training env, number i of a stream is dealt by `reset(seed=first_seed + i)`.

    Each stream has a range of its own, in which `seed` picks a far-off start. The numbers have 15
    digits, which JSON readers and spreadsheets keep exactly.
    """
    number = SPLITS.index(one_of("split", stream, SPLITS)) + 1
    return (number << 47) + (_word(seed, number) >> 18)


def is_test_seed(seed: int) -> bool:
    return seed >> 47 == SPLITS.index("test") + 1


def agent_key(stream: str, seed: int) -> np.uint64:
    """The key of agents' own random choices, which tells them nothing about the deals."""
    return np.uint64(_word(seed, SPLITS.index(stream), 1))


def _word(seed: int, *purpose: int) -> int:
    sequence = np.random.SeedSequence(whole("seed", seed, 0), spawn_key=purpose)
    return int(sequence.generate_state(1, np.uint64)[0])
