"""From a user's `device` to the batch that plays there."""

from typing import Any

import torch

from ..engine.batch import Batch
from ..guards.checks import Refusal, shown
from .batch import TensorBatch
from .kernel.ptx import require_numba
from .launch import require_bindings
from .lockstep import checked_batch


def tensor_batch(batch: Batch, device: Any) -> TensorBatch:
    """Move the games of `batch` to `device`, or refuse. It never chooses another device."""
    device = checked_device(device)
    if device.type == "cpu":
        return TensorBatch(batch)
    return checked_batch(batch, device)


def checked_device(given: Any) -> torch.device:
    """The CPU, or an NVIDIA GPU that is here, with its index."""
    try:
        device = torch.device(given)
    except (RuntimeError, TypeError):
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise Refusal(f"games run on device 'cpu', 'cuda' or 'cuda:N', not on {shown(given)}")
    if device.type == "cpu":
        return torch.device("cpu")
    refusal = f"device {str(device)!r} is not here"
    if torch.version.cuda is None:
        raise Refusal(
            f"{refusal}: torch {torch.__version__} was built without CUDA. On Linux, run "
            'pip uninstall torch, and then pip install ".[cuda]" in a clone of the project'
        )
    if not torch.cuda.is_available():
        raise Refusal(
            f"{refusal}: torch finds no NVIDIA GPU with a driver for CUDA {torch.version.cuda}. "
            "See what nvidia-smi lists, and whether CUDA_VISIBLE_DEVICES hides it"
        )
    index = torch.cuda.current_device() if device.index is None else device.index
    if not 0 <= index < (count := torch.cuda.device_count()):
        raise Refusal(f"{refusal}: the last GPU is 'cuda:{count - 1}'")
    require_bindings()
    require_numba()
    return torch.device("cuda", index)
