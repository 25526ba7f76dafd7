"""The networks that ship in the games' rooms, and which of them suits a task.

A pretrained team's first version is `TEAM.safetensors`, and its next `TEAM.v2.safetensors`. A
team is named after its id, with the number of players if that is not the id's own.
"""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal, at, typed_whole, unknown

from ..rooms import all_games, declared, files_of, room_of
from ..store import tensors
from .agent import Agent
from .network import load_policy


def nearest(files: Sequence[Path], task: Task) -> Path:
    """The one that was trained on this very task; or else with these seats, and for this id."""

    def distance(file: Path) -> tuple[bool, int, bool, int]:
        theirs = Task(task.game, _options_of(file))
        changes = task.differences(theirs.options)
        unmet = (theirs.players != task.players) + (
            theirs.observation_size != task.observation_size
        )
        is_own = file.stem.rstrip("0123456789") == str(task.id).rpartition("-v")[0]
        return bool(changes), unmet, not is_own, len(changes)

    return min(files, key=distance)


@functools.cache
def _options_of(file: Path) -> Mapping[str, Any]:
    options: Mapping[str, Any] = tensors.load(file)[1]["options"]
    return options


def newest_teams() -> dict[str, int]:
    """For each pretrained team of any game, its newest version."""
    return {team: newest for game in all_games() for team, newest in _teams_of(game).items()}


def _teams_of(game: Any) -> Counter[str]:
    files = files_of(game, "pretrained/*.safetensors")
    return Counter(file.name.partition(".")[0] for file in files)


def team_file(task: Task, team: str, version: int = 1) -> Path:
    name = team if version == 1 else f"{team}.v{version}"
    return room_of(task.game) / "pretrained" / f"{name}.safetensors"


def pin_team(task: Task, settings: dict[str, Any], versions: Mapping[str, int]) -> dict[str, Any]:
    """The team and the version that `pretrained` with these settings stands for."""
    teams = _teams_of(task.game)
    if (typed := settings.get("team")) is None:
        team = _usual_team(task, list(teams))
    elif (team := {name.casefold(): name for name in teams}.get(str(typed), "")) == "":
        raise Refusal(f"pretrained: {unknown('team', typed, teams)}")
    version = settings.get("version")
    with at(f"pretrained ({team})"):
        if version is None:
            version = versions.get(team, teams[team])
        if (version := typed_whole("version", version, 1)) > teams[team]:
            raise Refusal(f"there is no version {version}; this team's newest is {teams[team]}")
    return {"team": team, "version": version}


def _usual_team(task: Task, teams: list[str]) -> str:
    can_play = declared(task.game, "can_play", lambda trained_on, options: True)
    files = [team_file(task, team) for team in teams]
    able = [file for file in files if can_play(_options_of(file), task.rule_options)]
    if not able:
        raise Refusal(f"no pretrained team ships that can play this task of {task.game.name}")
    return nearest(able, task).stem


def load_pretrained(
    task: Task, seed: int, threads: int, team: str, version: int, sample: Any = False
) -> Agent:
    def load(version: int) -> Agent:
        file = team_file(task, team, version)
        policy: Agent = load_policy(file, task, f"pretrained ({team})", seed, sample)
        policy.note(shipped_team=team, shipped_version=version)
        return policy

    try:
        return load(version)
    except Refusal as refusal:
        if version == 1:
            raise
        load(1)  # so that a mistake in the settings is not blamed on the version
        works = "pretrained@version=1" + ("@sample=true" if sample else "")
        raise Refusal(f"{refusal}. That is version {version}; {works} can play this") from None
