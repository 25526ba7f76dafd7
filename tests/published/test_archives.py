"""Each published study is one archive, which holds all that its file asks for."""

import shutil
import tomllib
import zipfile

import pytest

from coop_agents.evaluation.protocol import protocols
from published import archives

NAMES = [
    path.stem
    for path in sorted(archives.PUBLISHED.glob("*.toml"))
    if "tasks" in tomllib.loads(path.read_text())
]
SMALL = "strangers-silent"


@pytest.mark.parametrize("name", NAMES)
def test_an_archive_has_every_result_of_its_study(name):
    assert archives.missing(name) == []


def test_a_report_takes_no_other_file_of_an_archive_for_a_commands_result():
    for path in archives.PUBLISHED.glob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            assert protocols().keys().isdisjoint(archive.namelist()), path


@pytest.fixture
def archive(tmp_path, monkeypatch):
    copy = shutil.copy(archives.archive_of(SMALL), tmp_path)
    monkeypatch.setattr(archives, "PUBLISHED", tmp_path)
    monkeypatch.setattr(archives, "WORK", tmp_path / "work")
    return tmp_path / copy


def test_the_same_results_give_the_same_bytes_without_weights_or_unfinished_work(archive):
    before = archive.read_bytes()
    with archives.opened(SMALL) as folder:
        (folder / ".work").mkdir()
        for name in (".work/run.json", "policy.safetensors", "sweep.json"):
            (folder / name).touch()
    assert archive.read_bytes() == before


def test_stopped_work_is_kept_and_packed_only_when_it_is_done(archive):
    before = archive.read_bytes()
    with pytest.raises(KeyboardInterrupt), archives.opened(SMALL) as folder:
        (folder / "more.json").write_text("7")
        raise KeyboardInterrupt
    assert archive.read_bytes() == before
    with archives.opened(SMALL):
        pass
    assert archives.measured(SMALL, "more.json") == 7


def test_an_old_working_folder_never_replaces_a_newer_archive(archive):
    with archives.opened(SMALL):
        pass
    archive.write_bytes(b"pulled since")
    with pytest.raises(SystemExit, match="does not go with"), archives.opened(SMALL):
        pass
    assert archive.read_bytes() == b"pulled since"
