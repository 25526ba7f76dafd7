"""Finding stored results, and grouping them by task and team."""

import dataclasses
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.core.task import COMMON_OPTIONS, make_task
from coop_envs.guards.checks import at

from ..runs import study_folder as layout
from ..runs.run import ABOUT, CURVE, CurveRow, Run
from ..sweep.study import task_name


@dataclasses.dataclass(frozen=True)
class Entry:
    """One run or baseline, on one task."""

    path: Path
    task: str
    name: str | None  # None for a run outside any study
    recipe: dict[str, Any]  # all that it has in common with its other seeds
    deals: tuple[str, int, int]  # split, seed, games
    win_rate: float
    won: np.ndarray | None  # of each game
    seed: int | None = None  # None for a baseline
    steps: int | None = None
    curve: Sequence[CurveRow] = ()


@dataclasses.dataclass
class Task:
    name: str
    teams: dict[str, list[Entry]] = dataclasses.field(default_factory=dict)
    optimum: float | None = None


@dataclasses.dataclass(frozen=True)
class Found:
    title: str
    tasks: list[Task]
    notes: list[str]


def collect(folders: Sequence[Path]) -> Found:
    entries, optima, indexes, notes = [], [], [], []
    for kind, path in _files(folders):
        if kind == layout.INDEX:
            indexes.append(layout.read_index(path))
        elif kind == layout.OPTIMUM:
            optima.append(layout.read_optimum(path))
        elif kind == layout.BASELINES:
            entries.append(_baseline(path))
        elif (run := Run(path.parent)).finished:
            entries.append(_run(run))
        else:
            notes.append(f"{run.folder} is not finished, and is left out")
    if not entries and not optima:
        places = ", ".join(map(str, folders))
        raise ValueError(f"there are no finished runs or baselines in {places}")
    tasks = {name: Task(name) for name in [e.task for e in entries] + [o["task"] for o in optima]}
    for optimum in optima:
        tasks[optimum["task"]].optimum = optimum["value"]
    teams = [name for index in indexes for name in index["teams"]]
    for task in tasks.values():
        grouped = _grouped([entry for entry in entries if entry.task == task.name], notes)
        names = sorted(_ordered(grouped, teams), key=lambda name: grouped[name][0].seed is not None)
        task.teams = {name: grouped[name] for name in names}
    order = _ordered(tasks, [name for index in indexes for name in index["tasks"]])
    title = ", ".join(dict.fromkeys(index["study"] for index in indexes)) or "Runs"
    return Found(title, [tasks[name] for name in order], notes)


def _files(folders: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    seen = set()
    for top in folders:
        if not top.is_dir():
            raise ValueError(f"{top} is not a folder; give folders of sweeps or of runs")
        for place, inner, names in os.walk(top, followlinks=True):
            folder = Path(place)
            inner[:] = sorted(name for name in inner if not name.startswith("."))
            if folder.resolve() in seen:
                inner.clear()
                continue
            seen.add(folder.resolve())
            # Users name things too: a baseline may be called "run", and a run "baselines".
            if folder.name == layout.BASELINES and not inner and CURVE not in names:
                yield from ((layout.BASELINES, path) for path in sorted(folder.glob("[!.]*.json")))
            elif ABOUT in names:
                inner.clear()
                yield ABOUT, folder / ABOUT
            else:
                yield from ((n, folder / n) for n in (layout.INDEX, layout.OPTIMUM) if n in names)


def _baseline(path: Path) -> Entry:
    stored = layout.read_evaluation(path)
    recipe = stored["options"] | {"agents": stored.get("agents")}
    return Entry(path, stored["task"], stored["name"], recipe, *_played(stored))


def _played(stored: dict[str, Any]) -> tuple[tuple[str, int, int], float, np.ndarray]:
    deals = (stored["split"], stored["seed"], stored["games"])
    return deals, stored["wins"] / stored["games"], layout.unpack_wins(stored)


def _run(run: Run) -> Entry:
    about, path = run.about, run.folder / layout.EVALUATION
    stored, curve = layout.read_evaluation(path) if path.exists() else None, run.curve()
    with at(run.folder / ABOUT):
        try:
            result, study = about["result"], about.get("study")
            ending = ("validation", 0, int(result["games"])), run.win_rate, None
            partners = study["partners"] if study else about["partners"]
            recipe = about["options"] | about["hyperparameters"]
            recipe |= {"partners": partners, "init": about.get("init")}
            task, name = (study["task"], study["setting"]) if study else (_task_of(about), None)
            deals, win_rate, won = ending if stored is None else _played(stored)
            steps = int(result["steps"])
        except KeyError as error:
            raise ValueError(f"damaged: {error} is missing") from None
    return Entry(run.folder, task, name, recipe, deals, win_rate, won, about["seed"], steps, curve)


def _task_of(about: dict[str, Any]) -> str:
    rules = {key: value for key, value in about["options"].items() if key not in COMMON_OPTIONS}
    return task_name(about["id"], make_task(about["id"], rules), rules)


def _grouped(entries: list[Entry], notes: list[str]) -> dict[str, list[Entry]]:
    """Only runs that differ in nothing but their seed are put together."""
    loose = [entry.recipe for entry in entries if entry.name is None]
    varied = {key for one in loose for key in one if one[key] != loose[0].get(key)}
    groups: dict[tuple[str, str], dict[int | None, Entry]] = {}
    for entry in entries:
        own = {key: entry.recipe[key] for key in varied if entry.recipe.get(key) not in (None, [])}
        if "partners" in own:
            own["partners"] = len(own["partners"])
        name = layout.named("ppo", own) if entry.name is None else entry.name
        key = (name, json.dumps([entry.recipe, entry.deals], sort_keys=True))
        first = groups.setdefault(key, {}).setdefault(entry.seed, entry)
        if first is not entry:
            notes.append(f"{entry.path} repeats {first.path}, and is left out")
    teams: dict[str, list[Entry]] = {}
    for (name, _), seeds in groups.items():
        members, unique, number = sorted(seeds.values(), key=lambda e: e.seed or 0), name, 1
        while unique in teams:
            number += 1
            unique = f"{name} ({number})"
        if unique != name:
            notes.append(
                f"{members[0].path} has other settings or deals than {teams[name][0].path}, "
                f"so is listed apart as {unique!r}"
            )
        teams[unique] = members
    return teams


def _ordered(names: Iterable[str], preferred: list[str]) -> list[str]:
    """As the studies have them, then any others as they were found."""
    return sorted(names, key=lambda n: preferred.index(n) if n in preferred else len(preferred))
