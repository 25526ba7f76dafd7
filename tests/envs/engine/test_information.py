"""A seat sees all that is public and nothing that is hidden, and `resample` keeps it so."""

from collections import Counter

import numpy as np
import pytest
from playing import (
    FAIRY,
    FAIRY_POSITION,
    FROSTY,
    FROSTY_POSITION,
    HIDDEN,
    TASKS,
    at_position,
    dealt,
    each_task,
    positions,
    same,
    scrambled,
)


@each_task(TASKS)
def test_nothing_hidden_changes_an_observation_or_a_mask(env_id, options):
    env, other, rng = dealt(env_id, **options), dealt(env_id, **options), np.random.default_rng(0)
    for seen in positions(env, every=5):
        for seat in range(env.task.players):
            there = other.reset(options={"state": scrambled(env.get_state(), seat, rng)})
            assert same(other.observe(seat), env.observe(seat))
            assert seat != seen[1]["seat"] or same(there, seen)


@each_task(TASKS)
def test_resampled_cards_do_not_depend_on_the_true_ones(env_id, options):
    env, rng = dealt(env_id, **options), np.random.default_rng(0)
    twins = [dealt(env_id, **options) for _ in range(2)]
    for _, info in positions(env, every=7):
        for twin in twins:
            twin.reset(seed=0, options={"state": scrambled(env.get_state(), info["seat"], rng)})
            twin.resample(5)
        assert twins[0].get_state() == twins[1].get_state()


def test_resampling_deals_a_hidden_hand_evenly_from_the_unseen_cards():
    position = FROSTY_POSITION | {"hands": [[1], [2]], "decks": [[3, 3, "wild"], []]}
    env, held, tiles = at_position(HIDDEN, position), Counter(), set()
    for seed in range(400):
        env.resample(seed)
        now = env.get_state()
        assert now["hands"][0] == [1] and now["tiles"][0] == position["tiles"][0]
        assert Counter(now["hands"][1] + now["decks"][0]) == {2: 1, 3: 2, "wild": 1}
        held.update(now["hands"][1])
        tiles.add(str(now["tiles"][1]))
    assert held == pytest.approx({2: 100, 3: 200, "wild": 100}, abs=35)
    assert len(tiles) > 250


def test_resampling_reorders_both_of_fairys_piles():
    env = dealt(FAIRY)
    before = env.get_state()
    env.resample()
    for pile in ("deck", "storm"):
        now = env.get_state()[pile]
        assert now != before[pile] and sorted(now) == sorted(before[pile])


def test_the_critics_state_shows_hidden_hands_but_no_piles_order():
    def state(hand, deck):
        position = FROSTY_POSITION | {"hands": [[1], hand], "decks": [deck, []]}
        return at_position(HIDDEN, position).state()

    assert same(state([2], [3, 4]), state([2], [4, 3]))
    assert not same(state([2], [3, 4]), state([3], [2, 4]))


FROSTY_CHANGES = [
    {},
    {"parade": [1, 2, 3, 4, 6, 5]},
    {"tiles": [[1, 3, 2, 4, 5, 6], [6, 1, 3, 4, 5, 2]]},
    {"tiles": [[2, 1, 3, 4, 5, 6]], "completed": 4},
    {"hands": [[1, 5, "wild"], [2, 2, 6]]},
    {"hands": [[1, 4, "wild"], [2, 6, 6]]},
    {"decks": [[], [5, 3, "wild", 2]]},
    {"decks": [[5], [3, "wild", 1]]},
    {"turn": 1},
    {"hands": [[1, 4], [2, 2, 6]], "turn": 1},
    {"hands": [[1, 4], [2, 2, 6]], "invite": {"helper": 1, "kid": 3}},
    {"hands": [[1, 4], [2, 2, 6]], "invite": {"helper": 1, "kid": 5}},
]
FAIRY_CHANGES = [
    {},
    {"hands": [["purple", "pink", "rainbow", "wand"], ["pink", "unicorn"]]},
    {"hands": [["purple", "purple", "rainbow", "wand"], ["pink", "wand"]]},
    {"hands": [["purple", "purple", "rainbow", "wand"], ["orange", "unicorn"]]},
    {"deck": ["winter", "orange", "orange"]},
    {"deck": ["winter", "purple", "winter"]},
    {"storm": ["pink", "pink"]},
    {"snow": {"pink": 3, "yellow": 1, "orange": 1}},
    {"jewels": ["orange"]},
    {"turn": 1},
    {"phase": "winter"},
]


@pytest.mark.parametrize(
    ("env_id", "position", "changes"),
    [(FROSTY, FROSTY_POSITION, FROSTY_CHANGES), (FAIRY, FAIRY_POSITION, FAIRY_CHANGES)],
)
def test_with_open_hands_every_public_fact_shows(env_id, position, changes):
    envs = [at_position(env_id, position | change) for change in changes]
    seen = [env.reset(options={"state": env.get_state()})[0].tobytes() for env in envs]
    assert len(set(seen)) == len(changes)


def test_with_hidden_hands_a_seat_sees_hand_sizes_spent_cards_and_last_turns():
    def seen(*actions, **change):
        position = {"hands": [[1, 2, "wild"], [3, 4]], "decks": [[5, 5, 6], []]} | change
        env = at_position(HIDDEN, FROSTY_POSITION | position)
        for action in actions:
            env.step(action)
        return env.observe(0 if change else 1)

    assert not same(seen(turn=0), seen(hands=[[1, 2, "wild"], [3]], decks=[[4, 5, 5, 6], []]))
    assert not same(seen(turn=0), seen(decks=[[5, 6, 6], []]))
    assert not same(seen(12 + 6), seen(12 + 1)), "the same parade, by a wild on either kid"


@pytest.mark.parametrize("env_id", [FROSTY, HIDDEN, FAIRY])
def test_options_do_not_change_the_shapes(env_id):
    usual = dealt(env_id)
    for other_id, options in TASKS:
        env = dealt(other_id, **options)
        if env.game is usual.game and env.task.options.get("hidden_hands", False) == (
            env_id == HIDDEN
        ):
            assert env.observation_space == usual.observation_space
            assert env.action_space.n == (49 if env_id == FAIRY else 73)
