"""The compiled batch as a Gymnasium vector environment."""

import pkgutil
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..core.records import aligned_empty
from ..core.task import Task
from ..engine.batch import Batch
from ..engine.positions import read_position
from ..engine.steps import NO_RESET, RESET_NEXT_STEP, RESET_SAME_STEP
from ..guards.checks import Refusal, WrongType, at, flag, shown, typed_list
from .attributes import WithTask, add_direct_base, set_once, step_limit
from .env import METADATA, CardGameEnv, checked_render_mode, render, reset_needed
from .infos import Played, VectorStep, vector_info, vector_step
from .resets import (
    Seeds,
    asked_seeds,
    first_seed,
    keys_of,
    merged,
    reset_options,
    seed_from_generator,
)
from .singles import Singles

_AUTORESET = {
    AutoresetMode.NEXT_STEP: RESET_NEXT_STEP,
    AutoresetMode.SAME_STEP: RESET_SAME_STEP,
    AutoresetMode.DISABLED: NO_RESET,
}


class Dealt(NamedTuple):
    """What a reset did, with an entry for each game."""

    chosen: np.ndarray  # whether it was reset
    seeded: np.ndarray  # whether it was also given a new seed
    keys: np.ndarray  # the generator state that it was dealt from


class CardGameVectorEnv(Singles, WithTask, VectorEnv):
    """Equals `SyncVectorEnv` over the single env, but checks all actions before it plays any.

    It holds no single envs, so it has no `envs`, `env_fns` or `observation_mode`, and only one
    `np_random` and `np_random_seed`. `call` and `get_attr` reach the single env's members.

    Args:
        num_envs: The number of games.
        threads: How many threads share a step, from 1 to 256. Results do not depend on it.
        copy: With `False`, each step overwrites the last step's observations.
        autoreset_mode: When a finished game is dealt again: any of Gymnasium's three modes.
        render_mode: As for the single env.
        max_episode_steps: Truncates each game after this many steps, as `TimeLimit` does.
        device: With "cpu", "cuda" or "cuda:N", the games run there, and the env takes and returns
            torch tensors. See docs/gpu.md.
        **options: The single env's options.
    """

    single: ClassVar[type[CardGameEnv]]
    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    num_envs: int = set_once()
    threads: int = set_once()
    copy: bool = set_once()
    autoreset_mode: AutoresetMode = set_once()
    _seeds: Sequence[int | None] = ()  # the seed that each game was last reset with

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        add_direct_base(cls, VectorEnv)

    def __new__(cls, *given: Any, device: Any = None, **named: Any) -> Any:
        if device is None:
            return super().__new__(cls)
        tensor_env = pkgutil.resolve_name(f"{__package__}.tensor_vector:TensorVectorEnv")
        return tensor_env(cls.single, device, *given, **named)

    def __init__(
        self,
        num_envs: int = 1,
        threads: int = 1,
        copy: bool = True,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        device: Any = None,
        **options: Any,
    ) -> None:
        self.task = Task(self.single.game, options)
        self.copy = flag("copy", copy)
        self.autoreset_mode = _checked_mode(autoreset_mode)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = checked_render_mode(render_mode)
        autoreset, limit = _AUTORESET[self.autoreset_mode], step_limit(max_episode_steps)
        self._batch = Batch(self.task, num_envs, threads, autoreset, limit)
        self.num_envs, self.threads = self._batch.size, self._batch.threads
        self.single_observation_space = self.task.observation_space()
        self.single_action_space = spaces.Discrete(self.task.game.actions)
        self.observation_space = _batched(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_parts = self.task.observation_parts
        shape = (self.num_envs, self.task.observation_size)
        self._observations = (
            None if self.copy else aligned_empty(shape, self.task.observation_dtype)
        )
        self._everyone = np.ones(self.num_envs, bool)
        self._attributes: dict[str, dict[int, Any]] = {}  # labels, by name and row
        self._has_games = False

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Deal games, or start them from positions.

        Args:
            seed: A number gives game `i` the seed `seed + i`. A sequence has a seed, or `None`,
                for each game.
            options: `"reset_mask"` chooses the games to reset. `"states"` has a position, or
                `None`, for each game, and `"state"` one position for all.
        """
        chosen = self._deal(seed, options).chosen
        report = self._batch.report()
        if self.render_mode == "human":
            self.render()
        return report.observations, vector_info(report.info(), chosen)

    def _deal(self, seed: Seeds, options: Any) -> Dealt:
        """All of `reset` but its report. Nothing changes until every argument has been checked."""
        given = reset_options(options, ("state", "states", "reset_mask"))
        chosen = reset_mask(given, self.num_envs)
        if not self._has_games and not chosen.all():
            raise reset_needed()
        seeds, asked = asked_seeds(seed, self.num_envs)
        seeded, own = asked, seed_from_generator(self)
        if own is None and not self._has_games:
            own = first_seed()
        if own is not None:
            seeds, seeded = merged(seeds, range(own, own + self.num_envs), asked), self._everyone
        states = self._batch.states
        keys = np.where(seeded, keys_of(seeds, self.num_envs), states["deals"]["rng"])
        loaded = {}
        for row, position in enumerate(self._positions(given)):
            if chosen[row] and position is not None:
                with at(f"env {row}"):
                    loaded[row] = read_position(self.task, position, keys[row], asked[row])[0]
        states["deals"]["rng"][chosen] = keys[chosen]
        self._batch.deal(chosen)
        for row, state in loaded.items():
            states[row] = state
        self._seeds = merged(seeds, self._seeds or [None] * self.num_envs, chosen & seeded)
        if isinstance(seeds, range) and (seed is not None or self._np_random_seed is None):
            super().reset(seed=seeds.start)  # so `np_random_seed` repeats an unseeded start too
        self._has_games = True
        return Dealt(chosen, chosen & seeded, keys)

    def _seed_of(self, row: int) -> int | None:
        return self._seeds[row] if self._seeds else None

    def _positions(self, options: Mapping[str, Any]) -> list[Any]:
        one, each = options.get("state"), options.get("states")
        if each is None:
            return [] if one is None else [one] * self.num_envs
        if one is not None:
            warnings.warn("reset ignores options['state'] beside options['states']", stacklevel=4)
        return typed_list("options['states']", each, self.num_envs)

    def step(self, actions: Any) -> VectorStep:
        """Play `actions`, a whole number for each game."""
        rewards, report, truncated, ended = self.play(actions)
        return vector_step(rewards, report, truncated, ended)

    def play(self, actions: Any) -> Played:
        """`step` without Gymnasium's infos. It is for this project's own adapters."""
        batch = self._batch if self._has_games else self._started
        rewards, report = batch.step(batch.checked(actions), self._observations)
        truncated, ended = batch.truncated(), None
        if batch.autoreset == RESET_SAME_STEP and (over := report.terminated | truncated).any():
            ended = batch.report(batch.ended.compress(over))
        if self.render_mode == "human":
            self.render()
        return rewards, report, truncated, ended

    @property
    def max_episode_steps(self) -> int | None:
        """The number of steps after which a game is truncated, if any."""
        return self._batch.limit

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

    def observe(self, seat: int | str) -> np.ndarray:
        """What `seat`, or the "actor", sees now in every game."""
        return self._started.observe(seat)

    def state(self, seat: int | str = 0) -> np.ndarray:
        """For centralised critics: what `seat`, or the "actor", would see with nothing hidden."""
        return self._started.critic_state(seat)

    def render(self) -> tuple[Any, ...]:
        return tuple(render(self.task, state, self.render_mode) for state in self._started.states)


def _checked_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        allowed = ", ".join(repr(known.value) for known in AutoresetMode)
        raise Refusal(f"autoreset_mode must be one of {allowed}, not {shown(mode)}") from None


def _batched(space: spaces.Box, size: int) -> spaces.Box:
    """Like `batch_space`, whose copies of the bounds would outweigh a large batch itself."""
    batched = spaces.Box(space.low[None], space.high[None], dtype=space.dtype.type)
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
        raise WrongType("options['reset_mask'] must be a NumPy array of booleans")
    if mask.shape != (size,) or not mask.any():
        raise Refusal(f"options['reset_mask'] must have shape ({size},) and a true entry")
    return mask
