"""What holds for every game under every option, checked along random play."""

import copy
import itertools
import json
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from playing import (
    INFO_KEYS,
    TASKS,
    dealt,
    each_task,
    play_out,
    positions,
    random_action,
    random_actions,
    same,
)


def unskipped(game):
    tasks = [task for task in TASKS if task[0].startswith(game)]
    return each_task([(env_id, options | {"skip_forced": False}) for env_id, options in tasks])


def transitions(env, games=4):
    rng = np.random.default_rng(0)
    for seed in range(games):
        _, info = env.reset(seed=seed)
        before = env.get_state()
        while "outcome" not in before:
            seat, action = info["seat"], random_action(info["action_mask"], rng)
            *_, info = env.step(action)
            yield before, seat, action, (before := env.get_state())


def cards(*piles):
    return Counter(card for pile in piles for card in pile)


@unskipped("Frosty")
def test_no_frosty_card_is_made_or_lost(env_id, options):
    for before, seat, action, now in transitions(dealt(env_id, **options)):
        if action > 72:
            spent = []
        elif action == 72:
            spent = before["hands"][seat]
        else:
            wild = action >= 12 if action < 24 else action // 6 % 2
            spent = ["wild" if wild else before["parade"][action % 6]]
        assert cards(*now["hands"], *now["decks"], spent) == cards(
            *before["hands"], *before["decks"]
        )
        assert sorted(now["parade"]) == sorted(before["parade"])


@unskipped("Fairy")
def test_no_fairy_card_is_made_or_lost(env_id, options):
    names = ["purple", "pink", "yellow", "orange", "rainbow", "wand", "unicorn"]
    env = dealt(env_id, **options)
    box = cards(*env.get_state()["hands"], env.get_state()["deck"])
    box["winter"] += env.get_state()["phase"] == "winter"
    for before, _, action, now in transitions(env):
        colour, rainbows = divmod(action - 1, 4)
        if 1 <= action < 17:
            spent = [names[colour]] * (3 - rainbows) + ["rainbow"] * rainbows
        elif action < 42:
            spent = [] if action == 0 else ["wand" if action < 21 else "unicorn"]
        else:
            spent = [names[action - 42]]
        drew = now["turn"] != before["turn"]
        left = cards(*now["hands"], now["deck"], ["winter"] * (drew and now["phase"] == "winter"))
        if drew and not before["deck"]:
            assert left == box
        else:
            assert left + cards(spent) == cards(*before["hands"], before["deck"])


@each_task()
def test_every_game_ends_and_every_observation_is_within_its_space(env_id, options):
    envs, rng = gym.make_vec(env_id, num_envs=64, **options), np.random.default_rng(0)
    _, info = envs.reset(seed=0)
    ended = np.zeros(64, bool)
    for step in range(2000):
        observations, _, terminated, truncated, info = envs.step(
            random_actions(info["action_mask"], rng)
        )
        assert observations in envs.observation_space
        assert envs.state() in envs.observation_space
        assert envs.observe(step % envs.task.players) in envs.observation_space
        assert info["action_mask"].any(axis=1).all()
        assert not (truncated | info["illegal_action"] | info["is_success"] & ~terminated).any()
        if (ended := ended | terminated).all():
            return
    pytest.fail("a game does not end")


@each_task()
def test_each_unmasked_action_is_accepted_and_each_masked_one_refused(
    env_id, options, quiet_illegal_actions
):
    env = dealt(env_id, **options)
    actions = np.arange(env.action_space.n)
    envs = gym.make_vec(env_id, num_envs=len(actions), **options)
    for _, info in itertools.islice(positions(env, games=1, every=11), 3):
        envs.reset(options={"state": env.get_state()})
        *_, terminated, _, infos = envs.step(actions)
        assert np.array_equal(infos["illegal_action"], info["action_mask"] == 0)
        assert terminated[infos["illegal_action"]].all()


@each_task()
def test_info_and_the_methods_agree_at_every_step(env_id, options):
    env = dealt(env_id, **options)
    for observation, info in positions(env):
        assert info.keys() == INFO_KEYS
        assert [type(info[key]) for key in ("seat", "score", "is_success")] == [int, int, bool]
        assert info["illegal_action"] is False and info["action_mask"].dtype == np.int8
        assert same(env.action_masks(), info["action_mask"] == 1)
        assert same(env.observe(info["seat"]), observation)


@each_task()
def test_the_named_parts_cover_the_observation_once(env_id, options):
    env = gym.make(env_id, **options).unwrapped
    indices = range(env.observation_space.shape[0])
    assert [i for part in env.observation_parts.values() for i in indices[part]] == list(indices)
    assert env.observation_space.dtype == np.float32
    assert (env.observation_space.low < env.observation_space.high).all()


@each_task()
def test_a_saved_position_goes_on_identically_into_the_next_game(env_id, options):
    env, loaded = dealt(env_id, **options), dealt(env_id, seed=99, **options)
    for observation, info in positions(env, every=17 if len(play_out(env)) > 17 else 3):
        saved = json.loads(json.dumps(env.get_state()))
        assert same(loaded.reset(options={"state": saved}), (observation, info))
        assert loaded.get_state() == saved
        original = copy.deepcopy(env)
        assert same(play_out(loaded)[-3:], play_out(original)[-3:])
        assert same(loaded.reset(), original.reset())


@each_task()
def test_each_action_has_a_name_of_its_own_that_parses_back(env_id, options):
    env = dealt(env_id, **options)
    for _ in positions(env, games=1, every=13):
        names = [env.action_name(action) for action in range(env.action_space.n)]
        assert len(set(names)) == len(names)
        for action in np.flatnonzero(env.action_masks()):
            assert env.parse_action(f" {names[action].upper()} ") == action
            assert env.parse_action(str(action)) == action


@each_task()
def test_resampling_changes_nothing_that_the_actor_sees(env_id, options):
    env, other = dealt(env_id, **options), dealt(env_id, **options)
    for seen in positions(env, every=5):
        twin = copy.deepcopy(env)
        twin.resample(1)
        assert same(other.reset(options={"state": twin.get_state()}), seen)


@each_task()
def test_the_reward_is_the_score_or_the_win_and_changes_nothing_else(env_id, options):
    for seed in range(5):
        score, win, shaped = (
            play_out(dealt(env_id, seed, **options | {"reward": reward}))
            for reward in ("score", "win", "shaped")
        )
        scores = [0] + [step[4]["score"] for step in score]
        assert [step[1] for step in score] == np.diff(scores).tolist()
        assert [step[1] for step in win] == [step[4]["is_success"] for step in score]
        assert {type(step[1]) for step in score + win + shaped} == {float}
        assert same(score[-1][::2], win[-1][::2]) and same(score[-1][::2], shaped[-1][::2])


@each_task()
def test_under_the_shaped_reward_quitting_never_pays(env_id, options, quiet_illegal_actions):
    env = dealt(env_id, **options | {"reward": "shaped"})
    for _, info in positions(env, every=7):
        if not info["action_mask"].all():
            forfeit = copy.deepcopy(env).step(info["action_mask"].argmin())[1]
            assert forfeit <= sum(step[1] for step in play_out(copy.deepcopy(env))) + 1e-9


@each_task()
def test_skip_forced_plays_the_same_game_and_sums_the_rewards(env_id, options):
    rng, options = np.random.default_rng(0), options | {"reward": "shaped"}
    plain, skipping = (dealt(env_id, **options | {"skip_forced": skip}) for skip in (False, True))
    for seed in range(3):
        assert same(plain.reset(seed=seed), skipping.reset(seed=seed)), (
            "a first step is the caller's"
        )
        terminated = False
        while not terminated:
            action = random_action(plain.action_masks(), rng)
            observation, total, terminated, _, info = plain.step(action)
            while not terminated and info["action_mask"].sum() == 1:
                observation, reward, terminated, _, info = plain.step(info["action_mask"].argmax())
                total += reward
            step = skipping.step(action)
            assert same(step[::2], (observation, terminated, info))
            assert step[1] == pytest.approx(total)
