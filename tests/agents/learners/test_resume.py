"""Runs that are stopped, killed or starved of disk."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playing import FAIRY, LEADER, TESTS
from training_runs import SMALL as SIZES
from training_runs import few_games, outcome, stop_at  # noqa: F401

from coop_agents import train
from coop_agents.learners.plan import make_plan
from coop_agents.store.run import Run

SMALL = SIZES["ppo"]
SETTINGS = {"id": FAIRY, "steps": 3000, "seed": 3, "hyperparameters": SMALL, "players": 3}
SETTINGS["validation_games"] = 20


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return outcome(train(out=tmp_path_factory.mktemp("unbroken"), **SETTINGS).folder)


def rows_written(folder):
    curve = folder / "curve.csv"
    return len(curve.read_text().splitlines()) - 1 if curve.exists() else 0


@pytest.fixture
def _children_hear_ctrl_c():
    """A shell's background jobs ignore SIGINT, and their children would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("_children_hear_ctrl_c")
@pytest.mark.slow
def test_after_each_signal_a_real_process_resumes_to_the_same_weights(tmp_path):
    unbroken = outcome(train(out=tmp_path / "whole", **SETTINGS | {"steps": "30k"}))
    tmp_path /= "cut"
    script = TESTS.parent / "train.py"
    line = [sys.executable, script, FAIRY, "--steps", "30k", "--seed", "3", "--out", tmp_path]
    line += ["--resume", "--set", "players=3", "--validation-games", "20"]
    line += ["--hp", *(f"{k}={v}" for k, v in SMALL.items())]
    for sent in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):
        wanted = rows_written(tmp_path) + 4
        with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
            while rows_written(tmp_path) < wanted:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.005)
            if sent == signal.SIGKILL:
                process.send_signal(signal.SIGSTOP)
                try:
                    with pytest.raises(ValueError, match="being written by another process"):
                        train(out=tmp_path, resume=True)
                finally:
                    process.kill()
            process.send_signal(sent)
            message = process.communicate()[1]
        assert process.returncode != 0 and not Run(tmp_path).finished
        assert sent == signal.SIGKILL or ("--resume" in message and "Traceback" not in message)
    assert outcome(train(out=tmp_path, resume=True).folder) == unbroken
    assert [row.steps for row in Run(tmp_path).curve()] == list(range(0, 30_001, 1000))


@pytest.mark.parametrize("name", ["resume.safetensors", "curve.csv", "policy.safetensors"])
def test_a_full_disk_leaves_the_last_checkpoint_and_says_so(unbroken, tmp_path, monkeypatch, name):
    train(out=tmp_path, callback=stop_at(2300), **SETTINGS)
    opened = Path.open

    def half_written(path, mode="r", *arguments, **keywords):
        if "w" not in mode or not path.name.endswith(name):
            return opened(path, mode, *arguments, **keywords)
        with opened(path, "w") as file:
            file.write("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", half_written)
        with pytest.raises(OSError, match=r"No space left.*checkpoint is intact"):
            train(out=tmp_path, resume=True)
    assert not list(tmp_path.rglob(".draft*"))
    assert outcome(train(out=tmp_path, resume=True).folder) == unbroken


@pytest.mark.parametrize("optimizer", ["muon", "adam"])
def test_a_run_among_partners_resumes_to_the_same_weights(tmp_path, optimizer):
    settings = SETTINGS | {"steps": 1500, "partners": ["random", "scripted"]}
    settings["hyperparameters"] = SMALL | {"optimizer": optimizer}
    whole = train(out=tmp_path / "whole", **settings)
    assert not train(out=tmp_path / "cut", callback=stop_at(1200), **settings).finished
    assert outcome(train(out=tmp_path / "cut", resume=True).folder) == outcome(whole.folder)


def test_a_partner_that_was_an_object_is_asked_for_again(tmp_path):
    train(
        out=tmp_path, partners=[lambda _, masks: masks.argmax(1)], callback=stop_at(1), **SETTINGS
    )
    with pytest.raises(ValueError, match="an object must be given again"):
        train(out=tmp_path, resume=True)


def test_any_option_may_be_given_again_unchanged(tmp_path):
    given = {"word_noise": 0, "difficulty": "easy", "players": 3, "observation_dtype": "float32"}
    saved = train(LEADER, out=tmp_path, algo=lambda job: "random", **given)
    for name, value in given.items():
        assert make_plan(options={name: value}, saved=saved).task.options == saved.about["options"]
    with pytest.raises(ValueError, match=r"other settings: goal=3 \(now 5\)$"):
        make_plan(options={"difficulty": "hard"}, saved=saved)
    with pytest.raises(ValueError, match="players must be"):
        make_plan(options={"players": 9}, saved=saved)


def test_an_unwritable_folder_is_found_before_training(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="cannot write to"):
        train(out=tmp_path / "file" / "run", callback=lambda *_: pytest.fail("it trained"))


def test_resuming_refuses_other_settings_and_a_damaged_checkpoint(tmp_path):
    train(out=tmp_path, callback=stop_at(1500), **SETTINGS)
    for change, cause in (
        ({"seed": 4}, "seed=3"),
        ({"steps": "1M"}, "steps="),
        ({"players": 2}, "players=3"),
    ):
        with pytest.raises(ValueError, match=f"other settings: {cause}"):
            train(out=tmp_path, resume=True, **change)
    checkpoint = tmp_path / "resume.safetensors"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-4] + b"flip")
    with pytest.raises(ValueError, match=r"resume\.safetensors is damaged"):
        train(out=tmp_path, resume=True)
