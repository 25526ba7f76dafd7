"""An agent whose words are numbered anew in each match."""

import gymnasium as gym
import numpy as np
import pytest
from playing import FAIRY, LEADER, SILENT

from coop_agents import evaluate, load
from coop_envs import Context, SeatVectorEnv

SHUFFLED = "scripted@words=shuffled"


@pytest.mark.parametrize("spec", ["scripted", "pretrained"])
def test_it_still_understands_itself(spec):
    plain, shuffled = (evaluate(LEADER, s, 100) for s in (spec, f"{spec}@Words=Shuffled"))
    assert (plain.rows == shuffled.rows).all()


def test_nobody_else_understands_it_even_if_shuffled_too():
    assert evaluate(LEADER, "scripted", 300).mean_score > 4.5
    assert evaluate(LEADER, [SHUFFLED, "scripted"], 300).mean_score < 2.5
    other = "planner@budget=1@words=shuffled"  # it keeps to the same code
    assert evaluate(LEADER, [SHUFFLED, other], 300).mean_score < 2.5


def test_the_numbering_lasts_for_a_match_and_is_uniform_over_matches():
    env, policy = gym.make(LEADER), load(SHUFFLED, LEADER)
    observation, info = env.reset(seed=0)
    while not env.unwrapped.action_name(info["action_mask"].argmax()).startswith("say"):
        observation, *_, info = env.step(info["action_mask"].argmax())
    rows = np.arange(1200)
    seen = np.tile(observation, (len(rows), 1)), np.tile(info["action_mask"], (len(rows), 1))

    def said(round):
        games, zeros = rows + round * len(rows), 0 * rows
        return policy(*seen, Context(games, zeros, zeros == 0, games, rows, zeros + round))

    assert (said(0) == said(1)).all()
    assert np.unique(said(0), return_counts=True)[1] == pytest.approx([200] * 6, abs=50)


def test_results_do_not_depend_on_batching():
    small, large = (
        evaluate(LEADER, [SHUFFLED, "scripted"], 20, match=2, batch_size=size) for size in (3, 20)
    )
    assert (small.rows == large.rows).all()


def test_a_pool_plays_in_one_call_as_its_members_would():
    def observations(pooled):
        pool = [load(spec, LEADER) for spec in ["pretrained@words=shuffled"] * 2]
        pool[1].salt += np.uint64(1)
        assert pool[0].pool_key == pool[1].pool_key is not None
        for policy in pool:
            policy.pool_key = policy.pool_key if pooled else None
        envs = SeatVectorEnv(gym.make_vec(LEADER, 16), pool, match=2)
        envs.reset(seed=0)
        return np.array([envs.step(envs.action_masks().argmax(1))[0] for _ in range(60)])

    assert (observations(True) == observations(False)).all()


def test_a_stranger_stays_held_out():
    assert load("stranger@n=0@words=shuffled", LEADER).origin.is_held_out


@pytest.mark.parametrize(
    ("spec", "env_id", "cause"),
    [
        (SHUFFLED, FAIRY, "unknown setting 'words'"),
        (SHUFFLED, SILENT, "with words=0 there is nothing to shuffle"),
        ("scripted@words=shuffle", LEADER, "words must be one of 'shuffled', not 'shuffle'"),
        ("scripted@word=shuffled", LEADER, "did you mean 'words'"),
    ],
)
def test_what_would_shuffle_nothing_is_refused(spec, env_id, cause):
    with pytest.raises(ValueError, match=cause):
        load(spec, env_id)


@pytest.mark.parametrize("spec", [SHUFFLED, "pretrained@sample=true"])
@pytest.mark.parametrize("fields", [(7, 0, True, 3), ([7], [0], [True], [3])])
def test_one_observation_is_played_as_a_batch_of_one(spec, fields):
    env, policy = gym.make(LEADER).unwrapped, load(spec, LEADER)
    observation, _ = env.reset(seed=0)
    for _ in range(6):
        mask = env.action_masks()
        (expected,) = policy(observation[None], mask[None], Context([7], [0], [True], [3]))
        assert policy(observation, mask, Context(*fields)) == expected
        observation = env.step(expected)[0]
