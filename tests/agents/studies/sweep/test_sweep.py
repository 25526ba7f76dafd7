import contextlib
import itertools
import json
import os
import queue
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from sweeping import finish, played, study_in

import coop_agents
from coop_agents.cli import main
from coop_agents.store.run import Run
from coop_agents.studies.report.collect import Found
from coop_agents.studies.stored import Optimum, read
from coop_agents.studies.sweep import folder as study_folder
from coop_agents.studies.sweep import runner
from coop_agents.studies.sweep.jobs import Outcome
from coop_agents.studies.sweep.runner import run_study
from coop_agents.studies.sweep.work import work

ID = "FairyGardenMini-v0"
TINY = {"steps": 1000, "n_envs": 50, "n_steps": 10, "batch_size": 250}
TINY_TOML = "".join(f"{name} = {value}\n" for name, value in TINY.items())
HEAD = f"""
out = "out"
evaluation.games = 300
validation_games = 50
[[tasks]]
id = "{ID}"
"""
STUDY = f"""{HEAD}
baselines = ["scripted", "random"]
[settings.solo]
{TINY_TOML}
[settings.pool]
{TINY_TOML}
partners = ["scripted", {{ setting = "solo", step = "all" }}]
"""
# In a folder that has the file `hold`, `waits` stops answering once training is under way.
OWN_AGENTS = """
import pathlib, time

def waits(observations, masks):
    while pathlib.Path("hold").exists() and any(pathlib.Path().glob("*/run/resume.*")):
        pathlib.Path("playing").touch()
        time.sleep(0.05)
    return masks.argmax(1)

def breaks(observations, masks):
    raise RuntimeError("no idea")
"""
CLUSTER_STUDY = f"""{HEAD}
optimum = false
[settings.first]
{TINY_TOML}
seeds = 2
partners = "own:waits"
[settings.second]
{TINY_TOML}
partners = {{ setting = "first" }}
"""
COOP = [sys.executable, "-m", "coop_agents.cli"]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".work" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


def listening(processes):
    found = [link for process in processes for link in process.net_connections()]
    return [link.laddr.ip for link in found if link.status == psutil.CONN_LISTEN]


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    finish(study := study_in(tmp_path_factory.mktemp("swept"), STUDY))
    return study.out


@pytest.fixture
def out(swept, tmp_path):
    """A copy of a finished sweep's folder."""
    return shutil.copytree(swept, tmp_path / "out")


def test_a_local_cluster_listens_on_loopback_only_and_leaves_the_environment_as_it_was(
    out, tmp_path, command, monkeypatch
):
    environment, addresses, land = dict(os.environ), [], study_folder.land
    (out / ID / "baselines/random.json").unlink()
    study_in(tmp_path, STUDY)

    def watched(*arguments):
        addresses.extend(listening([psutil.Process(), *psutil.Process().children(recursive=True)]))
        land(*arguments)

    monkeypatch.setattr(study_folder, "land", watched)
    assert "1 done, 4 done before, 0 failed" in command("sweep study.toml --workers 1").out
    assert set(addresses) == {"127.0.0.1"} and dict(os.environ) == environment


@pytest.mark.slow
def test_a_plain_script_can_sweep_and_report_and_runs_only_once(tmp_path):
    study_in(tmp_path, f'{HEAD}optimum = false\nbaselines = "random"\n[settings]')
    (tmp_path / "script.py").write_text(
        "import coop_agents\n"
        "swept = coop_agents.sweep('study.toml', workers=1)\n"
        "print(swept['done'], coop_agents.report(swept['out'])['tasks'][0]['teams'][0]['name'])"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "1 random\n", done.stderr


@pytest.mark.parametrize("setting", ["solo", "pool"])
def test_a_run_is_the_same_in_a_sweep_as_alone(out, setting, monkeypatch):
    monkeypatch.chdir(out)
    partners = ["scripted", f"{ID}/solo/seed0@step=all"] if setting == "pool" else []
    alone = coop_agents.train(
        ID, seed=0, out="alone", hyperparameters=TINY, validation_games=50, partners=partners
    )
    run = Run(out / ID / setting / "seed0")
    for name in ("policy.safetensors", "curve.csv"):
        assert (run.folder / name).read_bytes() == (alone.folder / name).read_bytes()
    assert run.about["partners"] == alone.about["partners"]
    won = played(run.folder / "evaluation.json").won
    assert won.tolist() == coop_agents.evaluate(ID, "alone", 300).rows["won"].tolist()


def test_baselines_and_the_optimum_are_what_eval_and_solve_give(out):
    stored = played(out / ID / "baselines/random.json")
    assert stored.win_rate == coop_agents.evaluate(ID, "random", 300).win_rate
    assert read(Optimum, out / ID / "optimum.json").value == coop_agents.solve(ID).value


def test_a_report_reads_what_a_sweep_writes(out):
    (task,) = Found([out]).tasks
    assert [team.name for team in task.teams] == ["scripted", "random", "solo", "pool"]
    assert task.optimum is not None


def test_a_finished_study_has_nothing_to_do_even_without_its_weights(out, tmp_path):
    for weights in out.rglob("*.safetensors"):
        weights.unlink()
    before = contents(out)
    assert not list(run_study(study_in(tmp_path, STUDY)))
    assert contents(out) == before


@pytest.mark.slow
def test_only_what_is_missing_is_done_and_failures_do_not_stop_the_rest(out, tmp_path):
    before = contents(out)
    (out / ID / "baselines/random.json").unlink()
    (out / ID / "solo/seed0/evaluation.json").unlink()
    (tmp_path / "own.py").write_text(OWN_AGENTS)
    more = f'[settings.bad]\n{TINY_TOML}partners = "own:breaks"\n'
    more += '[settings.after]\npartners = { setting = "bad" }\n'
    (tmp_path / "study.toml").write_text(STUDY.replace('"random"', '"own:breaks", "random"') + more)
    command = [*COOP, "sweep", "study.toml", "--workers=1", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    result = json.loads(done.stdout)
    assert (result["done"], result["done_before"]) == (2, 3)
    assert sorted(result["failed"].values()) == [
        "RuntimeError: no idea",
        "RuntimeError: no idea",
        f"its partner {ID}/bad/seed0 failed",
    ]
    assert len(result["tracebacks"]) == 2
    for path in result["tracebacks"].values():
        assert "in breaks" in (tmp_path / path).read_text()
        (tmp_path / path).unlink()
    assert contents(out) | {Path("sweep.json"): b""} == before | {Path("sweep.json"): b""}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("n_steps = 10", "n_steps = 20", r"solo/seed0 was made with n_steps=10 \(now 20\)"),
        ("games = 300", "games = 400", r"scripted.json was made with games=300 \(now 400\)"),
        ('out = "out"', 'out = "out"\nthreads = 2', r"threads=1 \(now 2\)"),
        (', step = "all"', "", "pool/seed0 was made with partners="),
        ('"random"', '{ agent = "blind", name = "random" }', "random.json was made with agents="),
    ],
)
def test_a_changed_study_neither_reuses_nor_overwrites(out, tmp_path, old, new, message):
    before = contents(out)
    with pytest.raises(ValueError, match=message):
        next(run_study(study_in(tmp_path, STUDY.replace(old, new))))
    assert contents(out) == before


def test_a_run_folder_travels_with_its_job_and_new_weights_are_noticed(out, tmp_path):
    mine = shutil.copytree(out / ID / "solo/seed0", tmp_path / "mine")
    text = STUDY.replace('"random"', '"mine"')
    (job,) = study_folder.missing_jobs(study_in(tmp_path, text))
    parcel = study_folder.pack(job, out, local=False)
    shutil.rmtree(mine)
    outcome = work(parcel)
    assert (
        outcome.result["mean_score"] == played(out / ID / "solo/seed0/evaluation.json").mean_score
    )
    study_folder.land(job, outcome, out)
    shutil.copytree(out / ID / "pool/seed0", mine)
    with pytest.raises(ValueError, match=r"mine\.json was made with agents="):
        study_folder.missing_jobs(study_in(tmp_path, text))


def test_a_half_done_local_run_is_resumed(out, tmp_path):
    folder = out / ID / "solo/seed0"
    weights = (folder / "policy.safetensors").read_bytes()
    shutil.rmtree(folder)
    with pytest.raises(
        ValueError, match=f"pool/seed0 was trained with {ID}/solo/seed0, which is gone"
    ):
        study_folder.missing_jobs(study_in(tmp_path, STUDY))
    shutil.rmtree(out / ID / "pool/seed0")
    job, _ = study_folder.missing_jobs(study_in(tmp_path, STUDY))
    parcel = study_folder.pack(job, out, local=True)

    def halfway(variables, _):
        return variables["self"].num_timesteps < 700

    stopped = coop_agents.train(
        ID, out=parcel.workshop, hyperparameters=TINY, validation_games=50, callback=halfway
    )
    assert not stopped.finished
    stopped.snapshots()[0].unlink()  # a run that started over would write it again
    study_folder.land(job, work(parcel), out)
    assert (folder / "policy.safetensors").read_bytes() == weights
    assert list(Run(folder).snapshots()) == [500, 1000]
    assert not stopped.folder.exists()


def test_a_run_lands_whole_or_not_at_all(tmp_path):
    study = study_in(tmp_path, STUDY)
    with pytest.raises(ValueError, match="not part of a run"):
        study_folder.land(
            study.jobs[-1], Outcome({}, {"run.json": b"{}", "../../x": b""}), study.out
        )
    assert contents(study.out) == {}


def test_two_sweeps_cannot_share_a_folder(out, tmp_path, capsys):
    with study_folder.held(study_in(tmp_path, STUDY)), pytest.raises(SystemExit, match="2"):
        main(["sweep", str(tmp_path / "study.toml")])
    assert "is being written by another sweep" in capsys.readouterr().err


def test_a_cluster_without_workers_is_reported_again_at_intervals(monkeypatch, capsys):
    monkeypatch.setattr(runner, "_LOOK_SECONDS", 0.001)
    ended, looks = queue.SimpleQueue(), itertools.count(1)

    def no_workers():
        if next(looks) == 121:
            ended.put("a job")

    assert runner._next_of(ended, SimpleNamespace(status="running", nthreads=no_workers)) == "a job"
    assert capsys.readouterr().err.count("has no workers") == 3


def test_a_saved_model_travels_with_its_job(tmp_path):
    from stable_baselines3 import PPO

    PPO("MlpPolicy", coop_agents.sb3_vec_env(ID, 1), seed=0).save(tmp_path / "My,model.zip")
    expected = coop_agents.evaluate(ID, f"sb3:{tmp_path}/My,model.zip,random", 300).wins
    job = study_in(tmp_path, f'{HEAD}baselines = "sb3:My,model.zip,random"').jobs[0]
    parcel = study_folder.pack(job, tmp_path, local=False)
    (tmp_path / "My,model.zip").unlink()
    assert work(parcel).result["wins"] == expected


@pytest.mark.slow
def test_a_real_cluster_says_when_its_last_worker_dies_mid_run_and_finishes_with_another(tmp_path):
    quiet = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with contextlib.ExitStack() as stack:

        def start(name, *command):
            home = tmp_path / name
            home.mkdir(exist_ok=True)
            env, log = (
                os.environ | {"TMPDIR": str(home)},
                stack.enter_context((home / "log").open("w")),
            )
            process = subprocess.Popen(command, cwd=home, env=env, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        dask, file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
        scheduler = start("head", *dask, "scheduler", *quiet, "--port=0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        worker = [*dask, "worker", address, *quiet, "--nthreads=1", "--no-nanny"]
        doomed = start("doomed", *worker)
        (tmp_path / "doomed/hold").touch()
        (tmp_path / "user").mkdir()
        (tmp_path / "user/study.toml").write_text(CLUSTER_STUDY)
        (tmp_path / "user/own.py").write_text(OWN_AGENTS)  # which the workers lack
        sweep = start("user", *COOP, "sweep", "study.toml", "--scheduler", address)
        wait_for(lambda: (tmp_path / "doomed/playing").exists() or sweep.poll() is not None)
        assert sweep.poll() is None
        servers = [psutil.Process(process.pid) for process in (scheduler, doomed)]
        assert set(listening(servers)) == {"127.0.0.1"}
        said_before = (tmp_path / "user/log").read_text().count("has no workers")
        doomed.kill()
        wait_for(lambda: (tmp_path / "user/log").read_text().count("has no workers") > said_before)
        start("survivor", *worker)
        assert sweep.wait(300) == 0
    runs = sorted((tmp_path / "user/out" / ID).glob("*/seed*"))
    assert [Run(run).finished for run in runs] == [True] * 3
    assert Run(runs[2]).about["partners"] == [f"{ID}/first/seed0", f"{ID}/first/seed1"]
    assert not list((tmp_path / "survivor").rglob("*.safetensors"))
