"""The runs in `stored/learners/` still open. Never regenerate them: migrate instead."""

import shutil

import pytest
from playing import FAIRY_MINI, TESTS

from coop_agents import evaluate, train
from coop_agents.store.packing import unpack_wins
from coop_agents.store.run import Run

STORED = TESTS / "stored" / "learners"


@pytest.mark.filterwarnings("ignore:.*not bit for bit")
@pytest.mark.parametrize("algo", ["mappo", "rmappo", "dqn", "td"])
def test_a_stored_run_plays_as_its_curve_says_and_resumes(algo, tmp_path):
    folder = shutil.copytree(STORED / algo, tmp_path / algo)
    before = Run(folder).curve()
    again = evaluate(FAIRY_MINI, f"{folder}@step=200", 500, split="validation")
    assert (200, again.win_rate, again.mean_score) == before[-1][:3]
    after = train(out=folder, resume=True, validation_games=20).curve()
    assert after[:-1] == before and after[-1].steps == 400


def test_a_stored_run_of_a_users_learner_keeps_its_test_games():
    run = Run(STORED / "users")
    won = evaluate(FAIRY_MINI, lambda _, masks: masks.argmax(1), 10_000).rows["won"]
    assert not run.has_weights and unpack_wins(run.about["test"]).tolist() == won.tolist()
