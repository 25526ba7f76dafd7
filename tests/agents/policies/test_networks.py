"""Trained networks as partners: in pools, in matches, in several envs, and under other options."""

import gymnasium as gym
import numpy as np
import pytest
from playing import FAIRY, IDS, run_python

from coop_agents import evaluate
from coop_agents.policies import layers, memories
from coop_agents.policies.feedforward import Network
from coop_agents.policies.network import load_policy, save_policy
from coop_agents.policies.recurrent import Recurrent
from coop_envs import Context, SeatEnv, SeatVectorEnv
from coop_envs.core.task import make_task

TASK = make_task(FAIRY, {})


def drawn(seed, **shapes):
    rng = np.random.default_rng(seed)
    return {name: rng.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}


def layer(name, outputs, inputs):
    return {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}


def feedforward(seed, **arguments):
    shapes = layer("actor.0", 8 + seed, 80) | layer("actor.1", 49, 8 + seed)
    return Network(TASK, drawn(seed, **shapes), **arguments)


def recurrent(seed=0, **arguments):
    """Its memory sways most of its choices."""
    gru = {"memory.weight_ih": (24, 4), "memory.weight_hh": (24, 8), "memory.last_action": (50, 4)}
    gru |= {"memory.bias_ih": (24,), "memory.bias_hh": (24,)}
    weights = drawn(seed, **layer("encoder.0", 4, 80), **gru, **layer("head.0", 49, 12))
    weights["encoder.0.weight"] /= 10
    return Recurrent(TASK, weights, **arguments)


def alone(policy):
    return lambda observations, masks, context: policy(observations, masks, context)


def seen_among(pool):
    envs, seen = SeatVectorEnv(gym.make_vec(FAIRY, 30), pool, match=2), []
    envs.reset(seed=0)
    for _ in range(50):
        seen.append(envs.step(envs.action_masks().argmax(1))[0])
    return np.array(seen)


@pytest.mark.parametrize(
    ("make", "arguments"),
    [
        (feedforward, {}),
        (feedforward, {"sample": True}),
        (recurrent, {}),
        (recurrent, {"match": 2}),
    ],
)
def test_a_pool_is_one_call_and_plays_as_its_members_do_alone(make, arguments, monkeypatch):
    expected = seen_among([alone(make(seed, **arguments)) for seed in range(5)])
    pool = [make(seed, **arguments) for seed in range(5)]
    monkeypatch.setattr(type(pool[0]), "__call__", lambda *_, context: pytest.fail("it was alone"))
    assert (seen_among(pool) == expected).all()


def test_a_lead_that_single_precision_loses_still_decides():
    weight, bias = np.zeros((49, 80), np.float32), np.full(49, 1000, np.float32)
    weight[7, 0] = 1e-6
    policy = Network(TASK, {"actor.0.weight": weight, "actor.0.bias": bias})
    assert policy(np.ones((1, 80), np.float32), np.ones((1, 49), bool)) == 7


def in_half_precision(policy):
    weights = {name: np.float32(np.float16(array)) for name, array in policy.weights.items()}
    return type(policy)(TASK, weights)


@pytest.mark.parametrize("make", [feedforward, recurrent])
def test_weights_that_fit_half_precision_take_half_the_room_and_play_the_same(make, monkeypatch):
    pool = [in_half_precision(make(seed)) for seed in range(3)]
    sizes = [own[0].pooled(own)._networks.numbers.itemsize for own in (pool, [*pool, make(3)])]
    seen = seen_among(pool)
    monkeypatch.setattr(layers, "_fits_half", lambda numbers: False)
    assert sizes == [2, 4] and np.array_equal(seen, seen_among(pool))


def test_every_finite_half_is_read_exactly_on_a_processor_that_has_no_instruction_for_it():
    code = """
import numba, numpy as np
from coop_agents.policies.layers import add_row
halves, sums = np.arange(2**16, dtype=np.uint16), np.zeros(2**16)
numba.njit(lambda *given: add_row(*given))(sums, halves, 0, len(sums))
finite = np.isfinite(halves.view(np.float16))
assert np.array_equal(sums[finite], halves.view(np.float16)[finite])
"""
    run_python("-c", code, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")


def actions_in_matches(policy, **arguments):
    """By match and round, as lists."""
    calls = {}

    def watched(observations, masks, context):
        actions = policy(observations, masks, context)
        for match, round, action in zip(context.match, context.round, actions, strict=True):
            calls.setdefault((match, round), []).append(action)
        return actions

    evaluate(FAIRY, watched, 10, match=2, **arguments)
    matches = sorted({match for match, _ in calls})
    return [[calls[match, round] for match in matches] for round in range(2)]


def test_only_a_network_that_trained_in_matches_remembers_the_round_before():
    def afresh(observations, masks, context, policy=recurrent(match=2)):  # noqa: B008
        return policy(observations, masks, Context(*context[:4]))

    first, second = actions_in_matches(recurrent(match=2))
    usual = actions_in_matches(recurrent())
    assert usual == actions_in_matches(afresh)
    assert first == usual[0] and second != usual[1]


def test_no_memory_crosses_from_one_match_or_evaluation_to_another():
    policy = recurrent(match=2)
    played = [actions_in_matches(policy, batch_size=size) for size in (10, 3, 1)]
    assert played[0] == played[1] == played[2]


def test_one_policy_in_eight_seat_envs_plays_as_eight_do():
    def seen(partners):
        envs = [SeatEnv(gym.make(FAIRY), 0, [partner]) for partner in partners]
        steps = [[env.reset(seed=seed)] for seed, env in enumerate(envs)]
        for _ in range(30):
            for env, own in zip(envs, steps, strict=True):
                observation, _, over, _, info = env.step(own[-1][1]["action_mask"].argmax())
                own.append(env.reset() if over else (observation, info))
        return [[observation.tolist() for observation, _ in own] for own in steps]

    assert seen([recurrent()] * 8) == seen([recurrent() for _ in range(8)])


def test_large_memories_are_kept_by_the_byte(monkeypatch):
    monkeypatch.setattr(memories, "_ALWAYS_KEPT_BYTES", 10 * 8000)
    monkeypatch.setattr(memories, "_IDLE_CALLS", 2)
    store = memories.Memories(1000)
    for game in range(500):
        memories.recalled([store], Context(*np.array([[game], [0], [1], [0]])), by_match=False)
    assert len(store.kept) < 30 and len(store.of_games(np.arange(490, 500))[0]) == 10


@pytest.mark.parametrize("make", [feedforward, recurrent])
def test_under_other_options_its_result_says_what_it_was_trained_with(make):
    policy = make(0)
    policy.name = "mine"
    moved = policy.for_task(make_task(FAIRY, {"players": 4}))
    (there,), (back,) = (evaluate(FAIRY, moved, 2, players=n).summary()["played"] for n in (3, 2))
    assert there == back | {"trained_with": {"players": 2}}
    assert back["name"] == "mine" and "trained_with" not in back
    assert policy.task is TASK and not policy.origin.trained_with


@pytest.mark.parametrize("env_id", IDS)
def test_seat_0_begins_every_game(env_id):
    assert not gym.make_vec(env_id, 20).reset(seed=0)[1]["seat"].any()


def test_a_memory_that_trained_without_forced_steps_takes_none_in(tmp_path):
    def games(policy, **options):
        return evaluate(FAIRY, policy, 200, **options).rows[["won", "score"]].tolist()

    skipping = make_task(FAIRY, {"skip_forced": True})
    for task in (skipping, TASK):
        save_policy(tmp_path / f"{task.skip_forced}", Recurrent(task, recurrent().weights), 0)
    policy = load_policy(tmp_path / "True.safetensors", TASK, "skipping")
    assert games(policy) == games(policy, skip_forced=True) != games(recurrent())
    other = load_policy(tmp_path / "False.safetensors", skipping, "seeing")
    assert other.origin.trained_with == {"skip_forced": False}
