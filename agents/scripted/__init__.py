"""One heuristic a game, in a module named like the game's own folder.

Each defines `BLIND_ORDER`, and `choose(view, legal, options)` on what one seat sees. With
`far_enough(start, game)` it can also cut the planner's rollouts short.
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from coop_envs.game import Game


def heuristics_of(game: Game) -> ModuleType | None:
    name = f"{__name__}.{game.module.rpartition('.')[2]}"
    return import_module(name) if find_spec(name) else None
