"""`report`, for whatever a command has written: runs, studies, results and experiments."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coop_envs.guards.checks import Refusal, flag

from .console.page import Page, write_report
from .console.values import count
from .store.run import Run
from .studies.report.collect import Found
from .studies.report.page import make_page
from .studies.report.summary import summarise
from .studies.stored import MAX_GAMES
from .table.experiment.database import is_experiment
from .table.experiment.report import report_experiment


def report(
    folders: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    out: str | Path | None = None,
    *,
    test: bool = False,
    games: int | str | None = None,
    alike: bool = False,
) -> dict[str, Any]:
    """Write a page, tables and pictures, and return what `coop report --json` prints.

    Args:
        folders: One or more: sweeps, runs, folders of runs, zips, or commands' `--out` folders.
        out: The report's folder; by default `report/` in the first.
        test: Play runs that were made outside a study on the test deals, to pair them.
        games: For `test`: by default a study's, or else 10,000.
        alike: Pool runs by their names where their code is not known.
    """
    return reported(folders, out, test, games, alike)[0]


def reported(
    folders: Any, out: Any, test: bool, games: Any, alike: bool
) -> tuple[dict[str, Any], Page, Path]:
    """The report's figures, its page and its folder."""
    given = [folders] if isinstance(folders, str | os.PathLike) else folders
    places = list(dict.fromkeys(one.folder if isinstance(one, Run) else Path(one) for one in given))
    if not places:
        raise Refusal("a report needs at least one folder")
    first = places[0]
    out = Path(out or (f"{first.stem}-report" if first.is_file() else first / "report"))
    if any(map(is_experiment, places)):
        if len(places) > 1 or test or games:
            raise Refusal("an experiment is reported by itself, and without --test or --games")
        return *report_experiment(first, out), out
    if games is not None and not test:
        raise Refusal("--games goes with --test")
    number = None if games is None else count("--games", games, 1, MAX_GAMES)
    found = Found(places, flag("test", test), number, flag("alike", alike))
    summary = summarise(found)
    page = make_page(summary, found.commands)
    write_report(out, summary, page)
    return summary, page, out
