"""PufferLib's trainer on Follow the Leader, with the layers and the columns of our `ppo`.

It gets our batch at its quickest, and no dashboard. Its extension loads only with CUDA, so the one
function that it needs of that, the advantages, is supplied here and compiled by Numba.
"""

import itertools
import math
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numba
import numpy as np
import torch
from torch import Tensor, nn

from coop_agents.deals import first_seed
from coop_agents.learners.core.games import masked
from coop_agents.learners.core.usage import Columns, usage_of
from coop_agents.learners.plan import make_plan
from coop_envs.apis.policy import Policy

from .timing import LEADER

with warnings.catch_warnings():  # importing it makes every RuntimeWarning an error
    from pufferlib import pufferl

# What its `default.ini` has, but for the device. `puffer_tuning.py` chooses the rest.
FIXED = {"device": "cpu", "precision": "float32", "torch_deterministic": True, "use_rnn": False}
FIXED |= {"compile": False, "cpu_offload": False, "anneal_lr": True, "batch_size": "auto"}
FIXED |= {"adam_beta2": 0.999, "adam_eps": 1e-8, "prio_beta0": 0.2, "checkpoint_interval": math.inf}
FIXED |= {"vtrace_rho_clip": 1.0, "vtrace_c_clip": 1.0, "clip_coef": 0.2, "update_epochs": 1}
PLAN = make_plan(LEADER, algo="ppo")
FEATURES, ACTIONS = usage_of(PLAN.task)
_NUMBERS, _SEEN = np.flatnonzero(ACTIONS), int(FEATURES.sum())


class Games:
    """Our batch as a vector env of PufferLib's. It knows no masks, so they end each observation."""

    def __init__(self, size: int) -> None:
        self.envs = PLAN.make_vec(size, autoreset_mode="SameStep", observation_dtype="int8")
        self.num_agents, self._rows, self._all = size, np.arange(size), np.ones(size, bool)
        self.single_observation_space = gymnasium.spaces.Box(-9, 9, (_SEEN + len(_NUMBERS),))
        self.single_action_space = gymnasium.spaces.Discrete(len(_NUMBERS))
        scale = np.r_[PLAN.task.observation_scale, np.ones(len(ACTIONS))]
        self._columns = Columns(np.r_[FEATURES, ACTIONS], scale)

    def async_reset(self, seed: int) -> None:
        self.envs.reset(seed=first_seed("training", seed))
        self._rewards, self._report = np.zeros(self.num_agents), self.envs.batch.report()

    def send(self, actions: np.ndarray) -> None:
        self._rewards, self._report, *_ = self.envs.play(_NUMBERS[actions])

    def recv(self) -> tuple[Any, ...]:
        seen = self._columns.of(np.hstack([self._report.observations, self._report.masks]))
        return (
            seen,
            self._rewards,
            self._report.terminated,
            ~self._all,
            None,
            [],
            self._rows,
            self._all,
        )


class Networks(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        args: Any = PLAN.hyperparameters
        self.actor = _layers([_SEEN, *args.actor_layers, len(_NUMBERS)], last_gain=0.01)
        self.critic = _layers([_SEEN, *args.critic_layers, 1], last_gain=1)

    def forward(self, seen: Tensor, state: Any = None) -> tuple[Tensor, Tensor]:
        features = seen[:, :_SEEN]
        return masked(self.actor(features), seen[:, _SEEN:]), self.critic(features)

    forward_eval = forward

    @torch.no_grad()
    def play(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        seen = np.hstack([observations[:, FEATURES], masks[:, ACTIONS]], dtype=np.float32)
        numbers: np.ndarray = _NUMBERS[self(torch.from_numpy(seen))[0].argmax(1).numpy()]
        return numbers


def _layers(sizes: list[int], last_gain: float) -> nn.Module:
    layers = [nn.Linear(*pair) for pair in itertools.pairwise(sizes)]
    for layer in layers:
        nn.init.orthogonal_(layer.weight, last_gain if layer is layers[-1] else math.sqrt(2))
        nn.init.zeros_(layer.bias)
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU(True))))[:-1]


@numba.njit
def _vtrace(values: Any, rewards: Any, dones: Any, ratios: Any, found: Any, *settings: Any) -> None:
    """Each column holds the reward and the end of the step before it, so the last gets nothing."""
    gamma, gae_lambda, most_for_error, most_for_trace = settings
    for game in range(len(values)):
        for after in range(values.shape[1] - 1, 0, -1):
            ratio, discount = ratios[game, after - 1], gamma * (1 - dones[game, after])
            error = rewards[game, after] + discount * values[game, after] - values[game, after - 1]
            later = found[game, after] if after + 1 < values.shape[1] else 0
            trace = discount * gae_lambda * min(ratio, most_for_trace)
            found[game, after - 1] = min(ratio, most_for_error) * error + trace * later


def _advantages(*arguments: Any) -> Any:
    _vtrace(*(tensor.detach().numpy() for tensor in arguments[:5]), *arguments[5:])
    return arguments[4]


pufferl.compute_puff_advantage = _advantages
pufferl.PuffeRL.print_dashboard = lambda *_, **__: None


def updates(steps: int, seed: int, settings: Mapping[str, Any]) -> Iterator[tuple[int, Policy]]:
    """Train, and give the steps so far and the policy, at the start and after each update."""
    torch.manual_seed(seed)
    games, networks = Games(settings["games"]), Networks()
    size = settings["games"] * settings["bptt_horizon"] // settings["minibatches"]
    config = FIXED | dict(settings) | {"minibatch_size": size, "max_minibatch_size": size}
    with tempfile.TemporaryDirectory() as folder:
        config |= {"total_timesteps": steps, "seed": seed, "data_dir": folder}
        trainer = pufferl.PuffeRL(config, games, networks)
        trainer.utilization.stop()
        yield 0, networks.play
        while trainer.global_step < steps:
            trainer.evaluate()
            trainer.train()
            yield trainer.global_step, networks.play
