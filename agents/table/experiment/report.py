"""An experiment's report: a page, its figures as JSON, tidy CSV files and replays."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from coop_envs.guards.checks import Refusal

from ...console.figures import plot_panels
from ...console.page import DATA, PAGE, Page, Part, Picture, remove_report, write_report
from ...console.tables import Cell, Number, Table, as_text
from ...evaluation.benchmark import TILES
from ...store.folder import DATABASE
from . import database
from .records import COLUMNS, Row, read_records
from .summary import summarise

# A report's files are known by their names and their contents, so each is found without the others.
_OWN_FILES = {
    DATA: rb'^\{\s*"experiment":',
    PAGE: rb'href="participants.csv"',
    "replays/p*-match*-round*.json": rb'"actions":',
    **{f"{name}.csv": b'^\xef\xbb\xbf"participant","status",' for name in COLUMNS},
}
_TITLES = {
    "fallbacks": "Steps without a valid reply, at which the first legal action was played",
    "scores": "Scores by partner and round",
    "curves": "Participants, and programs in their places with the same partners and deals",
    "differences": "Paired differences",
    "answers": "Answers",
    "orders": "Participants who finished, by their order of partners",
    "unfinished": "Drop-outs, and participants still playing",
}
_BASIS = (
    "The figures are of those who finished, without the practice game. In brackets are 95% "
    "intervals over participants, with no correction for the number of comparisons."
)


def report_experiment(folder: Path, out: Path) -> tuple[dict[str, Any], Page]:
    """Write the report. Returns its figures, and its page without the written answers."""
    with database.opened(folder) as stored:
        records = read_records(stored, with_programs=True)
    summary = summarise(records)
    files = {f"{name}.csv": _as_csv(COLUMNS[name], getattr(records, name)) for name in COLUMNS}
    links = ", ".join(f'<a href="{name}">{name}</a>' for name in files)
    page = Page(summary["experiment"], [("", _figures(summary))], (), f"<p>All data: {links}</p>")
    written = [
        Table(row["question"], [row["partner"] or "at the end"], [[text] for text in row["texts"]])
        for row in summary["answers"]
        if row["texts"]
    ]
    sections = [*page.sections, ("Written answers" if written else "", written)]
    _remove_report(out)
    write_report(out, summary, page._replace(sections=sections, files=files | records.replays))
    return summary, page


def forget(stored: database.Database, number: int) -> list[Path]:
    """Delete a participant, and the reports in the experiment's folder. Returns their folders."""
    folders = [stored.folder, *filter(Path.is_dir, stored.folder.rglob("*"))]
    reports = sorted(filter(_files_in, folders))
    for report in reports:
        _remove_report(report)
    stored.forget(number)
    return reports


def files_naming(folder: Path, participant: str) -> list[Path]:
    """Those that hold this id, other than the folder's own database."""
    own = {folder / f"{DATABASE}{end}" for end in ("", "-wal", "-shm", "-journal")}
    name = re.escape(participant.strip().encode())

    def has_name(path: Path) -> bool:
        data = path.read_bytes()  # in a binary file, nothing sets an id apart from its neighbours
        return bool(re.search(name if b"\0" in data else rb"\b%b\b" % name, data, re.IGNORECASE))

    return [
        path for path in sorted({*folder.rglob("*")} - own) if path.is_file() and has_name(path)
    ]


def _remove_report(out: Path) -> None:
    with suppress(Refusal):  # its list of files is damaged
        remove_report(out)
    for path in _files_in(out):
        path.unlink()
    with suppress(OSError):  # there is none, or it holds a file of the user's
        (out / "replays").rmdir()


def _files_in(out: Path) -> set[Path]:
    named = [(path, sign) for name, sign in _OWN_FILES.items() for path in out.glob(name)]
    return {path for path, sign in named if path.is_file() and re.search(sign, path.read_bytes())}


def _figures(summary: Mapping[str, Any]) -> list[Part]:
    task = ", ".join([summary["task"], *(f"{k}={v}" for k, v in summary["options"].items())])
    counts = ", ".join(f"{n} {status}" for status, n in summary["participants"].items())
    tables = [Table.of(title, map(_cells, summary[key])) for key, title in _TITLES.items()]
    if summary["notebook"]:
        task += ", with the notebook"
    pictures = [_curves(summary["curves"])] if summary["curves"] else []
    return [f"{task}. Participants: {counts or 'none yet'}.", _BASIS, *pictures, *tables]


def _curves(rows: Sequence[Row]) -> Picture:
    panels: dict[str, Any] = {row["partner"].partition("=")[2]: ([], []) for row in rows}
    for row in rows:
        numbers = [_cell(value) for key, value in row.items() if key.startswith("round_")]
        panels[row["partner"].partition("=")[2]][0].append((row["player"], numbers))
    title = _TITLES["curves"]
    return Picture("curves.png", title, partial(plot_panels, title, panels, TILES))


def _cells(row: Row) -> dict[str, Cell]:
    return {key.replace("_", " "): _cell(value) for key, value in row.items() if key != "texts"}


def _cell(value: Any) -> Cell:
    match value:
        case None | {"mean": None, "ci95": None}:
            return None
        case {"mean": mean, "ci95": None | [_, _] as interval}:
            return Number(mean, interval, ".2f")
        case dict():
            return ", ".join(f"{answer} ({count})" for answer, count in value.items() if count)
    return str(value)


def _as_csv(columns: str, rows: Sequence[Row]) -> str:
    """With a byte-order mark, by which spreadsheets know UTF-8."""
    text = io.StringIO()
    writer = csv.DictWriter(text, columns.split(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for row in rows:
        writer.writerow({k: as_text(v) if isinstance(v, str) else v for k, v in row.items()})
    return "\ufeff" + text.getvalue()
