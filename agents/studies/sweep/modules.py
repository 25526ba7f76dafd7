"""A user's own modules: found beside the study, and carried to workers that lack them."""

import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...policies.sources import source_files
from ...policies.spec import Kind
from ...policies.user_code import OWN_PACKAGES
from .jobs import StudyJob


@contextmanager
def importable(folder: Path) -> Iterator[None]:
    """Let imports look in `folder`, after all the places where they look anyway."""
    sys.path.append(place := str(folder.resolve()))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(place)


@contextmanager
def borrowed(folder: Path) -> Iterator[None]:
    """As `importable`, but forget those modules afterwards: the next job may bring newer ones."""
    try:
        with importable(folder):
            yield
    finally:
        packages = {Path(path).parts[0].removesuffix(".py") for path in _imported_from(folder)}
        for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
            del sys.modules[name]


def sources_for(home: Path, jobs: Sequence[StudyJob]) -> dict[str, bytes]:
    """For a parcel: the jobs' code, and all that was imported from `home` or the current folder."""
    found = [(folder, path) for folder in (home, Path.cwd()) for path in _imported_from(folder)]
    files = {path: (folder / path).read_bytes() for folder, path in found}
    given = {one.spec.name for job in jobs for one in job.given if one.spec.kind is Kind.IMPORT}
    with importable(home):
        for name in given.union(*(job.imports for job in jobs)):
            files |= source_files(name)
    return {f"sources/{path}": content for path, content in files.items()}


def _imported_from(folder: Path) -> list[str]:
    paths, folder = [], folder.resolve()
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if name.partition(".")[0] not in OWN_PACKAGES:
            forms = (name.replace(".", "/") + end for end in (".py", "/__init__.py"))
            paths += [path for path in forms if file == str(folder / path)]
    return paths
