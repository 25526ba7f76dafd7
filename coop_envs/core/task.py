"""A game together with checked options: all that decides how it plays and pays."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ..guards.checks import flag, one_of, unknown
from ..registration import GAME_MODULES, known_id
from .game import Game, load_game
from .records import record

REWARDS = ("score", "win", "shaped")
COMMON_OPTIONS = {"reward": "score", "on_illegal": "lose", "skip_forced": False}


class Task:
    def __init__(self, game: Game, options: Mapping[str, Any]) -> None:
        self.game = game
        names = [*option_defaults(game), *COMMON_OPTIONS]
        for name in options:
            if name not in names:
                raise TypeError(unknown("option", name, names))
        own = COMMON_OPTIONS | dict(options)
        self.reward = one_of("reward", own.pop("reward"), REWARDS)
        self.on_illegal = one_of("on_illegal", own.pop("on_illegal"), ("lose", "raise"))
        self.skip_forced = flag("skip_forced", own.pop("skip_forced"))
        self.game_options = game.options(**own)
        self.players = self.game_options.players
        self.observation_size = game.observation_size(self.game_options)
        if self.observation_size < game.observation_size(game.options()):
            raise ValueError(f"{game.name}'s default options must have its smallest observation")
        self.packed = _pack(
            {
                **self.game_options.packed(),
                "reward": REWARDS.index(self.reward),
                "skip_forced": self.skip_forced,
                "forfeit": self.game_options.lowest_shaped_return()
                if self.reward == "shaped"
                else 0.0,
            }
        )

    @property
    def rule_options(self) -> dict[str, Any]:
        """The options that change how the game plays, as JSON data."""
        given = {k: v for k, v in dataclasses.asdict(self.game_options).items() if v is not None}
        return json.loads(json.dumps(given))

    @property
    def options(self) -> dict[str, Any]:
        return self.rule_options | {name: getattr(self, name) for name in COMMON_OPTIONS}

    @property
    def observation_parts(self) -> dict[str, slice]:
        slices = self.game.layout.slices
        return {name: part for name, part in slices.items() if part.stop <= self.observation_size}

    def differences(self, theirs: Mapping[str, Any]) -> list[str]:
        """How other rule options differ from these, in words."""
        ours = self.rule_options
        names = [name for name in {**theirs, **ours} if theirs.get(name) != ours.get(name)]
        return [f"{name}={theirs.get(name)} (here {ours.get(name)})" for name in names]

    def observation_space(self) -> spaces.Box:
        layout, size = self.game.layout, self.observation_size
        return spaces.Box(layout.low[:size], layout.high[:size], dtype=np.float32)

    def __reduce__(self) -> tuple[Any, ...]:
        return Task, (self.game, self.options)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Task":
        return self  # never changed, and tree searches copy envs by the thousand


def make_task(env_id: str, options: Mapping[str, Any]) -> Task:
    """The task of `gym.make(env_id, **options)`."""
    env_id = known_id(env_id)
    return Task(load_game(GAME_MODULES[env_id]), {**gymnasium.spec(env_id).kwargs, **options})


def task_of(env: Any) -> Task:
    """The task behind any of this package's environments, wrapped or not, or behind an id."""
    if isinstance(env, str):
        return make_task(env, {})
    env = getattr(env, "unwrapped", env)
    task = env if isinstance(env, Task) else getattr(env, "task", None)
    if task is None and hasattr(env, "get_attr"):  # someone else's vector env over ours
        task = env.get_attr("task")[0]
    if not isinstance(task, Task):
        raise TypeError(f"expected a coop-envs environment or id, not {env!r}")
    return task


def option_defaults(game: Game) -> dict[str, Any]:
    return dataclasses.asdict(game.options())


_PACKED_TYPES: dict[np.dtype, np.dtype] = {}


def _pack(values: Mapping[str, Any]) -> np.ndarray:
    arrays = {name: np.asarray(value) for name, value in values.items()}
    dtype = record(*((name, array.dtype, array.shape) for name, array in arrays.items()))
    # Numba finds a compiled kernel much faster when it meets the very same dtype object.
    return np.array([tuple(arrays.values())], dtype=_PACKED_TYPES.setdefault(dtype, dtype))
