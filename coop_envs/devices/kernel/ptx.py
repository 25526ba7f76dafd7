"""A game's kernel as PTX, the assembly language that NVIDIA's driver compiles for its GPU.

Numba turns the rules into LLVM's IR, and llvmlite's own NVPTX target does the rest. A *program*
is a module with `thread_of`, `call_types` and `shared_words`: `block` or `rows`.
"""

import functools
import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import llvmlite.binding as llvm
import numba
from filelock import FileLock
from numba import types

from ...compiler.cache import _ingredients
from ...compiler.jit import _FLAGS
from ...core.game import Game, import_game
from ...core.task import Task
from ...guards.checks import Refusal
from ...guards.files import write_file
from . import block
from .block import GAMES, WORD

ENTRY = "games"
OLDEST_NUMBA = (0, 66)  # as in the extra `cuda`
_TRIPLE, _OLDEST_GPU = "nvptx64-nvidia-cuda", "sm_70"
# Numba compiles a rule once in a process, for that process's CPU. So another one makes the IR,
# for no CPU in particular, and leaves it as it is for the GPU's own optimiser.
_PORTABLE = {"CPU_NAME": "generic", "CPU_FEATURES": "", "OPT": "0", "BOUNDSCHECK": "0"}
_PORTABLE |= {"DISABLE_JIT": "0", "DEBUGINFO": "0"}

_KERNEL = """
@shared = external global [{words} x i64], align 16

declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier0()

define ptr @wait_for_block() convergent {{
  call void @llvm.nvvm.barrier0()
  ret ptr null
}}

define ptx_kernel void @{entry}({parameters}) "nvvm.maxntid"="{lanes}" {{
  %x = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = zext i32 %x to i64
  %lane = zext i32 %y to i64
  %result = alloca ptr
  %error = alloca ptr
  call i32 @thread(ptr %result, ptr %error, i64 %block, i64 %lane, i64 {lanes},
                   ; an array, as Numba passes one: owners, length, item size, data, shape, stride
                   ptr null, ptr null, i64 {words}, i64 8, ptr @shared, i64 {words}, i64 8,
                   {parameters})
  ret void
}}
"""


def require_numba() -> None:
    """Older releases bring an LLVM that cannot build the kernel."""
    if numba.version_info.short < OLDEST_NUMBA:
        oldest = ".".join(map(str, OLDEST_NUMBA))
        raise Refusal(
            f"games on a GPU need Numba {oldest} or later, and this is {numba.__version__}: "
            f'run pip install "numba>={oldest}"'
        )


@functools.cache
def ptx_of(game: Game, program: ModuleType = block) -> str:
    require_numba()
    return _cached(game, program, "ptx", lambda: _assembly(game, program))


@functools.cache
def ir_of(game: Game, program: ModuleType = block) -> str:
    """The IR of `program.thread_of(game)`, as a function `thread`. It suits any processor."""
    return _cached(game, program, "ll", lambda: _from_another_process(game, program))


def _assembly(game: Game, program: ModuleType) -> str:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(_OLDEST_GPU, opt=3)
    call = program.call_types(game)
    parameters = ", ".join(map(_parameter, call._fields, call))
    kernel = _KERNEL.format(
        words=sum(program.shared_words(game)), entry=ENTRY, parameters=parameters, lanes=GAMES
    )
    module = llvm.parse_assembly(
        re.sub(r"declare .*@wait_for_block.*", "", ir_of(game, program)) + kernel
    )
    module.triple, module.data_layout = _TRIPLE, str(machine.target_data)
    for value in (*module.functions, *module.global_variables):
        if value.name != ENTRY and not value.is_declaration:
            value.linkage = llvm.Linkage.internal
            if value.is_function:
                value.add_function_attribute("alwaysinline")
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.slp_vectorization = False
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return str(machine.emit_assembly(llvm.parse_assembly(_in_shared_memory(str(module)))))


def _in_shared_memory(text: str) -> str:
    """Move `@shared` there after optimising, since the cast hides its alignment from LLVM."""
    text = re.sub(r"@shared(?! =)", "addrspacecast (ptr addrspace(3) @shared to ptr)", text)
    return re.sub(r"@shared = .*(\[.*\])", r"@shared = internal addrspace(3) global \1 undef", text)


def _parameter(name: str, kind: types.Type) -> str:
    if isinstance(kind, types.Integer):
        return f"i64 %{name}"
    alignment = kind.dtype.bitwidth // 8 if isinstance(kind, types.CPointer) else WORD
    return f"ptr align {alignment} %{name}"


def _from_another_process(game: Game, program: ModuleType) -> str:
    print(f"coop-envs: compiling {game.name} for the GPU (once on this machine)", file=sys.stderr)
    settings = {f"NUMBA_{name}": value for name, value in _PORTABLE.items()}
    settings["PYTHONPATH"] = os.pathsep.join(sys.path)
    command = [sys.executable, "-P", "-m", __name__, game.module, program.__name__]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{game.name} could not be compiled for the GPU:\n{done.stderr}")
    return done.stdout[done.stdout.index("; ModuleID") :]


def _portable_ir(game: Game, program: ModuleType) -> str:
    llvm.add_symbol("wait_for_block", 1)  # Numba links the function, though it never runs here
    call = program.call_types(game)
    arguments = (*[types.int64] * 3, types.uint64[::1], types.NamedTuple(call, type(call)))
    flags: Any = _FLAGS | {"no_cpython_wrapper": True}
    compile_for: Any = numba.njit(types.void(*arguments), **flags)
    compiled = compile_for(program.thread_of(game)).overloads[arguments]
    text = compiled.library.get_llvm_str().replace(compiled.fndesc.llvm_func_name, "thread")
    # A GPU faults on a misaligned address, and Numba takes the arrays in our packed records to be
    # aligned. So no access claims any alignment, and LLVM adds that which it can prove.
    return re.sub(r"(?m)((?:= load|^ +store) .*, align) \d+", r"\1 1", text)


def _cached(game: Game, program: ModuleType, suffix: str, make: Callable[[], str]) -> str:
    """A file is named after all that it was made from, and begins with its own checksum."""
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or caches, "coop-envs")
    path = folder / f"{game.name}-{_digest(game, program)}.{suffix}"
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # a sweep's workers all ask at once
            folder.mkdir(parents=True, exist_ok=True)
            # A soft lock's marker would outlive a kill, and every later process would wait for it.
            stack.enter_context(FileLock(f"{path}.lock", fallback_to_soft=False))
        with suppress(OSError, ValueError):
            checksum, text = path.read_text().split("\n", 1)
            if checksum == _checksum(text):
                return text
        text = make()
        with suppress(OSError):  # a full disk is no reason not to play
            write_file(path, f"{_checksum(text)}\n{text}")
    return text


def _digest(game: Game, program: ModuleType) -> str:
    made_from = [
        numba.__version__,
        str(Task(game, {}).packed.dtype),
        *_ingredients(program.thread_of(game), set()),
    ]
    return _checksum(repr(made_from))[:16]


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


if __name__ == "__main__":
    print(_portable_ir(import_game(sys.argv[1]), import_module(sys.argv[2])))
