"""Linear layers, run one row at a time in compiled code.

So an output never depends on the rest of its batch, inputs that are zero cost nothing, and each
row can have a network of its own.
"""

import hashlib
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from coop_envs.compiler.jit import Compiler, rule
from coop_envs.compiler.native import LANES, add_products, as_bits, place_of_one, prefetch
from coop_envs.core.records import aligned_empty
from coop_envs.guards.checks import Refusal

ACTIVATIONS = ("relu", "tanh", "sigmoid", "silu", "elu", "leaky_relu")  # as torch has them
RELU, _TANH, _SIGMOID, _SILU, _ELU, _LEAKY_RELU = range(len(ACTIVATIONS))
COMPILER = Compiler("the networks", __name__)
_CACHED = 2**20  # numbers; those of a larger pool are in no cache, so they are fetched ahead
_LINE = 64  # bytes of a cache

Layer = tuple[np.ndarray, np.ndarray]  # its weights by output and input, and its biases


class PackedNetwork(NamedTuple):
    widths: np.ndarray  # of the inputs, and then of each layer
    numbers: np.ndarray  # each layer's biases, and a row of weights for each input, in whole lanes


class PackedNetworks(NamedTuple):
    """Several, one after another."""

    widths: np.ndarray
    numbers: np.ndarray
    starts: np.ndarray  # for each network, and for the end: its places in those two


def layers_of(weights: Mapping[str, np.ndarray], name: str) -> list[Layer]:
    """The arrays `NAME.N.weight` and `NAME.N.bias` of a policy file."""
    depth = sum(key.startswith(f"{name}.") for key in weights) // 2
    return [(weights[f"{name}.{n}.weight"], weights[f"{name}.{n}.bias"]) for n in range(depth)]


def packed_network(
    layers: Sequence[Layer], inputs: int | None = None, outputs: int | None = None
) -> PackedNetwork:
    """Kernels check no bounds, so this refuses layers that do not fit each other or these sizes."""
    if not layers:
        raise Refusal("damaged: a network has no layers")
    widths, numbers = [inputs or layers[0][0].shape[1]], []
    for index, (weight, bias) in enumerate(layers):
        if bias.ndim != 1 or weight.shape != (len(bias), widths[-1]):
            raise Refusal(f"damaged: layer {index} does not fit what comes before it")
        widths.append(len(bias))
        spare = whole_lanes(len(bias)) - len(bias)
        numbers.append(np.pad(np.vstack([bias, weight.T]), ((0, 0), (0, spare))).ravel())
    if outputs not in (None, widths[-1]):
        raise Refusal(f"damaged: the last layer has {widths[-1]} outputs, not {outputs}")
    return PackedNetwork(np.array(widths), np.concatenate(numbers, dtype=np.float32))


def packed_together(networks: Sequence[PackedNetwork]) -> PackedNetworks:
    """A pool is as slow as it is large. So equal networks share their numbers, and these are kept
    in half precision if that loses nothing, as with the shipped ones.
    """
    keys = [hashlib.sha256(network.numbers.data).digest() for network in networks]
    distinct = {key: network.numbers for key, network in zip(keys, networks, strict=True)}
    ends = np.cumsum([0, *map(len, distinct.values())])
    start_of = dict(zip(distinct, ends, strict=False))
    is_half = all(map(_fits_half, distinct.values()))
    numbers = aligned_empty((ends[-1],), np.float16 if is_half else np.float32)
    np.concatenate(list(distinct.values()), out=numbers)
    numbers = numbers.view(np.uint16) if is_half else numbers
    widths = [network.widths for network in networks]
    starts = np.array([np.cumsum([0, *map(len, widths)]), [*map(start_of.get, keys), 0]])
    return PackedNetworks(np.concatenate(widths), numbers, starts.T.copy())


def _fits_half(numbers: np.ndarray) -> bool:
    return bool((numbers.clip(-(2**15), 2**15).astype(np.float16) == numbers).all())


def workspace(widest: int, dtype: type = np.float64) -> tuple[np.ndarray, np.ndarray]:
    """The `layers` and `active` of `run_network`. Double precision decides the closest calls."""
    return np.empty((2, 64 * math.ceil(widest / 64)), dtype), np.empty(widest, np.uint64)


@rule
def network_at(networks: PackedNetworks, index: int) -> PackedNetwork:
    widths = networks.widths[networks.starts[index, 0] : networks.starts[index + 1, 0]]
    return PackedNetwork(widths, networks.numbers[networks.starts[index, 1] :])


@rule
def sigmoid(value: float) -> float:
    return 1 / (1 + math.exp(min(-value, 700.0)))


@rule
def tanh(value: float) -> float:
    """Several times as quick as the library's."""
    return 2 * sigmoid(2 * value) - 1


@rule
def _activated(value: float, activation: int) -> float:
    if activation == _TANH:
        return tanh(value)
    if activation in (_SIGMOID, _SILU):
        return sigmoid(value) * (value if activation == _SILU else 1.0)
    return max(value, math.expm1(min(value, 0.0)) if activation == _ELU else 0.01 * value)


@COMPILER.subroutine
def run_network(
    network: PackedNetwork,
    activation: int,
    given: np.ndarray,
    layers: np.ndarray,
    active: np.ndarray,
    wanted: int,
) -> None:
    """It works in the two rows of `layers` by turns, and leaves the outputs in the first.

    `wanted` has a bit for each `LANES` of the outputs. Only those are worked out; -1 wants all.
    """
    start, depth = 0, len(network.widths) - 1
    copy_values(given[: network.widths[0]], layers[depth % 2])
    for layer in range(depth):
        inputs, outputs = layers[(depth - layer) % 2], layers[(depth - layer - 1) % 2]
        width = whole_lanes(network.widths[layer + 1])
        size, lanes = network.widths[layer], wanted if layer == depth - 1 else -1
        if layer > 0 and activation == RELU:  # apart, so that it is done many at a time
            for index in range(np.uint64(size)):
                inputs[index] = inputs[index] if inputs[index] > 0 else 0
        elif layer > 0:
            for index in range(size):
                inputs[index] = _activated(inputs[index], activation)
        count = _list_nonzero(inputs, size, active)
        rows, stride = network.numbers[start + width :], np.uint64(width)
        for index in active[: count * (len(rows) > _CACHED)]:
            for unit in range(0, width, _LINE // rows.itemsize):
                prefetch(rows, np.int64(index * stride) + unit)
        outputs[:width] = 0
        add_row(outputs, network.numbers, start, width)
        for first in range(0, count - 3, 4):  # four at a time, to store each sum less often
            a, b, c, d = active[first], active[first + 1], active[first + 2], active[first + 3]
            starts = a * stride, b * stride, c * stride, d * stride
            factors = inputs[a], inputs[b], inputs[c], inputs[d]
            for unit in range(0, width, LANES):
                if lanes >> min(unit // LANES, 63) & 1:
                    add_products(outputs, unit, rows, starts, factors)
        for index in active[count - count % 4 : count]:
            for unit in range(0, width, LANES):
                if lanes >> min(unit // LANES, 63) & 1:
                    add_products(outputs, unit, rows, (index * stride,), (inputs[index],))
        start += (network.widths[layer] + 1) * width


@rule
def _list_nonzero(values: np.ndarray, size: int, places: np.ndarray) -> int:
    """Write their places, and count them. It reads on to a multiple of 64."""
    count, one = 0, np.uint64(1)
    for start in range(0, size, 64):
        bits = as_bits(values, start) & (~np.uint64(0) >> np.uint64(max(start + 64 - size, 0)))
        while bits:
            places[count] = start + place_of_one(bits, 0)
            count, bits = count + 1, bits & (bits - one)
    return count


@rule
def add_row(sums: np.ndarray, numbers: np.ndarray, start: int, width: int) -> None:
    for unit in range(0, width, LANES):
        add_products(sums, unit, numbers, (start,), (sums.dtype.type(1),))


@rule
def whole_lanes(width: int) -> int:
    return (width + LANES - 1) // LANES * LANES


@rule
def list_legal(mask: np.ndarray, room: np.ndarray) -> int:
    """Write the legal actions to the start of `room`, and count them."""
    count = 0
    for action in range(np.uint64(len(mask))):
        room[count] = action
        count += mask[action]
    return count


@rule
def lanes_of(actions: np.ndarray) -> int:
    """The `wanted` outputs, for these actions."""
    wanted = 0
    for action in actions:
        wanted |= 1 << action // LANES
    return wanted


@rule
def copy_values(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(np.uint64(len(source))):
        target[index] = source[index]


@rule
def best_legal(logits: np.ndarray, legal: np.ndarray, noise: np.ndarray, row: int) -> int:
    """The first legal action with the highest logit, or -1. `noise` has rows only for sampling."""
    best, highest = -1, 0.0
    for action in legal:
        logit = logits[action] + (noise[row, action] if len(noise) else 0.0)
        if best < 0 or logit > highest:
            best, highest = action, logit
    return best
