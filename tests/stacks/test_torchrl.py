"""`coop_envs.torchrl_env` plays Gymnasium's games, and TorchRL's own tools take it."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from playing import FAIRY_MINI, FROSTY, TASKS, TINY, dealt, each_game, each_task
from torchrl.collectors import Collector
from torchrl.envs import check_env_specs
from torchrl.envs.libs.pettingzoo import PettingZooWrapper

import coop_envs

pytestmark = pytest.mark.filterwarnings("error:step..was called", "error:an illegal action")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def assert_shows(data, plain):
    actor = int(data["info", "seat"])
    assert actor == plain.record.actor
    assert np.array_equal(data["state"], plain.state("actor"))
    for seat, mask in enumerate(data["player", "action_mask"].numpy()):
        assert np.array_equal(data["player", "observation"][seat], plain.observe(seat))
        legal = np.flatnonzero(plain.action_masks()).tolist() if seat == actor else [0]
        assert np.flatnonzero(mask).tolist() == legal


@each_task([*TASKS, (TINY, {}), (FAIRY_MINI, {"observation_dtype": "int8"})])
def test_a_rollout_plays_the_games_of_gym_make(env_id, options):
    env = coop_envs.torchrl_env(env_id, 2, seed=7, on_illegal="raise", **options)
    for seed, steps in enumerate(env.rollout(60, break_when_any_done=False), 7):
        plain = dealt(env_id, seed, **options)
        for step in steps:
            assert_shows(step, plain)
            action, after = step["player", "action"][int(step["info", "seat"])], step["next"]
            _, reward, terminated, _, info = plain.step(action)
            assert_shows(after, plain)
            assert (after["player", "reward"] == np.float32(reward)).all()
            assert after["done"] == after["terminated"] == terminated
            assert all(value == info[key] for key, value in after["info"].items())
            if terminated:
                plain.reset()


@each_game
def test_torchrls_checker_accepts_it(env_id):
    check_env_specs(coop_envs.torchrl_env(env_id, 3, players=3))


def test_a_collector_takes_it_and_seeds_it():
    def collected():
        torch.manual_seed(0)
        env = coop_envs.torchrl_env(FAIRY_MINI, 8)
        collector = Collector(env, env.rand_action, frames_per_batch=400, total_frames=400)
        collector.set_seed(3)
        collector.reset()
        return next(iter(collector))

    first, second = collected(), collected()
    assert first.shape == (8, 50) and first["next", "done"].sum() > 8
    assert torch.equal(first["state"], second["state"])


def test_finished_games_wait_for_the_others():
    env = coop_envs.torchrl_env(FAIRY_MINI, 16, seed=0, on_illegal="raise")
    steps = env.rollout(200, break_when_any_done=False, break_when_all_done=True)["next"]
    assert steps.shape[1] < 200 and steps["done"][:, -1].all()
    assert not steps["done"][:, -2].all() and steps["done"][:, -2].any()
    only_the_first = (torch.arange(16) == 0)[:, None]
    now = env._reset(env.full_done_spec.zero().set("_reset", only_the_first))
    assert torch.equal(now["state"][1:], steps["state"][1:, -1])


def test_misuse_is_refused_and_changes_nothing():
    env = coop_envs.torchrl_env(FROSTY, 2, seed=0, on_illegal="raise")
    with pytest.raises(gym.error.ResetNeeded):
        env.rand_step()
    data = env.reset()
    for actions, message in [([[72, 0], [60, 0]], "env 1: .* illegal"), ([[0, 0], [-1, 0]], "env")]:
        with pytest.raises(ValueError, match=message):
            env.step(data.clone().set(("player", "action"), torch.tensor(actions)))
    after = env.step(data.set(("player", "action"), torch.tensor([[72, 99], [72, -5]])))["next"]
    assert np.array_equal(after["player", "observation"][0, 1], dealt(FROSTY).step(72)[0])
    with pytest.raises(ValueError, match="MiB of memory"):
        coop_envs.torchrl_env(FROSTY, 10**12)


@pytest.mark.parametrize("make", [coop_envs.aec_env, coop_envs.parallel_env])
def test_torchrls_pettingzoo_wrapper_takes_one_game(make):
    env = PettingZooWrapper(make(FROSTY), use_mask=True, categorical_actions=True)
    check_env_specs(env)
