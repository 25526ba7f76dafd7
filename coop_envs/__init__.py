"""Cooperative card games as Gymnasium and PettingZoo environments. Importing registers them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .registration import register

if TYPE_CHECKING:
    from .aec import aec_env, parallel_env
    from .policy import Context
    from .seat import SeatEnv
    from .seat_vector import SeatVectorEnv

__version__ = "0.1.0"
__all__ = ["Context", "SeatEnv", "SeatVectorEnv", "aec_env", "parallel_env"]

_FROSTY = "coop_envs.games.frosty_parade"
_FAIRY = "coop_envs.games.fairy_garden"

register("FrostyParade-v0", _FROSTY)
register("FrostyParadeExpert-v0", _FROSTY, goal=7)
register("FrostyParadeHidden-v0", _FROSTY, hidden_hands=True)
register("FrostyParadeMini-v0", _FROSTY, kids=4, copies=1, wilds=1, goal=4)
register("FairyGarden-v0", _FAIRY)
register(
    "FairyGardenMini-v0",
    _FAIRY,
    colours=2,
    freeze_at=2,
    hand_limit=3,
    fairies=4,
    storms=3,
    rainbows=1,
    wands=1,
    unicorns=2,
    winters=3,
)

_HOMES = {
    "Context": "policy",
    "SeatEnv": "seat",
    "SeatVectorEnv": "seat_vector",
    "aec_env": "aec",
    "parallel_env": "aec",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that importing the package does not import Numba.
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
