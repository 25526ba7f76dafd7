"""A learner that is one function of a user's."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from playing import FAIRY, FROSTY, TESTS, run_python
from training_runs import few_games  # noqa: F401

from coop_agents import evaluate, load, sb3_vec_env, train
from coop_agents.store.packing import unpack_wins
from coop_agents.store.run import Run
from coop_agents.studies.sweep.study import Study


def last_legal(observations, action_masks):
    return action_masks.shape[1] - 1 - action_masks[:, ::-1].argmax(1)


def test_it_gets_its_settings_as_typed_a_curve_and_the_usual_deals(tmp_path):
    given, jobs = {"Path": "Runs/My.pt", "sizes": (3, 4), "nested": {"a": None}, "lr": 1.0}, []

    def learn(job):
        jobs.append(job)
        for steps in (0, 500):
            job.report(steps, "random")
        return last_legal

    run = train(FAIRY, "1k", 7, tmp_path, algo=learn, hyperparameters=given, players=3)
    (job,) = jobs
    assert (job.id, job.steps, job.seed, job.folder) == (FAIRY, 1000, 7, tmp_path)
    assert repr(job.hyperparameters) == repr(given | {"sizes": [3, 4]})
    assert job.options["players"] == 3 and run.about["algo"].endswith(".learn")
    assert [row.steps for row in run.curve()] == [0, 500, 1000]
    assert run.win_rate == evaluate(FAIRY, run, 100, split="validation", players=3).win_rate
    tested = evaluate(FAIRY, last_legal, 100, players=3).rows["won"]
    assert tested.any() and unpack_wins(run.about["test"]).tolist() == tested.tolist()


def test_its_batches_deal_this_runs_training_games_and_no_game_twice(tmp_path):
    dealt = []

    def learn(job):
        for _ in range(2):
            envs = job.make_vec(4)
            dealt.extend(envs.call("get_state"))
            assert envs.reset()[0].shape == (4, 80)
        return last_legal

    train(FAIRY, seed=5, out=tmp_path, algo=learn)
    ours = sb3_vec_env(FAIRY, 8, reward="shaped")
    ours.seed(5)
    ours.reset()
    assert dealt == list(ours.envs.call("get_state"))


def test_partners_play_in_its_batches(tmp_path):
    seats = set()

    def partner(observations, action_masks, context):
        seats.update(context.seat.tolist())
        return action_masks.argmax(1)

    def learn(job):
        envs = job.make_vec(20)
        for _ in range(10):
            envs.step(envs.action_masks().argmax(1))
        assert seats == {0, 1}
        return last_legal

    assert train(FAIRY, out=tmp_path / "a", algo=learn, partners=[partner]).finished
    with pytest.warns(UserWarning, match="did not meet its partners"):
        train(FAIRY, out=tmp_path / "b", algo=lambda job: last_legal, partners=["random"])


def test_a_policy_that_cannot_be_saved_is_refused_as_a_spec_with_the_reason(tmp_path):
    train(FAIRY, out=tmp_path, algo=lambda job: last_legal)
    for spec in (tmp_path, f"{tmp_path}@step=0"):
        with pytest.raises(ValueError, match=r"holds no weights to load.*job\.network"):
            load(spec, FAIRY)
    assert train(out=tmp_path, resume=True).finished


def test_a_network_is_saved_and_loads_like_any_run(tmp_path):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(80, 8), torch.nn.ReLU(), torch.nn.Linear(8, 49))

    def own(observations, action_masks):
        logits = network(torch.tensor(observations)).detach().numpy()
        return np.where(action_masks, logits, -np.inf).argmax(1)

    def learn(job):
        with pytest.raises(ValueError, match="an output for each of the 49 actions"):
            job.network(network[:1].state_dict(), activation="relu")
        job.report(10, job.network(network.state_dict(), activation="relu"))
        return job.network(network.state_dict(), activation="relu")

    assert list(train(FAIRY, 20, out=tmp_path, algo=learn).snapshots()) == [10, 20]
    saved, expected = (evaluate(FAIRY, team, 50).rows for team in (str(tmp_path), own))
    assert saved.tolist() == expected.tolist()


def test_its_traceback_is_kept_and_a_second_try_goes_on_in_the_same_folder(tmp_path):
    def learn(job):
        if (job.folder / "mine.txt").exists():
            job.report(200, last_legal)
            return last_legal
        (job.folder / "mine.txt").touch()
        for steps in (100, 200, 300):
            job.report(steps, "random")
        return 1 / 0

    with pytest.raises(ZeroDivisionError):
        train(FAIRY, 400, out=tmp_path, algo=learn)
    assert "return 1 / 0" in (tmp_path / "traceback.txt").read_text()
    run = train(out=tmp_path, algo=learn, resume=True)
    assert [row.steps for row in run.curve()] == [100, 200, 400]
    assert not (tmp_path / "traceback.txt").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"algo": lambda job: None}, "returned nothing"),
        ({"algo": lambda job: [job.report(s, "random") for s in (5, 4)]}, "cannot fall from 5"),
        ({"algo": "nowhere:learn"}, "learner 'nowhere:learn' cannot be imported"),
        ({"algo": "json:__name__"}, "must be a function"),
        ({"algo": print, "init": "runs/a"}, "init is for the built-in learners"),
        ({"algo": print, "callback": print}, "callback is for the built-in learners"),
        ({"algo": print, "hyperparameters": {"activation": torch.nn.ReLU}}, "activation"),
        ({"algo": print, "hyperparameters": {"limits": [1, float("inf")]}}, "limits"),
    ],
)
def test_a_mistake_is_named(tmp_path, arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        train(FAIRY, out=tmp_path, **arguments)


def test_opening_a_run_imports_nothing_that_it_names(command):
    Path("theirs.py").write_text("def learn(job):\n    return 'random'\n")
    command(f"train {FAIRY} --algo theirs:learn --out a --hp Path=Runs/My.pt")
    about = Run("a").about
    assert about["hyperparameters"]["Path"] == "Runs/My.pt"
    del sys.modules["theirs"]
    shutil.copytree("a", "b")
    Path("b/run.json").write_text(json.dumps(about | {"result": None}))
    command("report a --out report")
    command("train --resume --out a")
    assert "give that algo (--algo) again" in command("train --resume --out b", 2).err
    assert "theirs" not in sys.modules


def test_it_needs_no_torch(tmp_path):
    program = (
        "import sys; sys.modules['torch'] = None; import coop_agents; "
        f"print(coop_agents.train({FAIRY!r}, out=sys.argv[1], algo=lambda job: 'random').finished)"
    )
    assert run_python("-c", program, str(tmp_path)).stdout.split() == ["True"]
    assert (tmp_path / "curve.png").exists()


@pytest.mark.slow
def test_the_example_learns_and_its_study_is_valid(tmp_path, monkeypatch):
    monkeypatch.chdir(TESTS.parent / "examples")
    run = train(
        FROSTY, "200k", out=tmp_path, algo="my_learner:learn", hyperparameters={"width": 64}
    )
    assert run.about["result"]["mean_score"] > run.about["result"]["random"]["mean_score"] + 0.5
    assert {job.name for job in Study("my_learner.toml").jobs} == {"scripted", "mappo", "mine"}
