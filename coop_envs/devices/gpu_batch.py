"""The batch of tensors on a GPU, where each of its methods is one launch of the game's kernel."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..core.game import Game
from ..engine.actions import refusal
from ..engine.batch import Batch, bytes_per_game, warn_of_illegal_action, warn_of_step_after_end
from ..engine.steps import ACTOR, ILLEGAL_ACTION, RESET_SAME_STEP, STEP_AFTER_END
from ..guards.checks import Refusal
from .batch import TensorBatch, TensorReport, TensorStep
from .kernel.block import DEAL, GAMES, LOOK, PLAY, REFUSED, BatchCall, aligned_options
from .kernel.ptx import ptx_of
from .launch import Kernel


class Gpu:
    """A game's kernel on one GPU, on torch's current stream."""

    def __init__(self, game: Game, device: torch.device) -> None:
        self.device, self._kernel = device, Kernel(ptx_of(game), device.index)

    def launch(self, call: BatchCall) -> None:
        self._kernel.launch(call, torch.cuda.current_stream(self.device).cuda_stream)

    def wait(self) -> None:
        torch.cuda.synchronize(self.device)

    def is_capturing(self) -> bool:
        return torch.cuda.is_current_stream_capturing()

    def host_bytes(self, count: int) -> torch.Tensor:
        """Zeros in the host's memory that a kernel can write to, at the same address."""
        return torch.zeros(count, dtype=torch.int8, device="cpu", pin_memory=True)


def require_gpu_memory(needed: int, purpose: str, device: torch.device) -> None:
    """Refuse `purpose`, in a message that starts with it, unless `needed` bytes are free."""
    if device.type != "cuda":
        return
    kept_by_torch = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    if needed > (free := torch.cuda.mem_get_info(device)[0] + kept_by_torch):
        raise Refusal(
            f"{purpose} needs about {needed // 2**20:,} MiB of memory on {device}, "
            f"and {free // 2**20:,} MiB are available"
        )


class GpuBatch(TensorBatch):
    """A game that gets a bad action stays as it is, since a kernel cannot raise. Others go on.

    The kernel counts such actions and sets a byte in the host's memory. The first step that sees
    that byte raises, and so does any call that waits for the GPU.
    """

    def __init__(self, batch: Batch, gpu: Gpu) -> None:
        super().__init__(batch)
        self.device, self._gpu = gpu.device, gpu
        needed = 2 * self.size * bytes_per_game(self.task)  # with each game as it ended
        require_gpu_memory(needed, f"num_envs={self.size:,}", self.device)
        padded = -(-self.size // GAMES) * GAMES
        self._states = self._new(torch.uint8, padded, batch.states.itemsize).zero_()
        self._taken = self._new(torch.int64, self.size)
        self._refused = self._new(torch.int64, self.size, 2).zero_()
        self._all_rows = self._new(torch.bool, self.size).fill_(True)
        self._options = torch.tensor(aligned_options(self.task).view(np.uint8), device=self.device)
        self._alarms = gpu.host_bytes(3).numpy()
        self._observation_type = getattr(torch, self.task.observation_dtype.name)
        self._upload()

    @contextmanager
    def on_host(self) -> Iterator[Batch]:
        self.check()
        self._download()
        yield self._batch
        self._upload()

    def deal(self, chosen: Tensor | None = None) -> TensorReport:
        return self._launch(DEAL, chosen)[1]

    def step(self, actions: Any, chosen: Tensor | None = None) -> TensorStep:
        if self._alarms.any() and not self._gpu.is_capturing():
            self._heed_alarms()
        return self._launch(PLAY, chosen, self._as_actions(actions))

    def report(self, seat: int = ACTOR, reveal: bool = False) -> TensorReport:
        return self._launch(LOOK, seat=seat, reveal=reveal)[1]

    def check(self) -> None:
        self._gpu.wait()
        self._heed_alarms()

    def _launch(
        self,
        job: int,
        chosen: Tensor | None = None,
        actions: Tensor | None = None,
        seat: int = ACTOR,
        reveal: bool = False,
    ) -> TensorStep:
        task, size, batch = self.task, self.size, self._batch
        chosen = self._all_rows if chosen is None else self._as_flags(chosen)
        layers = 2 if job == PLAY and batch.autoreset == RESET_SAME_STEP else 1
        rewards, ends = self._new(torch.float64, size), self._new(torch.bool, 2, size)
        observations = self._new(self._observation_type, layers, size, task.observation_size)
        masks = self._new(torch.int8, layers, size, task.game.actions)
        numbers = self._new(torch.int64, layers, 2, size)
        flags = self._new(torch.bool, layers, 2, size)
        call = BatchCall(
            job=job,
            size=size,
            features=task.observation_size,
            layers=layers,
            autoreset=batch.autoreset,
            limit=batch._limit,
            must_be_legal=task.on_illegal == "raise",
            seat=seat,
            reveal=reveal,
            options=self._options.data_ptr(),
            states=self._states.data_ptr(),
            taken=self._taken.data_ptr(),
            chosen=chosen.data_ptr(),
            actions=0 if actions is None else actions.data_ptr(),
            refused=self._refused.data_ptr(),
            alarms=self._alarms.ctypes.data,
            rewards=rewards.data_ptr(),
            ends=ends.data_ptr(),
            observations=observations.data_ptr(),
            floats=observations.data_ptr(),
            masks=masks.data_ptr(),
            numbers=numbers.data_ptr(),
            flags=flags.data_ptr(),
        )
        self._gpu.launch(call)
        terminated, truncated = ends.unbind()

        def layer(n: int) -> TensorReport:
            (seats, scores), (won, illegal) = numbers[n].unbind(), flags[n].unbind()
            return TensorReport(observations[n], masks[n], seats, scores, terminated, won, illegal)

        return rewards, layer(0), truncated, layer(1) if layers == 2 else None

    def _heed_alarms(self) -> None:
        if self._alarms[ILLEGAL_ACTION]:
            self._alarms[ILLEGAL_ACTION] = 0
            warn_of_illegal_action()
        if self._alarms[STEP_AFTER_END]:
            self._alarms[STEP_AFTER_END] = 0
            warn_of_step_after_end()
        if self._alarms[REFUSED]:
            raise self._refusal()

    def _refusal(self) -> Refusal:
        self._gpu.wait()
        self._download()
        counts, actions = self._refused.cpu().numpy().T.copy()
        self._refused.zero_()
        self._alarms[REFUSED] = 0
        row = int(np.flatnonzero(counts)[0])
        action, state = int(actions[row]), self._batch.states[row]
        # The game may have moved on since, so its mask would explain nothing.
        is_known = 0 <= action < self.task.game.actions
        why = f"action {action} was illegal" if is_known else refusal(self.task, state, action)
        return Refusal(
            f"env {row}: {why}. Earlier steps on {self.device} got {counts.sum():,} bad "
            "action(s); each left its game as it was, and the other games played on"
        )

    def _upload(self) -> None:
        self._states[: self.size].copy_(self._host_states())
        self._taken.copy_(torch.from_numpy(self._batch._taken))

    def _download(self) -> None:
        batch = self._batch
        self._host_states().copy_(self._states[: self.size])
        torch.from_numpy(batch._taken).copy_(self._taken)
        batch._truncated = batch._taken == batch._limit

    def _host_states(self) -> Tensor:
        return torch.from_numpy(self._batch.states.view(np.uint8)).view(self.size, -1)

    def _new(self, dtype: torch.dtype, *shape: int) -> Tensor:
        return torch.empty(shape, dtype=dtype, device=self.device)
