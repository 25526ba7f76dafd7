"""Afterstates for any game: an observation, with the action chosen there."""

import functools
from types import SimpleNamespace

import numpy as np

from coop_envs.compiler.jit import Compiler, rule
from coop_envs.core.game import PLAYING, Game
from coop_envs.core.records import Record


@rule
def is_sensible(state: Record, options: Record, action: int) -> bool:
    return True


@rule
def turn_goes_on(state: Record) -> bool:
    return False


@functools.cache
def afterstates_of(game: Game) -> SimpleNamespace:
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
