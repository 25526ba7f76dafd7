"""Compiling with Numba: rules that inline into kernels, and kernels cached on disk."""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code allocates nothing, so it can do without reference counts.
_FLAGS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parents[1]
_COMPILED_FOLDERS = [
    *(_PACKAGE / name for name in ("compiler", "core", "engine")),
    *sorted(path.parent for path in _PACKAGE.glob("games/*/__init__.py")),
]
_UNANNOUNCED: dict[str, str] = {}


def rule(function: Function) -> Function:
    """Mark a function that kernels inline and that Python can call as it stands."""
    return register_jitable(forceinline=True, no_cpython_wrapper=True, **_FLAGS)(function)


@rule
def as_index(number: int) -> int:
    """A number from 0 to 255, marked as such: Numba tests any other index for wrapping round."""
    return int(np.int64(number)) & 0xFF


class Compiler:
    """Compiles functions that are built round one game's rules.

    Numba's cache notices changes to a kernel's own file only. So each function's name, which is
    its cache key, gets a digest of the engine's and the games' sources, and of those beside
    `modules`.
    """

    def __init__(self, title: str, *modules: str) -> None:
        self._title = title
        digest = hashlib.sha256(f"{modules}{numba.config.BOUNDSCHECK}".encode())  # type: ignore[attr-defined]
        beside = [Path(str(sys.modules[module].__file__)).parent for module in modules]
        for folder in (*_COMPILED_FOLDERS, *beside):
            digest.update(_folder_digest(folder))
        self._suffix = f"_{digest.hexdigest()[:16]}"

    def rule(self, function: Function) -> Function:
        function.__qualname__ = function.__name__ + self._suffix
        return rule(function)

    def subroutine(self, function: Function) -> Function:
        """Called, not inlined: the loops on either side then have the registers to themselves."""
        function.__qualname__ = function.__name__ + self._suffix
        return register_jitable(no_cpython_wrapper=True, **_FLAGS)(function)

    def kernel(self, function: Function) -> Function:
        """An entry point from Python, which releases the GIL."""
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return np.errstate(over="ignore")(function)  # the generator wraps round on purpose
        function.__qualname__ = function.__name__ + self._suffix
        _UNANNOUNCED[function.__qualname__] = self._title
        kernel = numba.njit(nogil=True, **_FLAGS)(function)
        with contextlib.suppress(RuntimeError):  # no writable folder: compile in every process
            kernel._cache = _QuickCache(function)
        return kernel


class _QuickCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first importing all of Numba's compiler, which would double the start-up time.

        Kernels need none of it, since they use neither its memory manager nor its libraries.
        """
        try:
            return self._load_overload(signature, context)
        except OSError:
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk is no reason not to play
            super().save_overload(signature, result)


@functools.cache
def _folder_digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(f.read_bytes() for f in sorted(folder.glob("*.py")))).digest()


class _Announcer(event.Listener):
    """Tells the user why the first call is slow. Numba sends no event when its cache answers."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def on_start(self, started: Any) -> None:
        title = _UNANNOUNCED.get(started.data["dispatcher"].py_func.__qualname__)
        if title is not None and title not in self._said:
            self._said.add(title)
            print(f"coop-envs: compiling {title} (once on this machine)", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
