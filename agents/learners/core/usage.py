"""Which features and actions a task can ever use. Networks train without the others.

A game says so in its room's `usage.py`: `features(options, view)` clears the entries of a view of
ones that are always zero, and `actions(options)` has a flag for each action that can be legal.
"""

from typing import NamedTuple

import numpy as np
import torch

from coop_envs.compiler.jit import Compiler
from coop_envs.core.task import Task

from ...rooms import part_of


class Usage(NamedTuple):
    """A flag for each feature of an observation, and for each action."""

    features: np.ndarray
    actions: np.ndarray


def usage_of(task: Task, skips_unused: bool = True) -> Usage:
    own, layout = part_of(task.game, "usage"), task.game.layout
    if own is None or not skips_unused:
        return Usage(np.ones(task.observation_size, bool), np.ones(task.game.actions, bool))
    features = np.ones(layout.size, np.int8)
    own.features(task.game_options, features.view(layout.dtype)[0])
    return Usage(features[: task.observation_size] != 0, own.actions(task.game_options))


class Columns:
    """Picks the columns `in_use` as floats, and scales bytes, in one pass for torch's three."""

    def __init__(self, in_use: np.ndarray, scale: np.ndarray | float = 1) -> None:
        starts, ends = np.flatnonzero(np.diff(np.r_[0, in_use, 0])).reshape(-1, 2).T
        lengths = ends - starts
        self._spans = np.c_[starts, lengths.cumsum() - lengths, lengths].astype(np.uint64)
        self._scale = (in_use * scale)[in_use].astype(np.float32)
        self._ones = np.ones_like(self._scale)

    def of(self, rows: np.ndarray) -> np.ndarray:
        # torch aligns what it allocates. BLAS may round differently at other addresses.
        picked = torch.empty(len(rows), len(self._scale), dtype=torch.float32, device="cpu").numpy()
        _pick(rows, self._spans, self._scale if rows.dtype == np.int8 else self._ones, picked)
        return picked


@Compiler("the learners' inputs", __name__).kernel
def _pick(rows: np.ndarray, spans: np.ndarray, scale: np.ndarray, picked: np.ndarray) -> None:
    for row in range(len(rows)):
        for span in range(len(spans)):  # neighbouring columns, so that the last loop vectorises
            source, target, length = spans[span, 0], spans[span, 1], spans[span, 2]
            for column in range(length):
                picked[row, target + column] = rows[row, source + column] * scale[target + column]
