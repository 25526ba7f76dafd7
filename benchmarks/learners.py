"""How quick the learners are as populations, and part by part."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest import mock

import torch

from coop_agents.learners.algorithms.on_policy import OnPolicyLearner
from coop_agents.learners.built_in import BuiltInTraining
from coop_agents.learners.core.games import TrainingGames
from coop_agents.learners.core.learner import Learner
from coop_agents.learners.core.numerics import numerics
from coop_agents.learners.plan import make_plan

from .stopwatch import pace
from .timing import LEADER, ratio, spread

REPEATS = 3
MEMBERS = 32
_UPDATES = 100
_PARTS = {  # each without the time of those that it calls
    "stepping the games": (TrainingGames, "play"),
    "making tensors": (TrainingGames, "inputs"),
    "choosing actions": (OnPolicyLearner, "play"),
    "the loss": (OnPolicyLearner, "learn"),
    "gradients": (torch.autograd, "grad"),
    "the optimiser": (Learner, "descend"),
}


def members() -> dict[str, Any]:
    """The steps a second of one run of 32 members, beside those of runs made one after another."""
    found = {}
    for n_envs, first, last in ((32, 256, 4096), (1000, 4000, 20_000)):
        size = {"n_envs": n_envs, "n_steps": 4, "batch_size": 4 * n_envs}
        together, alone = [], []
        stacked = size | {"members": MEMBERS}
        for _ in range(REPEATS):
            together.append(MEMBERS * pace(LEADER, first, last, hyperparameters=stacked))
            alone.append(pace(LEADER, first, 8 * last, hyperparameters=size))
        found[str(n_envs)] = {"ours": spread(together), "ratio": ratio(together, alone)}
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
