"""A setting can ask for the benchmark, on which its seeds and members make one entry."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from playing import FAIRY, LEADER, SILENT
from sweeping import finish, report_of, study_in
from training_runs import few_games  # noqa: F401

from coop_agents import benchmark, load, report
from coop_agents.store.packing import pack
from coop_agents.store.run import Run
from coop_agents.studies.stored import SCORE
from coop_agents.studies.sweep import folder
from coop_agents.studies.sweep.work import work

SMALL = "steps = 200\nn_envs = 20\nbatch_size = 100\nactor_layers = [8]\ncritic_layers = [4]\n"
OWN = f'algo = "{__name__}:plays_scripted"\nsteps = 1\n'
SCRIPTED = 'baselines = { agent = "scripted", benchmark = true }\n'
ALONE = "settings = {}"


def study_of(home, rest, task=f'"{LEADER}"', split="validation", games=2):
    deals = f'evaluation = {{ games = {games}, split = "{split}" }}'
    return study_in(home, f'out = "out"\ntasks = [{task}]\n{deals}\n{rest}')


def plays_scripted(job):
    scripted = load("scripted", LEADER)
    return lambda observations, masks: scripted(observations, masks)


def figures_of(result):
    return {key: result[key] for key in ("mean_score", "mean_score_ci95", "by_seed", "tracks")}


def test_seeds_and_members_make_the_entry_that_the_command_gives_them(tmp_path):
    setting = f"[settings.a]\n{SMALL}members = 2\n"
    finish(study_of(tmp_path, setting))
    weights = tmp_path / "out" / LEADER / "a/seed0"
    written = Run(weights).policy_file().stat().st_mtime_ns
    study = study_of(tmp_path, f"seeds = 2\n{SCRIPTED}{setting}benchmark = true")
    assert len(finish(study)) == 3 and folder.missing_jobs(study) == []
    assert Run(weights).policy_file().stat().st_mtime_ns == written
    seeds = [f"{weights.with_name(f'seed{seed}')}@member=all" for seed in range(2)]
    expected = benchmark({"scripted": "scripted", "a": seeds}, 2, practice=True)

    archive = shutil.make_archive(tmp_path / "study", "zip", study.out)
    (found,) = report(archive, tmp_path / "report")["tasks"][0]["benchmarks"]
    assert found["practice"] and found["partial"] and found["pairs"] == expected["pairs"]
    assert [*map(figures_of, found["results"])] == [*map(figures_of, expected["results"])]
    name = tmp_path / "report/practice-partial2-benchmark"
    assert "a (4 seeds)" in name.with_suffix(".md").read_text()
    assert name.with_suffix(".png").exists()
    assert "PARTIAL" in (tmp_path / "report/index.html").read_text()
    overview = (tmp_path / "report/overview.md").read_text().splitlines()[2]
    assert "benchmark" in overview and f"{expected['results'][0]['mean_score']:.3f} [" in overview


def test_a_worker_that_shares_no_files_plays_the_test_tracks(tmp_path):
    study = study_of(tmp_path, f"[settings.a]\n{OWN}benchmark = true", split="test")
    (job,) = folder.missing_jobs(study)
    folder.land(job, work(folder.pack(job, study.out, local=False)), study.out)
    (found,) = report_of(study.out)["tasks"][0]["benchmarks"]
    (expected,) = benchmark("scripted", 2)["results"]
    assert not found["practice"] and figures_of(found["results"][0]) == figures_of(expected)


def test_a_whole_benchmark_is_played_on_any_larger_number_of_deals(tmp_path):
    (job,) = study_of(tmp_path, SCRIPTED + ALONE, games=10_000).jobs
    assert job.tests["benchmark"]["games"] == 400


def test_asking_for_another_test_loses_none_that_was_taken(tmp_path):
    met = 'baselines = { agent = "scripted", strangers = ["blind", "random"] }\n'
    for baselines in (SCRIPTED, met):
        finish(study := study_of(tmp_path, baselines + ALONE))
    (task,) = report_of(study.out)["tasks"]
    assert task["benchmarks"] and "strangers" in task["teams"][0]


def test_damaged_or_partial_results_are_never_reported_as_whole(tmp_path):
    finish(study := study_of(tmp_path, f"seeds = 2\n[settings.a]\n{OWN}benchmark = true"))
    path = Path(study.out, LEADER, "a/seed1/evaluation.json")
    stored = json.loads(path.read_text())
    for scores, cause in ((np.full(50, 6), "only 5 tiles"), (np.zeros(49), "a score for each")):
        stored["benchmark"]["scores"] = pack(scores, SCORE)
        path.write_text(json.dumps(stored))
        with pytest.raises(ValueError, match=cause):
            report_of(study.out)
    path.write_text(json.dumps(stored | {"benchmark": None}))
    found = report_of(study.out)
    assert not found["tasks"][0]["benchmarks"] and "'benchmark' is left" in found["warnings"][0]


@pytest.mark.parametrize(
    "task",
    [
        f'"{SILENT}"',
        f'"{FAIRY}"',
        f'{{ id = "{LEADER}", grid.players = [2, 3] }}',
        f'{{ id = "{LEADER}", options.word_noise = 0.5 }}',
        f'{{ id = "{LEADER}", options.skip_forced = true }}',
    ],
)
def test_any_other_task_is_refused_before_anything_trains(tmp_path, task):
    with pytest.raises(ValueError, match=f"benchmark needs the task {LEADER}"):
        study_of(tmp_path, "[settings.a]\nbenchmark = true", task)


def test_a_team_is_refused_and_tuning_on_the_test_tracks_is_warned_of(tmp_path):
    with pytest.raises(ValueError, match="for one agent"):
        study_of(tmp_path, SCRIPTED.replace("scripted", "scripted,random"))
    with pytest.warns(UserWarning, match="tuning on them"):
        study_of(tmp_path, "[settings.a]\nbenchmark = true\ngrid.gamma = [0.9, 1]", split="test")


def test_a_study_trains_with_generated_codes_and_the_practice_teams(tmp_path):
    finish(study_of(tmp_path, f'[settings.a]\n{SMALL}partners = ["generated", "team@n=all"]'))
    partners = Run(tmp_path / "out" / LEADER / "a/seed0").about["partners"]
    assert partners == ["generated", *(f"team@n={n}" for n in range(40))]


@pytest.mark.parametrize("held_out", ["track=novel", "family=echo", "family=ECHO@code=3"])
def test_a_study_never_trains_with_a_held_out_family(tmp_path, held_out):
    with pytest.raises(ValueError, match="held out"):
        study_of(tmp_path, f'[settings.a]\npartners = "generated@{held_out}"')
