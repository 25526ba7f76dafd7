"""A result is used only with the runs that it came from. Only like runs are pooled."""

import functools
import json
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from playing import FAIRY, LEADER, SILENT, TESTS
from sweeping import finish, played, report_of, study_in
from training_runs import few_games  # noqa: F401

from coop_agents import crossplay, evaluate, train
from coop_agents.store.migrations import studies as migrations
from coop_agents.store.run import Run
from coop_agents.store.study_folder import digest
from coop_agents.studies.report.collect import Found
from coop_agents.studies.report.summary import summarise
from coop_agents.studies.sweep import folder, runner
from coop_agents.studies.sweep.study import Study

LEARNER = """
import numpy as np

def network(job, member=0):
    rng = np.random.default_rng([job.seed, member, job.hyperparameters.get("salt", 0), 1])
    return job.network([rng.normal(size=(49, 80)), np.zeros(49)], activation="relu")

def learn(job):
    return network(job)

def three(job):
    return [network(job, member) for member in range(3)]

def unsaved(job):
    return lambda observations, masks: masks.argmax(1)
"""
STUDY = f"""
out = "out"
tasks = ["{FAIRY}"]
seeds = 2
evaluation = {{ games = 60, split = "validation" }}
[settings.mine]
algo = "belonging:learn"
steps = 1
crossplay = true
"""
WITHOUT = STUDY.replace("crossplay = true", "")


@pytest.fixture
def edit(tmp_path):
    def edit(old="", new=""):
        (tmp_path / "belonging.py").write_text(LEARNER.replace(old, new))
        sys.modules.pop("belonging", None)

    edit()
    yield edit
    sys.modules.pop("belonging", None)


@pytest.fixture
def setting(tmp_path, edit):
    """The folder of a finished setting with cross-play."""
    finish(study_in(tmp_path, STUDY))
    assert "cross_play" in team_in(tmp_path / "out")
    return tmp_path / "out" / FAIRY / "mine"


def team_in(place):
    return report_of(place)["tasks"][0]["teams"][-1]


def delete_seeds(setting):
    for run in setting.glob("seed?"):
        shutil.rmtree(run)


@pytest.mark.parametrize("change", ["hyperparameter", "code"])
def test_the_cross_play_of_deleted_runs_is_never_shown_and_is_played_again(
    tmp_path, setting, edit, change
):
    more = "salt = 1" if change == "hyperparameter" else ""
    if change == "code":
        edit(", 1])", ", 222])")
    with pytest.raises(ValueError, match=r"salt=None|code of belonging:learn was changed"):
        finish(study_in(tmp_path, WITHOUT + more))
    delete_seeds(setting)
    finish(study_in(tmp_path, WITHOUT + more))
    assert "cross_play" not in team_in(setting)
    assert "is of other runs" in report_of(setting)["warnings"][0]
    assert finish(study_in(tmp_path, STUDY + more)) == [f"{FAIRY}/mine/crossplay/seed0-seed1.json"]
    expected = crossplay(FAIRY, sorted(setting.glob("seed?")), 60, split="validation")
    assert team_in(setting)["cross_play"]["gap"]["value"] == pytest.approx(
        expected["gap"], abs=1e-7
    )


def test_other_line_ends_in_the_learners_file_change_nothing(tmp_path, setting, edit):
    edit("\n", "\r\n")
    assert finish(study_in(tmp_path, STUDY)) == []


def test_an_evaluation_of_another_run_is_left_out_and_made_again(tmp_path, setting):
    own = (setting / "seed0/evaluation.json").read_bytes()
    shutil.copy(setting / "seed1/evaluation.json", setting / "seed0")
    assert "seed0/evaluation.json is of another run" in report_of(setting)["warnings"][0]
    finish(study_in(tmp_path, STUDY))
    assert (setting / "seed0/evaluation.json").read_bytes() == own


def test_a_run_whose_weights_were_swapped_is_refused(setting):
    shutil.copy(Run(setting / "seed1").policy_file(), setting / "seed0")
    with pytest.raises(ValueError, match="seed0 holds other weights"):
        report_of(setting)


def test_a_baseline_whose_code_was_changed_is_refused(tmp_path, edit):
    text = f'out = "out"\ntasks = "{FAIRY}"\nevaluation.games = 5\nsettings = {{}}\n'
    edit("def three", "def first(observations, masks): return masks.argmax(1)\ndef three")
    finish(study_in(tmp_path, text + 'baselines = "belonging:first"'))
    edit("def three", "def first(observations, masks): return masks.cumsum(1).argmax(1)\ndef three")
    with pytest.raises(ValueError, match="code of belonging:first was changed"):
        finish(study_in(tmp_path, text + 'baselines = "belonging:first"'))


def test_released_cross_play_is_left_out_beside_runs_of_other_settings(tmp_path):
    results = shutil.copytree(TESTS / "stored/crossplay-sweep/results", tmp_path / "results")
    for path in results.rglob("run.json"):  # as if trained again by 0.1.0
        about = json.loads(path.read_text())
        about["hyperparameters"]["gamma"] = 0.5
        path.write_text(json.dumps(about))
    assert "cross_play" not in team_in(results) and team_in(results)["seeds"] == [0, 1, 2]


def test_cross_play_that_knows_its_runs_by_their_settings_alone_is_checked_by_play(
    tmp_path, setting
):
    for run in setting.glob("seed?"):
        about = json.loads((run / "run.json").read_text())
        del about["study"]["weights"]
        (run / "run.json").write_text(json.dumps(about))
    assert "cross_play" in team_in(setting)
    shutil.copy(Run(setting / "seed1").policy_file(), setting / "seed0")
    assert "cross_play" not in team_in(setting)
    assert len(folder.missing_jobs(study_in(tmp_path, STUDY))) == 1


def test_a_run_that_the_release_left_unfinished_is_taken_up(tmp_path):
    home = shutil.copytree(TESTS / "format1/sweep", tmp_path / "sweep")
    run = home / "results/FairyGardenMini-v0/solo/seed1"
    name = migrations._digest_of_settings(json.loads((run / "run.json").read_text()))
    (home / "results/.work").mkdir()
    run.rename(home / f"results/.work/run-{name}")
    (job,) = folder.missing_jobs(Study(home / "study.toml"))
    assert Run(folder.pack(job, home / "results", local=True).workshop).about["seed"] == 1


def test_runs_that_cannot_be_paired_stop_the_other_seeds_and_meet_no_test_deal(tmp_path, edit):
    study = study_in(tmp_path, STUDY.replace(":learn", ":unsaved"))
    errors = {}

    def parcel_of(job):
        return folder.pack(job, study.out, local=True)._replace(home=tmp_path)

    with ThreadPoolExecutor(1) as pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "_outcome_of", lambda future: future.result())
        submit = lambda work, parcel, pure: pool.submit(work, parcel)  # noqa: E731
        client = SimpleNamespace(submit=submit, status="", nthreads=dict)
        for job, outcome in runner._outcomes(client, study.jobs, parcel_of):
            folder.land(job, outcome, study.out)
            errors[job.path.rpartition("/")[2]] = outcome.error
    assert errors["seed0"] is None and "return job.network" in errors["seed1"]
    (run,) = (study.out / FAIRY / "mine").iterdir()
    assert not Run(run).about.get("test")
    with pytest.raises(ValueError, match="need runs that can be loaded"):
        folder.missing_jobs(study)


def test_partners_whose_weights_were_deleted_are_refused_before_any_training(tmp_path, setting):
    Run(setting / "seed0").policy_file().unlink()
    with pytest.raises(ValueError, match="seed0 were deleted"):
        folder.missing_jobs(study_in(tmp_path, STUDY.replace("seeds = 2", "seeds = 3")))


def test_members_count_as_seeds_in_self_play_and_cross_play(tmp_path, edit):
    finish(study_in(tmp_path, STUDY.replace(":learn", ":three")))
    members = [m for run in sorted(tmp_path.rglob("seed?")) for m in Run(run).each_member()]
    team = team_in(tmp_path / "out")
    assert (team["seeds"], team["members"]) == ([0, 0, 0, 1, 1, 1], [0, 1, 2] * 2)
    rates = [evaluate(FAIRY, member, 60, split="validation").win_rate for member in members]
    assert team["win_rates"] == pytest.approx(rates) and len(set(rates)) > 2
    assert played(members[4].own_folder / "evaluation.json").win_rate == rates[4]
    expected = crossplay(FAIRY, members, 60, split="validation")["cross_play"]
    assert team["cross_play"]["win_rate"]["value"] == pytest.approx(expected, abs=1e-7)
    assert finish(study_in(tmp_path, STUDY.replace(":learn", ":three"))) == []


def choose(job, last=False):
    return lambda observations, masks: (masks.cumsum(1) if last else masks).argmax(1)


@pytest.mark.parametrize(
    ("learners", "sizes"),
    [
        ([choose, choose], [2]),
        ([lambda job: choose(job), lambda job: choose(job, True)], [1, 1]),
        ([functools.partial(choose, last=last) for last in (False, True)], [1, 1]),
    ],
    ids=["function", "lambdas", "partials"],
)
def test_runs_outside_a_study_are_pooled_only_where_their_code_is_known(tmp_path, learners, sizes):
    for seed, learner in enumerate(learners):
        train(FAIRY, 1, seed, tmp_path / str(seed), algo=learner)
    assert [len(team.entries) for team in Found([tmp_path]).tasks[0].teams] == sizes
    assert len(Found([tmp_path], alike=True).tasks[0].teams) == 1


def test_runs_of_a_built_in_learner_from_before_and_after_an_edit_are_listed_apart(tmp_path):
    small = "steps = 200\nn_envs = 20\nbatch_size = 100\nactor_layers = [4]\ncritic_layers = [4]"
    text = STUDY.partition("algo")[0].replace("seeds = 2", "seeds = 3") + small
    finish(study := study_in(tmp_path, text))

    def sizes_with(seed, digest):
        path = study.out / FAIRY / f"mine/seed{seed}/run.json"
        about = json.loads(path.read_text())
        about["fingerprints"]["algo"] = digest
        path.write_text(json.dumps(about))
        assert folder.missing_jobs(study) == []
        return [len(team.entries) for team in Found([study.out]).tasks[0].teams]

    assert sizes_with(0, None) == [3]  # as an earlier release left it
    assert sorted(sizes_with(1, "of other code")) == [1, 2]


def test_members_that_go_on_count_as_seeds_and_copies_of_one_team_never_do(tmp_path):
    small = {"n_envs": 20, "n_steps": 10, "batch_size": 100, "members": 3}
    first = train(FAIRY, 200, out=tmp_path / "first", hyperparameters=small)
    for name, start in (("longer", first.folder), ("copies", f"{first.folder}@member=1")):
        train(FAIRY, 200, out=tmp_path / name, hyperparameters=small, init=start)
    longer, copies = (Found([tmp_path / name]) for name in ("longer", "copies"))
    assert [len(team.entries) for team in longer.tasks[0].teams] == [3]
    assert [len(team.entries) for team in copies.tasks[0].teams] == [1, 1, 1]
    assert "is not another seed" in copies.notes[0]


def stopped_by_the_last_release(job, out, partners, **more):
    """A run of this job, in the folder and with the names that format 2 gave it."""
    header = job.run_header()
    old = header | {"study": header["study"] | more}
    code = {name: f"old {name}" for name in job.code}
    hashes = [code.get(f"belonging:{name}") for name in partners]
    about = {key: value for key, value in header.items() if key != "study"} | {"format": 2}
    about |= {"partners": partners, "fingerprints": {"algo": code[old["algo"]], "partners": hashes}}
    (place := out / ".work" / digest([old, code])).mkdir(parents=True)
    (place / "run.json").write_text(json.dumps(about))
    (place / "mine").write_text(job.name)


def test_each_run_that_the_last_release_left_unfinished_goes_on_in_its_own_folder(tmp_path, edit):
    edit("def unsaved", "def low(_, masks):\n    return masks.argmax(1)\n\ndef unsaved")
    pools = [[], ["pretrained"], ["pretrained@sample=true"], ["belonging:low", "pretrained"]]
    pools += [["practice@n=0", "practice@n=1"], ["practice@n=0@words=shuffled", "practice@n=1"]]
    text = f'out = "out"\ntasks = ["{LEADER}"]\n[settings]\n'
    for number, pool in enumerate(pools):
        text += f's{number} = {{ algo = "belonging:learn", steps = 1, partners = {pool} }}\n'
    study = study_in(tmp_path, text)
    for job, pool in zip(study.jobs, pools, strict=True):
        stopped_by_the_last_release(job, study.out, [name.split(":")[-1] for name in pool])
    for job, pool in zip(study.jobs, pools, strict=True):
        workshop = folder.pack(job, study.out, local=True).workshop
        assert (workshop / "mine").read_text() == job.name
        assert json.loads((workshop / "run.json").read_text())["partners"] == pool


def test_a_study_of_the_last_release_goes_on_without_what_is_now_refused(tmp_path, edit):
    small = "steps = 40, n_envs = 10, n_steps = 4, batch_size = 40"
    text = f"""
        out = "out"
        tasks = ["{SILENT}"]
        baselines = ["random"]
        evaluation.games = 4
        settings.first = {{ {small} }}
        settings.later = {{ {small}, partners = ["random", {{ setting = "first" }}] }}
    """
    finish(study := study_in(tmp_path, text))
    for path in (study.out / SILENT).rglob("*.json"):
        old = path.read_text().replace('"format": 3', '"format": 2')
        old = old.replace(f'"task": "{SILENT}"', f'"task": "{SILENT} word_noise=0.5"')
        old = old.replace(f"{SILENT}/first", f"{SILENT}_word_noise=0.5/first")
        old = old.replace('"words": 0', '"words": 0, "word_noise": 0.5')
        path.write_text(re.sub(r'\[\s*"random"', '["random@words=shuffled"', old))
    assert Run(study.out / SILENT / "later/seed0").about["partners"][0] == "random"
    assert folder.missing_jobs(study) == []
    assert [task["task"] for task in report_of(study.out)["tasks"]] == [SILENT]
    text += 'settings.own = { algo = "belonging:learn", steps = 1, partners = ["random"] }'
    (job,) = folder.missing_jobs(study_in(tmp_path, text))
    stopped_by_the_last_release(job, study.out, ["random@words=shuffled"], task="another")
    assert (folder.pack(job, study.out, local=True).workshop / "mine").exists()


def test_runs_whose_partner_was_trained_again_in_between_are_not_pooled(tmp_path, setting):
    def beside(partner, seed):
        shutil.copytree(setting / partner, tmp_path / "partner", dirs_exist_ok=True)
        out = tmp_path / f"loose/{seed}"
        with pytest.warns(UserWarning, match="never called job.make_vec"):
            train(FAIRY, 1, seed, out, algo=choose, partners=[tmp_path / "partner"])

    for seed, partner in enumerate(("seed0", "seed0", "seed1")):
        beside(partner, seed)
    assert [len(team.entries) for team in Found([tmp_path / "loose"]).tasks[0].teams] == [2, 1]


def test_a_run_that_is_only_in_memory_knows_its_task(tmp_path):
    run = train(FAIRY, 1, out=tmp_path / "run", algo=choose, observation_dtype="int8")
    with pytest.raises(ValueError, match='only with observation_dtype="int8"'):
        evaluate(FAIRY, run, 1)
    with pytest.raises(ValueError, match="was trained on FairyGarden"):
        evaluate(LEADER, run, 1, observation_dtype="int8")
    (played,) = evaluate(FAIRY, run, 1, observation_dtype="int8", wands=1).played
    assert played["trained_with"] == {"wands": 3}
    assert "trained_with" not in evaluate(FAIRY, run, 1, observation_dtype="int8").played[0]


def test_a_report_says_that_a_baseline_was_trained_under_other_options(tmp_path):
    text = f"""
        out = "out"
        tasks = [{{ id = "{FAIRY}", grid = {{ wands = [1, 3] }} }}]
        baselines = [{{ agent = "pretrained", games = 5 }}]
        settings = {{}}
    """
    with pytest.warns(UserWarning, match="other options"):
        study = study_in(tmp_path, text)
    for job in study.jobs:
        folder.land(job, runner.work(folder.pack(job, study.out, local=True)), study.out)
    assert report_of(study.out)["warnings"] == [
        f"on {FAIRY} wands=1, pretrained is version 1 of the team FairyGarden",
        f"on {FAIRY} wands=1, pretrained was trained with other options: wands=3",
    ]


def test_studies_that_do_not_say_their_learners_code_are_not_pooled(tmp_path, setting):
    for number, run in enumerate(sorted(setting.glob("seed?"))):
        about = json.loads((run / "run.json").read_text())
        del about["study"]["code"]
        about["fingerprints"]["algo"] = None
        (run / "run.json").write_text(json.dumps(about))
        shutil.copytree(run, tmp_path / f"apart/{number}/{FAIRY}/mine" / run.name)
    sizes = [
        [len(team.entries) for team in Found([tmp_path / place], alike=alike).tasks[0].teams]
        for place, alike in (("out", False), ("apart", False), ("apart", True))
    ]
    assert sizes == [[2], [1, 1], [2]]


def test_a_report_says_that_it_pools_runs_of_unknown_code_with_others(tmp_path, setting):
    path = setting / "seed0/run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    alike = summarise(Found([tmp_path / "out"], alike=True))["warnings"]
    (note,) = set(report_of(tmp_path / "out")["warnings"]) - set(alike)
    assert "seed0 is of unknown code, but is pooled" in note and "cross_play" in team_in(setting)


def test_a_study_knows_its_partners_by_their_versions(tmp_path):
    text = f'tasks = ["{LEADER}"]\nsettings.one.partners = ["adaptive"]'
    (job,) = study_in(tmp_path, text).jobs
    assert job.run_header()["study"]["partners"] == ["adaptive (version 2)"]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("members = 128, crossplay = true", "use fewer members"),
        ('skip_forced = true, partners = ["adaptive"]', "skip_forced=True hides"),
        ('partners = [{ setting = "dqn", sample = true }]', "a policy of dqn has none"),
    ],
)
def test_what_would_fail_later_is_refused_as_the_study_is_read(tmp_path, setting, cause):
    earlier = 'dqn.algo = "dqn"'
    with pytest.raises(ValueError, match=cause):
        study_in(tmp_path, f'tasks = ["{LEADER}"]\n[settings]\n{earlier}\none = {{ {setting} }}')
