"""What each earlier release stored still opens, and gives the answers that it gave then.

`test_release_*.py` have what only one of them stored. The pickles are in
`agents/store/migrations/test_pickles.py`.
"""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pinned
import pytest
from gymnasium.envs.registration import EnvSpec
from releases import RELEASES, assert_figures_stay, each, enter  # noqa: F401
from training_runs import few_games  # noqa: F401

import coop_envs
from coop_agents import train
from coop_agents.store.run import Run
from coop_envs.replay import Replay


def curve_of(folder):
    return [list(row[:5]) for row in Run(folder).curve()]


@each("runs")
def test_a_run_plays_the_same_games_and_keeps_its_curve(commit, name, stored, enter):  # noqa: F811
    enter(commit)
    games = {spec: pinned.games_of(stored["id"], spec) for spec in stored["games"]}
    assert games == stored["games"]
    assert Run(f"runs/{name}").finished and not Run(f"stopped/{name}").finished
    assert curve_of(f"runs/{name}") == [row[:5] for row in stored["curve"]]
    if "result" in stored:
        assert_figures_stay(stored["result"], Run(f"runs/{name}").result())


@pytest.mark.filterwarnings("ignore:.*not bit for bit")
@each("runs")
def test_a_stopped_run_goes_on_from_its_checkpoint(commit, name, stored, enter):  # noqa: F811
    enter(commit, to_change=f"stopped/{name}")
    algo = stored.get("resume", {"algo": "pinned:learn"} if name == "users" else {})
    assert train(out=f"stopped/{name}", resume=True, **algo).finished
    curve, before = curve_of(f"stopped/{name}"), stored["stopped_curve"]
    if not stored.get("resume"):  # these users' learners start again, and report again
        assert curve[: len(before)] == [row[:5] for row in before]
    assert [row[0] for row in curve] == [row[0] for row in stored["curve"]]


@each("specs")
def test_an_env_spec_makes_the_same_env(commit, name, stored, enter):  # noqa: F811
    enter(commit)
    env = gym.make(EnvSpec.from_json(Path(f"specs/{name}.json").read_text()))
    assert pinned.answer("play_unstarted", env) == stored


@each("rows")
def test_rows_go_on_as_they_would_have(commit, name, stored, enter):  # noqa: F811
    enter(commit)
    options, answer = stored
    pair = coop_envs.functional(name, **options), np.load(f"rows/{name}.npy")
    assert pinned.answer("play_functional", pair) == answer


@pytest.mark.parametrize("commit", RELEASES)
def test_a_replay_shows_the_same_game(commit, enter):  # noqa: F811
    enter(commit)
    for path in [Path("replay.json"), *Path().glob("replay-*.json")]:
        _, answer = pinned.stored_answers(commit)["pickles"][path.stem]
        assert pinned.answer("ask_replay", Replay.load(path)) == answer


def is_unchanged(keys):
    """Differences with strangers, and mean scores over seeds, had intervals that were too wide."""
    mended = {"strangers_difference", "strangers_by_round", "mean_score"}
    return not (mended & set(keys) and "ci95" in keys)


@pytest.mark.parametrize(("commit", "jobs"), [("addcb3e", 8), ("75134c3", 11)])
def test_a_study_is_complete_and_gives_the_same_figures(commit, jobs, enter, command):  # noqa: F811
    enter(commit, to_change="study")
    outcome = json.loads(command("sweep study/study.toml --json").out)
    assert (outcome["done"], outcome["done_before"]) == (0, jobs)
    report = json.loads(command("report study/results --out report --json").out)
    assert_figures_stay(pinned.stored_answers(commit)["report"], report, is_unchanged)
    if (path := Path("study/results/report/report.json")).exists():
        then, now = (json.loads(file.read_text()) for file in (path, Path("report/report.json")))
        assert_figures_stay(then, now, is_unchanged)
