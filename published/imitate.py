"""Fit a network to the exact solver's action values, on the positions that it reaches itself."""

from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.torch_layers import create_mlp

import coop_agents
from coop_agents.deals import first_seed
from coop_agents.learners.core.muon import Muon


def imitate_solver(
    env_id: str,
    layers: list[int],
    updates: int,
    games: int,
    learning_rate: float,
    temperature: float,
) -> dict[str, np.ndarray]:
    """Maximise the expected value of the action taken, with an entropy bonus that fades."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    solution = coop_agents.solve(env_id)
    envs: Any = gymnasium.make_vec(env_id, games, autoreset_mode="SameStep")
    observations, _ = envs.reset(seed=first_seed("training", 0))
    actions = int(envs.single_action_space.n)
    network = torch.nn.Sequential(*create_mlp(observations.shape[1], actions, layers))
    optimizer = Muon(network.parameters(), learning_rate, weight_decay=0.05, bfloat16=True)
    for update in range(updates):
        remaining = 1 - update / updates
        values = torch.from_numpy(solution.action_values(observations)).float()
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(torch.from_numpy(observations))
        legal = torch.from_numpy(envs.action_masks())
        logs = logits.float().masked_fill(~legal, -1e8).log_softmax(1)
        chances = logs.softmax(1)
        optimizer.zero_grad()
        (chances * (temperature * remaining * logs - values)).sum(1).mean().backward()
        optimizer.param_groups[0]["lr"] = learning_rate * remaining
        optimizer.step()
        observations = envs.step(torch.multinomial(chances.detach(), 1)[:, 0].numpy())[0]
    return {
        f"actor.{index}.{name}": value.detach().numpy()
        for index, layer in enumerate(list(network)[::2])
        for name, value in layer.named_parameters()
    }
