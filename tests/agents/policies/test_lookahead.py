"""Afterstate values: `td`, and the `lookahead` agent."""

import numpy as np
import pytest
from playing import FAIRY, FAIRY_MINI, FROSTY, FROSTY_MINI, HIDDEN, LEADER, TINY

from coop_agents import evaluate, exam, load, solve, train
from coop_agents.evaluation.exam import load_exam
from coop_agents.policies.search.recall import recalled
from coop_envs.core.task import make_task

EXPERT = "FrostyParadeExpert-v0"
QUICK = {"n_envs": 200, "batch_size": 200, "layers": [32]}


@pytest.mark.parametrize("env_id", [EXPERT, FROSTY_MINI, FAIRY_MINI])
def test_its_estimates_are_near_the_exact_values(env_id):
    questions = load_exam(make_task(env_id, {}))
    estimates = load("lookahead", env_id).estimates(questions.observations[:100])
    errors = abs(estimates - questions.values[:100])
    assert errors[questions.masks[:100]].mean() < 0.05
    assert not estimates[~questions.masks[:100]].any()


@pytest.mark.slow
def test_the_search_improves_on_the_network_alone():
    found = exam(EXPERT, ["lookahead@margin=0", "lookahead"], 2000)
    assert found["results"][0]["team"] == "lookahead"


def test_the_last_cards_are_played_exactly():
    task = make_task(EXPERT, {})
    questions = load_exam(task)
    states = recalled(task, questions.observations)
    rows = np.flatnonzero((states["second_deck"]["height"] == 0) & (states["score"] == 6))[:200]
    actions = load("lookahead", task)(questions.observations[rows], questions.masks[rows])
    assert len(rows) == 200
    assert (questions.values[rows, actions] == questions.values[rows].max(1)).all()


@pytest.mark.filterwarnings("ignore:.*trained with other options")
@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        (FROSTY, {"players": 3, "draw_after_discard": True, "one_deck": True}),
        (FROSTY, {"players": 4, "kids": 3, "goal": 2, "tiles": [[2, 1, 3], [1, 2, 3]]}),
        (FAIRY, {"players": 4, "hand_limit": 3, "unicorns": 8, "skip_forced": True}),
    ],
)
def test_it_plays_other_options_and_no_game_depends_on_its_batch(env_id, options):
    together, apart = (
        evaluate(env_id, "lookahead", 6, split="validation", **batching, **options)
        for batching in ({"threads": 2}, {"batch_size": 1})
    )
    assert (together.rows == apart.rows).all() and together.rows["score"].any()


def test_it_keeps_to_a_mask_that_forbids_its_choice():
    questions = load_exam(make_task(EXPERT, {}))
    observations, masks, agent = (
        questions.observations[:50],
        questions.masks[:50],
        load("lookahead", EXPERT),
    )
    masks[np.arange(50), agent(observations, masks)] = False
    assert masks[np.arange(50), agent(observations, masks)].all()


@pytest.mark.parametrize(
    ("env_id", "spec", "cause"),
    [
        (HIDDEN, "lookahead", "open-handed"),
        (LEADER, "lookahead", "open-handed"),
        (FAIRY, "lookahead@margin=-1", "margin must be"),
        (FAIRY, "lookahead@step=1M", "needs @run="),
    ],
)
def test_what_it_cannot_play_is_refused(env_id, spec, cause):
    with pytest.raises(ValueError, match=cause):
        load(spec, env_id)


@pytest.mark.slow
@pytest.mark.parametrize("env_id", [TINY])
def test_td_learns_a_game_that_describes_no_afterstates(env_id, tmp_path):
    chosen = QUICK | {"learning_rate": 0.05}
    run = train(
        env_id, "100k", out=tmp_path, algo="td", hyperparameters=chosen, validation_games=2000
    )
    optimum = solve(env_id).value
    assert run.about["result"]["random"]["win_rate"] < optimum - 0.1
    for team in (run, f"lookahead@run={tmp_path}"):
        result = evaluate(env_id, team, 500, split="validation", regret=True)
        assert result.rows["regret"].mean() < 0.02


@pytest.mark.parametrize("mean_over_draws", [False, True])
def test_a_stopped_td_run_goes_on_as_if_it_had_not_stopped(tmp_path, mean_over_draws):
    chosen = QUICK | {"mean_over_draws": mean_over_draws, "n_steps": 2}
    given = {"id": FAIRY_MINI, "steps": 2400, "algo": "td", "hyperparameters": chosen}
    given["validation_games"] = 20
    whole = train(out=tmp_path / "whole", **given)
    train(out=tmp_path / "parts", callback=lambda v, _: v["self"].num_timesteps < 1400, **given)
    parts = train(out=tmp_path / "parts", resume=True, validation_games=20)
    assert parts.policy_file().read_bytes() == whole.policy_file().read_bytes()
    with pytest.raises(ValueError, match="not one for 3 players"):
        load(f"lookahead@run={whole.folder}", make_task(FAIRY_MINI, {"players": 3}))


def test_td_refuses_hidden_hands_before_it_makes_a_folder(tmp_path):
    with pytest.raises(ValueError, match="td needs an open-handed game"):
        train(HIDDEN, algo="td", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
