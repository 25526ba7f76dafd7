"""The optima that ship for two-player Frosty Parade."""

import json

import pytest
from playing import FROSTY, FROSTY_MINI, FROSTY_POSITION, HIDDEN, dealt

from coop_agents import solve
from coop_agents.policies.search.solver import known_optimum
from coop_envs.core.task import make_task

EXPERT = "FrostyParadeExpert-v0"


def test_the_shipped_optima_fall_with_the_goal_and_match_an_independent_solver():
    optima = [solve(FROSTY, goal=goal).value for goal in range(1, 11)]
    assert optima == sorted(optima, reverse=True)
    assert optima[4] > 0.9999
    assert optima[5] == pytest.approx(0.9709, abs=1e-4)
    assert solve(EXPERT, reward="shaped", skip_forced=True).value == optima[6]


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        (HIDDEN, {}),
        (FROSTY_MINI, {}),
        ("FrostyParadeLeader-v0", {}),
        ("FairyGarden-v0", {}),
        (EXPERT, {"players": 3}),
        (EXPERT, {"wilds": 1}),
        (EXPERT, {"one_deck": True}),
        (EXPERT, {"draw_after_discard": True}),
    ],
)
def test_no_other_rules_get_a_shipped_optimum(env_id, options):
    assert known_optimum(make_task(env_id, options)) is None


def test_what_needs_every_value_is_refused_with_a_pointer_to_what_works(command):
    assert json.loads(command(f"solve {EXPERT} --json").out)["value"] == solve(EXPERT).value
    assert f"{solve(EXPERT).value:.4f}" in command(f"solve {EXPERT}").out
    for line in (f"eval {EXPERT} optimal --games 2", f"solve {EXPERT} scripted"):
        assert "coop exam" in command(line, status=2).err
    with pytest.raises(ValueError, match="lookahead"):
        solve(EXPERT).action_values(dealt(EXPERT).observe(0))
    assert solve(FROSTY, state=FROSTY_POSITION | {"decks": [[], []]}).positions > 0
