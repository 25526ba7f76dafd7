"""The bridge from a built-in learner to Stable-Baselines3's callbacks. Only they pay for it.

A callback's locals are `self`, `env`, `total_timesteps`, `obs_tensor`, `action_masks`, `actions`,
`new_obs`, `rewards`, `dones` and `infos`. With `mappo` and `rmappo`, observations have the critic's
state after them. All learners but `td` use `rewards` as the callback leaves them.

The logger goes to the run's `tensorboard/` at each point of the curve. The model is a `MaskablePPO`
with a copy of member 0's weights, on which a callback can set `ent_coef`, `vf_coef`,
`max_grad_norm`, `gamma` and `gae_lambda`. `model.save` works with all learners. `model.predict`
works with `ppo`, `mappo` and `dqn`, whose files also open with `MaskablePPO.load`.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from coop_envs.apis.infos import Played
from coop_envs.guards.checks import Refusal, WrongType, shown

from .mirror import ADJUSTABLE, FIXED, Arrays, Mirror
from .vec_env import BatchVecEnv


def as_callback(given: Any) -> BaseCallback:
    if isinstance(given, BaseCallback):
        return given
    if not callable(given):
        raise WrongType(f"a callback is a BaseCallback or a function, not {shown(given)}")

    def keep_training(variables: dict[str, Any], module: dict[str, Any]) -> bool:
        answer = given(variables, module)
        return answer is None or bool(answer)  # SB3 would stop for a function that returns nothing

    return ConvertCallback(keep_training)


class Bridge:
    """Calls callbacks when, and with the locals with which, MaskablePPO would.

    Args:
        callbacks: From `as_callback`.
        games: The learner's `TrainingGames`.
        weights: Gives the present weights of its first member.
        folder: For TensorBoard's files.
    """

    def __init__(
        self, callbacks: list[BaseCallback], games: Any, weights: Callable[[], Arrays], folder: Path
    ) -> None:
        self.games, self.args, self.weights = games, games.args, weights
        self.env = BatchVecEnv(games.envs)
        self.env.returns[:], self.env.lengths[:] = games.returns, games.lengths
        self.model = model = Mirror(self.env, self.args.model_dump(), weights())
        model.set_logger(Logger(str(folder), [TensorBoardOutputFormat(str(folder))]))
        model.num_timesteps, model._last_obs = games.steps, games.report.observations
        _, self.callback = model._setup_learn(self.args.total - games.steps, callbacks, False)
        self._adjustable = [name for name in ADJUSTABLE if hasattr(self.args, name)]
        fixed = [name for name in FIXED + ADJUSTABLE if name not in self._adjustable]
        self._fixed = {name: getattr(model, name) for name in fixed}
        self._seen, self._masks = self._shown(games.report.observations), self.env.action_masks()

    def start(self) -> None:
        known = {"self": self.model, "callback": self.callback, "env": self.env}
        known["total_timesteps"] = self.args.total - self.games.steps
        self.callback.on_training_start(known, globals())

    def start_rollout(self) -> None:
        self.model.copy_weights(self.weights())
        self.callback.on_rollout_start()

    def step(self, actions: np.ndarray, played: Played) -> np.ndarray | None:
        """The rewards, which a callback may have changed in place. `None` if one says to stop."""
        observations, rewards, dones, infos = self.env.step_from(played)
        before = {"obs_tensor": torch.from_numpy(self._seen), "action_masks": self._masks}
        self._seen, self._masks = self._shown(observations), self.env.action_masks()
        after = {"new_obs": self._seen, "rewards": rewards, "dones": dones, "infos": infos}
        self.model.num_timesteps = self.games.steps
        self.callback.update_locals(before | {"actions": actions} | after)
        if not self.callback.on_step():
            return None
        if not self.args.reads_rewards and (rewards != played[0].astype(np.float32)).any():
            raise Refusal("a callback changed rewards, which td does not read; use --algo ppo")
        self.model._update_info_buffer(infos, dones)
        self.model._last_obs = np.asarray(observations)
        return rewards

    def end_rollout(self) -> dict[str, float]:
        """The hyperparameters that callbacks may have set on the model."""
        model = self.model
        self.callback.on_rollout_end()
        model._update_current_progress_remaining(self.games.steps, self.args.total)
        for name, value in self._fixed.items():
            if getattr(model, name) == value:
                continue
            if name in ADJUSTABLE:
                raise Refusal(f"a callback set {name}, which this learner lacks; use --algo ppo")
            raise Refusal(
                f"a callback set the model's {name}, which is fixed once a run has begun; "
                f"it can change {', '.join(self._adjustable)}"
            )
        return {name: getattr(model, name) for name in self._adjustable}

    def log(self, figures: Mapping[str, float], steps: int) -> None:
        """With whatever callbacks have recorded."""
        for name, value in figures.items():
            self.model.logger.record(name, value)
        self.model.logger.dump(steps)

    def end(self) -> None:
        self.model.copy_weights(self.weights())
        self.callback.on_training_end()

    def close(self) -> None:
        self.model.logger.close()

    def _shown(self, observations: Any) -> np.ndarray:
        if not self.args.central_critic:
            return observations
        return np.hstack([observations, self.games.envs.state("actor")])
