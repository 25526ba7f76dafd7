"""Numba's disk cache, made to notice every edit of a rule and to survive damage to its files."""

import contextlib
import functools
import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


@functools.cache
def folder_digest(folder: Path) -> bytes:
    """A digest of a folder's Python files, as they were when this process first asked."""
    sources = [file.read_bytes() for file in sorted(folder.glob("*.py")) if file.is_file()]
    return hashlib.sha256(b"".join(sources)).digest()


class KernelCache(FunctionCache):
    """Keeps one kernel's machine code, with a checksum: LLVM would abort on damaged code."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load a kernel without importing Numba's compiler, which would double the start-up time.

        Kernels need none of it, since they use neither its memory manager nor its libraries.
        """
        key = self._index_key(signature, context.codegen())
        try:
            entry = self._cache_file.load(key)
            if entry is None:
                return None
            stored_key, checksum, code = entry
            if stored_key != key or checksum != hashlib.sha256(code).digest():
                return None
        except Exception:  # damaged bytes can make `pickle` raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None
        return self._impl.rebuild(context, pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not self._impl.check_cachable(result):
            return
        key, code = self._index_key(signature, result.codegen), dumps(self._impl.reduce(result))
        with contextlib.suppress(Exception):  # a full disk or a bad index is no reason not to play
            self._impl.locator.ensure_cache_path()
            self._cache_file.save(key, (key, hashlib.sha256(code).digest(), code))

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        """Numba's own key has a pickle of the closure, which changes with the order of imports."""
        ingredients = b"".join(_ingredients(self._py_func, set()))
        return signature, codegen.magic_tuple(), hashlib.sha256(ingredients).digest()


def _ingredients(function: Callable[..., Any], seen: set[Any]) -> Iterator[bytes]:
    """What a function compiles from: its folder, the values it uses, and the rules it calls."""
    yield f"{function.__module__}.{function.__qualname__}".encode()
    if function in seen:
        return
    seen.add(function)
    yield folder_digest(Path(function.__code__.co_filename).parent)
    names = list(_names(function.__code__))
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    named = [function.__globals__.get(name) for name in names]
    for module in filter(inspect.ismodule, [*captured, *named]):  # as in `rules.deal(...)`
        named += [vars(module).get(name) for name in names]
    for value in [*captured, *filter(_is_compiled_in, named)]:
        value = getattr(value, "py_func", value)  # the function inside a kernel
        if inspect.isfunction(value):
            yield from _ingredients(value, seen)
        elif isinstance(value, np.ndarray):
            yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
        else:
            yield repr(value).encode()


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_compiled_in(value: Any) -> bool:
    is_rule = inspect.isfunction(value) and hasattr(value, "is_rule")
    return is_rule or isinstance(value, int | float | tuple | np.generic | np.ndarray)
