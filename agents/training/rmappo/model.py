"""`mappo` with a GRU. One stream of steps serves all seats, and each has a memory of its own."""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3.common.torch_layers import MlpExtractor
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from ...policies.recurrent import Recurrent
from ..learner import numbered
from ..mappo.model import CentralPolicy, WithState
from ..ppo.model import LeanBuffer, LeanPPO, ppo_arguments
from ..vec_env import BatchVecEnv
from .hyperparameters import Hyperparameters

_SEAT, _START = -2, -1  # the last columns of a row


class WithSeat(WithState):
    def __init__(self, env: BatchVecEnv) -> None:
        super().__init__(env, extras=2)

    def parts(self, observations: np.ndarray, starts: np.ndarray) -> list[np.ndarray]:
        seats = self.venv.envs.unwrapped.batch.states["actor"]
        return [*super().parts(observations, starts), seats[:, None], starts[:, None]]


class Sequences(NamedTuple):
    """A minibatch. A sequence is the steps of one seat in one game that fall in the rollout."""

    rows: Tensor  # the first step of every sequence, longest sequence first; then every second; ...
    counts: Tensor  # how many sequences have a first step, a second, ...
    memories: Tensor  # with which each sequence began


class RecurrentPolicy(CentralPolicy):
    def __init__(self, *args: Any, memory_size: int, seats: tuple[int, int], **kwargs: Any) -> None:
        """`seats` is the number of envs and of players."""
        self.memory_size = memory_size
        super().__init__(*args, **kwargs)
        self.memories: Tensor
        self.register_buffer("memories", torch.zeros(*seats, memory_size))
        self.recalled = torch.zeros(0)  # the memories that the last step was played with

    def _build_mlp_extractor(self) -> None:
        assert isinstance(self.net_arch, dict)
        first, *others = self.net_arch["pi"]
        layers = {"pi": [first], "vf": self.net_arch["vf"]}
        self.mlp_extractor = MlpExtractor(self.size, layers, nn.ReLU, self.device)
        self.gru = nn.GRU(first, self.memory_size)
        head = MlpExtractor(first + self.memory_size, {"pi": others}, nn.ReLU, self.device)
        self.mlp_extractor.head = head.policy_net
        self.mlp_extractor.latent_dim_pi = head.latent_dim_pi

    def latents(self, observations: Tensor | Sequences) -> tuple[Tensor, Tensor]:
        """Of a minibatch; or of the next step of every env, which moves the memories on."""
        rows = observations.rows if isinstance(observations, Sequences) else observations
        features = self.mlp_extractor.forward_actor(rows[:, : self.size])
        if isinstance(observations, Sequences):
            packed = PackedSequence(features.float(), observations.counts)
            with torch.autocast(rows.device.type, enabled=False):
                memory = self.gru(packed, observations.memories[None])[0].data
        else:
            memory = self._remember(rows, features.float())
        actor = self.mlp_extractor.head(torch.cat([features, memory], 1))  # type: ignore[operator]
        return actor, self.critic_latent(rows)

    def _remember(self, rows: Tensor, features: Tensor) -> Tensor:
        self.memories[rows[:, _START].nonzero()[:, 0]] = 0
        actors = torch.arange(len(rows), device=rows.device), rows[:, _SEAT].long()
        self.recalled = self.memories[actors]
        with torch.autocast(rows.device.type, enabled=False):
            memory = self.gru(features[None], self.recalled[None])[0][0]
        self.memories[actors] = memory.detach()
        return memory

    def named_layers(self) -> dict[str, Tensor]:
        extractor: Any = self.mlp_extractor
        gru = {f"memory.{k.removesuffix('_l0')}": v for k, v in self.gru.named_parameters()}
        return {
            **numbered("encoder", extractor.policy_net),
            **gru,
            **numbered("head", [*extractor.head, self.action_net]),
            **numbered("critic", [*extractor.value_net, self.value_net]),
        }


class SequenceBuffer(LeanBuffer):
    """A minibatch is the whole rollout of some envs, parted by game and seat."""

    policy: RecurrentPolicy

    def reset(self) -> None:
        super().reset()
        self.recalled: list[Tensor] = []

    def add(self, *args: Any, **kwargs: Any) -> None:
        self.recalled.append(self.policy.recalled)
        super().add(*args, **kwargs)

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        recalled, sequence_of = torch.cat(self.recalled), self._sequence_numbers()
        row_of = np.arange(sequence_of.size).reshape(sequence_of.shape)
        shuffled = torch.randperm(self.n_envs, generator=self.generator)
        for envs in shuffled.split((batch_size or sequence_of.size) // self.buffer_size):
            order, counts = _packed_order(sequence_of[:, envs.numpy()].ravel())
            chosen = torch.from_numpy(row_of[:, envs.numpy()].ravel()[order])
            samples, memories = self.minibatch(chosen), recalled[chosen[: counts[0]]]
            sequences: Any = Sequences(samples.observations, torch.from_numpy(counts), memories)
            yield samples._replace(observations=sequences)

    def _sequence_numbers(self) -> np.ndarray:
        """For each step of each env, a number that it shares with its seat's others in its game."""
        games = self.observations[:, :, _START].astype(np.int64).cumsum(0)
        seats = self.observations[:, :, _SEAT].astype(np.int64)
        return (games * self.n_envs + np.arange(self.n_envs)) * (seats.max() + 1) + seats


def _packed_order(sequence_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order in which torch wants steps that are given in order of time; and its `counts`."""
    by_sequence = np.argsort(sequence_of, kind="stable")
    _, starts, lengths = np.unique(sequence_of[by_sequence], return_index=True, return_counts=True)
    depths = np.arange(len(sequence_of)) - np.repeat(starts, lengths)
    return by_sequence[np.lexsort((-np.repeat(lengths, lengths), depths))], np.bincount(depths)


class RecurrentPPO(LeanPPO):
    policy: RecurrentPolicy
    rollout_buffer: SequenceBuffer
    kind = Recurrent.kind

    def _setup_model(self) -> None:
        super()._setup_model()
        self.rollout_buffer.policy = self.policy

    def carried(self) -> dict[str, np.ndarray | Tensor]:
        return {"memories": self.policy.memories}


def make_model(env: BatchVecEnv, chosen: Hyperparameters, seed: int, device: str) -> RecurrentPPO:
    arguments = ppo_arguments(
        chosen,
        size=env.task.observation_size,
        memory_size=chosen.memory_size,
        seats=(env.num_envs, env.task.players),
    )
    arguments["rollout_buffer_class"] = SequenceBuffer
    return RecurrentPPO(RecurrentPolicy, WithSeat(env), seed=seed, device=device, **arguments)
