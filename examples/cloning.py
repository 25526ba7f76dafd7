"""Behaviour cloning: a learner that imitates recorded matches, or the people of an experiment.

    cd examples
    coop eval FrostyParadeLeader-v0 team@n=0 --split training --record --out recorded
    coop train FrostyParadeLeader-v0 --algo cloning:learn --hp data=recorded --steps 2M --out clone
    coop train FrostyParadeLeader-v0 --partners clone

`--steps` counts the recorded decisions that it learns from, in as many passes as that takes.
"""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import torch
from torch import Tensor, nn

import coop_agents

DEFAULTS = {"data": "recorded", "width": 256, "batch_size": 256, "learning_rate": 3e-3}
REPORTS = 5


def decisions(folder: str, env_id: str, size: int) -> Iterator[list[Tensor]]:
    """Shuffled batches of the recorded agents' observations, masks and actions, without end."""
    if (first := next(coop_agents.load_matches(folder), None)) is None:
        raise ValueError(f"{folder} holds no finished game")
    if first["id"][0] != env_id:
        raise ValueError(f"{folder} holds games of {first['id'][0]}, not of {env_id}")
    while True:
        for matches in coop_agents.load_matches(folder, batch_size=128):
            names = "observations", "action_masks", "actions"
            own = [torch.tensor(matches[name][matches["acting"]]) for name in names]
            for rows in torch.randperm(len(own[0])).split(size):
                yield [values[rows] for values in own]


def learn(job: Any) -> Any:
    if unknown := job.hyperparameters.keys() - DEFAULTS.keys():
        raise ValueError(f"unknown hyperparameters: {sorted(unknown)}")
    chosen = DEFAULTS | job.hyperparameters
    torch.manual_seed(job.seed)
    torch.set_num_threads(job.threads)
    env: Any = gym.make(job.id, **job.options)
    inputs, width, outputs = env.observation_space.shape[0], chosen["width"], env.action_space.n
    network = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))
    optimizer = torch.optim.Adam(network.parameters())
    batches, steps = decisions(str(chosen["data"]), job.id, chosen["batch_size"]), 0
    for report in range(1, REPORTS + 1):
        while steps < job.steps * report / REPORTS:
            observations, masks, actions = next(batches)
            logits = network(observations.float()).masked_fill(~masks, -1e8)
            optimizer.param_groups[0]["lr"] = chosen["learning_rate"] * (1 - steps / job.steps)
            optimizer.zero_grad()
            nn.functional.cross_entropy(logits, actions).backward()
            optimizer.step()
            steps += len(actions)
        policy = job.network(network.state_dict(), activation="relu")
        job.report(steps, policy)
    return policy
