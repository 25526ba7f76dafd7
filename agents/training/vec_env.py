"""The compiled batch as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from coop_envs.apis.seat_vector import SeatVectorEnv
from coop_envs.registration import known_id

from ..evaluation.deals import first_seed


def sb3_vec_env(id: str, num_envs: int, **options: Any) -> "BatchVecEnv":
    """`gym.make_vec(id, num_envs, **options)` for Stable-Baselines3, with action masks."""
    return BatchVecEnv(same_step_envs(id, num_envs, options))


def same_step_envs(env_id: str, num_envs: int, options: dict[str, Any]) -> Any:
    mode = AutoresetMode.SAME_STEP
    envs = gymnasium.make_vec(known_id(env_id), num_envs, autoreset_mode=mode, **options)
    if not envs.copy:  # type: ignore[attr-defined]
        raise ValueError("copy=False does not suit Stable-Baselines3, which keeps observations")
    return envs


class BatchVecEnv(VecEnv):
    """Reports finished episodes as `Monitor` would, so SB3 logs their returns and success rate."""

    def __init__(self, envs: Any) -> None:
        self.envs, self.task = envs, envs.unwrapped.task
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.returns = np.zeros(self.num_envs)
        self.lengths = np.zeros(self.num_envs, np.int64)
        self._started = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed from the training stream: with SB3's `seed + i`, runs 0 and 1 would share deals."""
        return super().seed(None if seed is None else first_seed("training", seed))

    def reset(self) -> np.ndarray:
        states = [(options or {}).get("state") for options in self._options]
        observations, info = self.envs.reset(seed=self._seeds, options={"states": states})
        self.reset_infos = _info_of_each(info, slice(None))
        self._reset_seeds()
        self._reset_options()
        self.returns[:], self.lengths[:] = 0, 0
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, _, info = self.envs.step(self._actions)
        self.returns += rewards
        self.lengths += 1
        infos = self._infos(info)
        if "final_obs" in info:
            rows, elapsed = np.flatnonzero(dones), round(time.time() - self._started, 6)
            finals = _info_of_each(info["final_info"], rows)
            totals = zip(self.returns[rows].tolist(), self.lengths[rows].tolist(), strict=True)
            for row, final, (total, length) in zip(rows.tolist(), finals, totals, strict=True):
                final["terminal_observation"] = info["final_obs"][row]
                final["episode"] = {"r": total, "l": length, "t": elapsed}
                self.reset_infos[row], infos[row] = infos[row], final
            self.returns[rows], self.lengths[rows] = 0, 0
        return observations, rewards.astype(np.float32), dones, infos

    def _infos(self, info: dict[str, Any]) -> list[dict[str, Any]]:
        return _info_of_each(info, slice(None))

    def action_masks(self) -> np.ndarray:
        return self.envs.action_masks()

    def has_attr(self, attr_name: str) -> bool:
        return attr_name == "action_masks" or super().has_attr(attr_name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self.envs.unwrapped.attribute_of_rows(list(self._get_indices(indices)), attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        values = self.get_attr(attr_name) if self.has_attr(attr_name) else [None] * self.num_envs
        for row in self._get_indices(indices):
            values[row] = value
        self.envs.unwrapped.set_attr(attr_name, values)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        if method_name == "action_masks" and indices is None:
            return self.action_masks()
        rows = list(self._get_indices(indices))
        return list(self.envs.unwrapped.call_rows(rows, method_name, *args, **kwargs))

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.envs.render() if self.render_mode == "rgb_array" else [None] * self.num_envs

    def close(self) -> None:
        self.envs.close()

    def live_arrays(self) -> dict[str, np.ndarray]:
        """Everything that the games in progress depend on, to save or to overwrite."""
        arrays = {"returns": self.returns, "lengths": self.lengths}
        if isinstance(self.envs, SeatVectorEnv):
            arrays["tables"] = self.envs.seating.rows
        return arrays | {"games": self.envs.unwrapped.batch.states}


class LeanVecEnv(BatchVecEnv):
    """For `train`, which reads the infos of finished games only."""

    def _infos(self, info: dict[str, Any]) -> list[dict[str, Any]]:
        return [{}] * self.num_envs

    def action_masks(self) -> np.ndarray:
        # sb3-contrib stacks whatever it is given entry by entry, and reshapes it afterwards.
        return self.envs.action_masks()[None]


def _info_of_each(info: dict[str, Any], rows: Any) -> list[dict[str, Any]]:
    keys = ("seat", "score", "is_success", "illegal_action")
    columns = zip(info["action_mask"][rows], *(info[k][rows].tolist() for k in keys), strict=True)
    return [
        {
            "action_mask": mask,
            "seat": seat,
            "score": score,
            "is_success": success,
            "illegal_action": illegal,
            "TimeLimit.truncated": False,
        }
        for mask, seat, score, success, illegal in columns
    ]
