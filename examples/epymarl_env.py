"""A `MultiAgentEnv` for EPyMARL, with masks. Usage: python examples/epymarl_env.py [GAMES]

Run alone, it plays at random through EPyMARL's calls. To train with it:

1. Copy this file to EPyMARL's `src/envs/coop.py`.
2. Add `from .coop import CoopEnv` and `REGISTRY["coop"] = CoopEnv` to `src/envs/__init__.py`.
3. Write `src/config/envs/coop.yaml`. Any option of the env may stand beside `key`.

       env: coop
       env_args:
         key: FairyGarden-v0

4. Run `python src/main.py --config=qmix --env-config=coop with t_max=100000`.

A game is compiled on its first use on a machine. Let `qmix` or this script do that, before ten
workers of `mappo` each do.

EPyMARL's own `gymma` wrapper will not do, because it takes every action as legal.
"""

import logging
import sys
from typing import Any

import numpy as np

import coop_envs

# EPyMARL shows all debugging messages, and Numba writes megabytes of them as it compiles.
logging.getLogger("numba").setLevel(logging.WARNING)


class CoopEnv:
    """A step is one seat's move. The others have action 0 alone, which is ignored."""

    def __init__(
        self,
        key: str,
        seed: int | None = None,
        episode_limit: int = 200,  # no game of the registered ids is as long
        common_reward: bool = True,
        reward_scalarisation: str = "sum",  # unused: the team has one reward
        **options: Any,
    ) -> None:
        self._env = coop_envs.parallel_env(key, **options)
        self._agents = self._env.possible_agents
        self.n_agents, self.episode_limit = len(self._agents), episode_limit
        self._common_reward = common_reward
        # EPyMARL's parallel runner gives its workers the seeds `seed`, `seed + 1`, ...
        self.reset(seed)

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[list[np.ndarray], dict]:
        self._seen, _ = self._env.reset(seed=seed, options=options)
        self._steps = 0
        return self.get_obs(), {}

    def step(self, actions: Any) -> tuple[list[np.ndarray], Any, bool, bool, dict[str, Any]]:
        chosen = dict(zip(self._agents, map(int, actions), strict=True))
        self._seen, rewards, terminations, _, infos = self._env.step(chosen)
        self._steps += 1
        first = self._agents[0]
        truncated = self._steps >= self.episode_limit and not terminations[first]
        # EPyMARL logs the mean of each key over the games' last steps.
        info = {name: infos[first][name] for name in ("is_success", "score", "illegal_action")}
        info["episode_limit"] = truncated
        reward = rewards[first] if self._common_reward else list(rewards.values())
        return self.get_obs(), reward, terminations[first], truncated, info

    def get_obs(self) -> list[np.ndarray]:
        return [self._seen[agent]["observation"] for agent in self._agents]

    def get_obs_agent(self, agent_id: int) -> np.ndarray:
        return self.get_obs()[agent_id]

    def get_avail_actions(self) -> list[list[int]]:
        return [self._seen[agent]["action_mask"].tolist() for agent in self._agents]

    def get_avail_agent_actions(self, agent_id: int) -> list[int]:
        return self.get_avail_actions()[agent_id]

    def get_state(self) -> np.ndarray:
        return self._env.state()

    def get_obs_size(self) -> int:
        return self._env.task.observation_size

    def get_state_size(self) -> int:
        return self._env.task.observation_size

    def get_total_actions(self) -> int:
        return self._env.task.game.actions

    def get_env_info(self) -> dict[str, int]:
        return {
            "state_shape": self.get_state_size(),
            "obs_shape": self.get_obs_size(),
            "n_actions": self.get_total_actions(),
            "n_agents": self.n_agents,
            "episode_limit": self.episode_limit,
        }

    def get_stats(self) -> dict[str, float]:
        return {}

    def seed(self, seed: int | None = None) -> None:
        self.reset(seed)

    def render(self) -> Any:
        return self._env.render()

    def save_replay(self) -> None:
        raise NotImplementedError("this env saves no replays; run with save_replay=False")

    def close(self) -> None:
        self._env.close()


def main(games: int = 1000) -> None:
    env, rng, wins = CoopEnv("FairyGarden-v0", seed=0), np.random.default_rng(0), 0
    for _ in range(games):
        env.reset()
        terminated = truncated = False
        while not (terminated or truncated):
            actions = [rng.choice(np.flatnonzero(mask)) for mask in env.get_avail_actions()]
            _, _, terminated, truncated, info = env.step(actions)
        wins += info["is_success"]
    print(f"random play: win rate {wins / games:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
