"""Flat NumPy records, which compiled and plain code both read as `record.field`."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

# A record's fields are in its dtype, where a type checker cannot see them.
Record: TypeAlias = Any
Field: TypeAlias = tuple[Any, ...]


def record(*fields: Field) -> np.dtype:
    """A record type.

    Names that NumPy scalars already have, such as `size`, cannot be fields. Numba takes no arrays
    of booleans in a record, so those are `int8`.
    """
    return np.dtype((np.record, list(fields)))


class Part(NamedTuple):
    """One named part of an observation: small whole numbers, which users get times `scale`."""

    name: str
    shape: tuple[int, ...] = ()
    high: int | tuple[int, ...] = 1
    low: int = 0
    scale: float = 1.0  # a power of two, so that float32 holds the product exactly


class Layout:
    """How a view, a record of `int8` parts, becomes a flat `float32` observation."""

    def __init__(self, *parts: Part) -> None:
        self.dtype = record(*((part.name, np.int8, part.shape) for part in parts))
        self.slices: dict[str, slice] = {}
        self.size = 0
        for part in parts:
            start, self.size = self.size, self.size + int(np.prod(part.shape))
            self.slices[part.name] = slice(start, self.size)

        def flat(attribute: str) -> np.ndarray:
            values = [np.broadcast_to(getattr(p, attribute), p.shape).ravel() for p in parts]
            return np.concatenate(values).astype(np.float32)

        self.scale = flat("scale")
        self.low = flat("low") * self.scale
        self.high = flat("high") * self.scale


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, so that no wide load or store spans two lines."""
    size = int(np.prod(shape))
    room = np.empty(size + 64, dtype)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + size].reshape(shape)
