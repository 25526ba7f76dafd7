"""Experiments' databases of earlier releases. Each step changes one, within a transaction."""

import hashlib
import json
import sqlite3
import sys
from pathlib import Path

from coop_envs.core.task import stored_options

# Format 1 took these settings of a partner also where they did nothing. There they are now refused.
IDLE_SETTINGS = {"match", "words"}


def _from_1(connection: sqlite3.Connection) -> None:
    """Which steps were fallbacks is unknown. Words were shown as numbers."""
    connection.execute("ALTER TABLE steps ADD COLUMN fallback INTEGER")
    about = json.loads(connection.execute("SELECT json FROM about").fetchone()[0])
    settings = about["settings"]
    settings["options"] = stored_options(settings["task"], settings["options"])
    connection.execute("UPDATE about SET json = ?", [json.dumps(about | {"pictures": False})])


def digest_of_format_1(spec: str) -> str:
    """Of a user's imported module. It stands in the database until a server has compared it."""
    file = getattr(sys.modules.get(spec.partition(":")[0]), "__file__", None)
    return hashlib.sha256(Path(file).read_bytes()).hexdigest() if file else ""


EXPERIMENT_STEPS = {1: _from_1}
