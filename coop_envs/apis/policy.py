"""Calling a policy: `policy(observations, action_masks[, context]) -> actions`, on batches."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from ..core.rng import mix
from ..core.task import Task
from ..engine.actions import as_actions
from ..guards.checks import Refusal, WrongType, at, shown

Policy = Callable[..., Any]

_made_for: WeakKeyDictionary[Policy, Task | None] = WeakKeyDictionary()


class _Fields(NamedTuple):
    game: np.ndarray
    seat: np.ndarray
    first: np.ndarray
    seed: np.ndarray
    match: np.ndarray
    round: np.ndarray
    match_seed: np.ndarray


class Context(_Fields):
    """Given to a policy that has a parameter named `context`. Each array has an entry a row.

    A match is several games with the same players in the same seats. Given only the first four
    fields, each game is a match of its own.

    Args:
        game: A number that no other game in progress has, in any env or evaluation.
        seat: The seat that is to act.
        first: Whether this is that seat's first step of the game.
        seed: A `uint64` for this one decision, which does not depend on the batching.
        match: A number that no other match in progress has.
        round: The game's place in its match, from 0. It is 0 at a seat's first call of a match.
        match_seed: A `uint64` that is the same for all seats and decisions of the match.
    """

    __slots__ = ()

    def __new__(
        cls,
        game: Any,
        seat: Any,
        first: Any,
        seed: Any,
        match: Any = None,
        round: Any = None,
        match_seed: Any = None,
    ) -> Self:
        match = game if match is None else match
        round = np.zeros(np.shape(game), np.int64) if round is None else round
        if match_seed is None:
            match_seed = mix(np.array(match, np.int64, ndmin=1).view(np.uint64))
        return super().__new__(cls, game, seat, first, seed, match, round, match_seed)

    def take(self, rows: Any) -> Self:
        """The context of some of the rows."""
        return self._make(field[rows] for field in self)


class Player:
    """A policy in a seat: given its context if it wants one, and held to legal actions.

    Args:
        policy: `policy(observations, action_masks) -> actions`, on batches.
        name: What messages call it; by default, the policy's own name.
    """

    def __init__(self, policy: Policy, name: str | None = None) -> None:
        if not callable(policy):
            raise WrongType(
                f"a policy must be callable, not {shown(policy)}; "
                "coop_agents.load(spec, env) turns a spec or a model into one"
            )
        self.policy = policy
        self.name = name or name_of(policy)
        # Built-in agents promise not to write to their input, so they need no copy of it.
        self._reads_only = getattr(policy, "_reads_only", False)
        try:
            self.wants_context = "context" in inspect.signature(policy).parameters
        except ValueError:  # a built-in without a signature
            self.wants_context = False
        self.wants_context &= getattr(policy, "_uses_chance", True)  # making seeds takes time

    @property
    def has_memory(self) -> bool:
        """What the policy says of itself. A user's that takes a context may have one."""
        return bool(getattr(self.policy, "has_memory", self.wants_context))

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        context: Callable[[], Context],
        **extra: Any,
    ) -> np.ndarray:
        """The policy's actions, checked. `context` is called only if the policy wants one."""
        if self.wants_context:
            extra["context"] = context()
        given = (observations, masks) if self._reads_only else (observations.copy(), masks.copy())
        chosen = self.policy(*given, **extra)
        rows, count = masks.shape
        with at(f"agent {self.name!r}"):
            actions = as_actions(chosen, rows, count)
            places = np.arange(0, rows * count, count) + actions
            legal = (actions.view(np.uint64) < count) & masks.take(places, mode="clip")
            if not legal.all():
                row = int(legal.argmin())
                raise Refusal(
                    f"chose action {actions[row]}, which is illegal; "
                    f"the legal ones were {np.flatnonzero(masks[row]).tolist()}"
                )
        return actions


def note_task(policy: Policy, task: Task) -> None:
    """Remember what a user's factory made it for. One object that it gives for two serves any."""
    with suppress(TypeError):  # it cannot be a key
        earlier = _made_for.setdefault(policy, task)
        if earlier is not None and earlier.rule_options != task.rule_options:
            _made_for[policy] = None


def for_task(policy: Policy, task: Task) -> Policy:
    """A policy that was made for another task is made again for this one, or refused."""
    own = getattr(policy, "task", None)
    with suppress(TypeError):
        own = own if isinstance(own, Task) else _made_for.get(policy)
    if not isinstance(own, Task):
        return policy
    if own.game is not task.game:
        raise Refusal(f"agent {name_of(policy)!r} plays {own.game.name}, not {task.game.name}")
    remake = getattr(policy, "for_task", None)
    sees_other_steps = remake is not None and own.skip_forced != task.skip_forced
    if own.rule_options == task.rule_options and not sees_other_steps:
        return policy
    if remake is None:
        raise Refusal(
            f"agent {name_of(policy)!r} was made for other options: "
            f"{task.in_words(task.differences(own.options))}. Make it again for these"
        )
    remade: Policy = remake(task)
    return remade


def name_of(policy: Any) -> str:
    for attribute in ("name", "__name__"):
        if isinstance(name := getattr(policy, attribute, None), str):
            return name
    return type(policy).__name__
