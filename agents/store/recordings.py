"""Recorded matches: `matches.jsonl.bz2`, with one JSON object a line.

The first line is a `Heading`, and each further one a `RecordedMatch`. A game's seed and actions
play it again. bzip2's checksum shows any damage.
"""

import bz2
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, NonNegativeInt, model_validator

from coop_envs.guards.checks import Refusal, at, known_format
from coop_envs.guards.files import atomic

from ..console.models import Stored, checked

FILE, FORMAT = "matches.jsonl.bz2", 1
_MAX_LINE = 2**23  # bytes: a match of 1,000 games takes a twentieth of that

Write = Callable[[dict[str, Any]], None]
Byte = Annotated[int, Field(ge=0, le=255)]


class Heading(Stored):
    format: int
    id: str
    options: dict[str, JsonValue]
    split: str
    held_out: bool  # whether any of the agents is


class RecordedMatch(Stored):
    """`team` has an entry for each seat, and the last three one for each game."""

    team: list[str]
    seats: Annotated[list[NonNegativeInt], Field(min_length=1)]  # that it was recorded for
    number: int  # among the matches of its lineup or track
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**64)]], Field(min_length=1)]
    scores: list[Byte]
    actions: list[Annotated[list[Byte], Field(min_length=1)]]

    @model_validator(mode="after")
    def _has_whole_games(self) -> Self:
        if not len(self.seeds) == len(self.scores) == len(self.actions):
            raise Refusal("seeds, scores and actions must have an entry for each game")
        return self


@contextmanager
def writing(folder: Path, **heading: Any) -> Iterator[Write]:
    """Gives a function that adds a match. The file is there once it is whole."""
    with atomic(folder / FILE) as draft, bz2.open(draft, "wb") as file:

        def write(data: dict[str, Any]) -> None:
            file.write(json.dumps(data, separators=(",", ":")).encode() + b"\n")

        write({"format": FORMAT, **heading})
        yield write


def read(folder: Path) -> tuple[Heading, Iterator[RecordedMatch]]:
    """The matches come one at a time, but damage anywhere in the file is refused at once."""
    path = folder / FILE if folder.is_dir() else folder
    if not path.is_file():
        raise Refusal(f"there is no {path}; `--record --out FOLDER` makes one")
    with _opened(path) as file:
        while file.read(2**20):
            pass
    lines = _checked_lines(path)
    return next(lines), lines


def _checked_lines(path: Path) -> Iterator[Any]:
    with _opened(path) as file:
        with at("line 1"):
            known_format(first := _parsed(file.readline(_MAX_LINE)), FORMAT)
            yield checked(Heading, first)
        for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), b""), 2):
            if line.strip():
                with at(f"line {number}"):
                    yield checked(RecordedMatch, _parsed(line))


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"not JSON of at most 8 MiB: {error}") from None


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with at(path), bz2.open(path) as file:
            yield file
    except EOFError:
        raise Refusal(f"{path}: the file is cut short") from None
    except OSError as error:
        raise Refusal(f"{path}: {error.strerror or 'damaged, or not made by bzip2'}") from None
