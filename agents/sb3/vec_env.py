"""The compiled batch as a Stable-Baselines3 `VecEnv`."""

import functools
import time
import warnings
from array import array
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from coop_envs.apis.attributes import WithTask
from coop_envs.apis.infos import INFO_KEYS, Played
from coop_envs.apis.resets import reset_options
from coop_envs.engine.batch import Report
from coop_envs.guards.checks import Refusal, typed_list

from ..deals import first_seed

Infos = list[dict[str, Any]]

ROW, RETURN, LENGTH, TIME = range(4)  # the columns of a table of episodes
MONITOR_METHODS = {
    "get_episode_rewards": "episode_returns",
    "get_episode_lengths": "episode_lengths",
    "get_episode_times": "episode_times",
    "get_total_steps": "total_steps",
}


class EpisodeLog:
    """Every finished episode, in 32 bytes each, for those who would ask a `Monitor`."""

    def __init__(self) -> None:
        self.total_steps = 0  # of each env
        self._numbers = array("d")

    def add(self, episodes: np.ndarray) -> None:
        self._numbers.frombytes(episodes.tobytes())

    def attribute(self, name: str, rows: list[int]) -> list[Any]:
        """The attribute `name` of a `Monitor` round each of these envs."""
        if name == "total_steps":
            return [self.total_steps] * len(rows)
        column = {"episode_returns": RETURN, "episode_lengths": LENGTH, "episode_times": TIME}[name]
        episodes = np.array(self._numbers).reshape(-1, 4)
        values = episodes[:, column].astype(int if column == LENGTH else float)
        found: dict[int, list[Any]] = {row: [] for row in rows}
        for row, value in zip(episodes[:, ROW].astype(int).tolist(), values.tolist(), strict=True):
            if row in found:
                found[row].append(value)
        return [found[row] for row in rows]


class BatchVecEnv(WithTask, VecEnv):
    """Reports finished episodes as `Monitor` would, so SB3 logs their returns and success rate.

    Args:
        envs: A batch that deals again in the step that ends a game, or a `SeatVectorEnv` over one.
    """

    def __init__(self, envs: Any) -> None:
        self.envs, self.task = envs, envs.task
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = dict(envs.unwrapped.single.metadata)
        self.returns = np.zeros(self.num_envs)
        self.lengths = np.zeros(self.num_envs, np.int64)
        self._started = time.time()

    @functools.cached_property
    def _log(self) -> EpisodeLog:
        return EpisodeLog()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed from the training stream: with SB3's `seed + i`, runs 0 and 1 would share deals."""
        return super().seed(None if seed is None else first_seed("training", seed))

    def set_options(self, options: Any = None) -> None:
        """Give the next reset `options`: one mapping for all games, or a sequence of one each."""
        if isinstance(options, Mapping):
            options = dict(options)
        elif options is not None:
            options = typed_list("options", options, self.num_envs)
        super().set_options(options)

    def reset(self) -> np.ndarray:
        states = [reset_options(options).get("state") for options in self._options]
        observations, info = self.envs.reset(seed=self._seeds, options={"states": states})
        self.reset_infos = _info_of_each(info, slice(None))
        self._reset_seeds()
        self._reset_options()
        self.returns[:], self.lengths[:] = 0, 0
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        return self.step_from(self.envs.play(self._actions))

    def step_from(self, played: Played) -> VecEnvStepReturn:
        """Count a step that the batch has played, and give it Stable-Baselines3's form."""
        rewards, report, truncated, ended = played
        self.returns += rewards
        self.lengths += 1
        dones = report.terminated | truncated
        self._log.total_steps += 1
        infos = _step_infos(report)
        if ended is not None:
            rows = dones.nonzero()[0]
            for row, info in zip(rows.tolist(), _info_of_each(report.info(), rows), strict=True):
                self.reset_infos[row] = info
            _put_endings(infos, ended, self._end_episodes(rows))
        return report.observations, rewards.astype(np.float32), dones, infos

    def _end_episodes(self, rows: np.ndarray) -> np.ndarray:
        episodes = np.empty((len(rows), 4))
        episodes[:, ROW], episodes[:, TIME] = rows, time.time() - self._started
        episodes[:, RETURN], episodes[:, LENGTH] = self.returns[rows], self.lengths[rows]
        self.returns[rows], self.lengths[rows] = 0, 0
        self._log.add(episodes)
        return episodes

    def action_masks(self) -> np.ndarray:
        """Which actions are legal in each game, as booleans."""
        return self.envs.action_masks()

    def has_attr(self, attr_name: str) -> bool:
        return attr_name == "action_masks" or super().has_attr(attr_name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        rows = self._rows(indices)
        if attr_name in MONITOR_METHODS.values():
            return self._log.attribute(attr_name, rows)
        return self.envs.attribute_of_rows(rows, attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Keep a label for `get_attr`. Options and the envs' own attributes raise."""
        self.envs.set_attribute_of_rows(self._rows(indices), attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        if method_name == "action_masks" and indices is None:
            return self.action_masks()
        if method_name in MONITOR_METHODS:
            return self.get_attr(MONITOR_METHODS[method_name], indices)
        if method_name == "step":
            raise Refusal("these games cannot be stepped one at a time; call step() for all")
        rows = self._rows(indices)
        results = list(self.envs.call_rows(rows, method_name, *args, **kwargs))
        if method_name == "reset":
            self.returns[rows], self.lengths[rows] = 0, 0
        return results

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """True for `Monitor`, so that `evaluate_policy` reads returns that no wrapper scaled."""
        return [issubclass(Monitor, wrapper_class)] * len(self._rows(indices))

    def _rows(self, indices: Any) -> list[int]:
        everyone = range(self.num_envs)
        if indices is None:
            return list(everyone)
        if isinstance(indices, int | np.integer):
            indices = [indices]
        return [everyone[row] for row in indices]

    def get_images(self) -> Sequence[np.ndarray | None]:
        if self.render_mode == "rgb_array":
            return list(self.envs.render())
        warnings.warn(
            f"pictures need render_mode='rgb_array', not {self.render_mode!r}", stacklevel=2
        )
        return [None] * self.num_envs

    def close(self) -> None:
        self.envs.close()


def _info_of_each(info: dict[str, np.ndarray], rows: Any) -> Infos:
    numbers = [info[key][rows].tolist() for key in INFO_KEYS[1:]]
    return [
        {
            "action_mask": mask,
            "seat": seat,
            "score": score,
            "is_success": won,
            "illegal_action": bad,
        }
        for mask, seat, score, won, bad in zip(info["action_mask"][rows], *numbers, strict=True)
    ]


def _step_infos(report: Report) -> Infos:
    """The infos of games that go on."""
    seats, scores = report.seats.tolist(), report.scores.tolist()
    return [
        {
            "action_mask": mask,
            "seat": seat,
            "score": score,
            "is_success": False,
            "illegal_action": False,
            "TimeLimit.truncated": False,
        }
        for mask, seat, score in zip(report.masks, seats, scores, strict=True)
    ]


def _put_endings(infos: Infos, ended: Report, episodes: np.ndarray) -> None:
    """Replace the info of each game that has just ended with its last one."""
    lasts, cut_off = _info_of_each(ended.info(), slice(None)), (~ended.terminated).tolist()
    totals = episodes.round(6).tolist()  # as `Monitor` rounds them
    endings = zip(lasts, ended.observations, cut_off, totals, strict=True)
    for info, observation, is_cut_off, (row, total, length, seconds) in endings:
        info["TimeLimit.truncated"], info["terminal_observation"] = is_cut_off, observation
        info["episode"] = {"r": total, "l": int(length), "t": seconds}
        infos[int(row)] = info
