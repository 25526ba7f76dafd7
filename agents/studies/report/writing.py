"""A report's folder: the page, the figures, the tables and the data behind them.

    index.html                   all tables and figures, in one file that loads nothing
    overview.md, .tex, .csv      a row for each task and set of partners; a column for each team
    results.*, comparisons.*     the statistics of each team, and of pairs of teams
    crossplay.*, rounds.*        those of cross-play, and of each round of a match
    curves.png, curves-TASK.png  learning curves of the first 24 tasks, and of each
    partners-TASK.png            scores in self-play, in cross-play and with a set of partners
    rounds-TASK.png              scores in each round
    report.json                  every figure, as `--json` prints them

A report replaces an earlier one in its folder, but no other file.
"""

import base64
import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from coop_envs.guards.checks import Refusal
from coop_envs.guards.files import read_json, write_file, write_json

from ...store.study_folder import digest, file_name
from .plots import (
    MAX_CURVES,
    MAX_PANELS,
    has_partners,
    has_rounds,
    plot_curves,
    plot_partners,
    plot_rounds,
)
from .tables import ALL_TASKS, TITLES, WRITERS, inert, make_tables, shown

PAGE = "index.html"
DATA = "report.json"
CURVES = "curves.png"

_DATA_LIMIT = 2**28


class Picture(NamedTuple):
    file: str
    task: Any
    shows: str
    draw: Callable[[Path, Any], None]  # of the file and the task


def write_report(summary: Mapping[str, Any], out: Path) -> None:
    """An earlier report in `out` is replaced. Nothing else is."""
    tables = make_tables(summary)
    texts = {f"{n}.{end}": write(t) for n, t in tables.items() for end, write in WRITERS.items()}
    trained = [t for t in summary["tasks"] if any("curve" in team for team in t["teams"])]
    pictures = list(_pictures(summary["tasks"], trained))
    files = [PAGE, *texts, *(picture.file for picture in pictures), *([CURVES] if trained else [])]
    _make_room(out, files)
    write_json(out / DATA, {**summary, "files": files})  # first, so a stopped report can be redone
    for name, text in texts.items():
        write_file(out / name, text)
    for picture in pictures:
        picture.draw(out / picture.file, picture.task)
    if trained:
        plot_curves(out / CURVES, trained, trained)
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, trim_blocks=True).render(
        **summary,
        tables=tables,
        titles=TITLES,
        pictures=pictures,
        overview=CURVES if 1 < len(trained) <= MAX_PANELS else None,
        all_tasks=ALL_TASKS,
        max_curves=MAX_CURVES,
        shown=shown,
        inert=inert,
        inline=functools.partial(_inline, out),
    )
    write_file(out / PAGE, page + "\n")


def _pictures(tasks: list[Any], trained: list[Any]) -> Iterator[Picture]:
    def curves(path: Path, task: Any) -> None:
        plot_curves(path, [task], trained)

    uses = Counter(file_name(task["task"]).casefold() for task in tasks)
    for task in tasks:
        name = file_name(task["task"])
        if uses[name.casefold()] > 1:  # some file systems take such names for one
            name += f"-{digest(task['task'])}"
        if any(map(has_partners, task["teams"])):
            yield Picture(f"partners-{name}.png", task, "Scores by kind of partner", plot_partners)
        if any(map(has_rounds, task["teams"])):
            yield Picture(f"rounds-{name}.png", task, "Scores by round", plot_rounds)
        if task in trained:
            yield Picture(f"curves-{name}.png", task, "Learning curves", curves)


def _make_room(out: Path, files: list[str]) -> None:
    if out.is_file():
        raise Refusal(f"{out} is a file; choose a folder with --out")
    data, earlier = read_json(out / DATA, _DATA_LIMIT) if (out / DATA).exists() else None, []
    if isinstance(data, dict) and "tasks" in data and isinstance(data.get("files"), list):
        earlier = [DATA, *data["files"]]
    for name in (DATA, *files):
        if (out / name).exists() and name not in earlier:
            raise Refusal(f"{out / name} is not from a report; choose another folder with --out")
    out.mkdir(parents=True, exist_ok=True)
    for path in out.iterdir():
        if path.name in earlier and path.name not in (DATA, *files):
            path.unlink()


def _inline(folder: Path, file: str) -> str:
    return f"data:image/png;base64,{base64.b64encode((folder / file).read_bytes()).decode()}"
