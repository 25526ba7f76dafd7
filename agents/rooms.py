"""Finding a game's room: the folder of `games/` that has the name of its folder in `coop_envs`.

Nothing else imports a room, so a new game needs no edit elsewhere. Every part is optional:

    heuristics.py                      `scripted`, and the planner's rollouts
    afterstates.py                     better features for `td` and `lookahead`
    defaults.toml, usage.py            the learners' defaults, and what they can skip
    scene.py, page/                    the game in `coop serve`
    words.py, beliefs.py, adaptive/    `coop lexicon`, and an agent that works out a code
    codes/, informed.py, tracks.py     partners with a code, the reference, and the benchmark
    pretrained/, listener/, partners/  shipped teams and held-out partners
    lookahead/, exams/, optima.py      afterstates' values, and exact ones
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from coop_envs.core.game import Game, import_game
from coop_envs.registration import GAME_MODULES


def all_games() -> list[Game]:
    return [import_game(module) for module in dict.fromkeys(GAME_MODULES.values())]


def part_of(game: Game, name: str) -> Any:
    """The room's module of this name, such as `heuristics`, or `None`."""
    module = f"{_package(game)}.{name}"
    return import_module(module) if find_spec(_package(game)) and find_spec(module) else None


def declared(game: Game, name: str, default: Any) -> Any:
    """What the room's `__init__.py` has under this name."""
    if find_spec(_package(game)) is None:
        return default
    return getattr(import_module(_package(game)), name, default)


def files_of(game: Game, pattern: str) -> list[Path]:
    """The room's files that match a pattern such as `exams/*.npz`, in order."""
    return sorted(room_of(game).glob(pattern))


def room_of(game: Game) -> Path:
    """Where the room is or, for a game that has none, where it would be."""
    found = find_spec(_package(game))
    if found is None:
        return Path(__file__).with_name("games") / game.module.rpartition(".")[2]
    return Path(str(found.origin)).parent


def _package(game: Game) -> str:
    return f"{__package__}.games.{game.module.rpartition('.')[2]}"
