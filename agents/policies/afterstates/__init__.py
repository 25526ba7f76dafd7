"""Afterstates: how a game stands after a turn, before the draws that follow it.

A game describes its own in a module with these functions. `generic` stands in where it has none.

- `size(options)`: how many features an afterstate has, of the `MAX_SIZE` that it can fill.
- `is_near_end(states, options)`: for each state, whether the exact solver is quick there.
- `is_sensible(state, options, action)`: whether a legal action is worth valuing.
- `turn_goes_on(state)`: whether the step that led to this state left its turn unfinished.
- `take_back(states, step, options)`: makes an afterstate of `states[step]`, which is the state
  before it after a turn's last action and scripted draws. Returns the game's outcome if that is
  certain, and else PLAYING.
- `describe(afterstate, options, features)`: fills zeroed features, and returns a first guess at the
  logit of winning, which the network corrects.

The last four are compiled with `@rule`.
"""

import dataclasses
from importlib import import_module
from typing import Any

from coop_envs.core.game import Game
from coop_envs.core.task import Task

# By the game's name. A game from outside this package can add its own entry.
AFTERSTATES = {
    "FairyGarden": f"{__name__}.fairy_garden",
    "FrostyParade": f"{__name__}.frosty_parade",
}


def afterstates_of(game: Game) -> Any:
    if game.name in AFTERSTATES:
        return import_module(AFTERSTATES[game.name])
    return import_module(f"{__name__}.generic").afterstates_of(game)


def require_open_hands(task: Task, who: str) -> None:
    """A turn is chosen as a whole, so all seats must know the same."""
    options = task.game_options
    if getattr(options, "tiles", None):  # no seat knows the later ones, so they pass for random
        options = dataclasses.replace(options, tiles=None)
    if options.unsolvable():
        raise ValueError(f"{who} needs an open-handed game, in which all seats see the same")
