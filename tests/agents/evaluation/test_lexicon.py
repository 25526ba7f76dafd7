"""The information in a team's words, and the memory that a lexicon takes."""

import tracemalloc

import numpy as np
import pytest
from playing import LEADER

from coop_agents import lexicon, load
from coop_agents.evaluation.lexicon import _GAME_BYTES, information
from coop_envs.core.task import make_task

SAY = make_task(LEADER, {}).game.action_kinds["say"].start


def test_a_word_that_names_one_of_four_things_has_two_bits():
    things = np.random.default_rng(0).integers(4, size=5000)
    found = information(3 - things, 1000 * things, 0)
    assert found["bits"] == pytest.approx(2, abs=0.01) and found["shuffled"] < 0.01


@pytest.mark.parametrize("repeats", [1, 8])
def test_unrelated_words_have_no_excess_though_both_repeat_and_counting_finds_much(repeats):
    rng = np.random.default_rng(0)
    words, tiles = (rng.integers(n, size=3000).repeat(repeats) for n in (6, 720))
    found = information(words, tiles, 0)
    assert found["bits"] > 0.5 and abs(found["excess"]) < 0.06


def test_a_code_informs_and_babble_does_not():
    def babbling(observations, masks, context):
        noise = SAY + (context.seed % np.uint64(6)).astype(int)
        return np.where(masks[:, SAY], noise, masks.argmax(1))

    code, babble = (lexicon(LEADER, team, 300)["information"] for team in ("scripted", babbling))
    assert code["action"]["excess"] > 1 and code["tile"]["excess"] > 0.1
    assert abs(babble["action"]["excess"]) < 0.02 and abs(babble["tile"]["excess"]) < 0.02


def test_a_generated_partner_with_one_code_says_what_it_is(command):
    printed = command(f"lexicon {LEADER} generated@code=17 --games 5").out
    assert load("generated@code=17", LEADER).describe() in printed
    assert lexicon(LEADER, "generated", 5)["described"] == {}


def test_four_players_games_take_less_memory_than_is_asked_for():
    lexicon(LEADER, "random", 2, players=4)
    tracemalloc.start()
    lexicon(LEADER, "random", 500, players=4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * _GAME_BYTES
