"""The scripted code of Follow the Leader, the planner beside it, and `coop lexicon`."""

import json
from pathlib import Path

import pytest
from playing import LEADER, SILENT, TESTS, at_position

from coop_agents import evaluate, load

POSITION = {
    "parade": [1, 2, 3, 4, 5, 6],
    "tiles": [[1, 2, 3, 4, 6, 5]],
    "completed": 4,
    "hands": [[1, 4, 4], [2, 5, "wild"]],
    "decks": [[], [3, 3]],
    "turn": 1,
}


def test_the_words_mean_what_the_page_says():
    meant = []
    for word in range(1, 9):
        env = at_position(LEADER, POSITION | {"word": word}, words=8)
        meant.append(env.action_name(load("scripted", env)(env.observe(1), env.action_masks())))
    page = (TESTS.parent / "docs" / "frosty-leader.md").read_text()
    for word, action in enumerate(meant, 1):
        assert f"| {word} | `{action}` |" in page


def test_the_leader_says_the_word_that_wins():
    env = at_position(LEADER, POSITION)
    policy = load("scripted", env)
    for seat in (0, 1):
        info = env.step(policy(env.observe(seat), env.action_masks()))[4]
    assert info["is_success"]


@pytest.mark.parametrize(("env_id", "floor"), [(LEADER, 0.78), (SILENT, 0.24)])
def test_scripted_is_a_fair_baseline(env_id, floor):
    assert evaluate(env_id, "scripted", 5000, split="validation").ci95[0] > floor


@pytest.mark.slow
def test_the_planner_leads_better_and_follows_the_code():
    planned = evaluate(SILENT, "planner@budget=200", 60, split="validation", record=True)
    assert planned.ci95[0] > evaluate(SILENT, "scripted", 2000, split="validation").win_rate
    steps = evaluate(LEADER, "planner@budget=20", 5, split="validation", record=True).trajectories
    follows = steps["observations"][:, at_position(LEADER, POSITION).observation_parts["word"]].any(
        1
    )
    by_code = load("scripted", LEADER)(steps["observations"], steps["action_masks"])
    assert (by_code == steps["actions"])[follows].all() and (by_code != steps["actions"]).any()


def test_optimal_refuses_with_the_reason():
    with pytest.raises(ValueError, match="only the leader sees the tile"):
        load("optimal", LEADER)


def test_a_lexicon_finds_a_known_code_and_what_it_is_worth(command):
    found = json.loads(command(f"lexicon {LEADER} scripted --games 300 --out saved --json").out)
    first = found["words"][0]
    assert first["by_card"]["invite, 1st card"] + first["by_card"]["answer, 1st card"] > 0.9
    assert sum(word["share"] for word in found["words"]) == pytest.approx(1)
    assert found["spoken"]["wins"] == evaluate(LEADER, "scripted", 300, split="validation").wins
    assert found["tiles_lost_ci95"][0] > 2
    assert json.loads(Path("saved/lexicon.json").read_text()) == found
    assert Path("saved/lexicon.png").stat().st_size > 1000


def test_words_that_nobody_heeds_are_worth_nothing(command):
    Path("deaf.py").write_text("def act(observations, masks):\n    return masks.argmax(1)\n")
    found = json.loads(command(f"lexicon {LEADER} deaf:act --games 200 --json").out)
    assert found["tiles_lost"] == 0 and [word["share"] for word in found["words"]][:2] == [1, 0]


def test_a_lexicon_of_a_game_without_words_is_refused(command):
    assert "nobody speaks" in command(f"lexicon {SILENT} scripted", status=2).err
