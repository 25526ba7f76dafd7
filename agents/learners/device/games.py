"""`TensorGames` for games that are played on the device. A step reads nothing back."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from coop_envs.devices.batch import TensorReport
from coop_envs.devices.choice import tensor_batch

from ..games import Games
from ..tensor_games import TensorGames, View
from ..usage import Usage
from .seating import DeviceSeating

_SUMS = ("returns", "lengths", "tally")  # of `Games`


class DeviceGames(TensorGames):
    """It takes over from `games`, whose arrays are then up to date only within `on_host`.

    So a checkpoint is the same whichever device wrote it.
    """

    def __init__(
        self,
        games: Games,
        usage: Usage,
        device: str,
        central: bool,
        whole_matches: bool,
    ) -> None:
        super().__init__(games, usage, device, central, whole_matches)
        self._actions = torch.as_tensor(self._action_numbers, device=device)
        self._features = torch.as_tensor(usage.features.nonzero()[0], device=device)
        self._scale = torch.as_tensor(games.task.observation_scale[usage.features], device=device)
        self.batch = tensor_batch(games.envs.unwrapped.batch, device)
        self.seating = None if games.seating is None else DeviceSeating(games.envs, self.batch)
        self._sums = {name: torch.tensor(getattr(games, name), device=device) for name in _SUMS}
        self._report: TensorReport | None = None  # of the last step

    @contextmanager
    def on_host(self) -> Iterator[None]:
        with self.batch.on_host():
            for name, sums in self._sums.items():
                getattr(self.games, name)[...] = sums.cpu().numpy()
            if self.seating is not None:
                self.seating.download()
            yield
        for name, sums in self._sums.items():
            sums.copy_(torch.from_numpy(getattr(self.games, name)))
        if self.seating is not None:
            self.seating.upload()
        self._report = None

    def begin_rollout(self, generator: torch.Generator) -> None:
        """`generator` draws who sits where, and the actions of partners that sample."""
        self._report = None  # or each replay of a graph would read the step before its capture
        if self.seating is not None:
            self.seating.generator = generator

    def view(self) -> View:
        report = self._latest_report()
        observations = states = self._in_use(report.observations)
        if self.central:
            states = self._in_use(self.batch.report(reveal=True).observations)
        if self.seating is not None and self.rounds > 1:
            to_come = 1 - (self.seating.round + 1) / self.rounds
            states = torch.cat([states, self._split(to_come).unsqueeze(-1)], -1)
        masks = self._split(report.masks.index_select(1, self._actions).float())
        return View(observations, states, masks, self._split(report.seats))

    def step(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        numbers = self._actions[actions.flatten()]
        if self.seating is None:
            rewards, self._report, _, ended = self.batch.step(numbers)
        else:
            rewards, self._report, ended = self.seating.step(numbers, self._latest_report())
        assert ended is not None
        ends = ended.terminated
        self._count(rewards, ends, ended.successes)
        if self.seating is not None and self.rounds > 1:
            ends = ends & (self.seating.round == 0)
        return self._split(rewards).float(), self._split(~ends).float()

    def _latest_report(self) -> TensorReport:
        if self._report is None:
            self._report = (self.seating or self.batch).report()
        return self._report

    def _count(self, rewards: Tensor, ends: Tensor, wins: Tensor) -> None:
        returns, lengths, tally = self._sums.values()
        returns += rewards
        lengths += 1
        totals = torch.stack([ends.double(), wins.double(), returns * ends, lengths * ends], 1)
        tally += self._split(totals).sum(1)
        returns.masked_fill_(ends, 0)
        lengths.masked_fill_(ends, 0)

    def _in_use(self, observations: Tensor) -> Tensor:
        picked = self._split(observations.index_select(1, self._features))
        return picked * self._scale if picked.dtype == torch.int8 else picked

    def _split(self, values: Tensor) -> Tensor:
        return values.unflatten(0, (self.games.members, -1))
