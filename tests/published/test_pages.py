"""Every marked block of the manual is what a script writes from stored results."""

import collections
import json
import re
import zipfile
from pathlib import Path

import pytest

from benchmarks import page
from coop_agents.evaluation.checking import check
from published import alignment, archives, entry, exam, named_kid, publish
from published.adaptive import measure
from published.adaptive import publish as adaptation
from published.listener import publish as listener
from published.partners import publish as strangers

ROOT = Path(__file__).parents[2]
PAGES = [
    path
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if "<!--" in path.read_text()
]


@pytest.fixture(scope="module")
def written():
    """The text of each block, by page."""
    blocks = collections.defaultdict(dict)
    for script in (exam, adaptation, alignment, entry, named_kid):
        blocks[script.PAGE] |= script.blocks()
    figures = json.loads((ROOT / "benchmarks/figures.json").read_text())
    for pages in (publish.blocks(), strangers.blocks(), listener.blocks(), page.blocks(figures)):
        for path, texts in pages.items():
            blocks[path] |= texts
    return blocks


def test_every_page_that_a_script_writes_has_its_blocks(written):
    assert set(written) == set(PAGES)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_a_page_shows_the_stored_results(written, path):
    shown = re.findall(r"<!-- (.*?) -->\n(.*?)\n<!-- end -->", path.read_text(), re.DOTALL)
    assert dict(shown) == written[path]


def test_a_table_is_not_written_without_one_of_its_rows(monkeypatch):
    tasks = archives.tasks("results", "defaults")
    task = tasks["FairyGardenMini-v0"]
    fewer = task | {"teams": [team for team in task["teams"] if team["name"] != "default"]}
    monkeypatch.setattr(archives, "tasks", lambda *_: tasks | {task["task"]: fewer})
    with pytest.raises(KeyError, match="default"):
        publish.blocks()


def test_adaptive_was_measured_with_the_libraries_that_ship():
    assert adaptation.measured("libraries") == measure.libraries()


def test_a_study_that_reuses_anothers_runs_says_so():
    owners, reused = collections.defaultdict(list), {}
    for path in sorted(archives.PUBLISHED.glob("*.zip")):
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if name.endswith("/run.json"):
                    folder, result = (
                        name.removesuffix("/run.json"),
                        json.loads(archive.read(name))["result"],
                    )
                    owners[json.dumps(result)].append(f"{path.name}/{folder}")
                elif name == "reused.json":
                    runs = json.loads(archive.read(name))["runs"]
                    reused |= {f"{path.name}/{own}": theirs for own, theirs in runs.items()}
    assert {frozenset(same) for same in owners.values() if len(same) > 1} == set(
        map(frozenset, reused.items())
    )


def test_the_leaders_strangers_are_able_and_mix_badly():
    matrix = strangers.measured(strangers.IDS["Leader"], "matrix")
    assert matrix["self_play_score_ci95"][0] > 3.5 and matrix["gap_score_ci95"][0] > 1.2
    assert [len(row) for row in matrix["mean_scores"]] == [12] * 12


def test_renaming_reconciles_learned_strangers_and_codes_of_one_family_but_not_of_two():
    figures = json.loads(alignment.FIGURES.read_text())
    closed = {
        row["partners"]: (row["renamed"] - row["together"]) / (row["alone"] - row["together"])
        for row in figures["control"]
    }
    assert closed["learned strangers"] > 2 / 3
    for name in ("practice", "held-out"):
        assert closed[f"codes of one {name} family"] > 2 / 3
        assert closed[f"codes of two {name} families"] < 1 / 5
    assert min(score["ci95"][0] for score in figures["families"].values()) > 3.2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["adaptive", "scripted"])
def test_an_entry_of_the_leaderboard_still_follows_from_its_recording(name):
    check(entry.ENTRIES / name)
