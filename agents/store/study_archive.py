"""A study's results as one zip file. It holds what reports read: the `.json` and `.csv` files."""

import lzma
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coop_envs.guards.checks import Refusal

SUFFIXES = (".json", ".csv")
MAX_FILES = 200_000
MAX_BYTES = 2**31  # unpacked
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    UnicodeError,
)


def may_hold_results(archive: Path) -> bool:
    """False for a sound zip of other things, such as a model."""
    try:
        with zipfile.ZipFile(archive) as zipped:
            return any(name.casefold().endswith((".json", ".zip")) for name in zipped.namelist())
    except _DAMAGE:
        return True


def zips_in(archive: Path) -> list[str]:
    with zipfile.ZipFile(archive) as zipped:
        return [name for name in zipped.namelist() if name.casefold().endswith(".zip")]


def unpack(archive: Path, folder: Path) -> None:
    """`zipfile` keeps every name inside `folder`, and writes no more than an entry declares."""
    try:
        with zipfile.ZipFile(archive) as zipped:
            files = [file for file in zipped.infolist() if file.filename.endswith(SUFFIXES)]
            if len(files) > MAX_FILES or sum(file.file_size for file in files) > MAX_BYTES:
                raise Refusal(
                    f"{archive}: an archive can hold {MAX_FILES:,} results of "
                    f"{MAX_BYTES // 2**30} GiB in all; unpack it, and give the folder"
                )
            for file in files:  # as Windows PowerShell writes them
                file.filename = file.filename.replace("\\", "/")
            zipped.extractall(folder, files)
    except _DAMAGE as error:
        raise Refusal(f"{archive} is no folder, and cannot be read as a zip: {error}") from None


@contextmanager
def unpacked(archive: Path) -> Iterator[Path]:
    """A temporary folder of its files. Refusals name the archive in its place."""
    with tempfile.TemporaryDirectory(prefix="coop-archive-") as folder:
        try:
            unpack(archive, Path(folder))
            yield Path(folder)
        except Refusal as error:
            raise Refusal(str(error).replace(folder, str(archive))) from None
