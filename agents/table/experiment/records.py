"""An experiment's data as tidy rows: one for each participant, game, decision and answer.

Match 0 is the practice game. A decision's `server_seconds` run from the step before, and so include
showing the partner's moves. Its `browser_seconds` run from when the legal moves were marked, as the
browser reports it. A `fallback` is a step at which a text agent gave no valid reply, so that the
first legal action was played. It is empty where the server did not record it.
"""

import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from coop_envs.core.game import PLAYING, WIN

from .database import Database
from .design import PRACTICE, Stage, deal_name, order, partner_of, stages
from .file import Experiment

Row = dict[str, Any]
_PLACE = "participant status partner practice match round"
COLUMNS = {  # so that a file with no row yet still has its header
    "participants": "participant status stage partner slot order consented last_active minutes",
    "games": f"{_PLACE} deal score won steps started replay fallbacks",
    "decisions": f"{_PLACE} step seat by action action_name legal_actions time server_seconds "
    "browser_seconds fallback",
    "answers": "participant status partner match question answer",
}


@dataclass
class Records:
    experiment: Experiment
    partners: dict[str, Any]  # what each spec stood for
    participants: list[Row] = field(default_factory=list)
    games: list[Row] = field(default_factory=list)
    decisions: list[Row] = field(default_factory=list)
    answers: list[Row] = field(default_factory=list)
    replays: dict[str, str] = field(default_factory=dict)  # by file name


def read_records(database: Database) -> Records:
    with database.snapshot() as copy:
        return _records(copy)


def _records(database: Database) -> Records:
    experiment = Experiment.model_validate(database.about["settings"])
    records = Records(experiment, database.about["partners"])
    for who in database.rows("SELECT * FROM participants ORDER BY number"):
        records.participants.append(participant := _participant(experiment, who))
        own = {key: participant[key] for key in ("participant", "status")}
        for game in database.rows("SELECT * FROM games WHERE participant = ?", who["number"]):
            _add_game(records, database, own, who["slot"], game)
        for row in database.rows("SELECT * FROM answers WHERE participant = ?", who["number"]):
            partner = row["match"] and partner_of(experiment, who["slot"], row["match"])
            answer = {key: row[key] for key in ("match", "question", "answer")}
            records.answers.append(own | {"partner": partner} | answer)
    return records


def _participant(experiment: Experiment, who: sqlite3.Row) -> Row:
    stage = stages(experiment)[who["stage"]]
    is_idle = time.time() - who["last_active"] > 60 * experiment.idle_minutes
    partners = [experiment.partners[i] for i in order(who["slot"], len(experiment.partners))]
    return {
        "participant": who["id"],
        "status": "finished" if stage.kind == "done" else "dropped out" if is_idle else "playing",
        "stage": _stage_name(stage),
        "partner": partners[stage.match - 1] if stage.match else None,
        "slot": who["slot"],
        "order": " > ".join(partners),
        "consented": _moment(who["consented"]),
        "last_active": _moment(who["last_active"]),
        "minutes": round((who["last_active"] - who["consented"]) / 60, 2),
    }


def _stage_name(stage: Stage) -> str:
    if stage.match == PRACTICE:
        return "practice"
    return stage.kind if stage.match is None else f"{stage.kind} {stage.match}"


def _add_game(records: Records, database: Database, own: Row, slot: int, game: sqlite3.Row) -> None:
    experiment, match, replay = records.experiment, game["match"], database.replay_of(game)
    place = own | {
        "partner": partner_of(experiment, slot, match),
        "practice": match == PRACTICE,
        "match": match,
        "round": game["round"] + 1,
    }
    steps, previous = database.steps_of(game), game["started"]
    for number, (env, action) in enumerate(replay.steps()):
        if action is None:
            break
        seat, step = int(env.record.actor), steps[number]
        decision = {
            "step": number + 1,
            "seat": seat,
            "by": "participant" if seat == experiment.seat else "agent",
            "action": action,
            "action_name": env.action_name(action),
            "legal_actions": int(env.action_masks().sum()),
            "time": _moment(step["time"]),
            "server_seconds": round(step["time"] - previous, 3),
            "browser_seconds": step["browser_seconds"],
            "fallback": None if step["fallback"] is None else bool(step["fallback"]),
        }
        records.decisions.append(place | decision)
        previous = step["time"]
    is_over = env.record.outcome != PLAYING
    name = f"replays/p{game['participant']}-match{match}-round{game['round'] + 1}.json"
    result = {
        "deal": deal_name(experiment, slot, match, game["round"]),
        "score": int(env.record.score) if is_over else None,
        "won": bool(env.record.outcome == WIN) if is_over else None,
        "steps": len(steps),
        "started": _moment(game["started"]),
        "replay": name,
        "fallbacks": total(step["fallback"] for step in steps),
    }
    records.games.append(place | result)
    records.replays[name] = replay.text()


def total(counts: Iterable[int | None]) -> int | None:
    """Their sum. With unknown ones among them, a sum of 0 is unknown too."""
    counts = list(counts)
    return sum(filter(None, counts)) or (None if None in counts else 0)


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
