"""Every figure of a report, as JSON data. Tables, plots and the page are drawn from this alone."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from coop_envs.core.task import make_task

from ...evaluation import benchmark
from ...evaluation.result import Result, notes, numbered, summed
from ...evaluation.statistics import Estimate, rounded, score_ceiling
from ...evaluation.teams import origin_in_words
from ..stored import TESTS, Totals
from . import statistics
from .collect import Found, TaskResults
from .statistics import Sample
from .teams import Team, are_one_method

FORMAT = 1
ENOUGH_SEEDS = 5
RARE = 0.1  # a win rate below which scores say more
_ALL_PAIRS_UP_TO = 6  # settings; of more, only the best is compared with the others
_BLANK: dict[str, Any] = dict.fromkeys(("difference", "score_difference", "improvement"))

Played = Result | Totals


def summarise(found: Found) -> dict[str, Any]:
    tasks = [_task(task) for task in found.tasks]
    return {
        "format": FORMAT,
        "title": found.title,
        "warnings": [*found.notes, *_warnings(found.tasks)],
        "tasks": tasks,
        "across_tasks": _across(found.tasks),
        "commands": [{"file": one.file} | one.figures for one in found.commands],
    }


def _wins(results: Sequence[Played]) -> Sample:
    if all(one.won is not None for one in results):
        return Sample.of(np.array([one.won for one in results]))
    return Sample(np.array([one.win_rate for one in results]), results[0].deals.games)


def _shares(results: Sequence[Played], ceiling: int) -> np.ndarray | None:
    """Scores as shares of the ceiling: a row for each result, if all of them keep their scores."""
    kept = [one.scores for one in results if one.scores is not None]
    return np.array(kept) / ceiling if len(kept) == len(results) else None


def _mean_score(results: Sequence[Played], ceiling: int) -> dict[str, Any] | None:
    """It has no interval unless each game's score is stored."""
    if (shares := _shares(results, ceiling)) is not None:
        return statistics.over_seeds(Sample.of(shares, are_scores=True)).data(ceiling)
    means = [one.mean_score for one in results if one.mean_score is not None]
    return Estimate(float(np.mean(means)), None).data() if len(means) == len(results) else None


def _score_difference(ours: Sequence[Played], theirs: Sequence[Played], ceiling: int) -> Any:
    one, other = _shares(ours, ceiling), _shares(theirs, ceiling)
    if one is None or other is None or not isinstance(first := ours[0], Result):
        return None
    return statistics.difference(one, other, first.games_a_match).data(ceiling)


def _task(task: TaskResults) -> dict[str, Any]:
    results = [one for team in task.teams for one in (*team.alone, *team.pairs.values())]
    scored = [(math.ceil(p.scores.max()), p.win_rate > 0) for p in results if p.scores is not None]
    ceiling = score_ceiling(*max(scored, default=(0, False)))
    settings = {team.name: team for team in task.teams if team.is_trained}
    teams = [_team(team, ceiling) for team in task.teams]
    benchmarks = _benchmarks(task.teams)
    leads = "mean_score" if benchmarks or _wins_are_rare(teams) else "win_rate"
    # Which of two comes first is by their wins; the best of many is by the figure that leads.
    ranks_by = leads if len(settings) > _ALL_PAIRS_UP_TO else "win_rate"
    ranked = _pairs({t["name"]: standing(t, ranks_by) for t in teams if t["kind"] == "setting"})
    pairs = [(settings[name], settings[other]) for name, other in ranked]
    leaders = settings.values() if len(settings) <= _ALL_PAIRS_UP_TO else [pairs[0][0]]
    pairs += itertools.product(leaders, [team for team in task.teams if not team.is_trained])
    comparisons = [_comparison(team, other, ceiling) for team, other in pairs]
    return {
        "task": task.name,
        "optimum": task.optimum,
        "leads": leads,
        "teams": teams,
        "comparisons": [row for row in comparisons if row["difference"] or row["improvement"]],
        "benchmarks": benchmarks,
    }


def _benchmarks(teams: list[Team]) -> list[dict[str, Any]]:
    """The JSON of `coop benchmark`, for each group of teams that played the same matches."""
    groups: dict[tuple[bool, int], list[Any]] = {}
    for team in teams:
        if test := team.test("benchmark"):
            stored = team.taken("benchmark")
            counts = summed(one.counts for one in stored)
            played = [one for e in team.entries if e.evaluation for one in e.evaluation.played]
            about = {"team": team.name, "seeds": [origin.name for origin in played]}
            about |= notes([one.model_dump(exclude_none=True) for one in played], counts)
            scores = np.array([one.array() for one in stored])
            groups.setdefault((test["split"] != "test", test["games"]), []).append((about, scores))
    task = make_task(benchmark.ID, {})
    return [benchmark.summary(task, group, practice) for (practice, _), group in groups.items()]


def _wins_are_rare(teams: list[dict[str, Any]]) -> bool:
    """They count as rare wherever a team plays with partners other than itself."""
    settings = [team for team in teams if team["kind"] == "setting"]
    return all(team["mean_score"] for team in teams) and (
        any("strangers" in team or "with_partners" in team.get("curve", ()) for team in teams)
        or max((team["mean"]["value"] for team in settings or teams), default=1) < RARE
    )


def standing(team: Mapping[str, Any], leads: str) -> float:
    """The figure by which a team is ranked."""
    return team["mean" if leads == "win_rate" else leads]["value"]


def _comparison(team: Team, other: Team, ceiling: int) -> dict[str, Any]:
    row, ours, theirs = {"team": team.name, "other": other.name, **_BLANK}, team.alone, other.alone
    one, two = _wins(ours), _wins(theirs)
    if ours[0].deals._replace(games=0) == theirs[0].deals._replace(games=0):
        if one.won is not None and two.won is not None:
            row["difference"] = statistics.difference(one.won, two.won).data()
        row["score_difference"] = _score_difference(ours, theirs, ceiling)
    if (test := team.test("strangers")) and test == other.test("strangers"):
        met, other_met = team.with_strangers, other.with_strangers
        goal = max(_goal(team, ceiling), _goal(other, ceiling))
        row["strangers_difference"] = _score_difference(met, other_met, goal)
        if met[0].match > 1:
            rounds = zip(_rounds(met), _rounds(other_met), strict=True)
            row["strangers_by_round"] = numbered(
                [{"score_difference": _score_difference(*both, goal)} for both in rounds]
            )
    if other.is_trained:
        row["improvement"] = statistics.improvement([(one, two)]).data()
    return row


def _rounds(results: Sequence[Result]) -> list[tuple[Result, ...]]:
    return list(zip(*(one.rounds() for one in results), strict=True))


def _means(results: Sequence[Played], ceiling: int) -> dict[str, Any]:
    win_rate = statistics.over_seeds(_wins(results)).data()
    return {"win_rate": win_rate, "mean_score": _mean_score(results, ceiling)}


def _goal(team: Team, ceiling: int) -> int:
    """The highest score with strangers, which may pass all that were seen in self-play."""
    seen = (one.ceiling for one in team.with_strangers)
    return int(team.entries[0].rule_options.get("goal") or max(ceiling, *seen))


def _team(team: Team, ceiling: int) -> dict[str, Any]:
    first, alone = team.entries[0], team.alone
    wins, (games, seed, split) = _wins(alone), first.played.deals
    spread = statistics.spread(wins)
    figures = {
        "name": team.name,
        "kind": "setting" if team.is_trained else "baseline",
        **{"split": split, "deal_seed": seed, "games": games},
        "mean": statistics.over_seeds(wins).data(),
        "mean_score": _mean_score(alone, ceiling),
        "deal_sd": rounded(math.sqrt(spread.deals)),
    }
    if team.is_trained:
        figures |= {
            "algo": first.about["algo"],
            "iqm": statistics.bootstrap(statistics.interquartile_mean, [wins]).data(),
            "seed_sd": None if spread.seeds is None else rounded(math.sqrt(spread.seeds)),
            "steps": first.about["result"]["steps"],
            "seeds": [entry.about["seed"] for entry in team.entries],
            "members": [entry.member for entry in team.entries],
            "win_rates": rounded(wins.rates),
            "mean_scores": [one.mean_score for one in alone],
            "curve": _curve(team),
        }
    elif first.evaluation and first.evaluation.versions:
        figures["versions"] = first.evaluation.versions
    if team.pairs:
        figures["cross_play"] = _cross_play(team, wins, ceiling)
    if test := team.test("strangers"):
        figures["strangers"] = test | _strangers(team, _goal(team, ceiling))
    return figures


def _strangers(team: Team, goal: int) -> dict[str, Any]:
    results, stored = team.with_strangers, team.taken("strangers")
    shares = [each.share for one in stored for each in one.partners if each.share is not None]
    figures = _means(results, goal) | {
        "mean_scores": rounded([one.mean_score for one in results]),
        "share": rounded(np.mean(shares)) if shares else None,
        "partners": [{"name": one.name, "digest": one.digest} for one in stored[-1].partners],
    }
    if results[0].match > 1:
        figures["by_round"] = numbered([_means(each, goal) for each in _rounds(results)])
    return figures


def _cross_play(team: Team, wins: Any, ceiling: int) -> dict[str, Any]:
    """A setting's seeds with each other, and the gap from each with itself."""
    pairs: dict[Any, Any] = team.pairs
    mixed, gap = statistics.cross_play(wins.won, {pair: one.won for pair, one in pairs.items()})
    figures = {"win_rate": mixed.data(), "gap": gap.data(), "mean_score": None, "score_gap": None}
    if (shares := _shares(team.alone, ceiling)) is not None:
        together = {pair: one.scores / ceiling for pair, one in pairs.items()}
        mixed, gap = statistics.cross_play(shares, together)
        figures |= {"mean_score": mixed.data(ceiling), "score_gap": gap.data(ceiling)}
    return figures


def _curve(team: Team) -> dict[str, Any]:
    """Win rates, with `scores` beside them; and both `with_partners`, if it trained with some."""
    curves = [{row.steps: row for row in entry.curve} for entry in team.entries]
    steps = sorted(set(curves[0]).intersection(*curves))

    def bands(column: str) -> dict[str, Any]:
        values = np.array([[getattr(own[step], column) for step in steps] for own in curves], float)
        ends = {"mean": values.mean(0), "lowest": values.min(0), "highest": values.max(0)}
        return {key: rounded(band) for key, band in ends.items()}

    curve = {"steps": steps, **bands("win_rate"), "scores": bands("mean_score")}
    rows = [own[step] for own in curves for step in steps]
    if rows and not any(None in (row.partners_win_rate, row.partners_mean_score) for row in rows):
        wins, scores = bands("partners_win_rate"), bands("partners_mean_score")
        curve["with_partners"] = wins | {"scores": scores}
    return curve


def _across(tasks: Sequence[TaskResults]) -> dict[str, Any] | None:
    """The settings that ran on every task that has any."""
    each = [{team.name: team for team in task.teams if team.is_trained} for task in tasks]
    if len(each := [settings for settings in each if settings]) < 2:
        return None
    samples = {}
    for name in each[0]:
        namesakes = [settings[name] for settings in each if name in settings]
        if len(namesakes) == len(each) and are_one_method(namesakes):
            samples[name] = [_wins(team.alone) for team in namesakes]
    teams: list[dict[str, Any]] = [
        {
            "name": name,
            "runs": sum(len(sample.rates) for sample in own),
            "mean": statistics.bootstrap(statistics.mean, own).data(),
            "iqm": statistics.bootstrap(statistics.interquartile_mean, own).data(),
        }
        for name, own in samples.items()
    ]
    comparisons = []
    for name, other in _pairs({team["name"]: team["mean"]["value"] for team in teams}):
        chance = statistics.improvement(list(zip(samples[name], samples[other], strict=True)))
        comparisons.append({"team": name, "other": other, **_BLANK, "improvement": chance.data()})
    return {"tasks": len(each), "teams": teams, "comparisons": comparisons} if teams else None


def _pairs(means: dict[str, float]) -> list[tuple[str, str]]:
    """The better of each pair comes first."""
    ranked = sorted(means, key=lambda name: -means[name])
    if len(ranked) > _ALL_PAIRS_UP_TO:
        return [(ranked[0], other) for other in ranked[1:]]
    return list(itertools.combinations(ranked, 2))


def _warnings(tasks: Sequence[TaskResults]) -> list[str]:
    few: dict[int, dict[str, None]] = {}
    found = []
    for task in tasks:
        for team in task.teams:
            if team.is_trained and len(team.entries) < ENOUGH_SEEDS:
                few.setdefault(len(team.entries), {})[team.name] = None
            found += [f"on {task.name}, {sentence}" for sentence in _remarks_on(team)]
            found += [
                f"the runs of {team.name} on {task.name} have not all met the same partners, "
                f"so {name!r} is left out"
                for name in TESTS
                if any(team.taken(name)) and not team.test(name)
            ]
        if len({team.alone[0].deals._replace(games=0) for team in task.teams}) > 1:
            found.append(f"the teams of {task.name} did not all play the same deals")
    for count, names in sorted(few.items()):
        effect = "show only the luck of the deals" if count == 1 else "are rough"
        found.append(
            f"too few seeds ({count}; use {ENOUGH_SEEDS} or more) for {', '.join(names)}: "
            f"the intervals {effect}"
        )
    return found


def _remarks_on(team: Team) -> Iterator[str]:
    """What it counted, and whatever keeps its figures from being those of a like-for-like test."""
    if (stored := team.entries[0].evaluation) is None:
        return
    partners = test.partners if (test := stored.strangers) else []
    counted = {f"{team.name}'s partner {one.name}": one.counts for one in partners}
    for who, counts in {team.name: stored.counts, **counted}.items():
        if counts:
            yield f"{who} counted {', '.join(f'{key}: {n:,}' for key, n in counts.items())}"
    trained_with = team.entries[0].about.get("partners", ())
    if known := [one.name for one in partners if one.name in trained_with]:
        yield f"{team.name} trained with {', '.join(known)}, so that test is not of strangers"
    sets_met = {test.set, *(one.name.casefold().split("@")[0] for one in partners)} if test else ()
    for origin in stored.played:
        agent = origin.model_dump(exclude_none=True)
        is_unlike = origin.trained_with or origin.checkpoint is not None
        if not team.is_trained and (is_unlike or agent.get("built_from") in sets_met):
            yield from origin_in_words(agent)
        if test and test.match > 1 and agent.get("memory") == "game":
            yield (
                f"{team.name} plays matches of {test.match} games with a memory of one game; "
                "to keep it through a match, train it with `partners`"
            )
