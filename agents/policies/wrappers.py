"""Policies that stand round another."""

from collections.abc import Callable

import numpy as np

from coop_envs.apis.policy import Context, Player


class Afresh:
    """Gives a player each game under a match number of its own, so that no memory carries over.

    `match_seed` and `round` stay true, so the player keeps its code and knows the round.
    """

    def __init__(self, player: Player) -> None:
        self.player = player

    def __getattr__(self, name: str) -> object:
        return getattr(self.player.policy, name)

    def __call__(self, observations: np.ndarray, masks: np.ndarray, context: Context) -> np.ndarray:
        actions = np.empty(len(masks), np.int64)

        def act(rows: np.ndarray, own: Context) -> None:
            actions[rows] = self.player.act(observations[rows], masks[rows], lambda: own)

        _as_new_matches(act, context)
        return actions

    def game_over(self, observations: np.ndarray, context: Context) -> None:
        if tell := getattr(self.player.policy, "game_over", None):
            _as_new_matches(lambda rows, own: tell(observations[rows], own), context)


def _as_new_matches(call: Callable[[np.ndarray, Context], None], context: Context) -> None:
    context = context._replace(match=context.game)
    opening = context.first & (context.round > 0)
    if not opening.all():
        call(~opening, context.take(~opening))
    if opening.any():
        own = context.take(opening)
        try:
            call(opening, own)
        except LookupError:  # it starts a memory only in round 0, so this one call has to say so
            call(opening, own._replace(round=0 * own.round))
