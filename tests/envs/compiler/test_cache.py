"""A kernel compiles once on a machine, and again whenever its rules or its cache files change."""

import shutil
import signal
from pathlib import Path

import pytest
from playing import run_python

import coop_envs

# The kernel's folder has one rule, and another folder a second. The engine gives two more.
KERNEL = """
import numpy as np
import neighbour
from coop_envs.compiler.jit import Compiler, as_index, rule
from coop_envs.core.seating import seat_after
from coop_envs.engine.steps import WAIT
from coop_envs.games.fairy_garden import rules as fairy

@rule
def own():
    return 1

def make(factor):
    scale = np.array([factor])

    @Compiler("Sums", __name__).kernel
    def sums():
        return own(), neighbour.lent(), seat_after(0, 1, 4), WAIT, as_index(fairy.ADDED), scale[0]

    return sums
"""
NEIGHBOUR = """
from coop_envs.compiler.jit import rule

@rule
def lent():
    return 2
"""
# All that `compiler/` generates in another way where the processor lacks an instruction.
BRANCHES = """
import numpy as np
from coop_envs.compiler.jit import Compiler
from coop_envs.compiler.native import has_feature, place_of_one
from coop_envs.compiler.rows import ROW, pick, put, row

def both(word, skip, values, indices, picked):
    put(picked, 0, pick(row(values), row(indices)), ROW)
    return place_of_one(word, skip)

def answers(function):
    rng = np.random.default_rng(0)
    for skip in range(70):
        word, picked = rng.integers(2**64, dtype=np.uint64), np.zeros(ROW, np.int8)
        values, indices = rng.integers(ROW, size=(2, ROW), dtype=np.int8)
        yield function(word, skip % 40, values, indices, picked), picked.tolist()

kernel = Compiler("Branches", __name__).kernel(both)
print(has_feature(kernel.targetctx, "bmi2"), has_feature(kernel.targetctx, "ssse3"))
print(list(answers(kernel)) == list(answers(both)))
"""
FIRST = [1, 2, 1, -1, 5, 7]

pytestmark = pytest.mark.slow  # each test compiles in new interpreters


class Project:
    """A copy of the package, and a small kernel that is quick to compile."""

    def __init__(self, folder):
        self.folder = folder
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(coop_envs.__file__).parent, folder / "coop_envs", ignore=ignored)
        self.append("coop_envs/games/fairy_garden/rules.py", "ADDED = 5")
        for name, source in (("sums", KERNEL), ("neighbour", NEIGHBOUR)):
            (folder / name).mkdir()
            (folder / name / "__init__.py").write_text(source)

    def append(self, file, code):
        with (self.folder / file).open("a") as source:
            source.write(f"\n{code}\n")

    def run(self, before="", factor=7):
        """The kernel's results, and whether it had to be compiled."""
        code = f"{before}\nimport sums\nprint(*sums.make({factor})())"
        cache = str(self.folder / "cache")
        done = run_python("-B", "-c", code, cwd=self.folder, NUMBA_CACHE_DIR=cache)
        return list(map(int, done.stdout.split())), "compiling Sums" in done.stderr


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    assert project.run() == (FIRST, True)
    return project


def test_an_edit_in_any_folder_with_rules_takes_effect(project):
    edits = [
        ("sums/__init__.py", "own = rule(lambda: 11)"),
        ("neighbour/__init__.py", "lent = rule(lambda: 11)"),
        ("coop_envs/core/seating.py", "seat_after = rule(lambda seat, offset, players: 11)"),
        ("coop_envs/engine/steps.py", "WAIT = 11"),
        ("coop_envs/games/fairy_garden/rules.py", "ADDED = 11"),
    ]
    for count, (file, code) in enumerate(edits, 1):
        project.append(file, code)
        assert project.run() == ([11] * count + FIRST[count:], True)
    assert project.run(factor=11) == ([11] * 6, True)
    project.append("coop_envs/games/frosty_parade/rules.py", "UNUSED = 11")
    assert project.run() == ([11] * 5 + [7], False), "another game's edit compiles nothing"


def test_a_damaged_cache_file_is_compiled_again_and_mended(project):
    def zeroed_middle(data):
        return data[: len(data) // 3] + bytes(len(data) // 3) + data[2 * (len(data) // 3) :]

    damages = [("nbi", lambda data: b""), ("nbc", lambda data: data[:-50]), ("nbc", zeroed_middle)]
    for suffix, damage in damages:
        (file,) = project.folder.glob(f"cache/**/*.{suffix}")
        file.write_bytes(damage(file.read_bytes()))
        assert project.run() == (FIRST, True)
    assert project.run() == (FIRST, False)


def test_the_order_of_imports_does_not_compile_again():
    pytest.importorskip("torch")
    play = "import tiny_game; env = tiny_game.Env(); env.reset(); env.step(0)"
    run_python("-c", play)
    assert "compiling" not in run_python("-c", f"import torch; {play}").stderr


def test_ctrl_c_inside_a_callback_of_llvm_is_not_lost(tmp_path):
    code = f"""
import signal, sys
from numba.core.codegen import JITCodeLibrary
import tiny_game
from coop_agents.cli import main
from coop_envs.registration import register

def interrupted(cls, module, code):
    signal.raise_signal({signal.SIGINT:d})

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
JITCodeLibrary._object_compiled_hook = classmethod(interrupted)
register("Ladder-v0", "tiny_game")
try:
    main(["eval", "Ladder-v0", "random", "--games", "1"])
except SystemExit as stop:
    print(stop.code)
"""
    done = run_python("-c", code, NUMBA_CACHE_DIR=str(tmp_path))
    assert done.stdout.split() == ["130"] and "Traceback" not in done.stderr


def test_a_processor_without_special_instructions_gets_the_same_answers(tmp_path):
    (tmp_path / "branches.py").write_text(BRANCHES)
    done = run_python("branches.py", cwd=tmp_path, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
    assert done.stdout.split() == ["False", "False", "True"]
