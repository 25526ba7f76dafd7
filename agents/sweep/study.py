"""A study file, checked as a whole and expanded into jobs. See docs/studies.md."""

import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from coop_envs.core.task import COMMON_OPTIONS, Task, make_task
from coop_envs.engine.threads import MAX_THREADS
from coop_envs.guards.checks import at, flag, known_format, one_of, tidy, typed_whole, unknown
from coop_envs.registration import known_id

from ..console.values import count, number_or_text
from ..evaluation.comparison import is_solved
from ..evaluation.deals import EVALUATION_SPLITS
from ..runs.study_folder import BASELINES, FORMAT, MAX_GAMES, OPTIMUM, file_name, named
from ..training.hyperparameters import NAMES
from ..training.plan import make_plan
from . import tables
from .jobs import Job
from .specs import Spec, checked_spec

_KEYS = ("format", "out", "seeds", "threads", "tasks", "settings", "baselines", "evaluation")
_TASK_KEYS = ("id", "options", "grid", "baselines", "optimum")
_SETTING_KEYS = (*NAMES, *COMMON_OPTIONS, "grid", "seeds", "partners")


@dataclasses.dataclass(frozen=True)
class Study:
    name: str
    out: Path
    jobs: list[Job]


@dataclasses.dataclass(frozen=True)
class _Task:
    name: str
    id: str
    given: dict[str, Any]
    task: Task
    entry: dict[str, Any]


def read_study(path: str | Path, out: str | Path | None = None) -> Study:
    path = Path(path)
    data = tables.read_toml(path)
    with at(path):
        known_format(data, FORMAT)
        data = tables.table("the top level", data, _KEYS)
        own = path.parent / Path(tables.text("out", data.get("out", "."))).expanduser()
        folder = Path(out or (own if "out" in data else Path("runs") / file_name(path.stem)))
        return Study(path.stem, folder, _Expansion(data, path.parent, folder).jobs())


def task_name(env_id: str, task: Task, given: Mapping[str, Any]) -> str:
    """The id, and the options that set this task apart from it."""
    preset = make_task(env_id, {}).rule_options
    ours = task.options
    names = dict.fromkeys([*given, *task.rule_options])  # one option may stand for another
    changed = {name: ours.get(name) for name in names if ours.get(name) != preset.get(name)}
    return named(env_id, changed)


class _Expansion:
    def __init__(self, data: dict[str, Any], home: Path, out: Path) -> None:
        self.data, self.home, self.out = data, home, out
        self.threads = typed_whole("threads", data.get("threads", 1), 1, MAX_THREADS)
        self.seeds = tables.seeds(data.get("seeds", 1))
        given = tables.table("evaluation", data.get("evaluation", {}), ("games", "seed", "split"))
        with at("evaluation"):
            self.deals = {
                "games": count("games", given.get("games", 10_000), 1, MAX_GAMES),
                "seed": typed_whole("seed", given.get("seed", 0), 0),
                "split": one_of("split", tidy(given.get("split", "test")), EVALUATION_SPLITS),
            }
        self.settings = data.get("settings", {"default": {}})
        if not isinstance(self.settings, dict):
            raise ValueError("settings must be tables with names, such as [settings.ppo]")
        self.found: dict[str, Job] = {}

    def jobs(self) -> list[Job]:
        entries = tables.one_or_more(self.data.get("tasks", []))
        if not entries:
            raise ValueError('there are no tasks; add some, such as tasks = ["FrostyParade-v0"]')
        for number, entry in enumerate(entries, 1):
            with at(f"task {number}"):
                tasks = list(_tasks(entry))
            for task in tasks:
                self._add_task(task, number)
        if not self.found:
            raise ValueError("there is nothing to do: no settings and no baselines")
        return list(self.found.values())

    def _add_task(self, task: _Task, number: int) -> None:
        for place, owner in ((BASELINES, self.data), (f"task {number}: {BASELINES}", task.entry)):
            with at(f"{place} (on {task.name})"):
                for entry in tables.one_or_more(owner.get(BASELINES, [])):
                    self._add(self._baseline(task, entry))
        with at(f"task {number}"):
            if flag("optimum", tidy(task.entry.get("optimum", is_solved(task.task)))):
                if reason := task.task.game_options.unsolvable():
                    raise ValueError(f"{task.name} has no exact optimum: {reason}")
                self._add(self._job("optimum", task, "optimum", OPTIMUM))
        earlier: dict[str, list[Job]] = {}
        for name, entry in self.settings.items():
            entry = tables.table(f"settings.{name}", entry, _SETTING_KEYS)
            with at(f"settings.{name} (on {task.name})"):
                earlier[name] = [self._add(job) for job in self._runs(task, name, entry, earlier)]

    def _add(self, job: Job) -> Job:
        key = job.path.casefold()  # as some file systems compare them
        if key in self.found:
            raise ValueError(f"{job.path} would be made twice; drop or rename one")
        self.found[key] = job
        tables.within_limit(len(self.found))
        return job

    def _job(self, kind: Any, task: _Task, name: str, path: str, **more: Any) -> Job:
        path = f"{file_name(task.name)}/{path}"
        return Job(kind, path, task.name, name, task.id, task.task.options, self.threads, **more)

    def _baseline(self, task: _Task, entry: Any) -> Job:
        entry = entry if isinstance(entry, dict) else {"agent": entry}
        entry = tables.table("a baseline", entry, ("agent", "games", "name"))
        agent = tables.text("agent", entry.get("agent"))
        name = tables.text("name", entry.get("name", agent))
        seats = [agent] if (self.home / agent).is_dir() else agent.split(",")
        if len(seats) not in (1, task.task.players):
            raise ValueError(f"{agent!r} must be one agent, or one for each seat")
        team = tuple(checked_spec(seat, task.task, self.home) for seat in seats)
        if any(spec.settings.get("step") == "all" for spec in team):
            raise ValueError(f"{agent!r}: a baseline is one policy; step=all is for partners")
        games = count("games", entry.get("games", self.deals["games"]), 1, MAX_GAMES)
        path = f"{BASELINES}/{file_name(name)}.json"
        deals = self.deals | {"games": games}
        return self._job("baseline", task, name, path, deals=deals, agents=team)

    def _runs(
        self, task: _Task, stem: str, entry: dict[str, Any], earlier: dict[str, list[Job]]
    ) -> Iterator[Job]:
        if tables.text("a setting's name", stem).casefold() in (BASELINES, OPTIMUM):
            raise ValueError("that name is taken; choose another")
        seeds = tables.seeds(entry.pop("seeds")) if "seeds" in entry else self.seeds
        partners, needs = self._partners(task, entry.pop("partners", []), earlier)
        axes = tables.table("grid", entry.pop("grid", {}), (*NAMES, *COMMON_OPTIONS))
        points = tables.grid(axes, entry)
        tables.within_limit(len(points) * len(seeds))
        for point in points:
            changes = {key: number_or_text(tidy(value)) for key, value in (entry | point).items()}
            options = {key: changes.pop(key) for key in COMMON_OPTIONS if key in changes}
            plan = make_plan(task.id, task.given | options, changes).settings()
            chosen = plan["hyperparameters"] | plan["options"]
            name = named(stem.strip(), {key: chosen[key] for key in point})
            for seed in seeds:
                training = {key: plan[key] for key in ("options", "hyperparameters")}
                yield self._job(
                    *("run", task, name, f"{file_name(name)}/seed{seed}"),
                    deals=self.deals,
                    agents=partners,
                    training=training | {"seed": seed},
                    needs=needs,
                )

    def _partners(
        self, task: _Task, entries: Any, earlier: dict[str, list[Job]]
    ) -> tuple[tuple[Spec, ...], tuple[str, ...]]:
        partners, needs = [], []
        for entry in tables.one_or_more(entries):
            with at("partners"):
                if not isinstance(entry, dict):
                    partners.append(checked_spec(entry, task.task, self.home))
                    continue
                runs, settings = _referred(entry, earlier)
            partners += [Spec(run.path, settings, self.out / run.path, run.version) for run in runs]
            needs += [run.path for run in runs]
        return tuple(partners), tuple(needs)


def _tasks(entry: Any) -> Iterator[_Task]:
    entry = tables.table("a task", entry if isinstance(entry, dict) else {"id": entry}, _TASK_KEYS)
    options = tables.values("options", entry.get("options", {}))
    points = tables.grid(entry.get("grid", {}), options)
    ids = tables.one_or_more(entry.get("id", []))
    if not ids:
        raise ValueError("the key 'id' is missing")
    tables.within_limit(len(ids) * len(points))
    for typed in ids:
        env_id = known_id(tables.text("id", typed))
        for given in (options | point for point in points):
            task = make_task(env_id, given)
            yield _Task(task_name(env_id, task, given), env_id, given, task, entry)


def _referred(entry: Any, earlier: dict[str, list[Job]]) -> tuple[list[Job], dict[str, Any]]:
    """The runs that `{ setting = ... }` stands for, and the settings to load them with."""
    entry = tables.table("a partner", entry, ("setting", "seeds", "step", "sample"))
    name = tables.text("setting", entry.get("setting"))
    if name not in earlier:
        raise ValueError(unknown("earlier setting", name, earlier))
    runs = earlier[name]
    if "seeds" in entry:
        wanted = tables.seeds(entry["seeds"])
        if absent := set(wanted) - {run.training["seed"] for run in runs}:
            raise ValueError(f"the setting {name!r} has no seed {min(absent)}")
        runs = [run for run in runs if run.training["seed"] in wanted]
    settings: dict[str, Any] = {}
    if "step" in entry:
        last = min(run.training["hyperparameters"]["steps"] for run in runs)
        step = tidy(entry["step"])
        settings["step"] = step if step == "all" else count('step (or "all")', step, 0, last)
    if flag("sample", tidy(entry.get("sample", False))):
        settings["sample"] = True
    return runs, settings
