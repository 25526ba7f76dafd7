"""`coop report` and `coop forget` on an experiment."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from playing import TESTS
from scipy import stats
from visitors import Visitor

from coop_agents import load_matches
from coop_agents.table.experiment import tracks
from coop_agents.table.experiment.records import read_records
from coop_agents.table.experiment.summary import summarise
from coop_envs.replay import Replay

HOSTILE = '=HYPERLINK("x"), <script>é</script>\nsecond line \x1b[2J'


@pytest.fixture
def visitors(site):
    """Four finish, and the fifth stops in its first match."""
    visitors = [Visitor(site, PROLIFIC_PID=f"simulated{number}") for number in range(5)]
    for number, visitor in enumerate(visitors[:4]):
        visitor.answers |= {"liked": "3445"[number], "why": f"{HOSTILE} of number {number}"}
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
    interval = stats.ttest_rel([3, 5, 4, 5], [5, 4, 5, 5]).confidence_interval()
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
    Path("data/report/games.csv").write_text("simulated1;as a spreadsheet saved it")
    Path("data/earlier/monday/report.json").write_text('{"experiment": "cut sh')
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


@pytest.mark.parametrize("lost", ["report.json", "index.html", "participants.csv"])
def test_a_report_is_forgotten_and_rewritten_though_a_file_of_it_is_lost(site, command, lost):
    Visitor(site, PROLIFIC_PID="p1").go_on(lambda screen: screen.get("choices"))
    for _ in range(2):
        command("report data")
        Path("data/report", lost).unlink()
    Path("data/report/paid.txt").write_text("P1, p10")
    Path("data/games.csv").write_text("participant,status,paid\np10,finished,yes")
    printed = command("forget data p1").out
    assert [path.name for path in Path("data/report").iterdir()] == ["paid.txt"]
    assert Path("data/games.csv").exists()
    assert ("paid.txt" in printed, "games.csv" in printed) == (True, False)


def test_forgetting_names_the_copies_of_the_database_in_its_folder(site, command):
    Visitor(site, PROLIFIC_PID="gone").step()
    command("backup data monday")
    Path("data/experiment.sqlite.bak").write_bytes(Path("monday/experiment.sqlite").read_bytes())
    Path("monday").rename("data/monday")
    named = re.findall(r"So is (.*?),", command("forget data gone").out)
    assert [*map(Path, named)] == [
        Path("data/experiment.sqlite.bak"),
        Path("data/monday/experiment.sqlite"),
    ]


def test_the_manuals_function_reads_back_exactly_what_was_typed(start, command):
    texts = [
        "-1",
        "+1",
        "-.5",
        "=x",
        "'=x",
        "''",
        "-1+A1",
        "@a",
        "a\r\nb",
        "\x1b",
        r"\x1b",
        r"\\u202e",
    ]
    texts += ["\\\u202e", r"C:\users", 'a,"b"', "\0"]
    questions = "".join(f'{{name = "q{n}", text = "?"}},' for n in range(len(texts)))
    with start(("questions = [", f"questions = [{questions}")) as site:
        visitor = Visitor(site, PROLIFIC_PID="p1")
        visitor.answers |= {f"q{n}": text for n, text in enumerate(texts)}
        visitor.go_on(lambda screen: screen["screen"] == "questions").step()
    command("report data")
    cells = [row["answer"] for row in rows_of("answers")][: len(texts)]
    assert cells[:8] == ["-1", "+1", "-.5", "'=x", "''=x", "'''", "'-1+A1", "'@a"]
    manual, names = (TESTS.parent / "docs/experiments.md").read_text("utf-8"), {}
    exec(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[0], names)
    assert list(map(names["typed"], cells)) == texts


def test_a_text_agents_fallbacks_are_counted_and_marked(start, command, tmp_path):
    (tmp_path / "mute.py").write_text(
        "from coop_agents import from_text\npolicy = lambda env: from_text(lambda _: '', env)\n"
    )
    with start(('"random"', '"mute:policy"')) as site:
        Visitor(site, PROLIFIC_PID="p1").go_on()
    report = json.loads(command("report data --json").out)
    decisions = rows_of("decisions")
    asked = [(d["partner"], d["by"]) == ("mute:policy", "agent") for d in decisions]
    expected = [own and d["legal_actions"] != "1" for own, d in zip(asked, decisions, strict=True)]
    assert [d["fallback"] for d in decisions] == list(map(str, expected))
    count = sum(expected)
    assert report["fallbacks"] == [{"partner": "mute:policy", "practice": False, "n": count}]
    assert [row["fallbacks"] for row in report["scores"] if row["round"] == "all"] == [0, count]
    assert sum(int(game["fallbacks"]) for game in rows_of("games")) == count
    assert "without a valid reply" in Path("data/report/index.html").read_text("utf-8")


def test_no_interval_goes_beyond_what_can_occur(site):
    records = read_records(site.database)
    for who, scores in [("a", (5, 0)), ("b", (2, 5)), ("c", (0, 4))]:
        records.participants.append({"participant": who, "status": "finished", "order": ""})
        for partner, score in zip(("scripted", "random"), scores, strict=True):
            own = records.participants[-1] | {"partner": partner, "fallbacks": 0}
            result = {"practice": False, "score": score, "won": score == 5}
            records.games += [own | result | {"round": round} for round in (1, 2)]
            records.answers.append(own | {"question": "liked", "answer": str(max(score, 1))})
    report = summarise(records)
    scores = [row["score"] for row in report["scores"] if row["n"]]
    ratings = [row["rating"] for row in report["answers"] if row["n"]]
    for least, figures in [(0, scores), (1, ratings)]:
        assert figures and all(
            least <= f["ci95"][0] < f["mean"] < f["ci95"][1] <= 5 for f in figures
        )
    assert [row["difference"]["ci95"] for row in report["differences"]] == [[-5, 5], [-4, 4]]
    assert [figure["mean"] for figure in scores] == pytest.approx([7 / 3] * 3 + [3] * 3)


def test_a_file_without_rows_still_names_its_columns(site, command):
    command("report data")
    answers = Path("data/report/answers.csv").read_text("utf-8-sig")
    assert answers == '"participant","status","partner","match","question","answer"\n'


def test_a_report_without_participants_overwrites_nothing_else(site, command):
    assert "none yet" in command("report data").out
    Path("other").mkdir()
    Path("other/games.csv").write_text("mine")
    assert "is not from a report" in command("report data --out other", status=2).err
    assert "by itself" in command("report data other", status=2).err


def test_an_experiment_loads_as_a_data_set_without_ids(site):
    Visitor(site, PROLIFIC_PID="simulated1").go_on()
    Visitor(site, PROLIFIC_PID="simulated2").go_on(lambda s: "round 2" in s.get("caption", ""))
    [batch] = load_matches(site.database.folder)
    games = [game for game in read_records(site.database).games if game["score"] is not None]
    assert batch["terminated"].sum() == len(games)
    assert batch["lengths"].sum() == sum(game["steps"] for game in games)
    assert batch["partner"].tolist() == ["blind", "scripted", "random", "blind", "random"]
    assert set(batch["agent"]) == {"participant 1", "participant 2"}
    assert not any("simulated" in str(array.tolist()) for array in batch.values())


TRACKS = '["benchmark@track=switching", "benchmark@track=teams", "benchmark@track=novel"]'


@pytest.mark.slow
def test_a_program_in_a_participants_place_meets_the_same_code_and_deals(
    start, command, monkeypatch
):
    """The participant plays as `scripted` does, so that must score just what they did."""
    monkeypatch.setattr(tracks, "PROGRAMS", ["scripted"])
    changes = ('["scripted", "random"]', TRACKS), ("options = ", "# "), ("rounds = 2", "rounds = 3")
    with start(*changes, ('"blind"', '"scripted"')) as site:
        assert not any(player.policy.origin.is_held_out for player in site.players.values())
        visitor = Visitor(site, PROLIFIC_PID="p1")
        while visitor.screen["screen"] != "done":
            name, body = visitor.next_request()
            if name == "move":
                [table] = site._tables.values()
                seen = table.env.observe(0), table.env.action_masks()
                body["action"] = int(site.players["scripted"].policy(*seen))
            visitor.send(name, **body)
    assert "benchmark" not in "".join(visitor.received)
    curves = json.loads(command("report data --json").out)["curves"]
    assert [row.pop("player") for row in curves] == ["participants", "scripted (a program)"] * 3
    assert curves[::2] == curves[1::2]
    assert any(row["score"]["mean"] for row in curves)
    assert Path("data/report/curves.png").exists()


def test_programs_may_score_more_than_any_participant_did(site):
    Visitor(site, PROLIFIC_PID="p1").go_on()
    records = read_records(site.database)
    records.programs.append({"partner": "random", "player": "informed", "scores": [4, 5]})
    _, program = summarise(records)["curves"]
    assert (program["score"]["mean"], program["round_2"]["ci95"][1]) == (4.5, pytest.approx(5))
