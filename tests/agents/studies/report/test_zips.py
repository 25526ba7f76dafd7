"""A report reads a zip of results as it reads their folder, and trusts nothing in it."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from playing import TESTS

from coop_agents.store import study_archive
from coop_agents.studies.report.collect import Found
from coop_agents.studies.report.summary import summarise

SWEEP = TESTS / "stored/crossplay-sweep/results"


@pytest.fixture
def archive(tmp_path):
    return Path(shutil.make_archive(tmp_path / "study", "zip", SWEEP))


def test_a_zip_gives_the_report_of_its_folder(archive, command):
    assert json.loads(command(f"report {archive} --json").out) == summarise(Found([SWEEP]))
    assert Path("study-report/index.html").exists()


def test_notes_and_refusals_name_the_place_in_the_zip(archive):
    assert Found([SWEEP, archive]).notes[0].startswith(f"{archive}/FairyGardenMini-v0/")
    with zipfile.ZipFile(archive, "a") as zipped:
        zipped.writestr("a/optimum.json", "{")
    with pytest.raises(ValueError, match=r"study\.zip/a/optimum\.json: line 1"):
        Found([archive])


def test_no_name_in_a_zip_leads_outside_its_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "odd.zip", "w") as zipped:
        for name in ("../up.json", f"{tmp_path}/root.json", "code.py"):
            zipped.writestr(name, "{}")
    study_archive.unpack(tmp_path / "odd.zip", tmp_path / "in")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "odd.zip"]
    assert not list(tmp_path.rglob("*.py"))


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_BYTES"])
def test_a_zip_past_a_limit_is_refused_before_it_is_unpacked(archive, limit, monkeypatch):
    monkeypatch.setattr(study_archive, limit, 5)
    with pytest.raises(ValueError, match="an archive can hold"):
        study_archive.unpack(archive, archive.with_name("in"))
    assert not archive.with_name("in").exists()


@pytest.mark.parametrize("damage", [lambda raw: raw[:-50], lambda raw: raw[:99] + raw[999:]])
def test_a_damaged_zip_is_refused_by_name(archive, damage):
    archive.write_bytes(damage(archive.read_bytes()))
    with pytest.raises(ValueError, match=r"study\.zip .*cannot be read as a zip"):
        Found([archive])


def test_a_zip_with_the_backslashes_of_windows_gives_the_same_report(tmp_path):
    with zipfile.ZipFile(tmp_path / "windows.zip", "w") as zipped:
        for file in SWEEP.rglob("*.*"):
            zipped.writestr("\\".join(file.relative_to(SWEEP).parts), file.read_bytes())
    assert summarise(Found([tmp_path / "windows.zip"])) == summarise(Found([SWEEP]))


def test_a_zip_within_a_folder_is_read_once_and_other_zips_do_no_harm(archive, tmp_path):
    shutil.copytree(TESTS / "format1/run", tmp_path / "run")
    zipfile.ZipFile(tmp_path / "run/model.zip", "w").close()
    (tmp_path / "cut.zip").write_bytes(archive.read_bytes()[:-50])
    for places in ([tmp_path], [archive, tmp_path]):
        found = Found(places)
        assert sorted(team.name for task in found.tasks for team in task.teams) == [
            "ppo",
            "random",
            "self",
        ]
        assert "cut.zip" in found.notes[0] and "repeats" not in "".join(found.notes)


@pytest.mark.parametrize("method", [zipfile.ZIP_LZMA, zipfile.ZIP_BZIP2])
def test_damage_is_refused_under_any_compression(tmp_path, method):
    with zipfile.ZipFile(path := tmp_path / "study.zip", "w", method) as zipped:
        zipped.write(SWEEP / "sweep.json", "sweep.json")
    path.write_bytes(path.read_bytes()[:50] + bytes(20) + path.read_bytes()[70:])
    with pytest.raises(ValueError, match="cannot be read as a zip"):
        Found([path])


def test_testing_the_runs_of_a_zip_is_refused_with_the_cure(tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "run", "zip", TESTS / "format1/run"))
    with pytest.raises(ValueError, match=r"weights of .*run\.zip, .* unpack it"):
        Found([archive], test=True)
