"""The speed of a training run.

It stands in for the progress bar, since a callback would slow the run. As a script it trains a
little for each line that it reads, so that two releases can take turns on one core.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, NamedTuple
from unittest import mock

import coop_agents

TURNS = 25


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


def wait_for_a_turn() -> None:
    input("null\n")


if __name__ == "__main__":
    print(coop_agents.__file__, flush=True)
    for line in sys.stdin:
        print(json.dumps(pace(**json.loads(line), pause=wait_for_a_turn)), flush=True)
