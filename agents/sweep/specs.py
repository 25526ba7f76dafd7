"""The agents that a study names: checked here, and carried to workers that share no files."""

import dataclasses
from pathlib import Path
from typing import Any

from coop_envs.apis.policy import Policy
from coop_envs.core.task import Task
from coop_envs.guards.checks import shown

from ..policies.names import AGENTS
from ..policies.pretrained import pretrained_file
from ..policies.specs import policy_for, split_spec
from ..runs.run import ABOUT, POLICY, SNAPSHOTS, Run
from ..runs.study_folder import digest


@dataclasses.dataclass(frozen=True)
class Spec:
    name: str
    settings: dict[str, Any]
    folder: Path | None = None  # of a run, on the machine that has the study
    version: str | None = None  # changes when the weights behind the name do

    def __str__(self) -> str:
        return self.name + "".join(f"@{key}={value}" for key, value in self.settings.items())

    def identity(self) -> str:
        return str(self) if self.version is None else f"{self} ({self.version})"

    def each_step(self, folder: Path) -> list["Spec"]:
        if self.settings.get("step") != "all":
            return [self]
        settings = [self.settings | {"step": step} for step in Run(folder).snapshots()]
        if not settings:
            raise ValueError(f"{folder} has no checkpoints")
        return [dataclasses.replace(self, settings=each) for each in settings]

    def files(self) -> dict[str, bytes]:
        """As much of its run as it takes to play."""
        if self.folder is None:
            return {}
        run = Run(self.folder)
        paths = run.snapshots().values() if "step" in self.settings or not run.finished else ()
        names = [ABOUT, *[POLICY] * run.finished, *(f"{SNAPSHOTS}/{path.name}" for path in paths)]
        return {name: (self.folder / name).read_bytes() for name in names}

    def policies(self, task: Task, folder: Path, seed: int = 0, threads: int = 1) -> list[Policy]:
        """Loaded from a copy of its files in `folder`, and named as the study names them."""
        if self.folder is None:
            return [policy_for(str(self), task, seed, threads)]
        policies = []
        for spec in self.each_step(folder):
            policy: Any = policy_for(str(dataclasses.replace(spec, name=str(folder))), task, seed)
            policy.name = str(spec)
            policies.append(policy)
        return policies


def checked_spec(text: Any, task: Task, home: Path) -> Spec:
    """A run folder is found from `home`, the study's own folder."""
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f'an agent is a spec such as "scripted", not {shown(text)}')
    name, settings = split_spec(text)
    if name == "pretrained":
        policy_for(text, task)
        return Spec(name, settings, version=digest(pretrained_file(task).read_bytes()))
    if name in AGENTS or not (home / name).is_dir():
        if name not in AGENTS and Path(name).is_dir():
            raise ValueError(f"there is no {home / name}: paths start at the study's folder")
        policy_for(text, task)
        return Spec(name, settings)
    spec = Spec(name, settings, (home / name).resolve())
    spec.policies(task, home / name)
    weights = [digest(content) for file, content in spec.files().items() if file != ABOUT]
    return dataclasses.replace(spec, version=digest(weights))
