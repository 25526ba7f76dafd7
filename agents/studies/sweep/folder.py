"""A study's folder: what it already holds, and how results land in it."""

import dataclasses
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coop_envs.core.task import make_task
from coop_envs.guards.checks import Refusal
from coop_envs.guards.files import write_file, write_json

from ...catalogue import files_of_spec, pool_of
from ...learners.plan import differences
from ...learners.registry import with_implied
from ...store.folder import locked
from ...store.migrations.studies import adopt_unfinished
from ...store.run import Run
from ...store.study_folder import EVALUATION, INDEX, MEMBERS_PAIRING, digest
from ..stored import (
    FORMAT,
    Evaluation,
    Optimum,
    Pairing,
    evaluation_of,
    membership_of,
    read,
    weights_of,
)
from .jobs import EARLIER, Outcome, Parcel, StudyJob
from .study import Study

_WORK = ".work"  # the lock, and runs that are not finished
_CONFLICTS_SHOWN = 5


def missing_jobs(study: Study) -> list[StudyJob]:
    """The jobs with no result yet. A result that was made another way stops the study."""
    missing, conflicts, out = [], [], study.out
    for job in study.jobs:
        try:
            if not (out / job.path).exists() or not _is_done(_bound(job, out), out):
                missing.append(job)
        except ValueError as error:
            conflicts.append(str(error))
    if len(conflicts) > _CONFLICTS_SHOWN:
        conflicts[_CONFLICTS_SHOWN:] = [f"and {len(conflicts) - _CONFLICTS_SHOWN:,} more"]
    if conflicts:
        raise Refusal(
            f"{study.out} holds results that this study cannot use. Remove them to have them made "
            f"again, give the setting a new name, or choose another folder with --out:\n  "
            + "\n  ".join(conflicts)
        )
    _require_weights([path for job in missing for path in job.waits_for], out)
    return missing


def _require_weights(runs: list[str], out: Path) -> None:
    """Of those among these runs that have been trained."""
    for folder in filter(Path.exists, (out / path for path in dict.fromkeys(runs))):
        if not (run := Run(folder)).has_weights:
            raise Refusal(
                f"crossplay and partners need runs that can be loaded, and {folder} cannot be. "
                f"Let {run.about['algo']} return job.network(...) and remove that run, "
                "or drop those keys"
            )
        if weights_of(run) is None:
            raise Refusal(f"the weights of {folder} were deleted; remove it, to train it again")


def _bound(job: StudyJob, out: Path) -> StudyJob:
    """With the digests and members that the study's own runs among its agents have now."""
    agents = []
    for agent in job.agents:
        if agent.run is not None and (out / agent.run).exists():
            place = membership_of(run := Run(out / agent.run))
            if run.members > 1:
                agent = agent._replace(spec=agent.spec.with_settings(member="all"))
            agent = agent._replace(fingerprint=place.digest if place else None)
        agents.append(agent)
    return dataclasses.replace(job, agents=tuple(agents))


def _is_done(job: StudyJob, out: Path) -> bool:
    path, header = out / job.path, job.result_header()
    if job.kind == "run":
        return _is_judged(job, Run(path))
    if job.kind == "baseline":
        return _is_whole(job, read(Evaluation, path), path)
    stored: Any = read(Optimum if job.kind == "optimum" else Pairing, path)
    if job.kind == "pairing":
        runs = [Run(out / run) for run in job.needs if (out / run).exists()]
        if stored.runs != header["runs"] or not stored.is_of(runs):
            return False  # it is of runs that are gone
    _same(path, dict(stored), header)
    return True


def _is_judged(job: StudyJob, run: Run) -> bool:
    if gone := [agent.run for agent in job.agents if agent.run and not agent.fingerprint]:
        raise Refusal(f"{run.folder} was trained with {gone[0]}, which is gone")
    if not run.finished or (place := membership_of(run)) is None:
        raise Refusal(f"{run.folder} is not a finished run of a study")
    study = place.model_dump(include={"task", "setting", "partners"})
    _same(run.folder, with_implied(run.about) | {"study": study}, job.run_header())
    _same_code(run.folder, place.code, job)
    done = []
    for member in run.each_member():
        stored = evaluation_of(member, place)
        done.append(stored is not None and _is_whole(job, stored, member.own_folder / EVALUATION))
    if job.crossplay and run.members > 1:
        path = run.folder / MEMBERS_PAIRING
        pairing = read(Pairing, path) if path.exists() else None
        found = pairing and (pairing.runs[0], pairing.deals._asdict())
        done.append(found == (place.digest, job.deals))
    if not all(done) and weights_of(run) is None:
        raise Refusal(f"{run.folder} lacks a result that the study asks for, and has no weights")
    return all(done)


def _is_whole(job: StudyJob, stored: Evaluation, path: Path) -> bool:
    _same(path, dict(stored), job.result_header())
    _same_code(path, stored.code, job)
    taken = [name for name in job.tests if getattr(stored, name)]
    for name in taken:
        _same(path, getattr(stored, name).test, job.tests[name])
    return len(taken) == len(job.tests)


def _same_code(path: Path, stored: Mapping[str, str], job: StudyJob) -> None:
    if edited := [name for name, then in stored.items() if job.code.get(name) != then]:
        raise Refusal(f"{path} was made before the code of {edited[0]} was changed")


def _same(path: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    if found := differences(stored, wanted):
        raise Refusal(f"{path} was made with {', '.join(found)}")


def traceback_path(job: StudyJob, out: Path) -> Path:
    return out / f"{job.path.removesuffix('.json')}.traceback.txt"


@contextmanager
def held(study: Study) -> Iterator[None]:
    """Keep other sweeps out of the folder, and find out now whether it can be written."""
    with locked(study.out, f"{_WORK}/lock", "sweep"):
        write_file(study.out / _WORK / ".gitignore", "*\n")
        yield


def write_index(study: Study) -> None:
    """The study's own order of things, for reports to keep; and the defaults that it runs with."""
    index = {
        "format": FORMAT,
        "study": study.name.encode(errors="replace").decode(),  # a file's name need not be text
        "tasks": list(dict.fromkeys(job.task for job in study.jobs)),
        "teams": list(dict.fromkeys(job.name for job in study.jobs if job.kind != "optimum")),
        "defaults": study.defaults.by_id,
        "versions": study.defaults.versions,
    }
    write_json(study.out / INDEX, index)


def pack(job: StudyJob, out: Path, local: bool) -> Parcel:
    _require_weights(job.waits_for, out)
    job, workshop = _bound(job, out), None
    if job.kind == "run" and (out / job.path).exists():
        return Parcel(job, files_in(out / job.path, "run/"))
    if job.kind == "run" and local:
        workshop = _workshop(job, out).resolve()
        task = make_task(job.id, job.training["options"])
        partners = [one.text for agent in job.agents for one in pool_of(agent.spec, task)]
        adopt_unfinished(workshop, job.run_header(), partners, job.code)
    files = {
        f"{number}/{name}": content
        for number, agent in enumerate(job.agents + job.given)
        for name, content in files_of_spec(agent.spec).items()
    }
    if job.kind == "baseline" and (out / job.path).exists():
        files[EARLIER] = (out / job.path).read_bytes()
    return Parcel(job, files, workshop)


def land(job: StudyJob, outcome: Outcome, out: Path) -> None:
    """Put a result in its place, whole or not at all; or the traceback of a failure beside it."""
    traceback_path(job, out).unlink(missing_ok=True)
    if outcome.error is None or outcome.traceback is not None:
        (out / job.path).parent.mkdir(parents=True, exist_ok=True)
    if outcome.traceback is not None:
        write_file(traceback_path(job, out), outcome.traceback)
    elif outcome.files and (out / job.path).exists():
        write_files(out / job.path, outcome.files)
    elif outcome.files:
        draft = out / _WORK / "landing"
        shutil.rmtree(draft, ignore_errors=True)
        write_files(draft, outcome.files)
        draft.rename(out / job.path)
        shutil.rmtree(_workshop(job, out), ignore_errors=True)
    elif outcome.error is None:
        write_json(out / job.path, outcome.result)


def _workshop(job: StudyJob, out: Path) -> Path:
    # Named after all of its settings, so that only the very same run ever resumes in it.
    return out / _WORK / digest([_bound(job, out).run_header(), job.code])


def files_in(folder: Path, prefix: str = "") -> dict[str, bytes]:
    paths = [path for path in folder.rglob("[!.]*") if path.is_file()]
    return {prefix + path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        if not (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
            raise Refusal(f"{name!r} was sent, which is not part of a run")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, content)
