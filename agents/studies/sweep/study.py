"""A study file, checked as a whole and expanded into jobs. See docs/studies.md."""

import dataclasses
import functools
import itertools
import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from coop_envs.core.task import Task, make_task
from coop_envs.guards.checks import Refusal, at, unknown, whole
from coop_envs.registration import known_id

from ...catalogue import each_spec, fingerprint, policy_for, pool_of, resolve, settings_digest
from ...console.values import count
from ...evaluation import benchmark
from ...evaluation.strangers import GAMES, set_for
from ...evaluation.teams import each_agent
from ...learners.registry import LEARNERS, VALUE_LEARNERS
from ...policies.search.solver import is_quickly_solved
from ...policies.sources import source_digest
from ...policies.spec import Kind, Spec, join_spec, split_spec, split_team
from ...store.study_folder import BASELINES, OPTIMUM, digest, file_name, task_name
from ..stored import require_room
from .jobs import StudyAgent, StudyJob
from .modules import importable
from .settings import StudyDefaults, ways_to_train
from .study_file import Baseline, PartnerEntry, Setting, grid_points, read_study_file, within_limit

MAX_PARTNERS = 1000
MAX_GIVEN = 500  # strangers: the totals of their scores are stored in 16 bits


class Study:
    """The jobs of the study in the file `path`. `out` is a results' folder in place of its own."""

    def __init__(self, path: str | Path, out: str | Path | None = None) -> None:
        path = Path(path)
        self.name, self.home, self.file = path.stem, path.parent, read_study_file(path)
        self.out = Path(out or Path("runs", file_name(self.name)))
        if not out and self.file.out:
            self.out = self.home / os.path.expanduser(self.file.out)  # noqa: PTH111
        self.defaults = StudyDefaults(self.out)
        self.jobs: list[StudyJob] = []
        self._paths: set[str] = set()
        self._code_of = functools.cache(source_digest)
        with at(path), importable(self.home):
            for number, tasks in enumerate(self.file.tasks):
                with at(f"tasks.{number}"):
                    points = grid_points(tasks.grid, tasks.options)
                for env_id, point in itertools.product(tasks.id, points):
                    with at(f"tasks.{number}"):
                        task = _Task(self, known_id(env_id), tasks.options | point)
                    task.add_jobs([*self.file.baselines, *tasks.baselines], tasks.optimum)
            if not self.jobs:
                raise Refusal("there is nothing to do: no settings and no baselines")
            entries = {job.name for job in self.jobs if "benchmark" in job.tests}
            whole("the benchmark's entries", len(entries), 0, benchmark.MAX_AGENTS)
        self._hold_back_seeds()

    def add(self, job: StudyJob) -> None:
        if job.path.casefold() in self._paths:  # as some file systems compare them
            raise Refusal(f"{job.path} would be made twice; drop or rename one")
        self._paths.add(job.path.casefold())
        users = [agent for agent in job.agents if agent.spec.kind is Kind.IMPORT]
        imports = [agent.spec.name for agent in users]
        if job.kind == "run" and job.training["algo"] not in LEARNERS:
            imports.append(job.training["algo"])
        code = {name: found for name in imports if (found := self._code_of(name))}
        code |= {agent.name: settings_digest(agent.spec) for agent in users if agent.spec.settings}
        self.jobs.append(dataclasses.replace(job, code=code))
        within_limit(len(self.jobs))

    def _hold_back_seeds(self) -> None:
        """A user's learner may give runs that other jobs cannot load, so one seed goes first."""
        needed = {path for job in self.jobs for path in job.needs}
        first: dict[tuple[str, str], str] = {}
        for number, job in enumerate(self.jobs):
            is_in_doubt = job.path in needed and job.training["algo"] not in LEARNERS
            if is_in_doubt and first.setdefault((job.task, job.name), job.path) != job.path:
                self.jobs[number] = dataclasses.replace(job, after=first[job.task, job.name])


class _Task:
    """Adds the jobs of one task to its study."""

    def __init__(self, study: Study, env_id: str, given: dict[str, Any]) -> None:
        self.study, self.id, self.given = study, env_id, given
        self.task = make_task(env_id, given)
        self.name, self.deals = task_name(env_id, given), dict(study.file.evaluation)
        self.runs: dict[str, list[StudyJob]] = {}  # by setting

    def add_jobs(self, baselines: list[Baseline], optimum: bool | None) -> None:
        with at(f"{BASELINES} (on {self.name})"):
            for baseline in itertools.chain(*map(self._each_baseline, baselines)):
                self._add_baseline(baseline)
        if is_quickly_solved(self.task) if optimum is None else optimum:
            if reason := self.task.game_options.unsolvable():
                raise Refusal(f"{self.name} has no exact optimum: {reason}")
            self._add("optimum", "optimum", OPTIMUM)
        for name, setting in self.study.file.settings.items():
            with at(f"settings.{name} (on {self.name})"):
                self.runs[name] = self._add_setting(name, setting)

    def _add(self, kind: Any, name: str, path: str, **more: Any) -> StudyJob:
        path, threads = f"{file_name(self.name)}/{path}", self.study.file.threads
        job = StudyJob(kind, path, self.name, name, self.id, self.task.options, threads, **more)
        self.study.add(job)
        return job

    def _each_baseline(self, baseline: Baseline) -> Iterator[Baseline]:
        """One for each agent that a spec such as `RUN@member=all` stands for."""
        for one, picked in each_agent(baseline.agent, self.task, self.study.home):
            name = baseline.name and join_spec(baseline.name, picked)
            yield baseline.model_copy(update={"agent": one.text if picked else one, "name": name})

    def _add_baseline(self, baseline: Baseline) -> None:
        team = tuple(map(self._agent, split_team(baseline.agent, self.study.home)))
        if len(team) not in (1, self.task.players):
            raise Refusal(f"{baseline.agent!r} must be one agent, or one for each seat")
        if any(pool_of(agent.spec, self.task) != [agent.spec] for agent in team):
            raise Refusal(f"{baseline.agent!r}: =all stands for several agents, and a seat has one")
        name = baseline.name or baseline.agent
        deals = self.deals | {"games": baseline.games or self.deals["games"]}
        if (baseline.strangers or baseline.benchmark) and len(team) > 1:
            raise Refusal(f"{name!r}: strangers and benchmark are for one agent")
        if baseline.match > 1 and not baseline.strangers:
            raise Refusal(f"{name!r}: keep match for strangers")
        tests = self._tests(baseline, deals, baseline.match)
        path = f"{BASELINES}/{file_name(name)}.json"
        self._add("baseline", name, path, deals=deals, agents=team, **tests)

    def _tests(self, asked: Baseline | Setting, deals: Any, match: int) -> dict[str, Any]:
        """The fields of a job that say which tests it takes."""
        tests, given = {}, tuple[StudyAgent, ...]()
        if asked.benchmark:
            if self.name != benchmark.ID:
                raise Refusal(f"benchmark needs the task {benchmark.ID}, with no other options")
            sizes = {"split": deals["split"], "games": min(deals["games"], benchmark.MATCHES)}
            tests["benchmark"] = {"protocol": benchmark.PROTOCOL} | sizes
        sizes = deals | {"games": min(deals["games"], GAMES), "match": match}
        with at("strangers"):
            if asked.strangers is True:
                tests["strangers"] = set_for(self.task, deals["split"]) | sizes
            elif asked.strangers is not False:
                given = tuple(map(self._given, asked.strangers))
                size = sum(len(each_spec(agent.spec, self.task)) for agent in given)
                whole("the number of partners", size, 2, MAX_GIVEN)
                agents = sorted(agent.identity for agent in given)
                tests["strangers"] = {"set": "given", "version": None, "agents": agents} | sizes
        return {"tests": tests, "given": given}

    def _given(self, text: str) -> StudyAgent:
        agent = self._agent(text, each_spec)  # a test, unlike training, may name strangers
        if agent.spec.kind is not Kind.IMPORT:
            return agent
        content = source_digest(agent.spec.name), settings_digest(agent.spec)
        return agent._replace(fingerprint=digest(content))

    def _add_setting(self, stem: str, setting: Setting) -> list[StudyJob]:
        if stem.casefold() in (BASELINES, OPTIMUM):
            raise Refusal("that name is taken; choose another")
        file = self.study.file
        seeds = setting.seeds or file.seeds
        meets_held_out = setting.strangers is True or setting.benchmark
        if meets_held_out and setting.grid and self.deals["split"] == "test":
            warnings.warn(
                f"settings.{stem}: choosing from a grid by its scores with the "
                'held-out partners is tuning on them; to tune, set evaluation.split = "validation"',
                stacklevel=1,
            )
        with at("partners"):
            partners = tuple(agent for entry in setting.partners for agent in self._partners(entry))
            if len(partners) > MAX_PARTNERS:
                raise Refusal(f"a setting can name {MAX_PARTNERS:,} agents and runs")
        every_run: list[StudyJob] = []
        ways = ways_to_train(stem, setting, self.id, self.given, self.study.defaults)
        for name, training, match in ways:
            if setting.crossplay:
                self._check_crossplay(len(seeds), training["hyperparameters"].get("members", 1))
            if training["options"]["skip_forced"] != self.task.skip_forced:
                specs = [one for p in partners if not p.run for one in pool_of(p.spec, self.task)]
                _try_out(specs, make_task(self.id, training["options"]))
            common = {"deals": self.deals, "agents": partners, "crossplay": setting.crossplay}
            common |= self._tests(setting, self.deals, match)
            common |= {"device": setting.device, "validation_games": file.validation_games}
            folder, runs = file_name(name), {}
            for seed in seeds:
                own = training | {"seed": seed}
                runs[seed] = self._add("run", name, f"{folder}/seed{seed}", training=own, **common)
            # A job for each two seeds, so that more seeds later only add jobs.
            for one, other in itertools.combinations(sorted(seeds) if setting.crossplay else (), 2):
                path = f"{folder}/crossplay/seed{one}-seed{other}.json"
                pair = self._own(runs[one]), self._own(runs[other])
                self._add("pairing", name, path, deals=self.deals, agents=pair)
            every_run += runs.values()
        return every_run

    def _check_crossplay(self, seeds: int, members: Any) -> None:
        if seeds == members == 1:
            raise Refusal("crossplay pairs a setting's seeds or members, so it needs two or more")
        if isinstance(members, int):  # a user's learner may mean anything by that name
            pairs = members**2 if seeds > 1 else members * (members - 1) // 2
            require_room(pairs, self.task.players, self.deals["games"])

    def _partners(self, entry: PartnerEntry) -> list[StudyAgent]:
        if entry.agent is not None and entry.model_fields_set == {"agent"}:
            return [self._agent(entry.agent)]
        if entry.agent is not None or entry.setting not in self.runs:
            raise Refusal(unknown("earlier setting", entry.setting, self.runs))
        runs = self.runs[entry.setting]
        if entry.seeds is not None:
            if absent := set(entry.seeds) - {run.training["seed"] for run in runs}:
                raise Refusal(f"the setting {entry.setting!r} has no seed {min(absent)}")
            runs = [run for run in runs if run.training["seed"] in entry.seeds]
        settings: dict[str, Any] = {} if entry.step is None else {"step": entry.step}
        if entry.step not in (None, "all"):
            last = min(run.training["hyperparameters"]["steps"] for run in runs)
            settings["step"] = count('step (or "all")', entry.step, 0, last)
        if entry.sample:
            if valuing := {run.training["algo"] for run in runs}.intersection(VALUE_LEARNERS):
                raise Refusal(f"sample needs chances, and a policy of {min(valuing)} has none")
            settings["sample"] = True
        return [self._own(run, **settings) for run in runs]

    def _own(self, run: StudyJob, **settings: Any) -> StudyAgent:
        return StudyAgent.of_run(run.path, self.study.out / run.path, **settings)

    def _agent(self, text: str, expand: Callable[..., list[Spec]] = pool_of) -> StudyAgent:
        spec = resolve(text, self.task, self.study.home, self.study.defaults.versions)
        _try_out(expand(spec, self.task), self.task)
        given = {key.casefold() for key in split_spec(text, self.study.home)[1]}
        settings = {key: value for key, value in spec.settings.items() if key.casefold() in given}
        return StudyAgent(spec, join_spec(spec.name, settings), fingerprint(spec, self.task))


def _try_out(specs: list[Spec], task: Task) -> None:
    """Load them now, so that an agent which cannot play stops the study before it starts."""
    for spec in specs:
        policy_for(spec, task)
