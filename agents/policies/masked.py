"""The agents that look only at the mask: `random` and `blind`."""

import functools
from typing import Any

import numpy as np

from coop_envs.apis.policy import Context
from coop_envs.compiler.jit import Compiler, Direct, rule
from coop_envs.compiler.native import as_bits, ones, place_of_one
from coop_envs.core.rng import mix, scaled
from coop_envs.engine.threads import in_shares

from ..rooms import part_of
from .agent import Agent, Query

_WORD = 64


@rule
def _lowest(count: int) -> np.uint64:
    """A word with its lowest `count` bits set."""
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
    masks: np.ndarray,
    width: int,
    kinds: np.ndarray,
    seeds: np.ndarray,
    offset: int,
    actions: np.ndarray,
) -> bool:
    """Choose uniformly in the first of the `kinds`, ranges of actions, that has a legal one.

    A row's seed is its entry of `seeds` plus `offset`. Returns whether every row has an action.
    """
    flags, missing = masks.reshape(-1), 0
    for rank in range(len(kinds)):
        start, stop = kinds[rank, 0], kinds[rank, 1]
        in_low, in_high = _lowest(stop - start), _lowest(stop - start - _WORD)
        missing = 0
        for row in range(len(actions)):
            if rank == 0 or actions[row] < 0:
                low = _bits(flags, row * width + start) & in_low
                high = _bits(flags, row * width + start + _WORD) & in_high if in_high else in_high
                seed = np.uint64(seeds[row]) + np.uint64(offset)
                actions[row] = start + _uniform(low, high, seed) if low | high else -1
                missing += actions[row] < 0
    return missing == 0


_CHOOSE = Direct(_choose)  # it reads boolean masks as `int8` ones


class Random(Agent):
    """Uniform over the legal actions. Its arguments are those of `Agent`."""

    name = "random"
    _usual: tuple[Any, ...] | None = None  # the form of the last batch that passed all checks
    _offsets: np.ndarray  # 0, 1, ... for its rows
    _width: int

    def __call__(
        self, observations: Any, action_masks: Any, context: Context | None = None
    ) -> np.ndarray:
        """An action for each row. A batch just like the last skips the general checks for speed."""
        if (
            context is None
            and type(observations) is type(action_masks) is np.ndarray
            and (observations.shape, action_masks.shape, action_masks.strides, action_masks.dtype)
            == self._usual
        ):
            seed, actions = self._next_seed, self._offsets.copy()
            if _CHOOSE.call(action_masks, self._width, self._kinds, self._offsets, seed, actions):
                self._next_seed = seed + len(actions)
                return actions
        actions = super().__call__(observations, action_masks, context)
        masks = np.asarray(action_masks)
        is_plain = masks.ndim == 2 and masks.dtype.char in "b?" and masks.flags.c_contiguous
        if is_plain and masks.size >= _WORD and context is None and self.threads == 1:
            self._usual = np.shape(observations), masks.shape, masks.strides, masks.dtype
            self._offsets, self._width = np.arange(len(actions)), masks.shape[1]
        return actions

    @functools.cached_property
    def _preferences(self) -> list[range]:
        return [range(self.task.game.actions)]

    @functools.cached_property
    def _kinds(self) -> np.ndarray:
        return np.array([(kind.start, kind.stop) for kind in self._preferences], np.int64)

    def choose(self, query: Query) -> np.ndarray:
        masks, seeds = query.masks, query.seeds
        actions = np.empty(len(masks), np.int64)

        def share(begin: int, end: int) -> None:
            flags = masks[begin:end].view(np.int8)
            if flags.size < _WORD:  # the kernel reads a whole word at a time
                flags = np.resize(flags, (1, _WORD))
            own = seeds[begin:end].view(np.int64)
            _CHOOSE.call(
                np.ascontiguousarray(flags), masks.shape[1], self._kinds, own, 0, actions[begin:end]
            )

        in_shares(share, len(masks), self.threads)
        return actions


class Blind(Random):
    """Uniform within the most preferred kind of action that is legal."""

    name = "blind"

    @functools.cached_property
    def _preferences(self) -> list[range]:
        game = self.task.game
        order = getattr(part_of(game, "heuristics"), "BLIND_ORDER", game.action_kinds)
        return [game.action_kinds[kind] for kind in order]
