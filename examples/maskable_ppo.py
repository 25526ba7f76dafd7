"""Plain MaskablePPO on `gym.make`. Usage: python examples/maskable_ppo.py [STEPS]

`coop train` runs the same algorithm on the compiled batch, which is much faster.
"""

import sys

import gymnasium as gym
from sb3_contrib import MaskablePPO

import coop_envs  # noqa: F401  (registers the ids)


def win_rate(model: MaskablePPO, games: int) -> float:
    env, wins = gym.make("FairyGarden-v0"), 0
    for game in range(games):
        observation, info = env.reset(seed=10**6 + game)
        terminated = False
        while not terminated:
            # Pass the mask here too: Stable-Baselines3's own `evaluate_policy` would not.
            action, _ = model.predict(observation, action_masks=info["action_mask"])
            observation, _, terminated, _, info = env.step(action)
        wins += info["is_success"]
    return wins / games


def main(steps: int = 30_000) -> None:
    # One stream of steps plays every seat, so one policy learns them all. MaskablePPO finds the
    # env's `action_masks()` by itself.
    env = gym.make("FairyGarden-v0")
    model = MaskablePPO("MlpPolicy", env, n_steps=512, n_epochs=4, learning_rate=2e-3, seed=0)
    model.learn(steps)
    print(f"win rate {win_rate(model, games=max(steps // 100, 1)):.2f} (random play: 0.34)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
