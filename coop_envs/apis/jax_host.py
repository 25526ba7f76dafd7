"""The JAX env's calls on the CPU. They run outside XLA, with a row for each game of a `vmap`."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from ..core.rng import mix
from ..core.task import Task
from ..engine.dealer import Dealer, Outputs
from ..guards.checks import whole

Arrays = dict[str, np.ndarray]

# The engine's names for the fields of a `State`.
_FIELDS = {
    "observation": "observations",
    "legal_action_mask": "masks",
    "current_player": "seats",
    "terminated": "terminated",
    "_score": "scores",
    "_is_success": "successes",
    "_illegal_action": "illegal",
}


class HostCall:
    """A function of one game's 1-D arrays, from `fill(results, *arguments)` on batches.

    With `overwrites_row`, the result "_row" may lie where the first argument does. XLA copies that
    argument first if anything still needs it.
    """

    def __init__(
        self,
        fill: Callable[..., None],
        shapes: dict[str, jax.ShapeDtypeStruct],
        overwrites_row: bool = False,
    ) -> None:
        self._fill, self.shapes = fill, shapes
        self.on_cpu = buffer_callback(  # the kernels write into XLA's own buffers
            lambda _, results, *arguments: self._fill_flat(results, *arguments),
            shapes,
            vmap_method="broadcast_all",
            input_output_aliases={0: sorted(shapes).index("_row")} if overwrites_row else None,
        )

    def __call__(self, *arguments: Any) -> Arrays:
        """On NumPy arrays."""
        axes = arguments[0].shape[:-1]
        results = {name: np.empty((*axes, *s.shape), s.dtype) for name, s in self.shapes.items()}
        self._fill_flat(results, *arguments)
        return results

    def by_copy(self, *arguments: jax.Array) -> dict[str, jax.Array]:
        """For a device that the games cannot run on: a TPU, or a GPU without its libraries."""

        def with_warning(*given: Any) -> Arrays:
            warnings.warn(
                "each step copies to the host, which is slow. The games run in place on CPUs, and "
                'on NVIDIA GPUs after pip install cuda-bindings "numba>=0.66"',
                stacklevel=1,
            )
            return self(*given)

        return jax.pure_callback(with_warning, self.shapes, *arguments, vmap_method="broadcast_all")

    def _fill_flat(self, results: dict[str, Any], *arguments: Any) -> None:
        given, shapes = [np.asarray(argument) for argument in arguments], self.shapes
        games = math.prod(given[0].shape[:-1])  # every `vmap` adds an axis
        flat = {k: np.asarray(v).reshape(games, *shapes[k].shape) for k, v in results.items()}
        self._fill(flat, *(array.reshape(games, array.shape[-1]) for array in given))


def host_calls(task: Task, autoreset: bool) -> dict[str, HostCall]:
    dealer = Dealer(task)

    def deal(results: Arrays, seeds: np.ndarray) -> None:
        rows = dealer.deal(_keys_of(seeds))
        report = dealer.report(rows)
        results["_row"][:], results["rewards"][:] = rows, 0
        for name, field in _FIELDS.items():
            results[name][:] = getattr(report, field)

    def play(results: Arrays, rows: np.ndarray, actions: np.ndarray, waits: np.ndarray) -> None:
        outputs = Outputs(results["_row"], **{field: results[n] for n, field in _FIELDS.items()})
        rewards = dealer.step_and_show(rows, actions[:, 0], waits[:, 0], autoreset, outputs)
        for seat in range(task.players):  # quicker than broadcasting along so short an axis
            results["rewards"][:, seat] = rewards

    def redeal(for_actor: bool, results: Arrays, rows: np.ndarray, seeds: np.ndarray) -> None:
        results["_row"][:] = dealer.resample(rows, _keys_of(seeds), for_actor)

    def observe(results: Arrays, rows: np.ndarray, seats: np.ndarray, reveal: np.ndarray) -> None:
        for seat in np.unique(seats).tolist():
            viewer, chosen = whole("player_id", seat, 0, task.players - 1), seats[:, 0] == seat
            report = dealer.report(rows[chosen], viewer, bool(reveal[0, 0]))
            results["observation"][chosen] = report.observations

    view = {"observation": jax.ShapeDtypeStruct((task.observation_size,), task.observation_dtype)}
    row = {"_row": jax.ShapeDtypeStruct((dealer.seals.row_bytes,), np.uint8)}
    number, yes_or_no = jax.ShapeDtypeStruct((), np.int32), jax.ShapeDtypeStruct((), bool)
    everything = {
        **view,
        **row,
        "legal_action_mask": jax.ShapeDtypeStruct((task.game.actions,), bool),
        "current_player": number,
        "rewards": jax.ShapeDtypeStruct((task.players,), np.float32),
        "terminated": yes_or_no,
        "_score": number,
        "_is_success": yes_or_no,
        "_illegal_action": yes_or_no,
    }
    return {
        "deal": HostCall(deal, everything),
        "play": HostCall(play, everything, overwrites_row=True),
        "resample": HostCall(functools.partial(redeal, True), row),
        "reshuffle": HostCall(functools.partial(redeal, False), row),
        "observe": HostCall(observe, view),
    }


def _keys_of(seeds: np.ndarray) -> np.ndarray:
    high, low = seeds.astype(np.uint64).T
    return mix(high << np.uint64(32) | low)
