"""The weights of several members, stacked, and layers that run all members in one product."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

Units = int | np.ndarray  # a layer's inputs or outputs: how many, or a flag for each that is in use


class Linear(NamedTuple):
    weight: Tensor  # [member, output, input]
    bias: Tensor  # [member, 1, output]
    precision: torch.dtype

    def __call__(self, inputs: Tensor) -> Tensor:
        """From [member, row, input] to [member, row, output]."""
        weight, bias, precision = self
        if not precision == inputs.dtype == weight.dtype:
            weight, bias, inputs = weight.to(precision), bias.to(precision), inputs.to(precision)
        return torch.baddbmm(bias, inputs, weight.mT)


class ReluLayers(NamedTuple):
    layers: list[Linear]
    outputs: Units

    def __call__(self, values: Tensor) -> Tensor:
        for layer in self.layers:
            values = layer(values).relu_()
        return values


class Weights:
    """Makes layers, and keeps their arrays under the names that a policy file gives them.

    A stack holds only the rows and columns that are in use. A file has zeros for the others.
    """

    def __init__(self, members: int, seed: int, device: str, bfloat16: bool) -> None:
        self.members, self.device = members, device
        self.stacks: dict[str, Tensor] = {}
        self._in_use: dict[str, np.ndarray] = {}  # flags, in the shape of a file's array
        self._depths: Counter[str] = Counter()
        self._generator = torch.Generator().manual_seed(seed)
        self._hidden_precision = torch.bfloat16 if bfloat16 else torch.float32

    def relu_layers(
        self, network: str, inputs: Units, widths: Sequence[int], gain: float | None = math.sqrt(2)
    ) -> ReluLayers:
        layers = []
        for width in widths:
            layer = self.linear(network, inputs, width, gain)
            layers.append(layer._replace(precision=self._hidden_precision))
            inputs = width
        return ReluLayers(layers, inputs)

    def linear(self, network: str, inputs: Units, outputs: Units, gain: float | None) -> Linear:
        """The network's next layer: `NETWORK.N.weight` and `NETWORK.N.bias`."""
        depth = self._depths[network]
        self._depths[network] += 1
        return self.named_linear(f"{network}.{depth}.{{}}", inputs, outputs, gain)

    def named_linear(
        self, pattern: str, inputs: Units, outputs: Units, gain: float | None = None
    ) -> Linear:
        """It starts orthogonal times `gain`, or without one as torch's own layers do."""
        rows, columns = _flags(outputs), _flags(inputs)
        weight = torch.zeros(self.members, len(rows), len(columns))
        bias = torch.zeros(self.members, len(rows))
        if gain is None:
            bound = len(columns) ** -0.5
            weight.uniform_(-bound, bound, generator=self._generator)
            bias.uniform_(-bound, bound, generator=self._generator)
        else:
            for matrix in weight:
                nn.init.orthogonal_(matrix, gain, self._generator)
        return Linear(
            self._add(pattern.format("weight"), weight, rows, columns),
            self._add(pattern.format("bias"), bias, rows),
            torch.float32,
        )

    def table(self, name: str, rows: np.ndarray, width: int) -> Tensor:
        """An embedding."""
        values = torch.randn(self.members, len(rows), width, generator=self._generator)
        return self._add(name, values, rows, _flags(width))

    def _add(
        self, name: str, values: Tensor, rows: np.ndarray, columns: np.ndarray | None = None
    ) -> Tensor:
        self._in_use[name] = rows if columns is None else np.outer(rows, columns)
        shape = (1, rows.sum()) if columns is None else (rows.sum(), columns.sum())
        self.stacks[name] = torch.empty(self.members, *shape, device=self.device)
        self.load(name, values.numpy())
        return self.stacks[name].requires_grad_()

    @property
    def shapes_in_file(self) -> dict[str, tuple[int, ...]]:
        return {name: flags.shape for name, flags in self._in_use.items()}

    def load(self, name: str, arrays: np.ndarray, members: slice = slice(None)) -> None:
        """Overwrite these members of a stack, each with its array as a file has it."""
        self.stacks[name].detach()[members].copy_(self.stacked(name, arrays))

    def stacked(self, name: str, arrays: np.ndarray) -> Tensor:
        in_use = torch.from_numpy(arrays[:, self._in_use[name]])
        return in_use.reshape(len(arrays), *self.stacks[name].shape[1:]).contiguous()

    def unstacked(self, name: str, stack: Tensor) -> np.ndarray:
        """Each member's array as a file has it, from this stack or one of its shape."""
        arrays = np.zeros((len(stack), *self._in_use[name].shape), np.float32)
        arrays[:, self._in_use[name]] = stack.detach().flatten(1).cpu().numpy()
        return arrays

    def of_member(self, member: int = 0) -> dict[str, np.ndarray]:
        """Copies of its arrays, as its policy file has them."""
        own = slice(member, member + 1)
        return {name: self.unstacked(name, stack[own])[0] for name, stack in self.stacks.items()}


def _flags(units: Units) -> np.ndarray:
    return np.ones(units, bool) if isinstance(units, int) else units
