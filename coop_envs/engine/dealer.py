"""Dealing, playing and showing games whose states the caller holds, as sealed rows."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ..compiler.jit import Compiler
from ..core.game import PLAYING, WIN, Game
from ..core.records import Record
from ..core.task import Task
from ..guards.checks import Refusal
from .actions import as_actions, refusal
from .batch import Batch, Report, warn_of_illegal_action
from .kernels import BLOCK, kernels_of
from .seals import Seals, sealing_of
from .steps import ACTOR, ILLEGAL_ACTION, NO_LIMIT, NO_RESET, RESET_SAME_STEP, WAIT, steps_of

Array = np.ndarray
_NONE_REFUSED = -1  # in place of a row
_REFUSED = -2  # in place of an action


class Outputs(NamedTuple):
    """Contiguous arrays for a step to write into, with an entry a game."""

    rows: Array
    observations: Array
    masks: Array  # bool
    seats: Array  # int32
    scores: Array  # int32
    terminated: Array
    successes: Array
    illegal: Array


class Dealer:
    """Works on one task's rows. It changes none that it is given, and keeps none."""

    def __init__(self, task: Task) -> None:
        self.task, self.seals = task, Seals(task)
        self._batch = Batch(task, 1)  # for its reports on other states than its own

    def deal(self, keys: Array) -> Array:
        """A game for each generator state, such as `seed_keys` gives."""
        states = np.zeros(len(keys), self.task.game.state)
        states["deals"]["rng"] = keys
        kernels_of(self.task.game).deal(states, self.task.packed, np.ones(len(keys), bool))
        return self.seals.seal(states)

    def resample(self, rows: Any, keys: Array, for_actor: bool = True) -> Array:
        """Deal afresh what the actor, or else every seat, cannot see. Finished games stay."""
        rows = self.seals.as_words(rows).view(np.uint8)
        states = self.seals.open(rows)
        if len(keys) != len(states):
            raise Refusal(f"seeds must have {len(states)} entries, not {len(keys)}")
        finished = states["outcome"] != PLAYING
        states["chance"]["rng"] = keys
        kernels_of(self.task.game).redeal(states, self.task.packed, for_actor)
        after = self.seals.seal(states)
        after[finished] = rows[finished]
        return after

    def report(self, rows: Any, seat: int = ACTOR, reveal: bool = False) -> Report:
        """How the games look from a seat. Masks are the actors'."""
        return self._batch.report(self.seals.open(rows), seat, reveal)

    def masks(self, rows: Any) -> Array:
        """The actors' masks, as booleans."""
        start = self.task.game.state.fields["legal"][1]  # type: ignore[index]
        return self.seals.checked(rows)[:, start : start + self.task.game.actions].view(bool).copy()

    def step(self, rows: Any, actions: Any) -> tuple[Array, Array]:
        """The rows after users' actions, and the rewards. A finished game stays, and pays 0."""
        words = self.seals.as_words(rows)
        after = np.empty(words.shape, np.uint64)
        rewards, warnings = self._step(words, actions, None, NO_RESET, after, None)
        if warnings & ILLEGAL_ACTION:
            warn_of_illegal_action()
        return after.view(np.uint8), rewards

    def step_and_show(
        self, rows: Any, actions: Any, waiting: Array, autoreset: bool, outputs: Outputs
    ) -> Array:
        """`step` for all games but the `waiting` ones, with the observations. Returns the rewards.

        An action outside the action space counts as illegal. With `autoreset`, a game that ends is
        replaced by its next deal, and the last four outputs are about the game that ended.
        """
        after, observations, masks, *facts = outputs
        shown = (self._batch.scratch(), observations.view(np.int8), masks.view(np.int8), *facts)
        words, mode = self.seals.as_words(rows), RESET_SAME_STEP if autoreset else NO_RESET
        return self._step(words, actions, waiting, mode, after.view(np.uint64), shown)[0]

    def _step(
        self, words: Array, actions: Any, waiting: Any, autoreset: int, after: Array, shown: Any
    ) -> tuple[Array, int]:
        task = self.task
        numbers, rewards = as_actions(actions, len(words), task.game.actions), np.empty(len(words))
        checks = (self.seals.label, task.on_illegal == "raise")
        scratch = np.empty(2 * BLOCK, task.game.state)
        row, warnings = _kernel(task.game)(
            words, numbers, waiting, task.packed, autoreset, checks, scratch, rewards, after, shown
        )
        if row != _NONE_REFUSED:
            opened = self.seals.open(words[: row + 1].view(np.uint8))  # raises if it is no state
            raise Refusal(f"row {row}: {refusal(task, opened[row], int(numbers[row]))}")
        return rewards, warnings


@functools.cache
def _kernel(game: Game) -> Any:
    """It opens, plays and seals a block of games at a time, while that is in the nearest cache."""
    compiler, sealing = Compiler(game.name, game.module), sealing_of(game)
    is_sealed, open_row, seal_rows = sealing.is_sealed, sealing.open_row, sealing.seal_rows
    step, refresh_legal = steps_of(game).step, steps_of(game).refresh_legal
    show_block, action_count = kernels_of(game).show_block, game.actions

    @compiler.rule
    def accepted(state: Record, action: int, must_be_legal: bool, must_be_inside: bool) -> int:
        """The action for the step, or `_REFUSED`."""
        is_judged = must_be_legal and state.outcome == PLAYING
        if not 0 <= action < action_count:
            return _REFUSED if must_be_inside or is_judged else action_count
        return _REFUSED if is_judged and not state.legal[action] else action

    @compiler.kernel
    def step_sealed(
        words: Array,
        actions: Array,
        waiting: Any,
        packed: Array,
        autoreset: int,
        checks: Any,
        scratch: Array,
        rewards: Array,
        after: Array,
        shown: Any,
    ) -> tuple[int, int]:
        """Returns the first row that is refused, and the warnings."""
        options, (label, must_be_legal), all_warnings = packed[0], checks, 0
        mode = NO_RESET if shown is None else autoreset
        for first in range(0, len(words), BLOCK):
            rows = slice(first, first + BLOCK)
            states, ended = scratch[: len(words[rows])], scratch[BLOCK:]
            for row in range(len(states)):
                if not is_sealed(words[first + row], label):
                    return first + row, 0
                open_row(words[first + row], states, row)
            for row in range(len(states)):
                at = first + row
                action = accepted(states[row], actions[at], must_be_legal, shown is None)
                if waiting is not None and waiting[at]:
                    action = WAIT
                if action == _REFUSED:
                    return at, 0
                rewards[at], over, _, _, warnings = step(
                    states, ended, row, options, action, mode, 0, NO_LIMIT
                )
                all_warnings |= warnings
                if shown is not None:
                    seats, scores, terminated, successes, illegal = shown[3:]
                    played = ended[row] if over and mode == RESET_SAME_STEP else states[row]
                    seats[at], scores[at], terminated[at] = states[row].actor, played.score, over
                    successes[at], illegal[at] = played.outcome == WIN, played.illegal
            if shown is None:
                for row in range(len(states)):
                    refresh_legal(states[row], options)
            else:
                views, observations, masks = shown[:3]
                show_block(states, options, ACTOR, False, views, observations[rows], masks[rows])
            seal_rows(states, label, after[rows])
        return _NONE_REFUSED, all_warnings

    return step_sealed
