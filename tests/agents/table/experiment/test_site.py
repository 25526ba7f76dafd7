"""The promises that a paid study relies on."""

import shutil
import sqlite3
import sys
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pytest
from visitors import Visitor, hanging_partner

from benchmarks.experiment import simulate
from coop_agents.table.experiment.records import read_records
from coop_agents.table.experiment.site import MAX_ANSWER


def arrive(site, name="p1"):
    return Visitor(site, PROLIFIC_PID=name)


def stored(site):
    return list(site.database.connection.iterdump())


def at_a_move(screen):
    return screen.get("choices") and not screen["teach"]


def test_a_participant_goes_from_consent_to_the_code(site):
    visitor, seen = arrive(site), []
    while visitor.screen["screen"] != "done":
        seen.append(visitor.screen.get("caption") or visitor.screen["screen"])
        visitor.step()
    assert [name for name, before in zip(seen, [None, *seen], strict=False) if name != before] == [
        *("consent", "text", "Practice game"),
        *("text", "Partner A, round 1 of 2", "Partner A, round 2 of 2", "questions"),
        *("text", "Partner B, round 1 of 2", "Partner B, round 2 of 2", "questions"),
    ]
    assert ["CODE1234" in text for text in visitor.received[-2:]] == [False, True]
    assert "CODE1234" not in "".join(visitor.received[:-1])


def test_nothing_is_stored_before_consent(site):
    before, visitor = stored(site), arrive(site)
    assert visitor.request("next", at="0").status_code == 403
    assert stored(site) == before
    visitor.send("consent")
    assert stored(site) != before
    assert visitor.token not in str(stored(site))


def test_neither_a_partner_nor_a_seed_nor_a_replay_reaches_the_browser(site):
    visitor = arrive(site).go_on(lambda screen: "ending" in screen)
    assert visitor.request("replay").status_code == 404
    seeds = [game["seed"] for game in visitor.go_on() and site.database.rows("SELECT * FROM games")]
    assert len(seeds) == 5
    assert min(map(int, seeds)) >= 2**63  # above the deals that agents train on
    for secret in [*seeds, "scripted", "random", "blind", site.database.about["secret"], "review"]:
        assert secret not in "".join(visitor.received)


def test_partners_that_play_alike_cannot_be_told_apart(start, tmp_path):
    for name in ("one", "other"):
        (tmp_path / f"{name}.py").write_text("policy = lambda seen, masks: masks.argmax(1)\n")
    with start(
        ("scripted", "one:policy"), ("random", "other:policy"), ("blind", "one:policy")
    ) as site:
        first, second = arrive(site, "p1"), arrive(site, "p2")  # the same deals, in other orders
        second.chance.setstate(first.chance.getstate())
        sent = ["".join(visitor.go_on().received[1:]) for visitor in (first, second)]
    assert sent[0] == sent[1].replace('"p2"', '"p1"')


def test_every_partner_gets_the_same_deals_and_nobody_sees_one_twice(start):
    with start(('"random"]', '"random", "blind"]'), ("rounds = 2", "rounds = 1")) as site:
        for number in range(6):
            arrive(site, f"p{number}").go_on()
        seeds = [row["seed"] for row in site.database.rows("SELECT seed FROM games")]
        games = read_records(site.database).games
    by_partner, by_participant = defaultdict(list), defaultdict(set)
    for game, seed in zip(games, seeds, strict=True):
        by_participant[game["participant"]].add(seed)
        by_partner[game["partner"]] += [] if game["practice"] else [seed]
    assert (
        sorted(by_partner["scripted"])
        == sorted(by_partner["random"])
        == sorted(by_partner["blind"])
    )
    assert len(set(by_partner["random"])) == 6
    assert {len(own) for own in by_participant.values()} == {4}


def test_a_drop_outs_slot_is_given_out_again(site, monkeypatch):
    arrive(site, "finishes").go_on()
    arrive(site, "leaves").step()
    arrive(site, "third").step()
    an_hour_later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: an_hour_later)
    arrive(site, "late").step()
    rows = read_records(site.database).participants
    assert [(row["slot"], row["status"]) for row in rows] == [
        *((0, "finished"), (1, "dropped out"), (2, "dropped out"), (1, "playing"))
    ]


def test_a_drop_out_who_returns_is_made_up_for_in_orders_and_deals(site, monkeypatch):
    pauses = arrive(site, "pauses")
    pauses.step()
    an_hour_later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: an_hour_later)
    arrive(site, "second").step()
    pauses.step()
    for name in ("third", "fourth", "fifth"):
        arrive(site, name).step()
    assert [row["slot"] for row in read_records(site.database).participants] == [0, 0, 1, 1, 2]


@pytest.mark.parametrize("last", ["consent", "decline"])
@pytest.mark.parametrize("arrival", [1, -1])
def test_the_last_choice_holds_in_whichever_order_they_arrive(site, last, arrival):
    visitor, [first] = arrive(site), {"consent", "decline"} - {last}
    for name, moment in [(first, 1.0), (last, 2.0)][::arrival]:
        screen = visitor.send(name, time=moment)["screen"]
    assert (screen, "p1" in str(stored(site))) == (
        ("text", True) if last == "consent" else ("declined", False)
    )


@pytest.mark.parametrize("seat", [0, 1])
def test_a_decline_deletes_only_until_the_first_move(start, seat):
    with start(("rounds = 2", f"rounds = 2\nseat = {seat}")) as site:
        early, late = (arrive(site, name).go_on(lambda s: s.get("choices")) for name in "ab")
        assert early.send("decline")["screen"] == "declined"
        for go_on in (late.step, late.go_on):
            go_on()
            before = stored(site), late.send("screen")
            assert before == (stored(site), late.send("decline")) == (stored(site), late.screen)
        assert [who["participant"] for who in read_records(site.database).participants] == ["b"]


def test_a_decline_deletes_no_file_and_names_those_that_hold_the_id(site, command, capsys):
    visitor = arrive(site, "unwilling")
    visitor.step()
    command("report data")
    files = set(Path("data").rglob("*"))
    assert visitor.send("decline")["screen"] == "declined"
    assert set(Path("data").rglob("*")) == files
    assert "participants.csv still has that id" in capsys.readouterr().err


def test_a_declined_id_leaves_the_log_once_a_reader_has_finished(site):
    site.database.rows("PRAGMA journal_mode = WAL")
    visitor = arrive(site, "unwilling")
    visitor.step()
    with closing(sqlite3.connect(site.database.folder / "experiment.sqlite")) as reader:
        reader.executescript("BEGIN; SELECT * FROM participants")
        assert visitor.send("decline")["screen"] == "declined"
    arrive(site)
    assert not any(b"unwilling" in path.read_bytes() for path in site.database.folder.iterdir())


def test_another_browser_is_told_what_is_true_of_an_id(site):
    late = arrive(site)
    arrive(site).go_on()
    for request in ("screen", "consent", "decline"):
        error = late.request(request).json()["error"]
        assert "has finished this study" in error
        assert "CODE1234" not in error
    assert "p1" in str(stored(site))


def test_a_partner_is_told_once_that_each_match_is_over(start, tmp_path):
    (tmp_path / "told.py").write_text(
        "policy = lambda seen, masks: masks.argmax(1)\n"
        "policy.ended = []\n"
        "policy.match_over = lambda context: policy.ended.append(int(context.seat[0]))\n"
    )
    with start(('"random"', '"told:policy"')) as site:
        ended = site.players["told:policy"].policy.ended
        assert ended == [0, 1]  # the trial game
        arrive(site).go_on()
        assert (ended, site._tables) == ([0, 1, 1], {})


def test_every_request_may_be_sent_twice(site):
    visitor = arrive(site)
    while visitor.screen["screen"] != "done":
        name, body = visitor.next_request()
        visitor.send(name, **body)
        before = stored(site)
        assert visitor.request(name, **body).status_code == (200 if name == "consent" else 409)
        assert stored(site) == before


def test_no_stage_can_be_skipped(site):
    visitor = arrive(site)
    for stop in (at_a_move, lambda screen: screen["screen"] == "questions"):
        at = visitor.go_on(stop).screen["at"]
        before = stored(site)
        for name, body in [("next", {}), ("answer", {}), ("move", {"action": 999})]:
            assert visitor.request(name, at=at, **body).status_code == 400
        assert stored(site) == before


@pytest.mark.parametrize(
    "answers",
    [
        {"liked": "6"},
        {"why": "no rating"},
        {"liked": "1", "why": "x" * (MAX_ANSWER + 1)},
        {"liked": "1", "x": "y"},
    ],
)
def test_answers_that_do_not_fit_are_refused_whole(site, answers):
    visitor = arrive(site).go_on(lambda screen: screen["screen"] == "questions")
    assert visitor.request("answer", at=visitor.screen["at"], answers=answers).status_code == 400
    assert not site.database.rows("SELECT * FROM answers")


def test_an_id_opens_no_seat_without_its_token(start):
    with start(("rounds = 2", "rounds = 2\nmax_participants = 2")) as site:
        arrive(site, "taken").step()
        stranger = arrive(site, "other")
        for name, message in [("TAKEN ", "another browser"), ("{{%PID%}}", "link"), ("", "link")]:
            for request in ("screen", "consent"):
                response = stranger.request(request, link={"PROLIFIC_PID": name})
                assert message in response.json()["error"]
        stranger.step()
        with pytest.raises(AssertionError, match="study is full"):
            arrive(site, "third")


def test_a_researchers_html_stays_text(start):
    with start(("# Agree?", "# A <script>b</script>")) as site:
        assert arrive(site).screen["html"] == "<h1>A &lt;script&gt;b&lt;/script&gt;</h1>\n"


def test_an_indented_text_is_still_prose(start):
    with start(('"# Agree?"', '"""\n    # Agree?\n\n    We **store** it.\n"""')) as site:
        html = arrive(site).screen["html"]
    assert html == "<h1>Agree?</h1>\n<p>We <strong>store</strong> it.</p>\n"


def test_a_step_that_cannot_be_stored_is_not_acknowledged_or_played(site, monkeypatch):
    visitor = arrive(site).go_on(at_a_move)
    before, (name, body) = visitor.send("screen"), visitor.next_request()
    site.database.rows("PRAGMA query_only = ON")
    assert visitor.request(name, **body).status_code == 500
    site.database.rows("PRAGMA query_only = OFF")
    assert visitor.send("screen") == before
    assert visitor.send(name, **body)["at"] != before["at"]


def test_a_partners_failure_does_not_name_it(site, monkeypatch):
    visitor = arrive(site).go_on(at_a_move)
    monkeypatch.setattr(site.players["scripted"], "policy", lambda *seen, **context: [999])
    with pytest.raises(AssertionError, match="The server failed"):
        visitor.go_on()
    assert "scripted" not in "".join(visitor.received)


def test_after_a_restart_adaptive_remembers_the_match(start, tmp_path):
    changes = [('["scripted", "random"]', '["adaptive"]'), ("options = ", "# ")]
    with start(*changes) as site:
        visitor = arrive(site).go_on(lambda screen: "round 2" in screen.get("caption", ""))
        for _ in range(4):
            visitor.step()
        shutil.copytree(tmp_path / "data", tmp_path / "as a kill leaves it")
        chance, before = visitor.chance.getstate(), visitor.send("screen")
        ending, believed = finish_match(visitor, site)
    shutil.rmtree(tmp_path / "data")
    (tmp_path / "as a kill leaves it").rename(tmp_path / "data")
    with start(*changes) as site:
        visitor.chance.setstate(chance)
        assert visitor.visit(site) == before
        assert finish_match(visitor, site) == (ending, believed)


def finish_match(visitor, site):
    visitor.go_on(lambda screen: "ending" in screen)
    table = list(site._tables.values())[-1]
    return visitor.send("screen"), site.players["adaptive"].policy.meanings(table.match.number, 1)


@pytest.mark.parametrize("seat", [0, 1])  # in seat 1, it hangs as a game is dealt
def test_a_hanging_partner_delays_only_its_own_participant(start, seat):
    with start(("rounds = 2", f"rounds = 2\nseat = {seat}")) as site:
        stuck = arrive(site, "stuck").go_on(lambda screen: "Meet" in screen.get("html", ""))
        with hanging_partner(site.players["scripted"], stuck):
            arrive(site, "other").go_on()
            own = [g for g in read_records(site.database).games if g["participant"] == "stuck"]
            assert len(own) == 2 - seat  # nothing is stored of a change that is under way
        stuck.go_on()
        assert {row["status"] for row in read_records(site.database).participants} == {"finished"}


WATCHER = """
def policy(observations, masks):
    calls.append(("act", observations.tolist()))
    return masks.argmax(1)

calls = []
policy.watch = lambda seen, context: calls.append(
    (int(context.previous_action[0]), int(context.private_seed[0]), seen.tolist())
)
"""


def test_after_a_restart_a_watcher_is_shown_the_match_as_before(start, tmp_path):
    (tmp_path / "watcher.py").write_text(WATCHER)
    with start(own := ('"scripted"', '"watcher:policy"')) as site:
        (calls := sys.modules["watcher"].calls).clear()
        visitor = arrive(site).go_on(lambda screen: "round 2" in screen.get("caption", ""))
        visitor.step()
        games = read_records(site.database).games[1:]
        assert len(before := list(calls)) == sum(game["steps"] for game in games)
    with start(own) as site:
        (calls := sys.modules["watcher"].calls).clear()
        visitor.visit(site)
        assert calls == before


@pytest.mark.parametrize("notebook", [False, True])
def test_the_file_says_whether_the_notebook_is_shown_and_the_data_records_it(start, notebook):
    with start(("rounds = 2", f"rounds = 2\nnotebook = {str(notebook).lower()}")) as site:
        visitor = arrive(site).go_on(lambda screen: "round 2" in screen.get("caption", ""))
        before, shown = stored(site), visitor.send("screen")["notebook"]
        guided = visitor.send("guide")["screens"][0]["notebook"]
        assert (shown is not None, guided is not None, stored(site)) == (notebook, notebook, before)
        [who] = read_records(site.database).participants
    assert (who["pictures"], who["notebook"]) == (True, notebook)


@pytest.mark.slow
def test_a_killed_server_loses_no_step(tmp_path, capfd):
    figures = simulate(tmp_path, 4, thinking=(0, 0.05))
    assert (figures["finished"], figures["participants_with_wrong_steps"]) == (4, 0)
    assert figures["moves_in_outage"] > 0
    assert not any(b"127.0.0.1" in path.read_bytes() for path in (tmp_path / "data").iterdir())
    assert "127.0.0.1" not in capfd.readouterr().err
