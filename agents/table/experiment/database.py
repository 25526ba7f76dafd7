"""An experiment's SQLite file. It holds no address, and of each token only a digest."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from coop_envs.guards.checks import Refusal, at, known_format, shown
from coop_envs.guards.files import atomic, require_new
from coop_envs.replay import Replay

from ...store.folder import DATABASE
from ...store.migrations.experiments import EXPERIMENT_STEPS
from .file import Experiment

FORMAT = 2
_LOCAL_DISKS = {"apfs", "btrfs", "ext3", "ext4", "hfs", "ntfs", "overlay", "tmpfs", "xfs", "zfs"}

# Times are seconds since 1970. Rounds and steps count from 0, and match 0 is the practice game.
_SCHEMA = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE about (json TEXT NOT NULL);
CREATE TABLE participants (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE COLLATE NOCASE,
    token TEXT NOT NULL UNIQUE,
    slot INTEGER NOT NULL,
    stage INTEGER NOT NULL,
    consented REAL NOT NULL,
    last_active REAL NOT NULL
);
CREATE TABLE games (
    participant INTEGER NOT NULL REFERENCES participants ON DELETE CASCADE,
    match INTEGER NOT NULL,
    round INTEGER NOT NULL,
    seed TEXT NOT NULL,
    started REAL NOT NULL,
    PRIMARY KEY (participant, match, round)
) WITHOUT ROWID;
CREATE TABLE steps (
    participant INTEGER NOT NULL REFERENCES participants ON DELETE CASCADE,
    match INTEGER NOT NULL,
    round INTEGER NOT NULL,
    step INTEGER NOT NULL,
    action INTEGER NOT NULL,
    time REAL NOT NULL,
    browser_seconds REAL,
    fallback INTEGER,
    PRIMARY KEY (participant, match, round, step)
) WITHOUT ROWID;
CREATE TABLE answers (
    participant INTEGER NOT NULL REFERENCES participants ON DELETE CASCADE,
    match INTEGER,
    question TEXT NOT NULL,
    answer TEXT NOT NULL
);
"""


def is_experiment(folder: Path) -> bool:
    return (folder / DATABASE).is_file()


def create(folder: Path, about: dict[str, Any]) -> None:
    with atomic(folder / DATABASE) as draft, closing(sqlite3.connect(draft)) as connection:
        connection.executescript(_SCHEMA)
        with connection:
            connection.execute("INSERT INTO about VALUES (?)", [json.dumps(about)])


class Database:
    """Changes are made inside `with database.connection:`, which stores all of them or none."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self.connection, self.folder = connection, folder
        connection.row_factory = sqlite3.Row
        self._format = known_format({"format": self.rows("PRAGMA user_version")[0][0]}, FORMAT)
        self._log_has_remains = True  # of deleted rows; an earlier process may have left some
        # A commit waits for the disk, and what is deleted is overwritten.
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON"
        )

    @property
    def about(self) -> dict[str, Any]:
        """The `settings`, `partners`, `versions`, `secret`, and whether words are `pictures`."""
        return json.loads(self.rows("SELECT json FROM about")[0][0])

    def rows(self, query: str, *values: Any) -> list[sqlite3.Row]:
        return self.connection.execute(query, values).fetchall()

    def add(self, table: str, *values: Any) -> None:
        self.rows(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", *values)

    def _migrate(self) -> None:
        for number in range(self._format, FORMAT):
            with self.connection:
                self.rows("BEGIN IMMEDIATE")
                EXPERIMENT_STEPS[number](self.connection)
                self.rows(f"PRAGMA user_version = {number + 1}")

    @contextmanager
    def snapshot(self, migrated: bool = True) -> Iterator["Database"]:
        """This moment's data, in memory, so that reading it does not hold up a server."""
        with closing(sqlite3.connect(":memory:")) as connection:
            self.connection.backup(connection)
            copy = Database(connection, self.folder)
            if migrated:
                copy._migrate()
            yield copy

    def back_up(self, out: Path) -> None:
        if out.resolve().is_relative_to(self.folder.resolve()):
            raise Refusal(f"{out} is inside {self.folder}; keep a backup elsewhere")
        require_new(out).mkdir(parents=True, exist_ok=True)
        with self.snapshot(migrated=False) as copy, atomic(out / DATABASE) as draft:
            copy.rows("VACUUM INTO ?", str(draft.resolve()))

    def describe(self, about: dict[str, Any]) -> None:
        with self.connection:
            self.rows("UPDATE about SET json = ?", json.dumps(self.about | about))

    def steps_of(self, game: sqlite3.Row) -> list[sqlite3.Row]:
        query = "SELECT * FROM steps WHERE (participant, match, round) = (?, ?, ?) ORDER BY step"
        return self.rows(query, game["participant"], game["match"], game["round"])

    def replay_of(self, game: sqlite3.Row, experiment: Experiment) -> Replay:
        actions = [step["action"] for step in self.steps_of(game)]
        return Replay(experiment.task, experiment.options, actions, int(game["seed"]))

    def replays_of(self, participant: int, match: int, experiment: Experiment) -> list[Replay]:
        query = "SELECT * FROM games WHERE participant = ? AND match = ? ORDER BY round"
        return [self.replay_of(game, experiment) for game in self.rows(query, participant, match)]

    def number_of(self, participant: str) -> int:
        found = self.rows("SELECT number FROM participants WHERE id = ?", participant.strip())
        if not found:
            raise Refusal(f"no participant has the id {shown(participant)}")
        return found[0]["number"]

    def forget(self, number: int) -> None:
        """Delete a participant's rows, and leave no copy of them in the file."""
        with self.connection:
            self.rows("DELETE FROM participants WHERE number = ?", number)
        self.rows("VACUUM")
        self._log_has_remains = True
        self.empty_log()

    def empty_log(self, wait_ms: int = 0) -> bool:
        """Whether it is free of deleted rows. It cannot be emptied while another program reads."""
        if self._log_has_remains:
            [[usual]] = self.rows("PRAGMA busy_timeout")
            self.rows(f"PRAGMA busy_timeout = {wait_ms}")
            self._log_has_remains = self.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0]["busy"]
            self.rows(f"PRAGMA busy_timeout = {usual}")
        return not self._log_has_remains

    @contextmanager
    def serving(self) -> Iterator[None]:
        """A write-ahead log stores a step in one write, but is unsafe on a network file system."""
        self.rows(f"PRAGMA journal_mode = {'WAL' if _is_local(self.folder) else 'DELETE'}")
        self._migrate()
        try:
            yield
        finally:
            with suppress(sqlite3.OperationalError):  # a reader has it open
                self.rows("PRAGMA journal_mode = DELETE")  # one file again, to copy or archive


def _is_local(folder: Path) -> bool:
    kinds = {Path(disk.mountpoint): disk.fstype.lower() for disk in psutil.disk_partitions(True)}
    mounts = [path for path in (folder.resolve(), *folder.resolve().parents) if path in kinds]
    return bool(mounts) and kinds[mounts[0]] in _LOCAL_DISKS


@contextmanager
def opened(folder: Path) -> Iterator[Database]:
    path = folder / DATABASE
    if not is_experiment(folder):
        raise Refusal(f"{folder} is not an experiment's folder: it has no {DATABASE}")
    try:
        with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
            with at(path):
                database = Database(connection, folder)
            yield database
    except sqlite3.Error as error:
        raise Refusal(f"{path}: {error}") from None
