"""What a worker does with a job. It reads nothing but the parcel, and sends everything back."""

import functools
import itertools
import multiprocessing
import shutil
import tempfile
import threading
import traceback
import warnings
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.apis.policy import Player, Policy
from coop_envs.core.task import Task, make_task
from coop_envs.guards.checks import Refusal
from coop_envs.guards.files import read_json, write_json

from ...catalogue import each_spec, policy_for, pool_of
from ...deals import Deals
from ...evaluation.benchmark import TRACKS, Track
from ...evaluation.play import play_games
from ...evaluation.protocol import in_each_seat, play_lineups
from ...evaluation.result import Result
from ...evaluation.strangers import RatedPartner, rated_partners, with_each
from ...evaluation.teams import counts_of, seat_team
from ...learners.trainer import train
from ...policies.search.solver import solve
from ...policies.sources import source_digest
from ...policies.user_code import is_refusal, original
from ...store.packing import pack, pack_wins
from ...store.run import ABOUT, Run
from ...store.study_folder import EVALUATION, MEMBERS_PAIRING, digest
from ..stored import (
    FORMAT,
    SCORE,
    TESTS,
    TOTAL,
    Evaluation,
    WithPartner,
    evaluation_of,
    membership_of,
    read,
    require_room,
    weights_of,
)
from .folder import files_in, write_files
from .jobs import EARLIER, Outcome, Parcel, StudyAgent, StudyJob
from .modules import borrowed, importable

# Torch's threads and random state belong to the process, so a worker's threads take turns.
_ONE_AT_A_TIME = threading.Lock()


def work(parcel: Parcel) -> Outcome:
    # Dask starts its workers as daemons, by "spawn". A learner starts processes as it would alone.
    multiprocessing.current_process().daemon = False
    multiprocessing.set_start_method(None, force=True)
    with (
        _ONE_AT_A_TIME,
        warnings.catch_warnings(record=True) as caught,
        tempfile.TemporaryDirectory(prefix="coop-job-") as scratch,
    ):
        write_files(Path(scratch), parcel.files)
        with importable(parcel.home) if parcel.home else borrowed(Path(scratch, "sources")):
            try:
                result, files = _do(parcel.job, Path(scratch), parcel.workshop)
            except (Exception, SystemExit) as error:
                return _failure(error)  # while the sources are there for a traceback to quote
    notes = tuple(dict.fromkeys(str(warning.message) for warning in caught))
    return Outcome(result, files, notes)


def _failure(error: BaseException) -> Outcome:
    if is_refusal(error):
        return Outcome(error=str(error))
    bug = original(error)
    lines = traceback.format_exception(bug)
    return Outcome(error=f"{type(bug).__name__}: {bug}", traceback="".join(lines))


def _do(
    job: StudyJob, scratch: Path, workshop: Path | None
) -> tuple[dict[str, Any], dict[str, bytes]]:
    for name in job.imports:
        if source_digest(name) != job.code[name]:
            raise Refusal(f"the worker has other code for {name} than the sweep began with")
    task = make_task(job.id, job.options)
    if job.kind == "optimum":
        return _stored(job, {"value": solve(job.id, **job.options).value}), {}
    if job.kind == "pairing":
        pairs = list(itertools.product(*map(enumerate, _pools(job, scratch, task))))
        return _stored(job, _paired(job, task, pairs)), {}
    judge = functools.partial(_judged, job, task, _strangers(job, task, scratch))
    if job.kind == "baseline":
        team = [pool[0] for pool in _pools(job, scratch, task)]
        earlier = read(Evaluation, scratch / EARLIER) if (scratch / EARLIER).exists() else None
        return _stored(job, {"code": job.code} | judge(team, earlier)), {}
    if (folder := scratch / "run").exists():
        run, before = Run(folder), files_in(folder)
    else:
        pools = _pools(job, scratch, make_task(job.id, job.training["options"]))
        run, before = _trained(job, workshop or folder, list(itertools.chain(*pools))), {}
    _judge_members(job, task, run, judge)
    shown = {"win_rate", "ci95", "mean_score"}
    result = read(Evaluation, run.folder / EVALUATION).model_dump(include=shown)
    return result, dict(files_in(run.folder).items() - before.items())


def _stored(job: StudyJob, figures: dict[str, Any]) -> dict[str, Any]:
    return {"format": FORMAT, **job.result_header(), **figures}


def _pools(job: StudyJob, scratch: Path, task: Task) -> list[list[Policy]]:
    """For each of the job's agents, the policies that it stands for."""
    seed, threads = (0, 1) if job.kind == "run" else (job.deals["seed"], job.threads)
    specs = [agent.spec.moved_to(scratch / str(number)) for number, agent in enumerate(job.agents)]
    return [[policy_for(one, task, seed, threads) for one in pool_of(spec, task)] for spec in specs]


def _strangers(job: StudyJob, task: Task, scratch: Path) -> list[RatedPartner]:
    if (test := job.tests.get("strangers")) is None:
        return []
    players = [
        Player(policy_for(one, task, job.deals["seed"]), one.text)
        for number, agent in enumerate(job.given, len(job.agents))
        for one in each_spec(agent.spec.moved_to(scratch / str(number)), task)
    ]
    return rated_partners(task, players or None, _deals(test), test["match"])


def _deals(given: Mapping[str, Any]) -> Deals:
    return Deals(given["games"], given["seed"], given["split"])


def _trained(job: StudyJob, folder: Path, partners: list[Policy]) -> Run:
    if (folder / ABOUT).exists() and (before := Run(folder)).finished and not before.has_weights:
        shutil.rmtree(folder)  # its policy was lost with the process that had trained it
    own = {key: value for key, value in job.training.items() if key != "options"}
    own |= {"out": folder, "partners": partners, "resume": True, "threads": job.threads}
    own |= {"device": job.device, "validation_games": job.validation_games}
    if job.device in ("cuda", "auto") and find_spec("torch"):
        _take_own_gpu()
    run = train(job.id, **own, test=False, **job.training["options"])
    for member in run.each_member():
        (member.own_folder / EVALUATION).unlink(missing_ok=True)  # of an attempt that was stopped
    header, made_of = job.run_header(), {"weights": weights_of(run), "code": job.code}
    content = digest([header, made_of, run.curve()])
    run.about["study"] = {"format": FORMAT, **header["study"], "digest": content, **made_of}
    write_json(folder / ABOUT, read_json(folder / ABOUT) | {"study": run.about["study"]})
    return run


def _take_own_gpu() -> None:
    """A sweep's own workers are numbered, and take the GPUs in turn. Others use their first."""
    import torch
    from distributed import get_worker

    if isinstance(number := get_worker().name, int) and torch.cuda.is_available():
        torch.cuda.set_device(number % torch.cuda.device_count())


def _judge_members(job: StudyJob, task: Task, run: Run, judge: Callable[..., Any]) -> None:
    """Write what a run's members lack of their evaluations, and their cross-play."""
    place: Any = membership_of(run)
    policies = []
    for number, member in enumerate(run.each_member()):
        settings = {"member": number} if number else {}
        spec = StudyAgent.of_run(job.path, run.folder, **settings).spec
        policies.append(policy_for(spec if run.has_weights else member, task))
        stored = evaluation_of(member, place)
        if stored is None or not all(getattr(stored, name) for name in job.tests):
            result = {"runs": [place.digest], "member": number} | judge(policies[-1:], stored)
            write_json(member.own_folder / EVALUATION, _stored(job, result))
    if job.crossplay and len(policies) > 1:
        result = _paired(job, task, list(itertools.combinations(enumerate(policies), 2)))
        result["runs"] = [place.digest] * 2
        write_json(run.folder / MEMBERS_PAIRING, _stored(job, result))


def _judged(
    job: StudyJob, task: Task, strangers: list[RatedPartner], team: list[Policy], earlier: Any
) -> dict[str, Any]:
    """A team's own games, the tests of any `earlier` evaluation, and the job's other tests."""
    players = seat_team(team, task)
    figures = _packed(play_games(task, players, Deals(**job.deals)))
    if earlier:
        figures |= earlier.model_dump(include=set(TESTS), exclude_unset=True)
    if (test := job.tests.get("strangers")) and not figures.get("strangers"):
        figures["strangers"] = test | _with_strangers(task, players[0], strangers, test)
    if (test := job.tests.get("benchmark")) and not figures.get("benchmark"):
        figures["benchmark"] = test | _on_benchmark(task, players[0], test)
    return figures


def _on_benchmark(task: Task, player: Player, test: Mapping[str, Any]) -> dict[str, Any]:
    counted_before = counts_of([player])
    tracks = (Track.named(task, name, test["games"], test["split"] != "test") for name in TRACKS)
    scores = np.array([track.play(task, player, None) for track in tracks])
    return {"scores": pack(scores, SCORE), "counts": counts_of([player], counted_before)}


def _with_strangers(
    task: Task, player: Player, strangers: list[RatedPartner], test: Mapping[str, Any]
) -> dict[str, Any]:
    lineups = in_each_seat(task, [player], [partner.player for partner in strangers])
    met = play_lineups(task, lineups, _deals(test), test["match"], progress=False)
    partners = [
        {key: partner.get(key) for key in WithPartner.model_fields}
        for partner in with_each(met, strangers)
    ]
    wins, scores = (pack(met.table[field].sum(0), TOTAL) for field in ("won", "score"))
    return {"partners": partners, "wins": wins, "scores": scores}


def _paired(job: StudyJob, task: Task, pairs: list[Any]) -> dict[str, Any]:
    """Each of the `pairs` is two policies, each after its member's number."""
    seatings: list[dict[str, Any]] = []
    require_room(len(pairs), task.players, job.deals["games"])
    for (one, first), (other, second) in pairs:
        two = [Player(first), Player(second)]
        for seats in dict.fromkeys(tuple(each.players) for each in in_each_seat(task, two, two)):
            if len(set(seats)) == 2:
                who = {"seats": [two.index(player) for player in seats], "members": [one, other]}
                seatings.append(who | _packed(play_games(task, seats, Deals(**job.deals))))
    win_rate = sum(seating["win_rate"] for seating in seatings) / len(seatings)
    return {"win_rate": win_rate, "seatings": seatings}


def _packed(result: Result) -> dict[str, Any]:
    figures = {key: value for key, value in result.summary().items() if key != "team"}
    rows = result.rows
    return figures | {"won": pack_wins(rows["won"]), "scores": pack(rows["score"], SCORE)}
