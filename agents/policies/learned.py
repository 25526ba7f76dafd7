"""What the policies that are made from weights share."""

import copy
import hashlib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from coop_envs.core.rng import mix, nth_word
from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal, flag

from ..store.study_folder import digest
from .agent import Agent, Query
from .layers import Layer

_NO_NOISE = np.zeros((0, 0), np.float32)


class Learned(Agent):
    """A policy that a run can save.

    Args:
        task: The game and its options.
        weights: What its policy file holds.
        seed: For `sample`, in calls that bring no context.
        sample: Draw actions by the softmax of the logits, where it would play the highest.
    """

    kind: str  # as a policy file says
    can_sample = True  # whether its outputs are logits

    def __init__(self, task: Task, weights: Any, seed: int = 0, sample: Any = False) -> None:
        super().__init__(task, seed)
        self.weights, self.sample = weights, flag("sample", sample)
        if self.sample and not self.can_sample:
            raise Refusal(f"sample=true needs probabilities, and this policy has only {self.kind}")
        self.add_to_digest(self.kind, weights_digest(weights), self.sample)

    @property
    def settings(self) -> dict[str, Any]:
        """The further arguments that it was made with, for its policy file."""
        return {}

    def for_task(self, task: Task) -> Self:
        """The same weights under other options, with no memory of any game."""
        other = type(self)(task, self.weights, sample=self.sample, **self.settings)
        own = vars(copy.copy(self))  # with its name, and without what it has cached
        other.__dict__ = own | vars(other) | {"origin": self.origin}
        trained_on = self.task.rule_options | dict(self.origin.trained_with)
        other.note(trained_with=other.changes_from(trained_on))
        return other

    def checked(self, query: Query) -> Query:
        if not np.isfinite(query.observations).all():
            raise Refusal("observations must be finite")
        return query

    def changes_from(self, trained_on: Mapping[str, Any]) -> dict[str, Any]:
        """What results say of it, if it was trained under these options."""
        return transfer(self.task, trained_on)


def weights_digest(weights: Any) -> str:
    """Of arrays by name, or of an ONNX `Graph`."""
    if not isinstance(weights, Mapping):
        return str(weights.digest)
    return digest({name: hashlib.sha256(a.tobytes()).hexdigest() for name, a in weights.items()})


def transfer(task: Task, trained_on: Mapping[str, Any]) -> dict[str, Any]:
    """The options that training had otherwise than `task` has them, with their values then."""
    changes = task.differences(trained_on)
    # A policy that was trained on shuffled labels has met every numbering, the plain one too.
    return {name: then for name, then in changes.items() if not (then and name in task.relabelling)}


def warn_of_transfer(name: str, task: Task, changes: Mapping[str, Any]) -> None:
    if changes:
        message = f"{name} was trained with other options: {task.in_words(changes)}"
        warnings.warn(message, stacklevel=3)


def with_inputs(rows: np.ndarray, inputs: int) -> np.ndarray:
    """Cut, or filled up with zeros, to this width. Hidden hands add their features at the end."""
    return np.pad(rows, ((0, 0), (0, max(inputs - rows.shape[1], 0))))[:, :inputs]


def first_fitted(layers: Sequence[Layer], task: Task) -> list[Layer]:
    """The layers, with the first one made to take this task's observations."""
    fitted = [(with_inputs(weight, task.observation_size), bias) for weight, bias in layers[:1]]
    return [*fitted, *layers[1:]]


def noise_of(query: Query, sample: bool) -> np.ndarray:
    """What makes the argmax of logits a sample from their softmax; no rows unless it samples."""
    if not sample:
        return _NO_NOISE
    words = nth_word(mix(query.seeds)[:, None], np.arange(query.masks.shape[1], dtype=np.uint64))
    uniform = ((words >> np.uint64(41)).astype(np.float32) + 0.5) * np.float32(2.0**-23)
    return -np.log(-np.log(uniform))


def best_of(logits: np.ndarray, query: Query, sample: bool) -> np.ndarray:
    """The legal action to play in each row, or -1."""
    scores = np.nan_to_num(logits) + (noise_of(query, sample) if sample else 0)
    return np.where(query.masks.any(1), np.where(query.masks, scores, -np.inf).argmax(1), -1)
