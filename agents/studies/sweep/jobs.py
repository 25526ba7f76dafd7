"""The units of a study's work. A job is plain data, and says all that its result depends on."""

import dataclasses
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ...policies.spec import NAME, Kind, Spec, join_spec

EARLIER = "earlier.json"  # in a parcel: a baseline's result, which lacks one of the job's tests


class StudyAgent(NamedTuple):
    spec: Spec
    name: str  # with only the settings that the study gives
    fingerprint: str | None = None  # of its weights
    run: str | None = None  # the path of one of the study's runs, which has none until it is made

    @property
    def identity(self) -> str:
        return f"{self.name} ({self.fingerprint})" if self.fingerprint else self.name

    @classmethod
    def of_run(cls, path: str, folder: Path, **settings: Any) -> "StudyAgent":
        name = join_spec(path, settings)
        return cls(Spec(Kind.RUN, path, settings, name, {NAME: folder}), name, run=path)


@dataclasses.dataclass(frozen=True)
class StudyJob:
    kind: Literal["run", "baseline", "optimum", "pairing"]
    path: str  # of its result, within the study's folder
    task: str
    name: str  # of the setting or baseline
    id: str
    options: dict[str, Any]
    threads: int
    deals: dict[str, Any] = dataclasses.field(default_factory=dict)  # games, seed and split
    agents: tuple[StudyAgent, ...] = ()  # a baseline's team, a run's partners, or a pairing's two
    training: dict[str, Any] = dataclasses.field(default_factory=dict)  # as in `run.json`
    device: str = "cpu"  # to train on. A finished run is kept whatever it was
    validation_games: int | None = None  # a finished run is kept whatever this was, too
    tests: dict[str, Any] = dataclasses.field(default_factory=dict)  # the protocols of its `TESTS`
    given: tuple[StudyAgent, ...] = ()  # its strangers, unless they are shipped ones
    crossplay: bool = False  # whether a run's members also play with each other
    code: dict[str, str] = dataclasses.field(default_factory=dict)  # digests, by import or by spec
    after: str | None = None  # the run that goes first, to show that its learner's can be loaded

    @property
    def imports(self) -> list[str]:
        """The other keys of `code` are specs, with a digest of their settings and those files."""
        return [name for name in self.code if "@" not in name]

    @property
    def needs(self) -> list[str]:
        return [agent.run for agent in self.agents if agent.run is not None]

    @property
    def waits_for(self) -> list[str]:
        return self.needs if self.after is None else [*self.needs, self.after]

    def result_header(self) -> dict[str, Any]:
        """The start of its result file: what was measured, and how."""
        header = {key: getattr(self, key) for key in ("task", "name", "id", "options")}
        if self.kind in ("baseline", "pairing"):
            header["agents"] = [agent.identity for agent in self.agents]
        if self.kind == "pairing":
            header["runs"] = [agent.fingerprint for agent in self.agents]
        return header | self.deals

    def run_header(self) -> dict[str, Any]:
        """What a run's `run.json` must say to be this job's."""
        partners = [agent.identity for agent in self.agents]
        study = {"task": self.task, "setting": self.name, "partners": partners}
        return {"id": self.id, **self.training, "threads": self.threads, "study": study}


class Parcel(NamedTuple):
    """A job with the files that it reads, for a worker that shares none."""

    job: StudyJob
    files: dict[str, bytes]  # in folders: one an agent, `sources`, and `run` if it is trained
    workshop: Path | None = None  # on this machine: a folder to train and resume in
    home: Path | None = None  # on this machine: the study's folder, to import from


@dataclasses.dataclass(frozen=True)
class Outcome:
    result: dict[str, Any] = dataclasses.field(default_factory=dict)
    files: dict[str, bytes] = dataclasses.field(default_factory=dict)  # for a run's folder
    notes: tuple[str, ...] = ()
    error: str | None = None
    traceback: str | None = None  # of an error that is not one of the package's refusals
