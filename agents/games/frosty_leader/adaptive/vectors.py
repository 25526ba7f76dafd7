"""Loops over whole rows, which the kernels share. Each compiles to wide instructions."""

from typing import Any

import numpy as np

from coop_envs.compiler.jit import rule

from .steps import COMPILER


@rule
def add_times(totals: np.ndarray, factor: Any, numbers: np.ndarray) -> None:
    for index in range(len(totals)):
        totals[index] += factor * numbers[index]


@rule
def add_product(totals: np.ndarray, one: np.ndarray, other: np.ndarray) -> None:
    for index in range(len(totals)):
        totals[index] += one[index] * other[index]


@rule
def multiply(numbers: np.ndarray, factors: np.ndarray) -> None:
    for index in range(len(numbers)):
        numbers[index] *= factors[index]


@rule
def sum_rows(rows: np.ndarray, totals: np.ndarray) -> float:
    """Write the sum of each column to `totals`, and return the sum of those."""
    whole = 0.0
    for index in range(len(totals)):
        totals[index] = 0
    for row in range(len(rows)):
        add_times(totals, np.float32(1), rows[row])
    for index in range(len(totals)):
        whole += totals[index]
    return whole


@COMPILER.kernel
def weigh(chances: np.ndarray, likelihood: np.ndarray, least: float) -> None:
    """Bayes' rule, in place. It overwrites `likelihood`."""
    flat = chances.reshape(-1)
    multiply(flat, likelihood.reshape(-1))
    scale = np.float32(1 / sum_rows(chances, likelihood[0]))
    for index in range(len(flat)):
        flat[index] = max(flat[index] * scale, np.float32(least))
