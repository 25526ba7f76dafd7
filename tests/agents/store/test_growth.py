"""Stored runs outlast new options, hyperparameters, defaults and layouts of states."""

import dataclasses
import shutil
import warnings

import numpy as np
import pytest
from playing import FAIRY_MINI, TESTS
from training_runs import brief, few_games, outcome, stop_at  # noqa: F401

from coop_agents import load, train
from coop_agents.learners import plan
from coop_agents.learners import registry as learners
from coop_agents.learners.core import checkpoint
from coop_agents.store import tensors
from coop_agents.store.run import Run
from coop_agents.store.tensors import copy_records, layout_of
from coop_envs.core.records import record
from coop_envs.core.task import make_task
from coop_envs.games.fairy_garden import GAME

pytestmark = pytest.mark.filterwarnings("ignore:.*not bit for bit")


@pytest.fixture
def stopped(tmp_path):
    """A run of the first release, stopped halfway; and how it ends today."""
    original = TESTS / "format1" / "stopped-partners"
    ended = train(out=shutil.copytree(original, tmp_path / "today"), resume=True)
    return shutil.copytree(original, tmp_path / "later"), ended


def weights(run):
    return {name: array.tolist() for name, array in tensors.load(run.policy_file())[0].items()}


def test_a_run_that_lacks_a_new_option_has_its_default(stopped, monkeypatch):
    folder, ended = stopped
    packed = make_task(FAIRY_MINI, {}).game_options.packed()

    @dataclasses.dataclass(frozen=True)
    class Grown(GAME.options):
        gnomes: int = 0

        def packed(self):
            return packed  # as before, so that the rules need not be compiled again

    monkeypatch.setitem(vars(GAME), "options", Grown)
    assert Run(folder).about["options"]["gnomes"] == 0
    with pytest.raises(ValueError, match=r"gnomes=0 \(now 2\)"):
        train(out=folder, resume=True, gnomes=2)
    assert weights(train(out=folder, resume=True, gnomes=0)) == weights(ended)
    with warnings.catch_warnings(action="error"):
        load(ended.folder, FAIRY_MINI)


def test_a_run_keeps_its_defaults_and_the_old_value_of_a_new_hyperparameter(stopped, monkeypatch):
    folder, ended = stopped

    class Grown(learners.LEARNERS["ppo"]):
        dropout: float = 0.0

    def better_defaults(env_id, algo=None):
        defaults = learners.todays_defaults(env_id, algo)
        defaults["hyperparameters"] |= {"dropout": 0.1, "gamma": 0.5}
        return defaults | {"options": {"reward": "win"}}

    monkeypatch.setitem(learners.LEARNERS, "ppo", Grown)
    monkeypatch.setattr(plan, "todays_defaults", better_defaults)
    assert plan.make_plan(FAIRY_MINI).hyperparameters.dropout == 0.1
    resumed = train(out=folder, resume=True)
    assert resumed.about["hyperparameters"]["dropout"] == 0 and weights(resumed) == weights(ended)


def test_a_run_of_the_first_release_is_ppo_and_goes_on_as_no_other(stopped):
    assert Run(stopped[0]).about["algo"] == "ppo"
    with pytest.raises(ValueError, match=r"other settings: algo=ppo \(now mappo\)"):
        train(out=stopped[0], resume=True, algo="mappo")


def test_fields_that_moved_went_or_widened_are_migrated():
    pile = record(("height", np.int8), ("cards", np.int8, 3))
    old = np.array([(1, (2, [3, 4, 5]), 6)], record(("a", np.int8), ("pile", pile), ("b", np.int8)))
    new = np.zeros(1, record(("pile", pile), ("a", np.int32)))
    copy_records(old.view(np.uint8), layout_of(old.dtype), new)
    assert (new["a"][0], new["pile"]["cards"].tolist()) == (1, [[3, 4, 5]])
    with pytest.raises(ValueError, match="their field 'a' was int32, and is int8"):
        copy_records(new.view(np.uint8), layout_of(new.dtype), old)


def test_a_checkpoint_with_its_fields_elsewhere_resumes_and_one_that_lacks_one_is_named(tmp_path):
    whole, cut = brief(tmp_path / "whole"), brief(tmp_path / "cut", callback=stop_at(1300))
    path = cut.folder / "resume.safetensors"
    arrays, header = tensors.load(path, checkpoint.FORMAT)
    layout = header["layouts"]["states"]
    states = arrays["games/states"].reshape(-1, layout["itemsize"])
    arrays["games/states"] = np.pad(states, ((0, 0), (3, 0))).ravel()
    layout |= {"offsets": [at + 3 for at in layout["offsets"]], "itemsize": layout["itemsize"] + 3}
    renamed = layout | {"names": [name.replace("snow", "rain") for name in layout["names"]]}
    tensors.save(path, arrays, header | {"layouts": {"states": renamed}})
    with pytest.raises(
        ValueError, match=r"resume\.safetensors holds states .* lack the field 'snow'"
    ):
        train(out=cut.folder, resume=True)
    tensors.save(path, arrays, header)
    assert outcome(train(out=cut.folder, resume=True)) == outcome(whole)
