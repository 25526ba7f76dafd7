"""One stored run or baseline, as a report needs it."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coop_envs.core.task import make_task
from coop_envs.guards.checks import at

from ...console.models import checked
from ...deals import Deals
from ...evaluation.play import evaluate
from ...evaluation.result import Result
from ...learners.registry import LEARNERS, with_implied
from ...policies.registry import AGENTS
from ...policies.spec import split_spec
from ...store.curve import CurveRow
from ...store.run import ABOUT, Run
from ...store.study_folder import EVALUATION, task_name
from ..stored import Evaluation, Membership, StoredGames, Totals, evaluation_of, read


@dataclasses.dataclass
class Entry:
    path: Path
    id: str
    rule_options: dict[str, Any]
    task: str
    name: str | None  # None for a run outside any study
    recipe: dict[str, Any]  # all that it has in common with its other seeds
    played: Result | Totals
    evaluation: Evaluation | None = None
    run: Run | None = None
    curve: Sequence[CurveRow] = ()
    digest: str | None = None  # by which its study's results name it
    inputs: Any = None  # digests of the partners and the start that its recipe names
    code: Any = None  # digests of its learner, if they were recorded
    is_known: bool = True  # whether its learner, partners and start are built in or have digests
    about: dict[str, Any] = dataclasses.field(default_factory=dict)  # a run's `run.json`
    version: Any = None  # of the package that trained it
    member: int = 0
    ancestor: int | None = None

    @property
    def folder(self) -> Path:
        return self.run.folder if self.run else self.path


def baseline_entry(path: Path) -> Entry:
    stored = read(Evaluation, path)
    rules = make_task(stored.id, stored.options).rule_options
    recipe = stored.options | {"agents": stored.agents, "versions": stored.versions}
    names = stored.task, stored.name
    return Entry(path, stored.id, rules, *names, recipe, stored.alone(), stored, code=stored.code)


def run_entry(run: Run, place: Membership | None, notes: list[str]) -> Entry:
    """A study's run counts with its evaluation; any other, with its own validation."""
    about = with_implied(run.about)
    rules = make_task(about["id"], about["options"]).rule_options
    result = about["result"]
    played = Totals(Deals(result["games"], 0, "validation"), run.win_rate, result["mean_score"])
    # A user's hyperparameter may have the name of an option, and neither may hide the other.
    options = {
        f"option {name}" if name in about["hyperparameters"] else name: value
        for name, value in about["options"].items()
    }
    recipe = options | about["hyperparameters"] | {key: about[key] for key in ("partners", "init")}
    if about["match"] > 1:
        recipe["match"] = about["match"]
    task = task_name(about["id"], rules)
    entry = Entry(run.own_folder, about["id"], rules, task, None, recipe, played, run=run)
    entry.curve, entry.about = run.curve(), run.about
    entry.member, entry.ancestor = run.member, run.ancestor
    versions, digests = about.get("versions"), about["fingerprints"]
    entry.version = versions.get("coop-envs") if isinstance(versions, dict) else None
    if place is None:
        entry.inputs = [digests["init"], digests["partners"], about["partner_specs"]]
        entry.is_known = _is_known(run)
        entry.code = digests["algo"] if entry.is_known else None
        return entry
    entry.task, entry.name, recipe["partners"] = place.task, place.setting, place.partners
    entry.digest, entry.code = place.digest, digests["algo"] and [digests["algo"], place.code]
    entry.is_known = bool(entry.code) or about["algo"] in LEARNERS
    if stored := evaluation_of(run, place):
        entry.evaluation, entry.played = stored, stored.alone()
    elif (path := run.own_folder / EVALUATION).exists():
        notes.append(f"{path} is of another run, and is left out")
    return entry


def _is_known(run: Run) -> bool:
    about, digests = run.about, run.about["fingerprints"]
    partners = zip(digests["partners"], about["partner_specs"], strict=False)
    return bool(
        (digests["algo"] or about["algo"] in LEARNERS)
        and (digests["init"] or about["init"] is None)
        and all(digest or split_spec(spec)[0].casefold() in AGENTS for digest, spec in partners)
    )


def played_on(deals: Deals, entry: Entry) -> Result | Totals:
    """Play a run now. One that cannot be loaded played the test deals while its policy lived."""
    if test := entry.about.get("test"):
        with at(f"{entry.path / ABOUT}: damaged: test"):
            stored = checked(StoredGames, test)
        deals = Deals(stored.games, test["seed"], test["split"])
        return Totals(deals, stored.wins / stored.games, stored.mean_score, stored.arrays()[0])
    return evaluate(entry.id, entry.run, *deals, **entry.rule_options)
