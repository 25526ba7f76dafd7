"""Sharing the rows of a batch among threads, for kernels that release the GIL."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

Result = TypeVar("Result")

MAX_THREADS = 256


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="coop-envs")


def in_shares(work: Callable[[int, int], Result], rows: int, threads: int) -> list[Result]:
    """Call `work(begin, end)` on each thread's share of the rows."""
    shares = min(threads, rows)
    if shares <= 1:
        return [work(0, rows)]
    edges = [rows * share // shares for share in range(shares + 1)]
    others = [_pool(os.getpid()).submit(work, *edges[i : i + 2]) for i in range(1, shares)]
    try:
        own = work(edges[0], edges[1])
    except BaseException:
        wait(others)  # they write into the caller's arrays
        raise
    return [own, *(other.result() for other in others)]
