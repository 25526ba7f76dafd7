"""`coop sweep` and `coop report`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ..console.output import print_json, say, tell
from ..console.page import PAGE, print_parts
from ..console.tables import Table, print_table
from .arguments import Json


def sweep(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="A study.")],
    out: Annotated[
        Path | None, Option(help="The results' folder; the study's `out`, or runs/FILE.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check the study and list its jobs.")
    ] = False,
    workers: Annotated[
        int | None, Option(help="Workers to start here; as many as fit the cores.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Use this Dask cluster instead.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train and evaluate whatever a study is still missing."""
    from ..studies.sweep import runner

    try:
        found = runner.sweep(file, out, workers=workers, scheduler=scheduler, dry_run=dry_run)
    except KeyboardInterrupt:
        tell("stopped: finished jobs are kept; the same command goes on")
        raise
    if as_json:
        print_json(found)
    elif dry_run:
        jobs = (job | {"done": "done" if job["done"] else "to do"} for job in found["jobs"])
        print_table(Table.of("", jobs))
    else:
        for path, error in found["failed"].items():
            say(f"Failed: {path}: {error}")
            if path in found["tracebacks"]:
                say(f"  Traceback in {found['tracebacks'][path]}")
        failures = len(found["failed"])
        say(f"{found['done']:,} done, {found['done_before']:,} done before, {failures:,} failed")
        say(f"Saved in {found['out']}; next: coop report {found['out']}")
    if found.get("failed"):
        raise Exit(1)


def report(
    folders: Annotated[
        list[Path], Argument(metavar="DIR", help="Any command's --out folder, or zips.")
    ],
    out: Annotated[
        Path | None, Option(help="The report's folder; report/ in the first DIR.")
    ] = None,
    test: Annotated[
        bool,
        Option("--test", help="Play runs made outside a study on the test deals, to pair them."),
    ] = False,
    games: Annotated[
        str | None, Option(metavar="N", help="For --test: a study's, or else 10k.")
    ] = None,
    alike: Annotated[
        bool, Option("--alike", help="Pool runs by their names where their code is not known.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write a page and tables of results. Settings are compared over their seeds."""
    from ..reporting import reported

    summary, page, out = reported(folders, out, test, games, alike)
    for warning in page.warnings:
        tell(f"note: {warning}")
    if as_json:
        print_json(summary)
        return
    for heading, parts in page.sections:
        print_parts([heading, *parts] if heading else parts)
    say(f"Saved in {out}; open {out / PAGE}")
