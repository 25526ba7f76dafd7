"""Starting an experiment, or going on with one. Once people have begun, it may not change."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coop_envs.apis.policy import Player
from coop_envs.guards.checks import Refusal, at
from coop_envs.replay import Replay

from ...catalogue import fingerprint, newest_versions, policy_for, resolve
from ...policies.sources import source_digest
from ...policies.spec import Kind
from ...store.folder import locked
from ...studies.sweep.modules import importable
from ..table import CardTable, secret_seed
from . import database
from .file import FREE_KEYS, Experiment, read_experiment
from .site import ExperimentSite


@contextmanager
def running(file: Path, folder: Path) -> Iterator[ExperimentSite]:
    experiment, versions = read_experiment(file), newest_versions()
    if database.is_experiment(folder):
        with database.opened(folder) as stored:
            versions = stored.about["versions"]
    elif folder.is_file() or any(not path.name.startswith(".") for path in folder.glob("*")):
        raise Refusal(f"{folder} already exists and is not an experiment's folder; choose another")
    with at(file), importable(file.parent):
        players, partners = _partners(experiment, file.parent, versions)
    about = {"settings": experiment.model_dump(mode="json"), "partners": partners}
    with locked(folder, writer="server"):
        if not database.is_experiment(folder):
            database.create(folder, about | {"versions": versions, "secret": secrets.token_hex(32)})
        with database.opened(folder) as stored, stored.serving(), importable(file.parent):
            changed = next(_changes(stored.about, about), None)
            if changed and stored.rows("SELECT 1 FROM participants LIMIT 1"):
                raise Refusal(
                    f"{file}: {changed} has changed since the experiment in {folder} began; "
                    "put it back, or give another --out"
                )
            stored.describe(about)
            yield ExperimentSite(experiment, players, stored)


def _partners(
    experiment: Experiment, home: Path, versions: Mapping[str, int]
) -> tuple[dict[str, Player], dict[str, Any]]:
    """The loaded players and their origins, both by the specs in the file."""
    task, players, partners = experiment.checked_task(), {}, {}
    keys = {experiment.practice_partner: "practice_partner"}
    keys |= {text: f"partners.{index}" for index, text in enumerate(experiment.partners)}
    for text, key in keys.items():
        with at(key):
            spec = resolve(text, task, home, versions)
            players[text] = Player(policy_for(spec, task), text)
            digest = (
                source_digest(spec.name) if spec.kind is Kind.IMPORT else fingerprint(spec, task)
            )
            partners[text] = {"spec": str(spec), "fingerprint": digest}
            # One game shows that it can play, and compiles what a participant would wait for.
            trial = Replay(experiment.task, experiment.options, [], secret_seed())
            table = CardTable([players[text]] * task.players, 0, trial)
            table.play_agents()
            table.match.end()
    return players, partners


def _changes(then: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    before = Experiment.model_validate(then["settings"]).model_dump(mode="json")
    yield from (
        k for k, value in now["settings"].items() if value != before[k] and k not in FREE_KEYS
    )
    for text, origin in then["partners"].items():
        known = {key: value for key, value in origin.items() if value is not None}
        if not known.items() <= now["partners"].get(text, {}).items():
            yield f"partner {text!r}"
