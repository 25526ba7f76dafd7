"""Independent learners in PettingZoo's loop. Usage: python examples/pettingzoo_loop.py [GAMES]

Each seat learns by REINFORCE how much it likes each action, and looks only at its mask.
"""

import sys

import numpy as np

import coop_envs

LEARNING_RATE = 0.1


def main(games: int = 2000) -> None:
    env, rng = coop_envs.aec_env("FairyGarden-v0"), np.random.default_rng(0)
    env.reset(seed=0)
    actions = len(env.observe("player_0")["action_mask"])
    likings = {agent: np.zeros(actions) for agent in env.agents}
    usual_return, wins = 3.0, []
    for game in range(1, games + 1):
        env.reset()
        returns = dict.fromkeys(env.agents, 0.0)
        slopes = {agent: np.zeros(actions) for agent in env.agents}
        for agent in env.agent_iter():
            # The reward is all that the team has earned since this agent last acted.
            observation, reward, terminated, _, info = env.last()
            returns[agent] += reward
            if terminated:
                likings[agent] += LEARNING_RATE * (returns[agent] - usual_return) * slopes[agent]
                env.step(None)  # each agent leaves with one last, empty step
                continue
            odds = np.exp(likings[agent]) * observation["action_mask"]
            probabilities = odds / odds.sum()
            action = rng.choice(actions, p=probabilities)
            slopes[agent] -= probabilities
            slopes[agent][action] += 1
            env.step(action)
        usual_return += 0.02 * (info["score"] - usual_return)
        wins.append(info["is_success"])
        if game % 500 == 0 or game == games:
            print(f"game {game}: win rate {np.mean(wins[-500:]):.2f} (random play: 0.34)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
