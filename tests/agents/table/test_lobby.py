"""Open tables, and the server's checks on what it is sent."""

import dataclasses
import json
import mimetypes
import resource
import socket

import pytest
from playing import FAIRY, FROSTY_MINI, HIDDEN, IDS, LEADER, SILENT, TINY
from visitors import Visitor, hanging_partner, post

from coop_agents.table import lobby as lobbies
from coop_agents.table import server, turns
from coop_agents.table.lobby import Lobby
from coop_agents.table.server import MAX_REQUEST_BYTES, application
from coop_agents.table.table import CardTable
from coop_envs.replay import Replay


def is_over(screen):
    return "ending" in screen


def seated(lobby, env_id=FROSTY_MINI, partners=(0,), rounds=1):
    visitor = Visitor(lobby)
    visitor.send("open", id=env_id, partners=list(partners), rounds=rounds)
    return visitor


@pytest.fixture
def lobby():
    return Lobby(["random"])


@pytest.mark.parametrize("env_id", [*IDS, TINY])
def test_every_id_is_offered_and_plays_to_a_replay(env_id, lobby):
    games = Visitor(lobby).screen["games"]
    assert env_id in [entry["id"] for game in games for entry in game["ids"]]
    visitor = seated(lobby, env_id)
    assert visitor.request("replay").status_code == 400
    visitor.go_on(is_over)
    [opened] = lobby.tables.values()
    assert not any(str(opened.table.game.seed) in text for text in visitor.received)
    replay = Replay.from_data(json.loads(visitor.request("replay").json()["text"]))
    *_, (env, _) = replay.steps()
    assert env.get_state() == opened.table.env.get_state()


def test_a_replay_does_not_give_away_the_next_rounds_seed(lobby):
    visitor, seeds = seated(lobby, rounds=3), []
    for _ in range(3):
        visitor.go_on(is_over)
        seeds.append(json.loads(visitor.request("replay").json()["text"])["seed"])
        visitor.request("next", at=visitor.screen["at"])
        visitor.send("screen")
    assert len(visitor.screen["ending"]["scores"]) == 3
    later = (visitor.request("replay", round=round).json()["text"] for round in (1, 2, 3))
    assert [json.loads(text)["seed"] for text in later] == seeds
    assert {visitor.request("replay", round=round).status_code for round in (0, 4)} == {400}
    assert min(seeds) >= 2**63
    assert min(abs(seeds[0] - seeds[1]), abs(seeds[1] - seeds[2])) > 2**32


def test_a_friend_joins_by_the_link_and_gets_a_seat_of_their_own(lobby):
    host = seated(lobby, HIDDEN, partners=[None], rounds=3)
    friend = Visitor(lobby, table=host.screen["invitation"])
    assert friend.screen["screen"] == "invitation"
    scene = friend.send("join")["frames"][0]["scene"]
    assert [hand == ["hidden"] * 3 for hand in scene["hands"]] == [True, False]
    assert friend.send("join")["seat"] == 1
    assert Visitor(lobby, **friend.link).screen["notice"] == "That table is full."
    assert friend.request("move", **host.next_request()[1]).status_code == 400
    while not is_over(host.send("screen")):
        friend.send("screen")
        (host if host.screen["choices"] else friend).step()
    assert host.step()["caption"] == "Round 1 of 3"  # until the friend is ready too
    friend.send("screen")
    assert friend.step()["caption"] == "Round 2 of 3"


def test_the_seat_of_someone_who_is_away_is_theirs_until_it_is_taken(lobby):
    host = seated(lobby, partners=[None, None])
    [(code, opened)] = lobby.tables.items()
    first, second, third = (Visitor(lobby, table=code) for _ in range(3))
    opened.seen[0] -= lobbies.AWAY_SECONDS
    assert (first.send("join")["seat"], first.screen["absent"]) == (1, [2, 0])
    assert host.send("screen")["absent"] == [2]
    first.request("leave")
    assert [second.send("join")["seat"], third.send("join")["seat"]] == [2, 1]
    assert first.send("screen")["notice"] == "That table is full."
    assert host.send("screen")["absent"] == []


def test_a_seat_beside_agents_alone_is_never_given_away(lobby):
    host = seated(lobby)
    [(code, opened)] = lobby.tables.items()
    opened.seen[0] -= lobbies.AWAY_SECONDS
    assert Visitor(lobby, table=code).send("join")["notice"] == "That table is full."
    assert host.step()["absent"] == []


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(lobby):
    mimetypes.add_type("text/plain", ".js")  # as Windows' registry may
    response = post(application(lobby), "../page/main.js", method="GET")
    assert response.headers["Content-Type"].startswith("text/javascript")


def test_a_lower_limit_on_connections_is_said(monkeypatch, capsys):
    asked = []
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (256, 1000))
    monkeypatch.setattr(resource, "setrlimit", lambda kind, limits: asked.append(limits))
    assert (server._allow_connections(), asked) == (900, [(1000, 1000)])
    assert "allows only 900 connections" in capsys.readouterr().err


def test_after_a_match_with_adaptive_the_page_gets_what_the_words_meant():
    visitor = seated(Lobby(["adaptive"]), LEADER)
    [meanings] = visitor.go_on(is_over).screen["ending"]["meanings"]
    assert [row[0] for row in meanings["parts"][0]["rows"]][:2] == ["Moon", "Fish"]


def cracking(level, rounds=1):
    visitor = Visitor(lobby := Lobby())
    visitor.send("open", id=LEADER, level=level, rounds=rounds)
    [opened] = lobby.tables.values()
    return visitor, opened


def test_a_code_stays_secret_until_the_match_is_over():
    visitor, opened = cracking(level=1, rounds=3)
    number = opened.cracked.name.rpartition("=")[2]
    for _ in range(2):
        visitor.go_on(is_over)
        assert visitor.request("programs").status_code == 400
        visitor.request("replay")
        visitor.step()
    visitor.go_on(is_over)
    for secret in (number, "generated", "Robot's code"):
        assert [secret in text for text in visitor.received].index(True) == len(
            visitor.received
        ) - 1


def test_who_keeps_to_the_code_is_told_that_each_word_was_met():
    visitor, opened = cracking(level=0)
    while not is_over(visitor.screen):
        action = opened.table.hint(opened.cracked)
        visitor.send("move", at=visitor.screen["at"], action=action)
    alone = CardTable([opened.cracked] * 2, 0, dataclasses.replace(opened.table.game, actions=[]))
    alone.play_agents()
    assert alone.game.actions == opened.table.game.actions  # so hints watch as the partner does
    recaps = [frame["recap"] for frame in visitor.send("screen")["frames"] if frame.get("recap")]
    assert all(r["is_meant"] and said["was_met"] for r in recaps for said in r["words"])
    assert bool(recaps) == (opened.table.scores[0] > 0)


@pytest.mark.parametrize("body", [{"level": 4}, {"level": -1}, {"level": 0, "id": SILENT}])
def test_only_the_levels_that_are_offered_can_be_cracked(body):
    assert Visitor(Lobby()).request("open", **{"id": LEADER} | body).status_code == 400


def test_a_hanging_partner_delays_only_its_own_table(monkeypatch):
    lobby = Lobby(["random"])
    stuck, other = seated(lobby, LEADER), seated(lobby, LEADER)
    monkeypatch.setattr(turns, "WAIT_SECONDS", 0)
    [partner] = {opened.table.players[1] for opened in lobby.tables.values()}
    with hanging_partner(partner, stuck):
        assert stuck.request("screen").status_code == 503
        other.go_on(is_over)
        seated(lobby, LEADER).step()
    assert is_over(stuck.screen)


def test_a_repeated_request_plays_nothing(lobby):
    visitor = seated(lobby)
    name, body = visitor.next_request()
    at = visitor.send(name, **body)["at"]
    assert visitor.request(name, **body).status_code == 409
    assert visitor.send("open", id=FAIRY, partners=[0])["at"] == at


def test_only_agents_that_play_a_game_are_offered_for_it():
    visitor = Visitor(Lobby(["adaptive", "random"]))
    offered = visitor.send("partners", id=FAIRY)["agents"]
    assert offered == [{"number": 1, "name": "Random (plays anything)"}]
    assert visitor.request("open", id=FAIRY, partners=[0]).status_code == 400


@pytest.mark.parametrize(
    "body",
    [
        {"id": FAIRY, "partners": ["os:getcwd"]},
        {"id": FAIRY, "partners": [1]},
        {"id": FAIRY, "partners": [-1]},
        {"id": FAIRY, "partners": [0] * 4},
        {"id": FAIRY, "partners": []},
        {"id": FAIRY, "partners": [0], "rounds": 1000},
        {"id": FAIRY, "partners": [0], "seed": 1},
        {"id": LEADER, "level": 0},
        {"id": f"os:{FAIRY}", "partners": [0]},
    ],
)
def test_a_browser_chooses_only_among_what_is_offered(lobby, body):
    assert Visitor(lobby).request("open", **body).status_code == 400
    assert not lobby.tables


@pytest.mark.parametrize("token", ["", "a" * 64, "a.b"])
def test_a_seat_needs_a_token_that_the_server_made(lobby, token):
    visitor = Visitor(lobby)
    visitor.token = token
    assert visitor.request("open", id=FAIRY, partners=[0]).status_code == 403


def test_past_the_limit_of_tables_only_an_idle_one_makes_room(lobby, monkeypatch):
    monkeypatch.setattr(lobbies, "MAX_TABLES", 1)
    first = seated(lobby)
    assert Visitor(lobby).request("open", id=FAIRY, partners=[0]).status_code == 503
    monkeypatch.setattr(lobbies, "IDLE_SECONDS", 0)
    seated(lobby)
    assert first.request("move", **first.next_request()[1]).status_code == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "study.example", "Origin": "https://study.example"}, 200),
        ({"Host": "127.0.0.1:8000", "Origin": "https://study.example"}, 200),
        ({"Host": "other.example"}, 400),
        ({"Host": "localhost:8000", "Origin": "https://other.example"}, 403),
        ({"Host": "localhost:8000", "Origin": "null"}, 403),
    ],
)
def test_only_the_servers_own_page_is_answered(lobby, headers, status):
    app = application(lobby, ["study.example"])
    assert post(app, "screen", json={}, headers=headers).status_code == status


@pytest.mark.parametrize(
    ("content", "status"),
    [(b" " * MAX_REQUEST_BYTES + b"{}", 413), (b"[" * 10**5, 400), (b"\xff", 400), (b"", 400)],
    ids=["large", "deep", "binary", "empty"],
)
def test_a_request_that_cannot_be_read_is_refused(lobby, content, status):
    response = post(application(lobby), "screen", content=content)
    assert (response.status_code, list(response.json())) == (status, ["error"])


def test_a_wrong_command_gets_one_message(command):
    assert "did you mean 'scripted'" in command("serve --port 0 --agent scriptd", status=2).err
    assert "no person can join" in command("serve --port 0 --agent informed", status=2).err
    assert "--out DIR" in command("serve experiment.toml", status=2).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusal = command(f"serve --port {taken.getsockname()[1]}", status=2).err
    assert "cannot listen on 127.0.0.1" in refusal
