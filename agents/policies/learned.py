"""What the policies that are made from weights share."""

import functools
import hashlib
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from coop_envs.core.rng import mix, nth_word
from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal, flag

from ..store.study_folder import digest
from .agent import Agent, Query, checked_observations

Member = TypeVar("Member")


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
        other.__dict__ = vars(self) | vars(other) | {"origin": self.origin}  # and its name
        trained_on = self.task.rule_options | dict(self.origin.trained_with)
        other.note(trained_with=other.changes_from(trained_on))
        return other

    def changes_from(self, trained_on: Mapping[str, Any]) -> dict[str, Any]:
        """What results say of it, if it was trained under these options."""
        return transfer(self.task, trained_on)


class Neural(Learned):
    """A network from observations to logits. One alone plays as a pool of one."""

    def choose_for(self, pool: Sequence[Self], which: np.ndarray, query: Query) -> np.ndarray:
        """For each row, the action of `pool[which[row]]`. All have this one's `pool_key`."""
        raise NotImplementedError

    def choose(self, query: Query) -> np.ndarray:
        return self.choose_for([self], np.zeros(len(query.masks), np.int64), query)

    @property
    def pool_key(self) -> Any:  # type: ignore[override]
        return type(self), self.sample

    def pooled(self, pool: Sequence[Self]) -> Callable[..., np.ndarray]:
        """One call for all the partners that have this `pool_key`."""
        return functools.partial(_play_pool, pool)


def _play_pool(
    pool: Sequence[Neural], observations: Any, masks: np.ndarray, context: Any, which: np.ndarray
) -> np.ndarray:
    observations = checked_observations(pool[0].task, observations)
    return pool[0].choose_for(pool, which, Query(observations, masks, context.seed, context))


def weights_digest(weights: Any) -> str:
    """Of arrays by name, or of an ONNX `Graph`."""
    if not isinstance(weights, Mapping):
        return str(weights.digest)
    return digest({name: hashlib.sha256(a.tobytes()).hexdigest() for name, a in weights.items()})


def shares(pool: Sequence[Member], which: np.ndarray) -> list[tuple[Member, Any]]:
    """Each member that has rows, with an index of them."""
    if len(pool) == 1:
        return [(pool[0], slice(None))]
    order = np.argsort(which, kind="stable")
    ends = np.bincount(which, minlength=len(pool)).cumsum().tolist()
    spans = zip(pool, [0, *ends], ends, strict=False)
    return [(member, order[start:end]) for member, start, end in spans if start < end]


def transfer(task: Task, trained_on: Mapping[str, Any]) -> dict[str, Any]:
    """The options that training had otherwise than `task` has them, with their values then."""
    changes = task.differences(trained_on)
    # A policy that was trained on shuffled labels has met every numbering, the plain one too.
    return {name: then for name, then in changes.items() if not (then and name in task.relabelling)}


def warn_of_transfer(name: str, task: Task, changes: Mapping[str, Any]) -> None:
    if changes:
        message = f"{name} was trained with other options: {task.in_words(changes)}"
        warnings.warn(message, stacklevel=3)


def require_finite(observations: np.ndarray) -> None:
    if not np.isfinite(observations).all():
        raise Refusal("observations must be finite")


def with_inputs(rows: np.ndarray, inputs: int) -> np.ndarray:
    """Cut, or filled up with zeros, to this width. Hidden hands add their features at the end."""
    return np.pad(rows, ((0, 0), (0, max(inputs - rows.shape[1], 0))))[:, :inputs]


def offsets_of(masks: np.ndarray, seeds: np.ndarray, sample: bool) -> np.ndarray:
    """What to add to logits so that the highest is the action to play."""
    offsets = np.where(masks, np.float32(0), np.float32(-np.inf))
    if sample:
        offsets += _gumbel(seeds, masks.shape[1])
    return offsets


def _gumbel(seeds: np.ndarray, width: int) -> np.ndarray:
    """Noise that makes the argmax of logits a sample from their softmax."""
    words = nth_word(mix(seeds)[:, None], np.arange(width, dtype=np.uint64))
    uniform = ((words >> np.uint64(41)).astype(np.float32) + 0.5) * np.float32(2.0**-23)
    return -np.log(-np.log(uniform))
