"""Exact solutions of open-handed games, and the `optimal` agent that plays them."""

import functools
import json
import threading
import weakref
from typing import Any

import numpy as np

from coop_envs.core.task import Task, make_task
from coop_envs.engine.batch import Batch
from coop_envs.engine.positions import read_position
from coop_envs.guards.memory import require_memory

from ...console.values import count
from ..agent import Agent, forced_actions
from .expectimax import DONE, ENTRY, FRAME, TOO_DEEP, kernel_of, rehash
from .recall import recalled

DEFAULT_MAX_POSITIONS = 12_000_000  # 0.4 GB of table
_LOAD = 0.75
_MAX_DEPTH = 20_000
_SEARCHING = threading.Lock()  # agents in different threads may share a table


class Solver:
    """Values positions on demand, and remembers every one that it has solved."""

    def __init__(self, task: Task, max_positions: int) -> None:
        if reason := task.game_options.unsolvable():
            raise ValueError(f"this game cannot be solved exactly: {reason}")
        self.task, self.max_positions = task, max_positions
        self.positions = 0
        self._table = np.zeros(2**12, ENTRY)
        self._states, self._frames = (
            np.zeros(_MAX_DEPTH, task.game.state),
            np.zeros(_MAX_DEPTH, FRAME),
        )

    @functools.cached_property
    def value_before_deal(self) -> float:
        blank = np.zeros(1, self.task.game.state)
        blank["legal"][:, 0] = True
        with _SEARCHING:
            return float(self._search(blank, dealing=True)[0, 0])

    def action_values(self, observations: Any) -> np.ndarray:
        if np.ndim(observations) == 1:
            return self.action_values(np.asarray(observations)[None])[0]
        roots = recalled(self.task, observations)
        with _SEARCHING:
            return self._search(roots, dealing=False)

    def _search(self, roots: np.ndarray, dealing: bool) -> np.ndarray:
        game, done = self.task.game, 0
        values = np.zeros((len(roots), game.actions))
        words = np.zeros(-(-game.layout.size // 8), np.uint64)
        views = words.view(np.int8)[: game.layout.size].view(game.layout.dtype)
        while True:
            room = min(int(_LOAD * len(self._table)), self.max_positions) - self.positions
            status, finished, added = kernel_of(game)(
                *(roots[done:], dealing, self.task.packed, self._table, room),
                *(self._states, self._frames, views, words, values[done:]),
            )
            self.positions, done = self.positions + added, done + finished
            if status == DONE:
                return values
            if status == TOO_DEEP:
                raise ValueError(f"games can run past {_MAX_DEPTH:,} steps: too long to solve")
            self._grow()

    def _grow(self) -> None:
        if self.positions >= self.max_positions:
            raise ValueError(
                f"solving this takes more than {self.max_positions:,} positions. Choose smaller "
                "options or a later position, or raise the limit, at up to 96 bytes a position: "
                "coop solve --max-positions N, or optimal@max_positions=N"
            )
        require_memory(2 * self._table.nbytes, f"solving past {self.positions:,} positions")
        larger = np.zeros(2 * len(self._table), ENTRY)
        rehash(self._table, larger)
        self._table = larger


_IN_USE: weakref.WeakValueDictionary[tuple[Any, ...], Solver] = weakref.WeakValueDictionary()


def solver_for(task: Task, max_positions: Any = None) -> Solver:
    """Agents and solutions of the same rules share one table while any of them lives."""
    limit = (
        DEFAULT_MAX_POSITIONS if max_positions is None else count("max_positions", max_positions)
    )
    key = (task.game, json.dumps(task.rule_options), limit)
    return _IN_USE.get(key) or _IN_USE.setdefault(key, Solver(task, limit))


class Solution:
    """`value` is the best win rate of a team that does not know the order of the piles."""

    def __init__(self, solver: Solver, value: float) -> None:
        self._solver, self.value = solver, value

    @property
    def positions(self) -> int:
        """How many have been solved so far."""
        return self._solver.positions

    def action_values(self, observations: Any) -> np.ndarray:
        """The win probability of each action, with best play after it; 0 if it cannot be played."""
        return self._solver.action_values(observations)


def solve(
    id: str,
    *,
    state: dict[str, Any] | None = None,
    max_positions: int | str = DEFAULT_MAX_POSITIONS,
    **options: Any,
) -> Solution:
    """Solve a game from before the deal, or from the position `state`."""
    task = make_task(id, options)
    solver = solver_for(task, max_positions)
    if state is None:
        return Solution(solver, solver.value_before_deal)
    states = read_position(task, state, np.uint64(0), reseed=False)
    observations = Batch(task, 1).report(states).observations
    return Solution(solver, float(solver.action_values(observations).max()))


class Optimal(Agent):
    name = "optimal"

    def __init__(
        self,
        task: Task,
        seed: int = 0,
        threads: int = 1,
        max_positions: Any = DEFAULT_MAX_POSITIONS,
    ) -> None:
        super().__init__(task, seed, threads)
        self._solver = solver_for(task, max_positions)

    def choose(self, observations: np.ndarray, masks: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        actions, open_rows = forced_actions(masks)
        values = self._solver.action_values(observations[open_rows])
        actions[open_rows] = np.where(masks[open_rows], values, -1).argmax(1)
        return actions
