"""Trying the members' policies on validation deals, for a run's curves and its results."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coop_envs.apis.policy import Player

from ..deals import Deals
from ..evaluation.play import evaluate, play_games
from ..evaluation.result import Result
from ..store.study_results import pack_wins
from .plan import Plan

CURVE_GAMES = 500


def with_itself(plan: Plan, agents: Sequence[Any], games: int) -> list[Result]:
    options = plan.task.options
    return [evaluate(plan.id, agent, games, split="validation", **options) for agent in agents]


def with_partner(plan: Plan, policy: Any, partner: Player, games: int) -> Result:
    """The policy has seat 0. About so many games, in matches as long as the run's."""
    team = [Player(policy, "trained")] + [partner] * (plan.task.players - 1)
    return play_games(
        plan.task, team, Deals(max(games // plan.match, 1), 0, "validation"), plan.match
    )


def among_partners(plan: Plan, policies: Sequence[Any], games: int) -> list[Result]:
    """The matches are spread evenly over the partners and the policy's seats, in one batch."""
    matches, seats = np.arange(max(games // plan.match, 1)), np.arange(plan.task.players)
    partners = 1 + matches * len(plan.partners) // len(matches)
    lineups = np.where(matches[:, None] % len(seats) == seats, 0, partners[:, None])
    deals = Deals(len(matches), 0, "validation")
    teams = ([Player(each) for each in (policy, *plan.loaded_partners)] for policy in policies)
    return [play_games(plan.task, team, deals, plan.match, lineups=lineups) for team in teams]


def closing(plan: Plan, policies: Sequence[Any], games: int) -> list[dict[str, Any]]:
    """Each member's `result`, as `run.json` has it."""
    shared = {"team": "trained", "random": with_itself(plan, ["random"], games)[0].summary()}
    results = [result.summary() | shared for result in with_itself(plan, policies, games)]
    for member, among in enumerate(among_partners(plan, policies, games) if plan.partners else ()):
        figures = {k: v for k, v in among.summary().items() if k not in ("played", "versions")}
        results[member]["among_partners"] = figures | {"team": "trained, with its partners"}
        results[member]["with_partners"] = [
            with_partner(plan, policies[member], partner, games // len(plan.partners)).summary()
            for partner in map(Player, plan.loaded_partners, plan.partner_names)
        ]
    return results


def on_test_deals(plan: Plan, policy: Any, games: int) -> dict[str, Any]:
    """A policy that cannot be loaded again plays the test deals now, for reports to pair."""
    result = evaluate(plan.id, policy, games, **plan.task.options)
    deals = {"split": result.split, "seed": result.seed}
    return result.summary() | deals | {"team": "trained", "won": pack_wins(result.rows["won"])}
