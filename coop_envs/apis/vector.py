"""The compiled batch as a Gymnasium vector environment."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..core.rng import seed_keys
from ..core.task import Task
from ..engine.batch import Batch, Report
from ..engine.kernels import NO_RESET, RESET_NEXT_STEP, RESET_SAME_STEP
from ..engine.positions import read_position
from ..guards.checks import at, flag, typed_list
from .env import METADATA, CardGameEnv, checked_render_mode, render, reset_needed

_AUTORESET = {
    AutoresetMode.NEXT_STEP: RESET_NEXT_STEP,
    AutoresetMode.SAME_STEP: RESET_SAME_STEP,
    AutoresetMode.DISABLED: NO_RESET,
}
_MARKS = ("_action_mask", "_seat", "_score", "_is_success", "_illegal_action")

Seeds = int | Sequence[int | None] | None
VectorStep = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]


class CardGameVectorEnv(VectorEnv):
    """Equals `SyncVectorEnv` over the single env, but checks all actions before it plays any."""

    single: ClassVar[type[CardGameEnv]]
    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        threads: int = 1,
        copy: bool = True,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.task = Task(self.single.game, options)
        self.copy = flag("copy", copy)
        self.autoreset_mode = _checked_mode(autoreset_mode)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = checked_render_mode(render_mode)
        self._batch = Batch(self.task, num_envs, threads, _AUTORESET[self.autoreset_mode])
        self.num_envs, self.threads = self._batch.size, self._batch.threads
        self.single_observation_space = self.task.observation_space()
        self.single_action_space = spaces.Discrete(self.task.game.actions)
        self.observation_space = _batched(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_parts = self.task.observation_parts
        shape = (self.num_envs, self.task.observation_size)
        self._observations = None if self.copy else _aligned(shape)  # written at every step
        self._everyone = np.ones(self.num_envs, bool)
        self._attributes: dict[str, list[Any]] = {}
        self._has_games = False

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Deal all games or those of `options["reset_mask"]`; or load `options["states"]`."""
        options = options or {}
        chosen = reset_mask(options, self.num_envs)
        if not self._has_games and not chosen.all():
            raise reset_needed()
        states = self._batch.states
        keys, seeded = self._keys(seed)
        positions = self._positions(options)
        loaded = {}
        for row, position in enumerate(positions):
            if chosen[row] and position is not None:
                with at(f"env {row}"):
                    loaded[row] = read_position(self.task, position, keys[row], seeded[row])[0]
        states["deals"]["rng"][chosen] = keys[chosen]
        self._batch.deal(chosen)
        for row, state in loaded.items():
            states[row] = state
        if isinstance(seed, int):
            super().reset(seed=seed)
        self._has_games = True
        report = self._batch.report()
        if self.render_mode == "human":
            self.render()
        return report.observations, vector_info(report, chosen)

    def _keys(self, seed: Seeds) -> tuple[np.ndarray, np.ndarray]:
        """Each env's generator state after seeding, and whether it was given a seed."""
        keys = self._batch.states["deals"]["rng"].copy()
        if seed is None:
            return keys, ~self._everyone
        if not isinstance(seed, list | tuple | np.ndarray):
            return seed_keys(seed, self.num_envs), self._everyone  # type: ignore[arg-type]
        seeds = typed_list("seed", seed, self.num_envs)
        for row, one in enumerate(seeds):
            if one is not None:
                keys[row] = seed_keys(one)[0]
        return keys, np.array([one is not None for one in seeds])

    def _positions(self, options: Mapping[str, Any]) -> list[Any]:
        if options.get("states") is not None:
            return typed_list("options['states']", options["states"], self.num_envs)
        return [] if options.get("state") is None else [options["state"]] * self.num_envs

    def step(self, actions: Any) -> VectorStep:
        batch = self._started
        rewards, report = batch.step(batch.checked(actions), self._observations)
        info = report.info()
        for mark in _MARKS:
            info[mark] = self._everyone.copy()
        terminated = report.terminated
        if batch.autoreset == RESET_SAME_STEP and terminated.any():
            info |= final_info(batch.report(batch.ended.compress(terminated)), terminated)
        if self.render_mode == "human":
            self.render()
        return report.observations, rewards, terminated, np.zeros(self.num_envs, bool), info

    @property
    def batch(self) -> Batch:
        """The engine behind the envs. It is for this project's own agents and tools."""
        return self._batch

    @property
    def _started(self) -> Batch:
        if not self._has_games:
            raise reset_needed()
        return self._batch

    def action_masks(self) -> np.ndarray:
        """Which actions are legal in each game, as booleans."""
        return self._started.states["legal"] != 0

    def observe(self, seat: int) -> np.ndarray:
        """What one seat sees now, in every game."""
        return self._started.observe(seat)

    def state(self, seat: int | str = 0) -> np.ndarray:
        """For centralised critics: what a seat, or the "actor", would see with nothing hidden."""
        return self._started.critic_state(seat)

    def render(self) -> tuple[Any, ...]:
        return tuple(render(self.task, state, self.render_mode) for state in self._started.states)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method, or read an attribute, of the single env, for each game."""
        return self.call_rows(range(self.num_envs), name, *args, **kwargs)

    def attribute_of_rows(self, rows: Sequence[int], name: str) -> list[Any]:
        if name in self._attributes:
            return [self._attributes[name][row] for row in rows]
        return [getattr(self._lone_env(), name)] * len(rows)

    def _lone_env(self) -> CardGameEnv:
        env = self.single(self.render_mode, **self.task.options)
        env.spec = self.spec
        return env

    def call_rows(self, rows: Any, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        env = self._lone_env()
        if name in self._attributes or not callable(getattr(env, name)):
            return tuple(self.attribute_of_rows(rows, name))
        results = []
        for row in rows:
            env._batch.states[0] = self._batch.states[row]
            env._outcome = int(self._batch.states[row].outcome) if self._has_games else None
            results.append(getattr(env, name)(*args, **kwargs))
            self._batch.states[row] = env._batch.states[0]
        return tuple(results)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Keep a value for each game, for `get_attr`. The envs' own attributes are fixed."""
        if hasattr(self._lone_env(), name):
            raise ValueError(f"{name!r} is fixed when the envs are made")
        each = values if isinstance(values, list | tuple) else [values] * self.num_envs
        self._attributes[name] = typed_list("values", each, self.num_envs)


def _checked_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        allowed = ", ".join(repr(known.value) for known in AutoresetMode)
        raise ValueError(f"autoreset_mode must be one of {allowed}, not {mode!r}") from None


def _aligned(shape: tuple[int, int]) -> np.ndarray:
    """Starting on a cache line, so that no wide store spans two."""
    size = shape[0] * shape[1]
    room = np.empty(size + 16, np.float32)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + size].reshape(shape)


def _batched(space: spaces.Box, size: int) -> spaces.Box:
    """Like `batch_space`, whose copies of the bounds would outweigh a large batch itself."""
    batched = spaces.Box(space.low[None], space.high[None], dtype=np.float32)
    batched._shape = (size, *space.shape)
    for name in ("low", "high", "bounded_below", "bounded_above"):
        setattr(batched, name, np.broadcast_to(getattr(batched, name), batched._shape))
    return batched


def reset_mask(options: Mapping[str, Any], size: int) -> np.ndarray:
    """The envs that a call to `reset` is for."""
    if "reset_mask" not in options:
        return np.ones(size, bool)
    mask = options["reset_mask"]
    if not isinstance(mask, np.ndarray) or mask.dtype != np.bool_:
        raise TypeError("options['reset_mask'] must be a NumPy array of booleans")
    if mask.shape != (size,) or not mask.any():
        raise ValueError(f"options['reset_mask'] must have shape ({size},) and a true entry")
    return mask


def vector_info(report: Report, rows: np.ndarray) -> dict[str, Any]:
    """Gymnasium's form: zeros outside `rows`, and a `_key` that marks them beside each key."""
    info: dict[str, Any] = {}
    for key, values in report.info().items():
        values[~rows] = 0
        info[key], info["_" + key] = values, rows.copy()
    return info


def final_info(ended: Report, terminated: np.ndarray) -> dict[str, Any]:
    """The extra keys of a same-step reset, from a report on just the games that ended."""
    observations = np.full(len(terminated), None, object)
    for row, observation in zip(np.flatnonzero(terminated), ended.observations, strict=True):
        observations[row] = observation
    inner: dict[str, Any] = {}
    for key, values in ended.info().items():
        inner[key] = np.zeros((len(terminated), *values.shape[1:]), values.dtype)
        inner[key][terminated] = values
        inner["_" + key] = terminated.copy()
    return {
        "final_obs": observations,
        "_final_obs": terminated.copy(),
        "final_info": inner,
        "_final_info": terminated.copy(),
    }
