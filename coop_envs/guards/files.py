"""Reading files that people edit, and writing files that are never left half done."""

import csv
import io
import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .checks import MAX_DEPTH, Refusal, plain
from .memory import require_memory

MAX_FILE_BYTES = 2**20  # for what people pass round, and for a pipe, whose size is not known
_MEMORY_PER_BYTE = 10  # roughly what a file takes while it is parsed


def read_text(path: str | Path, limit: int | None = None) -> str:
    """A text file, in UTF-8 or UTF-16, whatever its byte-order mark and line ends.

    Without a `limit` in bytes, only memory limits it: whatever was written can be read.
    """
    try:
        with Path(path).open("rb") as file:
            size = max(os.fstat(file.fileno()).st_size, MAX_FILE_BYTES)
            limit = min(size, limit or size)
            require_memory(_MEMORY_PER_BYTE * limit, f"{path}: reading it")
            raw = file.read(limit + 1)
    except OSError as error:
        raise Refusal(f"{path}: cannot be read: {error.strerror}") from None
    if len(raw) > limit:
        raise Refusal(f"{path}: larger than the limit of {limit // 2**20} MiB")
    try:
        # As `json.loads` decodes bytes; that suits TOML and CSV just as well.
        return io.TextIOWrapper(io.BytesIO(raw), json.detect_encoding(raw)).read()
    except UnicodeDecodeError as error:
        raise Refusal(f"{path}: byte {error.start} is not text; save it as UTF-8") from None


def read_json(path: str | Path, limit: int | None = None) -> Any:
    """The data of a JSON file, in which no key is given twice."""
    return _parsed(path, read_text(path, limit))


def _parsed(path: str | Path, text: str) -> Any:
    if not text.strip():
        raise Refusal(f"{path}: the file is empty, or was cut short")
    try:
        return plain(json.loads(text, object_pairs_hook=_without_repeats))
    except json.JSONDecodeError as error:
        rest = text[error.pos :].strip()
        if not rest or text.count("{") > text.count("}"):
            cause = f"the file is cut short, or lacks a closing bracket ({error.msg})"
        else:
            cause = (
                f"not valid JSON at {rest.splitlines()[0][:20]!r} ({error.msg}); "
                "JSON allows no comments, code fences or trailing commas"
            )
        raise Refusal(f"{path}: line {error.lineno}, column {error.colno}: {cause}") from None
    except RecursionError:
        raise Refusal(f"{path}: nested too deeply; the limit is {MAX_DEPTH} levels") from None
    except ValueError as error:
        raise Refusal(f"{path}: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise Refusal(f"the key {key!r} is given twice")
        entries[key] = value
    return entries


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a draft to write, which then takes the place of `path` whole or not at all."""
    path = Path(path)
    # Short, since `path` may have the longest name allowed. Writers of pictures read the suffix.
    draft = path.parent / f".draft-{secrets.token_hex(6)}-{path.name[-40:]}"
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):  # it has been renamed, or was never made
            draft.unlink()


def write_file(path: str | Path, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8, whole or not at all."""
    if isinstance(content, str):
        content = content.encode(errors="backslashreplace")  # a file's name need not be Unicode
    with atomic(path) as draft:
        draft.write_bytes(content)


def write_json(path: str | Path, data: Any) -> None:
    """Write data as strict JSON, whole or not at all. What `read_json` would refuse is refused."""
    text = json.dumps(data, indent=2, allow_nan=False) + "\n"
    _parsed(path, text)
    write_file(path, text)


def write_csv(path: str | Path, rows: Iterable[Iterable[Any]]) -> None:
    """Write the rows as they come, whole or not at all."""
    with (
        atomic(path) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        csv.writer(file, lineterminator="\n").writerows(rows)


def output_folder(path: str | Path | None) -> Path | None:
    """Make the folder that a user has asked for, if any. It must not hold files yet."""
    if path is None:
        return None
    require_new(path).mkdir(parents=True, exist_ok=True)
    return Path(path)


def require_new(path: str | Path) -> Path:
    """Refuse to write over a user's file, or into a folder that already holds some."""
    path = Path(path)
    try:
        path.lstat()
    except FileNotFoundError:
        return path
    except OSError as error:  # such as too long a name: better said now than after the work
        raise Refusal(f"cannot write {path}: {error.strerror}") from None
    if not path.is_dir() or any(path.iterdir()):
        raise Refusal(f"{path} already exists; choose another name, or remove it")
    return path
