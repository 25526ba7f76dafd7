"""States that fit observations. Search starts from these, so it cannot peek."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from coop_envs.game import PLAYING, Game
from coop_envs.jit import Compiler
from coop_envs.kernels import kernels_of, steps_of
from coop_envs.task import Task

from ..agent import checked_observations, unfit_observation


@functools.cache
def _kernel(rules: Game) -> Callable[..., int]:
    recall, observe = rules.recall, rules.observe
    refresh_legal = steps_of(rules).refresh_legal

    @Compiler(f"{rules.name}'s search", rules.module, __name__).kernel
    def recall_all(
        views: np.ndarray, packed: np.ndarray, games: np.ndarray, seen: np.ndarray
    ) -> int:
        for row in range(len(games)):
            if not recall(games[row], packed[0], views[row]):
                return row
            if games[row].outcome == PLAYING:
                refresh_legal(games[row], packed[0])
                observe(games[row], packed[0], 0, False, seen[row])
        return -1

    return recall_all


def recalled(task: Task, observations: Any) -> np.ndarray:
    """A state for each observation. Its piles hold the right cards, but are not yet laid.

    That of a finished game has its outcome, and no legal action.
    """
    observations, layout = checked_observations(task, observations), task.game.layout
    rows, size = observations.shape
    numbers = np.zeros((rows, layout.size), np.int8)
    unfit = ~((observations >= layout.low[:size]) & (observations <= layout.high[:size])).all(1)
    games = np.zeros(rows, task.game.state)
    if not unfit.any():
        numbers[:, :size] = observations / layout.scale[:size]
        views, seen = numbers.view(layout.dtype)[:, 0], np.zeros(rows, layout.dtype)
        refused = _kernel(task.game)(views, task.packed, games, seen)
        again = seen.view(np.int8).reshape(rows, layout.size)[:, :size] * layout.scale[:size]
        differs = (again != observations).any(1) & (games["outcome"] == PLAYING)
        unfit = np.arange(rows) == refused if refused >= 0 else differs
    if unfit.any():
        raise unfit_observation(task, int(unfit.argmax()))
    return games


def imagine(task: Task, observations: Any, rng: np.random.Generator) -> np.ndarray:
    """A state for each acting seat's observation, with the unseen cards dealt at random.

    The planner takes the same two steps inside its kernel: `recalled`, then the game's `resample`.
    """
    games = recalled(task, observations)
    games["chance"]["rng"] = rng.integers(2**64, size=len(games), dtype=np.uint64)
    kernels_of(task.game).settle(games, task.packed, True)
    return games
