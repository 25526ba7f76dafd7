"""The hyperparameters of the built-in learners. Checking them needs no torch.

Today's defaults are in `defaults.toml`. A default given to a field is something else: the value of
the runs that were made before the field existed. A new field needs one, and it never changes.
"""

import itertools
from typing import Annotated, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal

from ..console.models import Count, Model, Tidy
from ..policies.afterstates import require_open_hands
from ..store.about import MAX_STEPS

MAX_WIDTH, MAX_LAYERS, MAX_MEMBERS, MAX_MEMORY = 8192, 16, 1024, 2048
_AFTERSTATE_FEATURES = 256  # about the most that a game has

Number = Annotated[Tidy[float], Field(ge=0, le=1e30)]  # networks work in float32
Fraction = Annotated[Tidy[float], Field(ge=0, le=1)]
Width = Annotated[Count, Field(ge=1, le=MAX_WIDTH)]
Widths = Annotated[Tidy[list[Width]], Field(max_length=MAX_LAYERS)]


class Common(Model):
    """A learner plays a rollout of `n_envs` × `n_steps` steps, learns, and plays the next."""

    model_config = ConfigDict(use_attribute_docstrings=True)  # for `coop list ID`

    learner: ClassVar[str]  # the `Learner`, as `module:class` within `algorithms/`
    curve_points: ClassVar[int] = 40  # at most, after the first
    reads_rewards: ClassVar[bool] = True
    central_critic: ClassVar[bool] = False  # it sees the actor's view with nothing hidden
    has_memory: ClassVar[bool] = False
    skips_unused: ClassVar[bool] = False  # the features and actions that the task never uses

    steps: Annotated[Count, Field(ge=1, le=MAX_STEPS)]
    """Steps of the env in all, rounded up to whole rollouts."""
    n_envs: Annotated[Count, Field(ge=1, le=10**6)]
    """Games played at once."""
    n_steps: Annotated[Count, Field(ge=1, le=10**6)]
    """Steps of each of those games in a rollout."""
    batch_size: Annotated[Count, Field(ge=2, le=10**8)]
    """Steps in the minibatch of one update."""
    optimizer: Tidy[Literal["muon", "adam"]]
    """Muon makes each layer's update near orthogonal, and learns these games in fewer steps.
    With "adam", a `learning_rate` near 3e-3 is best."""
    learning_rate: Fraction
    """At the start. It falls linearly to zero."""
    weight_decay: Number
    """Each update takes `learning_rate` times this share off the weights. Under Muon, biases and
    a layer with one output do not decay."""
    gamma: Fraction
    """The discount for each step."""
    max_grad_norm: Number
    """A longer gradient is scaled down to this length."""
    bfloat16: Tidy[bool]
    """Multiply in half precision: quicker on hardware that has it, and much slower elsewhere."""

    @model_validator(mode="after")
    def _decay_shrinks(self) -> Self:
        if self.learning_rate * self.weight_decay > 2:
            raise Refusal(
                f"weight_decay={self.weight_decay:g} would make training diverge: where "
                "learning_rate × weight_decay is above 2, each update makes the weights larger"
            )
        return self

    @property
    def teams(self) -> int:
        """How many members the run has."""
        return 1

    @property
    def rollout(self) -> int:
        return self.n_envs * self.n_steps

    @property
    def total(self) -> int:
        """The steps that each member trains for."""
        return -(-self.steps // self.rollout) * self.rollout

    @property
    def minibatch(self) -> int:
        return self.batch_size

    def for_task(self, task: Task) -> Self:
        """With the values that the task decides. It refuses one that it cannot train on."""
        return self

    def bytes_needed(self, task: Task) -> int:
        """About how much memory training takes, to refuse a run that cannot fit."""
        raise NotImplementedError

    def network_bytes(self, task: Task, layers: list[int]) -> int:
        """The activations, weights, gradients and optimiser's state of layers of these widths."""
        sizes = [task.observation_size, *layers, task.game.actions]
        rows = max(self.minibatch, self.n_envs)
        return 12 * rows * sum(sizes) + 32 * sum(a * b for a, b in itertools.pairwise(sizes))


class OnPolicy(Common):
    learner = "on_policy:OnPolicyLearner"
    skips_unused = True

    n_epochs: Annotated[Count, Field(ge=1, le=1000)]
    """Passes over each rollout."""
    gae_lambda: Fraction
    """An advantage trusts the critic after one step at 0, and only the rewards at 1."""
    clip_range: Number
    """An update gains nothing by moving an action's probability further than this share."""
    ent_coef: Number
    """The weight of the policy's entropy in the loss. More keeps it exploring for longer."""
    ent_final_share: Fraction = 1.0
    """That weight falls linearly, to this share of `ent_coef` at the end."""
    vf_coef: Number
    """The weight of the critic's error in the loss."""
    actor_layers: Widths
    """The widths of the actor's ReLU layers."""
    critic_layers: Widths
    """The widths of the critic's ReLU layers."""
    members: Annotated[Count, Field(ge=1, le=MAX_MEMBERS)] = 1
    """Independent teams, each with `n_envs` games and `steps` steps of its own."""

    @model_validator(mode="after")
    def _no_minibatch_of_one(self) -> Self:
        if self.rollout == 1 or self.rollout % self.batch_size == 1:
            raise Refusal(
                f"n_envs × n_steps = {self.rollout} leaves a minibatch of one step with "
                f"batch_size={self.batch_size}, and its advantage cannot be normalised"
            )
        return self

    @property
    def teams(self) -> int:
        return self.members

    @property
    def minibatch(self) -> int:
        return min(self.batch_size, self.rollout)

    def bytes_needed(self, task: Task) -> int:
        rollout = 8 * self.rollout * (2 * task.observation_size + 2 * task.game.actions + 10)
        networks = sum(self.network_bytes(task, widths) for widths in self._networks())
        return self.members * (rollout + networks)

    def _networks(self) -> list[list[int]]:
        return [self.actor_layers, self.critic_layers]


class PPO(OnPolicy):
    shared_layers: Widths
    """The widths of ReLU layers that come before both the actor's and the critic's."""

    def _networks(self) -> list[list[int]]:
        return [self.shared_layers + widths for widths in super()._networks()]


class MAPPO(OnPolicy):
    central_critic = True


class RMAPPO(MAPPO):
    """It learns to remember across `n_steps` steps at the most."""

    has_memory = True

    memory_size: Annotated[Count, Field(ge=1, le=MAX_MEMORY)]
    """The width of the GRU. It reads the first of `actor_layers`, and the next reads both."""
    recalls_action: Tidy[bool | Literal["auto"]] = False
    """The GRU also reads its seat's last action, since no observation shows which word a leader
    said. "auto" is true where there are words."""

    @model_validator(mode="after")
    def _fits_a_memory(self) -> Self:
        if not self.actor_layers:
            raise Refusal("actor_layers needs at least one width, for the memory to read")
        if self.batch_size % self.n_steps:
            raise Refusal(
                f"batch_size={self.batch_size} must be a multiple of n_steps={self.n_steps}, "
                "since a minibatch takes all of an env's steps in their order"
            )
        if self.n_steps == 1:
            raise Refusal("n_steps must be at least 2, or there is nothing to remember")
        return self

    def for_task(self, task: Task) -> Self:
        decided = {"recalls_action": bool(task.options.get("words"))}
        return self.model_copy(update=decided) if self.recalls_action == "auto" else self

    def _networks(self) -> list[list[int]]:
        gates = 3 * self.memory_size
        return [*super()._networks(), [self.actor_layers[0], gates, gates, gates]]


class DQN(Common):
    learner = "dqn:QLearner"

    layers: Widths
    """The widths of the ReLU layers, which end in a value and an advantage for each action."""
    buffer_size: Annotated[Count, Field(ge=2, le=10**8)]
    """How many of the latest steps are kept to learn from. Each checkpoint holds them."""
    gradient_steps: Annotated[Count, Field(ge=1, le=10**4)]
    """Updates after each rollout."""
    target_steps: Annotated[Count, Field(ge=1, le=100)]
    """A target adds up the rewards of this many steps, and takes the rest from the network."""
    tau: Fraction
    """After each update, the target network moves this share of the way to the trained one."""
    exploration_initial_eps: Fraction
    """The probability of a random legal action, at the start."""
    exploration_final_eps: Fraction
    """That probability once it has fallen."""
    exploration_fraction: Fraction
    """The share of the run over which it falls."""

    @model_validator(mode="after")
    def _holds_a_target(self) -> Self:
        least = self.n_envs * (self.target_steps + 1)
        for name, steps in (("buffer_size", self.buffer_size), ("steps", self.steps)):
            if steps < least:
                raise Refusal(
                    f"{name} must be at least n_envs × (target_steps + 1) = {least:,}, "
                    "or there is nothing to learn from"
                )
        return self

    def bytes_needed(self, task: Task) -> int:
        # Saving a checkpoint takes two more copies of the buffer.
        buffer = 3 * self.buffer_size * (task.observation_size + task.game.actions + 6)
        return buffer + 2 * self.network_bytes(task, self.layers)


class TD(Common):
    learner = "td:AfterstateLearner"
    curve_points = 10  # its validation games cost as much as its training games
    reads_rewards = False  # only whether a game was won

    layers: Widths
    """The widths of the ReLU layers, which end in the logit of winning."""
    exploration: Fraction
    """The probability of a random action."""
    mean_over_draws: Tidy[bool]
    """Learn from all the draws that could follow a turn, where they are few, and not from the one
    that did. A step is then several times slower, and its target has no noise."""

    def for_task(self, task: Task) -> Self:
        try:
            require_open_hands(task, "td")
        except Refusal as error:
            raise Refusal(f"{error}; use --algo ppo") from None
        return self

    def bytes_needed(self, task: Task) -> int:
        return 12 * self.rollout * _AFTERSTATE_FEATURES + 2 * self.network_bytes(task, self.layers)
