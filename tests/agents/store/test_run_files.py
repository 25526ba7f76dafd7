"""A run's files, as people save them again or damage them; and the lock on its folder."""

import errno
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playing import FAIRY_MINI, TESTS

from coop_agents import load
from coop_agents.learners.plan import make_plan
from coop_agents.store.curve import read_curve
from coop_agents.store.folder import claimed, locked
from coop_agents.store.run import Run
from coop_agents.studies.report.collect import Found
from coop_agents.studies.report.summary import summarise
from coop_envs.guards.checks import Refusal
from coop_envs.guards.files import write_json

STORED = TESTS / "format1" / "run"
ABOUT, CURVE = ((STORED / name).read_text() for name in ("run.json", "curve.csv"))
HEADER, *ROWS = CURVE.splitlines()


@pytest.mark.parametrize(
    "content",
    [
        CURVE.replace("\n", "\r\n").encode("utf-8-sig"),
        CURVE.encode("utf-16"),
        CURVE.upper().encode(),
        CURVE.replace(",", ";").encode(),
        CURVE.replace(",", "\t").encode("utf-16"),
        CURVE.replace(",", "\t").replace(".", ",").encode(),
        f"sep=;\nMy run, 4M steps\n{CURVE.replace(',', ';').replace('.', ',')}".encode(),
        re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CURVE).encode(),
        CURVE.replace("_", " ").replace(",", " , ").encode(),
        CURVE.replace("\n", "\n\n,,,,\n").encode(),
        re.sub(r"(?m)^(\d+),", r"\1.0,", CURVE).encode(),
        re.sub(r"([^,\n]+)", r'"\1"', CURVE).encode(),
        f"My run\n\n{CURVE}".encode(),
        "\n".join(f",{line},note" for line in (HEADER, *reversed(ROWS))).encode(),
    ],
)
def test_a_curve_that_a_spreadsheet_saved_reads_as_the_clean_one(tmp_path, content):
    (tmp_path / "curve.csv").write_bytes(content)
    assert read_curve(tmp_path / "curve.csv") == Run(STORED).curve()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER.replace(',', ';')}\n500.000;0;0;0;0", "line 2: steps: .*decimals or thousands"),
        (f'{HEADER}\n0,0,0,"1,200",0', "line 2: training_games: .*decimals or thousands"),
        ("", "the file is empty"),
        (HEADER, "no rows"),
        ("\n".join(ROWS), "no header line"),
        (CURVE.replace("mean_score", "score"), "one column named 'mean_score'"),
        (f"{HEADER}\n0,1.5,0,0,0", "line 2: win_rate: .*1"),
        (f"{HEADER}\n0,nan,0,0,0", "line 2: win_rate"),
        (f"{HEADER}\n0.5,0,0,0,0", "line 2: steps"),
        (f"{HEADER}\n0,0,5,0,0,0", "more cells than the header"),
        (f"{HEADER}\n0,0.5", "line 2: the cell 'mean_score' is missing"),
        (f"{HEADER}\n0,0,0,0,0\n0,1,0,0,0", "line 3: an earlier line has other figures"),
    ],
)
def test_a_curve_that_cannot_be_trusted_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "curve.csv").write_text(text)
    with pytest.raises(ValueError, match=rf"curve\.csv: .*{cause}"):
        read_curve(tmp_path / "curve.csv")


def changed(path, value):
    """The stored run.json with one value replaced, or removed if `value` is `...`."""
    about = inner = json.loads(ABOUT)
    for key in path[:-1]:
        inner = inner[key]
    if value is ...:
        del inner[path[-1]]
    else:
        inner[path[-1]] = value
    return json.dumps(about)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (("result", "games"), 0, "result.games: .* 1; got 0"),
        (("result", "steps"), float("inf"), "result.steps: .*got inf"),
        (("hyperparameters", "steps"), float("inf"), "hyperparameters.steps.*finite"),
        (("result", "win_rate"), 0.999, "'win_rate' does not agree"),
        (("result", "ci95"), [0.9, 0.95], "outside 'ci95'"),
        (("result", "games"), ..., "result: the key 'games' is missing"),
        (("seed",), True, "seed: .*got True"),
        (("options", "players"), 9, "players must be"),
        (("id",), "Chess-v0", "unknown id 'Chess-v0'"),
    ],
)
def test_a_damaged_run_is_refused_by_file_key_and_cause(tmp_path, path, value, cause):
    (tmp_path / "run.json").write_text(changed(path, value))
    with pytest.raises(ValueError, match=rf"run\.json: damaged: .*{cause}"):
        Run(tmp_path)


def test_a_run_with_points_in_its_whole_numbers_reads_as_the_clean_one(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(json.loads(ABOUT, parse_int=float)))
    assert Run(tmp_path).about == Run(STORED).about
    assert make_plan(saved=Run(tmp_path)).settings() == make_plan(saved=Run(STORED)).settings()


def test_a_result_of_three_figures_is_enough_for_a_report(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "run")
    result = {"games": 100, "win_rate": 0.25, "steps": 400}
    (folder / "run.json").write_text(changed(("result",), result))
    assert summarise(Found([folder]))["tasks"][0]["teams"][0]["mean"]["value"] == 0.25
    with pytest.raises(ValueError, match="damaged: result: the key 'team' is missing"):
        Run(folder).result()


def paths_in(data, path=()):
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    return [each for key in keys for each in [(*path, key), *paths_in(data[key], (*path, key))]]


ODD_VALUES = [..., None, True, -1, 0, 2, 0.5, 10**30, 10**400, 1e308, float("nan"), "", "x", [], {}]


def refuses_or_is_sane(name, content):
    def reported(folder):
        summary = summarise(Found([folder]))
        json.dumps(summary, allow_nan=False)
        for team in summary["tasks"][0]["teams"]:
            assert 0 <= team["mean"]["value"] <= 1

    def resumed(folder):
        make_plan(saved=Run(folder))
        Run(folder).result()

    uses = (reported, resumed, lambda folder: load(folder, FAIRY_MINI))
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(STORED, Path(scratch) / "run")
        (folder / name).write_bytes(content)
        for use in uses:
            try:
                use(folder)
            except ValueError as error:
                assert isinstance(error, Refusal) and scratch in str(error)


@pytest.mark.filterwarnings("ignore:.*(other options|not finished)")
@settings(max_examples=300)
@given(st.sampled_from(paths_in(json.loads(ABOUT))), st.sampled_from(ODD_VALUES))
def test_any_changed_value_of_a_run_gives_a_refusal_or_a_sane_report(path, value):
    refuses_or_is_sane("run.json", changed(path, value).encode())


@pytest.mark.filterwarnings("ignore:.*(other options|not finished)")
@settings(max_examples=150)
@given(st.sampled_from(["run.json", "curve.csv", "policy.safetensors"]), st.data())
def test_any_changed_bytes_of_a_run_give_a_refusal_or_a_sane_report(name, data):
    content = (STORED / name).read_bytes()
    start = data.draw(st.integers(0, len(content)))
    stop = start + data.draw(st.sampled_from([0, 1, 5, len(content)]))
    refuses_or_is_sane(name, content[:start] + data.draw(st.binary(max_size=3)) + content[stop:])


def test_a_large_run_is_parsed_once_for_all_its_members_and_again_when_it_changes(
    tmp_path, monkeypatch
):
    def write(members):
        others = [{"result": about["result"] | {"steps": n}} for n in range(1, members)]
        write_json(tmp_path / "run.json", about | {"other_members": others, "note": "x" * 2**20})

    about, parsed, loads = Run(STORED).about, [], json.loads
    write(300)
    monkeypatch.setattr(json, "loads", lambda s, **kw: parsed.append(len(s)) or loads(s, **kw))
    for members in (Run(tmp_path, 7).each_member(), [Run(tmp_path, n) for n in range(300)]):
        steps = [member.about["result"].pop("steps") for member in members]
        assert steps == [about["result"]["steps"], *range(1, 300)]
    assert sum(size > 2**20 for size in parsed) == 1
    write(299)
    assert Run(tmp_path).members == 299


def test_a_second_writer_is_kept_out_until_the_first_has_left(tmp_path):
    refusal = pytest.raises(ValueError, match="being written by another process")
    with locked(tmp_path), refusal, claimed(tmp_path, resume=False):
        pass
    with claimed(tmp_path, resume=False):
        (tmp_path / "run.json").touch()


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_gets_a_note(tmp_path, monkeypatch, number):
    def no_locks(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", no_locks)
    (tmp_path / ".lock").write_text("1\nanother-node\n")  # of a process that was killed there
    with pytest.warns(UserWarning, match="has no lock"), claimed(tmp_path, resume=False):
        (tmp_path / "run.json").touch()
