"""A study's folder outlives new options, new hyperparameters and better defaults."""

import dataclasses
import json
import shutil

import pytest
from playing import TESTS

from coop_agents.learners.registry import LEARNERS, todays_defaults
from coop_agents.studies.report.collect import Found
from coop_agents.studies.sweep import folder as study_folder
from coop_agents.studies.sweep import settings
from coop_agents.studies.sweep.study import Study
from coop_envs.games import fairy_garden

MORE = "\n[settings.later]\n[settings.pinned]\nent_coef = 0.2\n"


@pytest.fixture
def study(tmp_path):
    """The file of a finished sweep of version 0.1.0, in which one run has another as a partner."""
    return shutil.copytree(TESTS / "format1/sweep", tmp_path / "sweep") / "study.toml"


def grow(monkeypatch):
    """Add an option and a hyperparameter, and improve on the defaults."""

    @dataclasses.dataclass(frozen=True)
    class Options(fairy_garden.GAME.options):
        gnomes: int = 0

    class Hyperparameters(LEARNERS["ppo"]):
        warm_up: int = 0

    def better(env_id, algo=None):
        today = todays_defaults(env_id, algo)
        today["hyperparameters"] |= {"warm_up": 5, "ent_coef": 0.5}
        return today | {"options": {"reward": "win"}}

    monkeypatch.setattr(
        fairy_garden, "GAME", dataclasses.replace(fairy_garden.GAME, options=Options)
    )
    monkeypatch.setitem(LEARNERS, "ppo", Hyperparameters)
    monkeypatch.setattr(settings, "todays_defaults", better)


def trained_with(job):
    values = job.training["hyperparameters"] | job.training["options"]
    return [values[name] for name in ("warm_up", "ent_coef", "reward")]


@pytest.mark.parametrize("recorded", [False, True])
def test_an_old_study_stays_finished_and_goes_on_with_its_own_defaults(
    study, monkeypatch, recorded
):
    if recorded:
        study_folder.write_index(Study(study))
    grow(monkeypatch)
    assert Study(study).jobs[0].options["gnomes"] == 0
    assert study_folder.missing_jobs(Study(study)) == []
    study.write_text(study.read_text() + MORE)
    later, pinned = study_folder.missing_jobs(Study(study))
    assert trained_with(later) == [0, 0.03, "shaped"] and trained_with(pinned) == [0, 0.2, "shaped"]
    assert trained_with(Study(study, out=study.parent / "new").jobs[-2]) == [5, 0.5, "win"]


def test_a_new_folder_records_its_defaults_for_tasks_that_come_later(tmp_path, monkeypatch):
    study = tmp_path / "study.toml"
    study.write_text('out = "."\ntasks = ["FrostyParade-v0"]')
    study_folder.write_index(Study(study))
    then = todays_defaults("FairyGarden-v0")["hyperparameters"]["ent_coef"]
    grow(monkeypatch)
    study.write_text('out = "."\ntasks = ["FairyGarden-v0"]')
    assert trained_with(Study(study).jobs[0]) == [0, then, "shaped"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[settings.solo]", "[settings.solo]\nwarm_up = 3", r"warm_up=0 \(now 3\)"),
        ("[settings.solo]", "[settings.solo]\nent_coef = 0.5", r"ent_coef=0.03 \(now 0.5\)"),
    ],
)
def test_asking_an_old_study_for_something_new_is_still_noticed(
    study, monkeypatch, old, new, message
):
    grow(monkeypatch)
    study.write_text(study.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"solo/seed0 was made with {message}"):
        study_folder.missing_jobs(Study(study))


def test_seeds_from_before_and_after_an_addition_are_pooled(study, monkeypatch):
    grow(monkeypatch)
    path = study.parent / "results/FairyGardenMini-v0/solo/seed1/run.json"
    about = json.loads(path.read_text()) | {"algo": "ppo"}
    about["options"]["gnomes"] = about["hyperparameters"]["warm_up"] = 0
    path.write_text(json.dumps(about))
    assert len(Found([study.parent]).tasks[0].teams[2].entries) == 2


def test_a_folder_cannot_make_a_study_import_a_module(study):
    study_folder.write_index(Study(study))
    index = study.parent / "results/sweep.json"
    index.write_text(index.read_text().replace('"algo": "ppo"', '"algo": "this:s"'))
    with pytest.raises(ValueError, match=r"sweep\.json: algo must be one of"):
        Study(study)
