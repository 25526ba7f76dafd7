"""The JAX env's calls on an NVIDIA GPU: each launches a kernel on XLA's own buffers and stream."""

import ctypes
import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from ..core.game import Game
from ..core.task import Task
from ..devices.kernel import rows
from ..devices.kernel.block import DEAL, GAMES, LOOK, PLAY, aligned_options
from ..devices.kernel.ptx import ptx_of, require_numba
from ..devices.launch import Kernel, require_bindings
from ..engine.seals import Seals
from ..guards.checks import Refusal
from .jax_host import HostCall

Call = Callable[..., dict[str, jax.Array]]

_JOBS = {
    "deal": DEAL,
    "play": PLAY,
    "observe": LOOK,
    "resample": rows.RESAMPLE,
    "reshuffle": rows.RESHUFFLE,
}
_ALARMS = {
    rows.UNSEALED: "a state whose row was changed, or was made under other options",
    rows.ILLEGAL: "an action that is illegal, under on_illegal='raise'",
    rows.NO_SEAT: "a player_id that is no seat",
}
_SIZE, _STEPS = 2 * GAMES + 5, 100  # of the lockstep, whose last block is not full


def local_gpus() -> list[Any]:
    """Those that kernels can be launched on. Any other plays through the host."""
    try:
        require_bindings()
        require_numba()
        return jax.local_devices(backend="cuda")
    except (Refusal, RuntimeError):  # the latter if JAX has no such backend here
        return []


def gpu_calls(
    task: Task, autoreset: bool, on_host: dict[str, HostCall], gpus: list[Any]
) -> dict[str, Call]:
    """The same calls as `on_host`, for one game each, once they agree with those on every GPU."""
    calls = {
        name: _call_of(_JOBS[name], task, autoreset, set(on_host[name].shapes)) for name in _JOBS
    }
    batched = {name: jax.jit(jax.vmap(call)) for name, call in calls.items()}
    with jax.core.eval_context():  # the env may be made under `jit`
        for gpu in gpus:
            _kernel(task.game, gpu.local_hardware_id)
            _play_in_lockstep(task, on_host, batched, gpu)
    return calls


@functools.cache
def _kernel(game: Game, index: int) -> tuple[Kernel, ctypes.c_int8]:
    kernel = Kernel(ptx_of(game, rows), index)
    return kernel, kernel.host_byte()


def _located(context: Any, buffers: list[Any]) -> tuple[int, int, list[int]]:
    """The number of the GPU, XLA's stream on it, and the buffers' addresses."""
    addresses = [buffer.__cuda_array_interface__["data"][0] for buffer in buffers]
    return buffers[0].__dlpack_device__()[1], context.stream, addresses


def _call_of(job: int, task: Task, autoreset: bool, wanted: set[str]) -> Call:
    game, seals = task.game, Seals(task)
    settings = int(seals.label.view(np.int64)), autoreset, task.on_illegal == "raise"
    legal_at = game.state.fields["legal"][1]  # type: ignore[index]

    def launch(context: Any, outputs: list[Any], *inputs: Any) -> None:
        index, stream, addresses = _located(context, [*inputs, *outputs])
        kernel, alarm = _kernel(game, index)
        if why := alarm.value:  # a kernel cannot raise
            alarm.value = 0
            raise Refusal(f"an earlier call on cuda:{index} was given {_ALARMS[why]}")
        if size := math.prod(inputs[0].shape[:-1]):
            call = rows.Call(job, size, *settings, ctypes.addressof(alarm), *addresses)
            kernel.launch(call, stream)

    shapes = [
        jax.ShapeDtypeStruct((seals.row_bytes,), np.uint8),
        jax.ShapeDtypeStruct((game.layout.size,), np.int8),
        jax.ShapeDtypeStruct((rows.FACTS,), np.int32),
        jax.ShapeDtypeStruct((), np.float32),
    ]
    on_gpu = buffer_callback(launch, shapes, vmap_method="broadcast_all")

    def call(*arguments: jax.Array) -> dict[str, jax.Array]:
        before, *numbers = (jnp.zeros_like(shapes[0]), *arguments) if job == DEAL else arguments
        orders = jnp.concatenate([_as_int32(number) for number in numbers])
        row, view, facts, reward = on_gpu(aligned_options(task).view(np.uint8), before, orders)
        observation = view[: task.observation_size]
        if task.observation_dtype == np.float32:
            observation = observation.astype(np.float32) * task.observation_scale
        results = {
            "_row": row,
            "observation": observation,
            "legal_action_mask": row[legal_at : legal_at + game.actions] != 0,
            "rewards": jnp.full(task.players, reward),
            "current_player": facts[0],
            "_score": facts[1],
            "terminated": facts[2] != 0,
            "_is_success": facts[3] != 0,
            "_illegal_action": facts[4] != 0,
        }
        return {name: results[name] for name in wanted}

    return call


def _as_int32(numbers: jax.Array) -> jax.Array:
    """A number that needs more bits becomes -1, which is no action and no seat."""
    narrow = numbers.astype(np.int32)
    return jnp.where(narrow.astype(numbers.dtype) == numbers, narrow, -1)


def _play_in_lockstep(
    task: Task, on_host: dict[str, HostCall], on_gpu: dict[str, Any], gpu: Any
) -> None:
    def both(name: str, *arguments: np.ndarray) -> dict[str, np.ndarray]:
        expected = on_host[name](*arguments)
        found = jax.device_get(on_gpu[name](*jax.device_put(arguments, gpu)))
        for field, values in expected.items():
            if not np.array_equal(values, found[field]):
                raise Refusal(
                    f"{task.game.name} plays differently on {gpu} than on the CPU, first in the "
                    f"{field} of {name}, so it will not be run there. This is a bug, in coop-envs "
                    "or in the GPU's driver; JAX_PLATFORMS=cpu is not affected"
                )
        return expected

    rng = np.random.default_rng(0)
    seeds = rng.integers(2**32, size=(_STEPS + 1, _SIZE, 2), dtype=np.uint32)
    now = both("deal", seeds[-1])
    for step in range(_STEPS):
        row, masks = now["_row"], now["legal_action_mask"]
        both("resample" if step % 2 else "reshuffle", row, seeds[step])
        seats = rng.integers(task.players, size=(_SIZE, 1), dtype=np.int32)
        both("observe", row, seats, np.full((_SIZE, 1), step % 3 == 0))
        actions = (masks + rng.random(masks.shape)).argmax(1, keepdims=True).astype(np.int32)
        now = both("play", row, actions, rng.random((_SIZE, 1)) < 0.1)
