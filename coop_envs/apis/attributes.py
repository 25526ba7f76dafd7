"""An env's attributes that cannot change: setting one raises instead of being ignored."""

import operator
from typing import Any

import numpy as np

from ..core.game import CONTROL, Game
from ..core.task import Task, option_names, options_marked
from ..guards.checks import Refusal, plain, shown, whole


def fixed(name: str, value: Any) -> Refusal:
    return Refusal(
        f"{name!r} is fixed when an env is made, so setting it would change no game. To play or "
        f"train with {name}={shown(value)}, make a new env with it, and go on with the same policy "
        "(in Stable-Baselines3, `model.set_env`; in `coop train`, `--init`)"
    )


def step_limit(max_episode_steps: Any) -> int | None:
    """The argument checked. As in `gym.make`, -1 means no limit too."""
    if max_episode_steps is None or plain(max_episode_steps) == -1:
        return None
    return whole("max_episode_steps", max_episode_steps, 1)


def set_once() -> Any:
    """Declare an attribute that only `__init__` may set."""
    return _SetOnce()


def task_of_part(part: str) -> Any:
    """Declare a `task` that is that of another attribute.

    It is for envs whose step takes microseconds. `set_once` makes Python build the env's
    `__dict__`, after which each of its attributes and methods is slower to look up.
    """
    task_of = operator.attrgetter(f"{part}.task")

    def keep(env: Any, task: Any) -> None:
        if task is not task_of(env):
            raise fixed("task", task)

    return property(task_of, keep)


class _SetOnce:
    """With no `__get__`, Python reads the value straight from the env."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, env: Any, value: Any) -> None:
        if vars(env).setdefault(self._name, value) is not value:
            raise fixed(self._name, value)


class _Option:
    """One of the task's options, as an attribute. To other games' envs it is an ordinary name."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, env: Any, owner: type) -> Any:
        if env is None:
            return self
        try:
            return (vars(env) | _options_of(env))[self._name]
        except KeyError:
            raise AttributeError(f"{owner.__name__!r} has no attribute {self._name!r}") from None

    def __set__(self, env: Any, value: Any) -> None:
        options = _options_of(env)
        if self._name not in options:
            vars(env)[self._name] = value
        elif plain(value) != options[self._name]:
            raise fixed(self._name, value)


def _options_of(env: Any) -> dict[str, Any]:
    task = getattr(env, "task", None)
    if not isinstance(task, Task):  # it is still being made
        return {}
    unset = dict.fromkeys(option_names(task.game)) | options_marked(task.game, CONTROL)
    return unset | task.options | {"observation_dtype": task.observation_dtype.name}


class WithTask:
    """An env whose options can be read as attributes, such as `env.players`, but not set."""

    task: Task = set_once()

    @property
    def observation_scale(self) -> np.ndarray:
        """The factors that turn an `int8` observation into the `float32` one."""
        return self.task.observation_scale


def add_option_attributes(game: Game) -> None:
    """Give `WithTask` this game's options. A `__setattr__` would slow every step instead."""
    for name in option_names(game):
        setattr(WithTask, name, _Option(name))


def add_direct_base(env_class: type, base: type) -> None:
    """Make `base` a direct base, since skrl's `wrap_env` looks no further to detect the API."""
    if base not in env_class.__bases__:
        env_class.__bases__ += (base,)
