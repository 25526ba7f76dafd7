"""A game together with checked options: all that decides how it plays and pays."""

import dataclasses
import functools
import json
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ..guards.checks import Refusal, WrongType, flag, one_of, unknown
from ..registration import GAME_MODULES, known_id
from .game import ACTS_ON, CONTROL, RELABELS, Game, GameOptions, import_game
from .records import record

REWARDS = ("score", "win", "shaped")
COMMON_OPTIONS = {"reward": "score", "on_illegal": "lose", "skip_forced": False}
OBSERVATION_DTYPES = ("float32", "int8")


class Task:
    """A game under checked options.

    Args:
        game: The game's definition.
        options: Any of the game's own options, of `COMMON_OPTIONS`, and `observation_dtype`.
        env_id: The id that it was asked for by, if that is known.
    """

    def __init__(self, game: Game, options: Mapping[str, Any], env_id: str | None = None) -> None:
        self.game, self.id = game, env_id
        names = option_names(game)
        for name in options:
            if name not in names:
                raise WrongType(unknown("option", name, names))
        own = COMMON_OPTIONS | dict(options)
        self.observation_dtype = _checked_dtype(own.pop("observation_dtype", "float32"))
        self.reward = one_of("reward", own.pop("reward"), REWARDS)
        self.on_illegal = one_of("on_illegal", own.pop("on_illegal"), ("lose", "raise"))
        self.skip_forced = flag("skip_forced", own.pop("skip_forced"))
        self.game_options = game.options(**own)
        if idle := _idle(self.game_options):
            name, count = idle.popitem()
            raise Refusal(
                f"{name} changes nothing with {count}={getattr(self.game_options, count)}; "
                f"leave it out, or play with two or more {count}"
            )
        self.players = self.game_options.players
        self.observation_size = game.observation_size(self.game_options)
        if self.observation_size < game.observation_size(game.options()):
            raise Refusal(f"{game.name}'s default options must have its smallest observation")
        is_shaped = self.reward == "shaped"
        self.packed = _pack(
            {
                **self.game_options.packed(),
                "reward": REWARDS.index(self.reward),
                "skip_forced": self.skip_forced,
                "forfeit": self.game_options.lowest_shaped_return() if is_shaped else 0.0,
                "int8_observations": self.observation_dtype == np.int8,
            }
        )

    @property
    def rule_options(self) -> dict[str, Any]:
        """The options that change how the game plays, as JSON data."""
        off = options_marked(self.game, CONTROL)
        return {name: value for name, value in self._values.items() if value != off.get(name)}

    @functools.cached_property
    def _json(self) -> str:
        return json.dumps(dataclasses.asdict(self.game_options))

    @property
    def _values(self) -> dict[str, Any]:
        return json.loads(self._json)

    @property
    def options(self) -> dict[str, Any]:
        """All options, as JSON data that makes this task again."""
        options = self.rule_options | {name: getattr(self, name) for name in COMMON_OPTIONS}
        if self.observation_dtype != np.float32:  # the default is left out, as in stored results
            options["observation_dtype"] = self.observation_dtype.name
        return options

    @property
    def observation_scale(self) -> np.ndarray:
        """The factors that turn an `int8` observation into the `float32` one."""
        return self.game.layout.scale[: self.observation_size].copy()

    @property
    def observation_parts(self) -> dict[str, slice]:
        """Each part's name, and its place in an observation."""
        slices = self.game.layout.slices
        return {name: part for name, part in slices.items() if part.stop <= self.observation_size}

    def differences(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The rule options in which a task with these `options` differs, with its values."""
        theirs, ours = Task(self.game, stored_options(self.game, options))._values, self._values
        return {name: value for name, value in theirs.items() if value != ours[name]}

    def in_words(self, differences: Mapping[str, Any]) -> str:
        """The result of `differences`, for a message."""
        ours = self._values
        return ", ".join(f"{name}={v} (here {ours.get(name)})" for name, v in differences.items())

    @property
    def relabelling(self) -> dict[str, int]:
        """The options that only rename things, each with the number of those things."""
        fields = dataclasses.fields(self.game_options)
        counts = {f.name: f.metadata[ACTS_ON] for f in fields if RELABELS in f.metadata}
        return {name: getattr(self.game_options, count) for name, count in counts.items()}

    def migrated_states(self, stored: np.ndarray, state_format: int) -> np.ndarray:
        """Today's records, from the bytes of some states in that format."""
        old = stored.view(self.game.state_in_format(state_format))
        states = np.zeros(len(old), self.game.state)
        for name in states.dtype.names or ():
            if name in (old.dtype.names or ()) and old.dtype[name] == states.dtype[name]:
                states[name] = old[name]
        if state_format < self.game.state_format:
            for state, was in zip(states, old, strict=True):
                self.game.earlier_states[state_format - 1].fill(state, was, self.game_options)
        return states

    def observation_space(self) -> spaces.Box:
        """A new space for one seat's observation."""
        layout, size = self.game.layout, self.observation_size
        low, high = layout.low[:size], layout.high[:size]
        if self.observation_dtype == np.float32:
            return spaces.Box(low, high, dtype=np.float32)
        scale = self.observation_scale
        return spaces.Box(
            (low / scale).astype(np.int8), (high / scale).astype(np.int8), dtype=np.int8
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Task, (self.game, self.options, self.id)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Task":
        return self  # never changed, and tree searches copy envs by the thousand


def make_task(env_id: str, options: Mapping[str, Any]) -> Task:
    """The task of `gym.make(env_id, **options)`."""
    env_id = known_id(env_id)
    options = {**gymnasium.spec(env_id).kwargs, **options}
    return Task(import_game(GAME_MODULES[env_id]), options, env_id)


def stored_options(game: Game | str, options: Mapping[str, Any]) -> dict[str, Any]:
    """A file's options for a game or an id, without any that did nothing and are now refused."""
    given = dict(options)
    if isinstance(game, str):
        given, game = gymnasium.spec(known_id(game)).kwargs | given, make_task(game, {}).game
    own = option_defaults(game)
    idle = _idle(game.options(**{name: value for name, value in given.items() if name in own}))
    return {name: value for name, value in options.items() if name not in idle}


def _idle(options: GameOptions) -> dict[str, str]:
    """The options that are on but have too little to act on, each with the one that counts it."""
    fields = [f for f in dataclasses.fields(options) if getattr(options, f.name) != f.default]
    counts = {field.name: field.metadata.get(ACTS_ON) for field in fields}
    return {name: count for name, count in counts.items() if count and getattr(options, count) < 2}


def task_of(env: Any) -> Task:
    """The task behind any of this package's environments, wrapped or not, or behind an id."""
    if isinstance(env, str):
        return make_task(env, {})
    env = getattr(env, "unwrapped", env)
    task = env if isinstance(env, Task) else getattr(env, "task", None)
    if task is None and hasattr(env, "get_attr"):  # someone else's vector env over ours
        task = env.get_attr("task")[0]
    if not isinstance(task, Task):
        raise WrongType(f"expected a coop-envs environment or id, not {env!r}")
    return task


def option_defaults(game: Game) -> dict[str, Any]:
    """The game's own options, with their defaults."""
    return dataclasses.asdict(game.options())


def options_marked(game: Game, mark: str) -> dict[str, Any]:
    """The game's options that have this key in their metadata, with their defaults."""
    fields = dataclasses.fields(game.options())
    return {field.name: field.default for field in fields if mark in field.metadata}


def option_names(game: Game) -> list[str]:
    """Every option that a task of this game takes."""
    return [*option_defaults(game), *COMMON_OPTIONS, "observation_dtype"]


def _checked_dtype(given: Any) -> np.dtype:
    """The type that a name, or NumPy's own object, stands for."""
    if isinstance(given, np.dtype) or given is np.int8 or given is np.float32:
        given = np.dtype(given).name
    return np.dtype(one_of("observation_dtype", given, OBSERVATION_DTYPES))


_PACKED_TYPES: dict[np.dtype, np.dtype] = {}


def _pack(values: Mapping[str, Any]) -> np.ndarray:
    arrays = {name: np.asarray(value) for name, value in values.items()}
    dtype = record(*((name, array.dtype, array.shape) for name, array in arrays.items()))
    # Numba finds a compiled kernel much faster when it meets the very same dtype object.
    return np.array([tuple(arrays.values())], dtype=_PACKED_TYPES.setdefault(dtype, dtype))
