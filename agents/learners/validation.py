"""Trying the members' policies on validation deals, for a run's curves and its results."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coop_envs.apis.policy import Player, Policy

from ..deals import Deals
from ..evaluation.play import evaluate, play_games
from ..evaluation.protocol import Lineup, play_lineups
from ..evaluation.result import ROW, Label, Result
from ..evaluation.teams import counts_of, origins_of, team_name
from ..policies.network import is_savable
from ..store.packing import pack_wins
from .plan import Plan

CURVE_GAMES = 500
_FEW_ROWS = 256  # with more for each partner, one batch of all members is no quicker


def with_itself(
    plan: Plan, policies: Sequence[Policy], games: int, device: str | None
) -> list[Result]:
    """`device` is that of the training games, if they left the CPU. All then play there at once."""
    if device is None or len(policies) == 1:
        return _play(plan, policies, [], np.zeros((games, plan.task.players), int), match=1)
    from .device.validation import self_play

    table = self_play(plan.task, policies, games, device)[..., None]
    return _results(plan, table, [[Player(policy)] for policy in policies])


def among_partners(plan: Plan, policies: Sequence[Policy], games: int) -> list[Result]:
    """The matches, at least one for each partner, are spread evenly over partners and seats."""
    matches = np.arange(max(games // plan.match, len(plan.partners)))
    seats = np.arange(plan.task.players)
    partners = 1 + matches * len(plan.partners) // len(matches)
    lineups = np.where(matches[:, None] % len(seats) == seats, 0, partners[:, None])
    return _play(plan, policies, plan.named_partners, lineups, plan.match)


def _play(
    plan: Plan, policies: Sequence[Policy], partners: list[Player], lineups: np.ndarray, match: int
) -> list[Result]:
    """Each member on the same deals. In `lineups`, 0 is the member, and 1 the first partner."""
    members, matches = list(map(Player, policies)), len(lineups)

    def played(players: list[Player], seated: np.ndarray) -> Result:
        deals, dealt = Deals(len(seated), 0, "validation"), np.arange(len(seated)) % matches
        return play_games(plan.task, players, deals, match, lineups=seated, dealt=dealt)

    # One batch saves calls to partners who have few rows. It would add up a user's `counts`.
    is_ours = all(map(is_savable, policies)) and not counts_of(partners)
    if matches >= _FEW_ROWS * len(partners) or not is_ours:
        return [played([member, *partners], lineups) for member in members]
    seated = [np.where(lineups, lineups - 1, len(partners) + n) for n in range(len(members))]
    table = played(partners + members, np.concatenate(seated)).table.reshape(-1, matches, match)
    return _results(plan, table, [[member, *partners] for member in members])


def _results(plan: Plan, table: np.ndarray, teams: list[list[Player]]) -> list[Result]:
    labels = [Label(team=team_name(team), played=origins_of(team)) for team in teams]
    return [
        Result(plan.id, plan.task.options, "validation", 0, own[None], [label])
        for own, label in zip(table, labels, strict=True)
    ]


def closing(
    plan: Plan, policies: Sequence[Policy], games: int, device: str | None
) -> list[dict[str, Any]]:
    """Each member's `result`, as `run.json` has it."""
    random = evaluate(plan.id, "random", games, split="validation", **plan.task.options).summary()
    alone = with_itself(plan, policies, games, device)
    results: list[dict[str, Any]]
    results = [own.summary() | {"team": "trained", "random": random} for own in alone]
    if not plan.partners:
        return results
    for result, own in zip(results, among_partners(plan, policies, games), strict=True):
        figures = {k: v for k, v in own.summary().items() if k not in ("played", "versions")}
        result["among_partners"] = figures | {"team": "trained, with its partners"}
    deals = Deals(max(games // len(plan.partners) // plan.match, 1), 0, "validation")
    partners, others = plan.named_partners, plan.task.players - 1
    for result, member in zip(results, map(Player, policies), strict=True):
        lineups = [Lineup([member, *[one] * others], partner=n) for n, one in enumerate(partners)]
        played = play_lineups(plan.task, lineups, deals, plan.match, row=ROW, progress=False)
        result["with_partners"] = [
            own.summary() | {"team": f"trained, with {partners[n].name}"}
            for n, own in played.by("partner").items()
        ]
    return results


def on_test_deals(plan: Plan, policy: Any, games: int) -> dict[str, Any]:
    """A policy that cannot be loaded again plays the test deals now, for reports to pair."""
    result = evaluate(plan.id, policy, games, **plan.task.options)
    deals = {"split": result.split, "seed": result.seed}
    return result.summary() | deals | {"team": "trained", "won": pack_wins(result.rows["won"])}
