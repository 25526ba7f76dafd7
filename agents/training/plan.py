"""The checked settings of a run. Needs no torch, so a study can check all of its runs first."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any

from coop_envs.apis.policy import name_of
from coop_envs.core.task import Task, make_task
from coop_envs.guards.checks import whole
from coop_envs.registration import known_id

from ..policies.specs import split_spec
from ..runs.run import Run
from . import hyperparameters

DEFAULT_ID = "FrostyParade-v0"


@dataclasses.dataclass(frozen=True)
class Plan:
    id: str
    task: Task
    hyperparameters: hyperparameters.Hyperparameters
    seed: int
    partners: list[Any]
    init: str | None

    def settings(self) -> dict[str, Any]:
        """What makes this run this run, as it stands in `run.json`."""
        return {
            "id": self.id,
            "options": self.task.options,
            "hyperparameters": dataclasses.asdict(self.hyperparameters),
            "seed": self.seed,
            "partners": [p if isinstance(p, str) else name_of(p) for p in self.partners],
            "init": self.init,
        }


def make_plan(
    env_id: str | None = None,
    options: Mapping[str, Any] | None = None,
    changes: Mapping[str, Any] | None = None,
    seed: int | None = None,
    partners: Sequence[Any] | None = None,
    init: str | os.PathLike[str] | None = None,
    saved: Run | None = None,
) -> Plan:
    """What is not given comes from the `saved` run, or else from the defaults."""
    before = saved.about if saved else {}
    env_id = known_id(env_id or before.get("id", DEFAULT_ID))
    values = hyperparameters.defaults(env_id, make_task(env_id, options or {}))
    task = make_task(env_id, {**values.pop("options"), **(options or {})})
    if (
        saved
        and env_id == before["id"]
        and all(task.options.get(name, "") == before["options"].get(name) for name in options or {})
    ):
        task = make_task(env_id, before["options"])
    if isinstance(partners, str | os.PathLike) or callable(partners):
        partners = [partners]
    plan = Plan(
        env_id,
        task,
        hyperparameters.checked({**values, **before.get("hyperparameters", {}), **(changes or {})}),
        whole("seed", before.get("seed", 0) if seed is None else seed, 0),
        [each for partner in partners or before.get("partners", []) for each in _expanded(partner)],
        before.get("init") if init is None else os.fspath(init),
    )
    if saved and (found := differences(before, plan.settings())):
        raise ValueError(f"{saved.folder} was started with other settings: {', '.join(found)}")
    return plan


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    found = []
    for name, value in now.items():
        old = before.get(name)
        if isinstance(value, dict) and isinstance(old, dict):
            found += differences(old, dict.fromkeys(old) | value)
        elif old != value:
            found.append(f"{name}={old} (now {value})")
    return found


def _expanded(partner: Any) -> list[Any]:
    """`RUN@step=all` stands for each checkpoint of that run."""
    if not isinstance(partner, str | os.PathLike):
        return [partner]
    spec = os.fspath(partner)
    name, settings = split_spec(spec)
    if settings.get("step") != "all":
        return [spec]
    others = "".join(f"@{key}={value}" for key, value in settings.items() if key != "step")
    return [f"{name}@step={steps}{others}" for steps in Run(name).snapshots()]
