"""Positions as JSON data: what every game's positions share, round the game's own keys.

Beside its game's own keys, a position may have these:

    format, game, options  are checked on loading; the common options may differ
    random_state           fixes later shuffles and deals, unless `reset` is given a seed
    last_action            is used for the picture
    outcome                marks a finished game, which cannot be loaded
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.game import NOBODY, PLAYING, WIN
from ..core.records import Record
from ..core.rng import next_word
from ..core.task import Task, option_names, stored_options
from ..guards.checks import (
    Refusal,
    at,
    known_format,
    plain,
    shown,
    tidy,
    typed_keys,
    typed_mapping,
    typed_whole,
)
from .kernels import kernels_of

FORMAT = 1
_EXTRAS = ("format", "game", "options", "outcome", "last_action", "random_state")


def write_position(task: Task, state: Record) -> dict[str, Any]:
    """A state as JSON data."""
    position = {"format": FORMAT, "game": task.game.name, "options": task.rule_options}
    position |= task.game.write_position(state, task.game_options)
    if state.outcome != PLAYING:
        position["outcome"] = "win" if state.outcome == WIN else "loss"
    if state.last_actor != NOBODY:
        position["last_action"] = {"seat": int(state.last_actor), "action": int(state.last_action)}
    # Text, because many JSON readers round numbers of this size.
    position["random_state"] = f"{state.chance.rng:016x}-{state.deals.rng:016x}"
    return position


def read_position(task: Task, position: Any, key: np.uint64, reseed: bool) -> np.ndarray:
    """A checked position, as an array of one state.

    `key` seeds its future, unless it holds a random state and `reseed` is false.
    """
    states = np.zeros(1, task.game.state)
    state = states[0]
    state.deals.rng = key
    with np.errstate(over="ignore"):
        state.chance.rng = next_word(state.deals)
    state.last_actor = NOBODY
    with at("position"):  # a newer format or another game would explain any unknown keys
        position = plain(position)
        known_format(position, FORMAT)
        if not _is_of_game(task, header := typed_keys(position)):
            raise Refusal(f"it is of the game {shown(header['game'])}, not {task.game.name!r}")
    required, optional = task.game.position_keys
    data = typed_mapping("position", position, required, (*optional, *_EXTRAS))
    with at("position"):
        if data.get("options") is not None:
            _check_options(task, typed_options(task, data["options"]))
        if data.get("outcome") is not None:
            raise Refusal(f"the game is already over (outcome {shown(data['outcome'])})")
        task.game.read_position(state, task.game_options, data)
        if data.get("last_action") is not None:
            last = typed_mapping("last_action", data["last_action"], ("seat", "action"))
            state.last_actor = typed_whole("last_action.seat", last["seat"], 0, task.players - 1)
            highest = task.game.actions - 1
            state.last_action = typed_whole("last_action.action", last["action"], 0, highest)
        if data.get("random_state") is not None:
            saved = _random_state(data["random_state"])
            if not reseed:
                state.chance.rng, state.deals.rng = saved
    kernels_of(task.game).refresh(states, task.packed)
    return states


def typed_options(task: Task, options: Any) -> dict[str, Any]:
    """Options as a person may have typed them into a file."""
    given = typed_mapping("options", options, (), option_names(task.game))
    return {name: _typed_value(value) for name, value in given.items()}


def _typed_value(value: Any) -> Any:
    value = tidy(value)
    is_fraction = isinstance(value, str) and re.fullmatch(r"[0-9]*\.[0-9]+", value)
    return float(value) if is_fraction else value


def saved_options(task: Task, position: Any) -> dict[str, Any]:
    """The options that a position of this game was saved under, if it says."""
    header = typed_keys(position)
    if not _is_of_game(task, header):
        return {}  # reading the position will say so
    known_format(header, FORMAT)
    return stored_options(task.game, typed_options(task, header.get("options") or {}))


def _is_of_game(task: Task, header: Mapping[str, Any]) -> bool:
    return bool(tidy(header.get("game", task.game.name)) == task.game.name.casefold())


def _check_options(task: Task, options: Any) -> None:
    """Options that a position leaves out are the game's defaults."""
    with at("options"):
        changes = task.differences(options)
    if changes:
        raise Refusal(f"it was saved under other options: {task.in_words(changes)}")


def _random_state(text: Any) -> tuple[int, int]:
    words = re.fullmatch(r"([0-9a-f]{16})-([0-9a-f]{16})", str(tidy(text)))
    if words is None:
        raise Refusal(f"random_state {shown(text)} is damaged; leave it out to draw a new one")
    return int(words[1], 16), int(words[2], 16)
