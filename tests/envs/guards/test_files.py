"""Files open as people save them, and are written whole or not at all."""

import codecs
import json
import os

import pytest

from coop_envs.guards.files import atomic, read_json, read_text, require_new, write_file, write_json


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("nowhere")])
def test_nothing_that_exists_is_written_over(tmp_path, make):
    make(tmp_path / "taken")
    with pytest.raises(ValueError, match="already exists"):
        require_new(tmp_path / "taken")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "utf-16-le"),
    ],
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, mark, encoding, end):
    (tmp_path / "saved").write_bytes(mark + f"# 日本 é{end}steps = 1{end}".encode(encoding))
    assert read_text(tmp_path / "saved") == "# 日本 é\nsteps = 1\n"


def test_text_in_a_local_code_page_is_refused_and_not_guessed_at(tmp_path):
    (tmp_path / "saved").write_bytes("café au lait".encode("cp1252"))
    with pytest.raises(ValueError, match="byte 3 is not text; save it as UTF-8"):
        read_text(tmp_path / "saved")


def test_json_that_is_cut_anywhere_is_called_cut_short(tmp_path):
    text = '{"id": "Fairy", "options": {"goal": -1.5, "one_deck": true}, "actions": ["a", 2]}'
    for length in range(len(text)):
        (tmp_path / "cut").write_text(text[:length])
        with pytest.raises(ValueError, match="cut short"):
            read_json(tmp_path / "cut")


@pytest.mark.parametrize("depth", [33, 600, 100_000])
def test_deeply_nested_json_is_refused(tmp_path, depth):
    (tmp_path / "deep").write_text("[" * depth + "]" * depth)
    with pytest.raises(ValueError, match="deep: nested too deeply; the limit is 32"):
        read_json(tmp_path / "deep")


@pytest.mark.parametrize("name", ["a" * 251 + ".gif", "a." + "b" * 253, "日" * 85])
def test_a_file_may_have_the_longest_name_that_the_system_allows(tmp_path, name):
    write_file(require_new(tmp_path / name), "whole")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "whole")]


def test_a_name_that_is_too_long_is_refused_before_the_work_and_leaves_no_draft(tmp_path):
    with pytest.raises(ValueError, match=r"cannot write .*too long"):
        require_new(tmp_path / ("a" * 300))
    with pytest.raises(OSError, match=r"cannot write .*too long"):
        write_file(tmp_path / ("a" * 300), "whole")
    assert not list(tmp_path.iterdir())


def test_a_write_that_is_interrupted_leaves_the_old_file(tmp_path):
    write_file(tmp_path / "kept.png", "old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "kept.png") as draft:
        assert draft.suffix == ".png"
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("start", ["```json", "// my game"])
def test_what_is_not_json_is_quoted(tmp_path, start):
    (tmp_path / "pasted").write_text(start + "\n{}")
    with pytest.raises(ValueError, match=f"line 1, column 1: not valid JSON at '{start}'"):
        read_json(tmp_path / "pasted")


def test_a_large_file_that_was_written_is_read_unless_it_does_not_fit(tmp_path, monkeypatch):
    data = {"names": ["\u65e5\r\udcff" * 1000] * 300}
    write_json(tmp_path / "large", data)
    assert (tmp_path / "large").stat().st_size > 2**21 and read_json(tmp_path / "large") == data
    with pytest.raises(ValueError, match="larger than the limit of 1 MiB"):
        read_json(tmp_path / "large", 2**20)
    monkeypatch.setattr("coop_envs.guards.memory._free_memory", lambda: 2**20)
    with pytest.raises(ValueError, match="large: reading it needs about"):
        read_json(tmp_path / "large")


@pytest.mark.skipif(not os.access("/dev/zero", os.R_OK), reason="needs an endless file")
def test_an_endless_file_is_refused():
    with pytest.raises(ValueError, match="larger than the limit of 1 MiB"):
        read_text("/dev/zero")


@pytest.mark.parametrize(
    ("data", "cause"),
    [(json.loads("[" * 33 + "]" * 33), "nested too deeply"), ({1: 0, "1": 0}, "given twice")],
)
def test_json_that_could_not_be_read_is_not_written(tmp_path, data, cause):
    write_json(tmp_path / "kept", "old")
    with pytest.raises(ValueError, match=cause):
        write_json(tmp_path / "kept", data)
    assert read_json(tmp_path / "kept") == "old"
