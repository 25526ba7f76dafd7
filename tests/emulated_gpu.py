"""A stand-in for a GPU: it runs the very IR that the PTX is made from, on the CPU."""

import ctypes
import functools
import re
import shutil
import subprocess
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import llvmlite.binding as llvm
import pytest
import torch

from coop_envs.devices.kernel import block
from coop_envs.devices.kernel.block import GAMES
from coop_envs.devices.kernel.ptx import ir_of

_BARRIER = """
@barrier = global ptr null
define ptr @wait_for_block() {
  %wait = load ptr, ptr @barrier
  call void %wait()
  ret ptr null
}
"""


@functools.cache
def _engine(game, program):
    declared = [line for line in ir_of(game, program).splitlines() if not _declares_barrier(line)]
    module = llvm.parse_assembly("\n".join(declared) + _BARRIER)
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


def _declares_barrier(line):
    return line.startswith("declare") and "@wait_for_block" in line


class EmulatedGpu:
    """With one lane, that takes a block's games in turn. With more, each is a thread."""

    lanes = 1

    def __init__(self, game, device, program=block):
        words = [ctypes.c_int64] * (12 + len(program.call_types(game)))
        self.device, engine = device, _engine(game, program)
        self._thread = ctypes.CFUNCTYPE(ctypes.c_int32, *words)(
            engine.get_function_address("thread")
        )
        self._barrier = ctypes.c_void_p.from_address(engine.get_global_value_address("barrier"))
        self._shared = torch.empty(sum(program.shared_words(game)) + 2, dtype=torch.int64)

    def launch(self, call):
        barrier = threading.Barrier(self.lanes, timeout=60)
        wait = ctypes.CFUNCTYPE(None)(barrier.wait if self.lanes > 1 else lambda: None)
        self._barrier.value = ctypes.cast(wait, ctypes.c_void_p).value
        shared, spare = self._shared, self._shared[-2:].data_ptr()
        words = (0, 0, len(shared) - 2, 8, shared.data_ptr(), len(shared) - 2, 8)
        for number in range(-(-call.size // GAMES)):
            self._shared.fill_(0x5A5A5A5A5A5A5A5A)  # a GPU does not clear it either

            def run(lane, number=number):
                assert self._thread(spare, spare + 8, number, lane, self.lanes, *words, *call) == 0

            if self.lanes == 1:
                run(0)
                continue
            with ThreadPoolExecutor(self.lanes) as pool:
                list(pool.map(run, range(self.lanes)))

    def wait(self):
        pass

    def is_capturing(self):
        return False

    def host_bytes(self, count):
        return torch.zeros(count, dtype=torch.int8)


def assert_assembles(text, tmp_path):
    assert not re.search(r"\.extern|\.func|\bcall\b|\bfma\.", text)  # an fma would round otherwise
    ptxas = shutil.which("ptxas", path=f"{sysconfig.get_path('purelib')}/nvidia/cu13/bin")
    if not (ptxas := ptxas or shutil.which("ptxas")):
        pytest.skip("NVIDIA has no assembler for this system")
    (tmp_path / "game.ptx").write_text(text)
    command = [ptxas, "-v", "-arch=sm_90", "game.ptx"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and " 0 bytes spill stores" in done.stderr, done.stderr
