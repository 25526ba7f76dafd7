"""Arrays in a safetensors file, with a JSON header, a format number and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from coop_envs.guards.checks import Refusal, at, known_format
from coop_envs.guards.files import write_file

FORMAT = 2  # of the header. The reader of each kind of file migrates it
_KEY = "coop-envs"  # one entry, since safetensors writes several in no fixed order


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
