"""Sharing the rows of a batch among threads, for kernels that release the GIL."""

import functools
import itertools
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

Result = TypeVar("Result")

MAX_THREADS = 256
_MOST_SHARES = 32  # for each thread: smaller shares would cost more to hand out than they save


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="coop-envs")


def in_shares(work: Callable[[int, int], Result], rows: int, threads: int) -> list[Result]:
    """Call `work(begin, end)` on shares of the rows, and return the results in no fixed order.

    The shares get smaller, so that all threads finish together even if one is on a busy core.
    """
    if min(threads, rows) <= 1:
        return [work(0, rows)]
    edges, smallest = [0], max(rows // (_MOST_SHARES * threads), 1)
    while (left := rows - edges[-1]) > 0:
        share = max(left // (threads + 1), smallest)
        edges.append(edges[-1] + min(share, left))
    waiting = deque(itertools.pairwise(edges))

    def take_shares() -> list[Result]:
        results: list[Result] = []
        while True:
            try:
                begin, end = waiting.popleft()
            except IndexError:
                return results
            results.append(work(begin, end))

    others = [_pool(os.getpid()).submit(take_shares) for _ in range(min(threads, rows) - 1)]
    try:
        own = take_shares()
    except BaseException:
        waiting.clear()
        wait(others)  # they write into the caller's arrays
        raise
    return own + [result for other in others for result in other.result()]
