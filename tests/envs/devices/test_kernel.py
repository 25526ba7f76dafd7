"""The GPU's kernel: its PTX, its threads, and the lockstep that it must pass before it is used."""

import errno

import gymnasium as gym
import numba
import pytest
import torch
from emulated_gpu import EmulatedGpu, assert_assembles
from playing import FAIRY, FROSTY, FROSTY_MINI, LEADER, run_python

from coop_envs.core.task import make_task
from coop_envs.devices import lockstep
from coop_envs.devices.kernel import block, ptx
from coop_envs.engine.batch import Batch

CPU = torch.device("cpu")


@pytest.fixture
def checked(monkeypatch):
    """A batch after its lockstep, on this stand-in for a GPU."""

    def check(env_id, gpu_type=EmulatedGpu, **options):
        monkeypatch.setattr(lockstep, "_loaded", gpu_type)
        return lockstep.checked_batch(Batch(make_task(env_id, options), 3), CPU)

    yield check
    lockstep._checked_gpu.cache_clear()


@pytest.mark.parametrize("env_id", [FROSTY, LEADER, FAIRY])
@pytest.mark.slow
def test_every_games_ptx_stands_alone_and_assembles(env_id, tmp_path):
    assert_assembles(ptx.ptx_of(make_task(env_id, {}).game), tmp_path)


def test_a_numba_that_cannot_build_the_kernel_is_refused_with_the_cure(monkeypatch):
    monkeypatch.setattr("numba.version_info", numba.version_info._replace(short=(0, 65)))
    with pytest.raises(ValueError, match=r'pip install "numba>=0\.66"'):
        ptx.ptx_of.__wrapped__(make_task(FAIRY, {}).game)


@pytest.mark.slow
def test_a_right_kernel_passes_the_lockstep(checked):
    assert checked(LEADER, reward="shaped", on_illegal="raise").deal().masks.any()


@pytest.mark.slow
def test_threads_that_share_a_block_pass_it_too(checked, monkeypatch):
    monkeypatch.setattr(EmulatedGpu, "lanes", 5)
    monkeypatch.setattr(lockstep, "_PLAYS", [(lockstep.RESET_SAME_STEP, 5, 12)])
    assert checked(FROSTY_MINI).deal().masks.any()


@pytest.mark.parametrize(
    "fault", [{"reveal": 0}, {"limit": -1}, {"layers": 1}, {"seat": 0}, {"size": 64}], ids=str
)
@pytest.mark.slow
def test_a_wrong_kernel_is_refused(fault, checked):
    class Wrong(EmulatedGpu):
        def launch(self, call):
            super().launch(call._replace(**fault))

    with pytest.raises(ValueError, match="plays differently on cpu than on the CPU, first in the"):
        checked(LEADER, Wrong)


def test_the_cache_answers_unless_its_file_is_damaged_or_a_rule_has_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    game = make_task(FAIRY, {}).game
    assert [ptx._cached(game, block, "ptx", text.strip) for text in "ab"] == ["a", "a"]
    (path,) = tmp_path.rglob("*.ptx")
    path.write_text(path.read_text() + "x")
    assert ptx._cached(game, block, "ptx", "c".strip) == "c"
    monkeypatch.setattr("coop_envs.compiler.cache.folder_digest", lambda folder: b"edited")
    assert ptx._cached(game, block, "ptx", "d".strip) == "d"


def test_without_locks_no_marker_is_left_for_a_later_process_to_wait_on(tmp_path, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    def make():
        assert not any(path.stat().st_size for path in tmp_path.rglob("*.lock")), "a marker"
        return "text"

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("fcntl.flock", no_locks)
    assert ptx._cached(make_task(FAIRY, {}).game, block, "ptx", make) == "text"


def test_bad_actions_are_counted_and_the_next_step_raises(emulated):
    envs = gym.make_vec(FROSTY, 3, device=emulated)
    legal = envs.reset(seed=0)[1]["action_mask"].argmax(1)
    before = envs.observe(0)
    envs.step(torch.where(torch.arange(3) > 0, 500, legal))
    assert (envs.observe(0) == before).all(1).tolist() == [False, True, True]
    with pytest.raises(ValueError, match=r"env 1: action 500 .* got 2 bad"):
        envs.step(legal)
    envs.check()


def test_an_illegal_action_and_a_step_after_the_end_warn(device, first_illegal_action):
    envs = gym.make_vec(FROSTY, 1, device=device, autoreset_mode="Disabled")
    illegal = envs.reset(seed=0)[1]["action_mask"].argmin(1)
    for message in ("an illegal action lost", "a game that is over"):
        with pytest.warns(UserWarning, match=message):
            envs.step(illegal)
            envs.check()


def test_the_numpy_env_imports_no_torch():
    code = "import sys, gymnasium as g; g.make_vec('coop_envs:FairyGarden-v0', 2).reset(seed=0)"
    assert run_python("-c", f"{code}; print('torch' in sys.modules)").stdout.strip() == "False"


def test_a_cuda_graph_of_steps_plays_as_the_steps_do(cuda):
    ours, theirs = (gym.make_vec(LEADER, 1000, device=name) for name in (cuda, "cpu"))
    ours.reset(seed=0), theirs.reset(seed=0)

    def step(envs):
        return envs.step(envs.action_masks().byte().argmax(1))[0]

    assert torch.equal(step(ours).cpu(), step(theirs))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        observations = step(ours)
    for _ in range(100):
        graph.replay()
        assert torch.equal(observations.cpu(), step(theirs))


def test_a_batch_too_large_for_cuda_is_refused(cuda, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (2**24, 2**24))
    torch.cuda.empty_cache()
    with pytest.raises(ValueError, match=r"num_envs=200,000 needs about .* on cuda"):
        gym.make_vec(LEADER, 200_000, device=cuda)
