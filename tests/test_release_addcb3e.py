"""What commit addcb3e stored, beside the kinds that are in `test_releases.py`."""

import json

import pinned
import pytest
from releases import enter  # noqa: F401
from sb3_contrib import MaskablePPO

ANSWERS = pinned.stored_answers("addcb3e")


@pytest.fixture(autouse=True)
def _among_the_stored_files(enter):  # noqa: F811
    enter("addcb3e")


@pytest.mark.parametrize("name", ANSWERS["models"])
def test_a_model_that_a_callback_saved_plays_the_same_games(name, command):
    env_id, games = ANSWERS["models"][name]
    assert pinned.games_of(env_id, f"sb3:models/{name}") == games
    command(f"upgrade models/{name} new.zip")
    assert pinned.games_of(env_id, MaskablePPO.load("new.zip")) == games


@pytest.mark.parametrize("line", ANSWERS["commands"])
def test_a_json_result_keeps_its_keys(command, line):
    now = pinned.keys_in(json.loads(command(f"{line} --json").out))
    assert pinned.keys_in(ANSWERS["commands"][line]) - now == set()
