"""The policy of an `rmappo` run: an encoder, a GRU, and a head that reads both."""

from collections.abc import Sequence

import numpy as np

from .agent import Pool, Pooled, Query
from .layers import (
    COMPILER,
    RELU,
    PackedNetwork,
    PackedNetworks,
    add_row,
    best_legal,
    copy_values,
    lanes_of,
    layers_of,
    list_legal,
    network_at,
    packed_network,
    packed_together,
    run_network,
    sigmoid,
    tanh,
    whole_lanes,
    workspace,
)
from .learned import first_fitted, noise_of
from .memories import Memories, Remembering

# In a policy file, if it has one: what to add to the GRU's input after no action, and after each.
LAST_ACTION = "memory.last_action"
_AFTER_ACTION, _FROM_INPUT, _FROM_STATE, _HEAD, _NETWORKS = range(1, 6)  # after the encoder


class RecurrentPool(Pool):
    def __init__(self, members: Sequence["Recurrent"]) -> None:
        super().__init__(members, uses_context=True)
        self._networks = packed_together([each for one in members for each in one.networks()])
        self._widest = int(self._networks.widths.max())

    def choose(self, query: Query, which: np.ndarray) -> np.ndarray:
        first, actions = self.members[0], np.empty(len(which), np.int64)
        given = self._networks, which, query.observations, query.masks
        spare = *workspace(self._widest), np.empty((4, whole_lanes(self._widest)))
        stores = [self.members[member].memories for member in which.tolist()]
        with first.remembering(stores, query) as memories:
            _choose(*given, noise_of(query, first.sample), *spare, memories, actions)
        return actions


class Recurrent(Pooled, Remembering):
    """A memory is the GRU's state and then, if the GRU reads it, the last action plus one."""

    name, kind, pooled = "recurrent network", "recurrent", RecurrentPool

    def _prepare(self) -> None:
        size = self.weights["memory.weight_hh"].shape[1]
        self.memories = Memories(size + int(LAST_ACTION in self.weights))
        self.pool_key = self.sample, self.match > 1, self.skip_forced, self.memories.size

    def networks(self) -> list[PackedNetwork]:
        weights, actions = self.weights, self.task.game.actions
        encoder = packed_network(first_fitted(layers_of(weights, "encoder"), self.task))
        features, size = encoder.widths[-1], weights["memory.weight_hh"].shape[1]
        table = weights.get(LAST_ACTION, np.zeros((actions + 1, features)))
        from_input, from_state = (
            [(weights[f"memory.weight_{part}"], weights[f"memory.bias_{part}"])]
            for part in ("ih", "hh")
        )
        return [
            encoder,
            packed_network([(table.T, np.zeros(features))], actions + 1, features),
            packed_network(from_input, features, 3 * size),
            packed_network(from_state, size, 3 * size),
            packed_network(layers_of(weights, "head"), features + size, actions),
        ]


@COMPILER.kernel
def _choose(
    networks: PackedNetworks,
    which: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    noise: np.ndarray,
    layers: np.ndarray,
    active: np.ndarray,
    kept: np.ndarray,
    memories: np.ndarray,
    actions: np.ndarray,
) -> None:
    """One step of torch's GRU, whose three gates lie side by side."""
    features, read, seen, outputs = kept[0], kept[1], kept[2], layers[0]
    room = kept[3].view(np.int64)
    for row, member in enumerate(which):
        first, memory = member * _NETWORKS, memories[row]
        encoder, from_state = network_at(networks, first), network_at(networks, first + _FROM_STATE)
        width, size = encoder.widths[-1], from_state.widths[0]
        run_network(encoder, RELU, observations[row], layers, active, -1)
        table = network_at(networks, first + _AFTER_ACTION).numbers  # its first row is of biases
        last_action = min(max(int(memory[-1]), 0), masks.shape[1]) if len(memory) > size else 0
        for unit in range(width):
            features[unit] = read[unit] = max(outputs[unit], 0.0)
        add_row(read, table, (1 + last_action) * whole_lanes(width), width)
        run_network(network_at(networks, first + _FROM_INPUT), RELU, read, layers, active, -1)
        copy_values(outputs[: 3 * size], seen)
        run_network(from_state, RELU, memory, layers, active, -1)
        for unit in range(size):
            reset = sigmoid(seen[unit] + outputs[unit])
            keep = sigmoid(seen[size + unit] + outputs[size + unit])
            candidate = tanh(seen[2 * size + unit] + reset * outputs[2 * size + unit])
            memory[unit] = features[width + unit] = candidate + keep * (memory[unit] - candidate)
        head = network_at(networks, first + _HEAD)
        legal = room[: list_legal(masks[row], room)]
        run_network(head, RELU, features, layers, active, lanes_of(legal))
        actions[row] = best_legal(outputs, legal, noise, row)
        if len(memory) > size:
            memory[size] = actions[row] + 1
