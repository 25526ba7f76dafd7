"""`coop_envs.jax_env` plays Gymnasium's games under `jit`, `lax.scan` and `vmap`."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pgx.experimental import auto_reset
from playing import (
    FAIRY,
    FAIRY_MINI,
    FROSTY,
    HIDDEN,
    LEADER,
    TASKS,
    TINY,
    dealt,
    each_game,
    each_task,
)

import coop_envs
from coop_envs.engine.dealer import Dealer


def keys(seeds):
    return jax.vmap(jax.random.key)(jnp.array(seeds))


def random_legal(key, state):
    return jax.random.categorical(key, jnp.where(state.legal_action_mask, 0, -jnp.inf))


def rollout(step, state, steps):
    """The actions of a scan over a batch, and the states after them, as NumPy arrays."""

    def play(state, key):
        action = random_legal(key, state)
        after = jax.vmap(step)(state, action)
        return after, (action, after)

    scan = jax.jit(lambda state: jax.lax.scan(play, state, jax.random.split(keys([0])[0], steps)))
    return jax.device_get(scan(state)[1])


def assert_same(first, second):
    assert jax.tree.all(jax.tree.map(np.array_equal, first, second))


@each_task([*TASKS, (TINY, {}), (FAIRY, {"observation_dtype": "int8"})])
def test_a_scan_over_a_batch_plays_the_games_of_gym_make(env_id, options):
    env, seeds, ended = coop_envs.jax_env(env_id, autoreset=True, **options), [0, 5, 2**31 - 1], 0
    actions, states = rollout(env.step, jax.vmap(env.init)(keys(seeds)), 200)
    for column, seed in enumerate(seeds):
        plain = dealt(env_id, seed, on_illegal="raise", **options)
        for at in ((step, column) for step in range(len(actions))):
            observation, reward, terminated, _, info = plain.step(actions[at])
            assert states.rewards[at].tolist() == [np.float32(reward)] * env.num_players
            assert (states.terminated[at], states.truncated[at]) == (terminated, False)
            assert (states.score[at], states.is_success[at]) == (info["score"], info["is_success"])
            if terminated:
                (observation, info), ended = plain.reset(), ended + 1
            assert np.array_equal(states.observation[at], observation)
            assert np.array_equal(states.legal_action_mask[at], info["action_mask"])
            assert states.current_player[at] == info["seat"]
    assert ended


@each_game
def test_one_game_needs_no_jit_and_stays_finished(env_id):
    env, plain = pickle.loads(pickle.dumps(coop_envs.jax_env(env_id))), dealt(env_id, 3)
    state = env.init(jax.random.PRNGKey(3))
    assert state.observation.shape == env.observation_shape and not state.rewards.any()
    while not state.terminated:
        assert np.array_equal(env.observe(state), state.observation)
        for seat in range(env.num_players):
            assert np.array_equal(env.observe(state, seat), plain.observe(seat))
            assert np.array_equal(env.observe(state, seat, reveal=True), plain.state(seat))
        action = int(state.legal_action_mask.argmax())
        state, terminated = env.step(state, action), plain.step(action)[2]
        assert state.terminated == terminated
    assert_same(env.step(state, 1, jax.random.key(1)), state.replace(rewards=0 * state.rewards))


def test_a_step_leaves_the_state_before_it_as_it_was():
    env = coop_envs.jax_env(FROSTY)
    state = env.init(jax.random.key(0))
    before = np.array(state.row)

    def branch(state):
        return env.step(state, 72), state, env.step(state, 72)

    for first, kept, second in (branch(state), jax.jit(branch)(state)):
        assert_same(first, second)
        assert np.array_equal(kept.row, before) and not np.array_equal(first.row, before)


def test_nested_vmaps_make_one_native_call(monkeypatch):
    env, sizes, play = coop_envs.jax_env(FROSTY), [], Dealer.step_and_show
    monkeypatch.setattr(
        Dealer, "step_and_show", lambda *given: sizes.append(len(given[1])) or play(*given)
    )
    states = jax.vmap(env.init)(keys(range(5)))
    actions = jnp.argsort(~states.legal_action_mask, axis=1)[:, :3]
    children = jax.jit(jax.vmap(jax.vmap(env.step, (None, 0))))(states, actions)
    assert children.observation.shape == (5, 3, *env.observation_shape)
    jax.block_until_ready(children)
    assert sizes == [15]
    alone = env.step(env.init(jax.random.key(4)), actions[4, 2])
    assert_same(jax.tree.map(lambda part: part[4, 2], children), alone)
    seats = jnp.array([0, 1, 1, 0, 1])
    expected = [dealt(FROSTY, seed).observe(int(seat)) for seed, seat in enumerate(seats)]
    assert np.array_equal(jax.vmap(env.observe)(states, seats), expected)


@pytest.mark.parametrize("env_id", [FROSTY, HIDDEN, LEADER, FAIRY])
def test_with_a_key_the_step_does_not_depend_on_the_real_future(env_id):
    env, rules = coop_envs.jax_env(env_id), coop_envs.functional(env_id)
    state = env.init(jax.random.key(2))
    twin = state.replace(row=jnp.array(rules.resample(state.row[None], [9])[0]))
    action = int(np.flatnonzero(state.legal_action_mask)[-1])
    real, other = (env.step(one, action).row[None] for one in (state, twin))
    assert rules.to_positions(real) != rules.to_positions(other)
    plain = dealt(env_id, 2)
    plain.resample(7)
    plain.step(action)
    for one in (state, twin):
        imagined = env.step(one, action, jax.random.key(7))
        assert rules.to_positions(imagined.row[None]) == [plain.get_state()]


def test_pgxs_own_wrapper_works():
    env = coop_envs.jax_env(FAIRY_MINI)
    step, key = auto_reset(env.step, env.init), jax.random.key(0)
    _, states = rollout(lambda *given: step(*given, key), jax.vmap(env.init)(keys([1, 2])), 60)
    assert (states.terminated.sum(0) > 1).all() and not states.terminated.all(0).any()


def test_the_path_for_other_devices_gives_the_same(monkeypatch):
    def play():
        env = coop_envs.jax_env(FAIRY, autoreset=True)
        return rollout(env.step, jax.vmap(env.init)(keys([1, 2])), 60)

    usual = play()
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *given, cpu, default: default(*given))
    assert_same(play(), usual)


def test_it_works_with_64_bit_numbers():
    env = coop_envs.jax_env(FAIRY, autoreset=True)
    plain = dealt(FAIRY, 2**40)
    with jax.enable_x64():
        actions, states = rollout(env.step, jax.vmap(env.init)(keys([2**40])), 1)
    assert np.array_equal(states.observation[0, 0], plain.step(actions[0, 0])[0])


def test_bad_input_is_refused_by_name():
    env = coop_envs.jax_env(FROSTY, on_illegal="raise")
    state, batch = env.init(jax.random.key(0)), jax.vmap(env.init)(keys([0, 1]))
    expert = coop_envs.jax_env(FROSTY, goal=7).init(jax.random.key(0))
    for call, message in [
        (lambda: env.init(keys([0, 1])), "use jax.vmap"),
        (lambda: env.step(batch, 0), "use jax.vmap"),
        (lambda: env.step(state.observation, 0), "must come from init or step"),
        (lambda: env.step(state, 0.5), "action must be one whole number"),
        (lambda: env.step(state, 73), "outside the action space"),
        (lambda: env.step(state, 60), "is illegal here"),
        (lambda: env.step(expert, 72), "under these options"),
        (lambda: env.step(state.replace(row=state.row.at[1].set(9)), 72), "checksum is wrong"),
        (lambda: env.observe(state, 2), "player_id must be"),
    ]:
        with pytest.raises((TypeError, ValueError, jax.errors.JaxRuntimeError), match=message):
            jax.block_until_ready(call())
    assert not env.step(state, 72).terminated
