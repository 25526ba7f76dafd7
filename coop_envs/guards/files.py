"""Reading files that people edit, and writing files that are never left half done."""

import codecs
import json
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .checks import at, known_format

MAX_FILE_BYTES = 2**20


def read_text(path: str | Path, limit: int = MAX_FILE_BYTES) -> str:
    """A small text file, in UTF-8 or UTF-16, whatever its byte-order mark and line ends."""
    try:
        with Path(path).open("rb") as file:
            raw = file.read(limit + 1)
    except OSError as error:
        raise ValueError(f"{path}: cannot be read: {error.strerror}") from None
    if len(raw) > limit:
        raise ValueError(f"{path}: larger than the limit of {limit // 2**20} MiB")
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: byte {error.start} is not text; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: str | Path, limit: int = MAX_FILE_BYTES) -> Any:
    text = read_text(path, limit)
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        ends_early = not text[error.pos :].strip() or error.msg.startswith("Unterminated")
        cause = (
            "the file is cut short"
            if ends_early
            else f"not valid JSON ({error.msg}); JSON allows no comments or trailing commas"
        )
        raise ValueError(f"{path}: line {error.lineno}, column {error.colno}: {cause}") from None
    except RecursionError:
        raise ValueError(f"{path}: nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def read_stored(
    path: Path, newest: int, kinds: Mapping[str, type], limit: int = MAX_FILE_BYTES
) -> dict[str, Any]:
    """A JSON file that the package wrote, with a format number and keys of these types."""
    data = read_json(path, limit)
    with at(path):
        known_format(data, newest)
        for key, kind in {**kinds, "format": int}.items():
            if not isinstance(data, dict) or not isinstance(data.get(key), kind):
                raise ValueError(f"damaged: {key!r} is missing or of the wrong type")
    return data


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise ValueError(f"the key {key!r} is given twice")
        entries[key] = value
    return entries


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a draft to write, which then takes the place of `path` whole or not at all."""
    path = Path(path)
    draft = path.with_name(f".draft-{secrets.token_hex(4)}-{path.name}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if draft.exists():
            draft.unlink()


def write_file(path: str | Path, content: str | bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: str | Path, data: Any) -> None:
    write_file(path, json.dumps(data, indent=2, allow_nan=False) + "\n")


def require_new(path: str | Path) -> Path:
    """Refuse to write over a user's file, or into a folder that already holds some."""
    path = Path(path)
    if os.path.lexists(path) and (not path.is_dir() or any(path.iterdir())):
        raise ValueError(f"{path} already exists; choose another name, or remove it")
    return path
