"""Users' actions: as numbers of any kind, and in words."""

import difflib
from typing import Any

import numpy as np

from ..core.records import Record
from ..core.task import Task
from ..guards.checks import Refusal, shown, tidy

_INT64 = np.dtype(np.int64)


def _as_array(value: Any) -> np.ndarray:
    if hasattr(value, "detach"):  # a torch tensor, perhaps on a GPU or with a gradient
        value = value.detach().cpu()
        value = value.double() if value.is_floating_point() else value  # NumPy has no bfloat16
    try:
        return np.asarray(value)
    except ValueError:  # lists of uneven length
        raise Refusal(f"actions must be whole numbers, not {shown(value)}") from None


def _all_whole(array: np.ndarray) -> bool:
    if array.dtype.kind == "f":
        return bool(np.all((np.abs(array) < 2**15) & (array == np.floor(array))))
    return array.dtype.kind in "iu"


def as_action(value: Any, count: int) -> int:
    """One action, within the action space."""
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        number = int(value)
    else:
        array = _as_array(value)
        number = int(array) if array.ndim == 0 and _all_whole(array) else -1
    if not 0 <= number < count:
        raise Refusal(_outside(value, count))
    return number


def as_actions(values: Any, size: int, count: int) -> np.ndarray:
    """`size` whole numbers as an array that kernels take. Their range is not yet checked."""
    array = values if type(values) is np.ndarray else _as_array(values)
    if array.shape != (size,):
        raise Refusal(f"expected actions of shape ({size},), not {array.shape}")
    if array.dtype is _INT64 and array.flags.carray:
        return array
    if not _all_whole(array):
        raise Refusal(f"actions must be whole numbers from 0 to {count - 1}: {shown(values)}")
    return np.array(array, np.int64)


def _outside(value: Any, count: int) -> str:
    return f"action {shown(value)} is outside the action space: whole numbers from 0 to {count - 1}"


def refusal(task: Task, state: Record, action: int) -> str:
    """Why an action cannot be played."""
    if not 0 <= action < task.game.actions:
        return _outside(action, task.game.actions)

    def named(number: int) -> str:
        return f"{number} ({task.game.action_name(state, task.game_options, number)})"

    legal = ", ".join(map(named, np.flatnonzero(state.legal).tolist()))
    return f"action {named(action)} is illegal here; the legal actions are {legal}"


def parse_action(task: Task, state: Record, text: str) -> int:
    """The action that a number or a name stands for, legal or not."""
    typed, count = tidy(text), task.game.actions
    if not isinstance(typed, str):
        return as_action(typed, count)
    names = [
        task.game.action_name(state, task.game_options, number).casefold()
        for number in range(count)
    ]
    if typed in names:
        return names.index(typed)
    legal = [names[number] for number in np.flatnonzero(state.legal)]
    nearest = difflib.get_close_matches(typed[:80], legal, n=1)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
    raise Refusal(f"no action is called {shown(text)}{hint}")
