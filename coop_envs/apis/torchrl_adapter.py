"""The compiled batch as one multi-agent TorchRL env, with a group `player` of all the seats."""

from typing import Any

import torch
from tensordict import TensorDict, TensorDictBase
from torchrl.data import Binary, Bounded, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from ..core.rng import mix, seed_keys, seed_words
from ..core.task import Task
from ..devices.batch import TensorReport
from ..devices.choice import checked_device, tensor_batch
from ..devices.gpu_batch import require_gpu_memory
from ..engine.batch import Batch
from ..guards.checks import Refusal, whole
from ..guards.memory import require_memory
from .env import reset_needed

GROUP = "player"
_SEEDS = 2**64  # each game of a batch has so many seeds to itself


class _CurrentMasks:
    """Shared by an env and its action specs. A copy is empty, unless an env is copied with it."""

    legal: torch.Tensor | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _CurrentMasks, ()


class LegalActions(Categorical):
    """An action spec whose random actions are legal. All of TorchRL's random play samples it."""

    current = _CurrentMasks()

    def clone(self) -> "LegalActions":
        twin = super().clone()
        twin.current, twin.mask = self.current, None  # `ActionMask` updates only the original's
        return twin

    def rand(self, shape: torch.Size | None = None) -> torch.Tensor:
        if self.current.legal is None:  # a partial reset can leave `ActionMask`'s mask stale
            raise Refusal(
                "this action spec does not know which actions are legal: its env has not been "
                "reset, or it is a copy, as in SerialEnv and ParallelEnv. Batch the games with "
                "torchrl_env(id, num_envs), or pass a policy that reads ('player', 'action_mask')"
            )
        scores = torch.rand((*(shape or ()), *self.shape, self.n), device=self.device)
        # `ActionMask` may narrow the choice among the legal actions.
        for weight, masks in ((4, self.current.legal), (2, self.mask)):
            if masks is not None:
                scores.add_(masks.to(scores.device), alpha=weight)
        return scores.argmax(-1)


class TorchRLEnv(EnvBase):
    """What `coop_envs.torchrl_env` returns. A step is one seat's move in each game.

    Every seat has an observation, a mask, an action and the team's reward. A waiting seat's only
    legal action is 0, and its action is ignored. `state` is the acting seat's view with nothing
    hidden, for a centralised critic.
    """

    def __init__(self, task: Task, num_envs: int, seed: int | None, device: Any) -> None:
        batch, device = Batch(task, num_envs), checked_device(device)
        # A step returns a view for each seat and one for the critic, and the specs have bounds.
        needed = 4 * (task.players + 1) * batch.size * 4 * task.observation_size
        require_memory(needed, f"num_envs={batch.size:,}")
        require_gpu_memory(needed, f"num_envs={batch.size:,}", device)
        super().__init__(device=device, batch_size=torch.Size([batch.size]))
        self.task, self._is_seeded, self._has_games = task, False, False
        self.group_map = {GROUP: [f"{GROUP}_{seat}" for seat in range(task.players)]}
        self.observation_parts = task.observation_parts
        self.observation_scale = task.observation_scale
        self._current = _CurrentMasks()
        self._make_specs()
        self._take_over(batch)
        if seed is not None:
            self._set_seed(seed)

    def _make_specs(self) -> None:
        space, players = self.task.observation_space(), self.task.players
        actions, games = self.task.game.actions, self.batch_size
        low, high = torch.tensor(space.low), torch.tensor(space.high)
        view = Bounded(low, high, dtype=low.dtype)

        def for_seats(**specs: Any) -> Composite:
            return Composite(specs).expand(players).clone()

        def batched(**specs: Any) -> Composite:
            return Composite(specs).expand(games).clone().to(self.device)

        yes_or_no = Categorical(2, (1,), dtype=torch.bool)
        info = Composite(
            seat=Categorical(players, (1,)),
            score=Unbounded((1,), dtype=torch.int64),
            is_success=yes_or_no,
            illegal_action=yes_or_no,
        )
        seen = for_seats(observation=view, action_mask=Binary(actions, dtype=torch.bool))
        self.full_observation_spec = batched(player=seen, state=view, info=info)
        self.full_action_spec = batched(player=for_seats(action=LegalActions(actions)))
        self.full_action_spec[GROUP, "action"].current = self._current
        self.full_reward_spec = batched(player=for_seats(reward=Unbounded((1,))))
        self.full_done_spec = batched(done=yes_or_no, terminated=yes_or_no)

    def _take_over(self, batch: Batch) -> None:
        self._games = tensor_batch(batch, self.device)
        self._rows = torch.arange(batch.size, device=self.device)
        if self._has_games:
            self._note(self._games.report())

    def to(self, device: Any) -> "TorchRLEnv":
        """Move the games too, as they stand."""
        if (device := checked_device(device)) != self.device:
            batch = self._on_host()
            super().to(device)
            self._make_specs()
            self._take_over(batch)
        return self

    def _on_host(self) -> Batch:
        with self._games.on_host() as batch:
            return batch

    def _set_seed(self, seed: int | None) -> None:
        size = self._games.size
        if seed is None:
            keys = seed_keys(None, size)
        else:
            first = whole("seed", seed, 0, _SEEDS - 1)
            keys = mix(seed_words(range(first, size * _SEEDS, _SEEDS)))
        with self._games.on_host() as batch:
            batch.states["deals"]["rng"] = keys
        self._is_seeded = True

    def _reset(self, tensordict: TensorDictBase | None = None) -> TensorDictBase:
        chosen = None if tensordict is None else tensordict.get("_reset", None)
        if not self._has_games and chosen is not None and not chosen.all():
            raise reset_needed()
        if not self._is_seeded:  # no sooner, so that the copies that workers are given all differ
            self._set_seed(None)
        self._has_games = True
        return self._seen(self._games.deal(chosen))

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        if not self._has_games:
            raise reset_needed()
        given, shape = tensordict[GROUP, "action"], (self._games.size, self.task.players)
        if given.shape != shape:
            raise Refusal(f"expected actions of shape {shape}, not {tuple(given.shape)}")
        actions = given.to(self.device)[self._rows, self._actors]
        rewards, report, _, _ = self._games.step(actions, tensordict.get("_step", None))
        seen = self._seen(report)
        seen[GROUP, "reward"] = rewards.float()[:, None, None].repeat(1, self.task.players, 1)
        return seen

    def _note(self, report: TensorReport) -> torch.Tensor:
        """Keep who acts and what is legal. Returns each seat's mask."""
        self._actors = report.seats.clone()
        shape = (self._games.size, self.task.players, self.task.game.actions)
        masks = self._current.legal = torch.zeros(shape, dtype=torch.bool, device=self.device)
        masks[:, :, 0].fill_(True)
        masks[self._rows, self._actors] = report.masks.view(torch.bool)
        return masks

    def _seen(self, report: TensorReport) -> TensorDictBase:
        games, players, masks = self._games, self.task.players, self._note(report)
        views = torch.stack([games.report(seat).observations for seat in range(players)], dim=1)
        seats = {"observation": views, "action_mask": masks.clone()}
        info = {name: v[:, None] for name, v in report.info().items() if name != "action_mask"}
        entries = {
            GROUP: TensorDict(seats, [games.size, players]),
            "state": games.report(reveal=True).observations,
            "info": info,
            "done": report.terminated[:, None].clone(),
            "terminated": report.terminated[:, None].clone(),
        }
        return TensorDict(entries, self.batch_size, device=self.device)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_games": self._on_host()}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        super().__setstate__(attributes)
        self._take_over(attributes["_games"])
