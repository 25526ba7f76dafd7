"""`listener` and `pupil` learn a code within a match, and the controls are what they say."""

import operator

import gymnasium as gym
import pytest
import torch
from playing import FAIRY, LEADER, TESTS

from coop_agents import evaluate, load, train
from published import named_kid
from published.listener import variants


def tiles_by_round(team, matches, **options):
    played = evaluate(LEADER, team, matches, split="validation", match=5, **options)
    return played.table["score"][0].mean(0)


@pytest.mark.slow
def test_the_listener_gains_over_a_match_and_only_by_its_words():
    team = ["listener", "generated"]
    heard, garbled = tiles_by_round(team, 100), tiles_by_round(team, 100, word_noise=1)
    assert heard[-1] > heard[0] + 0.4 and heard[-1] > garbled[-1] + 1


@pytest.mark.slow
def test_the_pupil_plays_the_named_kid_by_round_3_and_random_play_does_not():
    pupil, random = (named_kid.measure(agent, 40, "validation") for agent in ("pupil", "random"))
    assert pupil[2]["share"] >= 0.75 > 0.55 > random[2]["share"]


@pytest.mark.parametrize("name", ["listener", "pupil"])
@pytest.mark.parametrize(
    ("env_id", "options", "cause"),
    [
        (FAIRY, {}, "plays only Follow the Leader"),
        (LEADER, {"players": 3}, "two players and six words"),
        (LEADER, {"words": 4}, "two players and six words"),
    ],
)
def test_a_game_that_it_cannot_play_is_refused_by_cause(name, env_id, options, cause):
    with pytest.raises(ValueError, match=cause):
        load(name, gym.make(env_id, **options))


def test_each_control_is_another_agent_and_the_wiped_one_remembers_only_a_game():
    specs = [f"listener{control}" for control in ("", "@control=gru", "@control=wiped")]
    origins = [load(spec, LEADER).origin for spec in specs]
    assert [origin.memory for origin in origins] == ["match", "match", "game"]
    assert len({origin.digest for origin in origins}) == 3
    with pytest.raises(ValueError, match=r"control.*gru.*wiped"):
        load("listener@control=lstm", LEADER)


@pytest.mark.parametrize("name", ["whole.Code", "Recurrent", "Unfading"])
def test_a_code_learns_from_the_very_memories_that_it_has_in_play(name):
    torch.manual_seed(0)
    code, slots = operator.attrgetter(name)(variants)(), torch.zeros(2, 6, variants.SLOT)
    evidence, words = torch.randn(2, 9, variants.SLOT), torch.eye(6)[torch.randint(6, (2, 9))]
    for step in range(7):
        slots = code.after(slots, evidence[:, step], words[:, step])
    at_once = code.slots_at(evidence, words, 6 - torch.arange(9)[None])[:, 0]
    assert torch.allclose(slots, at_once, atol=1e-5)


def test_the_example_refuses_a_misspelt_hyperparameter(tmp_path, monkeypatch):
    """tests/test_tutorial.py trains a copy of it."""
    monkeypatch.syspath_prepend(TESTS.parent / "examples")
    with pytest.raises(ValueError, match=r"unknown hyperparameters: \['entropie'\]"):
        train(LEADER, out=tmp_path, algo="listener:learn", hyperparameters={"entropie": 0.1})
