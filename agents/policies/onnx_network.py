"""Any network as a policy, played by onnxruntime."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.apis.policy import Context
from coop_envs.core.task import Task
from coop_envs.engine.steps import NO_ACTION
from coop_envs.guards.checks import Refusal

from ..store.study_folder import digest
from .agent import Query, checked_observations, forced_actions
from .learned import Learned, best_of, with_inputs
from .memories import Memories, Remembering
from .onnx_files import HEADER_KEY, files_of_onnx

KIND = "onnx"
PREVIOUS_ACTIONS = "previous_actions"  # a graph with an input of this name watches
MAX_MEMORY = 2**18  # numbers, for one seat
# Rounding depends on the size of a batch, so every batch has this many rows. Then a game does not
# depend on which others are played with it.
BLOCK = 32
_MAX_BLOCK = 2**16
_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"
_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(int8)": np.int8}
_MASK_TYPES = _TYPES | {f"tensor({name})": name for name in ("bool", "uint8", "int32", "int64")}
_LIKE_MASKS = re.compile("(?i)legal|valid|avail|allow")
_CONTRACT = (
    "a policy takes observations (rows, features) and gives logits or probabilities (rows, "
    "actions), but not both. It may take action masks, in an input with 'mask' in its name. Each "
    "other input, but for previous_actions (rows,) as int64, is a memory (rows, size), and needs "
    "one output of its size; export an nn.LSTM in a module that has its states in that shape"
)


class Graph:
    """A model whose inputs and outputs are those of a policy. `source` is its bytes or its path."""

    def __init__(self, source: bytes | Path) -> None:
        self.source, self._session = source, _session(source)
        if isinstance(source, bytes):
            self.digest = digest(source)
        else:
            self.digest = digest([digest(file.read_bytes()) for file in files_of_onnx(source)])
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        previous = [each for each in inputs if each.name == PREVIOUS_ACTIONS]
        inputs = [each for each in inputs if each not in previous]
        if len(inputs) > 1 and re.search("(?i)masks?$", inputs[0].name):
            inputs = [inputs[1], inputs[0], *inputs[2:]]
        # Without a second output, no input can be a memory.
        masks = [each for each in inputs[1:] if "mask" in each.name.lower() or len(outputs) == 1]
        others = [each for each in inputs if each not in masks]
        is_fit = all(
            len(each.shape) == 2 and isinstance(each.shape[1], int) and each.type in _TYPES
            for each in others
        )
        is_fit &= all(each.type == "tensor(int64)" and len(each.shape) == 1 for each in previous)
        if not (others and is_fit and len(masks) < 2 and all(m.type in _MASK_TYPES for m in masks)):
            takes = _listed(inputs + previous)
            raise Refusal(f"it takes {takes} and gives {_listed(outputs)}; {_CONTRACT}")
        self._types = {each.name: _MASK_TYPES[each.type] for each in [*others, *masks, *previous]}
        self.dtypes, self._takes_masks = list(self._types.values()), bool(masks)
        self.watches, self.memory_dtype = bool(previous), self.dtypes[len(others) > 1]
        rows, self.features = inputs[0].shape
        self._block = rows if isinstance(rows, int) else BLOCK
        self._sizes: list[int] = [each.shape[1] for each in others[1:]]
        self.memory = sum(self._sizes)  # several lie side by side, such as an LSTM's two
        # By width, the memories that could as well be masks. A run's file has been checked before.
        unclear = [] if masks or HEADER_KEY in self.metadata else others[1:]
        self._unclear = {e.shape[1]: e.name for e in unclear if _LIKE_MASKS.search(e.name)}
        if not 0 < self._block <= _MAX_BLOCK or self.memory > MAX_MEMORY:
            raise Refusal(
                f"it takes {_listed(inputs)}; the limits are {_MAX_BLOCK:,} rows and a memory of "
                f"{MAX_MEMORY:,}"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.source,)

    def run(
        self,
        task: Task,
        observations: np.ndarray,
        memories: Any = None,
        *,
        masks: Any = True,
        previous_actions: Any = NO_ACTION,
    ) -> list[np.ndarray]:
        """The logits and any memories, for observations as `float32`."""
        if self.dtypes[0] == np.int8:
            observations = observations / task.observation_scale
        rows, block, actions = len(observations), self._block, task.game.actions
        if actions in self._unclear:
            raise Refusal(
                f"its input {self._unclear[actions]!r} could be action masks or a memory. Put "
                f"'mask' in its name, or call it 'memory'; {_CONTRACT}"
            )
        filled = np.arange(-(-rows // block) * block) % rows
        arrays = [with_inputs(observations, self.features)]
        if self.memory:
            arrays += np.hsplit(memories, np.cumsum(self._sizes[:-1], dtype=int))
        if self._takes_masks:
            arrays.append(np.broadcast_to(masks, (rows, actions)))
        if self.watches:
            arrays.append(np.broadcast_to(previous_actions, rows))
        blocks = [
            self._run_block([array[each] for array in arrays], actions)
            for each in filled.reshape(-1, block)
        ]
        logits, *after = (np.concatenate(parts)[:rows] for parts in zip(*blocks, strict=True))
        return [logits, np.hstack(after)] if after else [logits]

    def _run_block(self, arrays: list[np.ndarray], actions: int) -> list[np.ndarray]:
        """Outputs are known by their widths and order. Others, such as a value, are ignored."""
        inputs = zip(self._types.items(), arrays, strict=True)
        feed = {name: np.asarray(array, dtype) for (name, dtype), array in inputs}
        try:
            outputs: list[np.ndarray] = self._session.run(None, feed)
        except Exception as error:  # its errors have no class in common
            raise Refusal(f"onnxruntime cannot run it on {self._block} rows: {error}") from None
        shapes = [getattr(each, "shape", None) for each in outputs]
        wanted = [(self._block, width) for width in (actions, *self._sizes)]
        if any(shapes.count(shape) != wanted.count(shape) for shape in wanted):
            raise Refusal(f"it gives shapes {shapes} where this game needs {wanted}; {_CONTRACT}")
        found = []
        for shape in wanted:
            found.append(outputs.pop(place := shapes.index(shape)))
            del shapes[place]
        return found


class OnnxNetwork(Learned):
    """Plays the legal action with the highest logit. Its `weights` are a `Graph`."""

    name, kind = "network", KIND

    def choose(self, query: Query) -> np.ndarray:
        actions, rows = forced_actions(query.masks)
        if len(rows):
            free = Query(query.observations[rows], query.masks[rows], query.seeds[rows], None)
            (logits,) = self.weights.run(self.task, free.observations, masks=free.masks)
            actions[rows] = _best(logits, free, self.sample)
        return actions


class OnnxRecurrent(Remembering):
    """As `OnnxNetwork`, for a graph that also takes memories or the previous actions."""

    name, kind = "recurrent network", KIND

    def _prepare(self) -> None:
        self.memories = Memories(self.weights.memory, self.weights.memory_dtype)

    @property
    def watch(self) -> Any:
        return self._watch if self.weights.watches else None

    def checked(self, query: Query) -> Query:
        context = (query := super().checked(query)).context
        if self.weights.watches and (context.previous_action[~context.first] < 0).any():
            raise Refusal(f"{self.name} watches, so give its Context each step's previous_action")
        return query

    def _watch(self, observations: Any, context: Context) -> None:
        seen = checked_observations(self.task, observations)
        masks = np.tile(np.arange(self.task.game.actions) == 0, (len(seen), 1))  # as in training
        self._logits(self.checked(Query(seen, masks, np.empty(0), context)))

    def choose(self, query: Query) -> np.ndarray:
        return _best(self._logits(query), query, self.sample)

    def _logits(self, query: Query) -> np.ndarray:
        given = {"masks": query.masks, "previous_actions": query.context.previous_action}
        with self.remembering([self.memories] * len(query.masks), query) as memories:
            logits, *after = self.weights.run(self.task, query.observations, memories, **given)
            memories[:] = after[0] if after else 0
        return np.asarray(logits)


def onnx_policy(
    task: Task, graph: Graph, seed: int = 0, sample: Any = False, **settings: Any
) -> Learned:
    """`settings` are those of a memory, if it has one."""
    if graph.memory or graph.watches:
        return OnnxRecurrent(task, graph, seed, sample, **settings)
    return OnnxNetwork(task, graph, seed, sample)


def are_alike(found: np.ndarray, expected: np.ndarray) -> bool:
    """Whether two outputs of a network differ by no more than rounding."""
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1e-3)
    return np.allclose(found, expected, rtol=1e-4, atol=1e-4 * min(scale, 10))


def _best(logits: np.ndarray, query: Query, sample: bool) -> np.ndarray:
    if np.isnan(logits).any():
        raise Refusal("the network gives logits that are not numbers (NaN)")
    if sample:  # a row with no negative entry and a sum of at most 1 holds probabilities
        is_probs = (logits >= 0).all(1, keepdims=True) & (logits.sum(1, keepdims=True) < 1.001)
        logits = np.where(is_probs, np.log(logits.clip(1e-37)), logits)
    return best_of(logits, query, sample)


def _listed(tensors: list[Any]) -> str:
    return ", ".join(f"{each.name} {each.type} {each.shape}" for each in tensors) or "nothing"


def _session(source: bytes | Path) -> Any:
    # Otherwise onnxruntime reports its use to its makers. It reads this once, as it starts.
    is_ours = _NO_TELEMETRY not in os.environ
    os.environ.setdefault(_NO_TELEMETRY, "1")
    try:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # its errors are raised, and need not be printed too
        return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors have no class in common
        raise Refusal(f"onnxruntime cannot load it as an ONNX model: {error}") from None
    finally:
        if is_ours:
            os.environ.pop(_NO_TELEMETRY, None)
