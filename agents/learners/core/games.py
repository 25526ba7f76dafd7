"""The games that a built-in learner trains on, as tensors, and the tally of those that ended."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from coop_envs.apis.seat_vector import SeatVectorEnv
from coop_envs.core.game import PLAYING
from coop_envs.engine.batch import Report

from ..hyperparameters import Common
from .usage import Columns, usage_of

_ILLEGAL = 1e8  # taken off the logit of an illegal action


class Diverged(ArithmeticError):
    """The network's numbers have grown without bound."""


class Stopped(Exception):
    """A callback has stopped training."""


class Inputs(NamedTuple):
    """What the acting seats see. Each tensor's first axis is the member, its second the game."""

    observations: Tensor
    states: Tensor  # for the critic
    masks: Tensor  # 1.0 for a legal action
    seats: Tensor


def masked(logits: Tensor, masks: Tensor) -> Tensor:
    """It writes over `logits`. A sum, unlike `where`, costs nothing in the backward pass."""
    return logits.add_(masks - 1, alpha=_ILLEGAL)


class TrainingGames:
    """Each member plays `n_envs` games of `envs`, a batch that has been reset.

    Tensors have only the features and actions in `usage`. For a learner with a memory, an episode
    is a whole match, and the critic's state ends with the share of it that is still to come.
    """

    def __init__(self, envs: Any, args: Common, device: str) -> None:
        self.envs, self.task, self.args, self.device = envs, envs.task, args, device
        self.seating = envs.seating if isinstance(envs, SeatVectorEnv) else None
        self.rounds = envs.match if self.seating and args.has_memory else 1  # of an episode
        self.usage = features, actions = usage_of(self.task, args.skips_unused)
        self.state_features = features if self.rounds == 1 else np.r_[features, True]
        self.action_numbers = np.flatnonzero(actions)
        self._features = Columns(features, self.task.observation_scale)
        self._actions, self._rows = Columns(actions), np.arange(envs.num_envs)
        self.steps = 0  # of each member
        self.returns, self.lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, np.int64)
        # For each member, sums since it was cleared: games, wins, returns and lengths.
        self.tally = np.zeros((args.teams, 4))
        # For callbacks. It returns the rewards to learn from, or `None` to stop.
        self.on_step: Callable[[np.ndarray, Any], np.ndarray | None] | None = None
        self.report = self.look()
        self._latest: tuple[Report, Inputs] | None = None

    @property
    def states(self) -> np.ndarray:
        return self.envs.unwrapped.batch.states

    def look(self) -> Report:
        """How the games stand now, from the learner's seat."""
        report: Report = self.envs.look() if self.seating else self.envs.batch.report()
        return report

    def inputs(self) -> Inputs:
        if self._latest and self._latest[0] is self.report:
            return self._latest[1]
        observations = states = self._by_member(self._features.of(self.report.observations))
        if self.args.central_critic:
            states = self._by_member(self._features.of(self.envs.state("actor")))
        if self.rounds > 1:
            to_come = self._by_member((1 - (self.envs.round + 1) / self.rounds).astype(np.float32))
            states = torch.cat([states, to_come.unsqueeze(-1)], -1)
        masks = self._by_member(self._actions.of(self.report.masks))
        inputs = Inputs(observations, states, masks, self._by_member(self.report.seats))
        self._latest = self.report, inputs
        return inputs

    def step(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The rewards, and `not_dones`: 0.0 where an episode has ended, and 1.0 elsewhere."""
        numbers = self.action_numbers.take(actions.numpy(force=True).ravel(), mode="clip")
        is_legal = self.report.masks[self._rows, numbers]
        # Partners can end a game before the learner's first move, which is then ignored.
        if not is_legal.all() and (self.states["outcome"][is_legal == 0] == PLAYING).any():
            raise Diverged  # the logits have outgrown the mask
        rewards, dones, _ = self.play(numbers)
        if self.rounds > 1:
            dones = dones & (self.envs.round == 0)
        not_dones = (~dones).astype(np.float32)
        return self._by_member(rewards.astype(np.float32)), self._by_member(not_dones)

    def play(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`step` in NumPy, with the env's own actions: the rewards, dones and wins of games."""
        played = rewards, self.report, _, ended = self.envs.play(actions)
        self.steps += self.args.n_envs
        self.returns += rewards
        self.lengths += 1
        dones = self.report.terminated
        wins = np.zeros_like(dones)
        if ended is not None:
            rows = np.flatnonzero(dones)
            wins[rows] = ended.successes
            totals = [np.ones(len(rows)), ended.successes, self.returns[rows], self.lengths[rows]]
            np.add.at(self.tally, rows // self.args.n_envs, np.transpose(totals))
            self.returns[rows], self.lengths[rows] = 0, 0
        if self.on_step and (rewards := self.on_step(actions, played)) is None:
            raise Stopped
        return rewards, dones, wins

    def live_arrays(self) -> dict[str, np.ndarray]:
        """Everything that the games in progress depend on, to save or to overwrite."""
        arrays = {"returns": self.returns, "lengths": self.lengths, "tally": self.tally}
        seating = {"seating": self.seating.rows} if self.seating else {}
        return arrays | seating | {"states": self.states}

    def on_host(self) -> AbstractContextManager[None]:
        """Within it, `live_arrays` can be read and changed, also if the games are on a GPU."""
        return nullcontext()

    def _by_member(self, values: np.ndarray) -> Tensor:
        shape = len(self.tally), self.args.n_envs, *values.shape[1:]
        return torch.as_tensor(values.reshape(shape), device=self.device)
