"""Recorded games as a Minari dataset. Usage: python examples/minari_dataset.py [STEPS]

Needs `pip install "minari[hdf5]"`, which coop-envs does not depend on. Minari keeps the dataset in
`~/.minari/datasets`, or in `$MINARI_DATASETS_PATH`, and refuses to overwrite one. The default
million steps take 1.3 GB.
"""

import sys
from typing import Any

import gymnasium as gym
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer

import coop_agents

ID, TEAM, DATASET = "FrostyParade-v0", "scripted", "coop-envs/frosty-parade/scripted-v0"


def record(steps: int) -> Any:
    """At least so many steps, on the training deals: the test deals stay free for judging."""
    games = 100
    while True:
        result = coop_agents.evaluate(ID, TEAM, games, split="training", record=True)
        if (recorded := int(result.rows["steps"].sum())) >= steps:
            return result
        games = int(1.01 * games * steps / recorded) + 1


def episodes(result: Any) -> list[EpisodeBuffer]:
    """Minari wants an observation and an info for the end of a game too."""
    ends = np.cumsum(result.rows["steps"])[:-1]
    parts = {name: np.split(array, ends) for name, array in result.trajectories.items()}
    last_mask = np.arange(result.trajectories["action_masks"].shape[1]) == 0  # as the env gives it
    return [
        EpisodeBuffer(
            seed=int(row["seed"]),
            observations=np.vstack([parts["observations"][game], result.final_observations[game]]),
            actions=parts["actions"][game],
            rewards=parts["rewards"][game],
            terminations=parts["terminated"][game],
            truncations=np.zeros(row["steps"], bool),
            infos={
                "action_mask": np.vstack([parts["action_masks"][game], last_mask]),
                "seat": np.append(parts["seat"][game], -1),  # nobody acts at the end
            },
        )
        for game, row in enumerate(result.rows)
    ]


def main(steps: int = 1_000_000) -> None:
    result = record(steps)
    dataset = minari.create_dataset_from_buffers(
        DATASET,
        episodes(result),
        env=gym.make(ID),
        eval_env=gym.make(ID),
        algorithm_name=TEAM,
        description=f"{TEAM} in every seat of {ID}. Infos hold the action masks and the seats.",
    )
    print(
        f"{DATASET}: {dataset.total_steps:,} steps in {dataset.total_episodes:,} games, "
        f"win rate {result.win_rate:.2f}"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
