"""How requests share a server, so that a slow partner delays only its own table.

Each request has a thread, but only the one whose turn it is runs, so a site needs no locks. It
gives up its turn while a partner thinks, and keeps its table: the others for that table wait.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

WAIT_SECONDS = 20  # for a table, so that repeated requests do not pile up behind a partner

_TURN = threading.Condition()
_has_turn = ContextVar("has_turn", default=False)
_busy: set[str] = set()


class Busy(Exception):
    """An earlier request still has the table."""


async def in_turn(tables: Callable[[], set[str]], work: Callable[[], Any]) -> Any:
    """The result of `work`, which begins once no other request has any of the `tables`."""
    result: Future[Any] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        _has_turn.set(True)
        with _TURN:
            own = set()
            try:
                if not _TURN.wait_for(lambda: _busy.isdisjoint(tables()), WAIT_SECONDS):
                    raise Busy
                _busy.update(own := tables())
                result.set_result(work())
            except BaseException as error:
                result.set_exception(error)
            _busy.difference_update(own)
            _TURN.notify_all()

    in_background(run)
    return await asyncio.wrap_future(result)


def in_background(work: Callable[[], None]) -> None:
    """On a thread that cannot keep the server from stopping."""
    threading.Thread(target=work, daemon=True).start()


@contextmanager
def stepping_aside() -> Iterator[None]:
    """Round a call of a partner's code. No change to a database may be half made."""
    if has_turn := _has_turn.get():
        _TURN.release()
    try:
        yield
    finally:
        if has_turn:
            _TURN.acquire()
