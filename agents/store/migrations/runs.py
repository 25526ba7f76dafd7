"""`run.json` and policy files of earlier releases."""

import re
from pathlib import Path
from typing import Any

from coop_envs.core.task import make_task, stored_options

from ...rooms import files_of
from .. import tensors


def _run_from_1(about: dict[str, Any]) -> dict[str, Any]:
    """Such a run has one member, and does not say what weights and code it began with."""
    partners = about["partners"]
    lacking = {"algo": "ppo", "init": None, "threads": 1, "has_weights": True, "result": None}
    kept = {key: value for key, value in about.items() if key != "pretrained_version"}
    added = {
        "match": 1,
        "partner_specs": [_as_it_played(partner, about) for partner in partners],
        "fingerprints": {"algo": None, "init": None, "partners": [None] * len(partners)},
        "other_members": [],
    }
    return lacking | kept | added


def _run_from_2(about: dict[str, Any]) -> dict[str, Any]:
    """Its digests of code were made by another rule, so they are unknown. Those of weights hold.

    With `init`, all of its members began as copies of one team.
    """
    copies = min(about["hyperparameters"].get("members", 1), 1024) if about["init"] else 0
    digests = about["fingerprints"]
    pairs = zip(digests["partners"], about["partner_specs"], strict=False)
    partners = [None if _names_code(spec) else digest for digest, spec in pairs]
    known = digests | {"algo": None, "partners": partners}
    names = {key: unshuffled(about[key], about) for key in ("partners", "partner_specs")}
    return about | names | {"fingerprints": known, "ancestors": [0] * copies, "curve_games": 500}


def is_wordless(about: dict[str, Any]) -> bool:
    """Noise and shuffling did nothing to fewer than two words, and are now refused there."""
    return about["options"].get("words") in (0, 1)


def unshuffled(specs: list[str], about: dict[str, Any]) -> list[str]:
    return (
        [re.sub("(?i)@words=shuffled", "", one) for one in specs] if is_wordless(about) else specs
    )


def _names_code(spec: str) -> bool:
    """A function was named as `package.module:name`, or by its bare name."""
    is_bare = spec.isidentifier() and not Path(spec, "run.json").exists()
    return is_bare or re.fullmatch(r"[\w.]+:[\w.]+(@.*)?", spec) is not None


def _as_it_played(spec: str, about: dict[str, Any]) -> str:
    """A partner's spec, with the team and version that 0.1.0 chose for it."""
    name, _, settings = "".join(spec.casefold().split()).partition("@")
    if name == "adaptive":
        return f"{spec}@version=1"
    if name != "pretrained":
        return spec
    if "version=" not in settings:
        is_sampling = re.search('sample="?true', settings)
        spec += f"@version={1 if is_sampling else about.get('pretrained_version', 1)}"
    task, distances = make_task(about["id"], stored_options(about["id"], about["options"])), {}
    for file in files_of(task.game, "pretrained/*.safetensors"):
        header = tensors.load(file)[1]
        if header["format"] == 1 and "." not in file.stem:  # a team of then, in its first version
            changes = task.differences(header["options"])
            distances[file.stem] = len(changes.keys() & {"players", "hidden_hands"}), len(changes)
    return f"{spec}@team={min(distances, key=distances.__getitem__)}"


def _policy_from_1(header: dict[str, Any]) -> dict[str, Any]:
    of_memory = {"skip_forced": False} if header.get("kind") == "recurrent" else {}
    return {"kind": "feedforward"} | header | of_memory


RUN_STEPS = {1: _run_from_1, 2: _run_from_2}
POLICY_STEPS = {1: _policy_from_1}
