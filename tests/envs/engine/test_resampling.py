"""`resample` deals all that is still possible, given what the seat has seen, and nothing else."""

import itertools

import numpy as np
import pytest
from playing import FROSTY_POSITION, HIDDEN, LEADER, SILENT, at_position, dealt, random_action

import coop_envs
from coop_envs.replay import view

ORDERS = [list(order) for order in itertools.permutations([1, 2, 3])]


def resampled(env_id, env, count):
    """Positions that the acting seat may imagine, from the env's own and so through its JSON."""
    rules = coop_envs.functional(env_id, **env.task.options)
    states = rules.from_positions([env.get_state()]).repeat(count, axis=0)
    return rules.to_positions(rules.resample(states, range(count)))


@pytest.mark.parametrize("options", [{}, {"tiles": ORDERS}, {"players": 3, "one_deck": True}])
def test_a_follower_imagines_just_the_tiles_that_no_turn_has_ruled_out(options):
    rng, fewest = np.random.default_rng(0), len(ORDERS)
    for seed in range(3):
        env, over = dealt(SILENT, seed, kids=3, **options), False
        now, done = env.get_state(), []
        ruled_out = [] if "tiles" in options else [now["parade"]]
        while not over:
            if env.record.actor != env.record.leader:
                imagined = {tuple(one["tiles"][0]) for one in resampled(SILENT, env, 50)}
                assert imagined == {tuple(o) for o in ORDERS if o not in ruled_out + done}
                fewest = min(fewest, len(imagined))
            over = env.step(random_action(env.action_masks(), rng))[2]
            before, now = now, env.get_state()
            if now["completed"] > before["completed"]:
                ruled_out = []
                done += [now["parade"]] if "tiles" in options else []
            if now["invite"] is None:
                ruled_out.append(now["parade"])
    assert fewest <= 2


def test_a_swap_that_a_position_left_open_rules_out_the_right_tiles():
    position = {"parade": [1, 2, 3], "tiles": [[2, 1, 3]], "hands": [[1, 1], [2, 2, 3]]}
    position |= {"decks": [[1, 2], []], "invite": {"helper": 1, "kid": 3}}
    env = at_position(SILENT, position, kids=3, goal=1)
    env.step(env.parse_action("answer with kid 2"))
    assert env.get_state()["trades"] == [[3, 2]]
    imagined = {tuple(one["tiles"][0]) for one in resampled(SILENT, env, 50)}
    assert imagined == set(map(tuple, ORDERS)) - {(1, 2, 3), (1, 3, 2)}


def test_the_longest_game_keeps_its_whole_past_and_its_cards():
    env = dealt(SILENT, copies=5, wilds=5, one_deck=True)
    rng, turns, deck = np.random.default_rng(0), 0, env.get_state()["decks"][0]
    while "outcome" not in (now := env.get_state()):
        assert len(now.get("trades", ())) == turns
        assert now["decks"][0] == deck[len(deck) - len(now["decks"][0]) :]
        moves = env.action_masks() & (np.arange(81) < 24)
        env.step(random_action(moves, rng))
        turns += 1
    assert turns == 70


def test_a_follower_reads_the_same_text_after_the_numberings_are_drawn_again():
    env = dealt(LEADER, shuffle_words=True)
    env.step(72), env.step(73)
    text = view(env, "ansi")
    for seed in range(10):
        env.resample(seed)
        assert view(env, "ansi") == text


def test_a_hidden_hand_keeps_the_cards_that_a_forced_answer_showed():
    cards = {"hands": [[2, 1, 4], [2, 2, 2]], "decks": [[1, 3, 3, 4, 5, 5, 6, 6, 1, 3, 4], []]}
    env = at_position(HIDDEN, FROSTY_POSITION | cards)

    def fewest_twos_after(*actions):
        for action in actions:
            env.step(env.parse_action(action))
        return min(one["hands"][1].count(2) for one in resampled(HIDDEN, env, 60))

    assert fewest_twos_after() == 0
    forced = ("invite seat 1 with kid 2", "answer with kid 2")
    assert fewest_twos_after(*forced, "move kid 3 back") == 2
    assert fewest_twos_after("move kid 4 back", "move kid 2 back") == 1
    assert fewest_twos_after("move kid 1 back", "discard") == 0
    assert "known" not in env.get_state()


def test_an_edited_position_may_call_too_many_cards_known():
    position = FROSTY_POSITION | {"known": [[], [1, 2, 2, 2, 2, 5, 5, 6]]}
    for one in resampled(HIDDEN, at_position(HIDDEN, position | {"decks": [[1, 5], []]}), 5):
        assert one["hands"][1] == [1, 2, 2] and sorted(one["decks"][0]) == [5, 6]
