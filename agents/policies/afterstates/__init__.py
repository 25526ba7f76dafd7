"""Afterstates: how a game stands after a turn, before the draws that follow it.

A game describes its own in `afterstates.py`, with these functions.

- `size(options)`: how many features an afterstate has, of the `MAX_SIZE` that it can fill.
- `is_near_end(states, options)`: for each state, whether the exact solver is quick there.
- `is_sensible(state, options, action)`: whether a legal action is worth valuing.
- `turn_goes_on(state)`: whether the step that led to this state left its turn unfinished.
- `take_back(states, step, options)`: makes an afterstate of `states[step]`, which is the state
  before it after a turn's last action and scripted draws. Returns the game's outcome if that is
  certain, and else PLAYING.
- `describe(afterstate, options, features)`: fills zeroed features, and returns a first guess at the
  logit of winning, which the network corrects.

The last four are compiled with `@rule`. For a game that has none, an afterstate is an observation
with the action chosen there.
"""

import dataclasses
import functools
from types import SimpleNamespace
from typing import Any

import numpy as np

from coop_envs.compiler.jit import Compiler, rule
from coop_envs.core.game import PLAYING, Game
from coop_envs.core.records import Record
from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal

from ...rooms import part_of


def afterstates_of(game: Game) -> Any:
    return part_of(game, "afterstates") or _generic(game)


def require_open_hands(task: Task, who: str) -> None:
    """A turn is chosen as a whole, so all seats must know the same."""
    options = task.game_options
    if getattr(options, "tiles", None):  # no seat knows the later ones, so they pass for random
        options = dataclasses.replace(options, tiles=None)
    if options.unsolvable():
        raise Refusal(f"{who} needs an open-handed game, in which all seats see the same")


@rule
def is_sensible(state: Record, options: Record, action: int) -> bool:
    return True


@rule
def turn_goes_on(state: Record) -> bool:
    return False


@functools.cache
def _generic(game: Game) -> SimpleNamespace:
    compiler = Compiler(game.name, game.module, __name__)
    observe, layout, scale = game.observe, game.layout.dtype, game.layout.scale
    seen = game.layout.size

    @compiler.rule
    def take_back(states: np.ndarray, step: int, options: Record) -> int:
        action = states[step].last_action
        states[step] = states[step - 1]
        states[step].last_action = action
        return PLAYING

    @compiler.rule
    def describe(afterstate: Record, options: Record, features: np.ndarray) -> float:
        # The view borrows the features' first bytes, so it is widened from the back.
        numbers = features.view(np.int8)[:seen]
        observe(afterstate, options, int(afterstate.actor), False, numbers.view(layout)[0])
        for index in range(seen - 1, -1, -1):
            features[index] = numbers[index] * scale[index]
        features[seen + afterstate.last_action] = 1
        return 0.0

    return SimpleNamespace(
        MAX_SIZE=seen + game.actions,
        size=lambda options: seen + game.actions,
        is_near_end=lambda states, options: np.zeros(len(states), bool),
        is_sensible=is_sensible,
        turn_goes_on=turn_goes_on,
        take_back=take_back,
        describe=describe,
    )
