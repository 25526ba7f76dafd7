"""`td`: plays the turn with the best afterstate, and moves its value towards the next turn's."""

import numpy as np
import torch
from torch import Tensor, nn

from ...policies.afterstates import afterstates_of
from ...policies.afterstates.greedy import LAYERS, Greedy
from ...policies.afterstates.turns import CHOICE, TOO_MANY, kernels_of, new_workspace
from ...policies.layers import PackedNetwork, layers_of, packed_network
from ..core.games import Diverged, TrainingGames
from ..core.learner import Learner
from ..core.weights import Weights
from ..hyperparameters import TD


class Corrections:
    """What to add to afterstates' first guesses. It starts by leaving them as they are."""

    def __init__(self, weights: Weights, features: int, widths: list[int]) -> None:
        self.layers = weights.relu_layers(LAYERS, features, widths, gain=None)
        self.last = weights.linear(LAYERS, self.layers.outputs, 1, gain=0)

    def __call__(self, features: Tensor) -> Tensor:
        return self.last(self.layers(features[None]))[0, :, 0]


class AfterstateLearner(Learner):
    args: TD

    def __init__(self, games: TrainingGames, seed: int) -> None:
        super().__init__(games, seed)
        self.task, args = games.task, self.args
        size = afterstates_of(self.task.game).size(self.task.game_options)
        self.corrections = Corrections(self.weights, size, args.layers)
        # Each game's latest afterstate, which waits for the value of the turn that follows it.
        self._features = np.zeros((args.n_envs, size), np.float32)
        self._guesses = np.zeros(args.n_envs, np.float32)
        self._is_waiting = np.zeros(args.n_envs, bool)

    def policy(self, weights: dict[str, np.ndarray]) -> Greedy:
        return Greedy(self.task, weights)

    def carried(self) -> dict[str, np.ndarray | Tensor]:
        return {"features": self._features, "guesses": self._guesses, "waiting": self._is_waiting}

    def play(self) -> list[Tensor]:
        """Afterstates' features, guesses and targets."""
        network, lessons = packed_network(layers_of(self.weights.of_member(), LAYERS)), []
        for _ in range(self.args.n_steps):
            rows = self._is_waiting
            waiting = self._features[rows], self._guesses[rows]
            choices = self._choose(network)
            lessons.append((*waiting, self.args.gamma * choices["value"][rows]))
            _, dones, wins = self.games.play(choices["action"])
            # An afterstate's target is the mean over its draws if that is known, or else how the
            # game has ended, or else the value of the next turn.
            is_open = choices["is_afterstate"] & (choices["mean_ahead"] == TOO_MANY)
            targets = np.where(is_open, wins, self.args.gamma * choices["mean_ahead"])
            self._guesses[:], self._is_waiting[:] = choices["guess"], is_open & ~dones
            rows = choices["is_afterstate"] & ~self._is_waiting
            lessons.append((self._features[rows], self._guesses[rows], targets[rows]))
        parts = zip(*lessons, strict=True)
        return [torch.as_tensor(np.concatenate(part), device=self.device) for part in parts]

    def _choose(self, network: PackedNetwork) -> np.ndarray:
        choices = np.zeros(self.args.n_envs, CHOICE)
        rows, drawn = self.explored(self.args.exploration)
        choices["action"] = -1
        choices["action"][rows] = drawn
        choose, states = kernels_of(self.task.game).choose_afterstates, self.games.states
        work, looks_ahead = new_workspace(self.task, network), self.args.mean_over_draws
        choose(states, self.task.packed, network, work, looks_ahead, choices, self._features)
        if (choices["action"] < 0).any():  # no turn's value was a number
            raise Diverged
        return choices

    def learn(self, rollout: list[Tensor]) -> None:
        features, guesses, targets = rollout
        if len(targets) == 0:
            return
        order = torch.randperm(len(targets), generator=self.generator, device=self.device)
        for rows in order.chunk(-(-self.args.rollout // self.args.batch_size)):
            logits = guesses[rows] + self.corrections(features.index_select(0, rows))
            self.descend(nn.functional.binary_cross_entropy_with_logits(logits, targets[rows]))
