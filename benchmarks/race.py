"""Our learners beside PufferLib's trainer on Leader: steps a second, and seconds to a score.

The trainers take turns on one core. Only the CPU time of playing and learning counts.
"""

import json
import math
import statistics
import time
from collections.abc import Iterator, Mapping
from typing import Any

import coop_agents
from coop_agents.learners.built_in import BuiltInTraining
from coop_agents.learners.core.numerics import numerics
from coop_agents.learners.plan import make_plan
from coop_envs.apis.policy import Policy

from . import puffer
from .puffer_tuning import LIKE_OURS, TUNED
from .timing import LEADER, ratio, spread

STEPS, SEEDS, TILES = 2_000_000, 5, 3.5
_TURN, _GAMES = 80_000, 1000  # the steps of a turn, and the test deals that are played after it
_TIMED_TURNS = 15


def our_updates(algo: str, seed: int) -> Iterator[tuple[int, Any]]:
    """As `puffer.updates`, with the defaults of `coop train --steps 2M`."""
    plan = make_plan(LEADER, {}, {"steps": STEPS}, seed, algo=algo)
    learner = BuiltInTraining(plan, "cpu", None, False).learner
    while True:
        yield learner.games.steps, lambda: learner.policies()[0]
        learner.begin_rollout()
        learner.learn(learner.play())


def their_updates(settings: Mapping[str, Any], seed: int) -> Iterator[tuple[int, Any]]:
    for steps, policy in puffer.updates(STEPS, seed, settings):
        yield steps, lambda own=policy: own


def turns(updates: Iterator[tuple[int, Any]]) -> Iterator[tuple[float, Policy]]:
    """The seconds of each turn, and the policy after it."""
    steps, policy = next(updates)
    for goal in range(_TURN, STEPS + 1, _TURN):
        started = time.process_time()
        while steps < goal:
            steps, policy = next(updates)
        yield time.process_time() - started, policy()


def steps_a_second() -> dict[str, Any]:
    """PufferLib has `ppo`'s layers, games and batches, and Adam, which is quicker than Muon."""
    sides = {algo: turns(our_updates(algo, 0)) for algo in ("ppo", "mappo", "rmappo", "dqn")}
    sides["PufferLib"] = turns(their_updates(LIKE_OURS, 0))
    rates: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(1 + _TIMED_TURNS):  # the first compiles
        for name, side in sides.items():
            rates[name].append(_TURN / next(side)[0])
    theirs = rates["PufferLib"][1:]
    return {n: {"ours": spread(r[1:]), "ratio": ratio(r[1:], theirs)} for n, r in rates.items()}


def seconds_to_score() -> dict[str, Any]:
    """Medians over the seeds. A run that never gets there counts as the slowest."""
    runs: dict[str, list[list[tuple[float, float]]]] = {"ppo": [], "mappo": [], "PufferLib": []}
    for seed in range(SEEDS):
        sides = {algo: turns(our_updates(algo, seed)) for algo in ("ppo", "mappo")}
        sides["PufferLib"] = turns(their_updates(json.loads(TUNED.read_text()), seed))
        steps = [
            [(seconds, _tiles(policy)) for seconds, policy in turn]
            for turn in zip(*sides.values(), strict=True)
        ]
        for name, curve in zip(sides, zip(*steps, strict=True), strict=True):
            runs[name].append(list(curve))
    return {
        name: {
            "seconds": statistics.median(map(_seconds_until_score, curves)),
            "reached": sum(_seconds_until_score(curve) < math.inf for curve in curves),
            "tiles": spread([curve[-1][1] for curve in curves]),
        }
        for name, curves in runs.items()
    }


def _tiles(policy: Policy) -> float:
    return coop_agents.evaluate(LEADER, policy, _GAMES).mean_score


def _seconds_until_score(curve: list[tuple[float, float]]) -> float:
    total = 0.0
    for seconds, tiles in curve:
        total += seconds
        if tiles >= TILES:
            return total
    return math.inf


def race() -> dict[str, Any]:
    with numerics(threads=1):
        return {"rates": steps_a_second(), "scores": seconds_to_score(), "tiles": TILES}
