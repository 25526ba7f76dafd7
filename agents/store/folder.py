"""Taking a folder to write in: never over another run, and never by two processes at once."""

import errno
import itertools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from coop_envs.guards.checks import Refusal
from coop_envs.guards.files import write_file

from .run import ABOUT, SNAPSHOTS

DATABASE = "experiment.sqlite"  # it makes a folder an experiment's
_LOCK = ".lock"
# What network file systems without locks answer.
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP)


def new_folder(env_id: str, seed: int) -> Path:
    stem = Path("runs") / f"{env_id}-seed{seed}"
    for attempt in itertools.count(1):
        folder = stem if attempt == 1 else stem.with_name(f"{stem.name}-{attempt}")
        with _explained(folder):
            stem.parent.mkdir(exist_ok=True)
            try:
                folder.mkdir()
            except FileExistsError:
                continue
        return folder
    raise AssertionError


@contextmanager
def locked(folder: Path, lock_file: str = _LOCK, writer: str = "process") -> Iterator[None]:
    """Make a run's or a study's folder, and keep other writers out of it.

    The system frees the lock however this process ends.
    """
    path = folder / lock_file
    lock = FileLock(path, timeout=0, fallback_to_soft=False)  # whose marker outlives a kill
    with _explained(folder):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise Refusal(f"{folder} is being written by another {writer}") from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            warnings.warn(
                f"{folder} has no lock, as its file system gives none: "
                f"see to it that no other {writer} writes there",
                stacklevel=3,
            )
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claimed(folder: Path, resume: bool) -> Iterator[None]:
    """Hold a writable folder that is empty or, with `resume`, may have a run in it."""
    _check_vacant(folder, resume)
    with locked(folder):
        _check_vacant(folder, resume)  # again, now that nobody else can start here
        with _explained(folder):
            for draft in [*folder.glob(".draft-*"), *folder.glob(f"{SNAPSHOTS}/.draft-*")]:
                draft.unlink()  # of a process that was killed while writing
            write_file(folder / ".draft-probe", "writable")
            (folder / ".draft-probe").unlink()
        yield


def _check_vacant(folder: Path, resume: bool) -> None:
    if (folder / ABOUT).exists():
        if not resume:
            raise Refusal(
                f"{folder} already holds a run; choose another folder, or go on with it by --resume"
            )
    elif folder.is_file() or any(
        entry.name != _LOCK and not entry.name.startswith(".draft-") for entry in folder.glob("*")
    ):
        raise Refusal(f"{folder} already exists and is not a run folder; choose another")


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"cannot write to {folder}: {error.strerror}") from None
