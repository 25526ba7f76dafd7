"""`rmappo` and its policies: a memory for each seat of each game, and for nothing else."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from playing import FAIRY, LEADER, SILENT
from training_runs import brief, few_games, new_learner, outcome, stop_at  # noqa: F401

from coop_agents import evaluate, load, train
from coop_agents.learners.plan import make_plan
from coop_agents.policies import memories
from coop_agents.policies.recurrent import LAST_ACTION
from coop_envs import Context, SeatEnv


@pytest.fixture(scope="module")
def new_policy():
    """Untrained, with weights so large that its memory sways most of its choices."""
    learner = new_learner("rmappo", FAIRY, {"recalls_action": True}, players=3)
    for name in ("memory.weight_hh", "head.0.weight", "head.1.weight"):
        learner.weights.stacks[name].data.normal_(generator=torch.Generator().manual_seed(0))
    return lambda: learner.policies()[0]


def context_of(game, seat, first):
    return Context(*(np.array([value]) for value in (game, seat, first, 0)))


def test_a_seat_plays_as_if_no_other_seat_or_game_had_used_the_policy(new_policy):
    steps = evaluate(
        FAIRY, new_policy(), 12, split="validation", record=True, batch_size=5, players=3
    )
    steps, swayed = steps.trajectories, 0
    for game, seat in np.ndindex(12, 3):
        alone, forgetful = new_policy(), new_policy()
        for number, row in enumerate(
            np.flatnonzero((steps["game"] == game) & (steps["seat"] == seat))
        ):
            seen = steps["observations"][row], steps["action_masks"][row]
            assert alone(*seen, context_of(0, 0, number == 0)) == steps["actions"][row]
            swayed += forgetful(*seen, context_of(0, 0, True)) != steps["actions"][row]
    assert swayed > 10


def test_results_depend_neither_on_batching_nor_on_earlier_games(new_policy):
    policy = new_policy()
    results = [evaluate(FAIRY, policy, 60, batch_size=size, players=3).rows for size in (60, 7, 1)]
    assert results[0].tolist() == results[1].tolist() == results[2].tolist()


def test_old_memories_are_dropped_and_no_game_notices(new_policy, monkeypatch):
    expected = evaluate(FAIRY, new_policy(), 600, batch_size=20, players=3).rows
    monkeypatch.setattr(memories, "_ALWAYS_KEPT", 10)
    monkeypatch.setattr(memories, "_IDLE_CALLS", 30)
    policy = new_policy()
    assert evaluate(FAIRY, policy, 600, batch_size=20, players=3).rows.tolist() == expected.tolist()
    assert len(policy.memories.kept) < 600


def test_by_default_it_recalls_its_action_where_there_are_words(tmp_path):
    def recalls(env_id, **arguments):
        return make_plan(env_id, algo="rmappo", **arguments).hyperparameters.recalls_action

    assert recalls(LEADER) is recalls(SILENT, options={"words": 2}) is True
    assert recalls(SILENT) is recalls(FAIRY) is recalls(LEADER, options={"words": 0}) is False
    assert (
        "memory.last_action" in load(brief(tmp_path / "a", "rmappo", LEADER, 500), LEADER).weights
    )
    earlier = brief(
        tmp_path / "b", "rmappo", LEADER, 500, hyperparameters={"recalls_action": False}
    )
    assert recalls(LEADER, saved=earlier) is False
    assert recalls(LEADER, init=earlier) is recalls(SILENT, init=tmp_path / "a") is True


def test_a_start_that_recalled_no_action_first_plays_as_it_did_and_then_learns_to(tmp_path):
    old = brief(tmp_path / "a", "rmappo", LEADER, 500, hyperparameters={"recalls_action": False})
    new = brief(tmp_path / "b", "rmappo", LEADER, 500, init=old)
    first = f"{new.folder}@step=0"
    assert evaluate(LEADER, first, 20).rows.tolist() == evaluate(LEADER, old, 20).rows.tolist()
    tables = [load(spec, LEADER).weights[LAST_ACTION] for spec in (first, new)]
    assert [table.any() for table in tables] == [False, True]


def test_it_says_what_it_needs(new_policy):
    env = gym.make(FAIRY, players=3)
    seen = env.reset(seed=0)[0], env.unwrapped.action_masks()
    with pytest.raises(
        ValueError, match=r"pass context=coop_envs\.Context\(game, seat, first, seed"
    ):
        new_policy()(*seen)
    with pytest.raises(ValueError, match="no memory of seat 1 in game 4"):
        new_policy()(*seen, context_of(4, 1, False))


def test_a_run_among_partners_with_memories_resumes_to_the_same_weights(tmp_path):
    settings = {"players": 3, "hyperparameters": {"recalls_action": True}}
    partner = brief(tmp_path / "partner", "rmappo", steps=500, **settings)
    settings["partners"] = [f"{partner.folder}@step=all@sample=true"]
    whole = brief(tmp_path / "whole", "rmappo", **settings)
    brief(tmp_path / "cut", "rmappo", callback=stop_at(1300), **settings)
    assert outcome(train(out=tmp_path / "cut", resume=True)) == outcome(whole)
    assert len(whole.about["result"]["with_partners"]) == 2


def test_it_is_a_partner_in_a_seat_env_game_after_game(tmp_path):
    partner = load(brief(tmp_path, "rmappo", steps=500), FAIRY)
    env, scores = SeatEnv(gym.make(FAIRY), 0, [partner]), []
    for _ in range(2):
        (_, info), over, played = env.reset(seed=3), False, []
        while not over:
            observation, _, over, _, info = env.step(info["action_mask"].argmax())
            played.append(observation.tolist())
        scores.append(played)
    assert scores[0] == scores[1] and len(scores[0]) > 2


def test_a_memory_that_misses_the_forced_steps_of_its_training_says_so(new_policy):
    (played,) = evaluate(FAIRY, new_policy(), 2, players=3, skip_forced=True).played
    assert played["trained_with"] == {"skip_forced": False}
