"""The one renderer: sentences, tables and pictures, on the terminal or as a report's folder.

    index.html             all tables and pictures, in one file that loads nothing
    NAME.md, .tex, .csv    each table that has a name
    NAME.png               each picture
    report.json            every figure, as `--json` prints them, and the names of these files

A report replaces an earlier one in its folder, but no other file.
"""

import base64
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from coop_envs.guards.checks import Refusal
from coop_envs.guards.files import read_json, write_file, write_json

from .output import say
from .tables import WRITERS, Table, cell_text, print_table

PAGE, DATA = "index.html", "report.json"


class Picture(NamedTuple):
    file: str
    shows: str  # in words, for those who cannot see it. Without them, it is left off the page
    draw: Callable[..., None]  # given `path=`


Part = str | Table | Picture


class Page(NamedTuple):
    title: str
    sections: Sequence[tuple[str, Sequence[Part]]]  # each after its heading, which may be empty
    warnings: Sequence[str] = ()
    footer: str = ""  # HTML, so never a user's text
    files: Mapping[str, str] = {}  # the text of other files of its folder, by their paths


def print_parts(parts: Iterable[Part]) -> None:
    for part in parts:
        if isinstance(part, str):
            say(part)
        elif isinstance(part, Table) and part.rows:
            print_table(part)


def table_files(tables: Iterable[Table]) -> dict[str, str]:
    """The text of each table that has a name and rows, in each format, by its file's name."""
    named = [table for table in tables if table.name and table.rows]
    return {
        f"{table.name}.{end}": write(table) for table in named for end, write in WRITERS.items()
    }


def write_report(out: Path, data: Mapping[str, Any], page: Page) -> None:
    import jinja2

    parts = [part for _, own in page.sections for part in own]
    pictures = [part for part in parts if isinstance(part, Picture)]
    texts = {**table_files(part for part in parts if isinstance(part, Table)), **page.files}
    files = [PAGE, *texts, *(picture.file for picture in pictures)]
    for name in {DATA, *files} - report_files(out):
        if (out / name).exists():
            raise Refusal(f"{out / name} is not from a report; choose another folder with --out")
    remove_report(out)
    for name in files:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
    write_json(out / DATA, {**data, "files": files})  # first, so a stopped report can be redone
    for name, text in texts.items():
        write_file(out / name, text)
    for picture in pictures:
        picture.draw(path=out / picture.file)

    def inline(file: str) -> str:
        return f"data:image/png;base64,{base64.b64encode((out / file).read_bytes()).decode()}"

    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    html = template.render(page=page, cell_text=cell_text, inline=inline)
    write_file(out / PAGE, html + "\n")


def report_files(out: Path) -> set[str]:
    """The paths within `out` that a report there says it wrote."""
    if out.is_file():
        raise Refusal(f"{out} is a file; choose a folder with --out")
    match read_json(out / DATA) if (out / DATA).exists() else None:
        case {"files": list(files), "tasks": _} | {"files": list(files), "experiment": _}:
            return {DATA, *map(str, files)}
    return set()


def remove_report(out: Path) -> None:
    if not (names := report_files(out)):
        return
    for path in [*out.glob("*/*"), *out.glob("*")]:
        if path.relative_to(out).as_posix() in names - {DATA}:
            path.unlink()
            with suppress(OSError):  # unless that emptied a folder
                path.parent.rmdir()
    (out / DATA).unlink()  # last, so a stopped removal can be redone
