"""A setting can ask for the strangers' test, which the report then shows beside cross-play.

`stored/strangers-sweep/` is never regenerated.
"""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from playing import FAIRY, LEADER, SILENT, TESTS
from sweeping import do, finish, study_in
from training_runs import few_games  # noqa: F401

from coop_agents import from_text, report, strangers
from coop_agents.store.run import Run
from coop_agents.studies.report.collect import Found
from coop_agents.studies.report.summary import summarise
from coop_agents.studies.sweep import folder as study_folder
from coop_agents.studies.sweep.study import Study

SMALL = "steps = 400\nn_envs = 20\nbatch_size = 100\nactor_layers = [8]\ncritic_layers = [4]\n"


def study_of(folder, setting, env_id=SILENT, top=""):
    path = folder / "study.toml"
    path.write_text(
        f'out = "out"\ntasks = ["{env_id}"]\nevaluation.games = 5\n{top}\n[settings.a]\n{setting}'
    )
    return Study(path)


def plays_first(job):
    return lambda observations, masks: masks.argmax(1)


def test_asking_for_strangers_later_tests_the_runs_without_training_them_again(tmp_path):
    finish(study_of(tmp_path, SMALL))
    run = Run(tmp_path / "out" / SILENT / "a/seed0")
    written = run.policy_file().stat().st_mtime_ns
    finish(study := study_of(tmp_path, SMALL + "strangers = true"))
    assert (
        study_folder.missing_jobs(study) == [] and run.policy_file().stat().st_mtime_ns == written
    )
    (team,) = summarise(Found([study.out]))["tasks"][0]["teams"]
    (expected,) = strangers(SILENT, run, 5)["results"]
    assert team["strangers"]["mean_score"]["value"] == pytest.approx(expected["mean_score"])
    assert team["strangers"]["share"] == pytest.approx(expected["share"], abs=1e-7)


def test_a_learner_without_weights_meets_the_strangers_as_its_training_ends(tmp_path):
    own = f'algo = "{__name__}:plays_first"\nsteps = 1\n'
    finish(study_of(tmp_path, own + "strangers = true"))
    path = tmp_path / "out" / SILENT / "a/seed0/evaluation.json"
    stored = json.loads(path.read_text())
    assert len(stored.pop("strangers")["partners"]) == 12
    path.write_text(json.dumps(stored))
    with pytest.raises(ValueError, match=r"lacks a result .* and has no weights"):
        study_folder.missing_jobs(study_of(tmp_path, own + "strangers = true"))


def test_other_play_shuffles_the_words_in_training_only(tmp_path):
    finish(study_of(tmp_path, SMALL + "shuffle_words = true", LEADER))
    folder = tmp_path / "out" / LEADER / "a/seed0"
    assert Run(folder).about["options"]["shuffle_words"]
    assert not json.loads((folder / "evaluation.json").read_text())["options"]["shuffle_words"]


def test_matches_give_the_curve_by_round_that_the_strangers_test_gives(tmp_path, command):
    top = 'baselines = { agent = "scripted", strangers = true, match = 3 }'
    top += '\nevaluation.split = "validation"'
    setting = SMALL + 'strangers = true\nmatch = 3\npartners = "scripted"'
    finish(study_of(tmp_path, setting, top=top))
    run = Run(tmp_path / "out" / SILENT / "a/seed0")
    (task,) = json.loads(command("report out --json").out)["tasks"]
    assert run.about["match"] == 3 and task["leads"] == "mean_score"
    assert "with_partners" in task["teams"][1]["curve"]
    scores = []
    for team, agent in zip(task["teams"], ("scripted", run), strict=True):
        (expected,) = strangers(SILENT, agent, 5, match=3, practice=True)["results"]
        scores.append([one["mean_score"]["value"] for one in team["strangers"]["by_round"]])
        assert scores[-1] == pytest.approx([one["mean_score"] for one in expected["by_round"]])
    gaps = [
        one["score_difference"]["value"] for one in task["comparisons"][0]["strangers_by_round"]
    ]
    assert gaps == pytest.approx(np.subtract(scores[1], scores[0]), abs=1e-7)
    tables = "".join(path.read_text() for path in Path("out/report").glob("*.md"))
    assert "scores with practice partners, version 1, matches of 3" in tables
    assert "strangers" not in tables and Path(f"out/report/rounds-{SILENT}.png").exists()
    assert "| game 1 | game 2 | game 3 |" in tables
    with_partners, alone = csv.DictReader(Path("out/report/overview.csv").read_text().splitlines())
    assert with_partners["figure"].startswith("mean score with practice partners")
    assert float(with_partners["a"]) == pytest.approx(np.mean(scores[1]))
    assert alone["figure"] == "mean score in self-play"
    assert float(alone["a"]) == task["teams"][1]["mean_score"]["value"]


def test_a_report_says_that_a_memory_lasted_one_game_of_each_match(tmp_path):
    setting = 'algo = "rmappo"\nsteps = 200\nn_envs = 10\nstrangers = true\nmatch = 2'
    finish(study := study_of(tmp_path, setting, top='evaluation.split = "validation"'))
    assert "with a memory of one game" in summarise(Found([study.out]))["warnings"][0]


def first(observations, masks):
    return masks.argmax(1)


def test_a_study_tests_with_partners_of_ones_own_and_names_them_by_content(tmp_path):
    partners = ["scripted", "blind", f"{__name__}:first"]
    asked = f"strangers = {json.dumps(partners)}"
    top = f'baselines = {{ agent = "random", match = 2, {asked} }}'
    finish(study := study_of(tmp_path, f"{SMALL}match = 2\n{asked}", FAIRY, top))
    assert study_folder.missing_jobs(study) == []
    (task,) = summarise(Found([study.out]))["tasks"]
    for team, agent in zip(task["teams"], ("random", study.out / FAIRY / "a/seed0"), strict=True):
        (expected,) = strangers(FAIRY, agent, 5, match=2, partners=partners)["results"]
        met, digests = team["strangers"], [one["digest"] for one in expected["partners"]]
        assert met["mean_score"]["value"] == pytest.approx(expected["mean_score"])
        assert met["share"] == pytest.approx(expected["share"], abs=1e-7)
        assert [one["digest"] for one in met["partners"]] == digests and len(set(digests)) == 3
    assert len(task["comparisons"][0]["strangers_by_round"]) == 2
    with pytest.raises(ValueError, match="was made with agents="):
        fewer = f'{SMALL}match = 2\nstrangers = ["scripted", "blind"]'
        study_folder.missing_jobs(study_of(tmp_path, fewer, FAIRY))


def from_file(env, weights):
    return first


def mute(env):
    return from_text(lambda prompt: "?", env)


def test_a_study_stops_when_a_file_that_an_agents_setting_names_has_changed(tmp_path):
    spec = f"{__name__}:from_file@weights={tmp_path / 'weights.txt'}"
    for number, use in enumerate([f'"{spec}"', f'"random", strangers = ["{spec}", "blind"]']):
        (home := tmp_path / str(number)).mkdir()
        (tmp_path / "weights.txt").write_text("1")
        text = f'out = "out"\ntasks = "{FAIRY}"\nsettings = {{}}\nevaluation.games = 2\n'
        text += f"baselines = {{ agent = {use} }}"
        finish(study_in(home, text))
        assert study_folder.missing_jobs(study_in(home, text)) == []
        (tmp_path / "weights.txt").write_text("2")
        with pytest.raises(ValueError, match="from_file@weights"):
            study_folder.missing_jobs(study_in(home, text))


def test_a_report_names_a_given_set_once_in_any_order_and_says_what_its_partners_counted(tmp_path):
    partners = [f"{__name__}:mute", "practice@n=0"]
    text = f'out = "out"\ntasks = "{LEADER}"\nsettings = {{}}\nevaluation.games = 1\n'
    for agent, order in (("adaptive", partners), ("random", partners[::-1])):
        text += f'[[baselines]]\nagent = "{agent}"\nstrangers = {json.dumps(order)}\n'
    do(study := study_in(tmp_path, text))
    found = report(study.out)
    one, other = (team["strangers"] for team in found["tasks"][0]["teams"])
    assert one["agents"] == other["agents"]
    assert (study.out / "report/index.html").read_text().count("The given partners") == 1
    notes = "\n".join(found["warnings"])
    assert f"random's partner {partners[0]} counted" in notes and "so they flatter it" in notes


def test_a_report_says_which_strangers_were_also_training_partners(tmp_path):
    setting = SMALL + 'partners = ["scripted", "random"]\nstrangers = ["scripted", "blind"]'
    finish(study := study_of(tmp_path, setting))
    notes = summarise(Found([study.out]))["warnings"]
    assert f"on {SILENT}, a trained with scripted, so that test is not of strangers" in notes


def test_a_baseline_that_stands_for_several_agents_is_one_for_each(tmp_path):
    top = 'baselines = { agent = "practice@n=all", name = "own" }'
    names = [job.name for job in study_of(tmp_path, "", top=top).jobs if job.kind == "baseline"]
    assert names == [f"own@n={n}" for n in range(12)]


def test_a_studys_own_list_may_name_strangers_and_specs_for_several(tmp_path):
    (job,) = study_of(tmp_path, 'strangers = ["stranger@n=0", "practice@n=all"]').jobs
    assert job.tests["strangers"]["set"] == "given" and len(job.given) == 2


def test_a_study_on_validation_deals_meets_the_practice_partners(tmp_path):
    (job,) = study_of(tmp_path, "strangers = true", top='evaluation.split = "validation"').jobs
    assert job.tests["strangers"].items() >= {("set", "practice"), ("split", "validation")}


@pytest.mark.parametrize(
    ("setting", "env_id", "top", "message"),
    [
        ('partners = ["stranger@n=0"]', SILENT, "", "held out"),
        ("", SILENT, 'baselines = ["scripted,stranger@n=0"]', "held out"),
        ("", SILENT, 'baselines = ["scripted,practice@n=all"]', "a seat has one"),
        ("strangers = true", FAIRY, "", f"strangers: .*each of {LEADER}, {SILENT}"),
        ('strangers = ["scripted"]', FAIRY, "", "strangers: the number of partners"),
        ('strangers = ["scripted", "scriptd"]', FAIRY, "", "strangers: .*scriptd"),
        ("match = 3", SILENT, "", "needs partners or strangers"),
        ("strangers = true\nmatch = 0", SILENT, "", "match must be a whole number"),
        ("", SILENT, 'baselines = { agent = "scripted", match = 2 }', "match for strangers"),
        ("shuffle_words = true", FAIRY, "", "shuffle_words"),
        ("shuffle_words = true", SILENT, "", "changes nothing"),
    ],
)
def test_a_study_that_misuses_the_partners_is_refused(tmp_path, setting, env_id, top, message):
    with pytest.raises((ValueError, TypeError), match=message):
        study_of(tmp_path, setting, env_id, top)


def test_a_grid_that_meets_the_held_out_partners_is_warned_of(tmp_path):
    with pytest.warns(UserWarning, match="tuning on them"):
        study_of(tmp_path, "strangers = true\ngrid.ent_coef = [0.1, 0.2]")


@pytest.fixture
def stored(command):
    return shutil.copytree(TESTS / "stored/strangers-sweep", Path("sweep"))


def test_a_stored_study_is_complete_and_reports_the_three_side_by_side(stored, command):
    assert study_folder.missing_jobs(Study(stored / "study.toml")) == []
    (task,) = json.loads(command("report sweep/results --json").out)["tasks"]
    header = "| task | team | figure | self-play | cross-play | gap | strangers, version 1 |"
    assert Path("sweep/results/report/crossplay.md").read_text().startswith(header)
    means = {}
    for team in task["teams"]:
        paths = (stored / "results" / SILENT / team["name"]).glob("seed*/evaluation.json")
        partners = [
            p for path in paths for p in json.loads(path.read_text())["strangers"]["partners"]
        ]
        means[team["name"]] = np.mean([partner["mean_score"] for partner in partners])
        value, (low, high) = team["strangers"]["mean_score"].values()
        assert low < value < high and value == pytest.approx(means[team["name"]])
    (row,) = task["comparisons"]
    gap = means[row["team"]] - means[row["other"]]
    assert row["strangers_difference"]["value"] == pytest.approx(gap, abs=1e-7)


def test_damaged_or_partial_results_with_strangers_are_never_reported_as_whole(stored):
    path = stored / "results" / SILENT / "self/seed1/evaluation.json"
    evaluation = json.loads(path.read_text())
    evaluation["strangers"]["partners"][0]["mean_score"] += 1
    path.write_text(json.dumps(evaluation))
    with pytest.raises(ValueError, match="do not agree with the partners"):
        Found([stored / "results"])
    del evaluation["strangers"]
    path.write_text(json.dumps(evaluation))
    summary = summarise(Found([stored / "results"]))
    assert "have not all met the same partners" in summary["warnings"][0]
    assert "strangers" not in summary["tasks"][0]["teams"][0]


def test_a_stored_policy_that_recalls_its_actions_scores_with_strangers_as_it_did(stored):
    folder = stored / "results" / SILENT / "pool/seed0"
    then = json.loads((folder / "evaluation.json").read_text())["strangers"]["partners"]
    now = strangers(SILENT, folder, 20)["results"][0]["partners"]
    assert [partner["mean_score"] for partner in now] == [partner["mean_score"] for partner in then]
