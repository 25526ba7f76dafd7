"""States as rows of bytes that users may keep, sealed so that no other array reaches a kernel.

Kernels check no bounds, and use the numbers in a state as indices. So a row ends in a label, which
names its format and its task, and in a checksum of all before it. Only the engine writes these.
"""

import functools
import hashlib
import json
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..compiler.jit import Compiler
from ..compiler.rows import copy_into
from ..core.game import Game
from ..core.rng import nth_word
from ..core.task import Task
from ..guards.checks import Refusal, shown

_FORMAT_BITS = 16  # the lowest of the label
_HALF, _LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)


class Seals:
    """Turns one task's state records into sealed rows, and back."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.row_bytes = 8 * _words_in_row(task.game.state)
        self.label = label_of(task, task.game.state_format)

    def seal(self, states: np.ndarray) -> np.ndarray:
        """The states as `uint8` rows."""
        words = np.empty((len(states), self.row_bytes // 8), np.uint64)
        sealing_of(self.task.game).seal(states, self.label, words)
        return words.view(np.uint8)

    def open(self, rows: Any) -> np.ndarray:
        """A copy of the states in some rows, if all of those are as `seal` wrote them."""
        words = self.as_words(rows)
        states = np.empty(len(words), self.task.game.state)
        self._check(words, states)
        return states

    def checked(self, rows: Any) -> np.ndarray:
        """The rows, read only, if all of them are as `seal` wrote them."""
        words = self.as_words(rows)
        self._check(words, np.empty(0, self.task.game.state))
        return words.view(np.uint8)

    def _check(self, words: np.ndarray, states: np.ndarray) -> None:
        row = sealing_of(self.task.game).first_unsealed(words, self.label, states)
        if row >= 0:
            raise Refusal(f"row {row} of states {self._fault(int(words[row, -2]))}")

    def as_words(self, rows: Any) -> np.ndarray:
        """The rows as `uint64`, migrated if they are old. The caller must check their seals."""
        if not isinstance(rows, np.ndarray):
            try:
                rows = np.asarray(rows)
            except ValueError:  # rows of uneven length
                raise Refusal(f"states must be one array, not {shown(rows)}") from None
        if rows.dtype != np.uint8 or rows.ndim != 2 or rows.shape[1] != self.row_bytes:
            if (migrated := self._migrated(rows)) is not None:
                return self.as_words(migrated)
            hint = "; for one game, pass states[[row]]" if rows.shape == (self.row_bytes,) else ""
            raise Refusal(
                f"states of {self.task.game.name} are a uint8 array of shape "
                f"(games, {self.row_bytes}), not {rows.dtype} of shape {rows.shape}{hint}"
            )
        words = np.ascontiguousarray(rows).view(np.uint64)
        if not words.flags.aligned:
            words = words.copy()
        words.flags.writeable = False  # or read-only inputs would compile a second kernel
        return words

    def _migrated(self, rows: np.ndarray) -> np.ndarray | None:
        """Today's rows, if these are of an earlier format."""
        for number, (state, _, idle_options) in enumerate(self.task.game.earlier_states, 1):
            fits = rows.dtype == np.uint8 and rows.shape[1:] == (8 * _words_in_row(state),)
            if not fits or (rows[:, -16] != number).any():  # a label's first byte
                continue
            words = np.array(rows, order="C").view(np.uint64)
            keyed = words[:, :-1] ^ _keys(words.shape[1] - 1)
            is_sealed = words[:, -1] == ((keyed & _LOW_HALF) * (keyed >> _HALF)).sum(1)
            idle = [{}, *idle_options(self.task.game_options)]
            is_sealed &= np.isin(words[:, -2], [label_of(self.task, number, **on) for on in idle])
            if not is_sealed.all():
                fault = f"is not a sound state of {self.task.game.name} under these options"
                raise Refusal(f"row {is_sealed.argmin()} of states {fault}")
            return self.seal(self.task.migrated_states(rows[:, : state.itemsize].ravel(), number))
        return None

    def _fault(self, label: int) -> str:
        if label == int(self.label):
            return "was changed after it was made: its checksum is wrong"
        digest, version = divmod(label, 2**_FORMAT_BITS)
        if digest == int(self.label) >> _FORMAT_BITS:
            return f"has format {version}, which this release does not read"
        return f"is not a state of {self.task.game.name} under these options"


def _words_in_row(state: np.dtype) -> int:
    return (state.itemsize + 7) // 8 + 2


def _keys(count: int) -> np.ndarray:
    return nth_word(np.uint64(1), np.arange(count, dtype=np.uint64))


def label_of(task: Task, state_format: int, **idle: Any) -> np.uint64:
    """Options at their defaults are left out, so that a new option outdates no stored state."""
    defaults = Task(task.game, {}).rule_options
    changed = {name: v for name, v in task.rule_options.items() if v != defaults.get(name)}
    fields = task.game.state_in_format(state_format).descr
    text = json.dumps([task.game.name, changed | idle, fields], sort_keys=True)
    digest = int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest())
    return np.uint64(digest << _FORMAT_BITS | state_format)


@functools.cache
def sealing_of(game: Game) -> SimpleNamespace:
    """The compiled part of `Seals`, and the rules with which other kernels seal and open."""
    compiler = Compiler(game.name, game.module)
    size, width = game.state.itemsize, _words_in_row(game.state)
    label_at, checksum_at = width - 2, width - 1
    keys = _keys(checksum_at)

    @compiler.rule
    def checksum(row: np.ndarray) -> Any:
        """The NH hash: it misses a given change for one choice of keys in 2**32, and vectorises."""
        total = np.uint64(0)
        for index in range(checksum_at):
            word = row[index] ^ keys[index]
            total += (word & _LOW_HALF) * (word >> _HALF)
        return total

    @compiler.rule
    def is_sealed(row: np.ndarray, label: np.uint64) -> bool:
        return row[label_at] == label and row[checksum_at] == checksum(row)

    @compiler.rule
    def open_row(row: np.ndarray, states: np.ndarray, index: int) -> None:
        copy_into(states[index : index + 1].view(np.int8), row.view(np.int8)[:size])

    @compiler.rule
    def seal_rows(states: np.ndarray, label: np.uint64, words: np.ndarray) -> None:
        for index in range(len(states)):
            row = words[index]
            row[label_at - 1] = 0  # the state may not fill its last word
            copy_into(row.view(np.int8)[:size], states[index : index + 1].view(np.int8)[:size])
            row[label_at] = label
        for index in range(len(states)):  # later, as reading what was just written stalls
            words[index, checksum_at] = checksum(words[index])

    @compiler.kernel
    def seal(states: np.ndarray, label: np.uint64, words: np.ndarray) -> None:
        seal_rows(states, label, words)

    @compiler.kernel
    def first_unsealed(words: np.ndarray, label: np.uint64, states: np.ndarray) -> int:
        """It also opens the rows before that one into `states`, as far as that has room."""
        for index in range(len(words)):
            if not is_sealed(words[index], label):
                return index
            if index < len(states):
                open_row(words[index], states, index)
        return -1

    return SimpleNamespace(
        is_sealed=is_sealed,
        open_row=open_row,
        seal_rows=seal_rows,
        seal=seal,
        first_unsealed=first_unsealed,
    )
