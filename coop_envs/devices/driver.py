"""A game's kernel on one GPU, on torch's current stream."""

import torch

from ..core.game import Game
from ..guards.checks import Refusal
from .kernel.block import BatchCall
from .kernel.ptx import ptx_of
from .launch import Kernel


class Gpu:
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
