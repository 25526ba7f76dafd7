"""A user's torch module as an ONNX graph, checked against the module's own outputs."""

import copy
import inspect
import logging
import threading
import warnings
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn
from torch.distributions import Distribution
from torch.overrides import TorchFunctionMode

from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal

from ..policies.onnx_network import BLOCK, PREVIOUS_ACTIONS, Graph, are_alike

_CHECKED_ROWS = (None, 5, 2)  # of a batch: all that there are, and fewer
_MASKS_NAMES = ("action_mask", "action_masks")  # these get them even if they have a default
_ONE_AT_A_TIME = threading.Lock()  # torch traces with global state


class Step(NamedTuple):
    observations: np.ndarray
    previous_actions: np.ndarray
    masks: np.ndarray
    memories: np.ndarray


class _AsPolicy(nn.Module):
    """A copy of the module in evaluation mode, from `float32` observations to what a policy needs.

    `widths` are those of its logits and any memories. Other outputs, such as a value, are dropped.
    """

    factors: Tensor

    def __init__(
        self, module: nn.Module, factors: np.ndarray, widths: list[int], watches: bool
    ) -> None:
        super().__init__()
        takes = {"observations": True, PREVIOUS_ACTIONS: watches, "memories": len(widths) > 1}
        self.names = [name for name, is_taken in takes.items() if is_taken]
        self.masks_name = _checked_masks_name(module, self.names)
        self.module, self.widths = _copy_of(module), widths
        self.register_buffer("factors", torch.tensor(factors))
        self.to("cpu", torch.float32).eval()

    def forward(
        self,
        observations: Tensor,
        previous_actions: Any = None,
        memories: Any = None,
        masks: Any = None,
    ) -> list[Any]:
        given = [observations * self.factors, previous_actions, memories]
        named = {self.masks_name: masks} if self.masks_name else {}
        returned = self.module(*(each for each in given if each is not None), **named)
        values = list(returned) if isinstance(returned, tuple | list) else [returned]
        kept = [v for v in values if getattr(v, "ndim", 0) == 2 and v.shape[1] in self.widths]
        return kept if len(kept) == len(self.widths) else values

    def inputs(self, step: Step) -> dict[str, Tensor]:
        names = [*self.names, *["masks"] * bool(self.masks_name)]
        return {name: torch.tensor(getattr(step, name)) for name in names}


class Exporter:
    """Tracing takes seconds, so a module like an earlier one reuses its graph with new weights.

    `seen` are real observations as `float32`, previous actions and masks, by step and row.
    """

    def __init__(self, task: Task, *seen: np.ndarray) -> None:
        self._task, self._seen = task, seen
        self._traced: dict[tuple[str, int, bool], onnx.ModelProto] = {}

    def export(self, module: nn.Module, memory: int, watches: bool, factors: np.ndarray) -> Graph:
        """The module is given observations times `factors`."""
        module = getattr(module, "_orig_mod", module)  # inside `torch.compile`
        with _ONE_AT_A_TIME, torch.random.fork_rng([]), torch.autocast("cpu", enabled=False):
            widths = [self._task.game.actions, *([memory] if memory else [])]
            network = _AsPolicy(module, factors, widths, watches)
            calls = [call for rows in _CHECKED_ROWS for call in self._calls(network, rows)]
            key = repr(network), memory, watches
            if key in self._traced and _takes_weights(self._traced[key], network):
                graph = Graph(self._traced[key].SerializeToString())
                if self._agrees(graph, calls):
                    return graph
            self._traced[key] = _trace(network, network.inputs(calls[0][0]))
        graph = Graph(self._traced[key].SerializeToString())
        if not self._agrees(graph, calls):
            raise Refusal(
                "as ONNX, the module gives other outputs than it does itself. Those for a row must "
                "not depend on chance, on the other rows, or on earlier calls but through memory="
            )
        return graph

    @torch.no_grad()
    def _calls(self, network: _AsPolicy, rows: int | None) -> list[tuple[Any, Any]]:
        """The inputs and the outputs of each step. Memories go from one step to the next."""
        seen, calls = [array[:, :rows] for array in self._seen], []
        shapes = [(seen[0].shape[1], width) for width in network.widths]
        memories = np.zeros(shapes[-1], np.float32)  # unused by a network without any
        for observations, previous_actions, masks in zip(*seen, strict=True):
            step = Step(observations, previous_actions, masks, memories)
            calls.append((step, _arrays_in(network(**network.inputs(step)), shapes)))
            memories = calls[-1][1][-1]
        return calls

    def _agrees(self, graph: Graph, calls: list[tuple[Any, Any]]) -> bool:
        for step, outputs in calls:
            if not all(map(are_alike, graph.run(self._task, **step._asdict()), outputs)):
                return False
        return True


class _Detaching(TorchFunctionMode):
    """Lets `deepcopy` take the results that a module, or anything in it, kept from a call."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **kwargs or {})


def _copy_of(module: nn.Module) -> nn.Module:
    try:
        with _Detaching():
            return copy.deepcopy(module)
    except (TypeError, RuntimeError, copy.Error) as error:
        raise Refusal(f"the module holds something that cannot be copied: {error}") from error


def _checked_masks_name(module: nn.Module, names: list[str]) -> str | None:
    """The parameter of its `forward` that needs the action masks, if there is one."""
    if isinstance(module, torch.jit.ScriptModule):
        raise Refusal("torch cannot export TorchScript; pass the module that it was made from")
    signature = inspect.signature(module.forward)
    others = list(signature.parameters.values())[len(names) :]
    masks = [
        one.name
        for one in others
        if one.name in _MASKS_NAMES or ("mask" in one.name and one.default is one.empty)
    ][:1]
    try:
        signature.bind(*names, **dict.fromkeys(masks))
    except TypeError as error:
        given = " and ".join(names) if len(names) > 1 else "observations alone"
        raise Refusal(
            f"the module cannot be called with {given}: {error}. With watch=True it also gets "
            "previous_actions, and then with memory=SIZE memories; a later parameter named "
            "action_masks gets those"
        ) from None
    return masks[0] if masks else None


def _arrays_in(values: list[Any], shapes: list[tuple[int, int]]) -> list[np.ndarray]:
    found = [tuple(v.shape) if isinstance(v, Tensor) else type(v).__name__ for v in values]
    if found != shapes:
        raise Refusal(
            f"the module must return {' and '.join(('logits', 'memories')[: len(shapes)])}, "
            f"in shapes {shapes} for {shapes[0][0]} rows, not {found}"
        )
    if any(value.isnan().any() for value in values):
        raise Refusal("the module gives outputs that are not numbers (NaN)")
    return [value.float().numpy().copy() for value in values]


def _trace(network: _AsPolicy, inputs: dict[str, Tensor]) -> onnx.ModelProto:
    inputs = {name: values[:BLOCK] for name, values in inputs.items()}
    log = logging.getLogger("torch.onnx")
    level, validates = log.level, Distribution._validate_args
    Distribution.set_default_validate_args(False)  # its checks branch on a tensor's values
    log.setLevel(logging.ERROR)  # it lists the operators of libraries that are not installed
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            program: Any = torch.onnx.export(
                network,
                kwargs=inputs,
                input_names=list(inputs),
                output_names=["logits", "next_memories"][: len(network.widths)],
                dynamic_shapes={name: {0: torch.export.Dim.AUTO} for name in inputs},
                dynamo=True,
                optimize=False,  # which would fold weights into constants of other names
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise Refusal(
            f"torch.onnx.export cannot trace the module: {cause}. A branch on a tensor's values "
            "needs torch.where in place of `if`"
        ) from error
    finally:
        log.setLevel(level)
        Distribution.set_default_validate_args(validates)
    ClearMetadataAndDocStringPass()(program.model)  # it holds the user's paths and lines of code
    return program.model_proto


def _takes_weights(model: onnx.ModelProto, network: nn.Module) -> bool:
    """Put the network's weights in the model, unless they are of other shapes."""
    tensors = dict(network.named_buffers()) | network.state_dict()
    for stored in model.graph.initializer:
        if stored.name in tensors:
            array = tensors[stored.name].numpy()
            if array.shape != tuple(stored.dims):
                return False
            stored.CopyFrom(onnx.numpy_helper.from_array(array, stored.name))
    return True
