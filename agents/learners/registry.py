"""The learners by name, with their hyperparameters and defaults. None of this needs torch.

A built-in learner is a file in `algorithms/`, a class in `hyperparameters.py` and a section of
`defaults.toml`. A user's is one function.
"""

import functools
import itertools
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, JsonValue

from coop_envs.core.task import make_task
from coop_envs.guards.checks import Refusal, WrongType, shown, unknown
from coop_envs.registration import known_id

from ..console.models import Count, Model, checked
from ..console.values import own_value
from ..policies.sources import files_digest
from ..rooms import files_of
from ..store.about import MAX_STEPS
from .hyperparameters import DQN, MAPPO, PPO, RMAPPO, TD, Common, OnPolicy

LEARNERS: dict[str, type[Common]] = {
    "ppo": PPO,
    "mappo": MAPPO,
    "rmappo": RMAPPO,
    "dqn": DQN,
    "td": TD,
}
VALUE_LEARNERS = ("dqn", "td")  # their policies have no probabilities to sample by
DEFAULTS = "defaults.toml"
_USERS_DEFAULTS = {"options": {"reward": "shaped"}, "steps": 4_000_000}


class UsersHyperparameters(Model):
    """Beside `steps`, whatever the user gave, as long as `run.json` can hold it."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)
    __pydantic_extra__: dict[str, JsonValue]

    steps: Annotated[Count, Field(ge=1, le=MAX_STEPS)]


def algo_name(algo: Any) -> str:
    """How `run.json` names a learner: a built-in's name, or `package.module:function`."""
    if callable(algo):
        named = algo if hasattr(algo, "__qualname__") else getattr(algo, "func", type(algo))
        return f"{named.__module__}:{named.__qualname__}"
    if not isinstance(algo, str):
        raise WrongType(f"algo must be a learner's name or a function, not {shown(algo)}")
    name = algo.strip()
    if name.casefold() in LEARNERS:
        return name.casefold()
    if not re.fullmatch(r"[\w.<>-]+:[\w.<>]+", name):
        raise Refusal(f"{unknown('algo', name, LEARNERS)}, or package.module:function")
    return name


@functools.cache  # an edit does not change the code that this process has loaded
def learner_digest(algo: str) -> str:
    """A hash of the source files that a built-in learner trains with."""
    home, module = Path(__file__).parent, LEARNERS[algo].learner.partition(":")[0]
    patterns = (f"algorithms/{module}.py", "built_in.py", "core/*.py", "device/*.py")
    files = [file for pattern in patterns for file in home.glob(pattern)]
    return files_digest({file.relative_to(home).as_posix(): file.read_bytes() for file in files})


def todays_defaults(env_id: str, algo: Any = None) -> dict[str, Any]:
    """The `algo`, `options` and `hyperparameters` of a new run, as JSON data.

    Where three or more players have others, those are under `more_players`.
    """
    env_id = known_id(env_id)
    files = [Path(__file__).with_name(DEFAULTS), *files_of(make_task(env_id, {}).game, DEFAULTS)]
    levels = [tomllib.loads(file.read_text()) for file in files]
    levels.append(levels[-1].get(env_id, {}))
    usual = [level["algo"] for level in levels if "algo" in level][-1]
    algo = usual if algo is None else algo_name(algo)
    values: dict[str, Any] = dict(_USERS_DEFAULTS)
    if algo in LEARNERS:
        sections = ["on_policy", algo] if issubclass(LEARNERS[algo], OnPolicy) else [algo]
        for level, section in itertools.product(levels, sections):
            values |= level.get(section, {})
    crowded = values.pop("more_players", None)
    defaults = {"algo": algo, **_parted(values)}
    return defaults if crowded is None else defaults | {"more_players": _parted(values | crowded)}


def _parted(values: Mapping[str, Any]) -> dict[str, Any]:
    hyperparameters = dict(values)
    return {"options": dict(hyperparameters.pop("options")), "hyperparameters": hyperparameters}


def checked_hyperparameters(algo: str, values: Mapping[str, Any]) -> Common | UsersHyperparameters:
    """A built-in learner's names and choices ignore case. Of two values, the later counts."""
    if algo not in LEARNERS:
        return checked(UsersHyperparameters, values, "hyperparameter")
    tidied = {str(name).casefold(): own_value(value) for name, value in values.items()}
    for name in tidied:
        refuse_another_learners(name, algo)
    return checked(LEARNERS[algo], tidied, "hyperparameter")


def refuse_another_learners(name: str, algo: str) -> None:
    owners = [owner for owner, model in LEARNERS.items() if name in model.model_fields]
    if owners and algo not in owners:
        raise Refusal(
            f"unknown hyperparameter {name!r} for {algo}; use --algo {' or '.join(owners)}"
        )


def with_implied(about: Mapping[str, Any]) -> dict[str, Any]:
    """A run's `about`, with the hyperparameters that were added since, as they were then."""
    fields = LEARNERS[about["algo"]].model_fields if about["algo"] in LEARNERS else {}
    implied = {name: field.default for name, field in fields.items() if not field.is_required()}
    return {**about, "hyperparameters": implied | about["hyperparameters"]}
