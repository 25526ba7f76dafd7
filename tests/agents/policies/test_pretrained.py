"""A replaced team stays available, and whatever began with it goes on with it."""

import hashlib
import json

import gymnasium as gym
import pytest
from playing import FROSTY, HIDDEN, LEADER, SILENT, TESTS
from training_runs import brief, few_games, stop_at  # noqa: F401

from coop_agents import crossplay, evaluate, exam, load
from coop_agents.learners.plan import make_plan
from coop_agents.store.run import Run
from coop_agents.studies.sweep import folder as study_folder
from coop_agents.studies.sweep.study import Study

EXPERT = "FrostyParadeExpert-v0"


def test_the_weights_of_a_version_never_change():
    stored = json.loads((TESTS / "stored" / "pretrained.json").read_text())
    files = (TESTS.parent / "agents/games").glob("*/pretrained/*.safetensors")
    assert {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files} == stored


@pytest.mark.parametrize(
    ("env_id", "floor"), [(LEADER, 0.89), (SILENT, 0.94), (HIDDEN, 0.85), (EXPERT, 0.52)]
)
def test_the_newer_teams_are_strong(env_id, floor):
    assert evaluate(env_id, "pretrained", 3000, split="validation").ci95[0] > floor


def test_results_record_the_version():
    agents, versions = (
        ["pretrained", "pretrained@version=1"],
        {"pretrained": 2, "pretrained@version=1": 1},
    )
    assert evaluate(EXPERT, agents, 2).summary()["versions"] == versions
    assert crossplay(EXPERT, agents, 2)["versions"] == versions
    assert exam(EXPERT, agents[1], 2)["results"][0]["versions"] == {agents[1]: 1}


def test_what_the_newest_version_cannot_do_is_refused_with_the_spec_that_can():
    with pytest.raises(ValueError, match="pretrained@version=1@sample=true can play this"):
        load("pretrained@sample=true", EXPERT)
    assert load("pretrained@version=1@sample=true", EXPERT).origin.shipped_version == 1


@pytest.mark.filterwarnings("ignore:.*other options")
@pytest.mark.parametrize(
    ("env_id", "options", "team", "version"),
    [
        (SILENT, {"goal": 5}, "FrostyParadeSilent", 2),
        (LEADER, {"goal": 3}, "FrostyParadeLeader", 2),
        (LEADER, {"words": 0}, "FrostyParadeSilent", 2),  # the other is lost without words
        (SILENT, {"words": 4}, "FrostyParadeLeader", 2),
        (EXPERT, {"one_deck": True}, "FrostyParadeExpert", 2),
        (EXPERT, {"goal": 8}, "FrostyParadeExpert", 2),
        (EXPERT, {"players": 3}, "FrostyParade3", 1),
        (EXPERT, {"hidden_hands": True}, "FrostyParadeHidden", 2),
        (FROSTY, {"goal": 8}, "FrostyParade", 1),
        (FROSTY, {"goal": 7}, "FrostyParadeExpert", 2),  # that is Expert's very task
        (HIDDEN, {"goal": 7}, "FrostyParadeHidden", 2),
    ],
)
def test_an_ids_own_team_comes_first_among_those_that_can_play(env_id, options, team, version):
    policy = load("pretrained", gym.make(env_id, **options))
    assert policy.origin.spec == f"pretrained@team={team}@version={version}"


def test_another_team_plays_if_it_is_named():
    with pytest.warns(UserWarning, match="words=6"):
        policy = load("pretrained@team=frostyparadeleader", SILENT)
    assert policy.origin.shipped_team == "FrostyParadeLeader"
    with pytest.raises(ValueError, match="unknown team"):
        load("pretrained@team=FairyGarden", SILENT)


@pytest.mark.parametrize("version", [0, 3, "newest"])
def test_a_version_that_does_not_exist_is_refused(version):
    with pytest.raises((ValueError, TypeError), match=r"version must be|newest is 2"):
        evaluate(EXPERT, f"pretrained@version={version}", 1)


def test_a_study_goes_on_with_the_version_that_its_folder_began_with(tmp_path):
    def version():
        study = Study(tmp_path / "study.toml")
        study_folder.write_index(study)
        job = study.jobs[0]
        return job.result_header()["agents"][0], job.agents[0].spec.settings["version"]

    text = f'out = "."\ntasks = ["{EXPERT}"]\nbaselines = ["pretrained"]'
    (tmp_path / "study.toml").write_text(text)
    assert version()[1] == version()[1] == 2
    index = {"format": 1, "study": "study", "tasks": [EXPERT], "teams": ["pretrained"]}
    (tmp_path / "sweep.json").write_text(json.dumps(index))  # as the first release wrote it
    assert version() == version() == ("pretrained (388dc91cf779be06)", 1)


@pytest.mark.parametrize("as_given", [str, lambda spec: load(spec, EXPERT)])
def test_a_run_goes_on_with_the_partner_that_it_began_with(tmp_path, as_given):
    def version():
        return make_plan(saved=Run(tmp_path)).loaded_partners[0].origin.shipped_version

    brief(tmp_path, env_id=EXPERT, partners=[as_given("pretrained")], callback=stop_at(600))
    assert version() == 2
    about = json.loads((tmp_path / "run.json").read_text())
    about["format"] = 1  # the first release recorded no version
    (tmp_path / "run.json").write_text(json.dumps(about))
    assert version() == 1
