"""A sweep's folder: what things are called in it, and its small result files."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.guards import files
from coop_envs.guards.checks import at

from ..console.values import short_count

FORMAT = 1
INDEX = "sweep.json"
EVALUATION = "evaluation.json"
BASELINES = "baselines"
OPTIMUM = "optimum.json"
MAX_GAMES = 10**7

_LONGEST_NAME = 80
_FILE_LIMIT = 2**22  # holds a bit for each of MAX_GAMES
_DEVICES = r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?"  # names that Windows keeps for itself


def named(stem: str, values: Mapping[str, Any]) -> str:
    """Such as `FrostyParade-v0 players=3`, whatever the order of the values."""
    return " ".join([stem, *(f"{key}={_typed(values[key])}" for key in sorted(values))]).strip()


def _typed(value: Any) -> str:
    if isinstance(value, int) and not isinstance(value, bool) and value >= 10_000:
        return short_count(value)
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def file_name(name: str) -> str:
    """One safe part of a path. A name that loses much on the way is told apart by a digest."""
    plain = re.sub("[ @]", "_", name)
    safe = re.sub(r"[^A-Za-z0-9_.=+-]+", "-", plain)[:_LONGEST_NAME].strip(".-")
    if safe and safe == plain and not re.fullmatch(_DEVICES, safe, re.IGNORECASE):
        return safe
    return f"{safe.replace('.', '_')}-{digest(name)[:6]}".lstrip("-")


def digest(data: Any) -> str:
    raw = data if isinstance(data, bytes) else json.dumps(data, sort_keys=True).encode()
    return hashlib.sha256(raw).hexdigest()[:16]


def pack_wins(won: np.ndarray) -> str:
    return base64.b64encode(np.packbits(won).tobytes()).decode()


def unpack_wins(stored: Mapping[str, Any]) -> np.ndarray:
    bits = np.unpackbits(np.frombuffer(base64.b64decode(stored["won"]), np.uint8))
    won = bits[: stored["games"]].astype(bool)
    if not 0 < len(won) == stored["games"] or won.sum() != stored["wins"]:
        raise ValueError("damaged: 'won' does not agree with 'games' and 'wins'")
    return won


def read_stored(path: Path, **kinds: type) -> dict[str, Any]:
    """One of a sweep's JSON files, which has keys of these types."""
    return files.read_stored(path, FORMAT, kinds, _FILE_LIMIT)


def read_index(path: Path) -> dict[str, Any]:
    return read_stored(path, study=str, tasks=list, teams=list)


def read_optimum(path: Path) -> dict[str, Any]:
    return read_stored(path, task=str, id=str, options=dict, value=float)


def read_evaluation(path: Path) -> dict[str, Any]:
    kinds = {"task": str, "name": str, "id": str, "options": dict, "split": str, "won": str}
    stored = read_stored(path, **kinds, games=int, seed=int, wins=int)
    with at(path):
        unpack_wins(stored)
    return stored
