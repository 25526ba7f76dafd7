"""Exact solutions."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from playing import (
    FAIRY,
    FAIRY_MINI,
    FAIRY_POSITION,
    FROSTY,
    FROSTY_MINI,
    FROSTY_POSITION,
    HIDDEN,
    at_position,
)

from coop_agents import evaluate, load, solve

SMALL_FAIRY = {"fairies": 3, "unicorns": 1}
LAST_TILE = FROSTY_POSITION | {"tiles": [[3, 1, 2, 4, 6, 5]], "completed": 4}


@pytest.mark.parametrize(
    ("env_id", "options", "value"),
    [(FROSTY_MINI, {"goal": 3}, 0.943352511), (FAIRY_MINI, SMALL_FAIRY, 0.207016097)],
)
def test_values_match_an_independent_solver(env_id, options, value):
    assert solve(env_id, **options).value == pytest.approx(value, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("env_id", [FROSTY_MINI, FAIRY_MINI])
def test_on_a_mini_the_optimum_wins_as_predicted_and_others_fall_short_by_their_regret(env_id):
    solution = solve(env_id)
    best, scripted, pretrained, planner = (
        evaluate(env_id, team, games, split="validation", regret=True)
        for team, games in (
            ("optimal", 20_000),
            ("scripted", 20_000),
            ("pretrained", 5000),
            ("planner", 300),
        )
    )
    error = 3.3 * np.sqrt(0.25 / 20_000)
    assert best.win_rate == pytest.approx(solution.value, abs=error)
    assert best.rows["regret"].max() < 1e-12
    regret = scripted.rows["regret"].mean()
    assert regret > 2 * error
    assert scripted.win_rate + regret == pytest.approx(solution.value, abs=error)
    assert sum(scripted.regret_by_kind.values()) == pytest.approx(regret)
    assert pretrained.rows["regret"].mean() < 0.005 and planner.rows["regret"].mean() < 0.03


def test_action_values_can_be_worked_out_by_hand():
    # Moving kid 1 leaves one trade to make, with the card drawn: kid 3 will do, and kid 6 will not.
    position = LAST_TILE | {
        "tiles": [[2, 1, 4, 3, 5, 6]],
        "hands": [[1], []],
        "decks": [[3, 6, 6], []],
    }
    env = at_position(FROSTY, position)
    values = solve(FROSTY, state=position).action_values(env.observe(0))
    # After a 6, the seat discards it and draws both other cards, so it still wins.
    assert values[env.parse_action("move kid 1 back")] == pytest.approx(1)
    assert values[env.parse_action("discard")] == 0
    assert not values[~env.action_masks()].any()
    hands = [["purple"] * 2, ["purple"] * 2]
    risky = {"hands": hands, "deck": ["purple", "winter", "winter", "winter"], "storm": ["pink"]}
    risky |= {"snow": {"pink": 3}, "jewels": ["pink", "yellow", "orange"]}
    assert solve(FAIRY, state=risky).value == pytest.approx(1 / 4)


@pytest.mark.parametrize("env_id", [FROSTY_MINI, FAIRY_MINI])
def test_the_finished_games_of_a_vector_env_have_values_of_zero(env_id):
    options = SMALL_FAIRY if env_id == FAIRY_MINI else {"kids": 3, "goal": 3}
    solution, envs = solve(env_id, **options), gym.make_vec(env_id, 200, **options)
    (observations, _), endings = envs.reset(seed=0), set()
    for _ in range(15):
        actions = (solution.action_values(observations) + envs.action_masks()).argmax(1)
        observations, _, ended, _, info = envs.step(actions)
        assert not solution.action_values(observations)[ended].any()
        endings |= set(info["is_success"][ended].tolist())
    assert True in endings


def test_threads_can_share_a_solver():
    def wins(_):
        return evaluate(FAIRY_MINI, "optimal", 2000, **SMALL_FAIRY).wins

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(wins, range(2))) == [wins(0)] * 2


def test_the_order_of_a_pile_changes_no_value():
    reordered = LAST_TILE | {"decks": [[], LAST_TILE["decks"][1][::-1]]}
    assert 0 < solve(FROSTY, state=LAST_TILE).value == solve(FROSTY, state=reordered).value


@pytest.mark.parametrize(
    ("env_id", "options", "reason"),
    [
        (HIDDEN, {}, "hidden hands"),
        (FROSTY, {"kids": 3, "goal": 1, "tiles": [[2, 1, 3]]}, "tiles="),
    ],
)
def test_a_game_that_its_observation_does_not_determine_is_refused(env_id, options, reason):
    with pytest.raises(ValueError, match=reason):
        solve(env_id, **options)
    with pytest.raises(ValueError, match=reason):
        evaluate(env_id, "optimal", 1, **options)


def test_past_its_limit_the_solver_stops_and_says_how_to_raise_it():
    with pytest.raises(ValueError, match=r"more than 10,000 positions.*max_positions"):
        solve(FAIRY, state=FAIRY_POSITION, max_positions="10k")
    env = at_position(FAIRY, FAIRY_POSITION)
    with pytest.raises(ValueError, match="more than 500 positions"):
        load("optimal@max_positions=500", env)(env.observe(0), env.action_masks())


def test_coop_solve_values_each_action_of_a_saved_position_under_its_own_options(command):
    env = at_position(FROSTY, LAST_TILE | {"completed": 2}, difficulty="easy")
    Path("late.json").write_text(json.dumps(env.get_state()))
    found = json.loads(command(f"solve {FROSTY} optimal --state late.json --json").out)
    assert {a["action"] for a in found["actions"]} == set(np.flatnonzero(env.action_masks()))
    assert found["value"] == pytest.approx(solve(FROSTY, state=LAST_TILE).value)
    assert [a["value"] for a in found["actions"] if a["chosen_by"]] == [found["value"]]


def test_coop_solve_gives_the_optimum_and_regret(command):
    printed = command(f"solve {FAIRY_MINI} random --set fairies=3 unicorns=1 --games 500").out
    assert "0.207016097" in printed and "regret" in printed
