"""`coop play` and `coop replay`."""

import json
from pathlib import Path

import pytest

from coop_agents.cli import main
from coop_envs.replay import Replay

POSITION = {
    "parade": [1, 2, 3, 4, 5, 6],
    "tiles": [[2, 1, 3, 4, 5, 6]],
    "completed": 4,
    "hands": [[1, 4, "wild"], [2, 2, 6]],
    "decks": [[5, 3, "wild", 1], []],
}
PLAY = "play FrostyParade-v0 --state start.json"
ALONE = f"{PLAY} --seat 0 --seat 1"


@pytest.fixture
def coop(tmp_path, monkeypatch, capsys):
    """Run a command, typing `lines` and then ending the input. Returns all that it printed."""
    monkeypatch.chdir(tmp_path)
    Path("start.json").write_text(json.dumps(POSITION))

    def run(command, *lines, status=0):
        waiting = [*lines, EOFError]

        def typed(prompt):
            line = waiting.pop(0)
            if not isinstance(line, str):
                raise line
            return line

        monkeypatch.setattr("builtins.input", typed)
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        printed = "".join(capsys.readouterr())
        assert stop.value.code == status, printed
        return printed

    return run


@pytest.mark.parametrize("typed", ["6", " 6 ", "move kid 1 back", "MOVE  Kid 1 back"])
def test_a_listed_number_or_its_words_choose_an_action(coop, typed):
    printed = coop(PLAY, typed)
    assert "   6  move kid 1 back\n" in printed
    assert "The team wins" in printed


@pytest.mark.parametrize(
    ("typo", "message"),
    [
        ("move kid 1 bak", "did you mean 'move kid 1 back'"),
        ("move kid 2 back", "not legal now"),
        ("99", "from 0 to 72"),
        ("", "Type an action's number"),
        ("save", "name the file"),
        ("save no/such/folder.json", "cannot write"),
    ],
)
def test_a_mistake_is_explained_and_asked_again(coop, typo, message):
    printed = coop(PLAY, typo, "6").partition("72  discard")[2]
    assert message in printed
    assert "The team wins" in printed


@pytest.mark.parametrize("leaving", [EOFError, KeyboardInterrupt, "Quit"])
def test_leaving_is_clean(coop, leaving):
    assert coop(PLAY, leaving).endswith("Left the game.\n")


def test_a_hint_names_an_action_and_plays_none(coop):
    assert "scripted would play 6: move kid 1 back" in coop(PLAY, "hint", "save game.json")
    assert Replay.load("game.json").actions == []


def test_agents_play_the_other_seats(coop):
    printed = coop(f"{PLAY} --seat 1", "save won.json")
    assert "Seat 0: move kid 1 back" in printed
    assert "The team wins" in coop("replay won.json")


def test_a_person_never_sees_an_agents_hidden_hand(coop):
    printed = coop("play FrostyParadeHidden-v0 --seed 1 --seat 1 --agent random", *["discard"] * 2)
    shown = [line.split("last turn")[0] for line in printed.splitlines() if " Seat 0  " in line]
    assert shown
    assert all(set(line.split()[2:]) == {"?"} for line in shown)


def test_the_last_table_too_is_the_persons_view(coop):
    printed = coop("play FrostyParadeHidden-v0 --state start.json --seat 1")
    assert "The team wins" in printed
    assert "Seat 0   ? ? ?" in printed


def test_a_saved_game_goes_on_where_it_was_left(coop):
    coop(ALONE, "move kid 4 back", "save My Game.json", "save a.json")
    assert Path("My Game.json").exists()
    coop("play FrostyParade-v0 --state a.json --seat 0 --seat 1", "discard", "save b.json")
    assert Replay.load("b.json").actions == [9, 72]


def test_a_saved_position_brings_its_options(coop):
    first = coop("play FairyGarden-v0 --seed 3 --set players=3", "save position p.json")
    second = coop("play FairyGarden-v0 --state p.json")
    assert second.partition("Fairy Garden:")[2].partition("\nLeft the game")[0] in first
    assert "Seat 2" in second


@pytest.mark.parametrize("command", ["save", "save position"])
def test_saving_never_overwrites(coop, command):
    assert "already exists" in coop(PLAY, f"{command} start.json")
    assert json.loads(Path("start.json").read_text()) == POSITION


def test_replay_prints_each_step_or_writes_a_new_gif(coop):
    coop(ALONE, "move kid 4 back", "discard", "save game.json")
    printed = coop("replay game.json")
    assert printed.count("Frosty Parade:") == 3
    assert "Step 2, seat 1: discard" in printed
    coop("replay game.json --gif game.gif")
    assert Path("game.gif").read_bytes().startswith(b"GIF89a")
    assert "already exists" in coop("replay game.json --gif game.gif", status=2)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{PLAY} --seat 2", "seat must be"),
        (f"{PLAY} --agent random --agent random", "2 agents for 1 free"),
        ("play FairyGarden-v0 --state start.json", "start.json: position: unknown key"),
        ("play FairyGarden-v0 --state game.json", "game.json: it is a game of FrostyParade-v0"),
        ("play FrostyParade-v0 --state game.json --seed 1", "its own options and seed"),
        ("replay missing.json", "missing.json: cannot be read"),
        ("replay start.json", "coop play ID --state"),
        ("replay game.json --seat 2", "seat must be"),
        ("replay game.json --gif a.gif --seconds 0", "seconds must be"),
    ],
)
def test_a_wrong_command_gets_one_message(coop, command, message):
    Replay("FrostyParade-v0", {}, [], seed=0).save("game.json")
    assert message in " ".join(coop(command, status=2).split())


@pytest.mark.parametrize("seat", [0, 1])
def test_a_person_can_lead_or_follow_and_a_replay_can_reveal_the_tile(command, monkeypatch, seat):
    typed = iter(["discard", "save game.json", "quit"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    shown = command(f"play FrostyParadeLeader-v0 --seed 1 --seat {seat} --set words=0").out
    assert ("?    ?" in shown) == (seat == 1)
    assert "?    ?" in command("replay game.json").out
    assert "?    ?" not in command("replay game.json --reveal").out
    assert "not both" in command("replay game.json --reveal --seat 1", status=2).err


def test_the_rules_are_shown_at_the_start_and_on_request(coop):
    rules = coop("rules FrostyParade-v0").strip()
    assert coop(PLAY, "rules").count(rules) == 2


def test_a_partner_and_an_adviser_that_watch_play_at_the_terminal(coop):
    """A code that names kids refuses to play once it has missed a step."""
    watcher = "generated@family=kid@code=1"
    play = f"play FrostyParadeLeader-v0 --seed 1 --agent {watcher} --hint {watcher}"
    printed = coop(play, *["hint", "discard", "say 1", "hint", "say 2"] * 3, "save game.json")
    printed += coop(play.replace("--seed 1", "--state game.json"), "hint")
    assert printed.count(f"{watcher} would play") == 7
    assert "missed a step" not in printed
