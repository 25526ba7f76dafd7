"""Many games of one task, in one array. Every environment is an adapter over this."""

import functools
import itertools
import operator
import sys
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..compiler.jit import Direct
from ..core.game import PLAYING, WIN
from ..core.rng import seed_keys
from ..core.task import Task
from ..guards.checks import Refusal, one_of, whole
from ..guards.memory import require_memory
from .actions import as_actions, refusal
from .kernels import BLOCK, kernels_of
from .steps import ACTOR, ILLEGAL_ACTION, NO_LIMIT, NO_RESET, RESET_SAME_STEP, STEP_AFTER_END
from .threads import MAX_THREADS, in_shares

_ROWS_AT_ONCE = 4096  # a small batch allocates the outputs of many steps in one go
_BYTE, _new_tuple = np.dtype(np.int8), tuple.__new__
_warned_of_illegal_action = False


class Report(NamedTuple):
    """How each game of a batch stands."""

    observations: np.ndarray
    masks: np.ndarray
    seats: np.ndarray
    scores: np.ndarray
    terminated: np.ndarray
    successes: np.ndarray
    illegal: np.ndarray

    def info(self) -> dict[str, np.ndarray]:
        return {
            "action_mask": self.masks,
            "seat": self.seats,
            "score": self.scores,
            "is_success": self.successes,
            "illegal_action": self.illegal,
        }


class Batch:
    """The states of some games, and the kernels that deal, step and show them.

    Args:
        task: The game and its options.
        size: The number of games.
        threads: How many threads share a step.
        autoreset: When a finished game is dealt again: `NO_RESET`, `RESET_NEXT_STEP` or
            `RESET_SAME_STEP`.
        limit: The number of steps after which a game is truncated, if any.
    """

    def __init__(
        self,
        task: Task,
        size: int,
        threads: int = 1,
        autoreset: int = NO_RESET,
        limit: int | None = None,
    ) -> None:
        self.task = task
        self.size = whole("num_envs", size, 1)
        self.threads = whole("threads", threads, 1, MAX_THREADS)
        self.autoreset = autoreset
        require_memory(self.size * bytes_per_game(task), f"num_envs={self.size:,}")
        self.states = np.zeros(self.size, task.game.state)
        self.states["deals"]["rng"] = seed_keys(None, self.size)
        self._prepare(limit)

    def _prepare(self, limit: int | None = None, taken: Any = 0, truncated: Any = False) -> None:
        self.limit = limit
        self._limit = NO_LIMIT if limit is None else min(limit, sys.maxsize)
        self._taken = np.full(self.size, taken, np.int64)  # the steps of each game so far
        self._truncated = np.full(self.size, truncated, bool)
        # With same-step resets, `ended` holds each row's last finished game.
        rows = self.size if self.autoreset == RESET_SAME_STEP else 0
        self.ended = np.zeros(rows, self.task.game.state)
        self.kernels = kernels_of(self.task.game)
        self._actions, self._views = self.task.game.actions, self.scratch()
        self._step_rows = Direct(self.kernels.step_rows)
        self._first_refused = Direct(self.kernels.first_refused)
        self._blocks = np.arange(0, self.size, BLOCK)
        self._outputs = _outputs(self.size, self._actions)

    def deal(self, chosen: np.ndarray | None = None) -> None:
        """Start the next game in all rows, or in those where `chosen` is true."""
        rows = np.ones(self.size, bool) if chosen is None else np.array(chosen, bool)
        self.kernels.deal(self.states, self.task.packed, rows)
        if self.limit is not None:
            self._taken[rows], self._truncated[rows] = 0, False

    def keep(self, rows: np.ndarray) -> None:
        """Drop all other games."""
        self.states, self.size = self.states.take(rows), len(rows)
        self._taken, self._truncated = self._taken[rows], self._truncated[rows]
        self._blocks = np.arange(0, self.size, BLOCK)
        self._outputs = _outputs(self.size, self._actions)

    def resample(self, seed: int | None) -> None:
        """Deal afresh, in every game, all that the acting seat cannot see."""
        self.states["chance"]["rng"] = seed_keys(seed, self.size)
        self.kernels.redeal(self.states, self.task.packed, True)

    def checked(self, actions: Any) -> np.ndarray:
        """Users' actions, fit for `step`."""
        numbers = as_actions(actions, self.size, self._actions)
        must_be_legal = self.task.on_illegal == "raise"
        if must_be_legal and self.limit is not None:  # a truncated game ignores its action
            ignored = (self._taken == self.limit) & (numbers >= 0) & (numbers < self._actions)
            numbers = np.where(ignored, self.states["legal"].argmax(1), numbers)
        row = self._first_refused.call(self.states, numbers, must_be_legal)
        if row >= 0:
            raise Refusal(f"env {row}: {refusal(self.task, self.states[row], int(numbers[row]))}")
        return numbers

    def step(
        self, actions: np.ndarray, observations: np.ndarray | None = None
    ) -> tuple[np.ndarray, Report]:
        """Play actions as `checked` gives them. Returns rewards and a report, in new arrays."""
        if observations is None:
            shape = self.size, self.task.observation_size
            observations = np.empty(shape, self.task.observation_dtype)
        rewards, others = next(self._outputs)
        if self.threads == 1:
            size, views = self.size, self._views
            troubles = self._play(
                self._blocks, BLOCK, size, actions, views, rewards, observations, others
            )
        else:
            troubles = self._play_in_shares(actions, rewards, observations, others)
        if troubles & ILLEGAL_ACTION:
            warn_of_illegal_action()
        if troubles & STEP_AFTER_END:
            warn_of_step_after_end()
        return rewards, _new_tuple(Report, (observations,) + others)  # noqa: RUF005, for speed

    def step_some(self, rows: np.ndarray, actions: np.ndarray, report: Report) -> np.ndarray:
        """Play legal actions in `rows` alone, and update a report from `step` in place.

        The actions and the rewards that are returned have an entry for every game.
        """
        rewards = np.zeros(self.size)
        self._play(rows, 1, self.size, actions, self._views, rewards, report[0], report[1:])
        return rewards

    def _play(
        self,
        starts: np.ndarray,
        width: int,
        end: int,
        actions: np.ndarray,
        views: np.ndarray,
        rewards: np.ndarray,
        observations: np.ndarray,
        others: tuple[np.ndarray, ...],
    ) -> int:
        return self._step_rows.call(
            self.states,
            self.ended,
            self.task.packed,
            starts,
            width,
            end,
            actions,
            self.autoreset,
            self._taken,
            self._limit,
            views,
            self._truncated,
            rewards,
            observations.view(_BYTE),
            others,
        )

    def _play_in_shares(self, actions: np.ndarray, *outputs: Any) -> int:
        def play(begin: int, end: int) -> int:
            starts = np.arange(begin, end, BLOCK)
            return self._play(starts, BLOCK, end, actions, self.scratch(), *outputs)

        return functools.reduce(operator.or_, in_shares(play, self.size, self.threads))

    def truncated(self) -> np.ndarray:
        """Which games the last step cut off."""
        return self._truncated.copy()

    def report(
        self, states: np.ndarray | None = None, seat: int = ACTOR, reveal: bool = False
    ) -> Report:
        """How this batch's games, or the given ones, look from a seat. Masks are the actors'."""
        states = self.states if states is None else states
        observations, masks = self.look(states, seat, reveal)
        outcomes = states["outcome"]
        seats, scores = states["actor"].astype(np.int64), states["score"].astype(np.int64)
        over, won = outcomes != PLAYING, outcomes == WIN
        return Report(observations, masks, seats, scores, over, won, states["illegal"].copy())

    def look(
        self, states: np.ndarray, seats: Any = ACTOR, reveal: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The observations of one seat, or of a seat for each game; and the actors' masks."""
        task, viewers = self.task, np.array(seats, np.int64, ndmin=1)
        observations = np.empty((len(states), task.observation_size), task.observation_dtype)
        masks = np.empty((len(states), self._actions), np.int8)
        as_bytes = observations.view(np.int8)
        self.kernels.look(states, task.packed, viewers, reveal, self.scratch(), as_bytes, masks)
        return observations, masks

    def last_actions(self, states: np.ndarray, rows: np.ndarray, seats: np.ndarray) -> np.ndarray:
        """The last step of each of these games as its seat perceived it, or `NO_ACTION`."""
        actions = np.empty(len(rows), np.int64)
        self.kernels.last_actions(states, rows, seats, actions)
        return actions

    def observe(self, seat: int | str) -> np.ndarray:
        """What one seat, or the "actor", sees in every game."""
        return self.look(self.states, viewer_of(self.task, seat))[0]

    def critic_state(self, seat: int | str = 0) -> np.ndarray:
        """A seat's observation, or the "actor"'s, with nothing hidden but the piles' order."""
        return self.look(self.states, viewer_of(self.task, seat), reveal=True)[0]

    def scratch(self) -> np.ndarray:
        """Room for the views of one block of games. Each thread needs its own."""
        return np.empty(BLOCK, self.task.game.layout.dtype)

    def __getstate__(self) -> tuple[Any, ...]:
        clocks = () if self.limit is None else (self.limit, self._taken, self._truncated)
        return self.task, self.size, self.threads, self.autoreset, self.states.tobytes(), *clocks

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.task, self.size, self.threads, self.autoreset, raw, *clocks = state
        self.states = np.frombuffer(bytearray(raw), self.task.game.state)
        self._prepare(*clocks)


def _outputs(size: int, actions: int) -> Iterator[tuple[np.ndarray, tuple[np.ndarray, ...]]]:
    """New arrays for each step's rewards, and for its report after the observations."""
    steps = max(_ROWS_AT_ONCE // max(size, 1), 1)

    def several() -> Iterator[Any]:
        masks = np.empty((steps, size, actions), np.int8)
        numbers, flags = np.empty((2, steps, size), np.int64), np.empty((3, steps, size), bool)
        return zip(np.empty((steps, size)), zip(masks, *numbers, *flags, strict=True), strict=True)

    return itertools.chain.from_iterable(iter(several, None))


def viewer_of(task: Task, seat: int | str) -> int:
    """A user's `seat`, which is a number or "actor"."""
    if isinstance(seat, str):
        one_of("seat", seat, ("actor",))
        return ACTOR
    return whole("seat", seat, 0, task.players - 1)


def bytes_per_game(task: Task) -> int:
    """An upper bound while stepping: two states, and the outputs of this step and the last."""
    outputs = task.observation_dtype.itemsize * task.observation_size + task.game.actions + 56
    return 2 * (task.game.state.itemsize + outputs)


def warn_of_illegal_action() -> None:
    global _warned_of_illegal_action
    if not _warned_of_illegal_action:
        _warned_of_illegal_action = True
        warnings.warn(
            "an illegal action lost the game. Choose among the legal ones, which are in "
            "info['action_mask'] and env.unwrapped.action_masks(), or pass on_illegal='raise'",
            stacklevel=3,
        )


def warn_of_step_after_end() -> None:
    warnings.warn("step() was called on a game that is over; call reset() first", stacklevel=3)
