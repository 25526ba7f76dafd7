"""The shapes that recur in a study file: tables, lists, grids and seeds."""

import itertools
import math
import tomllib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from coop_envs.guards.checks import shown, tidy, typed_mapping, typed_whole
from coop_envs.guards.files import read_text

MAX_JOBS = 10_000


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError(f"{path}: nested too deeply") from None
    except ValueError as error:
        hint = ' (text needs straight quotes, as in steps = "4M")'
        wrong_value = str(error).startswith(("Invalid value", "Expected newline"))
        raise ValueError(f"{path}: not valid TOML: {error}{hint * wrong_value}") from None


def table(place: str, value: Any, keys: Collection[str] | None = None) -> dict[str, Any]:
    """A table of values that a person typed, with only these keys if any are given."""
    if not isinstance(value, dict):
        raise ValueError(f"{place} must be a table, not {shown(value)}")
    own = [key.strip().casefold() for key in value]
    return typed_mapping(place, value, (), own if keys is None else keys)


def values(place: str, value: Any) -> dict[str, Any]:
    return {key: tidy(item) for key, item in table(place, value).items()}


def one_or_more(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def text(place: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise ValueError(f"{place} must be a line of text, not {shown(value)}")
    return value.strip()


def grid(value: Any, fixed: Iterable[str]) -> list[dict[str, Any]]:
    """Every combination of the listed values."""
    axes = values("grid", value)
    for name, axis in axes.items():
        if name in fixed:
            raise ValueError(f"{name} has both one value and a place in the grid")
        if not isinstance(axis, list) or not axis:
            raise ValueError(f"grid: {name} must be a list of values, not {shown(axis)}")
    within_limit(math.prod(map(len, axes.values())))
    return [dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values())]


def seeds(value: Any) -> list[int]:
    """A list of seeds, or how many to take from 0 up."""
    if not isinstance(value, list):
        return list(range(typed_whole("seeds (a list, or how many)", value, 1, MAX_JOBS)))
    chosen = [typed_whole("a seed", seed, 0, 2**63) for seed in value]
    if not chosen or len(set(chosen)) < len(chosen):
        raise ValueError(f"seeds must list one or more, each once, not {shown(value)}")
    return chosen


def within_limit(jobs: int) -> None:
    if jobs > MAX_JOBS:
        raise ValueError(f"this makes {jobs:,} jobs or more; a study can have {MAX_JOBS:,}")
