"""The speed of a training run, or of a seat env.

It stands in for the progress bar, since a callback would slow the run. As a script it trains a
little for each line that it reads, so that two releases can take turns on one core.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from random import Random
from typing import Any, NamedTuple
from unittest import mock

import gymnasium

import coop_agents
import coop_envs

TURNS, LEADER = 25, "FrostyParadeLeader-v0"


class Pace(NamedTuple):
    steps: int
    seconds: float

    @property
    def rate(self) -> float:
        return self.steps / self.seconds


class Enough(Exception):
    """Ends a run that has been timed."""


def between_rollouts(note: Callable[[int, int], None]) -> AbstractContextManager[Any]:
    """Meanwhile, runs call `note` with their steps so far and in all."""

    def bar(_: str, total: int, *__: Any) -> AbstractContextManager[Any]:
        return nullcontext(lambda steps, *_: note(steps, total))

    return mock.patch(f"{coop_agents.train.__module__}.progress_bar", bar)


def pace(
    env_id: str,
    first: int = 0,
    last: int | None = None,
    pause: Callable[[], None] = lambda: None,
    **arguments: Any,
) -> Pace:
    """Of `train(env_id, **arguments)`, in CPU time, with its validation and checkpoints.

    It is timed over these steps, or else as a whole. `pause` is called after each of its turns.
    """
    marks = [] if first else [(0, time.process_time())]
    turns = 0

    def note(steps: int, total: int) -> None:
        nonlocal turns
        if steps >= first:
            marks.append((steps, time.process_time()))
        while turns < TURNS * steps / (last or total):
            turns += 1
            pause()
        if last and steps >= last:
            raise Enough

    with tempfile.TemporaryDirectory() as folder, between_rollouts(note), suppress(Enough):
        coop_agents.train(env_id, out=folder, **arguments)
        marks.append((marks[-1][0], time.process_time()))
    (began_at, began), (ended_at, ended) = marks[0], marks[-1]
    return Pace(ended_at - began_at, ended - began)


def among_partners(games: int | None, specs: list[Any]) -> Callable[[], int]:
    """A function that steps a batch at random, or else a `SeatEnv` for each partner."""
    random = coop_agents.load("random", LEADER)
    partners = [coop_agents.load(spec, LEADER) for spec in specs]
    envs: list[Any]
    if games is None:
        envs = [
            coop_envs.SeatEnv(gymnasium.make(LEADER), n % 2, [p]) for n, p in enumerate(partners)
        ]
    else:
        batch = gymnasium.make_vec(LEADER, games, autoreset_mode="SameStep")
        envs = [coop_envs.SeatVectorEnv(batch, partners)]
    seen, chance = [env.reset(seed=0) for env in envs], Random(0)

    def step_batch() -> int:
        observations, *_, info = seen[0]
        seen[0] = envs[0].step(random(observations, info["action_mask"]))
        return len(observations)

    def step_each() -> int:
        for place, env in enumerate(envs):
            seen[place] = env.step(int(chance.choice(seen[place][-1]["action_mask"].nonzero()[0])))
            if seen[place][2]:
                seen[place] = env.reset()
        return len(envs)

    step = step_each if games is None else step_batch
    for _ in range(20):
        step()  # compiles
    return step


def seat_pace(games: int | None, specs: list[str], calls: int, pause: Callable[[], None]) -> Pace:
    step, steps, started = among_partners(games, specs), 0, time.process_time()
    for _ in range(TURNS):
        steps += sum(step() for _ in range(calls // TURNS))
        pause()
    return Pace(steps, time.process_time() - started)


def wait_for_a_turn() -> None:
    input("null\n")


if __name__ == "__main__":
    print(coop_agents.__file__, flush=True)
    for line in sys.stdin:
        timed: Any = seat_pace if "specs" in (run := json.loads(line)) else pace
        print(json.dumps(timed(**run, pause=wait_for_a_turn)), flush=True)
