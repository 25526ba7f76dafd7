"""How quick the learners are: beside release 0.1.0's, as populations, and part by part."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any
from unittest import mock

import torch

from coop_agents.learners.algorithms.on_policy import OnPolicyLearner
from coop_agents.learners.built_in import BuiltInTraining
from coop_agents.learners.core.games import TrainingGames
from coop_agents.learners.core.learner import Learner
from coop_agents.learners.core.numerics import numerics
from coop_agents.learners.plan import make_plan
from coop_agents.learners.registry import todays_defaults

from . import stopwatch
from .stopwatch import Pace, pace
from .timing import LEADER, ratio, spread

ROOT = Path(__file__).resolve().parents[1]
REPEATS = 3
RELEASE = "addcb3e"
MEMBERS = 32
_UPDATES = 100
_RELEASES_DEFAULTS = {  # on the Leader id, where they differ from today's
    "steps": 2_000_000,
    "n_envs": 250,
    "n_steps": 8,
    "batch_size": 2000,
    "learning_rate": 4e-2,
    "weight_decay": 0.05,
    "gamma": 0.92,
    "gae_lambda": 0.4,
    "ent_coef": 0.12,
    "actor_layers": [96, 64],
    "critic_layers": [64, 32],
}
_DEFAULT_RUNS = (LEADER, "FrostyParadeSilent-v0", "FrostyParadeExpert-v0", "FrostyParade-v0")
_PARTS = {  # each without the time of those that it calls
    "stepping the games": (TrainingGames, "play"),
    "making tensors": (TrainingGames, "inputs"),
    "choosing actions": (OnPolicyLearner, "play"),
    "the loss": (OnPolicyLearner, "learn"),
    "gradients": (torch.autograd, "grad"),
    "the optimiser": (Learner, "descend"),
}


def over_release() -> dict[str, Any]:
    """Steps a second, with the same hyperparameters on both sides."""
    stretch, runs = {"env_id": LEADER, "first": 12_000, "last": 112_000}, {}
    for algo in ("ppo", "mappo", "rmappo"):
        today = todays_defaults(LEADER, algo)["hyperparameters"]
        for whose, values in (("0.1.0's", _RELEASES_DEFAULTS), ("today's", today)):
            same = {name: values[name] for name in _RELEASES_DEFAULTS}
            same |= {"recalls_action": False} if algo == "rmappo" else {}
            runs[f"{algo} {whose}"] = stretch | {"algo": algo, "hyperparameters": same}
    runs["dqn today's"] = stretch | {"algo": "dqn"}
    found = {}
    with both_releases() as in_turns:
        for name, run in runs.items():
            ours, theirs = zip(*(in_turns(run) for _ in range(REPEATS)), strict=True)
            found[name] = compared([p.rate for p in ours], [p.rate for p in theirs])
    return found


def default_runs() -> dict[str, Any]:
    """The seconds of one whole default run of each side."""
    found = {}
    with both_releases() as in_turns:
        for env_id in _DEFAULT_RUNS:
            in_turns({"env_id": env_id, "last": 20_000})  # compiles
            ours, theirs = in_turns({"env_id": env_id})
            found[env_id] = {"ours": ours.seconds, "theirs": theirs.seconds}
    return found


@contextmanager
def both_releases(commit: str = RELEASE) -> Iterator[Callable[[dict[str, Any]], list[Pace]]]:
    """A function that times a run here and in the release, a twenty-fifth of each at a time."""

    def in_turns(run: dict[str, Any]) -> list[Pace]:
        answers: dict[Any, Any] = dict.fromkeys(sides)
        while waiting := [side for side in sides if answers[side] is None]:
            for side in waiting:
                print(json.dumps(run), file=side.stdin, flush=True)
                answers[side] = json.loads(side.stdout.readline())
        return [Pace(*answer) for answer in answers.values()]

    release = _unpacked_release(commit)
    commands = (["-m", stopwatch.__name__], [shutil.copy(stopwatch.__file__, release)])
    with ExitStack() as stack:
        sides: list[Any] = [
            stack.enter_context(Popen([sys.executable, *each], stdin=PIPE, stdout=PIPE, text=True))
            for each in commands
        ]
        ours, theirs = (Path(side.stdout.readline()) for side in sides)
        if ours.is_relative_to(release) or not theirs.is_relative_to(release):
            raise RuntimeError(f"{ours} would be timed beside {theirs}")
        yield in_turns


def _unpacked_release(commit: str) -> Path:
    """A script in this folder finds the packages beside it before those that are installed."""
    folder = ROOT / "runs" / commit  # kept, with its compiled code
    if not (folder / "coop_agents").exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = folder / "release.zip"
        command = ["git", "archive", f"--output={archive}", commit, "coop_envs", "agents"]
        subprocess.run(command, cwd=ROOT, check=True)
        shutil.unpack_archive(archive, folder)
        (folder / "agents").rename(folder / "coop_agents")
    return folder


def members() -> dict[str, Any]:
    """The steps a second of one run of 32 members, beside those of runs made one after another."""
    found = {}
    for n_envs, first, last in ((32, 256, 4096), (1000, 4000, 20_000)):
        size = {"n_envs": n_envs, "n_steps": 4, "batch_size": 4 * n_envs}
        together, alone = [], []
        stacked = size | {"members": MEMBERS}
        for _ in range(REPEATS):
            together.append(MEMBERS * pace(LEADER, first, last, hyperparameters=stacked).rate)
            alone.append(pace(LEADER, first, 8 * last, hyperparameters=size).rate)
        found[str(n_envs)] = compared(together, alone)
    return found


def profile() -> dict[str, float]:
    """The milliseconds of each part of one update, in a default run on the Leader id."""
    seconds, callers = dict.fromkeys(_PARTS, 0.0), list[str]()

    def timed(part: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            callers.append(part)
            started, result = time.process_time(), function(*arguments)
            taken = time.process_time() - started
            seconds[callers.pop()] += taken
            if callers:
                seconds[callers[-1]] -= taken
            return result

        return call

    def train() -> None:
        for _ in range(_UPDATES):
            learner.begin_rollout()
            learner.learn(learner.play())

    learner = BuiltInTraining(make_plan(LEADER), "cpu", None, False).learner
    with numerics(threads=1), ExitStack() as stack:
        train()  # games last longer once the team has learned a little
        for part, (owner, name) in _PARTS.items():
            stack.enter_context(mock.patch.object(owner, name, timed(part, getattr(owner, name))))
        train()
    return {part: 1000 * total / _UPDATES for part, total in seconds.items()}


def compared(ours: list[float], theirs: list[float]) -> dict[str, Any]:
    return {"ours": spread(ours), "theirs": spread(theirs), "ratio": ratio(ours, theirs)}
