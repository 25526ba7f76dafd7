"""The Muon optimiser: momentum, with each layer's update made near orthogonal.

torch's own takes one hidden layer at a time, so it can serve neither a whole policy nor stacked
members, and it works in bfloat16, which most laptops' CPUs emulate slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

# A quintic that pushes every singular value towards 1 (Jordan and others, 2024).
_A, _B, _C = 3.4445, -4.7750, 2.0315
_ITERATIONS = 5
_MOMENTUM = 0.9
_STEP = 0.2  # the root mean square of an update, over the learning rate: about Adam's
_TINY = 1e-12


class Muon(torch.optim.Optimizer):
    """A parameter is a vector, a matrix, or a stack of matrices that are updated independently."""

    def __init__(
        self, params: Iterable[Tensor], lr: float, weight_decay: float = 0.0, bfloat16: bool = False
    ) -> None:
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay})
        self._precision = torch.bfloat16 if bfloat16 else torch.float32

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        weights, rate = [_stacked(weight) for weight in group["params"]], group["lr"]
        for weight, update in zip(weights, self._directions(group["params"]), strict=True):
            _, rows, columns = weight.shape
            if rows > 1:  # a vector's only singular value is its length
                update = _orthogonal(update.to(self._precision))
                weight.mul_(1 - rate * group["weight_decay"])
            size = max(rows, columns) ** 0.5
            if isinstance(rate, Tensor):  # as `alpha`, it would be read back from a GPU
                weight.addcmul_(update, rate, value=-_STEP * size)
            else:
                weight.add_(update, alpha=-rate * _STEP * size)

    def _directions(self, parameters: list[Any]) -> list[Tensor]:
        """Nesterov's, of length 1. For small layers, the number of calls is most of the cost."""
        states = [self.state[parameter] for parameter in parameters]
        for state, parameter in zip(states, parameters, strict=True):
            if not state:
                state["momentum"] = torch.zeros_like(parameter)
        momenta = [_stacked(state["momentum"]) for state in states]
        updates = [_stacked(parameter.grad) for parameter in parameters]
        torch._foreach_lerp_(momenta, updates, 1 - _MOMENTUM)
        for momentum in momenta:
            # A dead unit's would fade into denormal numbers, which slow a CPU many times over.
            torch.hardshrink(momentum, _TINY, out=momentum)
        torch._foreach_lerp_(updates, momenta, _MOMENTUM)
        lengths = [torch.linalg.vector_norm(update, dim=(1, 2), keepdim=True) for update in updates]
        torch._foreach_add_(lengths, _TINY)
        torch._foreach_div_(updates, lengths)
        return updates


def _stacked(values: Tensor) -> Tensor:
    return values if values.ndim == 3 else values.view(1, -1, values.shape[-1])


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    for _ in range(_ITERATIONS):
        gram = torch.bmm(matrices, matrices.mT)
        factor = torch.baddbmm(gram, gram, gram, beta=_B, alpha=_C)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=_A)
    return matrices
