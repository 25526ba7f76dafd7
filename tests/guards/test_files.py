"""Guards round files and memory."""

import os

import gymnasium as gym
import pytest
from playing import FROSTY

from coop_envs.guards.checks import known_format
from coop_envs.guards.files import require_new


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("nowhere")])
def test_nothing_that_exists_is_written_over(tmp_path, make):
    make(tmp_path / "taken")
    with pytest.raises(ValueError, match="already exists"):
        require_new(tmp_path / "taken")


def test_a_newer_format_is_noticed_in_any_letter_case():
    with pytest.raises(ValueError, match="format 2 is newer"):
        known_format({" Format": "2"}, 1)


def test_a_batch_must_fit_the_memory_limit_of_its_job(tmp_path, monkeypatch):
    (tmp_path / "job" / "step").mkdir(parents=True)
    (tmp_path / "own").write_text("0::/job/step\n")
    (tmp_path / "job" / "step" / "memory.max").write_text("max\n")
    (tmp_path / "job" / "memory.max").write_text(f"{2**27}\n")
    monkeypatch.setattr("coop_envs.guards.memory._OWN_GROUP", tmp_path / "own")
    monkeypatch.setattr("coop_envs.guards.memory._GROUPS", tmp_path)
    with pytest.raises(ValueError, match="MiB are available"):
        gym.make_vec(FROSTY, 100_000)
