"""BenchMARL's MAPPO on the batched TorchRL env. Usage: python examples/benchmarl_mappo.py [FRAMES]

Needs `pip install benchmarl`, which coop-envs does not depend on. Written for BenchMARL 1.5.
"""

import sys
import tempfile
from collections.abc import Callable
from typing import Any

import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.environments.common import TaskClass
from benchmarl.experiment import Callback, Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from torchrl.data import Composite

import coop_envs

GAMES, FRAMES_PER_BATCH = 512, 16_384


def seats_part(env: Any, name: str) -> Composite:
    seats = env.full_observation_spec_unbatched["player"]
    return Composite(player=Composite({name: seats[name]}, shape=seats.shape))


class CoopTask(TaskClass):
    """Its `name` is an id, and its `config` holds the env's options."""

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: Any
    ) -> Callable[[], Any]:
        return lambda: coop_envs.torchrl_env(self.name, num_envs, seed, device, **self.config)

    def observation_spec(self, env: Any) -> Any:
        return seats_part(env, "observation")

    def action_mask_spec(self, env: Any) -> Any:
        return seats_part(env, "action_mask")

    def state_spec(self, env: Any) -> Any:
        return Composite(state=env.full_observation_spec_unbatched["state"])

    def action_spec(self, env: Any) -> Any:
        return env.full_action_spec_unbatched

    def info_spec(self, env: Any) -> None:
        return None

    def group_map(self, env: Any) -> dict[str, list[str]]:
        return env.group_map

    def max_steps(self, env: Any) -> int:
        return 200  # of an evaluation's rollout; no game of the registered ids is as long

    def supports_continuous_actions(self) -> bool:
        return False

    def supports_discrete_actions(self) -> bool:
        return True

    def has_render(self, env: Any) -> bool:
        return False

    @staticmethod
    def env_name() -> str:
        return "coop_envs"


class PrintWinRate(Callback):
    def on_batch_collected(self, batch: Any) -> None:
        rate = batch["next", "info", "is_success"].sum() / batch["next", "done"].sum()
        print(f"{self.experiment.total_frames:,} frames: win rate {rate:.2f}", flush=True)


def main(frames: int = 20 * FRAMES_PER_BATCH) -> None:
    config = ExperimentConfig.get_from_yaml()
    config.max_n_frames, config.lr = frames, 3e-3
    config.on_policy_n_envs_per_worker = GAMES
    config.on_policy_collected_frames_per_batch = FRAMES_PER_BATCH
    config.on_policy_minibatch_size, config.on_policy_n_minibatch_iters = 2048, 2
    config.loggers, config.create_json, config.evaluation = [], False, False
    network = MlpConfig(num_cells=[64], layer_class=torch.nn.Linear, activation_class=torch.nn.ReLU)
    with tempfile.TemporaryDirectory() as config.save_folder:
        Experiment(
            task=CoopTask("FairyGarden-v0", {"on_illegal": "raise"}),
            algorithm_config=MappoConfig.get_from_yaml(),
            model_config=network,
            critic_model_config=network,
            seed=0,
            config=config,
            callbacks=[PrintWinRate()],
        ).run()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
