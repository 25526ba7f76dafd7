"""All that training needs to go on exactly as if it had never stopped, in one file."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from coop_envs.guards.checks import Refusal, at

from ...store import tensors
from ...store.migrations import checkpoints, migrated
from .games import TrainingGames
from .learner import Learner

FORMAT = 3


def state_of(learner: Learner) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The file's arrays and header, between rollouts. The run's writer adds its `progress`."""
    games, weights, arrays = learner.games, learner.weights, {}
    for name, stack in weights.stacks.items():
        arrays[f"weights/{name}"] = weights.unstacked(name, stack)
        for moment, value in learner.optimizer.state.get(stack, {}).items():
            array = weights.unstacked(name, value) if value.ndim else value.cpu().numpy()
            arrays[f"optimizer/{name}/{moment}"] = array
    for name, value in learner.carried().items():
        arrays[f"learner/{name}"] = torch.as_tensor(value).cpu().numpy()
    layouts = {}
    for name, live in games.live_arrays().items():
        arrays[f"games/{name}"] = live.view(np.uint8) if live.dtype.names else live
        if live.dtype.names:
            layouts[name] = tensors.layout_of(live.dtype)
    for name, memories in _partners_memories(games).items():
        numbers = np.concatenate([games.envs.seating.rows[field] for field in ("game", "match")])
        arrays[f"{name}/keys"], arrays[f"{name}/vectors"] = memories.of_games(numbers)
    return arrays, {"format": FORMAT, "steps": games.steps, "layouts": layouts}


def restore(path: Path, learner: Learner) -> dict[str, Any]:
    """Put the learner where the file has it, and return the file's `progress`."""
    games, weights = learner.games, learner.weights
    arrays, header = tensors.load(path, FORMAT)
    if "progress" not in header:
        raise Refusal(f"{path} is not a checkpoint")
    with at(path):
        header = migrated(header | {"arrays": arrays}, FORMAT, checkpoints.STEPS, games.task)
    arrays = header["arrays"]

    def stored(name: str, shape: Any = None) -> np.ndarray:
        if name not in arrays or (shape is not None and arrays[name].shape != tuple(shape)):
            raise Refusal(f"{path} does not fit this run's settings: see {name}")
        return arrays[name]

    for name, live in games.live_arrays().items():
        if live.dtype.names is None:
            live[...] = stored(f"games/{name}", live.shape)
            continue
        with at(f"{path} holds {name} that do not fit this version of coop-envs, or this run"):
            tensors.copy_records(stored(f"games/{name}"), header["layouts"][name], live)
    for name, memories in _partners_memories(games).items():
        memories.restore(stored(f"{name}/keys"), stored(f"{name}/vectors"))
    games.steps, games.report = header["steps"], games.look()
    for name, value in learner.carried().items():
        torch.as_tensor(value).copy_(torch.from_numpy(stored(f"learner/{name}", value.shape)))
    moments: dict[int, dict[str, torch.Tensor]] = {}
    for index, (name, shape) in enumerate(weights.shapes_in_file.items()):
        weights.load(name, stored(f"weights/{name}", (weights.members, *shape)))
        for key, array in arrays.items():
            if key.startswith(f"optimizer/{name}/"):
                moment = weights.stacked(name, array) if array.ndim else torch.tensor(array)
                moments.setdefault(index, {})[key.rpartition("/")[2]] = moment
    learner.optimizer.load_state_dict(learner.optimizer.state_dict() | {"state": moments})
    return dict(header["progress"])


def _partners_memories(games: TrainingGames) -> dict[str, Any]:
    pool = () if games.seating is None else games.envs.pool
    return {
        f"partner/{index}": policy.memories
        for index, policy in enumerate(pool)
        if hasattr(getattr(policy, "memories", None), "of_games")
    }
