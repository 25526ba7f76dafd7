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
from coop_envs.guards.checks import Refusal
from coop_envs.guards.memory import require_memory

from ...console.values import count
from ...rooms import declared, part_of
from ..agent import Agent, Query, forced_actions
from .expectimax import DONE, ENTRY, FRAME, TOO_DEEP, kernel_of, rehash
from .recall import recalled

DEFAULT_MAX_POSITIONS = 12_000_000  # 0.4 GB
_LOAD = 0.75
_MAX_DEPTH = 20_000
_SEARCHING = threading.Lock()  # agents in different threads may share a solver


def is_quickly_solved(task: Task) -> bool:
    """Whether these are the rules of an id that takes seconds to solve."""
    ids = declared(task.game, "QUICKLY_SOLVED", ())
    return any(make_task(env_id, {}).rule_options == task.rule_options for env_id in ids)


def known_optimum(task: Task) -> float | None:
    """The best win rate that a team can reach, if that ships for this task."""
    optima = part_of(task.game, "optima")
    return None if optima is None else optima.known_optimum(task)


def _optima_of(task: Task) -> Any:
    """The room's module `optima`, if that has this task's."""
    return None if known_optimum(task) is None else part_of(task.game, "optima")


class TooManyPositions(Refusal):
    """The search has met its limit. What it solved until then is kept."""


class Solver:
    """Values positions on demand, and remembers every one that it has solved."""

    def __init__(self, task: Task, max_positions: int = DEFAULT_MAX_POSITIONS) -> None:
        if reason := task.game_options.unsolvable():
            raise Refusal(f"this game cannot be solved exactly: {reason}")
        self.task, self.max_positions = task, max_positions
        self.positions = 0
        self._solved = np.zeros(2**12, ENTRY)
        self._states = np.zeros(_MAX_DEPTH, task.game.state)
        self._frames = np.zeros(_MAX_DEPTH, FRAME)

    @functools.cached_property
    def value_before_deal(self) -> float:
        if (optimum := known_optimum(self.task)) is not None:
            return optimum
        blank = np.zeros(1, self.task.game.state)
        blank["legal"][:, 0] = True
        with _SEARCHING:
            return float(self._search(blank, dealing=True)[0, 0])

    def action_values(self, observations: Any) -> np.ndarray:
        if np.ndim(observations) == 1:
            return self.action_values(np.asarray(observations)[None])[0]
        return self.values_in(recalled(self.task, observations))

    def values_in(self, roots: np.ndarray) -> np.ndarray:
        """The value of each legal action in these states."""
        optima, is_raised = _optima_of(self.task), self.max_positions > DEFAULT_MAX_POSITIONS
        if optima and not is_raised and optima.is_early(self.task, roots):
            raise TooManyPositions(
                "the values of early positions of the full game are too many to keep, or to solve "
                f"on demand. {optima.WHAT_WORKS}"
            )
        with _SEARCHING:
            return self._search(roots, dealing=False)

    def _search(self, roots: np.ndarray, dealing: bool) -> np.ndarray:
        game, done = self.task.game, 0
        values = np.zeros((len(roots), game.actions))
        words = np.zeros(-(-game.layout.size // 8), np.uint64)
        views = words.view(np.int8)[: game.layout.size].view(game.layout.dtype)
        search, packed = kernel_of(game), self.task.packed
        scratch = self._states, self._frames, views, words
        while True:
            room = min(int(_LOAD * len(self._solved)), self.max_positions) - self.positions
            status, finished, added = search(
                roots[done:], dealing, packed, self._solved, room, *scratch, values[done:]
            )
            self.positions, done = self.positions + added, done + finished
            if status == DONE:
                return values
            if status == TOO_DEEP:
                raise Refusal(f"games can run past {_MAX_DEPTH:,} steps: too long to solve")
            self._grow()

    def _grow(self) -> None:
        if self.positions >= self.max_positions:
            advice = f". {optima.WHAT_WORKS}" if (optima := _optima_of(self.task)) else ""
            raise TooManyPositions(
                f"solving this takes more than {self.max_positions:,} positions. Choose smaller "
                "options or a later position, or raise the limit, at up to 96 bytes a position: "
                f"coop solve --max-positions N, or optimal@max_positions=N{advice}"
            )
        require_memory(2 * self._solved.nbytes, f"solving past {self.positions:,} positions")
        larger = np.zeros(2 * len(self._solved), ENTRY)
        rehash(self._solved, larger)
        self._solved = larger


_IN_USE: weakref.WeakValueDictionary[tuple[Any, ...], Solver] = weakref.WeakValueDictionary()


def solver_for(task: Task, max_positions: Any = None) -> Solver:
    """Agents and solutions of the same rules share one solver while any of them lives."""
    limit = count(
        "max_positions", DEFAULT_MAX_POSITIONS if max_positions is None else max_positions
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
        """The win probability of each action, with best play after it; 0 if it cannot be played.

        Args:
            observations: The acting seat's observation, or a batch of them.
        """
        return self._solver.action_values(observations)


def solve(
    id: str,
    *,
    state: dict[str, Any] | None = None,
    max_positions: int | str = DEFAULT_MAX_POSITIONS,
    **options: Any,
) -> Solution:
    """Solve a game from before the deal, or from a position.

    Args:
        id: An id from `coop list`. For full-size two-player Frosty Parade the value before the
            deal ships with the package, and is right to four decimals.
        state: A position, as `get_state` gives it.
        max_positions: The search stops with an error past this many.
        **options: Options of the env.
    """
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
        self, task: Task, seed: int = 0, threads: int = 1, max_positions: Any = None
    ) -> None:
        super().__init__(task, seed, threads)
        self._solver = solver_for(task, max_positions)

    def choose(self, query: Query) -> np.ndarray:
        actions, open_rows = forced_actions(query.masks)
        values = self._solver.action_values(query.observations[open_rows])
        actions[open_rows] = np.where(query.masks[open_rows], values, -1).argmax(1)
        return actions
