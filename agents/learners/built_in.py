"""Training by a built-in learner: the one loop that they all go through."""

import errno
import math
import pkgutil
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from coop_envs.apis.policy import Policy, name_of
from coop_envs.devices import choice
from coop_envs.devices.gpu_batch import require_gpu_memory
from coop_envs.guards.checks import Refusal, is_sequence, shown
from coop_envs.guards.memory import require_memory

from ..deals import first_seed
from ..policies.learned import with_inputs
from ..policies.recurrent import LAST_ACTION
from ..store.run import RESUME
from .core import checkpoint
from .core.games import Diverged, Stopped, TrainingGames
from .core.learner import Learner
from .core.numerics import seeded_globals
from .core.weights import Weights
from .device.games import DeviceGames
from .device.partners import stack_key
from .device.updates import updates_of
from .hyperparameters import OnPolicy
from .plan import Plan, make_plan
from .writer import RunWriter

MAX_SNAPSHOTS = 10  # after the first
CHECKPOINT_SECONDS = 30  # beside one at each point of the curve
_FIRST_LAYERS = ("actor.0.weight", "critic.0.weight", "encoder.0.weight")


class BuiltInTraining:
    """Making one checks all that can be checked before the run has a folder."""

    def __init__(self, plan: Plan, device: str, callback: Any, has_checkpoint: bool) -> None:
        args = plan.hyperparameters
        needed, purpose = args.bytes_needed(plan.task), "training with these hyperparameters"
        if torch.device(device).type == "cuda":
            require_gpu_memory(needed, purpose, torch.device(device))
        else:
            require_memory(needed, purpose)
        self.plan, self.total, self.callbacks = plan, args.total, _callbacks(callback)
        # Bytes are quicker, but partners and callbacks are promised floats.
        self.runs_others_code = bool(plan.partners or self.callbacks)
        on_device = _games_can_move(plan, device, bool(self.callbacks))
        envs = plan.make_vec(
            args.teams * args.n_envs,
            autoreset_mode="SameStep",
            observation_dtype="float32" if self.runs_others_code else "int8",
            **({"on_illegal": "raise"} if on_device else {}),
        )
        with seeded_globals(plan.seed, self.runs_others_code):
            envs.reset(seed=first_seed("training", plan.seed))
        self.games = (DeviceGames if on_device else TrainingGames)(envs, args, device)
        make_learner = pkgutil.resolve_name(f"{__package__}.algorithms.{args.learner}")
        self.learner: Learner = make_learner(self.games, plan.seed)
        if plan.init is not None and not has_checkpoint:
            _start_from(self.learner, plan)

    def learn(self, writer: RunWriter) -> list[Policy] | None:
        """Each member's policy, or `None` if a callback stopped training."""
        has_checkpoint, self._saved_at = (writer.folder / RESUME).exists(), time.monotonic()
        writer.device = self.games.device if isinstance(self.games, DeviceGames) else None
        if has_checkpoint:
            with self.games.on_host():
                writer.go_back_to(checkpoint.restore(writer.folder / RESUME, self.learner))
        with (
            seeded_globals(self.plan.seed, self.runs_others_code),
            closing(self._hooks(writer.folder / "tensorboard")) as hooks,
        ):
            try:
                hooks.start()
                if not has_checkpoint:
                    self._record(writer, hooks)
                with suppress(Stopped), self._updates(hooks) as update:
                    while self.games.steps < self.total:
                        update()
                        self.learner.require_bounded()
                        self._record(writer, hooks)
                hooks.end()
            except Diverged:
                raise Refusal(_divergence(self.plan, self.games.steps)) from None
            except torch.OutOfMemoryError:
                raise OSError(errno.ENOMEM, f"{self.learner.device} ran out of memory") from None
        return self.learner.policies() if writer.curves[0][-1].steps == self.total else None

    def _hooks(self, folder: Path) -> Any:
        if not self.callbacks:
            return _LogsOnly(str(folder))
        from ..sb3.callbacks import Bridge

        bridge = Bridge(self.callbacks, self.games, self.learner.weights.of_member, folder)
        self.games.on_step = bridge.step
        return bridge

    def _updates(self, hooks: Any) -> AbstractContextManager[Callable[[], None]]:
        """Gives a function that plays the next rollout and learns from it."""
        learner = self.learner

        def update() -> None:
            learner.begin_rollout()
            hooks.start_rollout()
            rollout = learner.play()
            if changes := hooks.end_rollout():
                learner.args = learner.args.model_copy(update=changes)
            learner.learn(rollout)

        return updates_of(learner) if isinstance(self.games, DeviceGames) else nullcontext(update)

    def _record(self, writer: RunWriter, hooks: Any) -> None:
        """Between rollouts. The checkpoint comes last, so the files that it needs are on disk."""
        games, learner = self.games, self.learner
        if has_point := self._is_due(games.args.curve_points):
            with games.on_host():
                writer.add_point(games.steps, dict(enumerate(learner.policies())), games.tally)
                hooks.log(learner.latest_figures() | _figures(writer, games), games.steps)
                games.tally[:] = 0
        if self._is_due(MAX_SNAPSHOTS):
            writer.save_snapshot(games.steps, dict(enumerate(learner.policies())))
        if has_point or time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            with games.on_host():
                writer.save_checkpoint(*checkpoint.state_of(learner))
            self._saved_at = time.monotonic()
        writer.show(games.steps)

    def _is_due(self, most: int) -> bool:
        """Whether the run has just passed one of at most so many round numbers of steps."""
        steps, least = self.games.steps, max(self.total / most, 1)
        power = 10 ** math.floor(math.log10(least))
        interval = next(digit * power for digit in (1, 2, 5, 10) if digit * power >= least)
        return steps == self.total or steps % interval < self.games.args.rollout


class _LogsOnly(SummaryWriter):
    """In the place of `sb3.callbacks.Bridge`, for a run without callbacks."""

    def start(self) -> None:
        pass

    start_rollout = end_rollout = end = start

    def log(self, figures: Mapping[str, float], steps: int) -> None:
        for name, value in figures.items():
            self.add_scalar(name, value, steps)


def _figures(writer: RunWriter, games: TrainingGames) -> dict[str, float]:
    """Of the curves' last point, for the logs: means over the members."""
    rows = [curve[-1] for curve in writer.curves.values()]
    figures = {"time/fps": games.steps / writer.seconds}
    for name in ("win_rate", "mean_score", "partners_win_rate", "partners_mean_score"):
        if getattr(rows[0], name) is not None:
            figures[f"validation/{name}"] = float(np.mean([getattr(row, name) for row in rows]))
    ended, *sums = games.tally.sum(0).tolist()
    names = ("rollout/success_rate", "rollout/ep_rew_mean", "rollout/ep_len_mean")
    return figures | {name: total / ended for name, total in zip(names, sums, strict=True) if ended}


def checked_device(device: str) -> str:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    present = ["cpu", *([accelerator.type] if accelerator else [])]
    if device == "auto":
        return present[-1]
    kind, _, index = str(device).partition(":")
    if kind not in present or index not in ("", *map(str, range(torch.accelerator.device_count()))):
        if kind == "cuda":
            choice.checked_device(device)  # which names the cause
        raise Refusal(f"device {shown(device)} is not here; choose auto, {' or '.join(present)}")
    return str(device)


def _games_can_move(plan: Plan, device: str, has_callbacks: bool) -> bool:
    """Whether the games go to `device` with the networks. If not, the user is told why."""
    if torch.device(device).type == "cpu":
        return False
    if torch.device(device).type != "cuda" or torch.version.cuda is None:
        reason = "they run only on NVIDIA's GPUs"
    elif not isinstance(plan.hyperparameters, OnPolicy):
        reason = f"{plan.algo} reads them there"
    elif has_callbacks:
        reason = "callbacks read them there"
    elif others := [policy for policy in plan.loaded_partners if stack_key(policy) is None]:
        reason = f"the partner {name_of(others[0])} plays only there"
    else:
        return True
    message = f"only the networks train on {device}. The games stay on the CPU, as {reason}"
    warnings.warn(message, stacklevel=4)
    return False


def _callbacks(given: Any) -> list[Any]:
    listed = [] if given is None else list(given) if is_sequence(given) else [given]
    if not listed:
        return []
    from ..sb3.callbacks import as_callback  # a run without any does not even import SB3

    return [as_callback(each) for each in listed]


def _start_from(learner: Learner, plan: Plan) -> None:
    start, members = plan.start, learner.args.teams
    if len(start.teams) < members:
        raise Refusal(
            f"init: members={members} needs as many teams to go on from, and {start.name} has "
            f"{len(start.teams)}. For copies of one (not seeds), write {start.name}@member=0"
        )
    for member in range(members):
        _load_member(learner.weights, member, plan)


def _load_member(weights: Weights, member: int, plan: Plan) -> None:
    arrays, name = plan.start.weights(member, plan.task), plan.start.name
    for layer in dict.fromkeys([*weights.stacks, *arrays]):
        if plan.start.only_actor and layer.startswith("critic."):
            continue
        given, shape = arrays.get(layer), weights.shapes_in_file.get(layer)
        if given is None and shape is not None and layer == LAST_ACTION:
            given = np.zeros(shape, np.float32)  # so that it first plays as its start did
        if given is not None and shape is not None and layer in _FIRST_LAYERS:
            given = with_inputs(given, shape[1])
        if given is None or given.shape != shape:
            hint = "; @only=actor leaves the critic new" if layer.startswith("critic.") else ""
            if plan.algo == "td" and "actor.0.weight" in arrays:
                hint = "; use --algo ppo, or the learner that trained it"
            raise Refusal(
                f"init: the layers of {name} differ in size from this run's ({plan.algo}), "
                f"first at {layer}{hint}"
            )
        weights.load(layer, given[None], slice(member, member + 1))


def _divergence(plan: Plan, steps: int) -> str:
    usual = dict(make_plan(plan.id, plan.task.options, algo=plan.algo).hyperparameters)
    changed = [
        f"{name}={value}"
        for name, value in plan.hyperparameters
        if name != "steps" and value != usual.get(name)
    ]
    return (
        f"training diverged by step {steps:,}: the network's numbers grew without bound. Start a "
        f"new run with other hyperparameters. Not at their defaults: {', '.join(changed) or 'none'}"
    )
