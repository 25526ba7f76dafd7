"""No kernel is trusted on a GPU until it has played the same games there as the CPU plays."""

import functools
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from ..core.game import Game
from ..core.rng import seed_keys
from ..core.task import Task
from ..engine.batch import Batch
from ..engine.steps import ACTOR, NO_RESET, RESET_NEXT_STEP, RESET_SAME_STEP
from ..guards.checks import Refusal
from .batch import TensorBatch, TensorReport
from .gpu_batch import Gpu, GpuBatch
from .kernel.block import GAMES

_SIZE = 2 * GAMES + 5  # the last block is not full
# Of each play: its autoreset, its step limit, and its steps.
_PLAYS = ((RESET_SAME_STEP, None, 120), (RESET_NEXT_STEP, 7, 20), (NO_RESET, None, 80))


def checked_batch(batch: Batch, device: torch.device) -> GpuBatch:
    """Each process checks each task once on each GPU."""
    options = json.dumps(batch.task.options)
    return GpuBatch(batch, _checked_gpu(batch.task.game, options, device))


@functools.cache
def _checked_gpu(game: Game, options: str, device: torch.device) -> Gpu:
    gpu, task = _loaded(game, device), Task(game, json.loads(options))
    for autoreset, limit, steps in _PLAYS:
        ours, theirs = (Batch(task, _SIZE, 1, autoreset, limit) for _ in range(2))
        ours.states["deals"]["rng"] = theirs.states["deals"]["rng"] = seed_keys(0, _SIZE)
        both = TensorBatch(ours), GpuBatch(theirs, gpu)
        plays = (_results(games, steps, deals=autoreset == NO_RESET) for games in both)
        for (name, expected), (_, found) in zip(*plays, strict=True):
            if not torch.equal(expected, found.cpu()):
                raise Refusal(
                    f"{game.name} plays differently on {device} than on the CPU, first in the "
                    f"{name}, so it will not be run there. This is a bug, in coop-envs or in the "
                    "GPU's driver; device='cpu' is not affected"
                )
    return gpu


@functools.cache
def _loaded(game: Game, device: torch.device) -> Gpu:
    return Gpu(game, device)


def _results(games: TensorBatch, steps: int, deals: bool) -> Iterator[tuple[str, torch.Tensor]]:
    """All that some random play gives, each with its name."""
    rng, report = np.random.default_rng(0), games.deal()
    for step in range(steps):
        yield from _fields(f"the games before step {step}", report)
        actions = (report.masks.cpu().numpy() + rng.random(report.masks.shape)).argmax(1)
        chosen = torch.from_numpy(rng.random(_SIZE) < 0.9)
        rewards, report, truncated, ended = games.step(actions, chosen)
        yield f"rewards of step {step}", rewards
        yield f"truncations of step {step}", truncated
        yield from _fields(f"the games that step {step} ended", ended or ())
        seat = step % (games.task.players + 1) + ACTOR
        yield f"views after step {step}", games.report(seat, reveal=step % 5 < 3).observations
        if deals:
            report = games.deal(report.terminated)
    with games.on_host() as batch:
        states = torch.tensor(batch.states.view(np.uint8), device="cpu")
    yield "last states", states


def _fields(when: str, report: Any) -> Iterator[tuple[str, torch.Tensor]]:
    return zip((f"{name} of {when}" for name in TensorReport._fields), report, strict=False)
