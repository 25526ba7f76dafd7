"""A learner with a memory of its own: an LSTM actor-critic that trains among partners.

    cd examples
    coop train FrostyParadeLeader-v0 --algo lstm_learner:learn --steps 1M \\
        --partners practice@n=all --out runs/lstm
    coop strangers FrostyParadeLeader-v0 runs/lstm scripted --practice --games 200
    coop sweep lstm_learner.toml      # five seeds, with cross-play and the practice partners

`job.network` saves the actor as ONNX, so the run plays without torch and without this file.
"""

from typing import Any

import torch
from torch import Tensor, nn

DEFAULTS = {"n_envs": 500, "n_steps": 5, "width": 64, "learning_rate": 6e-3, "entropy": 0.05}
GAMMA, LAMBDA = 0.9, 0.5
REPORTS = 10
SPEAKING, FIRST_WORD = 200, 73  # in Follow the Leader: a feature, and the action `say 1`


class Actor(nn.Module):
    """A memory is one vector: the LSTM's two states, and the word that the seat has just said.

    No observation shows a leader that word.
    """

    def __init__(self, inputs: int, width: int, actions: int, words: int) -> None:
        super().__init__()
        self.sizes, self.words = [width, width, words], FIRST_WORD + torch.arange(words)
        self.encoder = nn.Sequential(
            nn.Linear(inputs, 2 * width), nn.LayerNorm(2 * width), nn.ReLU()
        )
        self.lstm = nn.LSTMCell(2 * width + words, width)
        self.head = nn.Linear(3 * width, actions)

    def forward(self, observations: Tensor, memories: Tensor) -> tuple[Tensor, Tensor]:
        features = self.encoder(observations)
        hidden, cell, said = memories.split(self.sizes, 1)
        hidden, cell = self.lstm(torch.cat([features, said], 1), (hidden, cell))
        logits = self.head(torch.cat([features, hidden], 1))
        if len(self.words):
            best_word = FIRST_WORD + logits[:, self.words].argmax(1, keepdim=True)
            said = (best_word == self.words) * observations[:, SPEAKING, None]
        return logits, torch.cat([hidden, cell, said], 1)


def learn(job: Any) -> Any:
    if unknown := job.hyperparameters.keys() - DEFAULTS.keys():
        raise ValueError(f"unknown hyperparameters: {sorted(unknown)}")
    chosen = DEFAULTS | job.hyperparameters
    torch.manual_seed(job.seed)
    torch.set_num_threads(job.threads)
    games, width = chosen["n_envs"], chosen["width"]
    envs = job.make_vec(games, autoreset_mode="SameStep")
    observations, info = envs.reset()
    words = job.options.get("words", 0)
    actor = Actor(observations.shape[1], width, int(envs.single_action_space.n), words)
    critic = nn.Sequential(nn.Linear(envs.state().shape[1], width), nn.ReLU(), nn.Linear(width, 1))
    optimizer = torch.optim.Adam(
        [*actor.parameters(), *critic.parameters()], chosen["learning_rate"]
    )
    rollout = games * chosen["n_steps"]
    updates = -(-job.steps // rollout)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, updates)

    def value() -> Tensor:
        """Only the critic sees what is hidden from the seat that acts."""
        return critic(torch.tensor(envs.state("actor")).float())[:, 0]

    # One for each seat, since a seat must not learn from its memory what another has seen.
    memories = torch.zeros(games, job.options["players"], sum(actor.sizes))
    for update in range(1, updates + 1):
        history, memories = [], memories.detach()
        for _ in range(chosen["n_steps"]):
            own = torch.arange(games), torch.tensor(info["seat"])
            logits, remembered = actor(torch.tensor(observations).float(), memories[own])
            logits = logits.masked_fill(~torch.tensor(envs.action_masks()), -1e8)
            choice = torch.distributions.Categorical(logits=logits, validate_args=False)
            actions, before = choice.sample(), value()
            said = actions[:, None] == actor.words  # here it is drawn, and may not be the best
            remembered = torch.cat([remembered[:, : 2 * width], said], 1)
            observations, rewards, ended, _, info = envs.step(actions.numpy())
            history.append((choice.log_prob(actions), choice.entropy(), before, rewards, ended))
            new_match = torch.tensor(ended & (info.get("round", 0) == 0))
            memories = memories.index_put(own, remembered) * ~new_match[:, None, None]

        after, advantage, losses = value().detach(), torch.zeros(games), []
        for log_chance, entropy, before, rewards, ended in reversed(history):
            ahead = GAMMA * torch.tensor(~ended) * (after + LAMBDA * advantage)
            error = torch.tensor(rewards).float() + ahead - before
            after, advantage = before.detach(), error.detach()
            gain = log_chance * (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            losses.append(error.square() - gain - chosen["entropy"] * entropy)
        optimizer.zero_grad()
        torch.stack(losses).mean().backward()
        optimizer.step()
        schedule.step()
        if update % max(updates // REPORTS, 1) == 0:
            job.report(update * rollout, job.network(actor, memory=sum(actor.sizes)))
    return job.network(actor, memory=sum(actor.sizes))
