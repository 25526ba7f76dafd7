"""What `run.json` holds."""

import copy
import functools
import math
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from coop_envs.core.task import make_task, stored_options
from coop_envs.guards.checks import Refusal, at
from coop_envs.guards.files import read_json

from ..console.models import Stored, checked
from .migrations import migrated
from .migrations.runs import RUN_STEPS

FORMAT = 3
MAX_STEPS = 10**12
MAX_MEMBERS = 4096
_LARGE = 2**15  # bytes

Share = Annotated[float, Field(ge=0, le=1)]
Steps = Annotated[int, Field(ge=0, le=2 * MAX_STEPS)]  # rounding up to a rollout may pass the limit
Games = Annotated[int, Field(ge=1, le=10**9)]
Score = Annotated[float, Field(ge=np.iinfo(np.int8).min, le=np.iinfo(np.int8).max)]
Interval = Annotated[list[Share], Field(min_length=2, max_length=2)]


class Ending(Stored):
    """The trained policy on validation deals. A report needs only the first three keys."""

    steps: Steps
    games: Games
    win_rate: Share
    wins: int | None = None
    ci95: Interval | None = None
    mean_score: Score | None = None

    @model_validator(mode="after")
    def _figures_agree(self) -> Self:
        wins = self.wins
        if wins is not None and not (
            0 <= wins <= self.games and math.isclose(self.win_rate, wins / self.games)
        ):
            raise Refusal("'win_rate' does not agree with 'wins' and 'games'")
        if self.ci95 and not self.ci95[0] - 1e-9 <= self.win_rate <= self.ci95[1] + 1e-9:
            raise Refusal("'win_rate' lies outside 'ci95'")
        return self


class TeamFigures(Stored):
    """How a team did on some deals."""

    team: str
    games: Games
    win_rate: Share
    ci95: Interval
    mean_score: Score


class WholeEnding(TeamFigures):
    """All that `train` writes of its ending, and `coop train` shows."""

    seconds: Annotated[float, Field(ge=0)]
    random: TeamFigures
    among_partners: TeamFigures | None = None
    with_partners: list[TeamFigures] = Field(default_factory=list)


class Tested(Stored):
    """A policy that cannot be loaded again, on the test deals. `won` has a bit for each game."""

    split: str
    seed: Annotated[int, Field(ge=0)]
    games: Games
    wins: Annotated[int, Field(ge=0)]
    won: str


class Fingerprints(Stored):
    """Digests of the code and weights that a run began with; null where they are not known."""

    algo: str | None
    init: str | None
    partners: list[str | None]


class Member(Stored):
    result: Ending | None = None
    test: Tested | None = None


class About(Member):
    """Its own `result` and `test` are those of member 0."""

    format: int
    id: str
    algo: Annotated[str, Field(min_length=1)]
    options: dict[str, JsonValue]
    hyperparameters: dict[str, JsonValue]
    seed: Annotated[int, Field(ge=0)]
    partners: list[str]  # as they were given
    partner_specs: list[str]  # with what that left open, such as versions
    match: Annotated[int, Field(ge=1)]
    init: str | None
    fingerprints: Fingerprints
    ancestors: list[int]  # with `init`, each member's `Run.ancestor`
    threads: Annotated[int, Field(ge=1)]
    validation_games: Games = 10_000
    curve_games: Games  # of each point
    has_weights: bool  # false for a user's learner whose policy is not one of our networks
    other_members: list[Member]  # once it is finished
    study: dict[str, JsonValue] | None = None  # its place in a study, if it has one

    @model_validator(mode="after")
    def _lists_agree(self) -> Self:
        if not len(self.partners) == len(self.partner_specs) == len(self.fingerprints.partners):
            raise Refusal("each of 'partners' needs a spec and a fingerprint")
        return self


def read_about(path: Path) -> dict[str, Any]:
    """The checked file. A large one is parsed once, since each member's spec asks for it."""
    stat = path.stat()
    if stat.st_size < _LARGE:
        return _parsed.__wrapped__(path, None)
    data = _parsed(path, (stat.st_ino, stat.st_size, stat.st_ctime_ns))
    return copy.deepcopy(data, {id(data["other_members"]): data["other_members"]})


@functools.lru_cache(maxsize=4)
def _parsed(path: Path, version: Any) -> dict[str, Any]:
    """With the defaults of any options that the game has gained since."""
    data = read_json(path)
    with at(path):
        data = migrated(_with_whole_numbers(data), FORMAT, RUN_STEPS)
        with at("damaged"):
            about = checked(About, data)
            task = make_task(about.id, stored_options(about.id, about.options))
    for member in (data, *data["other_members"]):
        if member.setdefault("result", None) is not None:
            member["result"].setdefault("mean_score", None)
    return data | {"options": task.options}


def _with_whole_numbers(data: Any, key: str = "") -> Any:
    """Some tools save 4 as 4.0. Hyperparameters and measured figures stay as they are."""
    if key in ("hyperparameters", "win_rate", "ci95", "mean_score", "mean_steps", "seconds"):
        return data
    if isinstance(data, dict):
        return {name: _with_whole_numbers(value, name) for name, value in data.items()}
    if isinstance(data, list):
        return [_with_whole_numbers(value) for value in data]
    return int(data) if isinstance(data, float) and data.is_integer() else data
