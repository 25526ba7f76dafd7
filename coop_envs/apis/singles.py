"""`call`, `get_attr` and `set_attr`: reaching each game of a batch as if it were a single env."""

import copy
import difflib
import functools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.task import option_names
from ..guards.checks import Refusal, is_sequence, typed_list
from .attributes import fixed
from .env import CardGameEnv
from .infos import info_of_row
from .resets import reset_options

# The arguments of the batch and of the seat envs, which the single env does not have.
_FIXED_ARGUMENTS = ["max_episode_steps", "autoreset_mode", "options"]
_FIXED_ARGUMENTS += ["seat", "partners", "pool", "match", "weights", "watch"]


class Singles:
    """A mixin of the batch and of `SeatVectorEnv`. Labels are stored in `unwrapped`."""

    num_envs: int
    unwrapped: Any
    reset: Any
    action_masks: Any

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call the single env's method `name` with these arguments, for each game.

        If `name` is not a method, its value in each game is returned.
        """
        return self.call_rows(range(self.num_envs), name, *args, **kwargs)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """The single env's attribute `name` in each game, such as `"players"`."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Keep a label for each game, for `get_attr`. Options and the envs' own attributes raise.

        Args:
            name: The label's name.
            values: A sequence with a value for each game, or one value for all.
        """
        self._require_label(name, values)
        if isinstance(values, np.ndarray) or not is_sequence(values):  # as `SyncVectorEnv` judges
            values = [values] * self.num_envs
        self._labels(name).update(enumerate(typed_list("values", values, self.num_envs)))

    def set_attribute_of_rows(self, rows: Sequence[int], name: str, value: Any) -> None:
        self._require_label(name, value)
        for row in rows:
            self._labels(name)[row] = value

    def attribute_of_rows(self, rows: Sequence[int], name: str) -> list[Any]:
        """Like `get_attr`, but a method is returned and not called."""
        blank = self._blank_env()
        if name in (*vars(blank), "task", *option_names(blank.game)):  # the same in every game
            return [getattr(blank, name)] * len(rows)
        if callable(getattr(type(blank), name, None)):
            return [functools.partial(self._call_row, row, name) for row in rows]
        return [getattr(self._env_of_row(blank, row), name) for row in rows]

    def call_rows(
        self, rows: Sequence[int], name: str, /, *args: Any, **kwargs: Any
    ) -> tuple[Any, ...]:
        """`call`, for some of the games."""
        if name == "reset":
            return self._reset_rows(rows, *args, **kwargs)
        if name == "set_wrapper_attr":
            return self._set_wrapper_attr(rows, *args, **kwargs)
        if name == "action_masks":  # a game alone would show a partner's to a seat that watches
            return tuple(self.action_masks(*args, **kwargs)[list(rows)])
        has_partners, is_limited = self is not self.unwrapped, self.unwrapped.max_episode_steps
        if name == "step" and (has_partners or is_limited):
            raise Refusal("these games cannot be stepped one at a time; call step() for all")
        blank = self._blank_env()
        if not callable(getattr(type(blank), name, None)):
            values = self.attribute_of_rows(rows, name)
            return tuple(v(*args, **kwargs) if callable(v) else v for v in values)
        return tuple(getattr(self._env_of_row(blank, row), name)(*args, **kwargs) for row in rows)

    def _call_row(self, row: int, name: str, /, *args: Any, **kwargs: Any) -> Any:
        return self.call_rows([row], name, *args, **kwargs)[0]

    def _reset_rows(
        self, rows: Sequence[int], *, seed: int | None = None, options: Any = None
    ) -> tuple[Any, ...]:
        chosen = np.isin(np.arange(self.num_envs), rows)
        options = {"state": reset_options(options).get("state"), "reset_mask": chosen}
        observations, info = self.reset(seed=[seed] * self.num_envs, options=options)
        return tuple((observations[row], info_of_row(info, row)) for row in rows)

    def _set_wrapper_attr(
        self, rows: Sequence[int], name: str, value: Any, *, force: bool = True
    ) -> tuple[bool, ...]:
        allowed = [force or has for has in self.call_rows(rows, "has_wrapper_attr", name)]
        if chosen := [row for row, is_allowed in zip(rows, allowed, strict=True) if is_allowed]:
            self.set_attribute_of_rows(chosen, name, value)
        return tuple(allowed)

    def _require_label(self, name: str, value: Any) -> None:
        blank = self._blank_env()
        options = option_names(blank.game)
        is_own = name in vars(blank) or name in vars(CardGameEnv) or hasattr(blank, name)
        if is_own or name in _FIXED_ARGUMENTS:
            raise fixed(name, value)
        if nearest := difflib.get_close_matches(name.casefold(), options, n=1, cutoff=0.8):
            warnings.warn(
                f"{name!r} is kept as a label, which changes no game; nor can the option "
                f"{nearest[0]!r} be set once the envs are made",
                stacklevel=3,
            )

    def _labels(self, name: str) -> dict[int, Any]:
        return self.unwrapped._attributes.setdefault(name, {})

    def _blank_env(self) -> CardGameEnv:
        envs = self.unwrapped
        env = envs.single(envs.render_mode, **envs.task.options)
        env.spec = envs.spec
        return env

    def _env_of_row(self, blank: CardGameEnv, row: int) -> CardGameEnv:
        """A single env that plays on one row of the batch's own states."""
        envs, env = self.unwrapped, copy.copy(blank)
        if envs._has_games:
            env._take_over(envs._batch.states[row : row + 1], envs._seed_of(row))
        for name, labels in envs._attributes.items():
            if row in labels:
                vars(env)[name] = labels[row]
        return env
