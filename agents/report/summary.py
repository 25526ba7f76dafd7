"""Every figure of a report, as JSON data. Tables, plots and the page are drawn from this alone."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..evaluation.statistics import wilson
from . import statistics
from .collect import Entry, Found, Task
from .statistics import Estimate, Sample

FORMAT = 1
ENOUGH_SEEDS = 5
_ALL_PAIRS_UP_TO = 6  # settings; of more, only the best is compared with the others


def summarise(found: Found) -> dict[str, Any]:
    tasks = [_task(task) for task in found.tasks]
    return {
        "format": FORMAT,
        "title": found.title,
        "warnings": [*found.notes, *_warnings(tasks)],
        "tasks": tasks,
        "across_tasks": _across([task for task in found.tasks if _settings(task)]),
    }


def _settings(task: Task) -> dict[str, list[Entry]]:
    return {name: runs for name, runs in task.teams.items() if runs[0].seed is not None}


def _sample(entries: Sequence[Entry]) -> Sample:
    stored = [entry.won for entry in entries if entry.won is not None]
    if len(stored) == len(entries):
        return Sample.of(np.array(stored))
    return Sample(np.array([entry.win_rate for entry in entries]), entries[0].deals[2])


def _task(task: Task) -> dict[str, Any]:
    samples = {name: _sample(entries) for name, entries in task.teams.items()}
    settings = _settings(task)
    pairs = _pairs({name: float(samples[name].rates.mean()) for name in settings})
    ranked = dict.fromkeys(name for name, _ in pairs) or settings
    leaders = settings if len(settings) <= _ALL_PAIRS_UP_TO else ranked
    pairs += [(name, other) for name in leaders for other in samples if other not in settings]
    comparisons = []
    for name, other in pairs:
        one, two = samples[name], samples[other]
        row = {"team": name, "other": other, "difference": None, "improvement": None}
        same_deals = task.teams[name][0].deals[:2] == task.teams[other][0].deals[:2]
        if same_deals and one.won is not None and two.won is not None:
            row["difference"] = _data(statistics.difference(one.won, two.won))
        if other in settings:
            row["improvement"] = _data(statistics.improvement([(one, two)]))
        if row["difference"] or row["improvement"]:
            comparisons.append(row)
    teams = [_team(name, entries, samples[name]) for name, entries in task.teams.items()]
    return {"task": task.name, "optimum": task.optimum, "teams": teams, "comparisons": comparisons}


def _team(name: str, entries: Sequence[Entry], sample: Sample) -> dict[str, Any]:
    first, spread = entries[0], statistics.spread(sample)
    split, seed, games = first.deals
    team = {"name": name, "kind": "baseline" if first.seed is None else "setting"}
    mean = statistics.bootstrap(statistics.mean, [sample])
    if len(entries) == 1:
        mean = Estimate(first.win_rate, wilson(round(first.win_rate * games), games))
    figures = team | {"split": split, "deal_seed": seed, "games": games, "mean": _data(mean)}
    figures["deal_sd"] = _rounded(math.sqrt(spread.deals))
    if first.seed is None:
        return figures
    return figures | {
        "iqm": _data(statistics.bootstrap(statistics.interquartile_mean, [sample])),
        "seed_sd": None if spread.seeds is None else _rounded(math.sqrt(spread.seeds)),
        "steps": first.steps,
        "seeds": [entry.seed for entry in entries],
        "win_rates": _rounded(sample.rates),
        "curve": _curve(entries),
    }


def _curve(runs: Sequence[Entry]) -> dict[str, Any]:
    curves = [{row.steps: row.win_rate for row in run.curve} for run in runs]
    steps = sorted(set(curves[0]).intersection(*curves))
    rates = np.array([[curve[step] for step in steps] for curve in curves])
    bands = {"mean": rates.mean(0), "lowest": rates.min(0), "highest": rates.max(0)}
    return {"steps": steps} | {key: _rounded(band) for key, band in bands.items()}


def _across(tasks: Sequence[Task]) -> dict[str, Any] | None:
    """The settings that ran on every task."""
    if len(tasks) < 2:
        return None
    names = [name for name in _settings(tasks[0]) if all(name in _settings(t) for t in tasks)]
    samples = {name: [_sample(task.teams[name]) for task in tasks] for name in names}
    teams: list[dict[str, Any]] = [
        {
            "name": name,
            "runs": sum(len(sample.rates) for sample in own),
            "mean": _data(statistics.bootstrap(statistics.mean, own)),
            "iqm": _data(statistics.bootstrap(statistics.interquartile_mean, own)),
        }
        for name, own in samples.items()
    ]
    comparisons = []
    for name, other in _pairs({team["name"]: team["mean"]["value"] for team in teams}):
        chance = statistics.improvement(list(zip(samples[name], samples[other], strict=True)))
        row = {"team": name, "other": other, "difference": None, "improvement": _data(chance)}
        comparisons.append(row)
    return {"tasks": len(tasks), "teams": teams, "comparisons": comparisons} if teams else None


def _pairs(means: dict[str, float]) -> list[tuple[str, str]]:
    """The better of each pair comes first."""
    ranked = sorted(means, key=lambda name: -means[name])
    if len(ranked) > _ALL_PAIRS_UP_TO:
        return [(ranked[0], other) for other in ranked[1:]]
    return list(itertools.combinations(ranked, 2))


def _warnings(tasks: Sequence[dict[str, Any]]) -> list[str]:
    few: dict[int, dict[str, None]] = {}
    found = []
    for task in tasks:
        for team in task["teams"]:
            if team["kind"] == "setting" and len(team["seeds"]) < ENOUGH_SEEDS:
                few.setdefault(len(team["seeds"]), {})[team["name"]] = None
        if len({(team["split"], team["deal_seed"]) for team in task["teams"]}) > 1:
            found.append(f"the teams of {task['task']} did not all play the same deals")
    for count, names in sorted(few.items()):
        effect = "show only the luck of the deals" if count == 1 else "are rough"
        found.append(
            f"too few seeds ({count}; use {ENOUGH_SEEDS} or more) for {', '.join(names)}: "
            f"the intervals {effect}"
        )
    return found


def _data(estimate: Estimate) -> Any:
    interval = None if estimate.ci95 is None else _rounded(estimate.ci95)
    return {"value": _rounded(estimate.value), "ci95": interval}


def _rounded(values: Any) -> Any:
    """Without the last digits, in which machines differ."""
    return np.round(values, 8).tolist()
