"""`coop report`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .common import Json, print_json, print_table


def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR", help="Sweeps, runs, or folders of runs.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="The report's folder; report/ in the first DIR.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare settings over their seeds, in a page and tables."""
    from ..report.collect import collect
    from ..report.summary import summarise
    from ..report.tables import ALL_TASKS, make_tables
    from ..report.writing import PAGE, write_report

    summary, out = summarise(collect(folders)), out or folders[0] / "report"
    write_report(summary, out)
    for warning in summary["warnings"]:
        print(f"note: {warning}", file=sys.stderr)
    if as_json:
        print_json(summary)
        return
    tables = make_tables(summary)
    for task in (*(task["task"] for task in summary["tasks"]), ALL_TASKS):
        for name, title in (("results", task), ("comparisons", "")):
            if (table := tables[name].of_task(task)).rows:
                print_table(table.header, table.texts(), title)
                print()
    print(f"Saved in {out}; open {out / PAGE}")
