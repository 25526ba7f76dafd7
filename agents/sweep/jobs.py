"""The units of a study's work. A job is plain data, and says all that its result depends on."""

import dataclasses
from typing import Any, Literal

from ..runs.study_folder import FORMAT, digest
from .specs import Spec


@dataclasses.dataclass(frozen=True)
class Job:
    kind: Literal["run", "baseline", "optimum"]
    path: str  # of its result, within the sweep's folder
    task: str
    name: str  # of the setting or baseline
    id: str
    options: dict[str, Any]
    threads: int
    deals: dict[str, Any] = dataclasses.field(default_factory=dict)  # games, seed and split
    agents: tuple[Spec, ...] = ()  # a baseline's team, or a run's partners
    training: dict[str, Any] = dataclasses.field(default_factory=dict)
    needs: tuple[str, ...] = ()  # the paths of the study's runs among its partners

    def result_header(self) -> dict[str, Any]:
        """The start of its result file: what was measured, and how."""
        header = {"format": FORMAT, "task": self.task, "name": self.name, "id": self.id}
        header |= {"options": self.options, **self.deals}
        if self.kind == "baseline":
            header["agents"] = [spec.identity() for spec in self.agents]
        return header

    def run_header(self) -> dict[str, Any]:
        """What a run's `run.json` must say to be this job's."""
        partners = [spec.identity() for spec in self.agents]
        study = {"task": self.task, "setting": self.name, "partners": partners}
        return {"id": self.id, **self.training, "threads": self.threads, "study": study}

    @property
    def version(self) -> str:
        return digest(self.run_header())


@dataclasses.dataclass(frozen=True)
class Parcel:
    """A job with the files that it reads."""

    job: Job
    agent_files: list[dict[str, bytes]]
    trained: dict[str, bytes]  # its run, if only the evaluation is missing
    workshop: str | None  # a folder that outlasts the worker, to train and resume in


@dataclasses.dataclass(frozen=True)
class Outcome:
    result: dict[str, Any] = dataclasses.field(default_factory=dict)
    files: dict[str, bytes] = dataclasses.field(default_factory=dict)  # a new run's folder
    notes: tuple[str, ...] = ()
    error: str | None = None
