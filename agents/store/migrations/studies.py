"""The files of a study's folder, from format 1 on."""

import functools
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coop_envs.core.task import make_task
from coop_envs.guards.files import read_json

from ..study_folder import EVALUATION, digest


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


def _without_code(data: dict[str, Any], path: Path) -> dict[str, Any]:
    """Format 2 hashed a user's code in another way, so what the code was is no longer known."""
    return {key: value for key, value in data.items() if key != "code"}


def adopt_unfinished(workshop: Path, header: Mapping[str, Any]) -> None:
    """If an earlier format left the run of this header unfinished, move it to today's place."""
    for path in workshop.parent.glob("*/run.json") if not workshop.exists() else ():
        about, then = read_json(path), dict(header)
        for part in ("options", "hyperparameters"):
            then[part] = {name: header[part].get(name) for name in about[part]}
        partners = [partner.split(" (")[0].split("@")[0] for partner in then["study"]["partners"]]
        is_of_format_2 = (
            about["format"] == 2
            and all(about.get(key) == value for key, value in then.items() if key != "study")
            and list(dict.fromkeys(one.split("@")[0] for one in about["partners"])) == partners
        )
        if is_of_format_2 or path.parent.name == f"run-{_digest_of_settings(then)}":
            path.parent.rename(workshop)
            return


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
MEMBERSHIP_STEPS = {1: _with_digest, 2: _without_code}
RESULT_STEPS = {1: _with_runs, 2: _without_code}
