"""A study's folder: what it already holds, and how results land in it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from coop_envs.guards.files import write_file, write_json

from ..runs.run import ABOUT, POLICY, Run
from ..runs.study_folder import EVALUATION, FORMAT, INDEX, read_evaluation, read_index, read_optimum
from ..training.plan import differences
from .jobs import Job, Outcome, Parcel
from .study import Study

_WORK = ".work"  # the lock, and runs that are not finished
_CONFLICTS_SHOWN = 5


def missing_jobs(study: Study) -> list[Job]:
    """The jobs with no result yet. A result that was made another way stops the study."""
    if (study.out / INDEX).exists():
        read_index(study.out / INDEX)
    missing, conflicts = [], []
    for job in study.jobs:
        try:
            if not _is_done(job, study.out):
                missing.append(job)
        except ValueError as error:
            conflicts.append(f"\n  {error}")
    if conflicts:
        more = len(conflicts) - _CONFLICTS_SHOWN
        raise ValueError(
            f"{study.out} holds results that this study cannot use. Remove them to have them made "
            f"again, give the setting a new name, or choose another folder with --out:"
            + "".join(conflicts[:_CONFLICTS_SHOWN])
            + f"\n  and {more:,} more" * (more > 0)
        )
    return missing


def _is_done(job: Job, out: Path) -> bool:
    path = out / job.path
    if job.kind == "run" and path.exists():
        run = Run(path)
        _same(path, run.about, job.run_header())
        if not run.finished:
            raise ValueError(f"{path} is not finished")
    if not (path := result_path(job, out)).exists():
        return False
    read = read_optimum if job.kind == "optimum" else read_evaluation
    _same(path, read(path), job.result_header())
    return True


def _same(path: Path, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
    if found := differences(stored, wanted):
        raise ValueError(f"{path} was made with {', '.join(found)}")


def result_path(job: Job, out: Path) -> Path:
    return out / job.path / EVALUATION if job.kind == "run" else out / job.path


@contextmanager
def held(study: Study) -> Iterator[None]:
    """Keep other sweeps out of the folder, and find out now whether it can be written."""
    lock = FileLock(study.out / _WORK / "lock", timeout=0)
    try:
        (study.out / _WORK).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise ValueError(f"{study.out} is being written by another sweep") from None
    except OSError as error:
        raise OSError(error.errno, f"cannot write to {study.out}: {error.strerror}") from None
    try:
        write_file(study.out / _WORK / ".gitignore", "*\n")
        yield
    finally:
        lock.release()


def write_index(study: Study) -> None:
    """The study's own order of things, for reports to keep."""
    tasks = list(dict.fromkeys(job.task for job in study.jobs))
    teams = list(dict.fromkeys(job.name for job in study.jobs if job.kind != "optimum"))
    index = {"format": FORMAT, "study": study.name, "tasks": tasks, "teams": teams}
    write_json(study.out / INDEX, index)


def pack(job: Job, out: Path, local: bool) -> Parcel:
    folder = out / job.path
    if job.kind == "run" and folder.exists():
        return Parcel(job, [], {n: (folder / n).read_bytes() for n in (ABOUT, POLICY)}, None)
    workshop = str(_workshop(job, out).resolve()) if local and job.kind == "run" else None
    return Parcel(job, [spec.files() for spec in job.agents], {}, workshop)


def land(job: Job, outcome: Outcome, out: Path) -> None:
    """Put a result in its place, whole or not at all."""
    path = out / job.path
    path.parent.mkdir(parents=True, exist_ok=True)
    if not outcome.files:
        write_json(result_path(job, out), outcome.result)
        return
    draft = out / _WORK / "landing"
    shutil.rmtree(draft, ignore_errors=True)
    for name, content in outcome.files.items():
        file = Path(os.path.normpath(draft / name))
        if not file.is_relative_to(os.path.normpath(draft)):
            raise ValueError(f"the worker sent {name!r}, which is not part of a run")
        file.parent.mkdir(parents=True, exist_ok=True)
        write_file(file, content)
    write_json(draft / EVALUATION, outcome.result)
    draft.rename(path)
    shutil.rmtree(_workshop(job, out), ignore_errors=True)


def _workshop(job: Job, out: Path) -> Path:
    # Named after all of its settings, so that only the very same run ever resumes in it.
    return out / _WORK / f"run-{job.version}"
