"""Tables of results, on the terminal and in Markdown, LaTeX and CSV. Names always stay text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from .output import printable, say, with_escapes
from .values import short_count

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "*": "{*}",  # after a row's \\, these two would be read as its arguments
    "[": "{[}",
}
# No-break and wide spaces, and the joiners of Persian and of emoji.
_OF_WRITING = "\xa0\u202f\u3000\u200c\u200d"


class Number(NamedTuple):
    """A figure with its 95% interval, if it has one, and the format in which to show it."""

    value: float
    ci95: Sequence[float] | None = None
    form: str = ".3f"

    @classmethod
    def of(cls, figures: Mapping[str, Any], key: str, form: str = ".4f") -> "Number":
        """From a result's JSON, where the interval is `KEY_ci95`, or `ci95` for the win rate."""
        return cls(figures[key], figures.get("ci95" if key == "win_rate" else f"{key}_ci95"), form)

    def __str__(self) -> str:
        ends = [f"{end:{self.form}}" for end in self.ci95 or ()]
        return f"{self.value:{self.form}}" + (f" [{', '.join(ends)}]" if ends else "")


Cell = str | int | float | Number | None


class Table(NamedTuple):
    """A table that has a `name` is also written to files of that name."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    name: str = ""

    @classmethod
    def of(cls, title: str, given: Iterable[Mapping[str, Cell]], name: str = "") -> "Table":
        """From rows that name their cells. A row may lack some."""
        rows = list(given)
        header = list(dict.fromkeys(column for row in rows for column in row))
        return cls(title, header, [[row.get(column) for column in header] for row in rows], name)


def cell_text(cell: Cell) -> str:
    """On one line, with an escape for each character that a terminal or typesetter could obey."""
    if isinstance(cell, int):
        return short_count(cell)
    if isinstance(cell, float):
        return f"{cell:.4f}"
    line = re.sub(r"[\t\n]+", " ", str(cell or ""))
    return "".join(c if c.isprintable() or c in _OF_WRITING else ascii(c)[1:-1] for c in line)


def print_table(table: Table) -> None:
    """With its title above it, and a blank line below."""
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in table.header:
        grid.add_column(Text(printable(cell_text(name))), overflow="fold")
    for row in table.rows:
        grid.add_row(*(Text(printable(cell_text(cell))) for cell in row))
    if table.title:
        say(table.title)
    console = Console()
    (console if console.is_terminal else Console(width=240)).print(grid)
    say()


def markdown(table: Table) -> str:
    def escaped(cell: Cell) -> str:
        text = cell_text(cell)
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text) if isinstance(cell, str) else text

    header, *rows = ([escaped(cell) for cell in row] for row in (table.header, *table.rows))
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def latex(table: Table) -> str:
    def escaped(cell: Cell) -> str:
        escapes = _LATEX if isinstance(cell, str) else {"%": r"\%"}
        return cell_text(cell).translate(str.maketrans(escapes))

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in (table.header, *table.rows))
    begin = rf"\begin{{tabular}}{{{'l' * len(table.header)}}}"
    return "\n".join([begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


def as_text(cell: str) -> str:
    """A cell that a spreadsheet will not run as a formula, nor break into two rows.

    To read it back, drop one leading apostrophe, and decode the escapes such as `\\x1b`.
    """
    cell = re.sub(r"\\(?=x[0-9a-f]{2}|u[0-9a-f]{4})", r"\\x5c", cell).replace("\r", "\\x0d")
    cell, is_number = with_escapes(cell), re.fullmatch(r"[+-]?[0-9]*\.?[0-9]+", cell)
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not is_number
    return f"'{cell}" if is_formula or cell.startswith("'") else cell


def as_csv(table: Table, joiner: str = " ") -> str:
    """Numbers in full. A `Number` takes three columns: its own, `NAME low` and `NAME high`."""
    columns: list[Any] = []
    for name, *cells in zip(table.header, *table.rows, strict=True):
        if any(isinstance(cell, Number) for cell in cells):
            ends = [(cell and cell.ci95) or (None, None) for cell in cells]
            columns.append([name, *(cell and cell.value for cell in cells)])
            columns += zip((f"{name}{joiner}low", f"{name}{joiner}high"), *ends, strict=True)
        else:
            columns.append([name, *cells])
    text = io.StringIO()
    for row in zip(*columns, strict=True):
        fields = [as_text(cell) if isinstance(cell, str) else cell for cell in row]
        csv.writer(text, lineterminator="\n").writerow(fields)
    return text.getvalue()


WRITERS = {"md": markdown, "tex": latex, "csv": as_csv}
