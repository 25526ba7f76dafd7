"""`coop_envs.jax_env` plays Gymnasium's games under `jit`, `lax.scan` and `vmap`."""

import pickle
import sys
from collections import Counter
from typing import Literal
from xml.etree import ElementTree

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pgx
import pytest
from flax import serialization
from pgx.experimental import act_randomly, auto_reset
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

import coop_agents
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
def test_resample_is_that_of_the_other_apis(env_id):
    env, plain = coop_envs.jax_env(env_id), dealt(env_id, 2)
    imagined = env.resample(env.init(env.key(2)), env.key(7))
    plain.resample(7)
    assert coop_envs.functional(env_id).to_positions(imagined.row[None]) == [plain.get_state()]


@pytest.mark.parametrize(
    ("env_id", "options"), [(HIDDEN, {}), (LEADER, {"shuffle_words": True}), (FAIRY, {})]
)
def test_a_key_deals_afresh_what_no_seat_has_seen_and_nothing_else(env_id, options):
    env, rules = coop_envs.jax_env(env_id, **options), coop_envs.functional(env_id, **options)
    step, state, futures = jax.jit(env.step), env.init(env.key(2)), set()
    for number in range(12):
        action = random_legal(env.key(number), state)
        after = step(state, action, env.key(number))
        before, now, other = rules.to_positions(
            [state.row, after.row, step(state, action, env.key(99)).row]
        )
        futures.add(all(now.get(pile) == other.get(pile) for pile in ("deck", "decks")))
        for was, held in zip(before["hands"], now["hands"], strict=True):
            assert (
                action == 72 or (Counter(was) - Counter(held)).total() <= 3 * (env_id == FAIRY) + 1
            )
        assert now.get("numberings") == before.get("numberings")
        assert env_id == FAIRY or now["tiles"][0] == before["tiles"][0]
        state = after
    assert False in futures


@pytest.mark.parametrize("env_id", [FROSTY, FAIRY])
def test_with_a_key_the_step_does_not_depend_on_the_order_of_the_piles(env_id):
    env, rules = coop_envs.jax_env(env_id), coop_envs.functional(env_id)
    state = env.init(env.key(2))
    twins = state, env.resample(state, env.key(9))
    action = int(np.flatnonzero(state.legal_action_mask)[-1])
    for key, are_alike in [(None, False), (env.key(7), True)]:
        one, other = rules.to_positions([env.step(twin, action, key).row for twin in twins])
        assert (one == other) == are_alike


def test_a_team_wins_as_often_with_keys_as_without():
    env, team = coop_envs.jax_env(LEADER), coop_agents.load("scripted", LEADER)
    step, state = jax.jit(jax.vmap(env.step)), jax.vmap(env.init)(env.key(range(200)))
    for number in range(200):
        actions = team(*jax.device_get((state.observation, state.legal_action_mask)))
        state = step(state, actions, jax.random.split(env.key(number), 200))
    assert state.terminated.all() and state.is_success.mean() > 0.7


@pytest.mark.parametrize("seed", [0, 2**32 + 5, np.uint64(2**64 - 1), 2**70])
def test_the_key_of_a_seed_deals_that_seeds_game(seed):
    env, rules = coop_envs.jax_env(FROSTY), coop_envs.functional(FROSTY)
    rows = [env.init(env.key(seed)).row, jax.vmap(env.init)(env.key([1, seed])).row[1]]
    assert rules.to_positions(rows) == [dealt(FROSTY, seed).get_state()] * 2


def cut_after(step, limit):
    def limited(state, action, key):
        after = step(state, action, key)
        return after.replace(truncated=after._step_count >= limit)

    return limited


@pytest.mark.parametrize("limit", [15, 999])
def test_under_pgxs_auto_reset_a_games_end_shows_its_score_and_outcome(limit):
    env = coop_envs.jax_env(FAIRY_MINI)
    wrapped = auto_reset(cut_after(env.step, limit), env.init)

    def step(state, action):
        key = jax.random.fold_in(env.key(0), state.row.astype(jnp.uint32).sum())
        return wrapped(state, action, key)

    _, states = rollout(step, jax.vmap(env.init)(env.key(range(32))), 200)
    totals = np.zeros(32)
    for index, ended in enumerate(states.terminated | states.truncated):
        totals += states.rewards[index, :, 0]
        assert np.array_equal(states.score[index], totals)
        assert np.array_equal(states.is_success[index], totals == 2)
        totals[ended] = 0
    assert states.is_success.sum() > 5 and states.truncated.any() == (limit == 15)


@pytest.mark.parametrize("autoreset", [False, True])
@pytest.mark.parametrize("action", [60, 73, -1, 256 + 72, np.uint32(2**32 - 1), np.int8(-128)])
def test_an_illegal_action_of_any_size_loses_and_the_state_says_so(action, autoreset):
    env = coop_envs.jax_env(FROSTY, autoreset)
    state = env.init(env.key(0))
    lost = env.step(state, action)
    assert lost.terminated and lost.illegal_action and not lost.is_success
    assert not env.step(state, 72).illegal_action


@pytest.mark.parametrize(
    ("mark", "autoreset"), [("truncated", False), ("truncated", True), ("terminated", False)]
)
def test_a_state_that_a_wrapper_has_ended_stays(mark, autoreset):
    env = coop_envs.jax_env(FROSTY, autoreset, reward="shaped", on_illegal="raise")
    state = env.step(env.init(env.key(0)), 72).replace(**{mark: jnp.bool_(True)})
    expected = state.replace(rewards=jnp.zeros(2))
    if mark == "terminated":
        expected = expected.replace(legal_action_mask=jnp.ones(73, bool))
    assert state.rewards.any()
    for action, key in [(72, None), (72, env.key(1)), (-5, None)]:
        assert_same(env.step(state, action, key), expected)


@pytest.mark.parametrize("use_key", [False, True])
@pytest.mark.parametrize("env_id", [LEADER, FAIRY_MINI])
def test_pgxs_own_test_passes(env_id, use_key, monkeypatch):
    module, env = sys.modules["pgx._src.api_test"], coop_envs.jax_env(env_id)
    monkeypatch.setattr(module, "EnvId", Literal[env_id])  # it knows only Pgx's own games
    monkeypatch.setattr(module, "act_randomly", pgx_random)
    pgx.api_test(env, 2, use_key)
    assert (env.id, env.version) == (env_id, "v0")


def pgx_random(key, mask):
    """Pgx's own samples along axis 1, which one game's mask does not have."""
    return act_randomly(key, jnp.atleast_2d(mask)).reshape(mask.shape[:-1])


def test_flax_saves_and_restores_a_batch_in_mid_game():
    env = coop_envs.jax_env(FROSTY)
    blank, first = (jax.vmap(env.init)(env.key(seeds)) for seeds in ([0, 0], [1, 2]))
    step, discards = jax.vmap(env.step), jnp.full(2, 72)
    saved = step(first, discards)
    data = serialization.to_bytes({"games": saved})
    restored = serialization.from_bytes({"games": blank}, data)["games"]
    assert_same(restored, saved)
    assert_same(step(restored, discards), step(saved, discards))


def test_a_batch_is_drawn_as_a_grid(tmp_path):
    env = coop_envs.jax_env(FAIRY_MINI, players=3)
    jax.vmap(env.init)(env.key(range(3))).save_svg(tmp_path / "three.svg", scale=0.5)
    one = ElementTree.fromstring(env.init(env.key(0)).to_svg(color_theme="dark"))
    assert ElementTree.parse(tmp_path / "three.svg").getroot().attrib == one.attrib


@pytest.mark.parametrize("autoreset", [False, True])
def test_it_works_under_strict_promotion(autoreset):
    env = coop_envs.jax_env(FAIRY, autoreset)
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        state = env.resample(env.init(env.key(0)), env.key(1))
        after = env.step(state, jnp.int8(0), env.key(2))
        assert np.array_equal(env.observe(after, 1), after.observation)
    assert_same(*(jax.tree.map(lambda part: str(jax.typeof(part)), one) for one in (state, after)))


def test_mctxs_stochastic_policy_may_step_on_branches_that_it_discards():
    env, outcomes = coop_envs.jax_env(FAIRY_MINI), 4

    def logits(state):
        return jnp.where(state.legal_action_mask, 0.0, -1e9)

    def decide(_, key, action, state):
        output = mctx.DecisionRecurrentFnOutput(
            chance_logits=jnp.zeros((8, outcomes)), afterstate_value=jnp.zeros(8)
        )
        return output, jax.vmap(env.step)(state, action, jax.random.split(key, 8))

    def chance(_, key, outcome, state):
        output = mctx.ChanceRecurrentFnOutput(
            action_logits=logits(state),
            value=jnp.zeros(8),
            reward=state.rewards[:, 0],
            discount=1.0 - state.terminated,
        )
        return output, state

    states = jax.vmap(env.init)(env.key(range(8)))
    root = mctx.RootFnOutput(prior_logits=logits(states), value=jnp.zeros(8), embedding=states)
    found = mctx.stochastic_muzero_policy(
        None, env.key(0), root, decide, chance, 8, ~states.legal_action_mask
    )
    assert states.legal_action_mask[jnp.arange(8), found.action].all()


def test_a_device_that_cannot_play_gets_the_same_games_and_a_warning(monkeypatch):
    def play():
        env = coop_envs.jax_env(FAIRY, autoreset=True)
        return rollout(env.step, jax.vmap(env.init)(keys([1, 2])), 60)

    usual = play()
    monkeypatch.setattr(
        jax.lax, "platform_dependent", lambda *given, **ways: ways["default"](*given)
    )
    with pytest.warns(UserWarning, match="each step copies to the host"):
        assert_same(play(), usual)


def test_a_gradient_passes_a_rollout_by():
    env = coop_envs.jax_env(FAIRY)

    def loss(weights):
        def play(state, _):
            odds = jnp.where(state.legal_action_mask, weights, -1e9)
            return env.step(state, odds.argmax()), odds.max()

        return jax.lax.scan(play, env.init(env.key(0)), length=4)[1].sum()

    assert jax.grad(loss)(jnp.arange(env.num_actions, dtype=float)).sum() == 4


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
