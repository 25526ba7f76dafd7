"""The process-wide settings that training needs, put back as they were when it ends."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from threadpoolctl import threadpool_limits

_LOCK = threading.RLock()


class _Shared:
    """Of threads that train at once, the first notes some settings and the last restores them."""

    def __init__(self, note: Callable[[ExitStack], None]) -> None:
        self._note, self._users, self._undo = note, 0, ExitStack()

    def __enter__(self) -> None:
        with _LOCK:
            if self._users == 0:
                self._note(self._undo)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with _LOCK:
            self._users -= 1
            if self._users == 0:
                self._undo.close()


@_Shared
def _thread_pools(undo: ExitStack) -> None:
    # A new thread takes the count of whichever thread set one last.
    undo.callback(torch.set_num_threads, torch.get_num_threads())
    # NumPy's own threads would spin against torch's.
    undo.enter_context(threadpool_limits({"libscipy_openblas": 1, "libopenblas": 1}))


@_Shared
def _generators(undo: ExitStack) -> None:
    undo.callback(random.setstate, random.getstate())
    undo.callback(np.random.set_state, np.random.get_state())
    undo.callback(torch.set_rng_state, torch.get_rng_state())


@contextmanager
def numerics(threads: int) -> Iterator[None]:
    """Train on this many threads, and with gradients whatever the caller has turned off."""
    with _thread_pools, torch.inference_mode(False), torch.enable_grad():
        with _LOCK:
            before = torch.get_num_threads()
            torch.set_num_threads(threads)
        try:
            yield
        finally:
            torch.set_num_threads(before)


@contextmanager
def seeded_globals(seed: int, is_needed: bool) -> Iterator[None]:
    """For users' partners and callbacks that draw from the CPU's global generators.

    The learners never do, so a run with neither leaves those alone.
    """
    if not is_needed:
        yield
        return
    with _generators:
        word = int(np.random.SeedSequence(seed).generate_state(1)[0])  # NumPy's takes only 32 bits
        random.seed(word)
        np.random.seed(word)
        torch.default_generator.manual_seed(word)
        yield
