"""One heuristic a game: a module that defines `BLIND_ORDER` and `choose(view, legal, options)`.

`choose` gets what one seat sees. With `far_enough(start, state)` a heuristic can also cut the
planner's rollouts short, and with `must_keep_to_code(view)` keep the planner from searching.
"""

from importlib import import_module
from types import ModuleType

from coop_envs.core.game import Game

# By the game's name. A game from outside this package adds its own entry.
HEURISTICS = {
    "FairyGarden": f"{__name__}.fairy_garden",
    "FrostyParade": f"{__name__}.frosty_parade",
    "FrostyParadeLeader": f"{__name__}.frosty_leader",
}


def heuristics_of(game: Game) -> ModuleType | None:
    return import_module(HEURISTICS[game.name]) if game.name in HEURISTICS else None
