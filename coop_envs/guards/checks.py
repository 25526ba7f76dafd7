"""Checks on values that users pass or type, with messages that name the cause."""

import difflib
import numbers
import re
import reprlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np


def shown(value: object) -> str:
    """`repr`, cut short enough for a message."""
    return repr(value[:80]) if isinstance(value, str) else reprlib.repr(value)


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """A message for a name that is not among `known`, with the nearest one that is."""
    names = {option.casefold(): option for option in known}
    nearest = difflib.get_close_matches(str(name)[:80].casefold(), names, n=1)
    hint = f" (did you mean {names[nearest[0]]!r}?)" if nearest else ""
    return f"unknown {kind} {shown(name)}{hint}; choose from: {', '.join(names.values()) or 'none'}"


@contextmanager
def at(place: object) -> Iterator[None]:
    """Say where in a user's data an error in the block lies."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"{place}: {error}") from None


def whole(name: str, value: Any, low: int, high: int | None = None) -> int:
    """An argument that must be a whole number from `low` to `high`."""
    span = f"of at least {low}" if high is None else f"from {low:,} to {high:,}"
    message = f"{name} must be a whole number {span}, not {shown(value)}"
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(message)
    if int(value) < low or (high is not None and int(value) > high):
        raise ValueError(message)
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {shown(value)}")
    return bool(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        allowed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {allowed}, not {shown(value)}")
    return value


def tidy(value: Any) -> Any:
    """A value that a person typed, without regard to case, stray spaces or quotes round numbers."""
    if isinstance(value, str):
        text = " ".join(value.split()).casefold()
        if re.fullmatch(r"[+-]?[0-9]{1,200}(\.0*)?", text):
            return int(text.partition(".")[0])
        return {"true": True, "false": False}.get(text, text)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, list | tuple):
        return [tidy(item) for item in value]
    return value


def typed_whole(place: str, value: Any, low: int, high: int | None = None) -> int:
    return whole(place, tidy(value), low, high)


def typed_name(place: str, value: Any, kind: str, names: Iterable[object]) -> int:
    """The index among `names` of a name that a person typed."""
    known = [str(name) for name in names]
    name = str(tidy(value))
    if name not in known:
        raise ValueError(f"{place}: {unknown(kind, value, known)}")
    return known.index(name)


def typed_list(place: str, value: Any, length: int | None = None) -> list[Any]:
    if not isinstance(value, list | tuple | np.ndarray):
        raise ValueError(f"{place} must be a list, not {shown(value)}")
    if length is not None and len(value) != length:
        raise ValueError(f"{place} must have {length} entries, not {len(value)}")
    return list(value)


def typed_mapping(
    place: str, value: Any, required: Collection[str], optional: Collection[str] = ()
) -> dict[str, Any]:
    """A mapping that has all the `required` keys and no others but the `optional` ones."""
    if not isinstance(value, Mapping):
        raise ValueError(f"{place} must be an object with keys, not {shown(value)}")
    entries: dict[str, Any] = {}
    for typed, item in value.items():
        key = str(typed).strip().casefold()
        if key not in required and key not in optional:
            raise ValueError(f"{place}: {unknown('key', typed, [*required, *optional])}")
        if key in entries:
            raise ValueError(f"{place}: the key {key!r} is given twice")
        entries[key] = item
    for key in required:
        if key not in entries:
            raise ValueError(f"{place}: the key {key!r} is missing")
    return entries


def known_format(data: Any, newest: int) -> None:
    """Refuse stored data of a later release, before anything else in it is judged."""
    items = data.items() if isinstance(data, Mapping) else ()
    version = next((value for key, value in items if tidy(key) == "format"), newest)
    if typed_whole("format", version, 1) > newest:
        raise ValueError(
            f"format {version} is newer than this release reads (up to {newest}); upgrade coop-envs"
        )
