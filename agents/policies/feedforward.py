"""A trained policy without a memory: linear layers with one activation between them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from coop_envs.core.task import Task
from coop_envs.guards.checks import one_of

from .agent import Pool, Pooled, Query
from .layers import (
    ACTIVATIONS,
    COMPILER,
    PackedNetworks,
    best_legal,
    lanes_of,
    layers_of,
    list_legal,
    network_at,
    packed_network,
    packed_together,
    run_network,
    workspace,
)
from .learned import Learned, first_fitted, noise_of

_CLOSE = 1e-3  # of a logit: far more than single precision loses


class NetworkPool(Pool):
    def __init__(self, members: Sequence["Network"]) -> None:
        super().__init__(members, uses_context=members[0].sample)
        sizes = self.task.observation_size, self.task.game.actions
        layers = (first_fitted(layers_of(each.weights, "actor"), self.task) for each in members)
        self._networks = packed_together([packed_network(each, *sizes) for each in layers])
        self._activations = np.array([ACTIVATIONS.index(each.activation) for each in members])
        self._widest = int(self._networks.widths.max())

    def choose(self, query: Query, which: np.ndarray) -> np.ndarray:
        actions, noise = np.empty(len(which), np.int64), noise_of(query, self.uses_context)
        given = self._networks, self._activations, which, query.observations, query.masks, noise
        layers, active = workspace(self._widest)
        _choose(*given, layers, active, np.empty(self._widest, np.int64), actions)
        return actions


class Network(Pooled, Learned):
    """Plays the legal action with the highest logit. `activation` is one of `ACTIVATIONS`."""

    name, kind, pooled = "network", "feedforward", NetworkPool

    def __init__(
        self,
        task: Task,
        weights: Mapping[str, np.ndarray],
        seed: int = 0,
        sample: Any = False,
        activation: str = "relu",
    ) -> None:
        super().__init__(task, weights, seed, sample)
        self.activation = one_of("activation", activation, ACTIVATIONS)
        self.pool_key = self.sample
        self.add_to_digest(activation)

    @property
    def settings(self) -> dict[str, Any]:
        return {"activation": self.activation}


class ValueNetwork(Network):
    kind, can_sample = "action values", False


@COMPILER.kernel
def _choose(
    networks: PackedNetworks,
    activations: np.ndarray,
    which: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    noise: np.ndarray,
    layers: np.ndarray,
    active: np.ndarray,
    room: np.ndarray,
    actions: np.ndarray,
) -> None:
    """In single precision, which is quicker, and again in double where that could matter."""
    rough = layers.view(np.float32)
    for row, member in enumerate(which):
        legal = room[: list_legal(masks[row], room)]
        network, wanted = network_at(networks, member), lanes_of(legal)
        run_network(network, activations[member], observations[row], rough, active, wanted)
        best = actions[row] = best_legal(rough[0], legal, noise, row)
        rough[0, best] -= _CLOSE * (1 + abs(rough[0, best]))
        if best_legal(rough[0], legal, noise, row) != best:
            run_network(network, activations[member], observations[row], layers, active, wanted)
            actions[row] = best_legal(layers[0], legal, noise, row)
