"""What ships in the games' rooms: pretrained teams, sets of partners, and `adaptive`.

A pretrained team's first version is `TEAM.safetensors`, and its next `TEAM.v2.safetensors`. A
team is named after its id, with the number of players if that is not the id's own.

An id's partners are a `partners.json` and the weights that it names. Once released they never
change. See docs/benchmark.md.
"""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from coop_envs.core.game import Game, import_game
from coop_envs.core.task import Task, make_task
from coop_envs.guards.checks import Refusal, at, known_format, one_of, typed_whole, unknown
from coop_envs.guards.files import read_json
from coop_envs.registration import GAME_MODULES

from ..console.models import Stored, checked
from ..rooms import all_games, declared, files_of, part_of, room_of
from ..store import tensors
from .agent import Agent
from .network import load_policy

FORMAT = 1  # of `INDEX`
INDEX = "partners.json"
ADAPTIVE = "adaptive.safetensors"  # version 1; later ones are in the room's module `adaptive`
NEWEST_ADAPTIVE = 2
HELD_OUT = (
    "this partner is held out, so that a score with it shows how an agent does with partners that "
    "it never met. Train and tune with practice@n=all, team@n=all or generated, and meet the "
    "held-out ones in `coop strangers` and `coop benchmark`"
)


def nearest(files: Sequence[Path], task: Task) -> Path:
    """The file that was trained on this task; or else with as many seats, then for this id."""

    def distance(file: Path) -> tuple[bool, int, bool, int]:
        theirs = Task(task.game, _options_of(file))
        changes = task.differences(theirs.options)
        other_seats = theirs.players != task.players
        other_size = theirs.observation_size != task.observation_size
        is_own = file.stem.rstrip("0123456789") == str(task.id).rpartition("-v")[0]
        return bool(changes), other_seats + other_size, not is_own, len(changes)

    return min(files, key=distance)


@functools.cache
def _options_of(file: Path) -> Mapping[str, Any]:
    return tensors.load(file)[1]["options"]


def newest_versions() -> dict[str, int]:
    """What specs without a version mean today. A run or study keeps those that it began with."""
    teams = {team: newest for game in all_games() for team, newest in _teams_of(game).items()}
    return teams | {"adaptive": NEWEST_ADAPTIVE}


def _teams_of(game: Game) -> Counter[str]:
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
        policy = load_policy(file, task, f"pretrained ({team})", seed, sample)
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


class ShippedPartner(Stored):
    name: str  # of its recipe
    kind: Literal["written", "self-play", "biased"]
    habits: dict[str, Any] | None = None  # of a written one; the others have a policy file
    own_score: float
    own_win_rate: float
    best_response_score: float | None = None

    @property
    def reference(self) -> float:
        """The best mean score that is known with this partner."""
        return max(self.own_score, self.best_response_score or 0.0)


class PartnerSets(Stored):
    """The two sets of one id, each under the name of its spec."""

    format: int
    id: str
    version: int
    stranger: list[ShippedPartner]
    practice: list[ShippedPartner]


def sets_for(task: Task, for_training: bool = False) -> PartnerSets:
    """A task may differ from an id's own in what its room allows, and in training skip steps."""
    allowed = declared(task.game, "PARTNERS_ALLOW", ())
    indexes = files_of(task.game, f"partners/*/{INDEX}")
    for index in indexes if for_training or not task.skip_forced else ():
        own = make_task(index.parent.name, {})
        if task.differences(own.options).keys() <= set(allowed):
            return read_sets(index)
    ids = [env_id for env_id in GAME_MODULES if (folder_of(env_id) / INDEX).exists()]
    raise Refusal(
        f"this task has no set of partners; there is one for each of {', '.join(ids)}, "
        "with two players and the id's own options"
    )


def folder_of(env_id: str) -> Path:
    return room_of(import_game(GAME_MODULES[env_id])) / "partners" / env_id


@functools.cache
def read_sets(path: Path) -> PartnerSets:
    data = read_json(path)
    with at(path):
        known_format(data, FORMAT)
        return checked(PartnerSets, data)


def load_partner(spec: str, task: Task, seed: int = 0, threads: int = 1, n: Any = None) -> Agent:
    """Partner number `n` of the set `spec`, which is "stranger" or "practice"."""
    sets = sets_for(task, for_training=True)
    partner: ShippedPartner = _numbered(spec, getattr(sets, spec), n)
    if partner.habits is not None:
        codes = part_of(task.game, "codes")
        agent = codes.Written(task, codes.Habits(**partner.habits))
    else:
        agent = _from_file(sets, f"{partner.name}.safetensors", task)
    agent.note(shipped_version=sets.version, is_held_out=spec == "stranger")
    return agent


def _numbered(name: str, entries: Sequence[Any], n: Any) -> Any:
    if n is None:
        raise Refusal(f"{name} needs a number: {name}@n=0 to {name}@n={len(entries) - 1}")
    with at(name):
        return entries[typed_whole("n", n, 0, len(entries) - 1)]


def team_files(task: Task, held_out: bool = False) -> list[Path]:
    """The benchmark's self-play teams."""
    folder = folder_of(sets_for(task, for_training=True).id)
    if files := sorted(
        folder.glob(f"{'held-out' if held_out else 'practice'}-teams/*.safetensors")
    ):
        return files
    raise Refusal(f"{folder.name} has no teams of the benchmark, which is played with words")


def load_team(
    task: Task, seed: int = 0, threads: int = 1, n: Any = None, held_out: bool = False
) -> Agent:
    file = _numbered("team", team_files(task, held_out), n)
    agent = _from_file(sets_for(task, for_training=True), f"{file.parent.name}/{file.name}", task)
    agent.note(is_held_out=held_out)
    return agent


def listener_files(task: Task, control: str | None = None) -> list[Path]:
    """One for each seed."""
    if files := files_of(task.game, f"listener/{'gru' if control == 'gru' else 'seed'}*.onnx"):
        return files
    raise Refusal(f"listener plays only Follow the Leader, not {task.game.name}")


def load_listener(
    task: Task, seed: int, threads: int, n: Any = 0, sample: Any = False, control: Any = None
) -> Agent:
    """Its controls have a "gru" in place of the slots, or a memory "wiped" between games."""
    file = _numbered("listener", listener_files(task, control), n)
    with at("listener"):
        is_wiped = control is not None and one_of("control", control, ("gru", "wiped")) == "wiped"
    if (task.players, task.rule_options["words"]) != (2, 6):
        raise Refusal("listener plays only with two players and six words")
    # Options that only garble or rename words, or fix the leader, need no warning.
    allowed = declared(task.game, "PARTNERS_ALLOW", ())
    usual = Task(task.game, {k: v for k, v in task.options.items() if k not in allowed})
    changed = {"match": 1} if is_wiped else {}
    agent: Agent = load_policy(file, usual, "listener", seed, sample, **changed).for_task(task)
    agent.note(shipped_version=1)
    return agent


def load_pupil(task: Task, seed: int, threads: int) -> Agent:
    listener: Any = load_listener(task, seed, threads)
    pupil = load_from_room("pupil", "Pupil", task, listener.weights, match=listener.match)
    pupil.note(shipped_version=1, trained_with=listener.origin.trained_with)
    return pupil


def load_from_room(module: str, kind: str, task: Task, *given: Any, **settings: Any) -> Agent:
    """An agent that only some games have: the class `kind`, in this module of the game's room."""
    if (found := part_of(task.game, module)) is None:
        raise Refusal(f"{kind.lower()} plays only Follow the Leader, not {task.game.name}")
    return getattr(found, kind)(task, *given, **settings)


def pin_adaptive(
    task: Task, settings: dict[str, Any], versions: Mapping[str, int]
) -> dict[str, Any]:
    """The version that `adaptive` with these settings stands for."""
    version = settings.get("version", versions.get("adaptive", NEWEST_ADAPTIVE))
    with at("adaptive"):
        return {"version": typed_whole("version", version, 1, NEWEST_ADAPTIVE)}


def load_adaptive(task: Task, seed: int, threads: int, version: int, **settings: Any) -> Agent:
    module = part_of(task.game, "adaptive")
    if version > 1 and module is not None:
        agent = module.Adaptive(task, seed, threads, **settings)
    elif version == 1 and settings:
        raise Refusal(f"adaptive@version=1 has no setting {', '.join(settings)}")
    else:
        with at("adaptive"):
            sets = sets_for(task, for_training=True)
        agent = _from_file(sets, ADAPTIVE, task)
    agent.note(shipped_version=version, built_from="practice")
    return agent


def _from_file(sets: PartnerSets, file: str, task: Task) -> Agent:
    """It was trained under the id's own options. Those that are allowed too need no warning."""
    as_trained = make_task(sets.id, {"observation_dtype": task.observation_dtype})
    return load_policy(folder_of(sets.id) / file, as_trained, file).for_task(task)
