"""What a seat's browser gets: every legal move, a true account, and nothing hidden."""

import json
import random
import re

import pytest
from playing import FAIRY, FROSTY, HIDDEN, IDS, LEADER, SILENT, TASKS, TINY
from visitors import actions_in

from coop_agents import load
from coop_agents.games.frosty_leader.scene import LEVELS, WORDS, dictionary, revealed
from coop_agents.table.screen import Screen
from coop_agents.table.table import CardTable
from coop_envs.apis.policy import Player
from coop_envs.replay import Replay

PLAYABLE = [(env_id, options) for env_id, options in TASKS if not options.get("skip_forced")]


def table_of(env_id, options=(), seed=0, position=None):
    game = Replay(env_id, dict(options), [], seed, position)
    return CardTable([None] * game.start().task.players, 0, game)


def screen_of(table, seat):
    return Screen(table, seat, [f"P{number}" for number in table.people])


def played(table, seed=0):
    """The table at each step of a random game."""
    chance = random.Random(seed)
    while not table.over:
        yield table
        table.play(chance.choice(table.legal(table.actor)))


@pytest.mark.parametrize(("env_id", "options"), [*PLAYABLE, (TINY, {})])
def test_the_choices_lead_to_the_legal_moves_and_no_others(env_id, options):
    for table in played(table_of(env_id, options)):
        for seat in table.people:
            screen = screen_of(table, seat)
            choices = screen.data(screen.at)["choices"]
            assert sorted(set(actions_in(choices)) if choices else ()) == table.legal(seat)


@pytest.mark.parametrize("env_id", [FROSTY, HIDDEN, LEADER])
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_parade_is_drawn_as_it_stands(env_id, dtype):
    for table in played(table_of(env_id, {"players": 3, "observation_dtype": dtype})):
        position, scene = table.env.get_state(), screen_of(table, 1).data()["frames"][-1]["scene"]
        hands = [[str(card) for card in hand] for hand in position["hands"]]
        if env_id == HIDDEN:
            hands[0], hands[2] = (["hidden"] * len(hands[seat]) for seat in (0, 2))
        assert (scene["parade"], scene["hands"]) == (position["parade"], hands)
        assert scene["tile"] == (position["tiles"][0] if scene.get("leader", 1) == 1 else None)
        assert scene["deck"] == sum(map(len, position["decks"]))


@pytest.mark.parametrize("seed", range(6))
def test_the_garden_tells_each_card_that_is_drawn(seed):
    table, tops = table_of(FAIRY, {"players": 2 + seed % 3}, seed), []
    for _ in played(table, seed):
        position = table.env.get_state()
        tops.append((position["deck"][:1], position["storm"][:1]))
    checked = 0
    for (deck, storm), frame in zip(tops, screen_of(table, 1).data()["frames"][1:], strict=True):
        told = " ".join(news["text"] for news in frame["news"])
        if deck and storm and "drew" in told:
            winter = f"Mr. Winter: snow fell on the {storm[0]}"
            assert re.search(f"drew ({winter if deck == ['winter'] else f'an? {deck[0]}'})", told)
            checked += 1
    assert checked > 5


def test_the_garden_tells_its_first_draw():
    cards = set()
    for seed in range(20):
        table = table_of(FAIRY, seed=seed)
        [card] = table.env.get_state()["hands"][0] or ["Mr. Winter"]
        [news] = screen_of(table, 1).data()["frames"][0]["news"]
        assert re.match(f"P0 drew (an? )?{card}", news["text"])
        cards.add(card)
    assert {"Mr. Winter", "pink"} <= cards


@pytest.mark.parametrize(("person", "has_code"), [("practice@n=8", True), ("random", False)])
def test_only_meanings_that_the_persons_steps_bear_out_are_claimed(person, has_code):
    players = [Player(load(spec, LEADER)) for spec in (person, "adaptive")]
    table = CardTable(players, 0, Replay(LEADER, {}, [], 0))
    table.play_agents()
    for seed in (1, 2):
        table.deal(Replay(LEADER, {}, [], seed))
        table.play_agents()
    words = players[1].policy.meanings(table.match.number, 1)

    def cells(games):
        [part] = dictionary("It", words, games, 0)["parts"]
        return [cell for row in part["rows"] for cell in row[1:]]

    assert cells([]) == [{"means": None, "evidence": "never said to you"}] * 12
    claims = {cell["means"] for cell in cells(table.finished)} - {None}
    assert bool(claims) == has_code
    assert all(claim.startswith("trade places") for claim in claims)  # which is its code


@pytest.mark.parametrize(
    ("env_id", "options"),
    [(env_id, {}) for env_id in [*IDS, TINY]]
    + [
        (HIDDEN, {"players": 4}),
        (LEADER, {"players": 3, "shuffle_words": True, "word_noise": 0.5}),
    ],
)
def test_states_that_differ_only_in_hidden_things_send_the_same_bytes(env_id, options):
    differed = 0
    for step, table in enumerate(played(table_of(env_id, options))):
        sent, positions = set(), set()
        for seed in range(2 if step % 3 == 0 else 0):
            imagined = table_of(env_id, options, seed, table.env.get_state())
            imagined.env.resample(seed)  # all that the acting seat cannot see
            twin = table_of(env_id, options, seed, imagined.env.get_state())
            sent.add(json.dumps(screen_of(twin, table.actor).data()))
            positions.add(json.dumps(twin.env.get_state()))
        assert len(sent) <= 1
        differed += len(positions) > 1
    assert differed


def test_a_follower_is_sent_the_same_game_whatever_the_tile():
    start = table_of(SILENT).env.get_state()
    tables = [
        table_of(SILENT, position=start | {"tiles": start["tiles"][::way]}) for way in (1, -1)
    ]
    for _ in range(10):
        action = tables[0].legal(tables[0].actor)[0]
        for table in tables:
            table.play(action)
    leader, follower = ({json.dumps(screen_of(t, seat).data()) for t in tables} for seat in (0, 1))
    assert (len(leader), len(follower)) == (2, 1)


@pytest.mark.parametrize(("env_id", "cause"), [(LEADER, "have run out."), (FAIRY, "has frozen.")])
def test_the_cause_of_a_loss_is_told_at_the_end_and_not_before(env_id, cause):
    table = table_of(env_id)
    while not table.over:
        table.play(table.legal(table.actor)[0])
    frames = screen_of(table, 0).data()["frames"]
    assert not table.won
    assert [frame for frame in frames if cause in str(frame["news"])] == frames[-1:]


def test_a_follower_is_told_the_word_that_it_heard():
    table, misheard = table_of(LEADER, {"word_noise": 1.0}), 0
    for _ in played(table):
        if table.actor == 1 and table.game.actions[-1] >= 73:
            heard = re.findall(r"Word: (\d)", table.env.render_for(1, "ansi"))[0]
            frame = screen_of(table, 1).data()["frames"][-1]
            assert frame["news"][0]["text"] == f"P0 said {WORDS[int(heard) - 1]}."
            assert frame["scene"]["word"] == WORDS[int(heard) - 1]
            misheard += int(heard) != table.game.actions[-1] - 72
    assert misheard


def test_a_tile_reaches_a_follower_only_once_it_is_completed_or_the_game_is_over():
    start = table_of(LEADER, {"fixed_leader": True}).env.get_state()
    tiles = [[[2, 1, 3, 4, 5, 6], *start["tiles"][1:][::way]] for way in (1, -1)]
    start |= {"hands": [[1, 2, 3], [4, 5, 6]], "decks": [[1, 2, 3], [4, 5, 6]]}
    tables = [table_of(LEADER, {"fixed_leader": True}, 0, start | {"tiles": t}) for t in tiles]
    action = tables[0].env.parse_action("move kid 1 back")
    while True:
        for table in tables:
            table.play(action)
        one, other = (screen_of(table, 1).data() for table in tables)
        if tables[0].over:
            break
        assert one == other
        action = tables[0].legal(tables[0].actor)[0]
    for data, own in zip((one, other), tiles, strict=True):
        assert [f["recap"]["tile"] for f in data["frames"] if f.get("recap")] == own[:2]
    assert not any(frame.get("recap") for frame in screen_of(tables[0], 0).data()["frames"])


@pytest.mark.parametrize(
    ("tile", "wanted"),
    [
        ([1, 2, 4, 3, 5, 6], [{"kind": "back", "kid": 3, "place": "C"}]),
        ([1, 2, 6, 4, 5, 3], [{"kind": "invite", "kid": 3, "place": "C"}]),
    ],
)
def test_a_recap_names_the_steps_that_the_tile_needed(tile, wanted):
    cards = {"hands": [[6], [1, 3]], "decks": [[], []], "turn": 1}
    position = {"parade": [1, 2, 3, 4, 5, 6], "tiles": [tile]} | cards
    table = table_of(LEADER, {"goal": 1}, position=position)
    for action in ("say 2", "discard", "discard"):
        table.play(table.env.parse_action(action))
    [said] = screen_of(table, 1).data()["frames"][-1]["recap"]["words"]
    assert (said["word"], said["wanted"], said["was_met"]) == ("Fish", wanted, False)


def test_the_notebook_has_every_followers_step_of_the_match():
    table = table_of(LEADER)
    for _ in played(table):
        pass
    notes = [f["note"] for f in screen_of(table, 0).data()["frames"] if f.get("note")]
    said = [WORDS[action - 73] for action in table.game.actions if action >= 73]
    assert [note["word"] for note in notes] == said
    for note in (note for note in notes if note["kind"] != "discard"):
        assert {"kid": note["kid"], "place": note["place"]} in note["held"]
    table.deal(Replay(LEADER, {}, [], 1))
    assert screen_of(table, 0).data()["notebook"] == notes


@pytest.mark.parametrize("word", [0, 5])
def test_in_the_guided_tile_one_leads_and_follows_and_any_word_comes_to_mean_kid_3(word):
    *steps, end = screens = screen_of(table_of(LEADER), 0).guided(73 + word)
    assert [screen["frames"][-1]["scene"]["leader"] for screen in steps] == [0, 0, 0, 1]
    assert all(screen["wanted"] in actions_in(screen["choices"]) for screen in steps)
    notes = [f["note"] for screen in screens for f in screen["frames"] if f.get("note")]
    assert [(n["word"], n["kid"], n["seat"]) for n in notes] == [
        (WORDS[word], 3, seat) for seat in (1, 1, 0)
    ]
    assert end["frames"][-1]["scene"]["score"] == 2


@pytest.mark.parametrize("spec", [spec for level in LEVELS for spec in level.specs])
def test_a_code_to_crack_is_no_held_out_one_and_is_told_in_the_boards_terms(spec):
    partner = load(f"{spec}@code=1", LEADER)
    assert not partner.origin.is_held_out
    for part in revealed(partner.meanings())["parts"]:
        assert [row[0] for row in part["rows"]] == list(WORDS[:6])
        assert not re.search(r"places? \d|[A-F](,| or| and) \d|shift|kind of", str(part))


def test_a_words_place_is_the_one_that_the_board_marks():
    partner = Player(load("generated@family=place@code=1", LEADER))
    table = CardTable([partner, partner], 0, Replay(LEADER, {}, [], 0))
    table.play_agents()
    twin = CardTable([None, None], 0, table.game)
    notes = [f["note"] for f in screen_of(twin, 0).data()["frames"] if f.get("note")]
    [part] = revealed(partner.policy.meanings())["parts"]
    places = {word: answer["means"][-1] for word, _, answer in part["rows"]}
    could = [n for n in notes if places[n["word"]] in [held["place"] for held in n["held"]]]
    answers = [note for note in could if note["kind"] == "answer"]
    assert answers
    assert all(note["place"] == places[note["word"]] for note in answers)
