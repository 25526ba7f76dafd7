"""Which results belong together: runs that are known to be alike, and their own cross-play."""

import dataclasses
import functools
import itertools
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...evaluation.result import Result
from ...store.study_folder import MEMBERS_PAIRING, named
from ..stored import Pairing, Totals, read
from .entries import Entry


@dataclasses.dataclass
class Team:
    """A baseline, or runs that differ in nothing but their seed and member."""

    name: str
    entries: list[Entry]
    pairs: dict[tuple[int, int], Result] = dataclasses.field(default_factory=dict)  # by place

    @property
    def is_trained(self) -> bool:
        return self.entries[0].run is not None

    @property
    def alone(self) -> list[Result | Totals]:
        """The games of each run with itself."""
        return [entry.played for entry in self.entries]

    def taken(self, name: str) -> list[Any]:
        """Each run's result of one of the `TESTS`, or `None`."""
        return [entry.evaluation and getattr(entry.evaluation, name) for entry in self.entries]

    def test(self, name: str) -> Any:
        """Its partners and deals, if all the runs have taken the same test."""
        tests = [stored and stored.test for stored in self.taken(name)]
        return tests[0] if all(test == tests[0] for test in tests) else None

    @functools.cached_property
    def with_strangers(self) -> list[Result]:
        return [entry.evaluation.with_strangers() for entry in self.entries if entry.evaluation]


def teams_of(entries: list[Entry], notes: list[str], pool_unknown: bool) -> dict[str, Team]:
    """The entries of one task, by the names of their teams."""
    teams: dict[str, Team] = {}
    for name, alike in _grouped(entries, notes, pool_unknown):
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        unique = next(one for one in itertools.chain([name], numbered) if one not in teams)
        teams[unique] = Team(unique, alike, _pairs(alike, notes))
        if unique != name:
            first = teams[name].entries[0]
            why = f"has other settings, code, partners or deals than {first.path}"
            if not (alike[0].is_known and first.is_known):
                why = f"is not known to be like {first.path} (if it is, pass --alike)"
            if alike[0].ancestor is not None and alike[0].ancestor == first.ancestor:
                why = f"began as a copy of the same team as {first.path}, and is not another seed"
            notes.append(f"{alike[0].path} {why}, so is listed apart as {unique!r}")
    return teams


def are_one_method(teams: list[Team]) -> bool:
    """Whether settings on several tasks are of one study, or else of one known learner."""
    firsts = [team.entries[0] for team in teams]
    studies = {entry.digest and entry.folder.parent.parent.parent for entry in firsts}
    learners = {(entry.about["algo"], entry.about["fingerprints"]["algo"]) for entry in firsts}
    is_one_study = len(studies) == 1 and None not in studies
    return is_one_study or (len(learners) == 1 and all(entry.is_known for entry in firsts))


def _grouped(
    entries: list[Entry], notes: list[str], pool_unknown: bool
) -> list[tuple[str, list[Entry]]]:
    """A run that did not record its code counts as having that of the other runs of its setting.

    Failing that, a built-in learner is known by the package's version.
    """

    def recipe(entry: Entry) -> str:
        alike = [entry.about.get("algo"), entry.recipe, entry.played.deals, entry.inputs]
        return json.dumps(alike, sort_keys=True)

    def scope(entry: Entry) -> str:
        return "" if pool_unknown else str(entry.folder.parent if entry.digest else entry.folder)

    codes = {(recipe(entry), scope(entry)): entry.code for entry in entries if entry.code}
    groups: dict[tuple[str, str], dict[tuple[int, int], Entry]] = {}
    for entry, name in zip(entries, _names(entries), strict=True):
        code = entry.code or codes.get((recipe(entry), scope(entry)))
        if code and not (entry.is_known or pool_unknown or entry.member):
            notes.append(f"{entry.path} is of unknown code, but is pooled with its setting's runs")
        if not code and not pool_unknown:
            code = entry.version if entry.is_known else scope(entry)
        key = json.dumps([recipe(entry), code], sort_keys=True)
        seed = entry.about.get("seed", 0), entry.member
        if (first := groups.setdefault((name, key), {}).setdefault(seed, entry)) is not entry:
            notes.append(f"{entry.path} repeats {first.path}, and is left out")
    return [
        (name, alike)
        for (name, _), own in groups.items()
        for alike in _without_copies([own[seed] for seed in sorted(own)])
    ]


def _without_copies(entries: list[Entry]) -> list[list[Entry]]:
    """In as few lists as it takes, of which none has two that began as copies of one team."""
    copies: Counter[int | None] = Counter()
    lists: dict[int, list[Entry]] = {}
    for entry in entries:
        lists.setdefault(copies[entry.ancestor], []).append(entry)
        copies[entry.ancestor] += entry.ancestor is not None
    return list(lists.values())


def _names(entries: list[Entry]) -> Iterable[str]:
    """Runs outside a study are named after their learner and the settings that differ."""
    first: dict[str, Entry] = {}
    varied: dict[str, set[str]] = {}
    for entry in entries:
        if entry.name is None:
            ours, theirs = entry.recipe, first.setdefault(entry.about["algo"], entry).recipe
            other = {key for key in ours | theirs if ours.get(key) != theirs.get(key)}
            varied.setdefault(entry.about["algo"], set()).update(other)
    for entry in entries:
        shown = entry.recipe | {"partners": len(entry.recipe.get("partners", ())) or None}
        keys = varied.get(algo := entry.about.get("algo", ""), ())
        settings = {key: shown[key] for key in keys if shown.get(key) not in (None, [])}
        yield entry.name or named(algo, settings)


def _pairs(entries: list[Entry], notes: list[str]) -> dict[tuple[int, int], Result]:
    """The cross-play of every two of these, or none if some are missing."""
    if not all(entry.digest and entry.evaluation for entry in entries):
        return {}
    places: dict[Any, int] = {(entry.digest, entry.member): n for n, entry in enumerate(entries)}
    runs: dict[Any, Any] = {entry.digest: entry.run for entry in entries if entry.member == 0}
    setting = entries[0].folder.parent
    pairs: dict[tuple[int, int], Result] = {}
    within = [run.folder / MEMBERS_PAIRING for run in runs.values()]
    for path in [*sorted(setting.glob("crossplay/[!.]*.json")), *filter(Path.exists, within)]:
        stored = read(Pairing, path)
        played = stored.results()
        if (
            all(team in places for pair in played for team in pair)
            and stored.deals == entries[0].played.deals
            and stored.is_of([runs[digest] for digest in stored.runs])
        ):
            pairs |= {(places[one], places[other]): both for (one, other), both in played.items()}
        else:
            notes.append(f"{path} is of other runs or deals, and is left out")
    if 0 < len(pairs) < (wanted := len(entries) * (len(entries) - 1) // 2):
        notes.append(
            f"{setting} has the cross-play of only {len(pairs)} of its {wanted} pairs of seeds, "
            "so that is left out"
        )
        return {}
    return pairs
