"""Checks on values that users pass or type, with messages that name the cause."""

import difflib
import numbers
import re
import reprlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

MAX_DEPTH = 32  # of lists and mappings inside one another
# Letters, digits and signs as East Asian keyboards type them. NFKC would also read 10² as 102.
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


class Refusal(ValueError):
    """Bad input, with a message that says it all. `coop` prints it without a traceback."""


class WrongType(Refusal, TypeError):
    """A refusal of an argument that is not even of the right kind."""


def shown(value: object) -> str:
    """`repr`, cut short enough for a message."""
    try:
        return repr(value[:80]) if isinstance(value, str) else reprlib.repr(value)
    except ValueError:  # Python prints no number of over 4,300 digits
        return "a number too long to print"


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """A message for a name that is not among `known`, with the nearest one that is."""
    names = {option.casefold(): option for option in known}
    text = name[:80] if isinstance(name, str) else shown(name)
    nearest = difflib.get_close_matches(text.casefold(), names, n=1)
    hint = f" (did you mean {names[nearest[0]]!r}?)" if nearest else ""
    return f"unknown {kind} {shown(name)}{hint}; choose from: {', '.join(names.values()) or 'none'}"


@contextmanager
def at(place: object) -> Iterator[None]:
    """Say where in a user's data an error in the block lies."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = type(error) if isinstance(error, Refusal) else Refusal
        raise kind(f"{place}: {error}") from None


def whole(name: str, value: Any, low: int, high: int | None = None) -> int:
    """An argument that must be a whole number from `low` to `high`."""
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if is_whole and low <= int(value) and (high is None or int(value) <= high):
        return int(value)
    span = f"of at least {low}" if high is None else f"from {low:,} to {high:,}"
    error = Refusal if is_whole else WrongType
    raise error(f"{name} must be a whole number {span}, not {shown(value)}")


def flag(name: str, value: Any) -> bool:
    """An argument that must be `True` or `False`."""
    if not isinstance(value, bool | np.bool_):
        raise WrongType(f"{name} must be True or False, not {shown(value)}")
    return bool(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """An argument that must be one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        allowed = ", ".join(map(repr, choices))
        raise Refusal(f"{name} must be one of {allowed}, not {shown(value)}")
    return value


def is_sequence(value: Any) -> bool:
    """Whether a value can stand for a list, as a tuple, an array or Hydra's `ListConfig` can."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def plain(value: Any, depth: int = MAX_DEPTH) -> Any:
    """A copy with every sequence as a list, every mapping as a dict, and no NumPy numbers.

    Data nested deeper than `depth` is refused, so code that walks the copy cannot run out of stack.
    """
    if type(value) in (int, str):  # most values, and much quicker than the tests below
        return value
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if not isinstance(value, Mapping) and not is_sequence(value):
        return value
    if depth == 0:
        raise Refusal(f"nested too deeply; the limit is {MAX_DEPTH} levels")
    if isinstance(value, Mapping):
        return {key: plain(item, depth - 1) for key, item in value.items()}
    return [plain(item, depth - 1) for item in value]


def tidy(value: Any) -> Any:
    """A value that a person typed, without regard to case, stray spaces or quotes round numbers."""
    return _tidied(plain(value))


def _folded(text: str) -> str:
    return " ".join(text.translate(_FULL_WIDTH).split()).casefold()


def _tidied(value: Any) -> Any:
    if isinstance(value, str):
        text = _folded(value)
        if re.fullmatch(r"[+-]?[0-9]{1,200}(\.0*)?", text):
            return int(text.partition(".")[0])
        return {"true": True, "false": False}.get(text, text)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, list):
        return [_tidied(item) for item in value]
    return value


def typed_whole(place: str, value: Any, low: int, high: int | None = None) -> int:
    """A whole number that a person typed, perhaps as `"3"` or `3.0`."""
    with at(place):
        number = tidy(value)
    return whole(place, number, low, high)


def typed_name(place: str, value: Any, kind: str, names: Iterable[object]) -> int:
    """The index among `names` of a name that a person typed."""
    known = [str(name) for name in names]
    name = str(tidy(value))
    if name not in known:
        raise Refusal(f"{place}: {unknown(kind, value, known)}")
    return known.index(name)


def typed_list(place: str, value: Any, length: int | None = None) -> list[Any]:
    """Any sequence as a list, which must have `length` entries if that is given."""
    if not is_sequence(value):
        raise Refusal(f"{place} must be a list, not {shown(value)}")
    if length is not None and len(value) != length:
        raise Refusal(f"{place} must have {length} entries, not {len(value)}")
    return list(value)


def typed_mapping(
    place: str, value: Any, required: Collection[str], optional: Collection[str] = ()
) -> dict[str, Any]:
    """A mapping that has all the `required` keys and no others but the `optional` ones."""
    if not isinstance(value, Mapping):
        raise Refusal(f"{place} must be an object with keys, not {shown(value)}")
    entries: dict[str, Any] = {}
    for typed, item in value.items():
        key = _folded(str(typed))
        if key not in required and key not in optional:
            raise Refusal(f"{place}: {unknown('key', typed, [*required, *optional])}")
        if key in entries:
            raise Refusal(f"{place}: the key {key!r} is given twice")
        entries[key] = item
    for key in required:
        if key not in entries:
            raise Refusal(f"{place}: the key {key!r} is missing")
    return entries


def typed_keys(data: Any) -> dict[Any, Any]:
    """A mapping with its keys tidied, to look into before it is checked. Other data has none."""
    items = data.items() if isinstance(data, Mapping) else ()
    return {tidy(key): value for key, value in items if isinstance(key, str)}


def known_format(data: Any, newest: int) -> int:
    """The format of stored data. That of a later release is refused before all else in it."""
    typed = typed_keys(data).get("format", newest)
    if (version := typed_whole("format", typed, 1)) > newest:
        raise Refusal(
            f"format {version} is newer than this release reads (up to {newest}); upgrade coop-envs"
        )
    return version
