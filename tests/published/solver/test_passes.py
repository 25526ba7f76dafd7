"""The specialised solver of two-player Frosty Parade gives the general solver's values."""

import numpy as np
import pytest
from playing import FROSTY

from coop_agents import evaluate, solve
from coop_agents.policies.search.recall import recalled
from coop_envs.core.task import make_task
from published.solver.numbering import Box
from published.solver.passes import Passes
from published.solver.questions import (
    AFTERSTATE,
    action_values,
    afterstates_of,
)
from published.solver.resumable import solve_goals

pytestmark = pytest.mark.slow  # it has kernels of its own to compile

NOTHING = np.zeros(0, AFTERSTATE)


def cards(kids, copies, wilds, goal):
    return {"kids": kids, "copies": copies, "wilds": wilds, "goal": goal}


def solved_in_passes(options, observations, folder, threads=2):
    passes = Passes(options["kids"], options["copies"], options["wilds"], threads)
    states = recalled(make_task(FROSTY, options), observations)
    asked, actions = afterstates_of(passes.box, options["goal"], states)
    *_, (solved, values) = solve_goals(passes, options["goal"], asked, folder)
    return solved[-1]["optimum"], action_values(len(states), actions, values)


def positions(options, games):
    played = (evaluate(FROSTY, team, games, 0, "training", True, **options) for team in TEAMS)
    return np.concatenate([result.trajectories["observations"] for result in played])


TEAMS = ("random", "scripted")


@pytest.mark.parametrize("options", [cards(3, 2, 0, 7), cards(3, 2, 1, 8), cards(4, 1, 2, 4)])
def test_the_deal_and_every_action_have_the_general_solvers_values(options, tmp_path):
    observations, general = positions(options, 100), solve(FROSTY, **options)
    optimum, values = solved_in_passes(options, observations, tmp_path)
    assert 0.01 < general.value < 0.99
    assert optimum == pytest.approx(general.value, abs=2e-5)
    assert abs(values - general.action_values(observations)).max() < 5e-5


@pytest.mark.parametrize("options", [cards(5, 1, 1, 1), cards(6, 1, 0, 1)])
def test_with_more_kids_late_actions_have_the_general_solvers_values(options, tmp_path):
    observations = positions(options, 30)
    late = recalled(make_task(FROSTY, options), observations)["second_deck"]["height"] <= 3
    _, values = solved_in_passes(options, observations[late], tmp_path)
    expected = solve(FROSTY, state=_won_next(options), **options).action_values(observations[late])
    assert len(np.unique(expected.round(3))) > 2  # wins, losses, and some that the draws decide
    assert abs(values - expected).max() < 5e-5


def _won_next(options):
    order = list(range(1, options["kids"] + 1))
    tile = [2, 1, *order[2:]]
    return {"parade": order, "tiles": [tile], "hands": [[1], []], "decks": [[], []]}


@pytest.mark.parametrize("kids", [3, 4, 5, 6])
def test_a_trade_or_the_mirror_takes_a_block_of_orders_to_one_block(kids):
    box = Box(kids, 1, 1)
    for orders in (box.mirrored_order, *box.traded.reshape(len(box.orders), -1).T):
        blocks = (orders // box.lanes).reshape(box.blocks, box.lanes)
        assert (blocks == blocks[:, :1]).all()


def test_neither_a_stop_nor_the_threads_change_a_result(tmp_path):
    def optima(steps):
        return [entry["optimum"] for entry in list(steps)[-1][0]]

    (tmp_path / "whole").mkdir()
    whole = optima(solve_goals(Passes(4, 1, 2, 1), 5, NOTHING, tmp_path / "whole"))
    assert optima(solve_goals(Passes(4, 1, 2, 3), 3, NOTHING, tmp_path)) == whole[:3]
    resumed = solve_goals(Passes(4, 1, 2, 2), 5, NOTHING, tmp_path)
    assert len(next(resumed)[0]) == 3
    assert optima(resumed) == whole
    with pytest.raises(ValueError, match="other cards or positions"):
        next(solve_goals(Passes(4, 1, 3), 5, NOTHING, tmp_path))


def test_without_the_memory_it_refuses_at_once(monkeypatch):
    monkeypatch.setattr("coop_envs.guards.memory._free_memory", lambda: 4 * 10**9)
    with pytest.raises(ValueError, match="solving Frosty Parade needs about"):
        Passes(6, 3, 2)
