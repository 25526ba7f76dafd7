"""Training by a built-in learner: the one loop that they all go through."""

import errno
import functools
import pkgutil
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path
from typing import Any

import torch
from torch.utils.tensorboard import SummaryWriter

from coop_envs.apis.policy import name_of
from coop_envs.devices import choice
from coop_envs.devices.driver import require_gpu_memory
from coop_envs.guards.checks import Refusal, is_sequence, shown
from coop_envs.guards.memory import require_memory

from ..deals import first_seed
from ..policies.learned import with_inputs
from .device.games import DeviceGames
from .device.partners import stack_key
from .device.updates import updates_of
from .games import Diverged, Games, Stopped
from .journal import Journal, Trained
from .learner import Learner
from .numerics import seeded_globals
from .on_policy.hyperparameters import OnPolicy
from .plan import Plan
from .recorder import Recorder
from .registry import for_players, todays_defaults

_FIRST_LAYERS = ("actor.0.weight", "critic.0.weight", "encoder.0.weight")


class BuiltInTraining:
    """Making one checks all that can be checked before the run has a folder."""

    def __init__(self, plan: Plan, device: str, callback: Any, has_checkpoint: bool) -> None:
        chosen = plan.hyperparameters
        needed, purpose = chosen.bytes_needed(plan.task), "training with these hyperparameters"
        if torch.device(device).type == "cuda":
            require_gpu_memory(needed, purpose, torch.device(device))
        else:
            require_memory(needed, purpose)
        self.plan, self.total, self.callbacks = plan, chosen.total, _callbacks(callback)
        # Bytes are quicker, but partners and callbacks are promised floats.
        self.runs_others_code = bool(plan.partners or self.callbacks)
        self.plays_on_device = _games_can_move(plan, device, bool(self.callbacks))
        envs = plan.make_vec(
            chosen.teams * chosen.n_envs,
            autoreset_mode="SameStep",
            observation_dtype="float32" if self.runs_others_code else "int8",
            **({"on_illegal": "raise"} if self.plays_on_device else {}),
        )
        with seeded_globals(plan.seed, self.runs_others_code):
            games = Games(envs, chosen.teams, first_seed("training", plan.seed))
        make_learner = pkgutil.resolve_name(f"{__package__}.{chosen.learner}")
        if self.plays_on_device:
            make_learner = functools.partial(make_learner, tensor_games=DeviceGames)
        self.learner: Any = make_learner(games, chosen, plan.seed, device)
        if plan.init is not None and not has_checkpoint:
            _start_from(self.learner, plan)

    def learn(self, journal: Journal) -> Trained | None:
        """None if a callback stopped it."""
        on_host = self.learner.envs.on_host if self.plays_on_device else nullcontext
        recorder = Recorder(journal, self.learner, on_host)
        loop = self._loop_on_device if self.plays_on_device else self._loop
        with ExitStack() as stack:
            stack.enter_context(seeded_globals(self.plan.seed, self.runs_others_code))
            audience = stack.enter_context(closing(self._audience(journal.folder / "tensorboard")))
            try:
                audience.start()
                has_finished = loop(recorder, audience)
                audience.end()
            except Diverged:
                raise Refusal(_divergence(self.plan, self.learner.games.steps)) from None
            except torch.OutOfMemoryError:
                raise OSError(errno.ENOMEM, f"{self.learner.device} ran out of memory") from None
        if not has_finished:
            return None
        return Trained(self.learner.policies(), self.total, recorder.seconds)

    def _loop(self, recorder: Recorder, audience: Any) -> bool:
        learner = self.learner
        recorder.record(audience.log)
        while learner.games.steps < self.total:
            learner.begin_rollout()
            audience.start_rollout()
            try:
                rollout = learner.play()
            except Stopped:
                return False
            if changes := audience.end_rollout():
                learner.chosen = learner.chosen.model_copy(update=changes)
            learner.learn(rollout)
            del rollout  # the next one reuses its memory, which is still in the processor's cache
            learner.require_bounded()
            recorder.record(audience.log)
        return True

    def _loop_on_device(self, recorder: Recorder, audience: Any) -> bool:
        recorder.record(audience.log)
        with updates_of(self.learner) as update:
            while self.learner.games.steps < self.total:
                update()
                self.learner.require_bounded()
                recorder.record(audience.log)
        return True

    def _audience(self, folder: Path) -> Any:
        if not self.callbacks:
            return _NoCallbacks(folder)
        from ..sb3.callbacks import Bridge

        games, weights = self.learner.games, self.learner.weights
        bridge = Bridge(self.callbacks, games, self.learner.chosen, weights.of_member, folder)
        games.on_step = bridge.step
        return bridge


class _NoCallbacks:
    """In the place of `sb3.callbacks.Bridge`, with only its logs."""

    def __init__(self, folder: Path) -> None:
        self._writer = SummaryWriter(str(folder))

    def start(self) -> None:
        pass

    start_rollout = end_rollout = end = start

    def log(self, figures: Mapping[str, float], steps: int) -> None:
        for name, value in figures.items():
            self._writer.add_scalar(name, value, steps)

    def close(self) -> None:
        self._writer.close()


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
    """Every member starts from the same weights."""
    arrays, only_actor, name = plan.init_weights()
    weights = learner.weights
    for layer in dict.fromkeys([*weights.stacks, *arrays]):
        if only_actor and layer.startswith("critic."):
            continue
        given, shape = arrays.get(layer), weights.shapes_in_file.get(layer)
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
        weights.load(layer, given[None])


def _divergence(plan: Plan, steps: int) -> str:
    usual = for_players(todays_defaults(plan.id, plan.algo), plan.task.players)["hyperparameters"]
    changed = [
        f"{name}={value}"
        for name, value in plan.hyperparameters
        if name != "steps" and value != usual.get(name)
    ]
    return (
        f"training diverged by step {steps:,}: the network's numbers grew without bound. Start a "
        f"new run with other hyperparameters. Not at their defaults: {', '.join(changed) or 'none'}"
    )
