"""Doing what a study is missing: jobs go to Dask, and their results land as they come."""

import itertools
import queue
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from coop_envs.guards.checks import Refusal, flag, whole

from ...console.extras import require
from ...console.output import tell
from ...console.tables import Number
from ...learners.registry import LEARNERS
from . import folder
from .jobs import Outcome, Parcel, StudyJob
from .modules import sources_for
from .study import Study
from .work import work

MAX_WORKERS = 1024
_LOOK_SECONDS = 1  # between looks at the cluster's workers
_LOOKS_TO_REMIND = 60


def sweep(
    file: str | Path,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
) -> dict[str, Any]:
    """Do whatever a study is missing, and return what `coop sweep --json` prints.

    Args:
        file: The study, as TOML.
        out: The results' folder; by default the study's `out`, or `runs/NAME`.
        workers: How many to start on this machine; by default, as many as fit its cores.
        scheduler: The address of a Dask cluster to use instead.
        dry_run: Only check the study, and list its `jobs`.

    Returns:
        `out`; how many jobs were `done` and `done_before`; and by the paths of the jobs that
        failed, the causes under `failed` and the files of their `tracebacks`.
    """
    study = Study(file, out)
    missing = {job.path for job in folder.missing_jobs(study)}
    tell(f"{study.name}: {len(missing):,} of {len(study.jobs):,} jobs to do, in {study.out}")
    if flag("dry_run", dry_run):
        jobs = [_described(job) | {"done": job.path not in missing} for job in study.jobs]
        return {"out": str(study.out), "jobs": jobs}
    done, failed, tracebacks = 0, {}, {}
    with closing(run_study(study, workers, scheduler)) as outcomes:
        for job, outcome in outcomes:
            if outcome.error is None:
                figure = "value" if job.kind == "optimum" else "win_rate"
                done, text = done + 1, f"win rate {Number.of(outcome.result, figure)}"
                if (score := outcome.result.get("mean_score")) is not None:
                    text += f", mean score {score:.2f}"
            else:
                failed[job.path], text = outcome.error, f"failed: {outcome.error}"
            if outcome.traceback is not None:
                tracebacks[job.path] = str(folder.traceback_path(job, study.out))
            tell(f"[{len(missing) - done - len(failed):,} left] {job.path}: {text}")
            for note in outcome.notes:
                tell(f"note: {job.path}: {note}")
    counts = {"done": done, "done_before": len(study.jobs) - done - len(failed)}
    return {"out": str(study.out), **counts, "failed": failed, "tracebacks": tracebacks}


def _described(job: StudyJob) -> dict[str, Any]:
    steps = job.training["hyperparameters"]["steps"] if job.training else None
    sizes = {"steps": steps, "games": job.deals.get("games")}
    return {"path": job.path, "kind": job.kind, "algo": job.training.get("algo"), **sizes}


def run_study(
    study: Study, workers: int | None = None, scheduler: str | None = None
) -> Generator[tuple[StudyJob, Outcome], None, None]:
    """Yield each job that was missing as it ends. A failed one's outcome has an `error`."""
    if workers is not None:
        whole("workers", workers, 1, MAX_WORKERS)
        if scheduler is not None:
            raise Refusal("--workers starts workers here, so it cannot go with --scheduler")
    with folder.held(study):
        jobs = folder.missing_jobs(study)
        folder.write_index(study)
        if not jobs:
            return
        require("cluster")
        from dask.system import CPU_COUNT

        from .cluster import local_client, remote_client

        if scheduler is None and any(job.training.get("algo") in LEARNERS for job in jobs):
            require("train")
        workers = min(workers or max(CPU_COUNT // study.file.threads, 1), len(jobs))
        sources = {} if scheduler is None else sources_for(study.home, jobs)

        def parcel_of(job: StudyJob) -> Parcel:
            parcel = folder.pack(job, study.out, local=scheduler is None)
            home = study.home.resolve() if scheduler is None else None
            return parcel._replace(files=parcel.files | sources, home=home)

        with local_client(workers) if scheduler is None else remote_client(scheduler) as client:
            for job, outcome in _outcomes(client, jobs, parcel_of):
                folder.land(job, outcome, study.out)
                yield job, outcome


def _outcomes(
    client: Any, waiting: list[StudyJob], parcel_of: Callable[[StudyJob], Parcel]
) -> Iterator[tuple[StudyJob, Outcome]]:
    """A job is sent once the runs that it waits for have ended. Those come before it in a study."""
    unfinished = {job.path for job in waiting}
    failed: set[str] = set()
    sent: dict[Any, StudyJob] = {}
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
    while waiting or sent:
        ready = [job for job in waiting if unfinished.isdisjoint(job.waits_for)]
        waiting = [job for job in waiting if not unfinished.isdisjoint(job.waits_for)]
        outcomes = []
        for job in ready:
            try:
                if broken := failed.intersection(job.needs):
                    raise Refusal(f"its partner {min(broken)} failed")
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")  # partners' weights
                    future = client.submit(work, parcel_of(job), pure=False)
                sent[future] = job
                future.add_done_callback(ended.put)
            except (OSError, ValueError) as error:
                outcomes.append((job, Outcome(error=str(error))))
        if not outcomes:
            future = _next_of(ended, client)
            outcomes.append((sent.pop(future), _outcome_of(future)))
        for job, outcome in outcomes:
            unfinished.remove(job.path)
            if outcome.error is not None:
                failed.add(job.path)
            yield job, outcome


def _next_of(ended: queue.SimpleQueue[Any], client: Any) -> Any:
    """Meanwhile say so if the cluster has no workers: Dask would only wait."""
    looks_without = itertools.count()
    while True:
        try:
            return ended.get(timeout=_LOOK_SECONDS)
        except queue.Empty:
            if client.status != "running" or client.nthreads():
                looks_without = itertools.count()
            elif next(looks_without) % _LOOKS_TO_REMIND == 0:
                tell(
                    "note: the cluster has no workers; the sweep waits until some join. "
                    "Ctrl-C stops it, and keeps the jobs that finished"
                )


def _outcome_of(future: Any) -> Outcome:
    from distributed import KilledWorker

    if future.cancelled():
        raise ConnectionError("the scheduler is gone; the jobs that finished are kept")
    try:
        return future.result()
    except KilledWorker as error:
        return Outcome(error=f"{error.allowed_failures + 1} workers died doing it")
    except Exception as error:  # as when a worker lacks this package
        return Outcome(error=f"{type(error).__name__}: {error}")
    finally:
        future.release()
