"""Finding stored results in folders and zips, task by task."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from coop_envs.core.task import make_task
from coop_envs.guards.checks import Refusal
from coop_envs.guards.files import read_json

from ...console.page import Part
from ...console.progress import progress_bar
from ...deals import Deals
from ...evaluation.protocol import load, protocols
from ...policies.search.solver import known_optimum
from ...store.folder import DATABASE
from ...store.run import ABOUT, CURVE, MEMBERS, Run
from ...store.study_archive import may_hold_results, unpacked, zips_in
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

    file: str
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
        self._seen: set[Path] = set()
        self._archives: dict[Path, Path] = {}  # by the temporary folder of each
        with ExitStack() as self._stack:
            for place in places:
                if not place.exists():
                    raise Refusal(f"there is no {place}; give folders of results, or zips")
                self._read(self._unpacked(place) if place.is_file() else place)
            if not (self._entries or self._optima or self.commands):
                where = "; ".join([", ".join(map(str, places)), *self.notes])
                raise Refusal(f"there are no finished runs or baselines, nor results, in {where}")
            for entry in self._entries:
                entry.is_known = entry.is_known or alike
            if test:
                self._play_test_deals(games)
            names = dict.fromkeys([*(entry.task for entry in self._entries), *self._optima])
            order = _ordered(names, [name for index in self._indexes for name in index.tasks])
            self.tasks = [self._task(name) for name in order]
        self.notes = [self._as_given(note) for note in self.notes]
        self.title = ", ".join(dict.fromkeys(index.study for index in self._indexes)) or "Runs"

    def _unpacked(self, archive: Path) -> Path:
        self._seen.add(archive.resolve())
        folder = self._stack.enter_context(unpacked(archive))
        self._archives[folder] = archive
        if inner := zips_in(archive):
            self.notes.append(f"a zip in a zip is left out, such as {inner[0]} in {archive}")
        return folder

    def _as_given(self, text: str) -> str:
        for folder, archive in self._archives.items():
            text = text.replace(str(folder), str(archive))
        return text

    def _read(self, top: Path) -> None:
        for place, inner, names in os.walk(top, followlinks=True):
            folder = Path(place)
            inner[:] = sorted(name for name in inner if not name.startswith("."))
            if folder.resolve() in self._seen:
                inner.clear()
                continue
            self._seen.add(folder.resolve())
            if _holds_baselines(folder, inner, names):
                self._entries += map(baseline_entry, sorted(folder.glob("[!.]*.json")))
                continue
            if ABOUT in names:
                inner[:] = [name for name in inner if name != MEMBERS]
                self._read_run(Run(folder))
            elif INDEX in names:
                self._indexes.append(read(Index, folder / INDEX))
            elif OPTIMUM in names:
                optimum = read(Optimum, folder / OPTIMUM)
                self._optima[optimum.task] = optimum.value
            if DATABASE in names:
                self.notes.append(f"the experiment {folder} is left out; report it by itself")
            for name in sorted(names):
                if name.casefold().endswith(".zip") or (name in protocols() and ABOUT not in names):
                    self._read_file(folder / name)

    def _read_file(self, file: Path) -> None:
        """A command's result, or a zip. A user's own file may have such a name."""
        try:
            if file.name in protocols():
                self.commands.append(CommandResult(self._as_given(str(file)), *load(file)))
                return
            if file.resolve() in self._seen or not may_hold_results(file):
                return
            folder = self._unpacked(file)
        except Refusal as error:
            self.notes.append(f"{error}; it is left out")
        else:
            self._read(folder)

    def _read_run(self, run: Run) -> None:
        if run.finished:
            place = membership_of(run)
            self._entries += [run_entry(member, place, self.notes) for member in run.each_member()]
        else:
            self.notes.append(f"{run.folder} is not finished, and is left out")

    def _play_test_deals(self, games: int | None) -> None:
        """Runs from outside a study play the deals of a study of their task, if there is one."""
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
                is_zipped = any(map(entry.path.is_relative_to, self._archives))
                if is_zipped and not entry.about.get("test"):
                    raise Refusal(
                        f"--test needs the weights of {entry.path}, and only results are read from "
                        "a zip; unpack it, and give the folder"
                    )
                deals = of_studies.get(entry.task, _TEST_DEALS)
                entry.played = played_on(deals._replace(games=games or deals.games), entry)
                bar(done)

    def _task(self, name: str) -> TaskResults:
        """A task's teams, with its baselines first."""
        entries = [entry for entry in self._entries if entry.task == name]
        by_name = teams_of(entries, self.notes, self._alike)
        order = _ordered(by_name, [team for index in self._indexes for team in index.teams])
        teams = sorted((by_name[team] for team in order), key=lambda team: team.is_trained)
        if len(teams) > 1 and any(entry.played.won is None for entry in entries if not entry.name):
            self.notes.append(
                f"runs of {name} that were made outside a study have no paired differences; "
                "--test plays them on the test deals"
            )
        if (optimum := self._optima.get(name)) is None:
            optimum = known_optimum(make_task(entries[0].id, entries[0].rule_options))
        return TaskResults(name, teams, optimum)


def _holds_baselines(folder: Path, inner: list[str], names: list[str]) -> bool:
    """A run or an `--out` folder may be called "baselines" too, and a baseline "results"."""
    if folder.name != BASELINES or CURVE in names:
        return False
    if inner and not (folder.resolve().parent.parent / INDEX).exists():  # outside a study
        return False
    in_doubt = [read_json(folder / name) for name in names if name in protocols()]
    return all(isinstance(data, dict) and "task" in data for data in in_doubt)


def _ordered(names: Iterable[str], preferred: list[str]) -> list[str]:
    """As the studies have them, then any others as they were found."""
    places = {name: place for place, name in enumerate(dict.fromkeys(preferred))}
    return sorted(names, key=lambda name: places.get(name, len(places)))
