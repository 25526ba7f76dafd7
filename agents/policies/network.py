"""Policy files: saving weights, and loading them as the kind of policy that they are."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, JsonValue

from coop_envs.core.task import Task
from coop_envs.engine.batch import Batch
from coop_envs.guards.checks import Refusal, at, shown, typed_whole

from ..console.models import Stored, checked
from ..store import tensors
from ..store.migrations import migrated
from ..store.migrations.runs import POLICY_STEPS
from ..store.run import Run
from . import onnx_network
from .afterstates.greedy import Greedy
from .agent import checked_observations
from .feedforward import Network, ValueNetwork
from .learned import Learned, transfer, warn_of_transfer
from .onnx_files import HEADER_KEY, files_of_onnx, is_intact, read_model, save_onnx
from .onnx_network import Graph, are_alike
from .recurrent import Recurrent

FORMAT = 2
# Each is made from `(task, weights, seed, sample, **settings)`.
KINDS: dict[str, Callable[..., Learned]] = {
    Network.kind: Network,
    ValueNetwork.kind: ValueNetwork,
    Recurrent.kind: Recurrent,
    Greedy.kind: Greedy,
    onnx_network.KIND: onnx_network.onnx_policy,
}


class Header(Stored):
    game: str
    options: dict[str, JsonValue]
    kind: str
    activation: str = "relu"
    match: Annotated[int, Field(ge=1)] = 1
    skip_forced: bool = False

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_dump(include={"activation", "match", "skip_forced"}, exclude_unset=True)


def is_savable(policy: Any) -> bool:
    """Whether loading its file gives this very policy again."""
    classes = (*KINDS.values(), onnx_network.OnnxNetwork, onnx_network.OnnxRecurrent)
    return type(policy) in classes and not policy.sample


def save_policy(path: Path, policy: Any, steps: int) -> None:
    """Write it as `.safetensors` or `.onnx`, and delete any earlier file of the other kind."""
    header = {
        "format": FORMAT,
        "game": policy.task.game.name,
        "options": policy.task.rule_options | dict(policy.origin.trained_with),
        "steps": steps,
        "kind": policy.kind,
        **policy.settings,
    }
    path, other = path.with_suffix(".safetensors"), path.with_suffix(".onnx")
    if isinstance(policy.weights, Graph):
        path, other = other, path
        save_onnx(path, policy.weights.source, header)
    else:
        tensors.save(path, policy.weights, header)
    other.unlink(missing_ok=True)


def load_run(
    folder: Path, task: Task, seed: int, step: Any = None, sample: Any = False, member: Any = 0
) -> Learned:
    path = Run(folder, member).policy_file(step)
    policy = load_policy(path, task, str(folder), seed, sample)
    policy.note(checkpoint=checkpoint_of(path))
    return policy


def checkpoint_of(path: Path) -> int | None:
    return int(path.stem) if path.stem.isdecimal() else None


def load_policy(
    path: Path, task: Task, name: str, seed: int = 0, sample: Any = False, **changed: Any
) -> Learned:
    """The policy in a file that `save_policy` wrote, with any `changed` fields of its header."""
    weights, header = _read(path, task, name)
    return _policy(weights, header.model_copy(update=changed), task, name, seed, sample)


def load_weights(path: Path, task: Task, name: str) -> tuple[Any, dict[str, Any]]:
    """A policy file's weights, and the options in which its training differed from `task`."""
    weights, header = _read(path, task, name)
    if header.kind == onnx_network.KIND or header.activation != "relu":
        raise Refusal(f"{name} holds a user's own network, whose weights fit no built-in one")
    return weights, transfer(task, header.options)


def load_onnx(
    path: Path, task: Task, seed: int = 0, sample: Any = False, match: Any = None
) -> Learned:
    """The policy in anyone's model. One that a run saved also says what it was trained on.

    `match` is the length of the matches that it trained in. Above 1, its memory lasts for a match.
    """
    graph = _graph(path)
    stored = {"format": FORMAT, "game": task.game.name, "options": task.rule_options}
    stored |= _own_header(graph, path) | {"kind": onnx_network.KIND}
    if match is not None:
        stored["match"] = typed_whole(f"{path}: match", match, 1)
    header = _header(stored, path, task)
    with at(path):
        if match is not None and not graph.memory:
            raise Refusal("match= sets how long a memory lasts, and this network has none")
        if not transfer(task, header.options) and graph.features != task.observation_size:
            raise Refusal(
                f"its first input has {graph.features} features, and this task's observations "
                f"have {task.observation_size}"
            )
        _try_out(graph, task)
    return _policy(graph, header, task, str(path), seed, sample)


def _policy(weights: Any, header: Header, task: Task, name: str, seed: int, sample: Any) -> Learned:
    with at(name):
        policy = KINDS[header.kind](task, weights, seed, sample, **header.settings)
    warn_of_transfer(name, task, transfer(task, header.options))
    policy.note(trained_with=policy.changes_from(header.options))
    return policy


def _read(path: Path, task: Task, name: str) -> tuple[Any, Header]:
    if path.suffix == ".onnx":
        graph = _graph(path)
        if isinstance(graph.source, Path) or not is_intact(graph.source, graph.metadata):
            raise Refusal(f"{path} is damaged: its contents do not match their checksum")
        return graph, _header(_own_header(graph, path), path, task, name)
    weights, header = tensors.load(path)
    if "game" not in header:
        raise Refusal(f"{path} is not a policy file")
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise Refusal(f"{path} holds weights that are not finite: its training had diverged")
    return weights, _header(header, path, task, name)


def _header(data: dict[str, Any], path: Path, task: Task, name: str | None = None) -> Header:
    with at(path):
        header = checked(Header, migrated(data, FORMAT, POLICY_STEPS))
    if header.game != task.game.name:
        raise Refusal(f"{name or path} was trained on {header.game}, not on {task.game.name}")
    if header.kind not in KINDS:
        raise Refusal(
            f"{path} holds a policy of a newer kind, {shown(header.kind)}; upgrade coop-envs"
        )
    return header


def _graph(path: Path) -> Graph:
    is_one_file = len(files_of_onnx(path)) == 1
    with at(path):
        return Graph(read_model(path) if is_one_file else path.absolute())


def _own_header(graph: Graph, path: Path) -> dict[str, Any]:
    with at(f"{path}: its metadata {HEADER_KEY!r}"):
        return dict(json.loads(graph.metadata.get(HEADER_KEY, "{}")))


def _try_out(graph: Graph, task: Task) -> None:
    """Refuse a model now that would fail in play, or let one game's cards into another game."""
    batch = Batch(task, 8)
    batch.states["deals"]["rng"] = np.arange(8)
    batch.deal()
    report = batch.report()
    inputs = [checked_observations(task, report.observations)]
    if graph.memory:
        inputs.append(np.zeros((8, graph.memory)))
    together = graph.run(task, *inputs, masks=report.masks)
    alone = graph.run(task, *(array[-1:] for array in inputs), masks=report.masks[-1:])
    if any(np.isnan(array).any() for array in together):
        raise Refusal("it gives outputs that are not numbers (NaN)")
    if not all(are_alike(one, many[-1:]) for one, many in zip(alone, together, strict=True)):
        raise Refusal(
            "its outputs for a row depend on chance or on the other rows; export it in "
            "evaluation mode, with no dropout and no statistics of the batch"
        )
