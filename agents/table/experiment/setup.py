"""Starting an experiment, or going on with one: once people have begun, only as it was."""

import hashlib
import importlib
import inspect
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coop_envs.apis.policy import Player
from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal, at
from coop_envs.replay import Replay

from ...catalogue import fingerprint, newest_versions, policy_for, resolve
from ...policies.spec import Kind, Spec
from ...store.folder import locked
from ...studies.sweep.modules import importable
from ..table import Table, secret_seed
from . import database
from .file import FREE_KEYS, Experiment, read_experiment
from .site import Site


@contextmanager
def running(file: Path, folder: Path) -> Iterator[Site]:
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
        with database.opened(folder) as stored:
            changed = _changes(stored.about, about)
            if changed and stored.rows("SELECT 1 FROM participants LIMIT 1"):
                raise Refusal(
                    f"{file}: {changed[0]} has changed since the experiment in {folder} began; "
                    "put it back, or give another --out"
                )
            stored.describe(about)
            with stored.serving(), importable(file.parent):
                yield Site(experiment, players, stored)


def _partners(
    experiment: Experiment, home: Path, versions: Mapping[str, int]
) -> tuple[dict[str, Player], dict[str, Any]]:
    """By the spec as it was typed: each loaded, and what it stands for today."""
    task, players, partners = experiment.checked_task(), {}, {}
    keys = {experiment.practice_partner: "practice_partner"}
    keys |= {text: f"partners.{index}" for index, text in enumerate(experiment.partners)}
    for text, key in keys.items():
        with at(key):
            spec = resolve(text, task, home, versions)
            players[text] = Player(policy_for(spec, task), text)
            partners[text] = {"spec": str(spec), "fingerprint": _fingerprint(spec, task)}
            # One game shows that it can play, and compiles what a participant would wait for.
            trial = Replay(experiment.task, experiment.options, [], secret_seed())
            Table([players[text]] * task.players, 0, trial).play_agents()
    return players, partners


def _fingerprint(spec: Spec, task: Task) -> str | None:
    """Of a partner's weights or, for a user's own policy, of its module."""
    if spec.kind is not Kind.IMPORT:
        return fingerprint(spec, task)
    module = importlib.import_module(spec.name.partition(":")[0])
    return hashlib.sha256(Path(inspect.getfile(module)).read_bytes()).hexdigest()


def _changes(then: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    before = Experiment.model_validate(then["settings"]).model_dump(mode="json")
    keys = [key for key, value in now["settings"].items() if value != before[key]]
    specs = [text for text, it in now["partners"].items() if it != then["partners"].get(text)]
    return [key for key in keys if key not in FREE_KEYS] + [f"partner {text!r}" for text in specs]
