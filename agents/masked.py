"""The agents that look only at the mask: `random` and `blind`."""

import functools

import numpy as np

from coop_envs.jit import Compiler, rule
from coop_envs.rng import mix, scaled
from coop_envs.threads import in_shares

from .agent import Agent
from .scripted import heuristics_of

_ONE = np.uint64(1)
_EVERY_BYTE = np.uint64(0x0101010101010101)
_WORD = 64


@rule
def _ones(word: np.uint64) -> int:
    """The number of set bits. LLVM knows this form, and makes it one instruction."""
    word -= (word >> _ONE) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64((word * _EVERY_BYTE) >> np.uint64(56)))


@rule
def _bits(words: np.ndarray, start: int, stop: int) -> np.uint64:
    """Bits `start` to `stop` of a packed array, or the first 64 of those."""
    index, shift = np.uint64(start) >> np.uint64(6), np.uint64(start & 63)
    word = (words[index] >> shift) | ((words[index + _ONE] << _ONE) << (np.uint64(63) - shift))
    word &= ~np.uint64(0) >> np.uint64(min(max(_WORD - (stop - start), 0), _WORD - 1))
    return word if start < stop else np.uint64(0)


@rule
def _place_of_one(word: np.uint64, skip: int) -> int:
    """Where the set bit after the first `skip` is: a binary search with no branch."""
    place = 0
    for half in (32, 16, 8, 4, 2, 1):
        below = _ones(word & ((_ONE << np.uint64(half)) - _ONE))
        beyond = -int(skip >= below)
        skip -= below & beyond
        place += half & beyond
        word >>= np.uint64(half & beyond)
    return place


@Compiler("the random agent", __name__).kernel
def _choose(
    words: np.ndarray, width: int, start: int, stop: int, seeds: np.ndarray, actions: np.ndarray
) -> None:
    """In rows that have no action yet, choose uniformly among the legal ones of a range."""
    for row in range(len(actions)):
        first, last = row * width + start, row * width + stop
        low, high = _bits(words, first, last), _bits(words, first + _WORD, last)
        legal = _ones(low) + _ones(high)
        skip = scaled(mix(seeds[row]), legal)
        in_high = -int(skip >= _ones(low))
        word = low ^ ((low ^ high) & np.uint64(np.int64(in_high)))
        action = start + (_WORD & in_high) + _place_of_one(word, skip - (_ones(low) & in_high))
        actions[row] = action if (legal > 0) & (actions[row] < 0) else actions[row]


class Random(Agent):
    """Uniform over the legal actions."""

    name = "random"

    @functools.cached_property
    def _preferences(self) -> list[range]:
        return [range(self.task.game.actions)]

    def choose(self, observations: np.ndarray, masks: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        actions, width = np.full(len(masks), -1), masks.shape[1]

        def share(begin: int, end: int) -> None:
            packed = np.packbits(masks[begin:end], bitorder="little")
            words = np.zeros(len(packed) // 8 + 3, np.uint64)
            words.view(np.uint8)[: len(packed)] = packed
            for kind in self._preferences:
                _choose(words, width, kind.start, kind.stop, seeds[begin:end], actions[begin:end])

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
