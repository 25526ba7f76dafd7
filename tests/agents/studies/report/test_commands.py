"""A report reads the `--out` folder of every command, and shows what the command printed."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from playing import FAIRY_MINI, LEADER, SILENT, TESTS
from sweeping import finish, study_in

import coop_agents
from coop_agents.evaluation import protocol

COMMANDS = {
    "results.json": f"eval {FAIRY_MINI} scripted random --games 20 --no-regret",
    "crossplay.json": f"crossplay {FAIRY_MINI} scripted random --games 20",
    "strangers.json": f"strangers {SILENT} scripted --partners scripted random --games 5 --match 2",
    "exam.json": f"exam {FAIRY_MINI} scripted random --positions 20",
    "lexicon.json": f"lexicon {LEADER} scripted --games 5",
    "benchmark.json": "benchmark scripted --practice --games 2 --record",
}


def test_every_protocol_is_found_by_its_module_alone():
    assert protocol.protocols().keys() == COMMANDS.keys()


@pytest.mark.parametrize("file", COMMANDS)
def test_a_report_of_a_commands_folder_has_its_figures_tables_and_pictures(command, file):
    printed = command(f"{COMMANDS[file]} --out out").out.rpartition("Saved in")[0]
    assert printed in command("report out").out
    (figures,) = json.loads(Path("out/report/report.json").read_text())["commands"]
    assert figures == json.loads(Path("out", file).read_text()) | {"file": f"out/{file}"}
    pictures = {f"1-{path.name}" for path in Path("out").glob("*.png")}
    assert pictures == {path.name for path in Path("out/report").glob("*.png")}
    assert Path("out/report/index.html").read_text().count("<img") == len(pictures)
    assert list(Path("out/report").glob("1-*.tex"))


def test_a_report_of_recorded_matches_shows_each_round(command):
    flags = "--games 3 --match 2 --split training --record --out out"
    printed = command(f"eval {LEADER} scripted {flags}").out.rpartition("Saved in")[0]
    report = command("report out")
    assert printed in report.out and not report.err
    (figures,) = json.loads(Path("out/report/report.json").read_text())["commands"]
    assert len(figures["results"][0]["by_round"]) == 2


def test_results_of_the_first_release_are_reported_beside_a_study(tmp_path):
    shutil.copytree(TESTS / "format1/evaluation", tmp_path / "eval")
    shutil.copytree(TESTS / "stored/crossplay-sweep/results", tmp_path / "study")
    (tmp_path / "met").mkdir()
    shutil.copy(TESTS / f"stored/strangers/{SILENT}-practice.json", tmp_path / "met/strangers.json")
    found = coop_agents.report(tmp_path)
    assert [Path(one["file"]).parent.name for one in found["commands"]] == ["eval", "met"]
    assert len(found["tasks"]) == 1 and "0.3500" in (tmp_path / "report/1-ranking.md").read_text()


@pytest.mark.parametrize("content", ["{", "[]", '{"accuracy": 1}', '{"format": 1, "id": "x"}'])
def test_a_damaged_result_or_a_users_file_of_that_name_is_named_and_left_out(tmp_path, content):
    (tmp_path / "results.json").write_text(content)
    with pytest.raises(ValueError, match=r"nor results.*results\.json: .*left out"):
        coop_agents.report(tmp_path)
    shutil.copytree(TESTS / "format1/evaluation", tmp_path / "eval")
    found = coop_agents.report(tmp_path)
    assert len(found["commands"]) == 1 and "results.json" in found["warnings"][0]


@pytest.mark.parametrize("figure", ["high", None, float("nan")])
def test_a_result_whose_figure_is_no_number_is_named_and_left_out(tmp_path, figure):
    for name in ("whole", "damaged"):
        shutil.copytree(TESTS / "format1/evaluation", tmp_path / name)
    figures = json.loads((file := tmp_path / "damaged/results.json").read_text())
    figures["results"][0]["win_rate"] = figure
    file.write_text(json.dumps(figures))
    found = coop_agents.report(tmp_path)
    assert len(found["commands"]) == 1 and f"{file}: damaged" in found["warnings"][0]


def test_an_out_folder_may_be_called_baselines_and_a_baseline_results(tmp_path):
    shutil.copytree(TESTS / "format1/evaluation", tmp_path / "baselines")
    study = "tasks = {id = 'FairyGardenMini-v0', optimum = false}\nsettings = {}\nout = 'study'\n"
    finish(study_in(tmp_path, f"{study}baselines = {{agent='random', name='results', games=2}}"))
    found = coop_agents.report(tmp_path)
    assert [one["file"] for one in found["commands"]] == [str(tmp_path / "baselines/results.json")]
    assert [team["name"] for team in found["tasks"][0]["teams"]] == ["results"]


def test_a_report_says_what_it_leaves_out_and_a_folder_among_baselines_hides_none(tmp_path):
    shutil.copytree(TESTS / "format1/sweep/results", tmp_path / "study")
    before = coop_agents.report(tmp_path, tmp_path / "report")
    for baselines in tmp_path.glob("study/*/baselines"):
        (baselines / "report").mkdir()
    (tmp_path / "people").mkdir()
    (tmp_path / "people/experiment.sqlite").touch()
    with zipfile.ZipFile(tmp_path / "outer.zip", "w") as outer:
        outer.writestr("inner.zip", b"")
    after = coop_agents.report(tmp_path)
    assert after["tasks"] == before["tasks"] and after["tasks"][0]["teams"][0]["kind"] == "baseline"
    notes = "\n".join(after["warnings"])
    assert "people is left out" in notes and "inner.zip" in notes


def test_an_earlier_releases_wider_intervals_are_said_to_be(tmp_path, command):
    shutil.copy(TESTS / f"stored/strangers/{SILENT}-practice.json", "strangers.json")
    assert "also count the choice of partners" in command("report .").out
