"""What a worker does with a job. It reads nothing but the parcel, and sends everything back."""

import json
import tempfile
import threading
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coop_envs.apis.policy import Policy
from coop_envs.core.task import make_task

from ..console.extras import require
from ..evaluation.play import evaluate
from ..policies.search.solver import solve
from ..runs.run import ABOUT
from ..runs.study_folder import pack_wins
from .jobs import Job, Outcome, Parcel

# Torch's threads and random state belong to the process, so a worker's threads take turns.
_ONE_AT_A_TIME = threading.Lock()


def work(parcel: Parcel) -> Outcome:
    with _ONE_AT_A_TIME, warnings.catch_warnings(record=True) as caught:
        try:
            with tempfile.TemporaryDirectory(prefix="coop-job-") as scratch:
                result, files = _do(parcel, Path(scratch))
        except (Exception, SystemExit) as error:
            kind = "" if type(error) is ValueError else f"{type(error).__name__}: "
            return Outcome(error=f"{kind}{error}")
    notes = tuple(dict.fromkeys(str(warning.message) for warning in caught))
    return Outcome(parcel.job.result_header() | result, files, notes)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _do(parcel: Parcel, scratch: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    job = parcel.job
    if job.kind == "optimum":
        return {"value": solve(job.id, **job.options).value}, {}
    if job.kind == "baseline":
        team = _agents(parcel, scratch, job.options, job.deals["seed"], job.threads)
        return _evaluated(job, team), {}
    if parcel.trained:
        write_files(scratch, parcel.trained)
        return _evaluated(job, scratch), {}
    folder = Path(parcel.workshop or scratch / "run")
    files = _trained(job, folder, _agents(parcel, scratch, job.training["options"]))
    return _evaluated(job, folder), files


def _agents(
    parcel: Parcel, scratch: Path, options: Mapping[str, Any], seed: int = 0, threads: int = 1
) -> list[Policy]:
    task, policies = make_task(parcel.job.id, options), []
    for number, (spec, files) in enumerate(zip(parcel.job.agents, parcel.agent_files, strict=True)):
        write_files(scratch / str(number), files)
        policies += spec.policies(task, scratch / str(number), seed, threads)
    return policies


def _trained(job: Job, folder: Path, partners: list[Policy]) -> dict[str, bytes]:
    require("train")
    from ..training.trainer import train

    run = train(
        job.id,
        seed=job.training["seed"],
        out=folder,
        hyperparameters=job.training["hyperparameters"],
        partners=partners,
        resume=True,
        threads=job.threads,
        **job.training["options"],
    )
    paths = [path for path in folder.rglob("[!.]*") if path.is_file()]
    about = json.dumps(run.about | {"study": job.run_header()["study"]}, indent=2) + "\n"
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    return files | {ABOUT: about.encode()}


def _evaluated(job: Job, team: Any) -> dict[str, Any]:
    result = evaluate(job.id, team, **job.deals, **job.options)
    figures = {key: value for key, value in result.summary().items() if key != "team"}
    return figures | {"won": pack_wins(result.rows["won"])}
