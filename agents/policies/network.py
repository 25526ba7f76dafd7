"""A trained policy in NumPy: layers with ReLU between them, from observation to logits."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.core.rng import mix, nth_word
from coop_envs.core.task import Task
from coop_envs.guards.checks import flag

from ..runs import tensors
from ..runs.run import Run
from .agent import Agent, forced_actions

# BLAS rounds differently for different batch sizes. Choices closer than this are worked out again
# in double precision, so that a game does not depend on which others are in its batch.
_CLOSE_CALL = 2e-3


class Network(Agent):
    name = "network"

    def __init__(
        self, task: Task, weights: Mapping[str, np.ndarray], seed: int = 0, sample: Any = False
    ) -> None:
        super().__init__(task, seed)
        self.sample = flag("sample", sample)
        depth = sum(name.startswith("actor.") for name in weights) // 2
        self.layers = [
            tuple(
                weights[f"actor.{index}.{part}"].T.astype(np.float32) for part in ("weight", "bias")
            )
            for index in range(depth)
        ]
        first, bias = self.layers[0]
        self.layers[0] = (with_inputs(first.T, task.observation_size).T, bias)

    def logits(self, observations: np.ndarray) -> np.ndarray:
        values = observations
        for index, (weight, bias) in enumerate(self.layers):
            if index:
                np.maximum(values, 0, out=values)
            values = values @ weight
            values += bias
        return values

    def choose(self, observations: np.ndarray, masks: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        actions, rows = forced_actions(masks)
        observations = observations[rows]
        if not np.isfinite(observations).all():
            raise ValueError("observations must be finite")
        offsets = np.where(masks[rows], np.float32(0), np.float32(-np.inf))
        if self.sample:
            offsets += _gumbel(seeds[rows], masks.shape[1])
        scores = self.logits(observations) + offsets
        chosen = scores.argmax(1)
        best = np.take_along_axis(scores, chosen[:, None], 1)
        close = np.flatnonzero((scores > best - _CLOSE_CALL).sum(1, dtype=np.int16) > 1)
        if len(close):
            exact = self.logits(observations[close].astype(np.float64)) + offsets[close]
            chosen[close] = exact.argmax(1)
        actions[rows] = chosen
        return actions


def with_inputs(weight: np.ndarray, inputs: int) -> np.ndarray:
    """Hidden hands add features at the end: those that a policy never met get no weight."""
    return np.pad(weight, ((0, 0), (0, max(inputs - weight.shape[1], 0))))[:, :inputs]


def _gumbel(seeds: np.ndarray, width: int) -> np.ndarray:
    """Noise that makes the argmax of logits a sample from their softmax."""
    words = nth_word(mix(seeds)[:, None], np.arange(width, dtype=np.uint64))
    uniform = ((words >> np.uint64(41)).astype(np.float32) + 0.5) * np.float32(2.0**-23)
    return -np.log(-np.log(uniform))


def save_policy(path: Path, task: Task, steps: int, weights: Mapping[str, np.ndarray]) -> None:
    header = {"game": task.game.name, "options": task.rule_options, "steps": steps}
    tensors.save(path, weights, header)


def load_weights(path: Path, task: Task, name: str) -> tuple[dict[str, np.ndarray], list[str]]:
    """A policy file's weights, and the options in which its training differed from `task`."""
    weights, header = tensors.load(path)
    if header.get("game") != task.game.name:
        raise ValueError(f"{name} was trained on {header.get('game')}, not on {task.game.name}")
    return weights, task.differences(header["options"])


def load_policy(path: Path, task: Task, name: str, seed: int, sample: Any) -> Network:
    weights, changes = load_weights(path, task, name)
    if changes:
        warnings.warn(f"{name} was trained with other options: {', '.join(changes)}", stacklevel=2)
    return Network(task, weights, seed, sample)


def load_run(folder: Path, task: Task, seed: int, step: Any = None, sample: Any = False) -> Network:
    return load_policy(Run(folder).policy_file(step), task, str(folder), seed, sample)
