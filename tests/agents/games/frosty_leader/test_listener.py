"""`listener` and `pupil` learn a code within a match, and examples/listener.py trains a network."""

import gymnasium as gym
import pytest
from playing import FAIRY, LEADER, TESTS

from coop_agents import evaluate, load, train
from published import named_kid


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


@pytest.mark.slow
def test_the_example_trains_a_network_that_plays_better_than_at_random(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(TESTS.parent / "examples")
    monkeypatch.setattr("listener.LESSONS", 1)
    brief = {"hyperparameters": {"n_envs": 200}, "validation_games": 10}
    among = {"partners": ["generated", "team@n=0"], "match": 5}
    train(LEADER, "40k", out=tmp_path, algo="listener:learn", **among, **brief)
    ours, random = (tiles_by_round([agent, "generated"], 40) for agent in (tmp_path, "random"))
    assert ours.mean() > random.mean() + 0.3
