"""What commit 75134c3 stored, beside the kinds that are in `test_releases.py`."""

import copy
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pinned
import pytest
from playing import LEADER, SILENT, dealt
from releases import assert_figures_stay, enter  # noqa: F401
from visitors import Visitor

import coop_envs
from coop_agents.table.experiment.setup import running

ANSWERS = pinned.stored_answers("75134c3")


@pytest.fixture
def run_again(enter, command):  # noqa: F811
    """A pinned command's JSON, then and now. Its `--out` folders are `out/NAME` and `new`."""

    def run(name):
        enter("75134c3")
        line, then = ANSWERS["commands"][name]
        out = " --out new" if Path("out", name).exists() else ""
        return then, json.loads(command(f"{line}{out} --json").out)

    return run


def is_estimate(name, keys):
    """Whether it is an interval with strangers or of a gap, or rests on a given partner's score."""
    is_interval = keys[-1].endswith("ci95") or keys[-1] == "distinct_from_best"
    is_reference = name == "strangers-given" and keys[-1] in ("reference", "share")
    is_gap = keys[-1] == "gap_score_ci95"
    return is_gap or (name.startswith("strangers") and (is_interval or is_reference))


def columns_of(path):
    return set(path.read_text("utf-8-sig").partition("\n")[0].split(","))


@pytest.mark.parametrize("name", ANSWERS["commands"])
def test_a_command_gives_the_same_figures_and_files(name, run_again):
    assert_figures_stay(*run_again(name), lambda keys: not is_estimate(name, keys))
    for old in Path("out", name).glob("*"):
        new = Path("new", old.name)
        assert new.exists()
        if old.suffix == ".csv":
            assert columns_of(old) <= columns_of(new)
        if old.suffix == ".json":
            then, now = (json.loads(path.read_text()) for path in (old, new))
            assert_figures_stay(then, now, lambda keys: not is_estimate(name, keys))


def test_the_intervals_that_led_a_strangers_result_stay_under_other_names(run_again):
    then, now = run_again("strangers")
    for old, new in zip(then["results"], now["results"], strict=True):
        assert new["mean_score_ci95"] == pytest.approx(old["mean_score_on_set_ci95"])
        for figure in ("mean_score", "difference"):
            assert new[f"{figure}_across_partners_ci95"] == pytest.approx(old[f"{figure}_ci95"])


def test_every_commands_folder_is_reported_with_the_figures_that_it_holds(enter, command):  # noqa: F811
    enter("75134c3")
    found = json.loads(command("report out --out report --json").out)
    assert len(found["commands"]) == 7 and not found["warnings"]
    for now in found["commands"]:
        then, name = json.loads(Path(now["file"]).read_text()), Path(now["file"]).parent.name
        assert_figures_stay(then, now, lambda keys, name=name: not is_estimate(name, keys))


@pytest.mark.parametrize("name", [name for name in ANSWERS["imagining"] if name != "wordless"])
def test_rows_and_positions_keep_all_that_their_states_held(name, enter):  # noqa: F811
    enter("75134c3")
    env_id, options, answer = ANSWERS["imagining"][name]
    rules, rows = coop_envs.functional(env_id, **options), np.load(f"rows/{name}.npy")
    positions = json.loads(Path(f"rows/{name}.json").read_text())
    assert rules.to_positions(rows) == positions
    assert pinned.answer("play_rows_imagining", (rules, rows)) == answer
    unfinished = [position for position in positions if "outcome" not in position]
    assert rules.to_positions(rules.from_positions(unfinished)) == unfinished


def test_games_under_an_option_that_is_now_refused_go_on_without_it(enter, command):  # noqa: F811
    enter("75134c3")
    stored = json.loads(Path("rows/wordless.json").read_text())
    expected = copy.deepcopy(stored)
    assert {position["options"].pop("word_noise") for position in expected} == {0.5}
    command("upgrade pickles/rows-wordless.pickle rows.new")
    saved = coop_envs.functional(SILENT), np.load("rows/wordless.npy")
    for rules, rows in (saved, pickle.loads(Path("rows.new").read_bytes())):
        assert rules.to_positions(rows) == expected
    assert rules.to_positions(rules.from_positions(stored[:9])) == expected[:9]
    command("upgrade pickles/imagining-wordless.pickle env.new")
    list(pinned.play_env(env := dealt(SILENT, 3), 12))
    assert pickle.loads(Path("env.new").read_bytes()).unwrapped.get_state() == env.get_state()


@pytest.mark.parametrize("change", [(3, 0), (3, -1), (3, -9)])
def test_an_old_row_that_was_edited_or_is_of_other_options_is_refused(change, enter):  # noqa: F811
    enter("75134c3")
    rows = np.load("rows/leader.npy")
    with pytest.raises(ValueError, match=r"row 0 .* under these options"):
        coop_envs.functional(LEADER, word_noise=0.5).observe(rows)
    rows[change] ^= 1
    with pytest.raises(ValueError, match="row 3 of states"):
        coop_envs.functional(LEADER).observe(rows)


def without_intervals(report):
    """The keys stay. That release's intervals could leave the scale, and today's cannot."""
    return json.loads(
        json.dumps(report), object_hook=lambda d: d | {"ci95": None} if "ci95" in d else d
    )


def test_an_experiment_is_reported_as_it_was_and_goes_on_in_mid_match(enter, command):  # noqa: F811
    enter("75134c3", to_change="experiment")
    stored, data = ANSWERS["experiment"], Path("experiment/data")

    def report():
        return without_intervals(json.loads(command(f"report {data} --json").out))

    columns = {"games": ("partner", "deal", "score"), "answers": ("question", "answer")}
    before = {name: pinned.rows_of(data / f"report/{name}.csv", *columns[name]) for name in columns}
    assert_figures_stay(without_intervals(stored["report"]), report())
    for name, rows in before.items():
        assert pinned.rows_of(data / f"report/{name}.csv", *columns[name]) == rows
    with running(Path("experiment/experiment.toml"), data) as site:
        visitor = Visitor(site, PROLIFIC_PID="nobody")
        visitor.link, visitor.token = {"PROLIFIC_PID": "simulated3"}, stored["token"]
        assert visitor.visit(site)["caption"] == stored["caption"]
        assert (visitor.screen["has_guide"], visitor.screen["notebook"]) == (False, None)
        assert re.search(r"said word \d", frames := json.dumps(visitor.screen["frames"]))
        assert not re.search('Moon|"places"|"recap"', frames)
        visitor.chance.seed(0)
        visitor.go_on()
    assert_figures_stay(without_intervals(stored["later_report"]), report())
    assert pinned.rows_of(data / "report/decisions.csv", "by", "action") == stored["later_steps"]
