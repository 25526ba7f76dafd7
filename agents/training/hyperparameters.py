"""Hyperparameters: the defaults in `hyperparameters.toml`, and checks on a user's changes."""

import dataclasses
import math
import numbers
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coop_envs.core.task import Task
from coop_envs.guards.checks import flag, one_of, shown, typed_list, unknown, whole

from ..console.values import count

MAX_STEPS = 10**12
MAX_WIDTH, MAX_LAYERS = 8192, 16

_COUNTS = {
    "steps": (1, MAX_STEPS),
    "n_envs": (1, 10**6),
    "n_steps": (1, 10**6),
    "batch_size": (2, 10**8),
    "n_epochs": (1, 1000),
}
_HIGHEST = {"gamma": 1, "gae_lambda": 1, "learning_rate": 1}


@dataclasses.dataclass(frozen=True)
class Hyperparameters:
    steps: int
    n_envs: int
    n_steps: int
    batch_size: int
    n_epochs: int
    optimizer: str
    learning_rate: float
    weight_decay: float
    gamma: float
    gae_lambda: float
    clip_range: float
    ent_coef: float
    vf_coef: float
    max_grad_norm: float
    shared_layers: list[int]
    actor_layers: list[int]
    critic_layers: list[int]
    bfloat16: bool

    @property
    def rollout(self) -> int:
        return self.n_envs * self.n_steps

    @property
    def rollouts(self) -> int:
        return -(-self.steps // self.rollout)


NAMES = [field.name for field in dataclasses.fields(Hyperparameters)]


def defaults(env_id: str, task: Task) -> dict[str, Any]:
    """The common values, then the game's, then the id's. `options` holds options of the env."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    return tables["common"] | tables.get(task.game.name, {}) | tables.get(env_id, {})


def checked(values: Mapping[str, Any]) -> Hyperparameters:
    for name in values:
        if name not in NAMES:
            raise ValueError(unknown("hyperparameter", name, NAMES))
    chosen = Hyperparameters(**{name: _checked_value(name, values.get(name)) for name in NAMES})
    if chosen.rollout == 1 or chosen.rollout % chosen.batch_size == 1:
        raise ValueError(
            f"n_envs × n_steps = {chosen.rollout} leaves a minibatch of one step with "
            f"batch_size={chosen.batch_size}, and its advantage cannot be normalised"
        )
    return chosen


def _checked_value(name: str, value: Any) -> Any:
    if name in _COUNTS:
        return count(name, value, *_COUNTS[name])
    if name == "optimizer":
        return one_of(name, value, ("muon", "adam"))
    if name == "bfloat16":
        return flag(name, value)
    if name.endswith("_layers"):
        widths = typed_list(name, value)
        if len(widths) > MAX_LAYERS:
            raise ValueError(f"{name} can list at most {MAX_LAYERS} widths")
        return [whole(f"a width in {name}", width, 1, MAX_WIDTH) for width in widths]
    highest = _HIGHEST.get(name, math.inf)
    number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (number and math.isfinite(value) and 0 <= value <= highest):
        span = "of at least 0" if highest == math.inf else f"from 0 to {highest}"
        raise ValueError(f"{name} must be a number {span}, not {shown(value)}")
    return float(value)
