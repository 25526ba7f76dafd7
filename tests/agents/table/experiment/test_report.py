"""`coop report` and `coop forget` on an experiment."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from visitors import Visitor

from coop_envs.replay import Replay

HOSTILE = '=HYPERLINK("x"), <script>é</script>\nsecond line \x1b[2J'


@pytest.fixture
def visitors(site):
    """Four finish, and the fifth stops in its first match."""
    visitors = [Visitor(site, PROLIFIC_PID=f"simulated{number}") for number in range(5)]
    for number, visitor in enumerate(visitors[:4]):
        visitor.answers |= {"liked": str(number + 1), "why": f"{HOSTILE} of number {number}"}
        visitor.go_on(lambda screen: screen.get("heading") == "About Partner B")
        visitor.answers["liked"] = "5"
        visitor.go_on()
    visitors[4].go_on(lambda screen: "Partner A" in screen.get("caption", "")).step()
    return visitors


def rows_of(name):
    with Path(f"data/report/{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_figures_are_over_the_participants_who_finished(visitors, command):
    report = json.loads(command("report data --json").out)
    assert report["participants"] == {"finished": 4, "playing": 1}
    assert report["unfinished"] == [
        {"status": "playing", "stage": "match 1", "partner": "scripted", "n": 1}
    ]
    games = [g for g in rows_of("games") if (g["status"], g["practice"]) == ("finished", "False")]
    scores = {
        partner: np.reshape([int(g["score"]) for g in games if g["partner"] == partner], (4, 2))
        for partner in ("scripted", "random")
    }
    for row in report["scores"]:
        own = scores[row["partner"]]
        expected = own.mean() if row["round"] == "all" else own[:, row["round"] - 1].mean()
        assert (row["n"], row["score"]["mean"]) == (4, pytest.approx(expected))
    score, liked = (row["difference"] for row in report["differences"])
    assert score["mean"] == pytest.approx((scores["scripted"] - scores["random"]).mean())
    # The first partner alternates, and the second is always rated 5.
    interval = stats.ttest_rel([1, 5, 3, 5], [5, 2, 5, 4]).confidence_interval()
    assert liked == {"mean": -0.5, "ci95": pytest.approx(list(interval))}
    assert report["answers"][-1]["counts"] == {"Yes": 4, "No": 0}


def test_the_files_hold_every_decision_and_keep_text_as_text(visitors, command):
    assert "\x1b" not in command("report data").out
    decisions, games = rows_of("decisions"), rows_of("games")
    assert len(decisions) == sum(int(game["steps"]) for game in games)
    assert {(d["by"], d["browser_seconds"]) for d in decisions} == {
        *(("participant", "1.25"), ("agent", ""))
    }
    assert all(float(decision["server_seconds"]) >= 0 for decision in decisions)
    first = Replay.load(f"data/report/{games[0]['replay']}").actions
    assert first == [int(decision["action"]) for decision in decisions[: len(first)]]
    assert "Frosty" in command(f"replay data/report/{games[0]['replay']}").out
    escaped = HOSTILE.replace("\x1b", "\\x1b")
    assert rows_of("answers")[1]["answer"] == f"'{escaped} of number 0"
    page = Path("data/report/index.html").read_text("utf-8")
    assert "&lt;script&gt;é" in page
    assert "<script>" not in page


def test_a_forgotten_participant_is_in_no_file_though_the_server_runs(visitors, command):
    def everything():
        return b"".join(path.read_bytes() for path in Path("data").rglob("*") if path.is_file())

    command("report data")
    command("report data --out data/earlier/monday")
    Path("data/report/notes.txt").write_text("mine")
    assert "no participant has the id 'nobody'" in command("forget data nobody", status=2).err
    traces = [b"simulated1", b"of number 1"]
    assert all(trace in everything() for trace in traces)
    command("forget data simulated1")
    assert not any(trace in everything() for trace in traces)
    assert [path.name for path in Path("data/report").iterdir()] == ["notes.txt"]
    assert visitors[1].send("screen")["screen"] == "consent"
    visitors[4].go_on()
    command("report data")
    for name in ("participants", "games", "decisions", "answers"):
        assert {row["participant"][-1] for row in rows_of(name)} == set("0234")
    assert Path("data/report/notes.txt").read_text() == "mine"


def test_a_file_without_rows_still_names_its_columns(site, command):
    command("report data")
    answers = Path("data/report/answers.csv").read_text("utf-8-sig")
    assert answers == '"participant","status","partner","match","question","answer"\n'


def test_a_report_without_participants_overwrites_nothing_else(site, command):
    assert "none yet" in command("report data").out
    Path("other").mkdir()
    Path("other/games.csv").write_text("mine")
    assert "already exists" in command("report data --out other", status=2).err
    assert "by itself" in command("report data other", status=2).err
