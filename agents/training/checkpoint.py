"""All that training needs to go on exactly as if it had never stopped, in one file."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..runs import tensors
from .ppo.model import LeanPPO
from .vec_env import BatchVecEnv


def save(path: Path, model: LeanPPO, env: BatchVecEnv, progress: dict[str, Any]) -> None:
    """Call between rollouts. `progress` is JSON data that `restore` gives back."""
    state: dict[str, torch.Tensor] = {
        f"policy/{name}": value for name, value in model.policy.named_parameters()
    }
    for index, moments in model.policy.optimizer.state_dict()["state"].items():
        state |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
    state["random/cpu"] = torch.get_rng_state()
    if model.device.type != "cpu":
        state["random/device"] = torch.get_device_module(model.device).get_rng_state(model.device)
    arrays = {name: value.detach().cpu().numpy() for name, value in state.items()}
    arrays |= {f"env/{name}": array.view(np.uint8) for name, array in env.live_arrays().items()}
    arrays |= {"observations": model._last_obs, "starts": model._last_episode_starts}  # type: ignore[dict-item]
    header = {"steps": model.num_timesteps, "updates": model._n_updates, "progress": progress}
    tensors.save(path, arrays, header)


def restore(path: Path, model: LeanPPO, env: BatchVecEnv) -> dict[str, Any]:
    arrays, header = tensors.load(path)
    env.reset()
    live = {f"env/{name}": array.view(np.uint8) for name, array in env.live_arrays().items()}
    live |= {f"policy/{name}": value.data for name, value in model.policy.named_parameters()}  # type: ignore[misc]
    for name, target in live.items():
        if name not in arrays or arrays[name].shape != tuple(target.shape):
            raise ValueError(f"{path} does not fit this run's settings: see {name}")
        target[...] = torch.from_numpy(arrays[name]) if torch.is_tensor(target) else arrays[name]
    optimizer = model.policy.optimizer.state_dict()
    for name, array in arrays.items():
        if name.startswith("optimizer/"):
            _, index, moment = name.split("/")
            optimizer["state"].setdefault(int(index), {})[moment] = torch.from_numpy(array)
    model.policy.optimizer.load_state_dict(optimizer)
    torch.set_rng_state(torch.from_numpy(arrays["random/cpu"]))
    if model.device.type != "cpu" and "random/device" in arrays:
        state = torch.from_numpy(arrays["random/device"])
        torch.get_device_module(model.device).set_rng_state(state, model.device)
    model._last_obs, model._last_episode_starts = arrays["observations"], arrays["starts"]
    model.num_timesteps, model._n_updates = header["steps"], header["updates"]
    return dict(header["progress"])
