"""The files of a study's folder, from format 1 on."""

import functools
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from coop_envs.core.task import make_task, stored_options
from coop_envs.guards.files import read_json, write_json

from ..study_folder import EVALUATION, digest, file_name
from .runs import is_wordless, unshuffled


@functools.cache
def _first_release() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("first_release.toml").read_text("utf-8"))


def _with_defaults(index: dict[str, Any], path: Path) -> dict[str, Any]:
    """The earliest folders recorded neither defaults nor versions, and none that of `adaptive`."""
    release = _first_release()
    defaults: dict[str, Any] = {}
    for game in release["games"]:
        hyperparameters = release["hyperparameters"] | game["hyperparameters"]
        ppo = {"options": release["options"], "hyperparameters": hyperparameters}
        defaults |= {env_id: {"algo": "ppo", "learners": {"ppo": ppo}} for env_id in game["ids"]}
    versions = dict.fromkeys(release["shipped"], 1) | index.get("pretrained", {})
    return {"defaults": defaults, **index, "versions": versions}


def _with_digest(membership: dict[str, Any], folder: Path) -> dict[str, Any]:
    return membership | {"digest": _digest_of_settings(read_json(folder / "run.json"))}


def _with_runs(result: dict[str, Any], path: Path) -> dict[str, Any]:
    """A pairing named its runs as "path (digest)". An evaluation was written with its run."""
    if "seatings" in result:
        return result | {"runs": [agent.split("(")[-1].rstrip(")") for agent in result["agents"]]}
    if path.name == EVALUATION and "agents" not in result:
        about = read_json(path.with_name("run.json"))
        if "study" in about:
            about["study"] |= {"task": result["task"], "setting": result["name"]}
            return result | {"runs": [_digest_of_settings(about)]}
    return result


def _from_2(data: dict[str, Any], about: dict[str, Any]) -> dict[str, Any]:
    """Format 2 hashed a user's code in another way, so what the code was is no longer known.

    Names lose what is now refused. The digests by which results name their runs stay.
    """
    data = {key: value for key, value in data.items() if key != "code"}
    if not is_wordless(about):
        return data
    task = re.sub(r" (word_noise|shuffle_words)=\S+", "", data["task"])
    old_folder, folder = f"^{re.escape(file_name(data['task']))}/", f"{file_name(task)}/"
    for key in data.keys() & {"partners", "agents"}:
        data[key] = [re.sub(old_folder, folder, name) for name in unshuffled(data[key], about)]
    return data | {"task": task}


def adopt_unfinished(
    workshop: Path, header: dict[str, Any], partners: list[str], imports: Collection[str]
) -> None:
    """If an earlier format left the run of this header unfinished, move it to today's place.

    `partners` has today's name for each one of its pool, and `imports` names the user's code.
    """
    for path in workshop.parent.glob("*/run.json") if not workshop.exists() else ():
        about, then = read_json(path), dict(header)
        # Without what was added since. All of a user's learner's hyperparameters are the user's.
        for part in ("options",) if ":" in header["algo"] else ("options", "hyperparameters"):
            then[part] = {name: header[part].get(name) for name in about[part]}
        if about["format"] == 2 and (
            path.parent.name == digest([then, _code_of(about, partners, imports)])
            or _is_alike(about, then | {"options": header["options"]}, partners, imports)
        ):
            write_json(path, about | {"partners": partners})  # `h:low` was stored as `low`
        elif path.parent.name != f"run-{_digest_of_settings(then)}":
            continue
        path.parent.rename(workshop)
        return


def _code_of(about: Any, partners: list[str], imports: Collection[str]) -> dict[str, str]:
    """Format 2's hashes of a user's functions, which were part of a folder's name."""
    names = [about["algo"], *(name.partition("@")[0] for name in partners)]
    hashes = [about["fingerprints"]["algo"], *about["fingerprints"]["partners"]]
    return {name: own for name, own in zip(names, hashes, strict=False) if own and name in imports}


def _is_alike(about: Any, header: Any, partners: list[str], imports: Collection[str]) -> bool:
    """Where the folder's name held what the run did not record, all else must be the same."""
    now = about | {"options": stored_options(about["id"], about["options"])}
    return (
        (is_wordless(about) or any(name.partition("@")[0] in imports for name in partners))
        and all(now.get(key) == value for key, value in header.items() if key != "study")
        and unshuffled(about["partners"], about) == partners
    )


def _digest_of_settings(about: Mapping[str, Any]) -> str:
    """How format 1 knew a run. What the first release lacked counted only if it was changed."""
    games = [game for game in _first_release()["games"] if about["id"] in game["ids"]]
    first_options = games[0]["option_names"] if games else ()
    usual = make_task(about["id"], {}).options
    header = {key: about[key] for key in ("id", "algo", "seed", "study") if key in about}
    header["threads"] = about.get("threads", 1)
    header["options"] = {
        name: value
        for name, value in about["options"].items()
        if name in first_options or value != usual.get(name)
    }
    header["hyperparameters"] = dict(about["hyperparameters"])
    if header.get("algo") == "rmappo" and not about["hyperparameters"].get("recalls_action", True):
        del header["hyperparameters"]["recalls_action"]
    if header.get("algo") == "ppo":
        del header["algo"]
    return digest(header)


INDEX_STEPS = {1: _with_defaults, 2: lambda index, path: index}
MEMBERSHIP_STEPS = {1: _with_digest, 2: lambda own, run: _from_2(own, read_json(run / "run.json"))}
RESULT_STEPS = {1: _with_runs, 2: lambda result, path: _from_2(result, result)}
