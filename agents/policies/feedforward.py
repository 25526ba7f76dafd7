"""A trained policy in NumPy: linear layers with one activation between them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from coop_envs.core.task import Task
from coop_envs.guards.checks import one_of

from .agent import Query, forced_actions
from .learned import Neural, offsets_of, require_finite, shares, with_inputs

# BLAS rounds differently for different batch sizes. Choices closer than this are worked out again
# in double precision, so that a game does not depend on which others are in its batch.
_CLOSE_CALL = 2e-3

Layers = list[tuple[np.ndarray, np.ndarray]]  # of each: weights by input and output, and biases


def sigmoid(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


# As torch has them by default. Each may write over its argument.
ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda values: np.maximum(values, 0, out=values),
    "tanh": np.tanh,
    "sigmoid": sigmoid,
    "silu": lambda values: values * sigmoid(values),
    "elu": lambda values: np.maximum(values, np.expm1(np.minimum(values, 0))),
    "leaky_relu": lambda values: np.maximum(values, 0.01 * values),
}


class Network(Neural):
    """Plays the legal action with the highest logit. `activation` is one of `ACTIVATIONS`."""

    name, kind = "network", "feedforward"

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
        self.layers = layers_of(weights, "actor", np.float32, task.observation_size)
        self.add_to_digest(activation)

    @property
    def settings(self) -> dict[str, Any]:
        return {"activation": self.activation}

    def logits(self, observations: np.ndarray) -> np.ndarray:
        return through(self.layers, observations, self.activation)

    def choose_for(self, pool: Sequence[Self], which: np.ndarray, query: Query) -> np.ndarray:
        actions, rows = forced_actions(query.masks)
        observations, which = query.observations[rows], which[rows]
        require_finite(observations)
        offsets = offsets_of(query.masks[rows], query.seeds[rows], self.sample)
        scores = _logits(pool, which, observations) + offsets
        chosen = scores.argmax(1)
        best = np.take_along_axis(scores, chosen[:, None], 1)
        close = np.flatnonzero((scores > best - _CLOSE_CALL).sum(1, dtype=np.int16) > 1)
        if len(close):
            exact = _logits(pool, which[close], observations[close].astype(np.float64))
            chosen[close] = (exact + offsets[close]).argmax(1)
        actions[rows] = chosen
        return actions


class ValueNetwork(Network):
    kind, can_sample = "action values", False


def _logits(pool: Sequence[Network], which: np.ndarray, observations: np.ndarray) -> np.ndarray:
    """Each member multiplies its own rows. Padding them to one stacked product is no quicker."""
    if len(pool) == 1:
        return pool[0].logits(observations)
    logits = np.empty((len(which), pool[0].task.game.actions), observations.dtype)
    for member, rows in shares(pool, which):
        logits[rows] = member.logits(observations[rows])
    return logits


def layers_of(
    weights: Mapping[str, np.ndarray], network: str, dtype: type, inputs: int | None = None
) -> Layers:
    """The arrays `NETWORK.N.weight` and `NETWORK.N.bias`. The first may get other `inputs`."""
    layers: Layers = []
    for index in range(sum(name.startswith(f"{network}.") for name in weights) // 2):
        weight, bias = (weights[f"{network}.{index}.{part}"] for part in ("weight", "bias"))
        if index == 0 and inputs is not None:
            weight = with_inputs(weight, inputs)
        layers.append((np.array(weight.T, dtype, order="C"), bias.astype(dtype)))
    return layers


def through(layers: Layers, values: np.ndarray, activation: str = "relu") -> np.ndarray:
    for index, (weight, bias) in enumerate(layers):
        if index:
            values = ACTIVATIONS[activation](values)
        values = values @ weight
        values += bias
    return values
