"""`python -m published.archives NAME...`: do what NAME.toml is missing, and write NAME.zip.

The work is done in `runs/published/NAME/`, which keeps the weights and any unfinished runs.
"""

import functools
import hashlib
import json
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coop_agents.store.study_archive import SUFFIXES, unpack, unpacked
from coop_agents.studies.report.collect import Found
from coop_agents.studies.report.summary import summarise
from coop_agents.studies.sweep.folder import missing_jobs
from coop_agents.studies.sweep.study import Study
from coop_envs.guards.files import atomic, write_json

PUBLISHED = Path(__file__).resolve().parent
WORK = PUBLISHED.parent / "runs" / "published"


def archive_of(name: str) -> Path:
    return PUBLISHED / f"{name}.zip"


@functools.cache
def report(*names: str) -> dict[str, Any]:
    """What `coop report --json` prints for these studies' archives."""
    return summarise(Found([archive_of(name) for name in names]))


def tasks(*names: str) -> dict[str, dict[str, Any]]:
    """The tasks of that report, by name."""
    return {task["task"]: task for task in report(*names)["tasks"]}


def measured(name: str, file: str) -> Any:
    """One JSON file of an archive."""
    return json.loads(zipfile.Path(archive_of(name), file).read_bytes())


def missing(name: str) -> list[str]:
    """The jobs of a study whose results its archive lacks."""
    with unpacked(archive_of(name)) as folder:
        return [job.path for job in missing_jobs(Study(PUBLISHED / f"{name}.toml", folder))]


@contextmanager
def opened(name: str) -> Iterator[Path]:
    """The study's folder, to add results to. They are packed unless the block fails."""
    archive, folder = archive_of(name), WORK / name
    origin = folder / ".archive"  # the digest of the archive that the folder goes with
    if archive.exists() and not folder.exists():
        draft = folder.with_name(f".{name}")
        unpack(archive, draft)
        (draft / origin.name).write_text(_digest(archive))
        draft.rename(folder)
    if archive.exists() and not (origin.exists() and origin.read_text() == _digest(archive)):
        sys.exit(f"{folder} does not go with {archive}; remove the one that you do not want")
    folder.mkdir(parents=True, exist_ok=True)
    yield folder
    pack(folder, archive)
    origin.write_text(_digest(archive))


def add_missing(name: str, measures: Mapping[str, Callable[[], Any]]) -> None:
    """Each result is packed as soon as it is made, so stopping loses only the one in progress."""
    for file, measure in measures.items():
        with opened(name) as folder:
            if not (path := folder / f"{file}.json").exists():
                write_json(path, measure())


def pack(folder: Path, archive: Path) -> None:
    """The same results give the same bytes: no dates, and no compression, which zlibs differ in."""
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))
    with atomic(archive) as draft, zipfile.ZipFile(draft, "w") as zipped:
        for name in names:
            if name.endswith(SUFFIXES) and not name.startswith((".", "report/")):
                entry = zipfile.ZipInfo(name)
                entry.create_system, entry.external_attr = 3, 0o100644 << 16  # a plain Unix file
                zipped.writestr(entry, (folder / name).read_bytes())


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def sweep(name: str) -> None:
    with opened(name) as folder:
        command = [sys.executable, "-m", "coop_agents.cli", "sweep", f"{PUBLISHED / name}.toml"]
        if status := subprocess.run([*command, "--out", folder]).returncode:
            sys.exit(status)


if __name__ == "__main__":
    for study in sys.argv[1:]:
        sweep(study)
