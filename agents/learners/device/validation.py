"""All members playing with themselves in one batch on the device, as each would on the CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from coop_envs.core.rng import mix
from coop_envs.core.task import Task
from coop_envs.devices.choice import tensor_batch
from coop_envs.engine.batch import Batch

from ...deals import first_seed
from ...evaluation.result import ROW
from .partners import Stack

_MAX_NUMBERS = 2**25  # in one layer's outputs


def self_play(task: Task, policies: Sequence[Any], games: int, device: str) -> np.ndarray:
    """A record for each member and validation deal."""
    # The CPU settles close calls in double precision.
    stack = Stack(policies, list(range(len(policies))), torch.device(device), torch.float64)
    table = np.zeros((len(policies), games), ROW)
    table["seed"] = first_seed("validation", 0) + np.arange(games)
    widest = max(max(array.shape) for array in policies[0].weights.values())
    for part in np.array_split(table, min(1 + table.size * widest // _MAX_NUMBERS, games), 1):
        host = Batch(task, part.size)
        host.states["deals"]["rng"] = mix(part["seed"].flatten().view(np.uint64))
        host.deal()
        for name, values in _play(stack, tensor_batch(host, device), len(part)).items():
            part[name] = values.cpu().numpy().reshape(part.shape)
    return table


def _play(stack: Stack, batch: Any, members: int) -> dict[str, torch.Tensor]:
    report, rows = batch.report(), torch.arange(batch.size, device=batch.device)
    steps = torch.zeros_like(rows)
    memories = rows.new_zeros(batch.size, batch.task.players, stack.memory_size).double()
    while not report.terminated.all():
        seen = report.observations, report.masks, memories[rows, report.seats], steps == 0
        observations, masks, memory, is_opening = (one.unflatten(0, (members, -1)) for one in seen)
        actions, memory = stack.choose(observations, masks, memory, is_opening, None)
        memories[rows, report.seats] = memory.flatten(0, 1)
        steps += ~report.terminated
        report = batch.step(actions.flatten(), ~report.terminated)[1]
    return {"won": report.successes, "score": report.scores, "steps": steps}
