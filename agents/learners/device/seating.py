"""`SeatVectorEnv` on the device, for partners that are networks."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from coop_envs.apis.seat_vector import SeatVectorEnv
from coop_envs.apis.seating import NOBODY
from coop_envs.devices.batch import TensorBatch, TensorReport

from .partners import Stack, stack_key

_FIELDS = ("learner", "seated", "round", "called", "unpaid")  # of the seating's rows


class DeviceSeating:
    """Each move of the partners reads one number back: the most games that any of them is to play.

    No graph can capture that, since the games decide how many moves lie between two steps.
    """

    generator: torch.Generator
    learner: Tensor
    seated: Tensor
    round: Tensor
    called: Tensor
    unpaid: Tensor

    def __init__(self, envs: SeatVectorEnv, batch: TensorBatch) -> None:
        self._envs, self._batch = envs, batch
        groups = defaultdict(list)
        for index, policy in enumerate(envs.pool):
            groups[stack_key(policy)].append(index)
        self._stacks = [Stack(envs.pool, group, batch.device) for group in groups.values()]
        self._rows = torch.arange(batch.size, device=batch.device)
        # One more row than there are games takes what is written for the stacks' padding.
        width = max(stack.memory_size for stack in self._stacks)
        self._memories = torch.zeros(batch.size + 1, envs.task.players, width, device=batch.device)
        per_game = [getattr(policy, "match", 1) == 1 for policy in envs.pool]
        self._forgets_games = torch.tensor(per_game, device=batch.device)
        self.upload()

    def step(
        self, actions: Tensor, before: TensorReport
    ) -> tuple[Tensor, TensorReport, TensorReport]:
        """The rewards, the learner's next view, and how the games stood before any new deal."""
        rewards, report, _, _ = self._batch.step(actions, ~before.terminated)
        ended = self._play_partners(report)
        rewards = rewards + self.unpaid
        self.unpaid.zero_()
        self._begin(ended.terminated)
        report = self._play_partners(self._batch.deal(ended.terminated))
        return rewards, self._learners(report), ended

    def report(self) -> TensorReport:
        return self._learners(self._batch.report())

    def _learners(self, report: TensorReport) -> TensorReport:
        """A game can end on a partner's turn, before the learner's first."""
        if (report.seats != self.learner).any():
            views = [self._batch.report(seat).observations for seat in range(self.seated.shape[1])]
            report = report._replace(observations=torch.stack(views)[self.learner, self._rows])
        return report._replace(seats=self.learner)

    def _begin(self, chosen: Tensor) -> None:
        self.round = (self.round + chosen) % self._envs.match
        is_new, players = chosen & (self.round == 0), self.seated.shape[1]
        self.learner = torch.where(is_new, self._drawn(players, self.learner), self.learner)
        drawn = self._drawn(len(self._envs.pool), self.seated)
        self.seated = torch.where(is_new[:, None], drawn, self.seated)
        self.seated.scatter_(1, self.learner[:, None], NOBODY)
        self.called.masked_fill_(chosen, 0)
        forgets = is_new[:, None] | (chosen[:, None] & self._forgets_games[self.seated])
        self._memories[:-1].masked_fill_(forgets[..., None], 0)

    def _drawn(self, bound: int, like: Tensor) -> Tensor:
        return torch.empty_like(like).random_(bound, generator=self.generator)

    def _play_partners(self, report: TensorReport) -> TensorReport:
        """Play on until every game is over or back with its learner."""
        size, partners = self._batch.size, len(self._envs.pool)
        while True:
            is_due = ~report.terminated & (report.seats != self.learner)
            acting = torch.where(is_due, self.seated[self._rows, report.seats], partners)
            acting, order = acting.sort(stable=True)
            bounds = torch.searchsorted(acting, torch.arange(partners + 1, device=acting.device))
            if not (most := int(bounds.diff().max())):
                return report
            # A row of games for each partner, padded to the longest.
            places = bounds[:-1, None] + self._rows[:most]
            rows = order[places.clamp(max=size - 1)]
            targets = torch.where(places < bounds[1:, None], rows, size)
            actions = self._rows.new_zeros(size + 1)
            for stack in self._stacks:
                self._choose(stack, report, rows[stack.indices], targets[stack.indices], actions)
            self.called |= is_due.long() << report.seats
            rewards, report, _, _ = self._batch.step(actions[:-1], is_due)
            self.unpaid += rewards

    def _choose(
        self, stack: Stack, report: TensorReport, rows: Tensor, targets: Tensor, actions: Tensor
    ) -> None:
        seats, memories = report.seats[rows], self._memories[..., : stack.memory_size]
        is_opening = (seats == 0) & (self.called[rows] & 1 == 0)
        seen = report.observations[rows], report.masks[rows], memories[rows, seats], is_opening
        actions[targets], memories[targets, seats] = stack.choose(*seen, self.generator)

    def upload(self) -> None:
        state, memories = self._envs.seating.rows, np.zeros(self._memories.shape, np.float32)
        for name in _FIELDS:
            setattr(self, name, torch.tensor(state[name].copy(), device=self._batch.device))
        for policy, rows, seats, keys in self._remembering():
            known, vectors = policy.memories.of_games(keys[:, 0])
            by_key = dict(zip(map(tuple, known.tolist()), vectors, strict=True))
            for row, seat, key in zip(rows, seats, map(tuple, keys.tolist()), strict=True):
                memories[row, seat, : vectors.shape[1]] = by_key.get(key, 0)
        self._memories.copy_(torch.from_numpy(memories))

    def download(self) -> None:
        """A row keeps the numbers of the last game and match that the host began in it."""
        state, memories = self._envs.seating.rows, self._memories.cpu().numpy()
        for name in _FIELDS:
            state[name] = getattr(self, name).cpu().numpy()
        state["met"] = -1 * (state["round"] > 0)  # so the host starts no memory afresh mid-match
        for policy, rows, seats, keys in self._remembering():
            policy.memories.restore(keys, memories[rows, seats, : policy.memories.size])

    def _remembering(self) -> Iterator[tuple[Any, np.ndarray, np.ndarray, np.ndarray]]:
        """Each partner with a memory, its rows and seats, and the keys of its memories there."""
        state, pool = self._envs.seating.rows, list[Any](self._envs.pool)
        for index, policy in enumerate(pool):
            if policy.has_memory:
                rows, seats = np.nonzero(state["seated"] == index)
                numbers = state["game" if policy.match == 1 else "match"][rows]
                yield policy, rows, seats, np.stack([numbers, seats], 1)
