"""REINFORCE in NumPy on the compiled batch. Usage: python examples/vector_loop.py [UPDATES]"""

import sys

import gymnasium as gym
import numpy as np

import coop_envs  # noqa: F401  (registers the ids)

GAMES, LEARNING_RATE = 512, 0.2


def main(updates: int = 60) -> None:
    envs, rng = gym.make_vec("FairyGarden-v0", num_envs=GAMES), np.random.default_rng(0)
    observations, info = envs.reset(seed=0)
    weights = np.zeros((observations.shape[1], info["action_mask"].shape[1]))  # a linear policy
    for update in range(1, updates + 1):
        # An env deals again after its game, so `playing` marks those still in their first.
        observations, info = envs.reset()
        playing, won, returns, steps = np.ones(GAMES, bool), 0, np.zeros(GAMES), []
        while playing.any():
            odds = np.exp(observations @ weights) * info["action_mask"]
            probabilities = odds / odds.sum(axis=1, keepdims=True)
            actions = rng.multinomial(1, probabilities).argmax(axis=1)
            slopes = np.eye(weights.shape[1])[actions] - probabilities  # of the log-probability
            steps.append((observations, slopes * playing[:, None]))  # later steps overwrite nothing
            observations, rewards, terminated, _, info = envs.step(actions)
            returns += rewards * playing
            won += (info["is_success"] & playing).sum()
            playing &= ~terminated
        advantages = (returns - returns.mean())[:, None]
        for seen, slopes in steps:
            weights += LEARNING_RATE / GAMES * seen.T @ (slopes * advantages)
        if update % 10 == 0 or update in (1, updates):
            print(f"update {update}: win rate {won / GAMES:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
