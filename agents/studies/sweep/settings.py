"""A setting of a study: one way to train, or a grid of them, and the defaults that fill it in."""

import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from coop_envs.apis.seating import MAX_MATCH
from coop_envs.core.task import COMMON_OPTIONS, make_task, option_names
from coop_envs.guards.checks import Refusal, at, one_of, tidy, typed_whole, unknown
from coop_envs.registration import GAME_MODULES

from ...console.values import folded
from ...learners.plan import make_plan
from ...learners.registry import LEARNERS, algo_name, refuse_another_learners, todays_defaults
from ...policies.shipped import newest_versions
from ...policies.user_code import imported
from ...store.study_folder import INDEX, named
from ..stored import Index, read
from .study_file import Setting, grid_points


class StudyDefaults:
    """Those that the folder `out` began with, and today's for a learner or an id that is new."""

    def __init__(self, out: Path) -> None:
        self.index, self.versions = out / INDEX, newest_versions()
        self.by_id: dict[str, Any] = {
            env_id: {"algo": todays_defaults(env_id)["algo"], "learners": {}}
            for env_id in GAME_MODULES
        }
        if self.index.exists():
            recorded = read(Index, self.index).model_dump(exclude_unset=True)
            self.by_id |= recorded["defaults"]
            self.versions |= recorded["versions"]

    def usual_algo(self, env_id: str) -> str:
        with at(self.index):  # a folder never names an import
            return one_of("algo", self.by_id[env_id]["algo"], LEARNERS)

    def of(self, env_id: str, algo: str) -> dict[str, Any]:
        """For `make_plan`. They are recorded for all ids, for the tasks that are added later."""
        for each_id in GAME_MODULES:
            if algo not in (learners := self.by_id[each_id]["learners"]):
                learners[algo] = todays_defaults(each_id, algo)
                del learners[algo]["algo"]
        return self.by_id[env_id]["learners"][algo] | {"algo": algo}


def ways_to_train(
    name: str, setting: Setting, env_id: str, options: Mapping[str, Any], defaults: StudyDefaults
) -> Iterator[tuple[str, dict[str, Any], int]]:
    """For each point of the grid: its name, the checked settings of its runs, and its `match`."""
    # Options of the env that a setting can change for training alone, in any game.
    relabelling = {key for each in GAME_MODULES for key in make_task(each, {}).relabelling}
    for_training = (*COMMON_OPTIONS, *sorted(relabelling))
    own_keys = ("algo", "steps", "match", *for_training)  # they mean the same to every learner
    values = folded(setting.model_extra or {}, own_keys)
    if setting.algo is not None:
        values["algo"] = setting.algo
    for point in grid_points(folded(setting.grid, own_keys), values):
        changes = values | point
        given = algo_name(changes.pop("algo")) if "algo" in changes else None
        algo = given or defaults.usual_algo(env_id)
        own = {key: tidy(changes.pop(key)) for key in for_training if key in changes}
        match = typed_whole("match", changes.pop("match", 1), 1, MAX_MATCH)
        if match > 1 and not setting.partners and not setting.strangers:
            raise Refusal("a match is played with a partner, so it needs partners or strangers")
        if twice := changes.keys() & setting.hyperparameters.keys():
            raise Refusal(f"{min(twice)} is given in two places")
        if algo not in LEARNERS:
            _check_users(name, algo, changes, env_id)
        else:  # a built-in learner's names ignore case
            changes, point, known = folded(changes), folded(point), LEARNERS[algo].model_fields
            if strays := [key for key in changes if key not in known]:
                refuse_another_learners(strays[0], algo)
                raise Refusal(unknown("key", strays[0], [*known, *Setting.model_fields, *own_keys]))
        changes |= setting.hyperparameters
        usual = defaults.of(env_id, algo)
        plan = make_plan(env_id, {**options, **own}, changes, algo=given, defaults=usual)
        training: dict[str, Any] = {"algo": algo, "options": plan.task.options}
        training["match"] = match if setting.partners else 1
        training["hyperparameters"] = hyperparameters = plan.hyperparameters.model_dump()
        chosen = hyperparameters | own | {"algo": algo, "match": match}
        yield named(name, {key: chosen[key] for key in point}), training, match


def _check_users(name: str, algo: str, hyperparameters: Mapping[str, Any], env_id: str) -> None:
    if not callable(imported(algo, "algo")):
        raise Refusal(f"algo {algo!r} is not a function")
    for key in sorted(hyperparameters.keys() & {"seed", *option_names(make_task(env_id, {}).game)}):
        warnings.warn(
            f"settings.{name}: {key} only goes to {algo}, and changes neither the "
            "task nor the seeds. If that is meant, put it in `hyperparameters`",
            stacklevel=1,
        )
