"""What a study file may say. docs/studies.md has examples."""

import itertools
import math
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StringConstraints

from coop_envs.apis.seating import MAX_MATCH
from coop_envs.engine.threads import MAX_THREADS
from coop_envs.guards.checks import Refusal, at, known_format, plain, shown, typed_whole
from coop_envs.guards.files import read_text

from ...console.models import Count, Model, Tidy, checked
from ...console.values import folded, own_value
from ..stored import MAX_GAMES

FORMAT = 1
MAX_JOBS = 10_000
MAX_KEY_PARTS = 32

# The parser's time and memory grow with the square of the number of parts in a dotted key.
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(f"(?:{_KEY_PART}){{{MAX_KEY_PARTS}}}")


def _seeds(given: Any) -> list[int]:
    if not isinstance(given, list):
        return list(range(typed_whole("how many", given, 1, MAX_JOBS)))
    seeds = [typed_whole("each", seed, 0, 2**63) for seed in given]
    if not seeds or len(set(seeds)) < len(seeds):
        raise Refusal(f"must list one or more, each once, not {shown(given)}")
    return seeds


def _short_for(key: str) -> BeforeValidator:
    """Lets a table be written as the value of this key alone."""
    return BeforeValidator(lambda given: given if isinstance(given, dict) else {key: given})


Item = TypeVar("Item")
OneOrMore = Annotated[list[Item], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]
Text = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\P{Cc}+$")]  # one line
Seeds = Annotated[list[int], BeforeValidator(_seeds)]
Games = Annotated[Count, Field(ge=1, le=MAX_GAMES)]
# Whether to meet the shipped partners, or a list of one's own.
Strangers = Annotated[
    bool | list[Text], BeforeValidator(lambda v: v if isinstance(v, list) else own_value(v))
]
Options = Annotated[dict[str, Tidy[Any]], AfterValidator(folded)]


class EvaluationDeals(Model):
    """The deals that all teams play."""

    games: Games = 10_000
    seed: Annotated[Tidy[int], Field(ge=0, le=2**63)] = 0
    split: Tidy[Literal["validation", "test"]] = "test"


class Baseline(Model):
    agent: Text
    games: Games | None = None
    name: Text | None = None
    strangers: Strangers = False
    benchmark: Tidy[bool] = False
    match: Annotated[Tidy[int], Field(ge=1, le=MAX_MATCH)] = 1


Baselines = OneOrMore[Annotated[Baseline, _short_for("agent")]]


class Tasks(Model):
    id: Annotated[OneOrMore[Text], Field(min_length=1)]
    options: Options = Field(default_factory=dict)
    grid: Options = Field(default_factory=dict)
    baselines: Baselines = Field(default_factory=list)
    optimum: Tidy[bool] | None = None  # by default, where it is quickly found


class PartnerEntry(Model):
    """An agent, or the runs of an earlier setting."""

    agent: Text | None = None
    setting: Text | None = None
    seeds: Seeds | None = None
    step: Tidy[Any] = None
    sample: Tidy[bool] = False


class Setting(Model):
    """Any other key is `match`, a hyperparameter, or an option of the env for training alone."""

    model_config = ConfigDict(extra="allow")

    algo: Text | None = None
    grid: dict[str, Any] = Field(default_factory=dict)
    seeds: Seeds | None = None
    partners: OneOrMore[Annotated[PartnerEntry, _short_for("agent")]] = Field(default_factory=list)
    crossplay: Tidy[bool] = False
    strangers: Strangers = False
    benchmark: Tidy[bool] = False
    device: Tidy[str] = "cpu"
    # For a user's hyperparameters that have the name of one of the keys above.
    hyperparameters: dict[str, Any] = Field(default_factory=dict)


class StudyFile(Model):
    format: Tidy[int] = FORMAT
    out: Text | None = None
    seeds: Seeds = Field(default=[0])
    threads: Annotated[Tidy[int], Field(ge=1, le=MAX_THREADS)] = 1
    tasks: Annotated[OneOrMore[Annotated[Tasks, _short_for("id")]], Field(min_length=1)]
    settings: dict[Text, Setting] = Field(default_factory=lambda: {"default": Setting()})
    baselines: Baselines = Field(default_factory=list)
    validation_games: Games | None = None  # that each run plays as it ends
    evaluation: EvaluationDeals = Field(default_factory=EvaluationDeals)


def read_study_file(path: Path) -> StudyFile:
    data = read_toml(path)
    with at(path):
        known_format(data, FORMAT)
        return checked(StudyFile, data)


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    with at(path):
        if key := _LONG_KEY.search(text):
            line = text.count("\n", 0, key.start()) + 1
            raise Refusal(f"line {line}: a key can have {MAX_KEY_PARTS} dotted parts")
        try:
            return plain(tomllib.loads(text))
        except RecursionError:
            raise Refusal("nested too deeply") from None
        except tomllib.TOMLDecodeError as error:
            hint = 'a common cause is that text needs straight quotes, as in steps = "4M"'
            raise Refusal(f"not valid TOML: {error}; {hint}") from None


def grid_points(axes: Mapping[str, Any], fixed: Iterable[str]) -> list[dict[str, Any]]:
    """Every combination of the listed values."""
    for name, axis in axes.items():
        if name in fixed:
            raise Refusal(f"{name} has both one value and a place in the grid")
        if not isinstance(axis, list) or not axis:
            raise Refusal(f"grid: {name} must be a list of values, not {shown(axis)}")
    within_limit(math.prod(map(len, axes.values())))
    return [dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values())]


def within_limit(jobs: int) -> None:
    if jobs > MAX_JOBS:
        raise Refusal(f"this makes {jobs:,} jobs or more; a study can have {MAX_JOBS:,}")
