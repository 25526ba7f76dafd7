"""The speed of a run. It stands in for the progress bar, since a callback would slow it."""

import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any
from unittest import mock

import coop_agents


class Enough(Exception):
    """Ends a run that has been timed."""


def between_rollouts(note: Callable[[int, int], None]) -> AbstractContextManager[Any]:
    """Meanwhile, runs call `note` with their steps so far and in all."""

    def bar(_: str, total: int, *__: Any) -> AbstractContextManager[Any]:
        return nullcontext(lambda steps, *_: note(steps, total))

    return mock.patch(f"{coop_agents.train.__module__}.progress_bar", bar)


def pace(env_id: str, first: int, last: int, **arguments: Any) -> float:
    """Steps a CPU second of `train(env_id, **arguments)`, with its validation and checkpoints."""
    marks = []

    def note(steps: int, total: int) -> None:
        if steps >= first:
            marks.append((steps, time.process_time()))
        if steps >= last:
            raise Enough

    with tempfile.TemporaryDirectory() as folder, between_rollouts(note), suppress(Enough):
        coop_agents.train(env_id, out=folder, **arguments)
    (began_at, began), (ended_at, ended) = marks[0], marks[-1]
    return (ended_at - began_at) / (ended - began)
