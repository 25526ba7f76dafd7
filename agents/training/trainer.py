"""`train`: one policy for all seats, or for one seat among partners, by MaskablePPO."""

import itertools
import os
import platform
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from threadpoolctl import threadpool_limits

import coop_envs
from coop_envs.apis.seat_vector import SeatVectorEnv
from coop_envs.engine.threads import MAX_THREADS
from coop_envs.guards.checks import shown, whole
from coop_envs.guards.files import write_json
from coop_envs.guards.memory import require_memory

from ..console.progress import progress_bar
from ..policies.network import Network, load_weights, with_inputs
from ..policies.specs import policy_for, split_spec
from ..runs.folder import claimed, new_folder
from ..runs.run import ABOUT, FORMAT, POLICY, RESUME, SNAPSHOTS, Run
from .curve_plot import plot_curve
from .plan import Plan, make_plan
from .ppo.model import LeanPPO, make_model
from .recorder import Recorder, validate
from .vec_env import LeanVecEnv, same_step_envs

FINAL_GAMES = 10_000
_PACKAGES = ("gymnasium", "numba", "numpy", "sb3-contrib", "stable-baselines3", "torch")


def train(
    id: str | None = None,
    steps: int | str | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    callback: Any = None,
    *,
    hyperparameters: Mapping[str, Any] | None = None,
    partners: Sequence[Any] | None = None,
    init: str | os.PathLike[str] | None = None,
    resume: bool = False,
    device: str = "cpu",
    threads: int | None = None,
    progress: bool = False,
    **options: Any,
) -> Run:
    """Train, save and validate a policy, and return its run. See docs/training.md.

    `callback` is one or more Stable-Baselines3 callbacks. If one stops training, the run is left
    unfinished at its last checkpoint.
    """
    if resume and out is None:
        raise ValueError("resume needs the run's folder: give out (--out)")
    saved = Run(out) if resume and out and (Path(out) / ABOUT).exists() else None
    changes = {**(hyperparameters or {}), **({} if steps is None else {"steps": steps})}
    plan = make_plan(id, options, changes, seed, partners, init, saved)
    if saved and saved.finished:
        load_weights(saved.policy_file(), plan.task, str(out))  # refuses a damaged one
        return saved
    if threads is None:
        threads = saved.about.get("threads", 1) if saved else 1
    machine = {"threads": whole("threads", threads, 1, MAX_THREADS), "device": _checked(device)}
    machine["versions"] = _versions()
    if saved and (other := [key for key in machine if saved.about.get(key) != machine[key]]):
        warnings.warn(
            f"{out} goes on with other {' and '.join(other)}: not bit for bit", stacklevel=2
        )
    _check_memory(plan)
    with _numerics(threads), ExitStack() as stack:
        env = _make_env(plan)
        model = make_model(env, plan.hyperparameters, plan.seed, str(machine["device"]))
        if plan.init is not None and not (saved and (saved.folder / RESUME).exists()):
            _start_from(model, plan)
        folder = new_folder(plan.id, plan.seed) if out is None else Path(out)
        stack.enter_context(claimed(folder, resume))
        about = {"format": FORMAT, **plan.settings(), **machine, "result": None}
        if saved is None:
            write_json(folder / ABOUT, about)
        elif (now := Run(folder)).finished:  # by the process that held it a moment ago
            return now
        (folder / SNAPSHOTS).mkdir(exist_ok=True)
        stack.enter_context(_resumable(folder))
        recorder = _learn(model, env, plan, folder, callback, progress)
        if not recorder.stopped_midway:
            _finish(recorder, about)
    return Run(folder)


def _learn(
    model: LeanPPO, env: LeanVecEnv, plan: Plan, folder: Path, callback: Any, progress: bool
) -> Recorder:
    chosen = plan.hyperparameters
    total = chosen.rollouts * chosen.rollout
    given = callback if isinstance(callback, list | tuple) else [callback] * (callback is not None)
    callbacks = [c if isinstance(c, BaseCallback) else _as_callback(c) for c in given]
    with progress_bar(plan.id, total, progress) as bar:
        recorder = Recorder(folder, plan, env, lambda at, rate: bar(at, f"win rate {rate:.2f}"))
        if (folder / RESUME).exists():
            recorder.resume(model)
        board = TensorBoardOutputFormat(str(folder / "tensorboard"))
        model.set_logger(Logger(None, [board]))
        try:
            model.learn(
                total - model.num_timesteps,
                [recorder, *callbacks],
                log_interval=None,  # type: ignore[arg-type]
                reset_num_timesteps=False,
            )
        finally:
            board.close()
    return recorder


def _as_callback(function: Callable[..., Any]) -> BaseCallback:
    """Only `False` stops training: SB3 would stop for a function that returns nothing."""
    return ConvertCallback(lambda *scopes: (answer := function(*scopes)) is None or bool(answer))


def _finish(recorder: Recorder, about: dict[str, Any]) -> None:
    """`run.json` gets its result only when all else is in place."""
    folder, plan, seconds = recorder.folder, recorder.plan, recorder.seconds
    recorder.save_policy(folder / POLICY)
    policy = Network(plan.task, recorder.model.policy.weights())
    result = validate(plan, policy, FINAL_GAMES).summary()
    result["random"] = validate(plan, "random", FINAL_GAMES).summary()
    if plan.partners:
        games, others = max(FINAL_GAMES // len(plan.partners), 1), plan.task.players - 1
        teams = [[policy, *[partner] * others] for partner in plan.partners]
        result["with_partners"] = [validate(plan, team, games).summary() for team in teams]
    result |= {"team": "trained", "steps": recorder.total, "seconds": round(seconds, 1)}
    plot_curve(folder / "curve.png", plan.id, recorder.curve, result["random"]["win_rate"])
    write_json(folder / ABOUT, about | {"result": result})
    (folder / RESUME).unlink()


def _make_env(plan: Plan) -> LeanVecEnv:
    envs = same_step_envs(plan.id, plan.hyperparameters.n_envs, plan.task.options)
    if plan.partners:
        envs = SeatVectorEnv(envs, [policy_for(partner, plan.task) for partner in plan.partners])
    return LeanVecEnv(envs)


def _start_from(model: LeanPPO, plan: Plan) -> None:
    name, settings = split_spec(str(plan.init))
    if settings.keys() - {"step"}:
        raise ValueError(f"init takes a run folder and at most @step=, not {shown(plan.init)}")
    weights, _ = load_weights(Run(name).policy_file(settings.get("step")), plan.task, name)
    layers = model.policy.named_layers()
    for layer in weights.keys() | layers.keys():
        given = weights.get(layer)
        if given is not None and layer.endswith(".0.weight") and layer in layers:
            given = with_inputs(given, layers[layer].shape[1])
        if given is None or layer not in layers or given.shape != layers[layer].shape:
            raise ValueError(f"init: the layers of {name} differ in size from this run's")
        layers[layer].data.copy_(torch.from_numpy(given))


def _checked(device: str) -> str:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    present = ["cpu", *([accelerator.type] if accelerator else [])]
    if device == "auto":
        return present[-1]
    kind, _, index = str(device).partition(":")
    if kind not in present or index not in ("", *map(str, range(torch.accelerator.device_count()))):
        raise ValueError(f"device {shown(device)} is not here; choose auto, {' or '.join(present)}")
    return device


def _check_memory(plan: Plan) -> None:
    chosen, task = plan.hyperparameters, plan.task
    widths = [*chosen.shared_layers, *chosen.actor_layers, *chosen.critic_layers]
    sizes = [task.observation_size, *widths, task.game.actions]
    buffer = chosen.rollout * 4 * (task.observation_size + task.game.actions + 10)
    activations = 12 * max(min(chosen.batch_size, chosen.rollout), chosen.n_envs) * sum(sizes)
    parameters = 32 * sum(a * b for a, b in itertools.pairwise(sizes))
    require_memory(buffer + activations + parameters, "training with these hyperparameters")


def _versions() -> dict[str, str]:
    own = {"coop-envs": coop_envs.__version__, "python": platform.python_version()}
    return own | {package: metadata.version(package) for package in _PACKAGES}


@contextmanager
def _numerics(threads: int) -> Iterator[None]:
    """Set the thread counts, and round tiny numbers to zero: they slow a CPU many times over."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    try:
        # NumPy's own threads would spin against torch's.
        with threadpool_limits({"libscipy_openblas": 1, "libopenblas": 1}):
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)


@contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    advice = f"the last checkpoint is intact; go on with: coop train --resume --out {folder}"
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror or error}; {advice}") from None
    except KeyboardInterrupt:
        raise KeyboardInterrupt(advice) from None
