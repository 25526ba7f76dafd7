"""Follow the Leader's controls for claims about words: `word_noise` and `fixed_leader`."""

import copy
import json
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from playing import LEADER, SILENT, at_position, dealt, play_out, positions, random_actions, same

import coop_envs
from coop_envs.apis.env import name_as_seen
from coop_envs.core.task import make_task
from coop_envs.replay import view

SAY = 73
TO_SPEAK = {
    "parade": [1, 2, 3, 4, 5, 6],
    "tiles": [[2, 1, 3, 4, 5, 6], [6, 1, 3, 4, 5, 2]],
    "completed": 3,
    "hands": [[1, 4], [2, 2], [3, 6]],
    "decks": [[], [5, 3, "wild", 1]],
    "turn": 1,
}


def heard(env, seat):
    return int(env.observe(seat)[env.observation_parts["word"]].argmax())


@pytest.mark.parametrize("noise", [0, 0.3, 1])
def test_each_follower_hears_a_random_word_at_the_stated_rate(noise):
    envs = gym.make_vec(LEADER, 6000, players=3, words=4, word_noise=noise)
    envs.reset(seed=0)
    envs.step(np.full(6000, 72))  # seat 0 discards, and then speaks
    envs.step(np.full(6000, SAY + 2))
    words = [envs.observe(seat)[:, envs.observation_parts["word"]].argmax(1) for seat in range(3)]
    expected = noise / 4 + (1 - noise) * (np.arange(4) == 2)
    both = np.bincount(4 * words[1] + words[2], minlength=16).reshape(4, 4) / 6000
    assert (words[0] == 2).all(), "the leader sees what it said"
    assert both == pytest.approx(np.outer(expected, expected), abs=0.02)


def test_no_seat_learns_what_another_said_or_heard():
    def seen(seat, words):
        said = {"word": words[0], "last_action": {"seat": 0, "action": SAY + words[0] - 1}}
        env = at_position(LEADER, TO_SPEAK | said | {"heard": words}, players=3, word_noise=0.5)
        return env.observe(seat), view(env, "ansi", seat), view(env, "rgb_array", seat)

    for seat in range(3):
        others_differ = [word if other == seat else 6 for other, word in enumerate([1, 2, 3])]
        assert same(seen(seat, [1, 2, 3]), seen(seat, others_differ))
        assert not same(seen(seat, [1, 2, 3]), seen(seat, [4, 4, 4]))


def test_text_tells_each_seat_the_word_that_its_observation_holds():
    for seed in range(20):
        env = at_position(LEADER, TO_SPEAK, seed, players=3, word_noise=0.7, shuffle_words=True)
        announced = [name_as_seen(env, SAY + 1, seat) for seat in range(3)]
        env.step(SAY + 1)
        for seat in range(3):
            number, text = heard(env, seat) + 1, view(env, "ansi", seat)
            assert announced[seat] == f"say {number}"
            assert f"Word: {number}" in text and f"said word {number}." in text
        assert f"Seat 1 heard word {heard(env, 1) + 1}" in view(env, "ansi", reveal=True)


def test_a_followers_resample_keeps_what_it_heard_and_guesses_what_was_said():
    env, said = at_position(LEADER, TO_SPEAK, players=3, words=3, word_noise=0.6), Counter()
    env.step(SAY)
    word, text = heard(env, 1), view(env, "ansi")
    for seed in range(1000):
        env.resample(seed)
        assert (heard(env, 1), view(env, "ansi")) == (word, text)
        assert env.get_state()["last_action"]["action"] == SAY + heard(env, 0)
        said[(heard(env, 0) - word) % 3] += 1
    assert said == pytest.approx({0: 600, 1: 200, 2: 200}, abs=50)


def test_noise_changes_no_card_and_no_tile():
    clean, noisy = (dealt(LEADER, 3, word_noise=noise, reward="shaped") for noise in (0, 1))
    rewards = [[step[1] for step in play_out(env)] for env in (clean, noisy)]
    assert rewards[0] == rewards[1] and same(clean.reset(), noisy.reset())


def test_a_fixed_leader_leads_every_tile():
    env, scores = dealt(LEADER, players=3, kids=3, fixed_leader=True), set()
    tile, loaded = env.observation_parts["goes_to"], copy.deepcopy(env)
    for _, info in positions(env):
        loaded.reset(options={"state": env.get_state()})
        for one in (env, loaded):
            assert [one.observe(seat)[tile].any() for seat in range(3)] == [True, False, False]
        scores.add(info["score"])
    assert {1, 2} < scores


def test_every_api_plays_the_same_controlled_game():
    options, rng = {"word_noise": 0.5, "fixed_leader": True, "kids": 3}, np.random.default_rng(0)
    env, envs = dealt(LEADER, 4, **options), gym.make_vec(LEADER, 1, **options)
    team, rules = coop_envs.aec_env(LEADER, **options), coop_envs.functional(LEADER, **options)
    envs.reset(seed=4), team.reset(seed=4)
    states, over = rules.reset([4]), False
    while not over:
        actions = random_actions(envs.action_masks(), rng)
        observation, _, over, _, _ = env.step(actions[0])
        team.step(actions[0])
        states = rules.step(states, actions)[0]
        others = (envs.step(actions)[0][0], team.last()[0]["observation"], rules.observe(states)[0])
        assert all(same(observation, other) for other in others)


def test_controls_are_recorded_only_when_they_are_on():
    plain, off = make_task(LEADER, {}), make_task(LEADER, {"word_noise": 0, "fixed_leader": False})
    assert (
        off.options == plain.options and not {"word_noise", "fixed_leader"} & plain.options.keys()
    )
    assert (dealt(LEADER).word_noise, dealt(LEADER).fixed_leader) == (0, False)
    on = make_task(LEADER, {"word_noise": np.int64(1), "shuffle_words": True})
    assert json.dumps(on.options["word_noise"]) == "1.0"
    assert on.differences({"shuffle_words": True}) == {"word_noise": 0}
    assert on.relabelling == {"shuffle_words": 6}


def test_the_rules_in_words_name_the_controls():
    def explained(**options):
        task = make_task(LEADER, options)
        return task.game.explain_rules(task.game_options)

    assert "lead passes" in explained() and "random word" not in explained()
    controlled = explained(word_noise=0.25, fixed_leader=True)
    assert "25%" in controlled and "lead passes" not in controlled


def test_a_position_may_give_the_noise_in_quotes():
    position = TO_SPEAK | {"options": {"players": "3", "Word_Noise": " 0.50"}}
    assert at_position(LEADER, position, players=3, word_noise=0.5).word_noise == 0.5


@pytest.mark.parametrize("noise", [-0.1, 1.5, float("nan"), True, "0.5", None])
def test_a_noise_that_is_no_probability_is_refused(noise):
    with pytest.raises(ValueError, match="word_noise must be a number from 0 to 1"):
        dealt(LEADER, word_noise=noise)


@pytest.mark.parametrize(
    ("change", "noise", "message"),
    [
        ({"word": 1, "heard": [1, 1, 1]}, 0, "heard needs a word, and word_noise"),
        ({"heard": [1, 1, 1]}, 1, "heard needs a word"),
        ({"word": 1, "heard": [2, 1, 1]}, 1, "the leader hears what it says"),
        ({"word": 1, "heard": [1, 7, 1]}, 1, r"heard\[1\] must be .* 1 to 6"),
        ({"trades": [[1, 7]]}, 0, r"trades\[0\] must be .* 1 to 6"),
        ({"trades": [None] * 61}, 0, "at most 60 cards can be spent"),
        ({"known": [[1], [], []]}, 0, "known needs hidden_hands"),
    ],
)
def test_a_position_with_an_impossible_past_is_refused(change, noise, message):
    with pytest.raises(ValueError, match=message):
        at_position(LEADER, TO_SPEAK | change, players=3, word_noise=noise)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec, coop_envs.aec_env, coop_envs.functional])
@pytest.mark.parametrize("option", [{"word_noise": 1}, {"shuffle_words": True}], ids=str)
def test_an_option_that_has_no_words_to_act_on_is_refused(make, option):
    for env_id, words in ((SILENT, {}), (LEADER, {"words": 0}), (LEADER, {"words": 1})):
        with pytest.raises(ValueError, match=f"{min(option)} changes nothing with words="):
            make(env_id, **words, **option)
    make(SILENT, words=2, **option), make(SILENT, word_noise=0, shuffle_words=False)


def test_a_position_that_was_saved_under_such_options_opens():
    options = make_task(LEADER, {"words": 1, "players": 3}).rule_options
    stored = TO_SPEAK | {"word": 1, "heard": [1] * 3, "numberings": [[1]] * 3}
    stored["options"] = options | {"word_noise": 0.5, "shuffle_words": True}
    assert at_position(LEADER, stored, words=1, players=3).get_state()["word"] == 1
