"""The agents that look only at the mask: `random` and `blind`."""

import functools

import numpy as np

from coop_envs.compiler.jit import Compiler, rule
from coop_envs.compiler.native import as_bits, ones, place_of_one
from coop_envs.core.rng import mix, scaled
from coop_envs.engine.threads import in_shares

from .agent import Agent
from .scripted import heuristics_of

_WORD = 64


@rule
def _lowest(count: int) -> np.uint64:
    return ~np.uint64(0) >> np.uint64(max(_WORD - count, 0)) if count > 0 else np.uint64(0)


@rule
def _bits(flags: np.ndarray, start: int) -> np.uint64:
    """The next 64 flags, or as many as there are."""
    first = min(start, len(flags) - _WORD)
    return as_bits(flags, first) >> np.uint64(start - first)


@rule
def _uniform(low: np.uint64, high: np.uint64, seed: np.uint64) -> int:
    """The place of one of the set bits of two words, chosen without a branch."""
    skip = scaled(mix(seed), ones(low) + ones(high))
    in_high = -int(skip >= ones(low))
    word = low ^ ((low ^ high) & np.uint64(np.int64(in_high)))
    return (_WORD & in_high) + place_of_one(word, skip - (ones(low) & in_high))


@Compiler("the random agent", __name__).kernel
def _choose(
    flags: np.ndarray,
    width: int,
    start: int,
    stop: int,
    is_first: bool,
    seeds: np.ndarray,
    actions: np.ndarray,
) -> None:
    """In rows that have no action yet, choose uniformly among the legal ones of a range."""
    in_low, in_rest = _lowest(stop - start), _lowest(stop - start - _WORD)
    for row in range(len(actions)):
        if is_first or actions[row] < 0:
            low = _bits(flags, row * width + start) & in_low
            high = _bits(flags, row * width + start + _WORD) & in_rest if in_rest else in_rest
            actions[row] = start + _uniform(low, high, seeds[row]) if low | high else -1


class Random(Agent):
    """Uniform over the legal actions."""

    name = "random"

    @functools.cached_property
    def _preferences(self) -> list[range]:
        return [range(self.task.game.actions)]

    def choose(self, observations: np.ndarray, masks: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        actions, width = np.empty(len(masks), np.int64), masks.shape[1]

        def share(begin: int, end: int) -> None:
            flags = masks[begin:end].ravel().view(np.int8)
            if len(flags) < _WORD:
                flags = np.resize(flags, _WORD)
            own = seeds[begin:end], actions[begin:end]
            for rank, kind in enumerate(self._preferences):
                _choose(flags, width, kind.start, kind.stop, rank == 0, *own)

        in_shares(share, len(masks), self.threads)
        return actions


class Blind(Random):
    """Uniform within the most preferred kind of action that is legal."""

    name = "blind"

    @functools.cached_property
    def _preferences(self) -> list[range]:
        game = self.task.game
        order = getattr(heuristics_of(game), "BLIND_ORDER", game.action_kinds)
        return [game.action_kinds[kind] for kind in order]
