"""The policies `Network` and `Recurrent` in torch, several of one shape at a time."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...policies.feedforward import Network, ValueNetwork
from ...policies.learned import with_inputs
from ...policies.recurrent import LAST_ACTION, Recurrent
from ..algorithms.on_policy import gru_step
from ..core.weights import Linear


def stack_key(policy: Any) -> Hashable:
    """Policies with the same key can be stacked. Others have `None`, and need the CPU."""
    if type(policy) not in (Network, ValueNetwork, Recurrent):
        return None
    shapes = sorted((name, array.shape) for name, array in policy.weights.items())
    return policy.kind, policy.pool_key, getattr(policy, "activation", None), tuple(shapes)


class Stack:
    """The policies `pool[index]`. Every tensor's first axis is the policy, its second the game."""

    def __init__(
        self,
        pool: Sequence[Any],
        indices: list[int],
        device: torch.device,
        dtype: Any = torch.float32,
    ) -> None:
        self._policies, self._device = [pool[index] for index in indices], device
        self.indices, self._dtype = torch.tensor(indices, device=device), dtype
        self._first = first = self._policies[0]
        self.memory_size = first.memories.size if first.has_memory else 0
        self._activation = getattr(torch.nn.functional, getattr(first, "activation", "relu"))
        features = first.task.observation_size
        self._layers = self._network("encoder" if first.has_memory else "actor", features)
        if first.has_memory:
            self._head = self._network("head")
            self._gates = [self._linear(f"memory.{{}}_{part}") for part in ("ih", "hh")]
            self._after_action = (
                self._stacked(LAST_ACTION) if LAST_ACTION in first.weights else None
            )

    def choose(
        self,
        observations: Tensor,
        masks: Tensor,
        memories: Tensor,
        is_opening: Tensor,
        generator: torch.Generator | None,
    ) -> tuple[Tensor, Tensor]:
        """The actions, and the next memories. `is_opening` marks a game's very first step."""
        outputs = self._through(self._layers, observations)
        if not self.memory_size:
            return self._best(outputs, masks, generator), memories
        features = read = outputs.relu()
        state = memories
        if self._after_action is not None:
            state, last_action = memories[..., :-1], memories[..., -1:].long()
            read = features + self._after_action.take_along_dim(last_action, 1)
        state = gru_step(self._gates[0](read), self._gates[1](state), state)
        logits = self._through(self._head, torch.cat([features, state], -1))
        actions = self._best(logits, masks, generator)
        if self._after_action is not None:
            state = torch.cat([state, actions[..., None] + 1], -1)
        if self._first.skip_forced:  # it trained without such steps, so they leave no memory
            state = torch.where(((masks.sum(-1) > 1) | is_opening)[..., None], state, memories)
        return actions, state

    def _best(self, logits: Tensor, masks: Tensor, generator: torch.Generator | None) -> Tensor:
        if self._first.sample:
            logits = logits - torch.empty_like(logits).exponential_(generator=generator).log()
        return logits.masked_fill(masks == 0, -torch.inf).argmax(-1)

    def _through(self, layers: list[Linear], values: Tensor) -> Tensor:
        for index, layer in enumerate(layers):
            values = layer(self._activation(values) if index else values)
        return values

    def _network(self, name: str, inputs: int | None = None) -> list[Linear]:
        depth = sum(key.startswith(f"{name}.") for key in self._first.weights) // 2
        return [self._linear(f"{name}.{n}.{{}}", None if n else inputs) for n in range(depth)]

    def _linear(self, pattern: str, inputs: int | None = None) -> Linear:
        weight = self._stacked(pattern.format("weight"), inputs)
        bias = self._stacked(pattern.format("bias"))
        return Linear(weight, bias[:, None], self._dtype)

    def _stacked(self, name: str, inputs: int | None = None) -> Tensor:
        arrays = [policy.weights[name] for policy in self._policies]
        fitted = [array if inputs is None else with_inputs(array, inputs) for array in arrays]
        return torch.tensor(np.stack(fitted), dtype=self._dtype, device=self._device)
