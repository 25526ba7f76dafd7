"""Wins and scores as text for a JSON file: a bit or a compressed number each, in Base64."""

import base64
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from coop_envs.guards.checks import Refusal


def pack_wins(won: np.ndarray) -> str:
    return base64.b64encode(np.packbits(won).tobytes()).decode()


def unpack_wins(stored: Mapping[str, Any]) -> np.ndarray:
    won = np.unpackbits(np.frombuffer(_decoded("won", stored["won"]), np.uint8))[: stored["games"]]
    if len(won) < stored["games"] or won.sum() != stored["wins"]:
        raise Refusal("'won' does not agree with 'games' and 'wins'")
    return won.astype(bool)


def pack(numbers: np.ndarray, dtype: np.dtype) -> str:
    return base64.b64encode(zlib.compress(numbers.astype(dtype).tobytes())).decode()


def unpack(key: str, text: str, dtype: np.dtype, count: int) -> np.ndarray:
    size = count * dtype.itemsize
    try:
        raw = zlib.decompressobj().decompress(_decoded(key, text), size + 1)
    except zlib.error as error:
        raise Refusal(f"{key!r} cannot be unpacked: {error}") from None
    if len(raw) != size or (numbers := np.frombuffer(raw, dtype)).min() < 0:
        raise Refusal(f"{key!r} does not hold a score for each of 'games'")
    return numbers


def _decoded(key: str, text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        raise Refusal(f"{key!r} is not Base64") from None
