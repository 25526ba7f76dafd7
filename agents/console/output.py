"""All that is printed goes through here, so that a user's text cannot steer the terminal."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Control characters but for the tab and the line end, and the marks that reorder a line.
_STEERING = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _with_escapes(text: str) -> str:
    """With an escape, such as `\\x1b`, for what a terminal would obey."""
    return _STEERING.sub(lambda found: ascii(found[0])[1:-1], text)


def printable(text: object) -> str:
    """With escapes also for what the terminal could not encode."""
    encoding = sys.stdout.encoding or "utf-8"
    return _with_escapes(str(text)).encode(encoding, "backslashreplace").decode(encoding)


def as_text(cell: str) -> str:
    """A cell that a spreadsheet will not run as a formula, nor break into two rows.

    To read it back, drop one leading apostrophe, and decode the escapes such as `\\x1b`.
    """
    cell = re.sub(r"\\(?=x[0-9a-f]{2}|u[0-9a-f]{4})", r"\\x5c", cell).replace("\r", "\\x0d")
    cell, is_number = _with_escapes(cell), re.fullmatch(r"[+-]?[0-9]*\.?[0-9]+", cell)
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not is_number
    return f"'{cell}" if is_formula or cell.startswith("'") else cell


def say(text: object = "") -> None:
    """Print a result, on standard output."""
    print(printable(text))


def tell(text: object) -> None:
    """Print progress, a note or an error, on standard error."""
    print(printable(text), file=sys.stderr)


def print_json(data: Any) -> None:
    say(json.dumps(data, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], title: str = "") -> None:
    header, rows = list(map(printable, header)), [list(map(printable, row)) for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    if title:
        say(title)
    console = Console()
    (console if console.is_terminal else Console(width=240)).print(table)
