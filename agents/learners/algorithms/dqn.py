"""DQN with masks, a duelling network, and double, multi-step targets."""

import functools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from coop_envs.core.task import Task

from ...policies.feedforward import ValueNetwork
from ..core.games import Inputs, TrainingGames, masked
from ..core.learner import Learner
from ..core.weights import Weights
from ..hyperparameters import DQN


class Transitions(NamedTuple):
    """From a step to the position some steps later, or to the end of its game if that is sooner.

    The first axis is that of the members, of which `dqn` has one.
    """

    observations: Tensor
    masks: Tensor
    actions: Tensor
    rewards: Tensor  # discounted, and added up
    discounts: Tensor  # of the later position's value; 0 if the game has ended
    later_observations: Tensor
    later_masks: Tensor


class ReplayBuffer:
    """The latest steps, in a byte for each number. Step t of every env lies in slot `t % slots`."""

    def __init__(self, task: Task, slots: int, n_envs: int, device: str) -> None:
        self.slots, self.n_envs, self.device = slots, n_envs, device
        # An observation is whole numbers times these powers of two.
        self.scale = torch.tensor(task.observation_scale, device=device)
        zeros = functools.partial(torch.zeros, slots, n_envs, device=device)
        self.arrays = {
            "views": zeros(task.observation_size, dtype=torch.int8),
            "masks": zeros(task.game.actions, dtype=torch.uint8),
            "actions": zeros(dtype=torch.uint8),
            "rewards": zeros(),
            "dones": zeros(dtype=torch.bool),
        }

    def add(self, step: int, observations: Tensor, **others: Tensor) -> None:
        for name, values in {"views": observations / self.scale, **others}.items():
            self.arrays[name][step % self.slots] = values

    def sample(
        self, size: int, played: int, span: int, gamma: float, generator: torch.Generator
    ) -> Transitions:
        """Transitions of `span` steps, when each env has `played` more steps than that."""
        first, last = max(played - self.slots, 0) * self.n_envs, (played - span) * self.n_envs
        rows = torch.randint(first, last, (size,), generator=generator, device=self.device)

        def after(steps: int, name: str) -> Tensor:
            places = (rows + steps * self.n_envs) % (self.slots * self.n_envs)
            return self.arrays[name].flatten(0, 1).index_select(0, places)[None]

        rewards = torch.zeros(1, size, device=self.device)
        discounts = torch.ones_like(rewards)
        for steps in range(span):
            rewards += discounts * after(steps, "rewards")
            discounts *= gamma * ~after(steps, "dones")
        return Transitions(
            observations=after(0, "views").float().mul_(self.scale),
            masks=after(0, "masks").float(),
            actions=after(0, "actions").long(),
            rewards=rewards,
            discounts=discounts,
            later_observations=after(span, "views").float().mul_(self.scale),
            later_masks=after(span, "masks").float(),
        )


class DuellingNetwork:
    """An action's value is the position's, plus its advantage over the mean of the legal ones."""

    def __init__(self, weights: Weights, inputs: int, widths: list[int], actions: int) -> None:
        self.trunk = weights.relu_layers("actor", inputs, widths)
        self.advantages = weights.linear("actor", self.trunk.outputs, actions, gain=0.01)
        self.value = weights.linear("critic", self.trunk.outputs, 1, gain=0.01)

    def best(self, observations: Tensor, masks: Tensor) -> Tensor:
        return masked(self.advantages(self.trunk(observations)), masks).max(-1).indices

    def __call__(self, observations: Tensor, masks: Tensor, actions: Tensor) -> Tensor:
        """The values of these actions."""
        features = self.trunk(observations)
        advantages = self.advantages(features)
        mean = (advantages * masks).sum(-1) / masks.sum(-1).clamp(min=1)
        own = advantages.gather(-1, actions.unsqueeze(-1))
        return (self.value(features) + own).squeeze(-1) - mean


class QLearner(Learner):
    args: DQN

    def __init__(self, games: TrainingGames, seed: int) -> None:
        super().__init__(games, seed)
        task, args, device = games.task, self.args, self.device
        sizes = task.observation_size, args.layers, task.game.actions
        self.target_weights = Weights(1, 0, device, args.bfloat16)
        self.network = DuellingNetwork(self.weights, *sizes)
        self.target_network = DuellingNetwork(self.target_weights, *sizes)
        self.replay = ReplayBuffer(task, args.buffer_size // args.n_envs, args.n_envs, device)

    def policy(self, weights: dict[str, np.ndarray]) -> ValueNetwork:
        return ValueNetwork(self.games.task, weights)

    def carried(self) -> dict[str, np.ndarray | Tensor]:
        return {
            **{f"replay/{name}": array for name, array in self.replay.arrays.items()},
            **{f"target/{name}": s.detach() for name, s in self.target_weights.stacks.items()},
        }

    @torch.no_grad()
    def play(self) -> None:
        if self.games.steps == 0:  # only now, as the run may have been given another's weights
            self._move_target(1.0)
        for _ in range(self.args.n_steps):
            step, inputs = self.games.steps // self.args.n_envs, self.games.inputs()
            actions = self._choose(inputs)
            rewards, not_dones = self.games.step(actions)
            played = {"actions": actions, "rewards": rewards, "dones": not_dones == 0}
            self.replay.add(step, inputs.observations, masks=inputs.masks, **played)

    def _choose(self, inputs: Inputs) -> Tensor:
        args = self.args
        ends = (args.exploration_initial_eps, args.exploration_final_eps)
        falls_until = max(args.exploration_fraction * args.steps, 1)
        epsilon = float(np.interp(self.games.steps, (0, falls_until), ends))
        self.figures["rollout/exploration_rate"] = torch.tensor(epsilon)
        actions = self.network.best(inputs.observations, inputs.masks)
        rows, drawn = self.explored(epsilon)
        actions[0, rows] = torch.from_numpy(drawn).to(self.device)
        return actions

    def learn(self, rollout: None) -> None:
        args, played = self.args, self.games.steps // self.args.n_envs
        if played <= args.target_steps:
            return
        for _ in range(args.gradient_steps):
            batch = self.replay.sample(
                args.batch_size, played, args.target_steps, args.gamma, self.generator
            )
            values = self.network(batch.observations, batch.masks, batch.actions)
            self.descend(nn.functional.mse_loss(values, self.targets(batch)))
            self._move_target(args.tau)

    @torch.no_grad()
    def targets(self, batch: Transitions) -> Tensor:
        """The trained network picks the later legal action, and the target network values it."""
        later = batch.later_observations, batch.later_masks
        later_values = self.target_network(*later, self.network.best(*later))
        return batch.rewards + batch.discounts * later_values

    @torch.no_grad()
    def _move_target(self, share: float) -> None:
        for name, stack in self.target_weights.stacks.items():
            stack.lerp_(self.weights.stacks[name], share)
