"""The model that callbacks see: a MaskablePPO that holds a copy of a learner's weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import nn

from coop_envs.guards.checks import Refusal

from ..policies.layers import Layer, layers_of
from .vec_env import BatchVecEnv

Arrays = Mapping[str, np.ndarray]  # as a policy file has them
# Of a model's settings, those that a callback can change while it trains, and those that it cannot.
ADJUSTABLE = ("ent_coef", "vf_coef", "max_grad_norm", "gamma", "gae_lambda")
FIXED = ("learning_rate", "lr_schedule", "clip_range", "n_epochs", "batch_size", "n_steps")


class Mirror(MaskablePPO):
    """It never learns. Plain layers get the stock policy, so `save` writes a stock file."""

    def __init__(self, env: BatchVecEnv, hyperparameters: Mapping[str, Any], weights: Arrays):
        policy: type[MaskableActorCriticPolicy] = MaskableActorCriticPolicy
        shared = hyperparameters.get("shared_layers", hyperparameters.get("layers", ()))
        self.shared_depth = len(shared)
        self.is_greedy = "ent_coef" not in hyperparameters  # its outputs are action values
        arguments: dict[str, Any]
        if "actor.0.weight" in weights:
            widths = {
                network: [len(bias) for _, bias in layers[:-1]]
                for network, layers in self._networks(weights).items()
            }
            arguments = {"net_arch": widths, "activation_fn": nn.ReLU, "ortho_init": False}
        else:
            policy = WeightsOnly
            arguments = {"shapes": {name: array.shape for name, array in weights.items()}}
        names = hyperparameters.keys() & {*ADJUSTABLE, *FIXED}
        settings = {name: hyperparameters[name] for name in names}
        with torch.random.fork_rng(devices=[]):
            super().__init__(policy, env, policy_kwargs=arguments, device="cpu", **settings)
        self.copy_weights(weights)

    @torch.no_grad()
    def copy_weights(self, weights: Arrays) -> None:
        policy: Any = self.policy
        if isinstance(policy, WeightsOnly):
            for name, array in weights.items():
                policy.get_buffer(_buffer_name(name)).copy_(torch.from_numpy(array))
            return
        modules = {
            "pi": [*policy.mlp_extractor.policy_net[::2], policy.action_net],
            "vf": [*policy.mlp_extractor.value_net[::2], policy.value_net],
        }
        for network, layers in self._networks(weights).items():
            for module, layer in zip(modules[network], layers, strict=True):
                weight, bias = map(torch.from_numpy, layer)
                module.load_state_dict({"weight": weight, "bias": bias})

    def _networks(self, weights: Arrays) -> dict[str, list[Layer]]:
        """The stock policy shares no layers, so its critic gets copies of the shared ones."""

        actor = layers_of(weights, "actor")
        return {"pi": actor, "vf": actor[: self.shared_depth] + layers_of(weights, "critic")}

    def predict(  # type: ignore[override]
        self,
        observation: np.ndarray,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        """It also takes observations that have the critic's state after them."""
        observation, (size,) = np.asarray(observation), self.observation_space.shape or ()
        if observation.shape[-1:] == (2 * size,):
            observation = observation[..., :size]
        deterministic = deterministic or self.is_greedy
        return super().predict(observation, state, episode_start, deterministic, action_masks)


class WeightsOnly(MaskableActorCriticPolicy):
    """Holds weights that `predict` cannot play: it gives neither a memory nor the rules."""

    def __init__(self, *arguments: Any, shapes: Mapping[str, tuple[int, ...]], **keywords: Any):
        keywords["net_arch"] = []
        super().__init__(*arguments, **keywords)
        for name, shape in shapes.items():
            self.register_buffer(_buffer_name(name), torch.zeros(shape))

    def predict(self, *_: Any, action_masks: Any = None, **__: Any) -> Any:
        raise Refusal(
            "this learner's model has no predict(); play one of the run's checkpoints instead, "
            "with coop_agents.load or evaluate, or else use --algo ppo"
        )


def _buffer_name(name: str) -> str:
    return name.replace(".", "_")
