"""What the tests of earlier releases' data share. Import the fixture `enter` to use it."""

import shutil

import pinned
import pytest

RELEASES = ("addcb3e", "75134c3")
_NAMES = {"id", "team", "other", "partner", "name", "kind", "split", "task"}  # text that must stay
_unpacked = {}


def each(kind, but=()):
    """Parametrise a test by each release's things of one kind, with what it said of them."""
    cases = [
        pytest.param(commit, name, stored, id=f"{commit}-{name}")
        for commit in RELEASES
        for name, stored in pinned.stored_answers(commit)[kind].items()
        if name not in but
    ]
    return pytest.mark.parametrize(("commit", "name", "stored"), cases)


@pytest.fixture
def enter(tmp_path_factory, tmp_path, monkeypatch):
    """Go among a release's files. They are links to shared ones, but for the folder `to_change`."""

    def go(commit, to_change=""):
        if commit not in _unpacked:
            _unpacked[commit] = pinned.unpack(tmp_path_factory.mktemp(commit), commit)
        folder = _unpacked[commit]
        if to_change:
            shutil.copytree(folder / to_change, tmp_path / to_change)
        for path in folder.iterdir():
            if not (tmp_path / path.name).exists():
                (tmp_path / path.name).symlink_to(path)
        monkeypatch.chdir(tmp_path)

    return go


def assert_figures_stay(then, now, which=lambda keys: True):
    """All keys of some JSON remain, and so do its names, and the figures that `which` picks."""
    now, then = dict(pinned.leaves(now)), dict(pinned.leaves(then))
    assert then.keys() - now.keys() == set()
    kept = {
        place: value
        for place, value in then.items()
        if (place[-1] in _NAMES or not isinstance(value, str))
        and place != ("format",)
        and which([key for key in place if isinstance(key, str)])
    }
    assert kept and {place: now[place] for place in kept} == pytest.approx(kept)
