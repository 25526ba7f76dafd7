"""Learners side by side in one study, a user's own among them, and cross-play among seeds."""

import dataclasses
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sweeping import do

import coop_agents
from coop_agents.store.run import Run
from coop_agents.studies.report.collect import Found
from coop_agents.studies.report.summary import summarise
from coop_agents.studies.sweep import folder as study_folder
from coop_agents.studies.sweep.jobs import Parcel
from coop_agents.studies.sweep.modules import sources_for
from coop_agents.studies.sweep.study import Study
from coop_agents.studies.sweep.work import work

ID = "FairyGardenMini-v0"
LEARNER = """
import multiprocessing
from study_helper import choose

def learn(job):
    (helper := multiprocessing.Process(target=print)).start()
    helper.join()
    if job.hyperparameters.get("Fails"):
        return len(None)
    policy = lambda observations, masks: choose(masks)
    job.report(job.steps, policy)
    return policy
"""
HELPER = "def choose(masks):\n    return masks.argmax(1)\n"
STUDY = f"""
out = "out"
evaluation.games = 200
validation_games = 50
tasks = [{{ id = "{ID}", optimum = false }}]

[settings.own]
algo = "study_learner:learn"
Steps = 100
Path = "Runs/My.pt"
tag = "007"
hyperparameters = {{ seeds = [1.0] }}
grid = {{ Fails = [true, false] }}

[settings.small]
seeds = 3
crossplay = true
steps = 400
n_envs = 20
batch_size = 100
actor_layers = [8]
critic_layers = [4]
"""


def write_study(folder):
    for name, text in (
        ("study_learner.py", LEARNER),
        ("study_helper.py", HELPER),
        ("study.toml", STUDY),
    ):
        (folder / name).write_text(text)
    return folder / "study.toml"


@pytest.fixture(autouse=True)
def _forget_modules():
    yield
    for name in ("study_learner", "study_helper"):
        sys.modules.pop(name, None)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """The study's folder, and the outcome of each job."""
    study = Study(write_study(tmp_path_factory.mktemp("learners")))
    return study.home, do(study)


def test_a_learner_that_raises_leaves_its_traceback_and_the_rest_finishes(swept):
    home, outcomes = swept
    (failed,) = (path for path, outcome in outcomes.items() if outcome.error)
    assert len(outcomes) == 8 and failed == f"{ID}/own_Fails=true/seed0"
    assert "return len(None)" in (home / f"out/{failed}.traceback.txt").read_text()


@pytest.mark.slow
def test_a_worker_finds_the_learner_beside_the_study_and_lets_it_start_processes(tmp_path):
    (study := write_study(tmp_path)).write_text(STUDY.partition("[settings.small]")[0])
    line = [sys.executable, "-m", "coop_agents.cli", "sweep", study, "--workers=1", "--json"]
    done = subprocess.run(line, cwd=tmp_path.parent, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    printed, failed = json.loads(done.stdout), f"{ID}/own_Fails=true/seed0"
    assert printed["done"] == 1 and list(printed["failed"]) == [failed]
    assert "return len(None)" in Path(printed["tracebacks"][failed]).read_text()


def test_a_users_hyperparameters_pass_through_as_typed(swept):
    about = Run(swept[0] / "out" / ID / "own_Fails=false/seed0").about
    typed = {"steps": 100, "Path": "Runs/My.pt", "tag": "007", "Fails": False, "seeds": [1.0]}
    assert json.dumps(about["hyperparameters"], sort_keys=True) == json.dumps(typed, sort_keys=True)
    assert [job.name for job in study_folder.missing_jobs(Study(swept[0] / "study.toml"))] == [
        "own Fails=true"
    ]


def test_a_report_compares_learners_and_imports_none(swept, monkeypatch):
    monkeypatch.syspath_prepend(swept[0])
    sys.modules.pop("study_learner", None)
    (task,) = summarise(Found([swept[0] / "out"]))["tasks"]
    assert "study_learner" not in sys.modules
    own, small = task["teams"]
    assert (own["algo"], small["algo"]) == ("study_learner:learn", "ppo")
    expected = coop_agents.evaluate(ID, lambda observations, masks: masks.argmax(1), 200)
    assert (own["mean"]["value"], own["mean_score"]["value"]) == (
        expected.win_rate,
        expected.mean_score,
    )
    (comparison,) = task["comparisons"]
    gap = own["mean_score"]["value"] - small["mean_score"]["value"]
    assert abs(comparison["score_difference"]["value"]) == pytest.approx(abs(gap), abs=1e-7)


def test_a_studys_cross_play_is_that_of_crossplay(swept, command, tmp_path):
    runs = sorted((swept[0] / "out" / ID / "small").glob("seed*"))
    expected = coop_agents.crossplay(ID, runs, 200)
    team = summarise(Found([swept[0] / "out"]))["tasks"][0]["teams"][1]
    names = {
        "win_rate": "cross_play",
        "mean_score": "cross_play_score",
        "gap": "gap",
        "score_gap": "gap_score",
    }
    for ours, theirs in names.items():
        estimate = team["cross_play"][ours]
        assert estimate["value"] == pytest.approx(expected[theirs], abs=1e-7)
        assert estimate["ci95"][0] < estimate["value"] < estimate["ci95"][1]
    assert "self-play" in command(f"report {swept[0]}/out --out report").out
    assert Path("report/crossplay.csv").exists()


def test_more_seeds_only_add_pairings_and_half_a_cross_play_is_not_reported(swept, tmp_path):
    folder = shutil.copytree(swept[0], tmp_path / "copy")
    (folder / "study.toml").write_text(STUDY.replace("seeds = 3", "seeds = 4"))
    kinds = [job.kind for job in study_folder.missing_jobs(Study(folder / "study.toml"))]
    assert kinds == ["run", "run", "pairing", "pairing", "pairing"]
    (folder / "out" / ID / "small/crossplay/seed0-seed2.json").unlink()
    found = Found([folder / "out"])
    assert not found.tasks[0].teams[1].pairs and "only 2 of its 3 pairs" in found.notes[0]


def test_a_run_that_is_trained_again_gets_new_cross_play(swept, tmp_path):
    folder = shutil.copytree(swept[0], tmp_path / "copy")
    shutil.rmtree(folder / "out" / ID / "small/seed1")
    jobs = study_folder.missing_jobs(Study(folder / "study.toml"))
    assert [Path(job.path).stem for job in jobs[1:]] == ["seed1", "seed0-seed1", "seed1-seed2"]


def test_a_worker_that_lacks_a_users_modules_is_sent_them_anew_with_each_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    job = Study(write_study(tmp_path)).jobs[1]
    sources = sources_for(tmp_path, [job])
    assert sorted(sources) == ["sources/study_helper.py", "sources/study_learner.py"]
    del sys.modules["study_learner"], sys.modules["study_helper"]
    assert work(Parcel(job, sources)).error is None
    sources["sources/study_helper.py"] = b"def choose(masks):\n    raise KeyError('edited')\n"
    assert "the worker has other code" in work(Parcel(job, sources)).error
    outcome = work(Parcel(dataclasses.replace(job, code={}), sources))
    assert outcome.error == "KeyError: 'edited'" and "raise KeyError" in outcome.traceback


def test_loose_runs_are_put_on_the_test_deals_of_their_study_and_grouped_by_learner(swept, command):
    shutil.copytree(swept[0] / "out" / ID / "small/seed0", "all/studied")
    small = Run("all/studied").about["hyperparameters"]
    coop_agents.train(ID, out="all/ppo", hyperparameters=small, validation_games=50)
    coop_agents.train(ID, 1, out="all/own", algo=first_legal, validation_games=50)
    assert "--test plays them" in command("report all").err
    (task,) = json.loads(command("report all --test --json").out)["tasks"]
    teams = {team["name"]: team for team in task["teams"]}
    assert teams["ppo"]["mean"] == teams["small"]["mean"] and len(teams) == 3
    assert all(comparison["difference"] for comparison in task["comparisons"])


def first_legal(job):
    return lambda observations, masks: masks.argmax(1)
