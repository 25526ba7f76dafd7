"""Experiments' databases of earlier releases. Each step changes one, within a transaction."""

import json
import sqlite3


def _from_1(connection: sqlite3.Connection) -> None:
    """Which steps were fallbacks is unknown. So is a user's code, which had another digest."""
    connection.execute("ALTER TABLE steps ADD COLUMN fallback INTEGER")
    about = json.loads(connection.execute("SELECT json FROM about").fetchone()[0])
    for partner in about["partners"].values():
        if len(partner["fingerprint"] or "") == 64:  # those of weights are shorter
            partner["fingerprint"] = None
    connection.execute("UPDATE about SET json = ?", [json.dumps(about)])


EXPERIMENT_STEPS = {1: _from_1}
