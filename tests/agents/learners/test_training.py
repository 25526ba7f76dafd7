"""Training, its run folders, and the SB3 `VecEnv`."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from playing import FAIRY, FROSTY, HIDDEN, random_actions, run_python, same
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize
from training_runs import few_games  # noqa: F401

from coop_agents import evaluate, load, sb3_vec_env, train
from coop_agents.deals import first_seed


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    return train(FROSTY, "1M", out=tmp_path_factory.mktemp("learned"), validation_games=400)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return brief(tmp_path_factory.mktemp("run"), FROSTY, validation_games=20)


def brief(out, env_id=FAIRY, **arguments):
    small = {"n_envs": 50, "n_steps": 10, "batch_size": 250}
    return train(env_id, 1000, out=out, **{"hyperparameters": small} | arguments)


def weights(run):
    return (run.folder / "policy.safetensors").read_bytes()


@pytest.mark.slow
def test_a_short_run_with_the_defaults_really_learns(learned):
    assert learned.ci95[0] > 0.5 and learned.about["result"]["random"]["win_rate"] < 0.01
    curve = learned.curve()
    assert (curve[0].steps, curve[-1].steps) == (0, 1_000_000) and curve[0].win_rate < 0.05


def test_a_run_folder_describes_itself_and_holds_no_pickle(run):
    about = json.loads((run.folder / "run.json").read_text())
    assert (about["format"], about["id"], about["seed"]) == (3, FROSTY, 0)
    assert about["options"]["goal"] == 5 and about["hyperparameters"]["steps"] == 1000
    assert torch.__version__.startswith(about["versions"]["torch"])
    files = [f for f in run.folder.rglob("*") if f.is_file() and f.name != ".lock"]
    kinds = {"events" if "tfevents" in f.name else f.suffix for f in files}
    assert kinds == {".json", ".csv", ".png", ".safetensors", "events"}


@pytest.mark.slow
def test_a_run_is_read_back_without_torch_and_plays_as_it_did(learned):
    program = (
        "import sys; sys.modules['torch'] = None; import coop_agents; "
        f"print(coop_agents.evaluate({FROSTY!r}, {str(learned.folder)!r}, "
        f"{learned.about['result']['games']}, split='validation').win_rate)"
    )
    assert float(run_python("-c", program).stdout) == learned.win_rate


@pytest.mark.slow
def test_earlier_checkpoints_and_sampling_are_a_setting_away(learned):
    def win_rate(settings):
        return evaluate(FROSTY, f"{learned.folder}{settings}", 500, split="validation").win_rate

    assert win_rate("@step=1M") == win_rate("") > win_rate("@sample=true") > win_rate("@step=100k")
    with pytest.raises(ValueError, match="it has: 0, 100k"):
        win_rate("@step=2M")


@pytest.mark.slow
def test_a_policy_of_another_game_is_refused_and_one_of_other_options_is_noted(learned):
    with pytest.raises(ValueError, match="trained on FrostyParade, not on FairyGarden"):
        load(learned.folder, FAIRY)
    with pytest.warns(UserWarning, match=r"hidden_hands=False \(here True\)"):
        assert evaluate(HIDDEN, learned, 50).mean_score > 1


def test_the_same_seed_gives_the_same_weights_and_another_gives_others(tmp_path):
    first, again, other = (brief(tmp_path / str(i), seed=s) for i, s in enumerate((1, 1, 2**70)))
    assert weights(first) == weights(again) != weights(other)


def test_a_run_is_never_overwritten(command):
    line = f"train {FAIRY} --steps 500 --hp n_envs=50 batch_size=250 optimizer=adam --json"
    first, second = (Path(json.loads(command(line).out)["out"]) for _ in range(2))
    before = (first / "run.json").read_bytes()
    assert first != second and "already holds a run" in command(f"{line} --out {first}", 2).err
    assert "not a run folder" in command(f"{line} --out runs --resume", 2).err
    assert (first / "run.json").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("policy.safetensors", lambda data: data[:-100], "policy.safetensors is damaged"),
        ("policy.safetensors", lambda data: data[:-4] + b"flip", "policy.safetensors is damaged"),
        ("policy.safetensors", lambda data: data.replace(b'at\\": 2', b'at\\": 3'), "format 3 is"),
        ("run.json", lambda data: data[:40], "run.json.*cut short"),
        ("run.json", lambda data: b"[]", "run.json: damaged"),
        (
            "run.json",
            lambda data: data.replace(b'"format": 3', b'"format": 4'),
            "format 4 is newer",
        ),
    ],
)
def test_a_damaged_or_newer_run_is_refused_by_name(run, tmp_path, name, damage, cause):
    folder = shutil.copytree(run.folder, tmp_path / "copy")
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    for use in (lambda: load(folder, FROSTY), lambda: train(out=folder, resume=True)):
        with pytest.raises(ValueError, match=cause):
            use()


@pytest.mark.slow
def test_a_run_can_start_from_the_weights_of_another(learned, tmp_path):
    hidden = brief(tmp_path / "b", HIDDEN, init=learned, callback=lambda *_: None)
    assert hidden.curve()[0].mean_score > 1 and hidden.finished
    with pytest.raises(ValueError, match="differ in size"):
        brief(tmp_path / "c", FROSTY, init=learned.folder, hyperparameters={"actor_layers": [8]})


def test_partners_play_the_other_seats_and_a_run_stands_for_its_checkpoints(run, tmp_path):
    calls = []

    def partner(observations, action_masks, context):
        calls.extend(context.seat.tolist())
        return action_masks.argmax(1)

    trained = brief(tmp_path / "b", FROSTY, partners=[partner, run, f"{run.folder}@step=all"])
    assert set(calls) == {0, 1} and len(trained.about["partners"]) == 2 + len(run.snapshots())
    assert trained.about["partners"][1] == str(run.folder)


def test_the_vec_env_equals_sb3s_own_over_gym_make():
    ours, theirs = (
        sb3_vec_env(FAIRY, 5, players=3),
        DummyVecEnv([lambda: gym.make(FAIRY, players=3)] * 5),
    )
    ours.seed(7)
    theirs.seed(first_seed("training", 7))
    assert same(ours.reset(), theirs.reset())
    rng, episodes = np.random.default_rng(0), 0
    for _ in range(120):
        masks = np.stack(ours.env_method("action_masks"))
        assert same(masks, np.stack(theirs.env_method("action_masks")))
        actions = random_actions(masks, rng)
        step = ours.step(actions)
        for info in step[3]:
            episodes += info.pop("episode", {"r": None})["r"] == info["score"]
        assert same(step, theirs.step(actions))
    assert episodes >= 5


def test_a_users_own_model_trains_on_the_vec_env_and_joins_an_evaluation():
    env = VecNormalize(VecMonitor(sb3_vec_env(FAIRY, 8)), norm_obs=False)
    model = MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(512)
    assert len(model.ep_success_buffer) > 0
    assert evaluate(FAIRY, [model, "scripted"], 20).team == "MaskablePPO,scripted"
    with pytest.raises(ValueError, match="another game"):
        evaluate(FROSTY, model, 20)
