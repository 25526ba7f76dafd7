"""Starting an experiment, or going on with one. Once people have begun, it may not change."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from coop_envs.apis.policy import Player
from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal, at
from coop_envs.replay import Replay

from ...catalogue import fingerprint, policy_for, resolve
from ...evaluation.benchmark import PROTOCOL
from ...policies.shipped import newest_versions
from ...policies.sources import source_digest
from ...policies.spec import Kind, join_spec, split_spec
from ...store.folder import locked
from ...store.migrations.experiments import IDLE_SETTINGS, digest_of_format_1
from ...studies.sweep.modules import importable
from ..table import CardTable, secret_seed
from . import database
from .file import FREE_KEYS, Experiment, read_experiment
from .site import ExperimentSite
from .tracks import is_track, track_partner

_ANYONE = "SELECT 1 FROM participants LIMIT 1"


@contextmanager
def running(file: Path, folder: Path) -> Iterator[ExperimentSite]:
    experiment, versions = read_experiment(file), newest_versions()
    begun: dict[str, Any] = {}
    if database.is_experiment(folder):
        with database.opened(folder) as stored:
            versions = stored.about["versions"]
            begun = stored.about["partners"] if stored.rows(_ANYONE) else {}
    elif folder.is_file() or any(not path.name.startswith(".") for path in folder.glob("*")):
        raise Refusal(f"{folder} already exists and is not an experiment's folder; choose another")
    with at(file), importable(file.parent):
        players, partners = _partners(experiment, file.parent, versions, begun)
    about = {"settings": experiment.model_dump(mode="json"), "partners": partners}
    with locked(folder, writer="server"):
        if not database.is_experiment(folder):
            database.create(folder, about | {"versions": versions, "secret": secrets.token_hex(32)})
        with database.opened(folder) as stored, importable(file.parent):
            with stored.snapshot() as then:  # a refused start leaves the file in its format
                changed = next(_changes(then.about, about), None)
            if changed and stored.rows(_ANYONE):
                raise Refusal(
                    f"{file}: {changed} has changed since the experiment in {folder} began; "
                    "put it back, or give another --out"
                )
            with stored.serving():
                stored.describe(about if stored.rows(_ANYONE) else about | {"pictures": True})
                yield ExperimentSite(experiment, players, stored)


def _partners(
    experiment: Experiment, home: Path, versions: Mapping[str, int], begun: Mapping[str, Any]
) -> tuple[dict[str, Player], dict[str, Any]]:
    """The loaded players and their origins, by the names in the file. `begun` are stored ones."""
    task, players, partners = experiment.checked_task(), {}, {}
    keys = {experiment.practice_partner: "practice_partner"}
    keys |= {text: f"partners.{index}" for index, text in enumerate(experiment.partners)}
    for text, key in keys.items():
        with at(key):
            if is_track(text):
                players[text] = track_partner(experiment, text, 0)
                partners[text] = {"spec": text, "fingerprint": f"protocol {PROTOCOL}"}
            else:
                known = begun[text]["spec"] if text in begun else ""
                players[text], partners[text] = _agent(text, known, task, home, versions)
            # One game shows that it can play, and compiles what a participant would wait for.
            trial = Replay(experiment.task, experiment.options, [], secret_seed())
            table = CardTable([players[text]] * task.players, 0, trial)
            table.play_agents()
            table.end()
    return players, partners


def _agent(
    text: str, known: str, task: Task, home: Path, versions: Mapping[str, int]
) -> tuple[Player, dict[str, Any]]:
    """`known` is the spec that was stored for it, if people have begun."""
    idle = IDLE_SETTINGS if known else set()
    spec = _loaded(lambda s: resolve(s, task, home, versions), known or text, home, idle)
    if spec.kind is Kind.IMPORT:  # its settings are the user's own
        idle = set()
    policy = _loaded(
        lambda s: policy_for(resolve(s, task, home, versions), task), spec.text, home, idle
    )
    digest = source_digest(spec.name) if spec.kind is Kind.IMPORT else fingerprint(spec, task)
    return Player(policy, text), {"spec": known or str(spec), "fingerprint": digest}


def _loaded(load: Callable[[str], Any], spec: str, home: Path, idle: set[str]) -> Any:
    """If one of the `idle` settings is all that is refused, the partner plays without it."""
    try:
        return load(spec)
    except Refusal:
        name, settings = split_spec(spec, home)
        for key in idle & settings.keys():
            with suppress(Refusal):
                return load(join_spec(name, {k: v for k, v in settings.items() if k != key}))
        raise


def _changes(then: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    before = Experiment.model_validate(then["settings"]).model_dump(mode="json")
    yield from (
        k for k, value in now["settings"].items() if value != before[k] and k not in FREE_KEYS
    )
    for text, origin in then["partners"].items():
        as_then = origin["fingerprint"] == digest_of_format_1(origin["spec"])
        if not as_then and origin != now["partners"].get(text):
            yield f"partner {text!r}"
