"""Compiling with Numba: rules that inline into kernels, and kernels cached on disk."""

import contextlib
import functools
import hashlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import compiler, event
from numba.core.codegen import JITCodeLibrary
from numba.extending import register_jitable

from .cache import KernelCache, folder_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code allocates nothing, so it can do without reference counts.
_FLAGS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_ENGINE_FOLDERS = [Path(__file__).parents[1] / name for name in ("compiler", "core", "engine")]
_UNANNOUNCED: dict[str, str] = {}


class _CalleePipeline(compiler.Compiler):
    """Compiles a function that only kernels call, without making machine code for it.

    Numba would optimise and assemble every function by itself, and again inside each of its
    callers. Doing that once, in the kernel, halves the time that a game compiles, and costs a few
    percent of speed.
    """

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Callee(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _Callee(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Left to the kernel."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # Numba keeps this copy, and links it into each caller
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # LLVM makes no code for these
        super()._finalize_final_module()


def rule(function: Function) -> Function:
    """Mark a function that kernels inline and that Python can call as it stands."""
    return _callable_from_kernels(function, forceinline=True)


def _callable_from_kernels(function: Function, **flags: Any) -> Function:
    function.is_rule = True  # type: ignore[attr-defined]  # the cache follows calls of these
    flags |= {"no_cpython_wrapper": True, "pipeline_class": _CalleePipeline}
    return register_jitable(**flags, **_FLAGS)(function)


@rule
def as_index(number: int) -> int:
    """A number from 0 to 255, marked as such: Numba tests any other index for wrapping round."""
    return int(np.int64(number)) & 0xFF


class Compiler:
    """Compiles functions that are built round one game's rules.

    Numba's cache notices changes to a kernel's own file only. So each function's name, which names
    its cache files, gets a digest of the engine's sources, and of those beside `modules`. The
    cache adds the folder of any other rule that a kernel calls, and the constants that it names.

    Args:
        title: What the user is told is being compiled.
        modules: The names of the imported modules whose rules and constants the functions use.
    """

    def __init__(self, title: str, *modules: str) -> None:
        self._title = title
        digest = hashlib.sha256(f"{title}{modules}{numba.config.BOUNDSCHECK}".encode())  # type: ignore[attr-defined]
        beside = [Path(str(sys.modules[module].__file__)).parent for module in modules]
        for folder in (*_ENGINE_FOLDERS, *beside):
            digest.update(folder_digest(folder))
        self._suffix = f"_{digest.hexdigest()[:16]}"

    def rule(self, function: Function) -> Function:
        """A `rule` that is built round the game's own."""
        function.__qualname__ = function.__name__ + self._suffix
        return rule(function)

    def subroutine(self, function: Function) -> Function:
        """Called, not inlined: the loops on either side then have the registers to themselves."""
        function.__qualname__ = function.__name__ + self._suffix
        return _callable_from_kernels(function)

    def kernel(self, function: Function) -> Function:
        """An entry point from Python, which releases the GIL."""
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return np.errstate(over="ignore")(function)  # the generator wraps round on purpose
        function.__qualname__ = function.__name__ + self._suffix
        _UNANNOUNCED[function.__qualname__] = self._title
        kernel = numba.njit(nogil=True, **_FLAGS)(function)
        kernel.compile = _ctrl_c_held()(kernel.compile)
        with contextlib.suppress(RuntimeError):  # no writable folder: compile in every process
            kernel._cache = KernelCache(function)
        return kernel


@functools.cache
class Direct:
    """`call` runs a kernel without Numba's look-up of the types, which takes a microsecond.

    Every call must have the types, dimensions and layouts of the first. Nothing checks that.
    """

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self.call: Any = self._compile if hasattr(kernel, "compile") else kernel

    def _compile(self, *arguments: Any) -> Any:
        self.call = self._kernel.compile(tuple(map(numba.typeof, arguments)))
        return self.call(*arguments)


@contextlib.contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Delay Ctrl-C until Numba's next pass. Python would drop it during a callback from LLVM."""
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
