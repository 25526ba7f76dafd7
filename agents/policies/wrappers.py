"""Policies that stand round another: to change how it plays, or to say where it came from."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from coop_envs.apis.policy import BasePolicy, Context, Player, Policy, PolicyOrigin, part
from coop_envs.guards.checks import Refusal

from ..store.study_folder import digest
from .agent import Agent
from .sources import source_digest
from .user_code import users_code


def origin_in(policy: Policy) -> PolicyOrigin:
    """Its origin. A user's own function has none, and is known by its source."""
    origin: PolicyOrigin = part(policy, "origin")
    return origin._replace(digest=origin.digest or source_digest(policy))


def labelled(policy: Policy, **parts: Any) -> Policy:
    """The policy with these parts of `BasePolicy` in place of its own. It is left as it was."""
    other = copy.copy(policy) if isinstance(policy, Agent) else Labelled(policy)
    vars(other).update(parts)
    return other


class Labelled:
    """Stands for a user's policy: calls and all other attributes go to the policy itself."""

    def __init__(self, policy: Policy) -> None:
        vars(self)["__wrapped__"] = policy  # where `inspect.signature` looks

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with users_code():
            return self.__wrapped__(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # `copy` and `pickle` must not take it for the policy
            raise AttributeError(name)
        value = getattr(self.__wrapped__, name)
        return users_code()(value) if name in vars(BasePolicy) and callable(value) else value

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self):
            vars(self)[name] = value
        else:
            setattr(self.__wrapped__, name, value)


class Wrapper(BasePolicy):
    """Changes what a player sees or does, in `__call__`, and passes on its other parts.

    Args:
        player: The one inside.
        change: What makes it another agent, for its digest; or `None` if it stays the same one.
    """

    _reads_only = True  # the player inside makes the copies

    def __init__(self, player: Player, change: str | None = None) -> None:
        self.player, self.name, self.has_memory = player, player.name, player.has_memory
        self.memories, self.origin = part(player.policy, "memories"), origin_in(player.policy)
        self._can_be_questioned = part(player.policy, "_can_be_questioned")
        if change and self.origin.digest:
            self.origin = self.origin._replace(digest=digest([self.origin.digest, change]))
        if self.origin.questions_partner:
            raise Refusal(f"{self.name} questions its partner, so it can play only as it is")
        # Telling takes time, so it has these methods only if the player has.
        self.watch = part(player.policy, "watch") and self._watch
        self.game_over = part(player.policy, "game_over") and self._game_over
        self.match_over = part(player.policy, "match_over") and self._match_over

    @property
    def counts(self) -> Any:  # type: ignore[override]
        return part(self.player.policy, "counts")

    def _watch(self, observations: np.ndarray, context: Context) -> None:
        self._tell(self.player.watch, observations, context)

    def _game_over(self, observations: np.ndarray, context: Context) -> None:
        self._tell(part(self.player.policy, "game_over"), observations, context)

    def _tell(self, method: Callable[..., None], observations: Any, context: Context) -> None:
        """Show the player a step at which it does not act, changed as in `__call__`."""
        method(observations, context)

    def _match_over(self, context: Context) -> None:
        part(self.player.policy, "match_over")(context)


class Afresh(Wrapper):
    """Gives a player each game under a match number of its own, so that no memory carries over.

    `match_seed` and `round` stay true, so the player keeps its code and knows the round.
    """

    def __init__(self, player: Player) -> None:
        super().__init__(player)
        self.game_over, self.match_over = self._game_over, None
        self.origin = self.origin._replace(memory="game")

    def __call__(self, observations: np.ndarray, masks: np.ndarray, context: Context) -> np.ndarray:
        actions = np.empty(len(masks), np.int64)

        def act(rows: np.ndarray, own: Context) -> None:
            actions[rows] = self.player.act(observations[rows], masks[rows], lambda: own)

        _as_new_matches(act, context)
        return actions

    def _tell(self, method: Callable[..., None], observations: Any, context: Context) -> None:
        _as_new_matches(lambda rows, own: method(observations[rows], own), context)

    def _game_over(self, observations: np.ndarray, context: Context) -> None:
        called = ~context.first
        if part(self.player.policy, "game_over"):
            super()._game_over(observations, context)
            called[:] = True
        if part(self.player.policy, "match_over") and called.any():
            self._match_over(context._replace(match=context.game).take(called))


def _as_new_matches(call: Callable[[np.ndarray, Context], None], context: Context) -> None:
    context = context._replace(match=context.game)
    opening = context.first & (context.round > 0)
    if not opening.all():
        call(~opening, context.take(~opening))
    if opening.any():
        own = context.take(opening)
        try:
            call(opening, own)
        except Exception:  # it starts a memory only in round 0, so this one call has to say so
            call(opening, own._replace(round=0 * own.round))
