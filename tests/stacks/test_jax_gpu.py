"""`jax_env` on a GPU. Without one, the kernel's IR runs on the CPU, behind the same JAX code."""

import ctypes
import functools
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from emulated_gpu import EmulatedGpu, assert_assembles
from playing import FAIRY, FROSTY, LEADER

import coop_envs
from coop_envs.apis import jax_adapter, jax_gpu
from coop_envs.core.task import make_task
from coop_envs.devices.kernel import rows
from coop_envs.devices.kernel.ptx import ptx_of


@pytest.fixture
def emulated(monkeypatch):
    """Returns the list of the kernel's launches."""
    launches, dependent = [], jax.lax.platform_dependent

    class Kernel(EmulatedGpu):
        def launch(self, call, stream):
            launches.append(call)
            super().launch(call)

    def located(context, buffers):
        return buffers[0].__dlpack_device__()[1], 0, [np.asarray(b).ctypes.data for b in buffers]

    kernel = functools.cache(lambda game, _: (Kernel(game, None, rows), ctypes.c_int8()))
    monkeypatch.setattr(jax_gpu, "_kernel", kernel)
    monkeypatch.setattr(jax_gpu, "_located", located)
    monkeypatch.setattr(jax_adapter, "local_gpus", lambda: jax.devices("cpu")[:1])
    monkeypatch.setattr(
        jax.lax,
        "platform_dependent",
        lambda *given, **ways: dependent(*given, cpu=ways["cuda"], default=ways["default"]),
    )
    return launches


@pytest.fixture
def cuda(request):
    if not jax_gpu.local_gpus():
        (pytest.fail if request.config.getoption("--gpu") else pytest.skip)("JAX finds no GPU")


@pytest.fixture(params=["emulated", "cuda"])
def gpu(request):
    request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        (LEADER, {"players": 3, "shuffle_words": True, "word_noise": 0.3, "reward": "shaped"}),
        (FAIRY, {"observation_dtype": "int8", "skip_forced": True}),
    ],
)
def test_a_scan_plays_the_games_of_the_cpu(gpu, env_id, options):
    env, rules = coop_envs.jax_env(env_id, **options), coop_envs.functional(env_id, **options)

    def play(state, key):
        action = jax.random.categorical(key, jnp.log(state.legal_action_mask))
        after = jax.vmap(env.step)(state, action)
        return after, (action, after)

    seeds = [*range(40), 2**64 - 1]
    first, expected = jax.vmap(env.init)(env.key(seeds)), rules.reset(seeds)
    actions, states = jax.device_get(jax.lax.scan(play, first, env.key(range(150)))[1])
    for step, chosen in enumerate(actions):
        expected, rewards = rules.step(expected, chosen)
        assert np.array_equal(states.row[step], expected)
        assert np.array_equal(states.observation[step], rules.observe(expected))
        assert np.array_equal(states.rewards[step, :, -1], rewards.astype(np.float32))
    assert states.terminated[-1].all()


@pytest.mark.parametrize("env_id", [FROSTY, LEADER, FAIRY])
def test_every_games_ptx_stands_alone_and_assembles(env_id, tmp_path):
    assert_assembles(ptx_of(make_task(env_id, {}).game, rows), tmp_path)


def test_a_whole_vmap_is_one_launch_even_in_an_env_made_under_jit(emulated):
    @jax.jit
    def children(keys):
        env = coop_envs.jax_env(FAIRY, autoreset=True)
        emulated.clear()
        step_each = jax.vmap(jax.vmap(env.step, (None, 0)), (0, None))
        return step_each(jax.vmap(env.init)(keys), jnp.arange(3))

    jax.block_until_ready(children(jax.random.split(jax.random.key(0), 50)))
    assert [call.size for call in emulated] == [50, 150]


def test_threads_that_run_at_once_agree_with_the_cpu(emulated, monkeypatch):
    monkeypatch.setattr(EmulatedGpu, "lanes", 5)
    monkeypatch.setattr(jax_gpu, "_STEPS", 6)
    coop_envs.jax_env(FAIRY, autoreset=True)
    assert len(emulated) == 1 + 3 * 6


def test_a_kernel_that_plays_differently_is_refused(emulated, monkeypatch):
    monkeypatch.setitem(jax_gpu._JOBS, "reshuffle", rows.RESAMPLE)
    with pytest.raises(ValueError, match=r"plays differently .* _row of reshuffle"):
        coop_envs.jax_env(LEADER)


def test_an_illegal_action_of_any_size_loses(gpu):
    env = coop_envs.jax_env(LEADER, autoreset=True)
    with jax.enable_x64():
        state, actions = env.init(env.key(0)), jnp.array([72, 60, 81, -1, 2**32 + 72])
        after = jax.vmap(env.step, (None, 0))(state, actions)
    assert after.illegal_action.tolist() == after.terminated.tolist() == [False] + [True] * 4


def test_bad_input_pays_nan_and_the_next_call_names_it(gpu):
    env = coop_envs.jax_env(LEADER, on_illegal="raise")
    state = env.init(env.key(0))
    edited = state.replace(row=state.row.at[1].add(1))
    for is_shown, message in [
        (lambda: jnp.isnan(env.step(state, 60).rewards).all(), "an action that is illegal"),
        (lambda: jnp.isnan(env.step(edited, 72).rewards).all(), "whose row was changed"),
        (lambda: not env.observe(state, -1).any(), "player_id that is no seat"),
    ]:
        assert is_shown()
        with pytest.raises((ValueError, jax.errors.JaxRuntimeError), match=message):
            jax.block_until_ready(env.step(state, 72))
    assert not env.step(state, 72).terminated


def test_without_the_bindings_a_gpu_plays_through_the_host_and_the_cpu_as_ever(monkeypatch):
    monkeypatch.setattr(jax, "local_devices", lambda backend: jax.devices("cpu"))
    monkeypatch.setattr("coop_envs.devices.launch.find_spec", lambda name: None)

    def first_row():
        env = coop_envs.jax_env(FROSTY)
        return np.array(env.init(env.key(0)).row)

    with warnings.catch_warnings(action="error"):
        on_cpu = first_row()
    monkeypatch.setattr(
        jax.lax,
        "platform_dependent",
        lambda *given, **ways: ways.get("cuda", ways["default"])(*given),
    )
    with pytest.warns(UserWarning, match="pip install cuda-bindings"):
        assert np.array_equal(first_row(), on_cpu)
