"""Starting from a position: what may be left out or typed loosely, and what is refused."""

import copy
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playing import (
    FAIRY,
    FAIRY_POSITION,
    FROSTY,
    FROSTY_POSITION,
    HIDDEN,
    LEADER,
    at_position,
    dealt,
    each_game,
    play_out,
    positions,
    random_action,
)

WRITTEN = {FROSTY: FROSTY_POSITION, LEADER: FROSTY_POSITION, FAIRY: FAIRY_POSITION}


@pytest.mark.parametrize("env_id", WRITTEN)
def test_a_written_position_is_saved_as_written_with_its_format_and_game(env_id):
    saved = at_position(env_id, WRITTEN[env_id]).get_state()
    assert {key: saved[key] for key in WRITTEN[env_id]} == WRITTEN[env_id]
    assert (saved["format"], saved["game"] + "-v0", saved["options"]["players"]) == (1, env_id, 2)


def test_optional_keys_have_their_defaults():
    frosty = {key: FROSTY_POSITION[key] for key in ("parade", "tiles", "hands", "decks")}
    saved = at_position(FROSTY, frosty, goal=2).get_state()
    assert (saved["completed"], saved["turn"], saved["invite"]) == (0, 0, None)
    saved = at_position(FAIRY, {"hands": [[], []], "deck": [], "storm": []}).get_state()
    assert (saved["jewels"], saved["turn"], saved["phase"]) == ([], 0, "action")
    assert not any(saved["snow"].values())


@pytest.mark.parametrize(
    ("env_id", "loose"),
    [
        (FROSTY, {"hands": [["4", " Wild ", 1.0], [6, "2", 2]], "completed": " 3", "turn": "0"}),
        (FROSTY, {"parade": ["1", "2", "3", "4", "5", "6"], "format": "1", "game": "frostyparade"}),
        (FAIRY, {"storm": [" PINK", "Yellow "], "phase": "Action", "jewels": ["YELLOW"]}),
        (FAIRY, {"snow": {"Pink": "3", " yellow": 1, "orange": 2.0}}),
    ],
)
def test_letter_case_spaces_and_quoted_numbers_make_no_difference(env_id, loose):
    exact = at_position(env_id, WRITTEN[env_id]).get_state()
    assert at_position(env_id, WRITTEN[env_id] | loose).get_state() == exact


def test_a_seed_replaces_the_saved_random_state():
    saved = at_position(FAIRY, FAIRY_POSITION | {"deck": []}).get_state()

    def next_deck(env_seed, seed):
        env = dealt(FAIRY, env_seed)
        env.reset(seed=seed, options={"state": saved})
        env.step(0)
        return env.get_state()["deck"]

    assert next_deck(1, None) == next_deck(2, None) != next_deck(1, 7)
    assert next_deck(1, 7) == next_deck(2, 7) != next_deck(1, 8)


def test_the_common_options_may_differ_from_those_it_was_saved_under():
    saved = dealt(FROSTY, difficulty="easy", reward="win").get_state()
    assert (
        at_position(FROSTY, saved, goal=3, skip_forced=True).get_state()["tiles"] == saved["tiles"]
    )


REFUSED = [
    (FROSTY, {"hands": [[1, 1, 1], [1, 1, 1]]}, "7 of card 1, but the box has 6"),
    (FROSTY, {"decks": [[], ["wild"] * 3]}, r"decks\[1\]: 3 of card wild"),
    (FROSTY, {"hands": [[1, 2, 3, 4], [5]]}, r"hands\[0\] has 4 cards"),
    (FROSTY, {"hands": [[], [5]]}, "holds no card"),
    (FROSTY, {"hands": [[1], [2], [3]]}, "hands must have 2"),
    (FROSTY, {"hands": [[1, 7], [2]]}, r"hands\[0\]\[1\]: unknown card 7"),
    (FROSTY, {"hands": [[1], [2, 2]], "invite": {"helper": 1, "kid": 2}}, "could answer"),
    (FROSTY, {"invite": {"helper": 0, "kid": 2}}, "cannot invite itself"),
    (FROSTY, {"invite": {"helper": 1, "kid": 3}}, "seat 0 holds a full hand"),
    (LEADER, {"word": 7}, "word .* 1 to 6"),
    (LEADER, {"word": 1, "turn": 1}, "word must be null: the step is seat 1's, which leads"),
    (LEADER, {"numberings": [[1, 2, 3, 4, 5, 6]] * 2}, "need shuffle_words"),
    (FROSTY, {"word": 1}, "unknown key 'word'"),
    (FROSTY, {"parade": [1, 1, 3, 4, 5, 6]}, "parade .* once each"),
    (FROSTY, {"completed": 2}, "tiles must list the 3"),
    (FROSTY, {"completed": 5, "tiles": []}, "already over"),
    (FROSTY, {"turn": 2}, "turn .* 0 to 1"),
    (FROSTY, {"options": {"players": 2, "goal": 4}}, r"other options: goal=4 \(here 5\)"),
    (FROSTY, {"game": "FairyGarden"}, "of the game 'FairyGarden'"),
    (FROSTY, {" Game": "FairyGarden"}, "of the game 'FairyGarden'"),
    (FROSTY, {"format": 2, "novelty": 1}, "format 2 is newer"),
    (FROSTY, {"Format": 2}, "format 2 is newer"),
    (FROSTY, {"random_state": "12"}, "random_state"),
    (HIDDEN, {}, r"decks\[1\] must be empty"),
    (FAIRY, {"deck": ["rainbow"] * 3}, "4 of card rainbow, but the box has 3"),
    (FAIRY, {"storm": ["pink"] * 12}, "storm: 12 of card pink"),
    (FAIRY, {"storm": ["wand"]}, r"storm\[0\]: unknown colour"),
    (FAIRY, {"hands": [["winter"], []]}, "never held"),
    (FAIRY, {"hands": [["pnik"], []]}, "did you mean 'pink'"),
    (FAIRY, {"hands": [["pink"] * 5, []], "phase": "discard"}, "within the limit"),
    (FAIRY, {"snow": {"pink": 4}}, "already over"),
    (FAIRY, {"snow": {"pink": -1}}, "snow.pink"),
    (FAIRY, {"jewels": ["purple", "pink", "yellow", "orange"]}, "already over"),
    (FAIRY, {"jewels": ["pink", "pink"]}, "twice"),
    (FAIRY, {"jewel": []}, "unknown key 'jewel'.*'jewels'"),
]


@pytest.mark.parametrize(("env_id", "change", "reason"), REFUSED)
def test_a_bad_position_is_refused_with_the_reason_and_the_game_goes_on(env_id, change, reason):
    env = dealt(env_id)
    before = env.get_state()
    with pytest.raises(ValueError, match=reason):
        env.reset(seed=1, options={"state": WRITTEN.get(env_id, FROSTY_POSITION) | change})
    assert env.get_state() == before


@each_game
def test_the_position_of_a_finished_game_is_refused(env_id):
    env = dealt(env_id)
    play_out(env)
    with pytest.raises(ValueError, match="already over"):
        env.reset(options={"state": env.get_state()})


WORDS = ["wild", "pink", "winter", "rainbow", "discard", "swap", "helper", "kid", "kind", "3", ""]
SCALARS = st.none() | st.booleans() | st.integers(-1, 7) | st.integers() | st.floats()
JUNK = st.recursive(
    SCALARS | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.sampled_from(WORDS), inner),
    max_leaves=6,
)


def places(value):
    """Each container in some JSON data, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if not isinstance(value, list) or key < 2:
                yield from places(value[key])


@pytest.mark.parametrize("env_id", [FROSTY, HIDDEN, LEADER, FAIRY])
def test_a_damaged_position_is_refused_or_leads_only_to_positions_that_load(env_id):
    env = dealt(env_id, players=3)
    saved = [env.get_state() for _ in positions(env, games=1, every=3)]

    @settings(max_examples=100)
    @given(st.sampled_from(saved), st.integers(0, 999), st.booleans(), JUNK)
    def check(position, place, removes, junk):
        position = copy.deepcopy(position)
        del position["options"]
        container, key = random.Random(place).choice(list(places(position)))
        container[key] = junk
        if removes:
            del container[key]
        before = env.get_state()
        try:
            observation, _ = env.reset(options={"state": position})
        except ValueError as error:
            assert str(error).startswith("position") and env.get_state() == before
        else:
            assert observation in env.observation_space
            rng, over, step = np.random.default_rng(place), False, 0
            while not over:
                if (step := step + 1) <= 3 or step % 20 == 0:  # loading is slow
                    env.reset(options={"state": env.get_state()})
                observation, _, over, _, _ = env.step(random_action(env.action_masks(), rng))
                assert observation in env.observation_space

    check()


@given(JUNK.filter(lambda junk: junk is not None))
def test_junk_in_place_of_a_position_an_option_or_an_action_changes_nothing(junk):
    env = dealt(FROSTY, on_illegal="raise")
    before = env.get_state()
    with pytest.raises(ValueError, match="position"):
        env.reset(options={"state": junk})
    with pytest.raises((TypeError, ValueError), match="tiles"):
        dealt(FROSTY, tiles=junk)
    with pytest.raises(ValueError, match="action"):
        env.step([junk, [junk]])
    assert env.get_state() == before
