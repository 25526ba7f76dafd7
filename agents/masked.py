"""The agents that look only at the mask: `random` and `blind`."""

import numpy as np

from coop_envs.jit import Compiler, rule
from coop_envs.rng import mix, scaled
from coop_envs.task import Task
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
    return word & (~np.uint64(0) >> np.uint64(max(_WORD - (stop - start), 0)))


@Compiler("the random agent", __name__).kernel
def _choose(
    words: np.ndarray, width: int, groups: np.ndarray, seeds: np.ndarray, actions: np.ndarray
) -> None:
    """Choose uniformly among the legal actions of the first group that has any."""
    for row in range(len(actions)):
        action, base = -1, row * width
        for group in range(len(groups)):
            start, stop = base + groups[group, 0], base + groups[group, 1]
            legal, at = 0, start
            while at < stop:
                legal += _ones(_bits(words, at, stop))
                at += _WORD
            if legal > 0:
                skip, word = scaled(mix(seeds[row]), legal), _bits(words, start, stop)
                while skip >= _ones(word):
                    skip -= _ones(word)
                    start += _WORD
                    word = _bits(words, start, stop)
                for _ in range(skip):
                    word &= word - _ONE
                action = start - base + _ones(~word & (word - _ONE))
                break
        actions[row] = action


class Random(Agent):
    """Uniform over the legal actions."""

    name = "random"

    def __init__(self, task: Task, seed: int = 0, threads: int = 1) -> None:
        super().__init__(task, seed, threads)
        self._groups = np.array([[kind.start, kind.stop] for kind in self._preferences()])

    def _preferences(self) -> list[range]:
        return [range(self.task.game.actions)]

    def choose(self, observations: np.ndarray, masks: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        actions = np.empty(len(masks), np.int64)

        def share(begin: int, end: int) -> None:
            packed = np.packbits(masks[begin:end], bitorder="little")
            words = np.zeros(len(packed) // 8 + 2, np.uint64)
            words.view(np.uint8)[: len(packed)] = packed
            _choose(words, masks.shape[1], self._groups, seeds[begin:end], actions[begin:end])

        in_shares(share, len(masks), self.threads)
        return actions


class Blind(Random):
    """Uniform within the most preferred kind of action that is legal."""

    name = "blind"

    def _preferences(self) -> list[range]:
        game = self.task.game
        order = getattr(heuristics_of(game), "BLIND_ORDER", game.action_kinds)
        return [game.action_kinds[kind] for kind in order]
