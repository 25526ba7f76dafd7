"""skrl's `wrap_env` knows each kind of env without being told."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from playing import FROSTY, dealt
from skrl.envs.wrappers.torch import wrap_env
from skrl.utils import set_seed

import coop_envs

DISCARD = 72


def discards(observations, action_masks):
    return np.full(len(observations), DISCARD)


MAKERS = {
    "single": lambda: gym.make(FROSTY),
    "batch": lambda: gym.make_vec(FROSTY, 3),
    "tensors": lambda: gym.make_vec(FROSTY, 3, device="cpu"),
    "seat": lambda: coop_envs.SeatEnv(gym.make(FROSTY), 0, [discards]),
    "seats": lambda: coop_envs.SeatVectorEnv(gym.make_vec(FROSTY, 3), [discards], 0),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_a_gymnasium_env_plays_the_game_of_skrls_seed(kind):
    set_seed(5)
    env, plain = wrap_env(MAKERS[kind]()), dealt(FROSTY, 5)
    assert np.array_equal(env.reset()[0][0], plain.observe(0))
    observations = env.step(torch.full((env.num_envs, 1), DISCARD))[0]
    for _ in range(2 if "seat" in kind else 1):
        expected = plain.step(DISCARD)[0]
    assert np.array_equal(observations[0], expected)


def test_the_parallel_env_plays_the_game_of_skrls_seed():
    set_seed(5)
    env, plain = wrap_env(coop_envs.parallel_env(FROSTY)), dealt(FROSTY, 5)
    env.reset()
    env.step({agent: torch.tensor([[DISCARD]]) for agent in env.agents})
    plain.step(DISCARD)
    assert np.array_equal(env.state()["player_0"][0], plain.state())
