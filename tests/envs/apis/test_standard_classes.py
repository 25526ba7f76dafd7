"""Each env beside the standard class of its library, member by member.

The differences that are listed here are those that the docstrings list.
"""

import copy

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from pettingzoo.utils import wrappers
from playing import FAIRY, FAIRY_MINI, FROSTY, random_action, random_actions, same

import coop_envs
from coop_envs.apis.vector import CardGameVectorEnv

pytestmark = pytest.mark.filterwarnings("error")
each_mode = pytest.mark.parametrize("mode", AutoresetMode)
each_form = pytest.mark.parametrize("form", ["aec", "parallel"])

ONLY_IN_SYNC = {"envs", "env_fns", "observation_mode"}
ONE_NOT_ONE_A_GAME = {"np_random", "np_random_seed"}


def highest(observations, action_masks):
    return (action_masks * np.arange(action_masks.shape[1])).argmax(axis=1)


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def unmatched(value):
    """A result without the infos about matches, which `SeatEnv` does not have."""
    if isinstance(value, dict):
        own = ("partner", "_partner", "round", "_round")
        return {key: unmatched(item) for key, item in value.items() if key not in own}
    return type(value)(map(unmatched, value)) if isinstance(value, list | tuple) else value


def batches(env_id, mode=AutoresetMode.NEXT_STEP, **options):
    ours = gym.make_vec(env_id, 5, autoreset_mode=mode, **options)
    return ours, gym.make_vec(env_id, 5, "sync", {"autoreset_mode": mode}, **options)


def seat_batches(env_id, mode=AutoresetMode.NEXT_STEP, **options):
    def single():
        return coop_envs.SeatEnv(gym.make(env_id, **options), 1, [highest])

    batch = gym.make_vec(env_id, 5, autoreset_mode=mode, **options)
    return coop_envs.SeatVectorEnv(batch, [highest], 1), SyncVectorEnv(
        [single] * 5, True, "same", mode
    )


each_pair = pytest.mark.parametrize("pair", [batches, seat_batches])


def test_the_batch_has_the_members_of_sync_vector_env():
    ours, theirs = batches(FAIRY, render_mode="ansi")
    ours.reset(seed=3), theirs.reset(seed=3)
    assert public(theirs) - public(ours) == ONLY_IN_SYNC
    for name in public(theirs) - ONLY_IN_SYNC - ONE_NOT_ONE_A_GAME - {"spec", "unwrapped"}:
        if not callable(getattr(theirs, name)):
            assert getattr(ours, name) == getattr(theirs, name), name
    assert ours.spec.id == theirs.spec.id and ours.np_random_seed == theirs.np_random_seed[0]
    ours.close()
    assert ours.closed
    assert all(
        f"`{name}`" in CardGameVectorEnv.__doc__ for name in ONLY_IN_SYNC | ONE_NOT_ONE_A_GAME
    )


def test_the_seat_batch_has_all_that_a_vector_wrapper_and_sync_vector_env_offer():
    ours, theirs = seat_batches(FAIRY)
    assert public(theirs) - public(ours) == ONLY_IN_SYNC | {"autoreset_mode", "copy"}
    assert ours.metadata == theirs.metadata


def test_every_attribute_of_the_single_env_reads_as_in_sync_vector_env():
    both = ours, theirs = batches(FROSTY, goal=6)
    for envs in both:
        envs.reset(seed=3)
        envs.reset(seed=[None, 50, 60, None, None], options={"reset_mask": np.arange(5) < 2})
    single = theirs.envs[0]
    incomparable = {"task", "batch", "unwrapped", "spec", "np_random", "observation_scale"}
    for name in public(single) - incomparable:
        if hasattr(single, name) and not callable(getattr(single, name)):
            assert ours.get_attr(name) == theirs.get_attr(name), name
    assert ours.get_attr("np_random_seed") == (3, 50, 5, 6, 7)
    draws = [[generator.random() for generator in envs.get_attr("np_random")] for envs in both]
    assert draws[0] == draws[1]
    assert [env.get_state() for env in ours.get_attr("unwrapped")] == [*theirs.call("get_state")]


@each_pair
def test_labels_and_resets_through_call_work_as_in_sync_vector_env(pair):
    answers = []
    for envs in pair(FAIRY_MINI):
        envs.set_attr("label", list("abcde"))
        envs.set_attr("rule", len)
        answers.append(
            [
                envs.call("reset", seed=4),
                envs.call("set_wrapper_attr", "level", 2),
                envs.call("set_wrapper_attr", "absent", 2, force=False),
                envs.get_attr("level"),
                envs.call("rule", "abc"),
                envs.call("get_wrapper_attr", "label"),
                envs.call("has_wrapper_attr", "absent"),
                envs.step(np.stack(envs.call("action_masks")).argmax(1)),
            ]
        )
    assert same(*unmatched(answers))


@each_pair
@each_mode
@pytest.mark.parametrize("limit", [1, 2, 9])
def test_max_episode_steps_truncates_as_in_sync_vector_env(pair, mode, limit):
    both = pair(FAIRY_MINI, mode, max_episode_steps=limit, on_illegal="raise", reward="shaped")
    results, rng, ends = [envs.reset(seed=0) for envs in both], np.random.default_rng(0), set()
    for step in range(80):
        assert same(*unmatched(results))
        if step == 40:
            both = copy.deepcopy(both[0]), both[1]
        actions = random_actions(both[0].action_masks(), rng)
        results = [envs.step(actions) for envs in both]
        terminated, truncated = results[0][2:4]
        ends |= set(zip(terminated.tolist(), truncated.tolist(), strict=True))
        if mode == AutoresetMode.DISABLED and (over := terminated | truncated).any():
            assert same(*unmatched(results))
            results = [envs.reset(options={"reset_mask": over}) for envs in both]
    assert (False, True) in ends and (limit < 9 or (True, False) in ends)


def test_a_truncated_game_ignores_its_action_and_warns_if_nothing_resets_it():
    envs = gym.make_vec(FROSTY, 2, max_episode_steps=1, on_illegal="raise")
    envs.reset(seed=0)
    assert envs.step([72, 72])[3].all() and not envs.step([0, 0])[3].any()
    envs = gym.make_vec(FROSTY, 2, max_episode_steps=1, autoreset_mode="Disabled")
    envs.reset(seed=0)
    last = envs.step([72, 72])
    with pytest.warns(UserWarning, match="reset"):
        assert same(envs.step([72, 72]), last)
    with pytest.raises(ValueError, match="one at a time"):
        envs.call("step", 72)


@pytest.mark.parametrize("limit", [0, -2, 2.5, "5", True])
@pytest.mark.parametrize("make", [gym.make_vec, coop_envs.aec_env, coop_envs.parallel_env])
def test_a_bad_step_limit_is_named(make, limit):
    with pytest.raises((TypeError, ValueError), match="max_episode_steps must be"):
        make(FAIRY, max_episode_steps=limit)


def test_a_batch_is_made_again_from_its_spec():
    envs = gym.make_vec(gym.make_vec(FROSTY, 3, goal=6, max_episode_steps=5).spec)
    assert (envs.num_envs, envs.goal, envs.max_episode_steps) == (3, 6, 5)


@each_form
def test_a_pettingzoo_env_has_every_member_of_its_base_class(form):
    env = pettingzoo.make(form, FAIRY)
    base = pettingzoo.AECEnv if form == "aec" else pettingzoo.ParallelEnv
    env.reset(seed=0)
    assert all(hasattr(env, name) for name in public(base) | set(base.__annotations__))
    assert (str(env), env.num_agents, env.max_num_agents) == (FAIRY, 2, 2)
    with pytest.raises(TypeError, match=r"max_cycles .* max_episode_steps"):
        pettingzoo.make(form, FAIRY, max_cycles=5)


def test_max_episode_steps_truncates_every_agent():
    env, rng, seen = coop_envs.aec_env(FROSTY, max_episode_steps=3), np.random.default_rng(0), []
    for _ in range(2):
        env.reset(seed=0)
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            seen.append((terminated, truncated))
            env.step(None if truncated else random_action(observation["action_mask"], rng))
    assert seen == ([(False, False)] * 3 + [(False, True)] * 2) * 2
    env = coop_envs.parallel_env(FROSTY, max_episode_steps=1)
    env.reset(seed=0)
    assert env.step({"player_0": 72})[3] == {"player_0": True, "player_1": True} and not env.agents


@pytest.mark.parametrize("ending", ["terminations", "truncations"])
def test_a_wrapper_can_end_an_aec_game(ending):
    env = coop_envs.aec_env(FROSTY)
    env.reset(seed=0)
    setattr(env, ending, dict.fromkeys(env.agents, True))
    assert same(env.last(), pettingzoo.AECEnv.last(env))
    env.step(None), env.step(None)
    assert not env.agents


def test_pettingzoos_wrappers_see_what_they_see_in_its_own_games():
    env = wrappers.TerminateIllegalWrapper(coop_envs.aec_env(FROSTY), illegal_reward=-1)
    env = wrappers.OrderEnforcingWrapper(wrappers.AssertOutOfBoundsWrapper(env))
    env.reset(seed=0)
    env.step(0)  # illegal
    ends = {}
    for agent in env.agent_iter():
        ends[agent] = env.last()[1:4]
        env.step(None)
    assert ends == {"player_0": (-1, True, True), "player_1": (0, True, True)}
