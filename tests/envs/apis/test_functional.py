"""`coop_envs.functional` plays Gymnasium's games, changes no argument, and takes only states."""

import pickle

import numpy as np
import pytest
from playing import (
    FAIRY,
    FROSTY,
    FROSTY_POSITION,
    HIDDEN,
    INFO_KEYS,
    TESTS,
    at_position,
    dealt,
    each_game,
    each_task,
    random_actions,
    run_python,
)

import coop_envs

SEEDS = [0, 7, 2**63 + 1, 2**70]


def played(rules, steps, games=32):
    states, rng = rules.reset(range(games)), np.random.default_rng(0)
    for _ in range(steps):
        states, _ = rules.step(states, random_actions(rules.action_masks(states), rng))
    return states


def assert_shows(rules, states, row, env, info):
    assert np.array_equal(rules.observe(states)[row], env.observe(info["seat"]))
    assert np.array_equal(rules.action_masks(states)[row], env.action_masks())
    assert np.array_equal(rules.state(states, "actor")[row], env.state("actor"))
    for seat in range(rules.num_players):
        assert np.array_equal(rules.observe(states, seat)[row], env.observe(seat))
        assert np.array_equal(rules.state(states, seat)[row], env.state(seat))
    ours = rules.info(states)
    assert set(ours) == INFO_KEYS | {"terminated"}
    assert all(np.array_equal(ours[key][row], info[key]) for key in INFO_KEYS)


@each_task()
def test_it_plays_the_games_of_gym_make(env_id, options):
    rules, rng = coop_envs.functional(env_id, **options), np.random.default_rng(0)
    envs = [dealt(env_id, **options) for _ in SEEDS]
    infos = [env.reset(seed=seed)[1] for env, seed in zip(envs, SEEDS, strict=True)]
    states, over = rules.reset(SEEDS), np.zeros(len(SEEDS), bool)
    while not over.all():
        row = rng.integers(len(SEEDS))
        assert_shows(rules, states, row, envs[row], infos[row])
        actions = random_actions(rules.action_masks(states), rng)
        states, rewards = rules.step(states, actions)
        for row in np.flatnonzero(~over):
            _, reward, over[row], _, infos[row] = envs[row].step(actions[row])
            assert rewards[row] == reward
        assert np.array_equal(rules.info(states)["terminated"], over)
    assert rules.to_positions(states) == [env.get_state() for env in envs]


@each_task()
def test_resampling_equals_the_envs(env_id, options):
    rules, env = coop_envs.functional(env_id, **options), dealt(env_id, 3, **options)
    states = rules.resample(rules.reset([3, 3]), np.array([5, 6]))
    env.resample(5)
    first, second = rules.to_positions(states)
    assert first == env.get_state() != second


def test_observations_can_be_whole_numbers():
    plain, small = (coop_envs.functional(FAIRY, observation_dtype=d) for d in ("float32", "int8"))
    states = played(plain, 9)
    numbers = small.observe(states)
    assert numbers.dtype == np.int8
    assert np.array_equal(numbers * small.observation_scale, plain.observe(states))


@each_game
def test_no_call_changes_its_arguments(env_id):
    rules = coop_envs.functional(env_id)
    states, seeds = played(rules, 2), np.arange(32)
    actions = rules.action_masks(states).argmax(1)
    before = [array.copy() for array in (states, actions, seeds)]
    results = [rules.reset(seeds), rules.resample(states, seeds), *rules.step(states, actions)]
    results += [rules.observe(states), rules.action_masks(states), *rules.info(states).values()]
    assert all(map(np.array_equal, before, (states, actions, seeds)))
    assert not any(np.shares_memory(result, states) for result in results)


@each_game
@pytest.mark.filterwarnings("error")
def test_a_finished_game_stays_as_it_is_and_pays_nothing(env_id):
    rules = coop_envs.functional(env_id, reward="shaped", on_illegal="raise")
    ends = played(rules, 150)
    assert rules.info(ends)["terminated"].all()
    after, rewards = rules.step(ends, np.arange(32) % rules.num_actions)
    assert np.array_equal(after, ends) and not rewards.any()
    assert np.array_equal(rules.resample(ends, range(32)), ends)


def test_a_large_batch_steps_as_its_rows_do_and_names_the_row_that_it_refuses():
    rules = coop_envs.functional(FAIRY, on_illegal="raise")
    states = played(rules, 20, games=150)
    actions = random_actions(rules.action_masks(states), np.random.default_rng(1))
    alone = [rules.step(states[[row]], actions[[row]]) for row in range(150)]
    for together, parts in zip(rules.step(states, actions), zip(*alone, strict=True), strict=True):
        assert np.array_equal(together, np.concatenate(parts))
    states[140, 20] ^= 1
    with pytest.raises(ValueError, match="row 140 of states was changed"):
        rules.step(states, actions)
    actions[70] = 99
    with pytest.raises(ValueError, match="row 70: action 99"):
        rules.step(states, actions)


def test_states_can_be_indexed_joined_and_stored(tmp_path):
    rules = coop_envs.functional(FROSTY)
    states = played(rules, 5)
    seen = rules.observe(states)
    np.save(tmp_path / "states.npy", states)
    unaligned = np.frombuffer(b"?" + states.tobytes(), np.uint8, offset=1).reshape(states.shape)
    for form, rows in [
        (states[[3, 3, 0]], [3, 3, 0]),
        (states[::-3], slice(None, None, -3)),
        (states[:0], slice(0)),
        (np.broadcast_to(states[4], (2, states.shape[1])), [4, 4]),
        (np.asfortranarray(states), slice(None)),
        (np.load(tmp_path / "states.npy", mmap_mode="r"), slice(None)),
        (unaligned, slice(None)),
        (list(states), slice(None)),
    ]:
        assert np.array_equal(pickle.loads(pickle.dumps(rules)).observe(form), seen[rows])
    assert rules.step(rules.reset([]), [])[0].shape == states[:0].shape


def test_positions_go_in_and_out():
    rules, env = coop_envs.functional(FROSTY), at_position(FROSTY, FROSTY_POSITION)
    states = rules.from_positions([FROSTY_POSITION, env.get_state()])
    assert rules.to_positions(states) == [env.get_state()] * 2
    with pytest.raises(ValueError, match=r"row 1: .*'parade' is missing"):
        rules.from_positions([FROSTY_POSITION, {}])


def test_an_illegal_action_loses_or_raises(first_illegal_action):
    states = coop_envs.functional(FROSTY).reset([0, 0])
    with pytest.raises(ValueError, match=r"row 1: action 60 .* is illegal"):
        coop_envs.functional(FROSTY, on_illegal="raise").step(states, [72, 60])
    rules = coop_envs.functional(FROSTY)
    with pytest.warns(UserWarning, match="illegal action"):
        info = rules.info(rules.step(states, [72, 60])[0])
    assert info["illegal_action"].tolist() == info["terminated"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rules, states: rules.reset(3), "a seed for each game"),
        (lambda rules, states: rules.reset([1, -1]), "seed must be a whole number"),
        (lambda rules, states: rules.reset(np.array([-1])), "seed must be a whole number"),
        (lambda rules, states: rules.reset([0.5]), "seed must be a whole number"),
        (lambda rules, states: rules.reset(range(10**13)), "MiB of memory"),
        (lambda rules, states: rules.resample(states, [1]), "must have 2 entries"),
        (lambda rules, states: rules.step(states, [0]), r"shape \(2,\)"),
        (lambda rules, states: rules.step(states, [72, -1]), "row 1: .* outside the action space"),
        (lambda rules, states: rules.step(states, [73, 0]), "row 0: .* outside the action space"),
        (lambda rules, states: rules.observe(states, 2), "seat must be"),
        (lambda rules, states: rules.state(states, "all"), "seat must be"),
        (lambda rules, states: rules.observe(states[0]), r"pass states\[\[row\]\]"),
        (lambda rules, states: rules.observe(states.astype(float)), "are a uint8 array"),
        (lambda rules, states: rules.observe(states[:, :-8]), "are a uint8 array"),
        (lambda rules, states: rules.observe(None), "are a uint8 array"),
        (lambda rules, states: rules.observe([states[0], states[1, 1:]]), "must be one array"),
        (lambda rules, states: rules.observe(0 * states), "row 0 of states is not a state of"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    rules = coop_envs.functional(FROSTY)
    with pytest.raises((TypeError, ValueError), match=message):
        call(rules, rules.reset([0, 1]))


def test_states_of_other_rules_or_formats_are_refused():
    rules = coop_envs.functional(FROSTY)
    for other in ({"goal": 7}, {"players": 3}, {"hidden_hands": True}):
        mixed = np.concatenate([rules.reset([0]), coop_envs.functional(FROSTY, **other).reset([0])])
        with pytest.raises(ValueError, match=r"row 1 .* FrostyParade under these options"):
            rules.info(mixed)
    same_rules = coop_envs.functional(HIDDEN, hidden_hands=False, difficulty="hard", reward="win")
    assert np.array_equal(same_rules.reset([0]), rules.reset([0]))
    newer = rules.reset([0])
    newer[0, -16] = 9
    with pytest.raises(ValueError, match="has format 9"):
        rules.info(newer)


@each_game
def test_every_changed_bit_is_noticed(env_id):
    rules = coop_envs.functional(env_id)
    state = played(rules, 3, games=1)
    for bit in range(8 * state.size):
        changed = state.copy()
        changed[0, bit // 8] ^= 1 << bit % 8
        with pytest.raises(ValueError, match="row 0 of states"):
            rules.action_masks(changed)


MUTATIONS = """
import numpy as np, coop_envs

rules, rng = coop_envs.functional("FairyGarden-v0"), np.random.default_rng(0)
states = rules.reset(range(8))
width, refused = states.shape[1], 0
for trial in range(3000):
    actions = rules.action_masks(states).argmax(1)
    changed, places = states.copy(), rng.integers(width, size=rng.integers(1, 9))
    if trial % 4 == 0:
        changed[3, places] = rng.integers(256, size=len(places))
    elif trial % 4 == 1:
        changed[3, places] = changed[3, rng.permutation(places)]
    elif trial % 4 == 2:
        changed[3, places[0] :] = states[4, places[0] :]
    else:
        changed[3] = np.roll(changed[3], 8 * places[0])
    is_state = any(np.array_equal(changed[3], state) for state in states)
    try:
        rules.step(changed, actions)
        assert is_state, trial
    except ValueError as error:
        assert not is_state and "row 3 of states" in str(error), trial
        refused += 1
    states = rules.step(states, actions)[0] if trial % 50 else rules.reset(range(trial, trial + 8))
print(refused)
"""


@pytest.mark.slow  # it compiles its own kernels
def test_mutated_states_reach_no_kernel_under_bounds_checks():
    assert int(run_python("-c", MUTATIONS, NUMBA_BOUNDSCHECK="1").stdout) > 2000


def test_stored_states_still_open():
    with np.load(TESTS / "stored" / "functional-states.npz") as stored:
        for env_id in (FROSTY, "FrostyParadeLeader-v0", FAIRY):
            rules = coop_envs.functional(env_id)
            assert np.array_equal(rules.observe(stored[env_id]), stored[f"{env_id} observations"])
