"""Exams: fixed positions with exact action values."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from playing import FAIRY, FAIRY_MINI, FROSTY_MINI, TESTS

from coop_agents import exam
from coop_agents.evaluation.exam import _difference, load_exam, regrets
from coop_agents.evaluation.teams import seat_team
from coop_agents.policies.search.recall import recalled
from coop_agents.policies.search.solver import Solver
from coop_envs.apis.seating import BLOCK
from coop_envs.core.task import make_task
from published.optimum import MATTERS

EXPERT = "FrostyParadeExpert-v0"


def test_the_exams_are_small_and_the_choice_matters_in_each_position():
    assert (
        sum(path.stat().st_size for path in (TESTS.parent / "agents/games").glob("*/exams/*"))
        < 2_000_000
    )
    for env_id in (EXPERT, FROSTY_MINI, FAIRY_MINI):
        questions = load_exam(make_task(env_id, {}))
        at_stake = questions.values.max(1) - questions.values.sum(1) / questions.masks.sum(1)
        assert len(at_stake) >= 10_000 and at_stake.min() > MATTERS - 1e-4


@pytest.mark.parametrize("env_id", [EXPERT, FROSTY_MINI, FAIRY_MINI])
def test_late_positions_have_the_general_solvers_values(env_id):
    task = make_task(env_id, {})
    questions = load_exam(task)
    is_late = questions.scores == questions.scores.max()
    if env_id == EXPERT:
        states = recalled(task, questions.observations)
        is_late &= states["first_deck"]["height"] + states["second_deck"]["height"] <= 2
    rows = np.flatnonzero(is_late)[:100]
    expected = Solver(task).action_values(questions.observations[rows])
    assert len(rows) == 100 and abs(questions.values[rows] - expected).max() < 5e-5


def test_the_exam_ranks_agents_as_whole_games_do(command):
    ranked = ["pretrained", "scripted", "random"]
    line = f"exam {EXPERT} scripted random pretrained --positions 1k"
    found = json.loads(command(f"{line} --json").out)
    assert [result["team"] for result in found["results"]] == ranked
    assert len(found["pairs"]) == 3
    assert all(pair["difference_ci95"][0] > 0 for pair in found["pairs"])
    for result in found["results"]:
        low, high = result["regret_ci95"]
        assert result["positions"] == 1000 and low < result["regret"] < high
        for parts in ("regret_by_kind", "regret_by_stage"):
            assert sum(result[parts].values()) == pytest.approx(result["regret"])
    assert f"{found['results'][0]['regret']:.5f}" in command(line).out


def test_best_play_has_no_regret_and_the_worst_has_all_that_is_at_stake():
    questions = load_exam(make_task(FAIRY_MINI, {}))

    def worst(observations, masks, context):
        assert (observations == questions.observations[context.game % BLOCK]).all()
        return np.where(masks, questions.values[context.game % BLOCK], 2).argmin(1)

    best, other = exam(FAIRY_MINI, [worst, "optimal"], 600)["results"]
    values, masks = questions.values[:600], questions.masks[:600]
    assert best["team"] == "optimal" and best["regret"] < 1e-6
    at_stake = values.max(1) - np.where(masks, values, 2).min(1)
    assert other["regret"] == pytest.approx(at_stake.mean()) and other["distinct_from_best"]


@pytest.mark.parametrize("env_id", [EXPERT, FROSTY_MINI, FAIRY_MINI])
def test_the_interval_of_a_difference_covers_on_few_of_the_exams_own_positions(env_id):
    task, rng = make_task(env_id, {}), np.random.default_rng(0)
    questions = load_exam(task)
    specs = ("pretrained@version=1", "scripted", "random")
    lost = [regrets(questions, seat_team(spec, task)[0])[1] for spec in specs]
    for (one, other), positions in itertools.product(itertools.combinations(lost, 2), (20, 50)):
        samples = rng.integers(len(one), size=(1000, positions))
        low, high = np.transpose(
            [_difference(one[s], other[s])["difference_ci95"] for s in samples]
        )
        truth = np.mean(one - other)
        assert np.mean((low <= truth) & (truth <= high)) >= 0.93
        assert np.mean(high - low) < 0.5 * (20 / positions) ** 0.5


def test_an_agent_that_may_keep_a_memory_is_said_to_have_had_none(command):
    own = "def act(observations, masks, context):\n    return masks.argmax(1)\n"
    Path("in_context.py").write_text(own)
    line = f"exam {FAIRY_MINI} in_context:act random --positions 20"
    results = json.loads(command(f"{line} --json").out)["results"]
    assert [r["team"] for r in results if r["without_memory"]] == ["in_context:act"]
    printed = command(line).out
    assert "act was given no memory" in printed and "random was given" not in printed


def test_the_type_of_the_observations_changes_no_regret():
    floats, whole = (
        exam(FAIRY_MINI, "scripted", 200, observation_dtype=dtype)["results"]
        for dtype in ("float32", "int8")
    )
    assert floats == whole


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{FAIRY} random", EXPERT),
        (f"{EXPERT} random --set players=3", "no exam for this task"),
        (f"{FAIRY_MINI} random --positions 1M", "positions must be"),
        (f"{FAIRY_MINI} random,scripted", "is a team"),
    ],
)
def test_an_exam_that_cannot_be_held_is_refused(command, line, cause):
    assert cause in command(f"exam {line}", status=2).err
