"""From a spec, such as `planner@budget=200` or a run folder, to a policy."""

import importlib
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.apis.policy import Policy
from coop_envs.core.task import Task, task_of
from coop_envs.guards.checks import at, shown, unknown

from ..console.values import assignments
from .masked import Blind, Random
from .names import AGENTS
from .network import load_run
from .pretrained import load_pretrained
from .scripted.agent import Scripted
from .search.planner import Planner
from .search.solver import Optimal

_BUILT_IN: dict[str, Any] = {
    "random": Random,
    "blind": Blind,
    "scripted": Scripted,
    "planner": Planner,
    "optimal": Optimal,
    "pretrained": load_pretrained,
}
_RUN_SETTINGS = ("step", "sample")


def load(spec: Any, env: Any, seed: int = 0) -> Policy:
    """The policy that `spec` names, for `env`: any of this package's environments, or an id.

    A MaskablePPO model becomes a greedy policy, and a policy is returned as it is.
    """
    threads = getattr(getattr(env, "unwrapped", env), "threads", 1)
    return policy_for(spec, task_of(env), seed, threads)


def policy_for(spec: Any, task: Task, seed: int = 0, threads: int = 1) -> Policy:
    if not isinstance(spec, str | os.PathLike):
        return _from_object(spec, task)
    name, settings = split_spec(os.fspath(spec))
    if name in _BUILT_IN and isinstance(spec, str):
        _check_settings(name, settings, AGENTS[name].settings)
        policy = _BUILT_IN[name](task, seed, threads, **settings)
    elif Path(name).is_dir() and name:
        _check_settings(name, settings, _RUN_SETTINGS)
        policy = load_run(Path(name), task, seed, **settings)
    elif re.fullmatch(r"[\w.]+:[\w.]+", name):
        _check_settings(name, settings, ())
        return _from_object(_imported(name), task)
    else:
        raise ValueError(f"{unknown('agent', name, AGENTS)}, a run folder or package.module:policy")
    policy.name = os.fspath(spec)
    return policy


def split_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """The name, and the settings that each follow an `@`."""
    name, *settings = [spec] if Path(spec).is_dir() else re.split(r"@(?=\w+=)", spec.strip())
    with at(f"agent {shown(spec)}"):
        return name, assignments(settings)


def _check_settings(name: str, settings: Mapping[str, Any], known: tuple[str, ...]) -> None:
    for setting in settings:
        if setting not in known:
            raise ValueError(f"agent {name!r}: {unknown('setting', setting, known)}")


def _imported(name: str) -> Any:
    module, _, path = name.partition(":")
    # An installed command does not look in the current folder by itself.
    sys.path.insert(0, folder := str(Path.cwd()))
    try:
        importlib.invalidate_caches()
        found = importlib.import_module(module)
        for attribute in path.split("."):
            found = getattr(found, attribute)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise ValueError(f"agent {name!r} cannot be imported: {error}") from error
    finally:
        sys.path.remove(folder)
        if folder not in sys.path:
            sys.path.append(folder)  # for what the policy imports once it is called
    return found


def _from_object(agent: Any, task: Task) -> Policy:
    if hasattr(agent, "predict") and hasattr(agent, "action_space"):
        return _from_model(agent, task)
    if not callable(agent):
        raise TypeError(f"an agent is a spec, a policy or a MaskablePPO model, not {shown(agent)}")
    own = getattr(agent, "task", None)
    if isinstance(own, Task) and own.game is not task.game:
        raise ValueError(f"agent {agent.name!r} plays {own.game.name}, not {task.game.name}")
    return agent


def _from_model(model: Any, task: Task) -> Policy:
    shapes = (model.observation_space.shape, getattr(model.action_space, "n", None))
    if shapes != ((task.observation_size,), task.game.actions):
        raise ValueError(
            f"this {type(model).__name__} was trained on another game: it takes observations of "
            f"shape {shapes[0]} and has {shapes[1]} actions, where {task.game.name} has "
            f"({task.observation_size},) and {task.game.actions}"
        )

    def policy(observations: np.ndarray, action_masks: np.ndarray) -> np.ndarray:
        return model.predict(observations, action_masks=action_masks, deterministic=True)[0]

    policy.__name__ = type(model).__name__
    return policy
