"""The shipped agents in a person's place: with the same partner, on the same deals."""

import dataclasses
from collections.abc import Sequence

from coop_envs.apis.policy import Player
from coop_envs.replay import Replay

from .table import CardTable

PROGRAMS = {
    "listener": "a trained network",
    "adaptive": "works from a library of codes",
    "informed": "the reference, which may question its partner",
}


def scores_of(players: Sequence[Player], seed: int, games: Sequence[Replay]) -> list[int]:
    """With the `seed` of the person's table, a partner draws the code that it had there."""
    first, *later = (dataclasses.replace(game, actions=[]) for game in games)
    table = CardTable(players, seed, first)
    table.play_agents()
    for game in later:
        table.deal(game)
        table.play_agents()
    table.end()
    return table.scores
