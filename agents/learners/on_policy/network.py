"""The actor and the critic. Every tensor's first axis is the member, and its second the game."""

import numpy as np
import torch
from torch import Tensor

from ...policies.recurrent import LAST_ACTION
from ..tensor_games import View, masked
from ..usage import Usage
from ..weights import ReluLayers, Weights
from .hyperparameters import PPO, RMAPPO, OnPolicy

_EVEN_START = 0.01  # the gain of the actor's last layer, so that all actions begin equally likely


class Actor:
    """Layers from an observation to the actions' chances. Its memories are empty."""

    memory_size = 0

    def __init__(self, weights: Weights, usage: Usage, chosen: OnPolicy) -> None:
        shared = chosen.shared_layers if isinstance(chosen, PPO) else []
        self.trunk = weights.relu_layers("actor", usage.features, shared)
        self.layers = weights.relu_layers("actor", self.trunk.outputs, chosen.actor_layers)
        self.logits = weights.linear("actor", self.layers.outputs, usage.actions, _EVEN_START)

    def __call__(self, view: View, memories: Tensor) -> tuple[Tensor, Tensor]:
        """The chances, and the acting seat's next memory."""
        logits = self.logits(self.layers(self.trunk(view.observations)))
        return masked(logits, view.masks).softmax(-1), memories

    def remember(
        self, memories: Tensor, view: View, memory: Tensor, actions: Tensor, goes_on: Tensor
    ) -> Tensor:
        return memories


class RecurrentActor:
    """With a GRU. One stream of steps serves all seats, and each has a memory of its own.

    `memories` has a vector for each seat of each game: the GRU's state and then, if the GRU reads
    that, the number of the seat's last action plus one.
    """

    def __init__(self, weights: Weights, usage: Usage, chosen: RMAPPO) -> None:
        first, *others = chosen.actor_layers
        self.size = size = chosen.memory_size
        self.memory_size = size + chosen.recalls_action
        self.encoder = weights.relu_layers("encoder", usage.features, [first])
        self.from_input = weights.named_linear("memory.{}_ih", first, 3 * size)
        self.from_memory = weights.named_linear("memory.{}_hh", size, 3 * size)
        self.after_action = None
        if chosen.recalls_action:
            self.after_action = weights.table(LAST_ACTION, np.r_[True, usage.actions], first)
        self.head = weights.relu_layers("head", first + size, others)
        self.logits = weights.linear("head", self.head.outputs, usage.actions, _EVEN_START)
        self.action_numbers = torch.as_tensor(np.flatnonzero(usage.actions), device=weights.device)
        self.recalled_numbers = torch.nn.functional.pad(self.action_numbers + 1, (1, 0))

    def __call__(self, view: View, memories: Tensor) -> tuple[Tensor, Tensor]:
        """The chances, and the acting seat's next memory."""
        memory = memories.flatten(0, 2).index_select(0, _rows_of(view.seats, memories))
        memory = memory.unflatten(0, view.seats.shape)
        features = read = self.encoder(view.observations).float()
        if self.after_action is not None:
            memory, last_action = memory.split(self.size, -1)
            one_hot = (last_action == self.recalled_numbers).float()
            read = torch.baddbmm(features, one_hot, self.after_action)
        memory = gru_step(self.from_input(read), self.from_memory(memory), memory)
        logits = self.logits(self.head(torch.cat([features, memory], -1)))
        return masked(logits, view.masks).softmax(-1), memory

    def remember(
        self, memories: Tensor, view: View, memory: Tensor, actions: Tensor, goes_on: Tensor
    ) -> Tensor:
        """`memories` with the acting seat's replaced, and all zeros where the episode has ended."""
        if self.after_action is not None:
            memory = torch.cat([memory, self.action_numbers[actions, None] + 1], -1)
        rows = _rows_of(view.seats, memories)
        changed = memories.flatten(0, 2).index_copy(0, rows, memory.flatten(0, 1))
        return changed.view_as(memories) * goes_on[..., None, None]


def _rows_of(seats: Tensor, memories: Tensor) -> Tensor:
    """These seats' places among those of all games. `gather` would copy number by number."""
    players = memories.shape[2]
    return seats.flatten() + torch.arange(0, seats.numel() * players, players, device=seats.device)


def gru_step(from_input: Tensor, from_memory: Tensor, memory: Tensor) -> Tensor:
    """The next memory, as torch's GRU has it, which cannot stack members itself."""
    parts = [2 * memory.shape[-1], memory.shape[-1]]
    seen_gates, seen = from_input.split(parts, -1)
    recalled_gates, recalled = from_memory.split(parts, -1)
    reset, keep = (seen_gates + recalled_gates).sigmoid_().chunk(2, -1)
    return torch.addcmul(seen, reset, recalled).tanh_().lerp(memory, keep)


class Critic:
    """Layers from a state to its value, after any that it shares with the actor."""

    def __init__(
        self, weights: Weights, inputs: np.ndarray, actor: Actor | RecurrentActor, chosen: OnPolicy
    ) -> None:
        self.trunk = actor.trunk if isinstance(actor, Actor) else ReluLayers([], inputs)
        self.layers = weights.relu_layers("critic", self.trunk.outputs, chosen.critic_layers)
        self.value = weights.linear("critic", self.layers.outputs, 1, gain=1)

    def __call__(self, states: Tensor) -> Tensor:
        return self.value(self.layers(self.trunk(states))).squeeze(-1)
