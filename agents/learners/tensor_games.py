"""The games as tensors on the learner's device, with only the features and actions in use."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from coop_envs.engine.batch import Report

from .columns import Columns
from .games import Diverged, Games
from .usage import Usage

_FORBIDDEN = 1e8  # taken off the output for an illegal action


class View(NamedTuple):
    """What the acting seats see. Each tensor's first axis is the member, its second the game."""

    observations: Tensor
    states: Tensor  # for the critic
    masks: Tensor  # 1.0 for a legal action
    seats: Tensor


def masked(outputs: Tensor, masks: Tensor) -> Tensor:
    """It writes over `outputs`. A sum, unlike `where`, needs no work on the way back."""
    return outputs.add_(masks - 1, alpha=_FORBIDDEN)


class TensorGames:
    """All that passes between the games and the device.

    Args:
        games: The games.
        usage: Actions are numbered among those in use.
        device: Where the tensors lie.
        central: Whether a state shows what is hidden from the seat, or is its observation.
        whole_matches: Whether an episode is a match, or a game. A state then ends with the share
            of the match that is still to come after this round.
    """

    def __init__(
        self,
        games: Games,
        usage: Usage,
        device: str,
        central: bool = False,
        whole_matches: bool = False,
    ) -> None:
        self.games, self.device, self.central = games, device, central
        self.rounds = getattr(games.envs, "match", 1) if whole_matches else 1
        self.state_features = usage.features if self.rounds == 1 else np.r_[usage.features, True]
        self._action_numbers = np.flatnonzero(usage.actions)
        self._feature_columns = Columns(usage.features, games.task.observation_scale)
        self._action_columns = Columns(usage.actions)
        self._rows = np.arange(games.envs.num_envs)
        self._latest: tuple[Report, View] | None = None

    def view(self) -> View:
        if self._latest is None or self._latest[0] is not self.games.report:
            self._latest = self.games.report, self._view_of(self.games.report)
        return self._latest[1]

    def _view_of(self, report: Report) -> View:
        observations = states = self._by_member(self._feature_columns.of(report.observations))
        if self.central:
            states = self._by_member(self._feature_columns.of(self.games.envs.state("actor")))
        if self.rounds > 1:
            to_come = self._by_member(1 - (self.games.envs.round + 1) / self.rounds).float()
            states = torch.cat([states, to_come.unsqueeze(-1)], -1)
        masks = self._by_member(self._action_columns.of(report.masks))
        return View(observations, states, masks, self._by_member(report.seats))

    def step(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The rewards; and 0.0 where an episode has ended, and 1.0 where it goes on."""
        numbers = self._action_numbers.take(actions.numpy(force=True).ravel(), mode="clip")
        masks = self.games.report.masks
        is_legal = masks[self._rows, numbers]
        if not is_legal.all() and masks[is_legal == 0].any():  # the outputs have beaten the mask
            raise Diverged
        rewards, ends, _ = self.games.play(numbers)
        if self.rounds > 1:
            ends = ends & (self.games.envs.round == 0)
        goes_on = (~ends).astype(np.float32)
        return self._by_member(rewards.astype(np.float32)), self._by_member(goes_on)

    def _by_member(self, values: np.ndarray) -> Tensor:
        shape = self.games.members, self.games.n_envs, *values.shape[1:]
        return torch.as_tensor(values.reshape(shape), device=self.device)
