"""What the built-in agents share: checks on their input, and their source of chance."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from coop_envs.apis.policy import BasePolicy, Context
from coop_envs.core.rng import seed_keys
from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal

from ..store.study_folder import digest


class Query(NamedTuple):
    """The checked arguments of a call, with a random word for each row."""

    observations: np.ndarray
    masks: np.ndarray
    seeds: np.ndarray
    context: Any  # a `Context`, if the caller gave one


class Agent(BasePolicy):
    """A built-in policy. Subclasses define `choose`."""

    task: Task
    has_memory = False
    _reads_only = True

    def __init__(self, task: Task, seed: int = 0, threads: int = 1) -> None:
        self.task, self.threads = task, threads
        self._next_seed = int(seed_keys(seed)[0]) >> 2
        self.add_to_digest(type(self).name)

    def note(self, **facts: Any) -> None:
        """Set fields of its `origin`."""
        self.origin = self.origin._replace(**facts)

    def add_to_digest(self, *settings: Any) -> None:
        """Record JSON data that decides how it plays."""
        self.note(digest=digest([self.origin.digest, *settings]))

    def require_options(self, **fixed: Any) -> None:
        for name, value in fixed.items():
            if (given := getattr(self.task.game_options, name)) != value:
                raise Refusal(f"{self.name} plays only with {name}={value}, not {name}={given}")

    def __call__(
        self, observations: Any, action_masks: Any, context: Context | None = None
    ) -> np.ndarray:
        masks = np.asarray(action_masks)
        if masks.ndim == 1:  # a single game, as `gym.make` gives it
            context = context and Context(*map(np.atleast_1d, context))
            return self(np.asarray(observations)[None], masks[None], context)[0]
        if masks.ndim != 2 or masks.shape[1] != self.task.game.actions:
            raise Refusal(
                f"action_masks must have shape (rows, {self.task.game.actions}), not {masks.shape}"
            )
        masks = _plain(masks.view(bool) if masks.dtype == np.int8 else masks, np.bool_)
        observations = checked_observations(self.task, observations)
        seeds = self._own_seeds(len(masks)) if context is None else _plain(context.seed, np.uint64)
        if not len(observations) == len(masks) == len(seeds):
            raise Refusal("observations, action_masks and context must have as many rows")
        actions = self.choose(self.checked(Query(observations, masks, seeds, context)))
        if len(actions) and actions[row := actions.argmin()] < 0:
            raise Refusal(f"row {row} of action_masks allows no action that is legal")
        return actions

    def checked(self, query: Query) -> Query:
        """A user's call, after any checks of this agent's own."""
        return query

    def choose(self, query: Query) -> np.ndarray:
        """A legal action for each row; -1 where there is none."""
        raise NotImplementedError

    def _own_seeds(self, rows: int) -> np.ndarray:
        self._next_seed += rows  # they may follow one another, since `choose` scrambles them
        return np.arange(self._next_seed - rows, self._next_seed).view(np.uint64)


class Pool:
    """Agents of one class and `pool_key`, which play in one call. Subclasses define `choose`."""

    def __init__(self, members: Sequence[Any], uses_context: bool) -> None:
        self.members, self.task, self.uses_context = members, members[0].task, uses_context

    def act(
        self, observations: Any, masks: Any, context: Callable[[], Context], which: np.ndarray
    ) -> np.ndarray:
        """A seating's call, which needs no checks."""
        if observations.dtype == np.int8:
            observations = observations * self.task.observation_scale
        own: Any = context() if self.uses_context else None
        return self.choose(Query(observations, masks, own and own.seed, own), which)

    def choose(self, query: Query, which: np.ndarray) -> np.ndarray:
        """For each row, the action of `members[which[row]]`."""
        raise NotImplementedError


class Pooled(Agent):
    """An agent whose `pooled` is a class of `Pool`. Alone, it plays as a pool of one."""

    @functools.cached_property
    def alone(self) -> Any:
        return self.pooled([self])

    def choose(self, query: Query) -> np.ndarray:
        return self.alone.choose(query, np.zeros(len(query.masks), np.int64))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "alone"}


def checked_observations(task: Task, observations: Any) -> np.ndarray:
    """A batch of observations as `float32`, scaled if they are `int8` ones."""
    array = np.asarray(observations)
    if array.ndim != 2 or array.shape[1] != task.observation_size:
        raise Refusal(
            f"observations must have shape (rows, {task.observation_size}), not {array.shape}"
        )
    highest = task.game.layout.high[: task.observation_size]
    if array.dtype == np.int8:
        array = array * task.observation_scale
    elif task.observation_dtype == np.int8 and (array > highest).any():
        raise Refusal(
            f"these {array.dtype} observations are not scaled; pass the env's int8 ones as they are"
        )
    return _plain(array, np.float32)


def unfit_observation(task: Task, row: int) -> Refusal:
    return Refusal(
        f"observation {row} is not from a game of {task.game.name} under these options; "
        "this agent needs observations just as the env gives them, with no wrapper's changes"
    )


def _plain(values: Any, dtype: type) -> np.ndarray:
    """Contiguous and writable, since any other kind of array would be compiled for anew."""
    array: np.ndarray = np.asarray(values, dtype)
    return array if array.flags.carray else array.copy()


def forced_actions(masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's first legal action, or -1; and the rows in which there is a choice to make."""
    legal = masks.sum(1, dtype=np.int16)
    return np.where(legal > 0, masks.argmax(1), -1), np.flatnonzero(legal > 1)
