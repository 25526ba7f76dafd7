"""Tianshou's DQN through its PettingZoo wrapper. Usage: python examples/tianshou_dqn.py [STEPS]

Needs `pip install tianshou`, which coop-envs does not depend on. Written for Tianshou 2.1.
"""

import logging
import sys

import numpy as np
import torch
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import coop_envs

ENVS = 16


def make_env() -> PettingZooEnv:
    # The wrapper finds the mask in the observation. "raise" would show it if it did not.
    return PettingZooEnv(coop_envs.aec_env("FairyGardenMini-v0", on_illegal="raise"))


def make_learner(env: PettingZooEnv) -> DQN:
    shape, actions = env.observation_space["observation"].shape, env.action_space
    net = Net(state_shape=shape, action_shape=actions.n, hidden_sizes=[64])
    policy = DiscreteQLearningPolicy(model=net, action_space=actions, eps_training=0.2)
    optimiser = AdamOptimizerFactory(lr=3e-3)
    return DQN(policy=policy, optim=optimiser, gamma=0.9, target_update_freq=50)


def main(steps: int = 10_000) -> None:
    logging.getLogger("tianshou").setLevel(logging.ERROR)  # it warns of a reward for each agent
    torch.manual_seed(0)
    np.random.seed(0)  # Tianshou explores with NumPy's global generator
    env, envs = make_env(), DummyVectorEnv([make_env] * ENVS)
    envs.seed(0)
    learner = make_learner(env)  # each seat sees the table from its own place, so one serves all
    team = MultiAgentOffPolicyAlgorithm(algorithms=[learner] * len(env.agents), env=env)
    collector = Collector(team, envs, VectorReplayBuffer(steps, ENVS), exploration_noise=True)
    team.run_training(
        OffPolicyTrainerParams(
            training_collector=collector,
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=20 * ENVS,
            update_step_num_gradient_steps_per_sample=0.02,
            batch_size=256,
            show_progress=False,
            verbose=False,
        )
    )
    games = Collector(team, envs).collect(
        n_episode=max(steps // 20, ENVS), reset_before_collect=True
    )
    # A return is the number of jewels, and two win.
    print(f"win rate {np.mean(games.returns == 2):.2f} (random play: 0.13)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
