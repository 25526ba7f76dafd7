"""An experiment's report: a page, its figures as JSON, tidy CSV files and replays."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from coop_envs.guards.checks import Refusal
from coop_envs.guards.files import require_new, write_file, write_json

from ...console.output import as_text
from . import database
from .records import COLUMNS, Row, read_records
from .summary import summarise

FOLDER, PAGE, DATA = "report", "index.html", "report.json"
# A report's files are known by their names and their contents, so each is found without the others.
_OWN_FILES = {
    DATA: rb'^\{\s*"experiment":',
    PAGE: rb'href="participants.csv"',
    "replays/p*-match*-round*.json": rb'"actions":',
    **{f"{name}.csv": rb"^\W*participant\W+status\W" for name in COLUMNS},
}
_TITLES = {
    "fallbacks": "Steps without a valid reply, at which the first legal action was played",
    "scores": "Scores by partner and round",
    "differences": "Paired differences",
    "answers": "Answers",
    "orders": "Participants who finished, by their order of partners",
    "unfinished": "Drop-outs, and participants still playing",
}


class Shown(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def write_report(folder: Path, out: Path) -> dict[str, Any]:
    """An earlier report in `out` is replaced. Nothing else is."""
    with database.opened(folder) as stored:
        records = read_records(stored)
    summary = summarise(records)
    page = jinja2.Template(
        Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True
    )
    files = {PAGE: page.render(summary, tables=tables_of(summary)), **records.replays}
    for name, columns in COLUMNS.items():
        files[f"{name}.csv"] = _as_csv(columns.split(), getattr(records, name))
    if out.is_file():
        raise Refusal(f"{out} is a file; choose a folder with --out")
    for path in {out / name for name in (DATA, *files)} - _files_in(out):
        require_new(path)
    _remove_report(out)
    (out / "replays").mkdir(parents=True, exist_ok=True)
    write_json(out / DATA, summary | {"files": list(files)})
    for name, text in files.items():
        write_file(out / name, text)
    return summary


def forget(stored: database.Database, number: int) -> list[Path]:
    """Delete a participant, and the reports in the experiment's folder. Returns their folders."""
    folders = [stored.folder, *filter(Path.is_dir, stored.folder.rglob("*"))]
    reports = sorted(filter(_files_in, folders))
    for report in reports:
        _remove_report(report)
    stored.forget(number)
    return reports


def _remove_report(out: Path) -> None:
    for path in _files_in(out):
        path.unlink()
    with suppress(OSError):  # there is none, or it holds a file of the user's
        (out / "replays").rmdir()


def _files_in(out: Path) -> set[Path]:
    named = [(path, sign) for name, sign in _OWN_FILES.items() for path in out.glob(name)]
    return {path for path, sign in named if path.is_file() and re.search(sign, path.read_bytes())}


def tables_of(summary: Mapping[str, Any]) -> list[Shown]:
    tables = []
    for key, title in _TITLES.items():
        if rows := summary[key]:
            columns = [column for column in rows[0] if column != "texts"]
            cells = [[_in_words(row[column]) for column in columns] for row in rows]
            tables.append(Shown(title, [column.replace("_", " ") for column in columns], cells))
    return tables


def _in_words(value: Any) -> str:
    match value:
        case None | {"mean": None, "ci95": None}:
            return ""
        case {"mean": mean, "ci95": None}:
            return f"{mean:.2f}"
        case {"mean": mean, "ci95": (low, high)}:
            return f"{mean:.2f} [{low:.2f}, {high:.2f}]"
        case dict():
            return ", ".join(f"{answer} ({count})" for answer, count in value.items() if count)
    return str(value)


def _as_csv(columns: list[str], rows: Sequence[Row]) -> str:
    """With a byte-order mark, by which spreadsheets know UTF-8."""
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for row in rows:
        writer.writerow({k: as_text(v) if isinstance(v, str) else v for k, v in row.items()})
    return "\ufeff" + text.getvalue()
