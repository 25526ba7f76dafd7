"""Ctrl-C during compilation. Python drops one that arrives while LLVM is calling back into it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event


@contextmanager
def held_until_safe() -> Iterator[None]:
    """Hold Ctrl-C back until Numba starts its next pass, or the block ends."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or not _on_main_thread():
        yield  # Python runs no handler here, so there is nothing to lose
        return
    holder = _Holder(handler)
    signal.signal(signal.SIGINT, holder.hold)
    try:
        with event.install_listener("numba:run_pass", holder):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)
        holder.release()


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


class _Holder(event.Listener):
    def __init__(self, handler: Callable[..., Any]) -> None:
        self._handler, self._is_holding = handler, False

    def hold(self, number: int, frame: Any) -> None:
        self._is_holding = True

    def release(self) -> None:
        if self._is_holding and _on_main_thread():
            self._is_holding = False
            self._handler(signal.SIGINT, None)

    def on_start(self, started: Any) -> None:
        self.release()

    def on_end(self, ended: Any) -> None:
        pass
