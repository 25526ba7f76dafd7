"""The `scripted` agent: a game's heuristic, compiled into a loop over a batch.

A room's `heuristics.py` defines `BLIND_ORDER` and `choose(view, legal, options)`, which gets what
one seat sees. With `far_enough(start, state)` it can also cut the planner's rollouts short, and
with `must_keep_to_code(view)` keep the planner from searching.

This module has a folder to itself, since any edit in its folder recompiles the heuristics.
"""

import functools
from collections.abc import Callable

import numpy as np

from coop_envs.compiler.jit import Compiler, rule
from coop_envs.core.game import Game
from coop_envs.core.task import Task
from coop_envs.engine.threads import in_shares
from coop_envs.guards.checks import Refusal

from ...rooms import part_of
from ..agent import Agent, Query, unfit_observation

UNPLAYABLE = -100_000
_ACTIONS = 256
_BLOCK = 32


@rule
def ranked(points: int, action: int, legal: np.ndarray) -> int:
    """Points and an action as one number, so that `max` finds the best action without branching."""
    return (points if legal[action] else 10 * UNPLAYABLE) * _ACTIONS + action


@rule
def action_of(rank: int) -> int:
    return rank & (_ACTIONS - 1)


@functools.cache
def _kernel(game: Game) -> Callable[..., int]:
    heuristics = part_of(game, "heuristics")
    if heuristics is None:
        raise Refusal(f"{game.name} has no scripted agent")
    choose, view_bytes, unscale = heuristics.choose, game.layout.size, 1 / game.layout.scale
    low, high = game.layout.low, game.layout.high

    @Compiler(f"{game.name}'s scripted agent", game.module, __name__).kernel
    def choose_all(
        observations: np.ndarray,
        masks: np.ndarray,
        packed: np.ndarray,
        views: np.ndarray,
        actions: np.ndarray,
    ) -> int:
        """Returns the first row that is no observation, or -1."""
        raw = views.view(np.int8)
        for first in range(0, len(actions), _BLOCK):
            stop = min(first + _BLOCK, len(actions))
            for row in range(first, stop):
                offset, fits = np.uint64((row - first) * view_bytes), True
                for feature in range(np.uint64(observations.shape[1])):
                    value = observations[row, feature]
                    inside = value if value > low[feature] else low[feature]
                    inside = inside if inside < high[feature] else high[feature]
                    fits &= inside == value
                    raw[offset + feature] = np.int32(inside * unscale[feature])
                if not fits:
                    return row
            for row in range(first, stop):
                action = choose(views[row - first], masks[row], packed[0])
                actions[row] = action if masks[row, action] else -1
        return -1

    return choose_all


class Scripted(Agent):
    name = "scripted"
    _uses_context = False

    def __init__(self, task: Task, seed: int = 0, threads: int = 1) -> None:
        super().__init__(task, seed, threads)
        _kernel(task.game)

    def choose(self, query: Query) -> np.ndarray:
        observations, masks = query.observations, query.masks
        game, actions = self.task.game, np.empty(len(masks), np.int64)

        def share(begin: int, end: int) -> None:
            rows, views = slice(begin, end), np.zeros(_BLOCK, game.layout.dtype)
            legal = masks[rows].view(np.int8)
            unfit = _kernel(game)(observations[rows], legal, self.task.packed, views, actions[rows])
            if unfit >= 0:
                raise unfit_observation(self.task, begin + unfit)

        in_shares(share, len(masks), self.threads)
        # A caller's mask may forbid what the heuristic counts on, as it does once a game is over.
        for row in np.flatnonzero(actions < 0):
            actions[row] = masks[row].argmax() if masks[row].any() else -1
        return actions
