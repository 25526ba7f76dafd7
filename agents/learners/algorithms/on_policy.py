"""`ppo`, `mappo` and `rmappo`: PPO with action masks, from the networks to the loss.

Every tensor's first axis is the member, and nothing is ever summed along it but the loss. Shapes
are fixed, and `learn` never waits for the device.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...policies.feedforward import Network
from ...policies.recurrent import LAST_ACTION, Recurrent
from ..core.games import Inputs, TrainingGames, masked
from ..core.learner import Learner
from ..core.usage import Usage
from ..core.weights import ReluLayers, Weights
from ..hyperparameters import PPO, RMAPPO, OnPolicy

_EVEN_START = 0.01  # the gain of the actor's last layer, so that all actions begin equally likely


class Actor:
    """Layers from an observation to the actions' probabilities. Its memories are empty."""

    memory_size = 0

    def __init__(self, weights: Weights, usage: Usage, args: OnPolicy) -> None:
        shared = args.shared_layers if isinstance(args, PPO) else []
        self.trunk = weights.relu_layers("actor", usage.features, shared)
        self.layers = weights.relu_layers("actor", self.trunk.outputs, args.actor_layers)
        self.logits = weights.linear("actor", self.layers.outputs, usage.actions, _EVEN_START)

    def __call__(self, inputs: Inputs, memories: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities, and the acting seat's next memory."""
        logits = self.logits(self.layers(self.trunk(inputs.observations)))
        return masked(logits, inputs.masks).softmax(-1), memories

    def remember(
        self, memories: Tensor, inputs: Inputs, memory: Tensor, actions: Tensor, not_dones: Tensor
    ) -> Tensor:
        return memories


class RecurrentActor:
    """With a GRU. One stream of steps serves all seats, and each has a memory of its own.

    `memories` has a vector for each seat of each game: the GRU's state and then, if the GRU reads
    that, the number of the seat's last action plus one.
    """

    def __init__(self, weights: Weights, usage: Usage, args: RMAPPO) -> None:
        first, *others = args.actor_layers
        self.size = size = args.memory_size
        self.memory_size = size + bool(args.recalls_action)
        self.encoder = weights.relu_layers("encoder", usage.features, [first])
        self.from_input = weights.named_linear("memory.{}_ih", first, 3 * size)
        self.from_memory = weights.named_linear("memory.{}_hh", size, 3 * size)
        self.after_action = None
        if args.recalls_action:
            self.after_action = weights.table(LAST_ACTION, np.r_[True, usage.actions], first)
        self.head = weights.relu_layers("head", first + size, others)
        self.logits = weights.linear("head", self.head.outputs, usage.actions, _EVEN_START)
        self.action_numbers = torch.as_tensor(np.flatnonzero(usage.actions), device=weights.device)
        self.recalled_numbers = torch.nn.functional.pad(self.action_numbers + 1, (1, 0))

    def __call__(self, inputs: Inputs, memories: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities, and the acting seat's next memory."""
        memory = memories.flatten(0, 2).index_select(0, _rows_of(inputs.seats, memories))
        memory = memory.unflatten(0, inputs.seats.shape)
        features = read = self.encoder(inputs.observations).float()
        if self.after_action is not None:
            memory, last_action = memory.split(self.size, -1)
            one_hot = (last_action == self.recalled_numbers).float()
            read = torch.baddbmm(features, one_hot, self.after_action)
        memory = gru_step(self.from_input(read), self.from_memory(memory), memory)
        logits = self.logits(self.head(torch.cat([features, memory], -1)))
        return masked(logits, inputs.masks).softmax(-1), memory

    def remember(
        self, memories: Tensor, inputs: Inputs, memory: Tensor, actions: Tensor, not_dones: Tensor
    ) -> Tensor:
        """`memories` with the acting seat's replaced, and all zeros where the episode has ended."""
        if self.after_action is not None:
            memory = torch.cat([memory, self.action_numbers[actions, None] + 1], -1)
        rows = _rows_of(inputs.seats, memories)
        changed = memories.flatten(0, 2).index_copy(0, rows, memory.flatten(0, 1))
        return changed.view_as(memories) * not_dones[..., None, None]


def _rows_of(seats: Tensor, memories: Tensor) -> Tensor:
    """These seats' places among those of all games. `gather` would copy number by number."""
    players = memories.shape[2]
    return seats.flatten() + torch.arange(0, seats.numel() * players, players, device=seats.device)


def gru_step(from_input: Tensor, from_memory: Tensor, memory: Tensor) -> Tensor:
    """The next memory, as torch's GRU has it, which cannot stack members itself."""
    parts = [2 * memory.shape[-1], memory.shape[-1]]
    seen_gates, seen = from_input.split(parts, -1)
    recalled_gates, recalled = from_memory.split(parts, -1)
    reset, keep = (seen_gates + recalled_gates).sigmoid_().chunk(2, -1)
    return torch.addcmul(seen, reset, recalled).tanh_().lerp(memory, keep)


class Critic:
    """Layers from a state to its value, after any that it shares with the actor."""

    def __init__(
        self, weights: Weights, inputs: np.ndarray, actor: Actor | RecurrentActor, args: OnPolicy
    ) -> None:
        self.trunk = actor.trunk if isinstance(actor, Actor) else ReluLayers([], inputs)
        self.layers = weights.relu_layers("critic", self.trunk.outputs, args.critic_layers)
        self.value = weights.linear("critic", self.layers.outputs, 1, gain=1)

    def __call__(self, states: Tensor) -> Tensor:
        return self.value(self.layers(self.trunk(states))).squeeze(-1)


class RolloutStep(NamedTuple):
    """One step of every game."""

    inputs: Inputs
    probs: Tensor  # of all actions
    actions: Tensor
    rewards: Tensor
    not_dones: Tensor  # 0 where the episode has ended, and else 1


class Minibatch(NamedTuple):
    """What the loss needs to know of some steps."""

    actions: Tensor
    old_probs: Tensor  # of those actions, when they were played
    advantages: Tensor
    returns: Tensor


class OnPolicyLearner(Learner):
    args: OnPolicy

    def __init__(self, games: TrainingGames, seed: int) -> None:
        super().__init__(games, seed)
        args = self.args
        self.actor: Actor | RecurrentActor
        if isinstance(args, RMAPPO):
            self.actor = RecurrentActor(self.weights, games.usage, args)
        else:
            self.actor = Actor(self.weights, games.usage, args)
        self.critic = Critic(self.weights, games.state_features, self.actor, args)
        seats = (args.members, args.n_envs, games.task.players)
        self.memories = torch.zeros(*seats, self.actor.memory_size, device=self.device)
        # A rollout's only update has the weights that played it, so it can reuse their outputs.
        self.has_one_update = args.n_epochs == 1 and args.batch_size >= args.rollout

    def policy(self, weights: dict[str, np.ndarray]) -> Network | Recurrent:
        if self.args.has_memory:
            return Recurrent(self.games.task, weights, match=self.games.rounds)
        return Network(self.games.task, weights)

    def carried(self) -> dict[str, np.ndarray | Tensor]:
        return {"memories": self.memories} if self.args.has_memory else {}

    def play(self) -> tuple[list[RolloutStep], Tensor, Inputs]:
        """The steps, the memories before the first, and the inputs after the last."""
        steps, inputs = [], self.games.inputs()
        memories = first_memories = self.memories
        with torch.set_grad_enabled(self.has_one_update):
            for _ in range(self.args.n_steps):
                probs, memory = self.actor(inputs, memories)
                actions = drawn(probs.detach(), self.generator)
                rewards, not_dones = self.games.step(actions)
                memories = self.actor.remember(memories, inputs, memory, actions, not_dones)
                steps.append(RolloutStep(inputs, probs, actions, rewards, not_dones))
                inputs = self.games.inputs()
        self.memories = memories.detach()
        return steps, first_memories, inputs

    def learn(self, rollout: tuple[list[RolloutStep], Tensor, Inputs]) -> None:
        steps, first_memories, last_inputs = rollout
        states = torch.cat([step.inputs.states for step in steps], 1)
        probs = torch.cat([step.probs for step in steps], 1)
        actions = torch.cat([step.actions for step in steps], 1)
        with torch.set_grad_enabled(self.has_one_update):
            values = self.critic(states)
        with torch.no_grad():
            advantages = self.advantages(steps, values, self.critic(last_inputs.states))
            batch = Minibatch(actions, prob_of(actions, probs), advantages, advantages + values)

        if self.has_one_update:
            self.descend(self.loss(batch, probs, values))
            return
        replay = self._replay_sequences if self.args.has_memory else self._replay_steps
        for rows, probs in replay(steps, first_memories):
            minibatch = Minibatch._make(part.index_select(1, rows) for part in batch)
            values = self.critic(states.index_select(1, rows))
            self.descend(self.loss(minibatch, probs, values))

    def advantages(self, steps: list[RolloutStep], values: Tensor, last_values: Tensor) -> Tensor:
        """Generalised advantage estimation, from the last step back to the first."""
        gamma, gae_lambda = self.args.gamma, self.args.gae_lambda
        found, later_value, later_advantage = [], last_values, torch.zeros_like(last_values)
        for step, value in zip(steps[::-1], values.chunk(len(steps), 1)[::-1], strict=True):
            future = gamma * step.not_dones * (later_value + gae_lambda * later_advantage)
            later_value, later_advantage = value, step.rewards + future - value
            found.append(later_advantage)
        return torch.cat(found[::-1], 1)

    def loss(self, batch: Minibatch, probs: Tensor, values: Tensor) -> Tensor:
        """Of each member: MaskablePPO's."""
        args = self.args
        spread, mean = torch.std_mean(batch.advantages, 1, keepdim=True)
        advantages = (batch.advantages - mean) / (spread + 1e-8)
        ratios = prob_of(batch.actions, probs) / batch.old_probs
        clipped = ratios.clamp(1 - args.clip_range, 1 + args.clip_range)
        policy_loss = -torch.minimum(advantages * ratios, advantages * clipped).mean(1)
        value_loss = (values - batch.returns).square().mean(1)
        # Probabilities add up to one, so no gradient is lost by holding the log_probs fixed.
        log_probs = probs.detach().clamp(min=1e-30).log_()
        entropy_loss = (probs * log_probs).sum(-1).mean(1)
        ent_coef = args.ent_coef * (self.left + (1 - self.left) * args.ent_final_share)

        self.figures |= {
            "train/policy_gradient_loss": policy_loss,
            "train/value_loss": value_loss,
            "train/entropy_loss": entropy_loss,
        }
        self._latest = batch, ratios.detach()
        return policy_loss + args.vf_coef * value_loss + ent_coef * entropy_loss

    def _replay_steps(
        self, steps: list[RolloutStep], memories: Tensor
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Each minibatch's rows, drawn from all steps, and their probabilities now."""
        observations = torch.cat([step.inputs.observations for step in steps], 1)
        masks = torch.cat([step.inputs.masks for step in steps], 1)
        for rows in self._shuffled(self.args.rollout, self.args.batch_size):
            inputs = steps[0].inputs._replace(
                observations=observations.index_select(1, rows), masks=masks.index_select(1, rows)
            )
            yield rows, self.actor(inputs, memories)[0]

    def _replay_sequences(
        self, steps: list[RolloutStep], first_memories: Tensor
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """The same for an actor with a memory: all the steps of some games, in their order."""
        n_envs = self.args.n_envs
        for envs in self._shuffled(n_envs, self.args.batch_size // len(steps)):
            memories, rows, all_probs = first_memories[:, envs], [], []
            for number, step in enumerate(steps):
                inputs = Inputs._make(part.index_select(1, envs) for part in step.inputs)
                actions, not_dones = step.actions[:, envs], step.not_dones[:, envs]
                probs, memory = self.actor(inputs, memories)
                memories = self.actor.remember(memories, inputs, memory, actions, not_dones)
                rows.append(number * n_envs + envs)
                all_probs.append(probs)
            yield torch.cat(rows), torch.cat(all_probs, 1)

    def _shuffled(self, count: int, size: int) -> Iterator[Tensor]:
        for _ in range(self.args.n_epochs):
            order = torch.randperm(count, generator=self.generator, device=self.device)
            yield from order.split(size)

    def latest_figures(self) -> dict[str, float]:
        if self.figures:
            batch, ratios = self._latest
            self.figures |= {
                "train/approx_kl": ratios - 1 - ratios.log(),
                "train/clip_fraction": ((ratios - 1).abs() > self.args.clip_range).float(),
                "train/explained_variance": 1 - batch.advantages.var(1) / batch.returns.var(1),
            }
        return super().latest_figures()


def drawn(probs: Tensor, generator: torch.Generator) -> Tensor:
    """An action for each row. `multinomial` would take a random number for every action."""
    if not probs.is_cpu:
        return raced(probs, generator)
    totals = probs.cumsum(-1)
    draws = torch.rand(*probs.shape[:-1], 1, generator=generator, device=probs.device)
    return torch.searchsorted(totals, draws * totals[..., -1:], right=True).squeeze(-1)


def raced(probs: Tensor, generator: torch.Generator) -> Tensor:
    """The same for a GPU, whose running totals can rise by a rounding at an impossible action."""
    times = torch.empty_like(probs).exponential_(generator=generator)
    return (probs / times.clamp_(min=1e-30)).argmax(-1)


def prob_of(actions: Tensor, probs: Tensor) -> Tensor:
    return probs.gather(-1, actions.unsqueeze(-1)).squeeze(-1)
