"""What a policy is, and how it is called: `policy(observations, action_masks[, context])`."""

import inspect
from collections.abc import Callable, Hashable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np

from ..core.rng import mix
from ..core.task import Task
from ..engine.actions import as_actions
from ..engine.steps import NO_ACTION
from ..guards.checks import Refusal, WrongType, at, shown

Policy = Callable[..., Any]

HIDES_STEPS = "skip_forced=True plays some steps that no seat is shown; leave that option out"


class _Fields(NamedTuple):
    game: np.ndarray
    seat: np.ndarray
    first: np.ndarray
    seed: np.ndarray
    match: np.ndarray
    round: np.ndarray
    match_seed: np.ndarray
    previous_action: np.ndarray
    private_seed: np.ndarray


class Context(_Fields):
    """Given to a policy that has a parameter named `context`. Each array has an entry a row.

    A match is several games with the same players in the same seats. Given only the first four
    fields, each game is a match of its own.

    Args:
        game: A number that no other game has, in any env or evaluation, even on the same deal.
        seat: The seat that is to act, or that watches.
        first: Whether this is that seat's first call of the game, to act or to watch.
        seed: A `uint64` for this one decision, which does not depend on the batching.
        match: A number that no other match has.
        round: The game's place in its match, from 0. It is 0 at a seat's first call of a match,
            except for a partner that starts afresh: each of its games has a new `match`.
        match_seed: A `uint64` that is the same for all seats and decisions of the match.
        previous_action: The game's last step as this seat perceived it: a word comes as it was
            heard, in the seat's own numbering. It is -1 before the first step, after an illegal
            one, or if not given.
        private_seed: A `uint64` for the match that no other agent in it gets. It is the same in
            all of one agent's seats, so a partner can draw a secret code from it.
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
        previous_action: Any = None,
        private_seed: Any = None,
    ) -> Self:
        match = game if match is None else match
        round = np.zeros(np.shape(game), np.int64) if round is None else round
        if match_seed is None:
            match_seed = mix(np.array(match, np.int64, ndmin=1).view(np.uint64))
        if previous_action is None:
            previous_action = np.full(np.shape(game), NO_ACTION)
        if private_seed is None:
            private_seed = mix(np.array(match_seed, np.uint64, ndmin=1))
        fields = (game, seat, first, seed, match, round, match_seed, previous_action, private_seed)
        return tuple.__new__(cls, fields)

    def take(self, rows: Any) -> Self:
        """The context of some of the rows."""
        return type(self)(*(field[rows] for field in self))


class PolicyOrigin(NamedTuple):
    """What a policy is and where it came from. A result lists the facts that are known."""

    spec: str | None = None  # that it was loaded by, with all that was left open
    digest: str | None = None  # of its weights or code and its settings, wherever the files lie
    shipped_team: str | None = None  # of weights that come with the package
    shipped_version: int | None = None
    checkpoint: int | None = None  # its step, if it is not a run's final policy
    trained_with: Mapping[str, Any] = {}  # the options that had other values in its training
    built_from: str | None = None  # the set of partners that went into it: "practice"
    memory: str | None = None  # how long it remembers, if it is known to: a "game" or a "match"
    questions_partner: bool | None = None  # true of the reference, which no other agent may do
    is_held_out: bool = False  # whether training refuses it as a partner


class BasePolicy:
    """Every optional part of a policy, with its default.

    A policy is any callable. It need not inherit from this class: a part counts if the policy has
    an attribute of that name and type. The last six are mainly for this package's own agents.

    Attributes:
        name: What results call it. By default, the name of its function or class.
        has_memory: Whether earlier steps sway it. By default, whether it takes a `context` or
            watches.
        counts: Your own dict of running totals, such as of failed replies, which results report.
        watch: `watch(observations, context)` gets its seat's own view at each step at which
            another seat is to act. It is refused with `skip_forced`, which hides steps.
        game_over: `game_over(observations, context)` gets each seat's last observation of a game.
        match_over: `match_over(context)` says that these seats' matches have ended or were left,
            so their memories can go. It comes once for each seat that the policy was called in.
        task: The game and options that it was made for. Under others it is made again or refused.
        for_task: `for_task(task)` makes it again.
        origin: Its `PolicyOrigin`.
        memories: What a checkpoint saves of it, by `of_games(numbers)` and `restore(keys, rows)`.
        pool_key: Policies with the same `pooled` and equal keys play in one call.
        pooled: `pooled(policies)` gives an object whose `act` and `watch` are as a `Player`'s,
            but also take `which`: each row's index into `policies`. Its actions are trusted.
    """

    name: str = ""
    has_memory: bool | None = None
    counts: Mapping[str, int] = MappingProxyType({})
    watch: Any = None
    game_over: Any = None
    match_over: Any = None
    task: Task | None = None
    for_task: Any = None
    origin = PolicyOrigin()
    memories: Any = None
    pool_key: Hashable = None
    pooled: Any = None
    _reads_only = False  # if it never writes to its input, it needs no copy
    _uses_context = True  # if false, none is made, which saves time
    _can_be_questioned = False  # though it has a memory: no call with an imagined view changes it


_TYPES: dict[str, Any] = {
    "name": str,
    "counts": Mapping,
    "task": Task,
    "origin": PolicyOrigin,
    **dict.fromkeys(("watch", "game_over", "match_over", "for_task", "pooled"), Callable),
}


def part(policy: Policy, name: str) -> Any:
    """A policy's optional part, or `BasePolicy`'s default if it is missing or of another type."""
    value = getattr(policy, name, default := getattr(BasePolicy, name))
    return value if isinstance(value, _TYPES.get(name, object)) else default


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
        self._reads_only = part(policy, "_reads_only")
        try:
            self.wants_context = "context" in inspect.signature(policy).parameters
        except ValueError:  # a built-in without a signature
            self.wants_context = False
        self.wants_context &= part(policy, "_uses_context")

    @property
    def has_memory(self) -> bool:
        """What the policy says of itself. A user's that takes a context or watches may have one."""
        declared, watch = part(self.policy, "has_memory"), part(self.policy, "watch")
        return bool(self.wants_context or watch if declared is None else declared)

    def require_answers_from(self, partner: "Player | None") -> None:
        """If it questions its partner's policy, refuse one that questions would change."""
        if not part(self.policy, "origin").questions_partner:
            return
        cannot = f"{self.name} questions its partner's policy, so it cannot play with"
        if partner is None:
            raise Refusal(f"{cannot} a person or a learner")
        if partner.has_memory and not part(partner.policy, "_can_be_questioned"):
            raise Refusal(
                f"{cannot} {partner.name}, which has a memory. A policy that takes a context only "
                "for its chance can say `has_memory = False`"
            )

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

    def watch(self, observations: np.ndarray, context: Context, **extra: Any) -> None:
        part(self.policy, "watch")(observations, context, **extra)


def for_task(policy: Policy, task: Task) -> Policy:
    """A policy that was made for another task is made again for this one, or refused."""
    policy = _remade(policy, task)
    if task.skip_forced and part(policy, "watch"):
        raise Refusal(f"agent {name_of(policy)!r} watches, and {HIDES_STEPS}")
    return policy


def _remade(policy: Policy, task: Task) -> Policy:
    if (own := part(policy, "task")) is None:
        return policy
    if own.game is not task.game:
        raise Refusal(f"agent {name_of(policy)!r} plays {own.game.name}, not {task.game.name}")
    remake = part(policy, "for_task")
    sees_other_steps = remake is not None and own.skip_forced != task.skip_forced
    if own.rule_options == task.rule_options and not sees_other_steps:
        return policy
    if remake is None:
        raise Refusal(
            f"agent {name_of(policy)!r} was made for other options: "
            f"{task.in_words(task.differences(own.options))}. Make it again for these"
        )
    return remake(task)


def name_of(policy: Any) -> str:
    return str(part(policy, "name") or getattr(policy, "__name__", type(policy).__name__))
