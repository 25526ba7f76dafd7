"""sb3-contrib's MaskablePPO, with a leaner policy and rollout buffer plugged into it."""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from ..muon import Muon
from .hyperparameters import Hyperparameters

_FORBIDDEN = 1e8  # taken off the logit of an illegal action


class Trunk(BaseFeaturesExtractor):
    """The layers that actor and critic share."""

    def __init__(self, observation_space: spaces.Box, widths: list[int]) -> None:
        inputs = observation_space.shape[0]
        super().__init__(observation_space, widths[-1] if widths else inputs)
        self.layers = nn.Sequential(*create_mlp(inputs, 0, widths, nn.ReLU))

    def forward(self, observations: Tensor) -> Tensor:
        return self.layers(observations)


class LeanPolicy(MaskableActorCriticPolicy):
    """The stock policy's distribution from one softmax, where that builds three."""

    def __init__(self, *args: Any, bfloat16: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._in_bfloat16 = bfloat16

    def _outputs(self, observations: Tensor, masks: Any) -> tuple[Tensor, Tensor]:
        with torch.autocast(observations.device.type, torch.bfloat16, self._in_bfloat16):
            actor, critic = self.mlp_extractor(self.features_extractor(observations))
            logits = self.action_net(actor)
        logits = logits.float()
        if masks is not None:
            legal = torch.as_tensor(masks, device=logits.device).reshape(logits.shape)
            # A sum, unlike `where`, needs no work on the way back.
            logits = torch.add(logits, legal.to(torch.uint8).float() - 1, alpha=_FORBIDDEN)
        return logits, self.value_net(critic.float())

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self._outputs(obs, action_masks)
        chances = logits.softmax(1)
        if deterministic:
            actions = logits.argmax(1, keepdim=True)
        else:
            totals = chances.cumsum(1)
            draws = torch.rand(len(obs), 1, device=obs.device) * totals[:, -1:]
            actions = torch.searchsorted(totals, draws, right=True)
        return actions[:, 0], values, chances.gather(1, actions)[:, 0].log()

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self._outputs(obs, action_masks)
        log_chances, entropy = _LogChanceAndEntropy.apply(logits, actions[:, None])
        return values, log_chances, entropy

    def weights(self) -> dict[str, np.ndarray]:
        """The layers as a policy file names them. They share memory with the model on a CPU."""
        return {name: value.detach().cpu().numpy() for name, value in self.named_layers().items()}

    def named_layers(self) -> dict[str, Tensor]:
        """The actor's, the shared ones first; then those of the critic alone."""
        networks = {
            "actor": [*self.features_extractor.modules(), *self.mlp_extractor.policy_net],
            "critic": [*self.mlp_extractor.value_net],
        }
        heads = {"actor": self.action_net, "critic": self.value_net}
        return {
            f"{network}.{index}.{name}": value
            for network, modules in networks.items()
            for index, layer in enumerate(
                [m for m in (*modules, heads[network]) if isinstance(m, nn.Linear)]
            )
            for name, value in layer.named_parameters()
        }


class _LogChanceAndEntropy(torch.autograd.Function):
    """Both with their gradient in closed form, which takes a third of autograd's passes."""

    @staticmethod
    def forward(context: Any, logits: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        logs, chances = logits.log_softmax(1), logits.softmax(1)
        entropy = -(chances * logs).sum(1)
        context.save_for_backward(logs, chances, entropy, actions)
        return logs.gather(1, actions)[:, 0], entropy

    @staticmethod
    def backward(context: Any, by_log: Tensor, by_entropy: Tensor) -> tuple[Tensor, None]:
        logs, chances, entropy, actions = context.saved_tensors
        shift = -(by_log + by_entropy * entropy)
        gradient = torch.addcmul(shift[:, None], logs, by_entropy[:, None], value=-1).mul_(chances)
        return gradient.scatter_add_(1, actions, by_log[:, None]), None


class LeanBuffer(MaskableRolloutBuffer):
    """Keeps its arrays between rollouts, and draws minibatches without transposing them first."""

    def reset(self) -> None:
        if not hasattr(self, "action_masks"):
            super().reset()
            self.action_masks = self.action_masks.astype(np.uint8)
        self.pos, self.full = 0, False

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        rows = self.buffer_size * self.n_envs
        numbers = (self.actions, self.values, self.log_probs, self.advantages, self.returns)
        columns = [
            torch.from_numpy(array).to(self.device)
            for array in (
                self.observations.reshape(rows, -1),
                *(array.reshape(rows) for array in numbers),
                self.action_masks.reshape(rows, -1),
            )
        ]
        for chosen in torch.randperm(rows).to(self.device).split(batch_size or rows):
            yield MaskableRolloutBufferSamples(*(c.index_select(0, chosen) for c in columns))


class LeanPPO(MaskablePPO):
    policy: LeanPolicy

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: Any = None) -> None:
        """Only finished games have anything to record."""
        rows = np.flatnonzero(dones)
        super()._update_info_buffer([infos[row] for row in rows], dones[rows])

    def set_random_seed(self, seed: int | None = None) -> None:
        """Any whole number is a seed here; NumPy's global generator takes only 32 bits."""
        if seed is not None and self.env is not None:
            super().set_random_seed(int(np.random.SeedSequence(seed).generate_state(1)[0]))
            self.env.seed(seed)


def make_model(env: VecEnv, chosen: Hyperparameters, seed: int, device: str) -> LeanPPO:
    def decayed(remaining: float) -> float:
        # SB3 counts a rollout as done before learning from it, so the last would get a rate of 0.
        return chosen.learning_rate * (remaining + 1 / chosen.rollouts)

    decay = {"weight_decay": chosen.weight_decay}
    optimizers = {
        "muon": {
            "optimizer_class": Muon,
            "optimizer_kwargs": decay | {"bfloat16": chosen.bfloat16},
        },
        "adam": {
            "optimizer_class": torch.optim.AdamW,
            "optimizer_kwargs": decay | {"eps": 1e-5, "fused": True},
        },
    }
    return LeanPPO(
        LeanPolicy,
        env,
        learning_rate=decayed,
        n_steps=chosen.n_steps,
        batch_size=chosen.batch_size,
        n_epochs=chosen.n_epochs,
        gamma=chosen.gamma,
        gae_lambda=chosen.gae_lambda,
        clip_range=chosen.clip_range,
        ent_coef=chosen.ent_coef,
        vf_coef=chosen.vf_coef,
        max_grad_norm=chosen.max_grad_norm,
        rollout_buffer_class=LeanBuffer,
        policy_kwargs={
            "features_extractor_class": Trunk,
            "features_extractor_kwargs": {"widths": chosen.shared_layers},
            "net_arch": {"pi": chosen.actor_layers, "vf": chosen.critic_layers},
            "bfloat16": chosen.bfloat16,
            "activation_fn": nn.ReLU,
            **optimizers[chosen.optimizer],
        },
        seed=seed,
        device=device,
    )
