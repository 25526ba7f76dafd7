"""`train`: what a run goes through, whichever learner it has."""

import os
import platform
import shlex
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import coop_envs
from coop_envs.engine.threads import MAX_THREADS
from coop_envs.guards.checks import Refusal, WrongType, plain, shown, whole

from ..console.extras import require
from ..console.progress import progress_bar
from ..console.values import count
from ..policies.network import load_policy
from ..policies.sources import source_digest
from ..policies.user_code import imported
from ..store.about import FORMAT
from ..store.folder import claimed, new_folder
from ..store.run import ABOUT, RESUME, Run
from . import validation
from .job import UsersTraining
from .plan import Plan, make_plan
from .registry import LEARNERS, learner_digest
from .writer import RunWriter

FINAL_GAMES, MAX_GAMES = 10_000, 1_000_000
_PACKAGES = ("gymnasium", "numba", "numpy")
_LEARNERS_PACKAGES = ("sb3-contrib", "stable-baselines3", "torch")


def train(
    id: str | None = None,
    steps: int | str | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    callback: Any = None,
    *,
    algo: Any = None,
    hyperparameters: Mapping[str, Any] | None = None,
    partners: Sequence[Any] | None = None,
    match: int | None = None,
    init: str | os.PathLike[str] | None = None,
    resume: bool = False,
    device: str = "cpu",
    threads: int | None = None,
    progress: bool = False,
    test: bool = True,
    validation_games: int | str | None = None,
    **options: Any,
) -> Run:
    """Train, save and validate a policy, and return its run. See docs/training.md.

    Args:
        id: The env's id; FrostyParade-v0 unless given.
        steps: Steps of the env, such as `500_000` or `"4M"`.
        seed: Of the training deals and the learner; 0 unless given.
        out: The run's folder; a new one in `runs/` unless given.
        callback: One or more Stable-Baselines3 callbacks. If one stops training, the run is left
            unfinished at its last checkpoint.
        algo: A built-in learner's name, a function of a `Job`, or its `package.module:function`.
        hyperparameters: Those to change from the learner's defaults.
        partners: Agents to play the other seats. Without them, one policy plays all seats.
        match: The games that are played with the same partners; 1 unless given.
        init: A run whose weights to start from, member by member. `RUN@member=3` copies that one.
        resume: Go on with the run in `out`, if there is one. Its settings need not be given again.
        device: `cpu`, `cuda`, `mps`, or `auto` for any GPU. See docs/gpu.md.
        threads: For torch; 1 unless given.
        progress: Show a bar.
        test: Whether a policy that cannot be saved plays the test deals, for reports to pair.
        validation_games: How many games measure the trained policy; 10,000 unless given, and at
            most 1,000,000. A point of the curve plays 500, or this many if that is fewer.
        **options: Of the env.
    """
    if resume and out is None:
        raise Refusal("resume needs the run's folder: give out (--out)")
    saved = Run(out) if resume and out and (Path(out) / ABOUT).exists() else None
    changes = _changes(hyperparameters, steps)
    plan = make_plan(id, options, changes, seed, partners, init, saved, algo=algo, match=match)
    if saved and saved.finished:
        for run in saved.each_member() if saved.has_weights else ():
            load_policy(run.policy_file(), plan.task, str(out))  # refuses a damaged one
        return saved
    before = saved.about if saved else {"threads": 1}
    threads = whole("threads", before["threads"] if threads is None else threads, 1, MAX_THREADS)
    if validation_games is None:
        validation_games = before.get("validation_games", FINAL_GAMES)
    games = count("validation_games", validation_games, 1, MAX_GAMES)
    with ExitStack() as stack:
        training: Any
        code: str | None
        if plan.algo in LEARNERS:
            require("train")
            from .built_in import BuiltInTraining, checked_device
            from .core.numerics import numerics

            device, code = checked_device(device), learner_digest(plan.algo)
            stack.enter_context(numerics(threads))
            has_checkpoint = saved is not None and (saved.folder / RESUME).exists()
            training = BuiltInTraining(plan, device, callback, has_checkpoint)
        else:
            training = UsersTraining(plan, _function(algo, plan), device, threads, callback)
            code = source_digest(algo if callable(algo) else plan.algo)
        fingerprints = {"algo": code, **plan.fingerprints()}
        machine = {"threads": threads, "device": str(device), "versions": _versions(plan)}
        about = {
            "format": FORMAT,
            **plan.settings(),
            "partner_specs": plan.partner_specs(),
            "fingerprints": _resumed_fingerprints(saved, fingerprints) if saved else fingerprints,
            "ancestors": before["ancestors"] if saved else _ancestors(plan),
            **machine,
            "validation_games": games,
            "curve_games": before.get("curve_games", min(games, validation.CURVE_GAMES)),
            "has_weights": True,
            "result": None,
            "other_members": [],
        }
        if saved and (other := [key for key in machine if before.get(key) != machine[key]]):
            warnings.warn(
                f"{out} goes on with other {' and '.join(other)}: not bit for bit", stacklevel=2
            )
        folder = new_folder(plan.id, plan.seed) if out is None else Path(out)
        stack.enter_context(claimed(folder, resume))
        if saved is None and (folder / ABOUT).exists():
            raise Refusal(f"{folder} was taken by another process a moment ago")
        if saved and (now := Run(folder)).finished:  # by the process that held it a moment ago
            return now
        if plan.algo in LEARNERS:
            stack.enter_context(_resumable(folder, device))
        with progress_bar(plan.id, training.total, progress) as bar:
            writer = RunWriter(folder, plan, about, bar)
            policies = training.learn(writer)
        if policies:
            writer.finish(policies, test)
    return Run(folder, policies=policies or ())


def _changes(hyperparameters: Any, steps: Any) -> dict[str, Any]:
    if not isinstance(hyperparameters, Mapping | None):
        raise WrongType(f"hyperparameters must map names to values, not {shown(hyperparameters)}")
    changes = plain(hyperparameters or {})
    return changes if steps is None else changes | {"steps": steps}


def _function(algo: Any, plan: Plan) -> Any:
    if algo is None:
        raise Refusal(
            f"this run's learner is {plan.algo}, and a learner that only a run names is never "
            "imported; to go on with it, give that algo (--algo) again"
        )
    return algo if callable(algo) else imported(plan.algo, "learner")


def _ancestors(plan: Plan) -> list[int]:
    teams = plan.start.teams if plan.init else []
    return [team.member if team.ancestor is None else team.ancestor for team in teams]


def _resumed_fingerprints(saved: Run, now: dict[str, Any]) -> dict[str, Any]:
    """Refuses to go on if a partner or the `init` has changed since the run began."""
    about, then = saved.about, saved.about["fingerprints"]
    names = [f"its partner {name}" for name in about["partners"]]
    pairs = list(zip(names, then["partners"], now["partners"], strict=True))
    for name, old, new in [*pairs, (f"its init {about['init']}", then["init"], now["init"])]:
        if old and new and old != new:
            raise Refusal(
                f"{saved.folder} cannot go on: {name} has changed since the run began. "
                "Put back what it was, or start a new run"
            )
    # A run may go on after its learner was edited, but then no one hash describes its code.
    return then | {"algo": now["algo"] if now["algo"] == then["algo"] else None}


def _versions(plan: Plan) -> dict[str, str]:
    own = {"coop-envs": coop_envs.__version__, "python": platform.python_version()}
    packages = _PACKAGES + _LEARNERS_PACKAGES if plan.algo in LEARNERS else _PACKAGES
    return own | {package: metadata.version(package) for package in packages}


@contextmanager
def _resumable(folder: Path, device: str) -> Iterator[None]:
    elsewhere = [] if device == "cpu" else ["--device", device]
    command = shlex.join(["coop", "train", "--resume", "--out", str(folder), *elsewhere])
    advice = f"the last checkpoint is intact; go on with: {command}"
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror or error}; {advice}") from None
    except KeyboardInterrupt:
        raise KeyboardInterrupt(advice) from None
