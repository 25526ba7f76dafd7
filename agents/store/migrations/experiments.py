"""Experiments' databases of earlier releases. Each step changes one, within a transaction."""

import json
import re
import sqlite3
from typing import Any

from coop_envs.core.task import make_task, stored_options


def _from_1(connection: sqlite3.Connection) -> None:
    """Which steps were fallbacks is unknown. So is a user's code, which had another digest."""
    connection.execute("ALTER TABLE steps ADD COLUMN fallback INTEGER")
    about = json.loads(connection.execute("SELECT json FROM about").fetchone()[0])
    for partner in about["partners"].values():
        if len(partner["fingerprint"] or "") == 64:  # those of weights are shorter
            partner["fingerprint"] = None
    settings = about["settings"]
    settings["options"] = stored_options(settings["task"], settings["options"])
    if make_task(settings["task"], settings["options"]).rule_options.get("words", 0) < 2:
        _unshuffle(settings, about["partners"])
    connection.execute("UPDATE about SET json = ?", [json.dumps(about)])


def _unshuffle(settings: dict[str, Any], origins: dict[str, Any]) -> None:
    """`@words=shuffled` did nothing without words, and is now refused. Partners stay distinct."""
    setting = re.compile(r"\s*@\s*words\s*=\W*shuffled[\"']?", re.IGNORECASE)
    names = {text: setting.sub("", text) for text in origins}
    if len({names[text] for text in settings["partners"]}) == len(settings["partners"]):
        settings["partners"] = [names[text] for text in settings["partners"]]
        settings["practice_partner"] = names[settings["practice_partner"]]
        for text, name in names.items():
            origin = origins.pop(text)
            origins[name] = origin | {"spec": setting.sub("", origin["spec"])}


EXPERIMENT_STEPS = {1: _from_1}
