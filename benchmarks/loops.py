"""Uniformly random legal play through the public APIs, with the sampling timed."""

import random
from typing import Any

import gymnasium
import numpy as np

import coop_agents

from .timing import Work

_SINGLE_STEPS = 500


def vector_play(env_id: str, size: int, threads: int = 1, **options: Any) -> Work:
    envs = gymnasium.make_vec(env_id, size, copy=False, threads=threads, **options)
    policy = coop_agents.load("random", envs)
    observations, info = envs.reset(seed=0)
    resetting = 0

    def work() -> int:
        nonlocal observations, info, resetting
        decisions = size - resetting  # the step that resets a game is nobody's decision
        observations, _, ended, _, info = envs.step(policy(observations, info["action_mask"]))
        resetting = int(np.count_nonzero(ended))
        return decisions

    return work


def plain_copy(env_id: str, size: int) -> Work:
    """Copies as many bytes as a step of the batch returns."""
    envs = gymnasium.make_vec(env_id, size)
    _, info = envs.reset(seed=0)
    *arrays, info = envs.step(info["action_mask"].argmax(1))
    source = np.ones(sum(array.nbytes for array in (*arrays, *info.values())), np.uint8)
    target = source.copy()

    def work() -> int:
        np.copyto(target, source)
        return size

    return work


def share_of_choices(env_id: str) -> float:
    """The share of random play's steps that have more than one legal action."""
    result = coop_agents.evaluate(env_id, "random", 5000, split="validation", record=True)
    assert result.trajectories is not None
    return float((result.trajectories["action_masks"].sum(1) > 1).mean())


def scripted_evaluation(env_id: str) -> Work:
    def work() -> int:
        result = coop_agents.evaluate(env_id, "scripted", 50_000, split="validation")
        return int(result.rows["steps"].sum())

    return work


def any_legal(mask: np.ndarray) -> int:
    legal = mask.nonzero()[0].tolist()
    return legal[int(random.random() * len(legal))]


def single_play(env_id: str) -> Work:
    env = gymnasium.make(env_id)
    _, info = env.reset(seed=0)
    masked = "action_mask" in info

    def work() -> int:
        nonlocal info
        for _ in range(_SINGLE_STEPS):
            action = any_legal(info["action_mask"]) if masked else int(random.random() * 2)
            _, _, terminated, truncated, info = env.step(action)
            if terminated or truncated:
                _, info = env.reset()
        return _SINGLE_STEPS

    return work


def aec_play(env: Any) -> Work:
    def work() -> int:
        steps = 0
        env.reset()
        for _ in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(any_legal(seen["action_mask"]))
                steps += 1
        return steps

    return work
