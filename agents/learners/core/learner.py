"""What the built-in learners share: stacked weights, an optimiser, and a random generator."""

import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor

from coop_envs.apis.policy import Policy

from .games import Diverged, TrainingGames
from .muon import Muon
from .weights import Weights

_LARGEST = 1e6  # of a weight


class Learner:
    """A subclass makes its layers from `weights`, and has `play`, `learn` and `policy`.

    Between rollouts its whole state is the games, the weights, the optimiser's moments and what
    `carried` gives.
    """

    def __init__(self, games: TrainingGames, seed: int) -> None:
        self.games, self.args, self.seed, self.device = games, games.args, seed, games.device
        self.weights = Weights(self.args.teams, self._seed_for(0), self.device, self.args.bfloat16)
        self.generator = torch.Generator(self.device)
        self.left = 1.0  # the share of the run that was still to come when the rollout began
        self.figures: dict[str, Tensor] = {}  # of the latest update, still on the device

    def play(self) -> Any:
        """Play `n_steps` steps of every game, and return what `learn` needs of them."""
        raise NotImplementedError

    def learn(self, rollout: Any) -> None:
        """Call `descend` once or more."""
        raise NotImplementedError

    def policy(self, weights: dict[str, np.ndarray]) -> Policy:
        """What plays one member's weights, without torch."""
        raise NotImplementedError

    def carried(self) -> dict[str, np.ndarray | Tensor]:
        """Any other arrays that last from one rollout to the next. Resuming writes into them."""
        return {}

    def policies(self) -> list[Policy]:
        return [self.policy(self.weights.of_member(member)) for member in range(self.args.teams)]

    def begin_rollout(self) -> None:
        """The generator is seeded by the step, so a checkpoint need not hold its state."""
        self.generator.manual_seed(self._seed_for(1, self.games.steps))
        self.left = 1 - self.games.steps / self.args.total
        self.optimizer.param_groups[0]["lr"] = self.args.learning_rate * self.left

    def explored(self, epsilon: float) -> tuple[np.ndarray, np.ndarray]:
        """Some games, each with probability `epsilon`, and a random legal action for each."""
        masks = self.games.report.masks
        draws = torch.rand(2, len(masks), generator=self.generator, device=self.device)
        whether, which = draws.cpu().numpy()
        rows = np.flatnonzero(whether < epsilon)
        totals = masks[rows].cumsum(1)
        return rows, (totals > which[rows, None] * totals[:, -1:]).argmax(1)

    @functools.cached_property
    def optimizer(self) -> torch.optim.Optimizer:
        args, stacks = self.args, self.weights.stacks.values()
        rate, decay = args.learning_rate, args.weight_decay
        if args.optimizer == "muon":
            return Muon(stacks, rate, decay, args.bfloat16)
        return torch.optim.AdamW(stacks, rate, eps=1e-5, weight_decay=decay, fused=True)

    def descend(self, losses: Tensor) -> None:
        """One update, from each member's loss. Each member's gradient is clipped by itself."""
        stacks = list(self.weights.stacks.values())
        gradients = torch.autograd.grad(losses.sum(), stacks)
        lengths = [torch.linalg.vector_norm(gradient, dim=(1, 2)) for gradient in gradients]
        length = torch.linalg.vector_norm(torch.stack(lengths), dim=0)
        scale = (self.args.max_grad_norm / (length + 1e-6)).clamp(max=1)[:, None, None]
        for stack, gradient in zip(stacks, gradients, strict=True):
            stack.grad = torch.mul(gradient, scale, out=torch.empty_like(stack))
        self.optimizer.step()
        self.figures["train/loss"] = losses

    def latest_figures(self) -> dict[str, float]:
        """For the logs: means over the members."""
        figures = {name: values.mean().item() for name, values in self.figures.items()}
        return figures | {"train/learning_rate": self.args.learning_rate * self.left}

    @torch.no_grad()
    def require_bounded(self) -> None:
        everything = torch.cat([stack.flatten() for stack in self.weights.stacks.values()])
        if not everything.abs_().max() < _LARGEST:  # NaN fails too
            raise Diverged

    def _seed_for(self, *purpose: int) -> int:
        return int(np.random.SeedSequence([*purpose, self.seed]).generate_state(1, np.uint64)[0])
