import gc
import os
import re
import runpy
import shlex
import sys

import gymnasium
import pettingzoo
import pinned
import pytest
from hypothesis import settings
from playing import FAIRY, FROSTY, LEADER, TESTS, TINY

from coop_agents.cli import main
from coop_envs.registration import GAME_MODULES, register

# The same examples at every run, and no deadline: the first call of a kernel compiles it.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Small networks train faster on one thread, and leave the other cores to other tests.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for tests that import onnxruntime themselves

# Importing and compiling make millions of objects that stay, so look for garbage less often.
gc.set_threshold(100_000)


@pytest.fixture(scope="session", autouse=True)
def _games_compiled_once(request, tmp_path_factory):
    """xdist's workers share out the games, or each would compile them all at the same time."""
    if not hasattr(request.config, "workerinput"):
        return
    for env_id in (LEADER, FROSTY, FAIRY):  # the slowest to compile first
        try:
            (tmp_path_factory.getbasetemp().parent / f"compiling-{env_id}").touch(exist_ok=False)
        except FileExistsError:
            continue
        gymnasium.make(env_id).reset(seed=0)
        envs = gymnasium.make_vec(env_id)
        envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(1))


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """A folder with what commit addcb3e stored. Copy what a test would change."""
    return pinned.unpack(tmp_path_factory.mktemp("addcb3e"))


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run `coop` in an empty folder. Returns what it printed, as `out` and `err`."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    return run


@pytest.fixture
def win_rates(monkeypatch, capsys):
    """Run an example as a script of some size, and return the win rates that it prints."""

    def run(name, size):
        path = str(TESTS.parent / "examples" / f"{name}.py")
        monkeypatch.setattr(sys, "argv", [path, str(size)])
        runpy.run_path(path, run_name="__main__")
        return [float(rate) for rate in re.findall(r"win rate ([\d.]+)", capsys.readouterr().out)]

    return run


@pytest.fixture
def first_illegal_action(monkeypatch):
    """As in a process that has not yet warned of an illegal action."""
    monkeypatch.setattr("coop_envs.engine.batch._warned_of_illegal_action", False)


@pytest.fixture
def quiet_illegal_actions(monkeypatch):
    monkeypatch.setattr("coop_envs.engine.batch._warned_of_illegal_action", True)


@pytest.fixture(autouse=True)
def _tiny_game(request):
    """Register the tiny game for the tests that ask for its id, and keep it from all others."""
    if _parameter(request.node, "env_id") != TINY:
        yield
        return
    registries = (GAME_MODULES, gymnasium.registry)
    registries += (pettingzoo.aec_registry, pettingzoo.parallel_registry)
    before = [set(registry) for registry in registries]
    register(TINY, "tiny_game")
    yield
    for registry, known in zip(registries, before, strict=True):
        for key in set(registry) - known:
            del registry[key]


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    """Building a GPU kernel is slow, whether it is then run or emulated."""
    for item in items:
        uses = {*item.fixturenames, _parameter(item, "device")}
        if uses & {"emulated", "cuda"}:
            item.add_marker(pytest.mark.slow)


def _parameter(item, name):
    value = item.callspec.params.get(name) if hasattr(item, "callspec") else None
    return value if isinstance(value, str) else None


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage goes through all that was imported


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="fail, not skip, where a GPU is missing")


@pytest.fixture
def cuda(request):
    """`make test-gpu` runs the tests that have "cuda" in their names."""
    from coop_envs.devices.choice import checked_device

    try:
        checked_device("cuda")
    except ValueError as error:
        (pytest.fail if request.config.getoption("--gpu") else pytest.skip)(str(error))
    return "cuda"


@pytest.fixture
def emulated(monkeypatch):
    """Make the device "cpu" run the GPU's batch and kernel, with no lockstep before them."""
    from emulated_gpu import EmulatedGpu

    from coop_envs.devices.gpu_batch import GpuBatch

    def on_kernel(batch):
        return GpuBatch(batch, EmulatedGpu(batch.task.game, GpuBatch.device))

    monkeypatch.setattr("coop_envs.devices.choice.TensorBatch", on_kernel)
    return "cpu"


@pytest.fixture(params=["cpu", "emulated", "cuda"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue(request.param)
