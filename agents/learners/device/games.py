"""`TrainingGames` that are played on the device. A step reads nothing back."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from coop_envs.devices.batch import TensorReport
from coop_envs.devices.choice import tensor_batch

from ..core.games import Inputs, TrainingGames
from ..hyperparameters import Common
from .seating import DeviceSeating

_SUMS = ("returns", "lengths", "tally")


class DeviceGames(TrainingGames):
    """The host's arrays are up to date only within `on_host`.

    Checkpoints are made of those, so they are the same whichever device wrote them.
    """

    def __init__(self, envs: Any, args: Common, device: str) -> None:
        super().__init__(envs, args, device)
        features, tensor = self.usage.features, functools.partial(torch.tensor, device=device)
        self._action_index = tensor(self.action_numbers)
        self._feature_index = tensor(features.nonzero()[0])
        self._scale = tensor(self.task.observation_scale[features])
        self.batch = tensor_batch(envs.unwrapped.batch, device)
        self.partners = DeviceSeating(envs, self.batch) if self.seating else None
        self._sums = {name: tensor(getattr(self, name)) for name in _SUMS}
        self._report: TensorReport | None = None  # of the last step

    @contextmanager
    def on_host(self) -> Iterator[None]:
        with self.batch.on_host():
            for name, sums in self._sums.items():
                getattr(self, name)[...] = sums.cpu().numpy()
            if self.partners:
                self.partners.download()
            yield
        for name, sums in self._sums.items():
            sums.copy_(torch.from_numpy(getattr(self, name)))
        if self.partners:
            self.partners.upload()
        self._report = None

    def begin_rollout(self, generator: torch.Generator) -> None:
        """`generator` draws who sits where, and the actions of partners that sample."""
        self._report = None  # or each replay of a graph would read the step before its capture
        if self.partners:
            self.partners.generator = generator

    def inputs(self) -> Inputs:
        report = self._latest_report()
        observations = states = self._in_use(report.observations)
        if self.args.central_critic:
            states = self._in_use(self.batch.report(reveal=True).observations)
        if self.partners and self.rounds > 1:
            to_come = 1 - (self.partners.round + 1) / self.rounds
            states = torch.cat([states, self._split(to_come).unsqueeze(-1)], -1)
        masks = self._split(report.masks.index_select(1, self._action_index).float())
        return Inputs(observations, states, masks, self._split(report.seats))

    def step(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        numbers = self._action_index[actions.flatten()]
        if self.partners is None:
            rewards, self._report, _, ended = self.batch.step(numbers)
        else:
            rewards, self._report, ended = self.partners.step(numbers, self._latest_report())
        assert ended is not None
        dones = ended.terminated
        self._count(rewards, dones, ended.successes)
        if self.partners and self.rounds > 1:
            dones = dones & (self.partners.round == 0)
        return self._split(rewards).float(), self._split(~dones).float()

    def _latest_report(self) -> TensorReport:
        if self._report is None:
            self._report = (self.partners or self.batch).report()
        return self._report

    def _count(self, rewards: Tensor, dones: Tensor, wins: Tensor) -> None:
        returns, lengths, tally = self._sums.values()
        returns += rewards
        lengths += 1
        totals = torch.stack([dones.double(), wins.double(), returns * dones, lengths * dones], 1)
        tally += self._split(totals).sum(1)
        returns.masked_fill_(dones, 0)
        lengths.masked_fill_(dones, 0)

    def _in_use(self, observations: Tensor) -> Tensor:
        picked = self._split(observations.index_select(1, self._feature_index))
        return picked * self._scale if picked.dtype == torch.int8 else picked

    def _split(self, values: Tensor) -> Tensor:
        return values.unflatten(0, (self.args.teams, -1))
