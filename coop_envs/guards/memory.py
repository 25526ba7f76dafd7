"""Refusing work that cannot fit in memory, before any is allocated."""

import contextlib
from pathlib import Path

_ALWAYS_FITS = 2**26  # bytes; below this the free memory is not worth looking up
_OWN_GROUP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def require_memory(needed: int, purpose: str) -> None:
    if needed > _ALWAYS_FITS and needed > (free := _free_memory()):
        raise ValueError(
            f"{purpose} needs about {needed // 2**20:,} MiB of memory, "
            f"and {free // 2**20:,} MiB are available"
        )


def _free_memory() -> int:
    """The machine's, or less where a container or a cluster's job has a limit (cgroup v2)."""
    import psutil

    free, used = psutil.virtual_memory().available, psutil.Process().memory_info().rss
    with contextlib.suppress(OSError):
        group = Path(_OWN_GROUP.read_text().rpartition("0::/")[2].strip())
        for folder in (group, *group.parents):
            with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
                free = min(free, int((_GROUPS / folder / "memory.max").read_text()) - used)
    return max(free, 0)
