"""Arrays in a safetensors file, with a JSON header, a format number and a checksum.

Records, such as games' states, are stored as bytes, with their layout in the header.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from coop_envs.guards.checks import Refusal, at, known_format
from coop_envs.guards.files import write_file

FORMAT = 2  # of the header. The reader of each kind of file migrates it
_KEY = "coop-envs"  # one entry, since safetensors writes several in no fixed order

Layout = dict[str, Any]  # NumPy's names, formats, offsets and itemsize, of the innermost fields


def save(path: Path, arrays: Mapping[str, np.ndarray], header: Mapping[str, Any]) -> None:
    plain = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    about = {"format": FORMAT, **header}
    text = json.dumps(about | {"sha256": _digest(plain, about)})
    write_file(path, safetensors.numpy.save(plain, {_KEY: text}))


def load(path: Path, newest: int = FORMAT) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    if not path.is_file():
        raise Refusal(f"{path} is missing")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = dict(json.loads((file.metadata() or {})[_KEY]))
            arrays = {name: np.array(file.get_tensor(name)) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise Refusal(f"{path} is damaged: {error}") from None
    with at(path):
        known_format(header, newest)
    if header.pop("sha256", None) != _digest(arrays, header):
        raise Refusal(f"{path} is damaged: its contents do not match their checksum")
    return arrays, header


def _digest(arrays: Mapping[str, np.ndarray], header: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(header).encode())
    for name in sorted(arrays):
        digest.update(f"{name}{arrays[name].shape}{arrays[name].dtype}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def layout_of(dtype: np.dtype) -> Layout:
    names, formats, offsets = zip(*_fields(dtype), strict=True)
    return {"names": names, "formats": formats, "offsets": offsets, "itemsize": dtype.itemsize}


def copy_records(stored: np.ndarray, layout: Layout, records: np.ndarray) -> None:
    """Fill `records` from stored bytes, field by field. Fields may have moved, gone or widened."""
    old_type, new_type = flat_type(layout), flat_type(layout_of(records.dtype))
    if stored.size != len(records) * old_type.itemsize:
        raise Refusal("they are not of the size that their layout gives")
    old, new = stored.view(old_type), records.view(np.uint8).view(new_type)
    for name in new_type.names or ():
        if name not in layout["names"]:
            raise Refusal(f"they lack the field {name!r}")
        if old[name].shape != new[name].shape or not np.can_cast(old[name].dtype, new[name].dtype):
            raise Refusal(f"their field {name!r} was {old_type[name]}, and is {new_type[name]}")
        new[name] = old[name]


def _fields(dtype: np.dtype, path: Sequence[str] = (), start: int = 0) -> Iterator[tuple[Any, ...]]:
    if dtype.base.fields is None:
        yield ".".join(path), [dtype.base.str, list(dtype.shape)], start
    elif dtype.shape:
        for index in range(dtype.itemsize // dtype.base.itemsize):
            yield from _fields(dtype.base, [*path, str(index)], start + index * dtype.base.itemsize)
    else:
        for name, (field, offset, *_) in dtype.base.fields.items():
            yield from _fields(field, [*path, name], start + offset)


def flat_type(layout: Layout) -> np.dtype:
    formats = [(base, tuple(shape)) for base, shape in layout["formats"]]
    return np.dtype({**layout, "formats": formats})  # type: ignore[call-overload]
