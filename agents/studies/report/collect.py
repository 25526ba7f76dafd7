"""Finding stored results in folders and zips, task by task."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from coop_envs.core.task import make_task
from coop_envs.guards.checks import Refusal

from ...console.page import Part
from ...console.progress import progress_bar
from ...deals import Deals
from ...evaluation.protocol import load, protocols
from ...policies.search.optima import known_optimum
from ...store.run import ABOUT, CURVE, Run
from ...store.study_archive import unpacked
from ...store.study_folder import BASELINES, INDEX, OPTIMUM
from ..stored import Index, Optimum, membership_of, read
from .entries import Entry, baseline_entry, played_on, run_entry
from .teams import Team, teams_of

_TEST_DEALS = Deals(10_000, 0, "test")


@dataclasses.dataclass
class TaskResults:
    name: str
    teams: list[Team]
    optimum: float | None


class CommandResult(NamedTuple):
    """What a command such as `coop strangers` wrote to its `--out` folder."""

    file: Path
    figures: dict[str, Any]
    parts: list[Part]


class Found:
    """The results in folders and zips. The other arguments are the flags of `coop report`."""

    def __init__(
        self,
        places: Sequence[Path],
        test: bool = False,
        games: int | None = None,
        alike: bool = False,
    ) -> None:
        self.notes: list[str] = []
        self.commands: list[CommandResult] = []
        self._alike = alike
        self._entries: list[Entry] = []
        self._indexes: list[Index] = []
        self._optima: dict[str, float] = {}
        with ExitStack() as stack:
            folders = [stack.enter_context(unpacked(p)) if p.is_file() else p for p in places]
            self._read(folders)
            if not (self._entries or self._optima or self.commands):
                where = "; ".join([", ".join(map(str, places)), *self.notes])
                raise Refusal(
                    f"there are no finished runs or baselines, and no results, in {where}"
                )
            for entry in self._entries:
                entry.is_known = entry.is_known or alike
            if test:
                self._play_test_deals(games)
            names = dict.fromkeys([*(entry.task for entry in self._entries), *self._optima])
            order = _ordered(names, [name for index in self._indexes for name in index.tasks])
            self.tasks = [self._task(name) for name in order]
        for folder, place in zip(folders, places, strict=True):
            self.commands = [
                one._replace(file=Path(str(one.file).replace(str(folder), str(place), 1)))
                for one in self.commands
            ]
            self.notes = [note.replace(str(folder), str(place)) for note in self.notes]
        self.title = ", ".join(dict.fromkeys(index.study for index in self._indexes)) or "Runs"

    def _read(self, tops: Sequence[Path]) -> None:
        seen = set()
        for top in tops:
            if not top.is_dir():
                raise Refusal(f"there is no {top}; give folders of sweeps or of runs, or zips")
            for place, inner, names in os.walk(top, followlinks=True):
                folder = Path(place)
                inner[:] = sorted(name for name in inner if not name.startswith("."))
                if folder.resolve() in seen:
                    inner.clear()
                # Users name things too: a baseline may be called "run", and a run "baselines".
                elif folder.name == BASELINES and not inner and CURVE not in names:
                    self._entries += map(baseline_entry, sorted(folder.glob("[!.]*.json")))
                elif ABOUT in names:
                    inner.clear()
                    self._read_run(Run(folder))
                elif INDEX in names:
                    self._indexes.append(read(Index, folder / INDEX))
                elif OPTIMUM in names:
                    optimum = read(Optimum, folder / OPTIMUM)
                    self._optima[optimum.task] = optimum.value
                else:
                    self._read_commands(folder / name for name in protocols() if name in names)
                seen.add(folder.resolve())

    def _read_commands(self, files: Iterable[Path]) -> None:
        for file in files:
            try:
                self.commands.append(CommandResult(file, *load(file)))
            except Refusal as error:  # a user's own file may have such a name
                self.notes.append(f"{error}; it is left out")

    def _read_run(self, run: Run) -> None:
        if run.finished:
            place = membership_of(run)
            self._entries += [run_entry(member, place, self.notes) for member in run.each_member()]
        else:
            self.notes.append(f"{run.folder} is not finished, and is left out")

    def _play_test_deals(self, games: int | None) -> None:
        """Those of a study of the same task, if there is one. Nothing is stored."""
        loose = [entry for entry in self._entries if entry.name is None]
        if not loose:
            self.notes.append("--test changes nothing here: every run has its study's evaluation")
        of_studies = {
            entry.task: entry.played.deals
            for entry in sorted(self._entries, key=lambda entry: entry.played.deals.games)
            if entry.played.deals.split == "test"
        }
        with progress_bar("test deals", len(loose)) as bar:
            for done, entry in enumerate(loose, 1):
                deals = of_studies.get(entry.task, _TEST_DEALS)
                entry.played = played_on(deals._replace(games=games or deals.games), entry)
                bar(done)

    def _task(self, name: str) -> TaskResults:
        """Its baselines come first."""
        entries = [entry for entry in self._entries if entry.task == name]
        by_name = teams_of(entries, self.notes, self._alike)
        order = _ordered(by_name, [team for index in self._indexes for team in index.teams])
        teams = sorted((by_name[team] for team in order), key=lambda team: team.is_trained)
        if len(teams) > 1 and any(entry.played.won is None for entry in entries if not entry.name):
            self.notes.append(
                f"runs of {name} that were made outside a study have no paired differences; "
                "--test plays them on the test deals"
            )
        if name in self._optima:
            return TaskResults(name, teams, self._optima[name])
        return TaskResults(
            name, teams, known_optimum(make_task(entries[0].id, entries[0].rule_options))
        )


def _ordered(names: Iterable[str], preferred: list[str]) -> list[str]:
    """As the studies have them, then any others as they were found."""
    places = {name: place for place, name in enumerate(dict.fromkeys(preferred))}
    return sorted(names, key=lambda name: places.get(name, len(places)))
