"""Many games of one task, in one array. Every environment is an adapter over this."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from ..core.game import PLAYING, WIN
from ..core.rng import seed_keys
from ..core.task import Task
from ..guards.checks import one_of, whole
from ..guards.memory import require_memory
from .actions import as_actions, refusal
from .kernels import ACTOR, BLOCK, ILLEGAL_ACTION, NO_RESET, RESET_SAME_STEP, kernels_of
from .threads import MAX_THREADS, in_shares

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
    def __init__(self, task: Task, size: int, threads: int = 1, autoreset: int = NO_RESET) -> None:
        self.task = task
        self.size = whole("num_envs", size, 1)
        self.threads = whole("threads", threads, 1, MAX_THREADS)
        self.autoreset = autoreset
        require_memory(self.size * bytes_per_game(task), f"num_envs={self.size:,}")
        self.states = np.zeros(self.size, task.game.state)
        self.states["deals"]["rng"] = seed_keys(None, self.size)
        # With same-step resets: each row's last finished game.
        self.ended = np.zeros(self.size if autoreset == RESET_SAME_STEP else 0, task.game.state)
        self.kernels = kernels_of(task.game)

    def deal(self, chosen: np.ndarray | None = None) -> None:
        """Start the next game in all rows, or in those where `chosen` is true."""
        rows = np.ones(self.size, bool) if chosen is None else np.array(chosen, bool)
        self.kernels.deal(self.states, self.task.packed, rows)

    def keep(self, rows: np.ndarray) -> None:
        """Drop all other games."""
        self.states, self.size = self.states.take(rows), len(rows)

    def resample(self, seed: int | None) -> None:
        self.states["chance"]["rng"] = seed_keys(seed, self.size)
        self.kernels.settle(self.states, self.task.packed, True)

    def checked(self, actions: Any) -> np.ndarray:
        """Users' actions, fit for `step`."""
        numbers = as_actions(actions, self.size, self.task.game.actions)
        row = self.kernels.first_refused(self.states, numbers, self.task.on_illegal == "raise")
        if row >= 0:
            raise ValueError(
                f"env {row}: {refusal(self.task, self.states[row], int(numbers[row]))}"
            )
        return numbers

    def step(
        self, actions: np.ndarray, observations: np.ndarray | None = None
    ) -> tuple[np.ndarray, Report]:
        """Play checked actions. Returns the rewards and a report, in new arrays unless given."""
        size, task = self.size, self.task
        if observations is None:
            observations = np.empty((size, task.observation_size), np.float32)
        masks = np.empty((size, task.game.actions), np.int8)
        rewards = np.empty(size)
        numbers = np.empty((2, size), np.int64)
        flags = np.empty((3, size), bool)

        def play(begin: int, end: int) -> int:
            return self.kernels.step(
                *(self.states, task.packed, begin, end, actions, self.autoreset, self.ended),
                *(self.scratch(), observations, masks, rewards, numbers, flags),
            )

        for trouble in in_shares(play, size, self.threads):
            if trouble:
                warn_of_illegal_action() if trouble & ILLEGAL_ACTION else warn_of_step_after_end()
        report = Report(observations, masks, numbers[0], numbers[1], flags[0], flags[1], flags[2])
        return rewards, report

    def report(
        self, states: np.ndarray | None = None, seat: int = ACTOR, reveal: bool = False
    ) -> Report:
        """How this batch's games, or the given ones, look from a seat. Masks are the actors'."""
        states = self.states if states is None else states
        observations = np.empty((len(states), self.task.observation_size), np.float32)
        masks = np.empty((len(states), self.task.game.actions), np.int8)
        packed = self.task.packed
        self.kernels.look(states, packed, seat, reveal, self.scratch(), observations, masks)
        outcomes = states["outcome"]
        seats, scores = states["actor"].astype(np.int64), states["score"].astype(np.int64)
        over, won = outcomes != PLAYING, outcomes == WIN
        return Report(observations, masks, seats, scores, over, won, states["illegal"].copy())

    def observe(self, seat: int) -> np.ndarray:
        return self.report(seat=whole("seat", seat, 0, self.task.players - 1)).observations

    def critic_state(self, seat: int | str = 0) -> np.ndarray:
        """A seat's observation, or the "actor"'s, with nothing hidden but the piles' order."""
        if isinstance(seat, str):
            one_of("seat", seat, ("actor",))
            return self.report(seat=ACTOR, reveal=True).observations
        seat = whole("seat", seat, 0, self.task.players - 1)
        return self.report(seat=seat, reveal=True).observations

    def scratch(self) -> np.ndarray:
        return np.empty(BLOCK, self.task.game.layout.dtype)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.task, self.size, self.threads, self.autoreset, self.states.tobytes()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.task, self.size, self.threads, self.autoreset, raw = state
        self.states = np.frombuffer(bytearray(raw), self.task.game.state)
        self.ended = np.zeros(self.size * (self.autoreset == RESET_SAME_STEP), self.states.dtype)
        self.kernels = kernels_of(self.task.game)


def bytes_per_game(task: Task) -> int:
    """An upper bound while stepping: two states, and the outputs of this step and the last."""
    outputs = 4 * task.observation_size + task.game.actions + 48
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
