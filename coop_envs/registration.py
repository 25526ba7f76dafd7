"""The ids, in Gymnasium's and PettingZoo's registries."""

from typing import Any

import gymnasium
import pettingzoo

from .guards.checks import unknown

GAME_MODULES: dict[str, str] = {}

_FROSTY = "coop_envs.games.frosty_parade"
_LEADER = "coop_envs.games.frosty_leader"
_FAIRY = "coop_envs.games.fairy_garden"


def register(env_id: str, module: str, **presets: Any) -> None:
    """Register an id for the game whose `module` defines `GAME`, `Env` and `VectorEnv`."""
    GAME_MODULES[env_id] = module
    gymnasium.register(
        env_id,
        entry_point=f"{module}:Env",
        vector_entry_point=f"{module}:VectorEnv",
        kwargs=presets,
        # The env checks the order of calls itself; these wrappers would only slow each step.
        order_enforce=False,
        disable_env_checker=True,
    )
    kwargs = {"id": env_id}
    pettingzoo.register("aec", env_id, "coop_envs.apis.aec:aec_env", kwargs=kwargs)
    pettingzoo.register("parallel", env_id, "coop_envs.apis.aec:parallel_env", kwargs=kwargs)


def register_built_in_ids() -> None:
    register("FrostyParade-v0", _FROSTY)
    register("FrostyParadeExpert-v0", _FROSTY, goal=7)
    register("FrostyParadeHidden-v0", _FROSTY, hidden_hands=True)
    register("FrostyParadeMini-v0", _FROSTY, kids=4, copies=1, wilds=1, goal=4)
    register("FrostyParadeLeader-v0", _LEADER)
    register("FrostyParadeSilent-v0", _LEADER, words=0, goal=3)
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


def known_id(env_id: object) -> str:
    """The registered id that `env_id` names, with or without the `coop_envs:` prefix."""
    name = str(env_id).removeprefix("coop_envs:")
    if name not in GAME_MODULES:
        raise ValueError(unknown("id", name, GAME_MODULES))
    return name
