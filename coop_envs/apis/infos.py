"""The steps and infos of a batch, in the form of Gymnasium's vector envs."""

import functools
from typing import Any

import numpy as np

from ..engine.batch import Report

INFO_KEYS = ("action_mask", "seat", "score", "is_success", "illegal_action")

# Rewards; how the games stand; which were truncated; and, if any were reset in the same step, a
# report on just those games as they ended.
Played = tuple[np.ndarray, Report, np.ndarray, Report | None]
VectorStep = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]


def vector_step(
    rewards: np.ndarray, report: Report, truncated: np.ndarray, ended: Report | None
) -> VectorStep:
    """What a vector env's `step` returns."""
    observations, masks, seats, scores, terminated, successes, illegal = report
    marked = _all_marked(len(rewards)).copy()
    info = {
        "action_mask": masks,
        "seat": seats,
        "score": scores,
        "is_success": successes,
        "illegal_action": illegal,
        "_action_mask": marked,
        "_seat": marked,
        "_score": marked,
        "_is_success": marked,
        "_illegal_action": marked,
    }
    if ended is not None:
        info |= final_info(ended, terminated | truncated)
    return observations, rewards, terminated, truncated, info


@functools.lru_cache(maxsize=4)
def _all_marked(size: int) -> np.ndarray:
    """Copying this is three times as quick as `np.ones`, which counts in a small batch."""
    return np.ones(size, bool)


def vector_info(entries: dict[str, np.ndarray], rows: np.ndarray) -> dict[str, Any]:
    """Gymnasium's form: zeros outside `rows`, and a `_key` that marks them beside each key."""
    info: dict[str, Any] = {}
    for key, values in entries.items():
        values[~rows] = 0
        info[key], info["_" + key] = values, rows.copy()
    return info


def final_info(ended: Report, over: np.ndarray) -> dict[str, Any]:
    """The extra keys of a same-step reset, from a report on just the games that are `over`."""
    observations = np.full(len(over), None, object)
    observations[over] = np.fromiter(ended.observations, object)
    inner: dict[str, Any] = {}
    for key, values in ended.info().items():
        inner[key] = np.zeros((len(over), *values.shape[1:]), values.dtype)
        inner[key][over] = values
        inner["_" + key] = over.copy()
    return {
        "final_obs": observations,
        "_final_obs": over.copy(),
        "final_info": inner,
        "_final_info": over.copy(),
    }


def info_of_row(info: dict[str, Any], row: int) -> dict[str, Any]:
    """One game's info, as the single env gives it."""
    numbers = {key: info[key][row].item() for key in INFO_KEYS[1:]}
    return {"action_mask": info["action_mask"][row], **numbers}
