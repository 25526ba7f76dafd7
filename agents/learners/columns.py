"""The columns in use of a batch's rows, as scaled floats. torch would take three passes for it."""

import numpy as np
import torch

from coop_envs.compiler.jit import Compiler


class Columns:
    """`in_use` has a flag for each column, and `scale` a factor for each, for rows of bytes."""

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
