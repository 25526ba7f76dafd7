"""The hash of a user's code: what changes it, what does not, and where there is none."""

import functools
import sys
from pathlib import Path
from types import ModuleType

import pytest

from coop_agents.policies.sources import source_digest, source_files

FILES = {
    "own_learner.py": (
        "import math, own_helper as helper\n"
        "def learn(job):\n"
        "    from own_package import (  # only when it is called :)\n"
        "        late,\n"
        "    )\n"
        "def other(job): pass\n"
    ),
    "own_helper.py": "RATE = 1\n",
    "own_package/__init__.py": "",
    "own_package/late.py": "from .deep import *\n",
    "own_package/deep.py": "from . import late\n",
    "own_package/unused.py": "",
    "own_plots.py": "import own_learner\n",
}
UNUSED = {"own_package/unused.py", "own_plots.py"}


@pytest.fixture
def digest_in(tmp_path, monkeypatch):
    """Writes the files to a new folder, and hashes the learner there as a new process would."""

    def forget():
        for name in [name for name in sys.modules if name.startswith("own_")]:
            del sys.modules[name]

    def digest(files, name="own_learner:learn", folder=None):
        folder = tmp_path / (folder or str(len(list(tmp_path.iterdir()))))
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text.encode())
        forget()
        monkeypatch.chdir(folder)
        return source_digest(name)

    monkeypatch.setattr(sys, "path", sys.path[:])
    yield digest
    forget()


def test_an_edit_of_any_file_that_the_learner_imports_changes_its_hash(digest_in):
    before = digest_in(FILES)
    assert set(source_files("own_learner:learn")) == set(FILES) - UNUSED
    assert source_digest(sys.modules["own_learner"].learn) == before is not None
    for path, text in FILES.items():
        assert (digest_in(FILES | {path: f"{text}EDITED = 1\n"}) == before) == (path in UNUSED)
    assert digest_in(FILES, "own_learner:other") != before


def test_the_folder_line_endings_and_what_else_was_imported_do_not_count(digest_in):
    before = digest_in(FILES)
    assert source_digest("own_plots:own_learner") and source_digest("own_learner:learn") == before
    sent = {path: data.decode() for path, data in source_files("own_learner:learn").items()}
    assert digest_in({path: text.replace("\n", "\r\n") for path, text in sent.items()}) == before


def test_an_installed_learner_counts_without_the_packages_beside_it(digest_in):
    files = FILES | {"own_package/__init__.py": "import own_helper\nfrom . import late\n"}
    assert digest_in(files, "own_package:late", "site-packages")
    assert {Path(path).parent.name for path in source_files("own_package:late")} == {"own_package"}


def learn(job):
    return lambda: job


def test_there_is_no_hash_where_files_do_not_say_all(monkeypatch):
    assert source_digest(learn)
    for code in (lambda job: None, learn(1), functools.partial(learn), object()):
        assert source_digest(code) is None
    assert source_digest(functools.wraps(learn)(learn(1))) is None
    for name, file in (("__main__", __file__), ("notebook", None)):
        module = ModuleType(name)
        module.__file__ = file
        exec("def learn(job): pass", vars(module))
        monkeypatch.setitem(sys.modules, name, module)
        assert source_digest(module.learn) is source_digest(f"{name}:learn") is None
