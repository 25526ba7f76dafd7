"""A game from outside the package gets the generic agents, evaluation and training.

The other environment tests take it through every API.
"""

import functools
from fractions import Fraction

import pytest
from playing import TINY, dealt

import coop_agents

pytestmark = pytest.mark.parametrize("env_id", [TINY])


@functools.cache
def chance_to_win(deck, hands=(), top=0, laid=0, best=True):
    """Ladder for two, worked out apart from its rules, for the best team or a random one."""
    if laid == 3 or hands[:1] == (None,):
        return Fraction(laid == 3)
    if len(hands) < 2:
        draws = [(deck[:i] + deck[i + 1 :], card) for i, card in enumerate(deck)] or [((), None)]
        values = [chance_to_win(rest, (*hands, card), top, laid, best) for rest, card in draws]
        return sum(values) / len(values)
    moves = [(top, laid)] + [(hands[0], laid + 1)] * (hands[0] > top)
    values = [chance_to_win(deck, hands[1:], *move, best) for move in moves]
    return max(values) if best else sum(values) / len(values)


BOX = (1, 1, 2, 2, 3, 3, 4, 4)
BEST, RANDOM = float(chance_to_win(BOX)), float(chance_to_win(BOX, best=False))


def win_rate(env_id, team):
    return coop_agents.evaluate(env_id, team, games=4000).win_rate


def test_the_solver_finds_the_best_possible_win_rate(env_id):
    assert coop_agents.solve(env_id).value == pytest.approx(BEST)
    assert win_rate(env_id, "optimal") == pytest.approx(BEST, abs=0.025)


def test_random_play_wins_as_often_as_it_should(env_id):
    assert win_rate(env_id, "random") == pytest.approx(RANDOM, abs=0.025)


@pytest.mark.filterwarnings("error")
def test_blind_prefers_the_kinds_of_action_in_the_games_own_order(env_id):
    env = dealt(env_id)
    observation, info = env.reset(seed=0)
    policy = coop_agents.load("blind", env)
    assert env.action_name(policy(observation[None], info["action_mask"][None] == 1)[0]) == "lay"


def test_the_planner_needs_no_heuristic(env_id):
    assert win_rate(env_id, "planner@budget=100") > (RANDOM + BEST) / 2


def test_only_the_scripted_agent_needs_code_of_its_own(env_id):
    with pytest.raises(ValueError, match="Ladder has no scripted agent"):
        coop_agents.load("scripted", env_id)


@pytest.mark.slow
def test_a_team_can_be_trained(env_id, tmp_path):
    pytest.importorskip("sb3_contrib")
    # With two actions, the default entropy bonus lets the policy settle on always laying.
    changes = {"ent_coef": 0.3}
    coop_agents.train(env_id, steps=400_000, seed=0, out=tmp_path / "run", hyperparameters=changes)
    assert win_rate(env_id, str(tmp_path / "run")) > (RANDOM + BEST) / 2
