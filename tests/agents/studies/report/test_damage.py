"""Whatever happens to a stored file, the result is a clear refusal or a sane report."""

import copy
import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playing import TESTS

from coop_agents.console.tables import WRITERS
from coop_agents.studies.report.collect import Found
from coop_agents.studies.report.page import make_tables
from coop_agents.studies.report.summary import summarise
from coop_agents.studies.sweep.folder import missing_jobs
from coop_agents.studies.sweep.study import Study
from coop_envs.guards.checks import Refusal

DROP = object()
ODD = [DROP, None, True, 0, -1, 1, 2, 0.5, 10**30, 10**400, 1e308, float("inf"), float("nan")]
ODD += ["", "x", "\ud800", "AAAA", "test", "a:b", [], [[]], [1, "a"], ["x"], {}, {"a": {}}]


@pytest.fixture(scope="module", params=["format1/sweep", "stored/crossplay-sweep"])
def sweep(request, tmp_path_factory):
    return shutil.copytree(TESTS / request.param, tmp_path_factory.mktemp("damage") / "sweep")


def places(data, path=()):
    yield path
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield from places(data[key], (*path, key))


def changed(data, place, value):
    holder = inner = {"": copy.deepcopy(data)}
    *parents, key = ("", *place)
    for parent in parents:
        inner = inner[parent]
    inner[key] = value
    if value is DROP:
        del inner[key]
    return holder.get("")


def estimates(data):
    if isinstance(data, dict) and data.keys() == {"value", "ci95"}:
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from estimates(item)


def report_is_sane(folder):
    summary = summarise(Found([folder / "results"]))
    json.dumps(summary, allow_nan=False)
    for task in summary["tasks"]:
        assert all(0 <= team["mean"]["value"] <= 1 for team in task["teams"])
        assert task["optimum"] is None or 0 <= task["optimum"] <= 1
    for estimate in estimates(summary):
        low, high = estimate["ci95"] or [estimate["value"]] * 2
        assert low <= estimate["value"] <= high
    for table in make_tables(summary).values():
        assert all(write(table) for write in WRITERS.values())


def refused_by_name_or_sane(sweep, path, content):
    before = path.read_bytes()
    path.write_bytes(content)
    try:
        for use in (report_is_sane, lambda folder: missing_jobs(Study(folder / "study.toml"))):
            try:
                use(sweep)
            except ValueError as error:
                assert isinstance(error, Refusal) and str(sweep) in str(error)
    finally:
        path.write_bytes(before)


def test_a_stored_sweep_is_finished_and_reported_while_it_is_whole(sweep):
    assert missing_jobs(Study(sweep / "study.toml")) == []
    report_is_sane(sweep)


@pytest.mark.slow
@settings(max_examples=80)
@given(st.data())
def test_any_value_in_any_place_of_a_stored_file(sweep, data):
    path = data.draw(st.sampled_from(sorted((sweep / "results").rglob("*.json"))))
    stored = json.loads(path.read_text())
    place = data.draw(st.sampled_from(list(places(stored))))
    damaged = changed(stored, place, data.draw(st.sampled_from(ODD)))
    refused_by_name_or_sane(sweep, path, json.dumps(damaged).encode())


@pytest.mark.slow
@settings(max_examples=50)
@given(st.data())
def test_any_cut_or_overwritten_stretch_of_a_file(sweep, data):
    files = sorted(path for path in sweep.rglob("*") if path.suffix in (".json", ".csv", ".toml"))
    path = data.draw(st.sampled_from(files))
    content = path.read_bytes()
    start = data.draw(st.integers(0, len(content)))
    length = data.draw(st.sampled_from([0, 1, 8, len(content)]))
    patch = data.draw(
        st.sampled_from([b"", b"0", b"9", b"-", b",", b"\n", b"\0", b"\xff", b"e999"])
    )
    refused_by_name_or_sane(sweep, path, content[:start] + patch + content[start + length :])


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("run.json", {"result": {"games": 0}}, "run.json: damaged: result"),
        ("evaluation.json", {"games": 0}, "damaged: games: .* greater than or equal to 1"),
        ("evaluation.json", {"won": "A"}, "damaged: 'won' is not Base64"),
        ("evaluation.json", {"win_rate": 0.999}, "damaged: 'win_rate' does not agree"),
        ("evaluation.json", {"scores": "AAAA"}, "damaged: 'scores' cannot be unpacked"),
    ],
)
def test_a_refusal_names_the_file_the_key_and_the_cause(tmp_path, file, change, message):
    run = shutil.copytree(
        TESTS / "format1/sweep/results/FairyGardenMini-v0/solo/seed0", tmp_path / "run"
    )
    (run / file).write_text(json.dumps(json.loads((run / file).read_text()) | change))
    with pytest.raises(ValueError, match=message):
        Found([run])
