"""`make` sets up its environment with little to download, and a failed try spoils no later one.

Nothing is installed: pip is replaced by a module that notes what it was asked.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MIRROR = "file:///mirror"
FAKE_PIP = """
import os, sys
asked = " ".join(sys.argv[1:])
with open("asked.txt", "a") as file:
    print(asked, file=file)
print("Collecting things")
sys.exit(any(word in asked for word in os.environ["FAILING"].split()))
"""
# The real one takes seconds to install pip. With the fake pip on the path, there is no need to.
FAKE_VENV = """
import runpy, sys
sys.path = [folder for folder in sys.path if not folder.endswith("fakes")]
sys.argv.append("--without-pip")
runpy.run_module("venv", run_name="__main__")
"""

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("make"), reason="needs make, on Linux"
)


@pytest.fixture
def make(tmp_path):
    """Run the Makefile's set-up in a new checkout. Returns what it said, and what pip was asked."""
    for name in ("Makefile", "pyproject.toml", "constraints.txt", ".ci/set_up.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "fakes" / "pip").mkdir(parents=True)
    (tmp_path / "fakes" / "pip" / "__init__.py").touch()
    (tmp_path / "fakes" / "pip" / "__main__.py").write_text(FAKE_PIP)
    (tmp_path / "fakes" / "venv.py").write_text(FAKE_VENV)

    def run(failing="--no-index", index=MIRROR, works=True):
        (tmp_path / "asked.txt").write_text("")
        variables = {"PATH": os.environ["PATH"], "PYTHONPATH": str(tmp_path / "fakes")}
        flags = [] if index is None else [f"TORCH_INDEX={index}"]
        done = subprocess.run(
            ["make", ".venv/.ready", f"PYTHON={sys.executable}", *flags],
            cwd=tmp_path,
            env=variables | {"FAILING": failing},
            capture_output=True,
            text=True,
        )
        assert (done.returncode == 0) == works and "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr, (tmp_path / "asked.txt").read_text().splitlines()

    return run


def test_torch_comes_from_the_cpu_index_with_a_line_a_stage_and_only_once(make, tmp_path):
    said, (_, torch, project) = make()
    assert f"+cpu --index-url {MIRROR}" in torch and "-e .[train,cluster,web,dev]" in project
    assert [line.partition(":")[0] for line in said.splitlines()] == ["set-up"] * 3
    assert make() == ("", [])
    (tmp_path / "constraints.txt").touch()
    assert make()[1][-1] == project


def test_a_cpu_build_on_disk_needs_no_index(make):
    assert MIRROR not in str(make(failing="")[1])


@pytest.mark.parametrize("index", [MIRROR, ""])
def test_without_the_cpu_index_it_says_how_much_pypi_will_send(make, index):
    said, asked = make(failing="+cpu", index=index)
    assert "2.9 GB" in said and "-e .[" in asked[-1]


@pytest.mark.parametrize(
    ("installed", "index", "wanted"),
    [("+cpu", "", "torch==="), ("", MIRROR, "+cpu"), ("", None, None), ("+cpu", MIRROR, None)],
)
def test_the_build_of_torch_that_is_asked_for_replaces_another(
    make, tmp_path, installed, index, wanted
):
    make()
    about = tmp_path / "fakes" / "torch-1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text(f"Name: torch\nVersion: 2.13.0{installed}\n")
    asked = make(index=index)[1]
    assert wanted in asked[-1] if wanted else not asked


@pytest.mark.parametrize(("release", "processor"), [("15.1", "x86_64"), ("13.6", "arm64")])
def test_a_mac_that_torch_has_no_build_for_is_told_so_at_once(make, tmp_path, release, processor):
    pretence = f"import platform; platform.mac_ver = lambda: ({release!r}, (), {processor!r})"
    (tmp_path / "fakes" / "sitecustomize.py").write_text(pretence)
    assert "no build for Intel Macs" in make(works=False)[0]
    assert not (tmp_path / ".venv").exists()


def test_after_a_failed_install_the_next_make_goes_on(make):
    said = make(failing="install", works=False)[0]
    assert "Collecting things" in said and "next make goes on" in said
    assert "-e .[" in make()[1][-1]


def old_python(venv):
    (venv / "bin" / "python").write_text("#!/bin/sh\necho 3.9\n")
    (venv / "bin" / "python").chmod(0o755)


def lost_python(venv):
    (venv / "bin" / "python").symlink_to("nowhere")


def no_pip(venv):
    version = "{}.{}".format(*sys.version_info)
    old_python(venv)
    (venv / "bin" / "python").write_text(f'#!/bin/sh\necho {version}; test "$2" != "import pip"\n')


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(old_python, "has Python 3.9"), (lost_python, "no Python that runs"), (no_pip, "no pip")],
)
def test_a_useless_environment_is_made_again_unless_something_would_be_lost(
    make, tmp_path, spoil, cause
):
    venv = tmp_path / ".venv"
    package = venv / "lib" / "python3.9" / "site-packages" / "mine-1.0.dist-info"
    package.mkdir(parents=True)
    (venv / "bin").mkdir()
    (venv / "pyvenv.cfg").touch()
    (venv / ".ready").touch()
    spoil(venv)
    said, asked = make(works=False)
    assert cause in said and "rm -r .venv" in said and package.exists() and not asked
    package.rmdir()
    said, asked = make()
    assert cause in said and "made again" in said and "-e .[" in asked[-1]


def test_a_folder_of_a_users_own_is_never_cleared(make, tmp_path):
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv" / "notes.txt").touch()
    make(works=False)
    assert (tmp_path / ".venv" / "notes.txt").exists()


def test_an_unsupported_python_is_named_before_anything_is_made(make, tmp_path):
    (tmp_path / "pyproject.toml").write_text('requires-python = ">=3.40,<3.43"')
    assert "needs Python 3.40 to 3.42" in make(works=False)[0]
    assert not (tmp_path / ".venv").exists()


def test_no_list_of_libraries_contradicts_the_constraints():
    def pins(path):
        return re.findall(r"^([\w-]+)(?:\[.*\])?==([^;\s]+)", path.read_text(), re.MULTILINE)

    constraints = pins(ROOT / "constraints.txt")
    lists = [*ROOT.glob("benchmarks/*.txt"), ROOT / "tests" / "stacks" / "requirements.txt"]
    for name, version in (pin for path in lists for pin in pins(path)):
        assert {other for pinned, other in constraints if pinned == name} <= {version}, name
