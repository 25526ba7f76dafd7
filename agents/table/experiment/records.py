"""An experiment's data as tidy rows: one for each participant, game, decision and answer.

Match 0 is the practice game. A decision's `server_seconds` run from the step before, and so include
showing the partner's moves. Its `browser_seconds` run from when the legal moves were marked, as the
browser reports it. A `fallback` is a step at which a text agent gave no valid reply, so that the
first legal action was played. It is empty where the server did not record it.
"""

import sqlite3
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from coop_envs.core.game import PLAYING, WIN
from coop_envs.core.task import Task, make_task

from ...catalogue import is_held_out
from ...store.recordings import FORMAT, Heading, RecordedMatch
from .database import Database, opened
from .design import PRACTICE, deal_name, order, partner_of, stages
from .file import Experiment
from .tracks import programs_games

Row = dict[str, Any]
_PLACE = "participant status partner practice match round"
COLUMNS = {
    "participants": "participant status stage partner slot order consented last_active minutes "
    "pictures notebook",
    "games": f"{_PLACE} deal score won steps started replay fallbacks",
    "decisions": f"{_PLACE} step seat by action action_name legal_actions time server_seconds "
    "browser_seconds fallback",
    "answers": "participant status partner match question answer",
}


@dataclass
class Records:
    experiment: Experiment
    partners: dict[str, Any]  # what each spec stood for
    pictures: bool  # whether words were shown as such
    programs: list[Row] = field(default_factory=list)  # their matches in the participants' places
    participants: list[Row] = field(default_factory=list)
    games: list[Row] = field(default_factory=list)
    decisions: list[Row] = field(default_factory=list)
    answers: list[Row] = field(default_factory=list)
    replays: dict[str, str] = field(default_factory=dict)  # by file name

    def add(self, name: str, *values: Any) -> None:
        """A row, in the order of its `COLUMNS`."""
        getattr(self, name).append(dict(zip(COLUMNS[name].split(), values, strict=True)))


def read_records(stored: Database, with_programs: bool = False) -> Records:
    with stored.snapshot() as database:
        experiment = Experiment.model_validate(database.about["settings"])
        records = Records(experiment, database.about["partners"], database.about["pictures"])
        if with_programs:
            records.programs = programs_games(database, experiment)
        for who in database.rows("SELECT * FROM participants ORDER BY number"):
            own = _add_participant(records, who)
            for game in database.rows("SELECT * FROM games WHERE participant = ?", who["number"]):
                _add_game(records, database, own, who["slot"], game)
            query = "SELECT match, question, answer FROM answers WHERE participant = ?"
            for match, question, answer in database.rows(query, who["number"]):
                partner = match and partner_of(experiment, who["slot"], match)
                records.add("answers", *own, partner, match, question, answer)
    return records


def read_matches(folder: Path) -> tuple[Heading, Iterator[RecordedMatch]]:
    """Each participant's matches, with the games of them that were finished."""
    with opened(folder) as stored, stored.snapshot() as database:
        experiment = Experiment.model_validate(database.about["settings"])
    task = make_task(experiment.task, experiment.options)
    specs = [*experiment.partners, experiment.practice_partner]
    about: Any = {"id": experiment.task, "options": task.options, "split": "experiment"}
    held_out = any(is_held_out(spec, task) for spec in specs)
    return Heading(format=FORMAT, held_out=held_out, **about), _matches(folder, experiment, task)


def _matches(folder: Path, experiment: Experiment, task: Task) -> Iterator[RecordedMatch]:
    """From a snapshot, so a slow reader holds up no server."""
    query = "SELECT DISTINCT number, match, slot FROM games JOIN participants"
    with opened(folder) as stored, stored.snapshot() as database:
        for number, match, slot in database.rows(f"{query} ON participant = number ORDER BY 1, 2"):
            replays = database.replays_of(number, match, experiment)
            ends = [deque(replay.steps(), 1)[0][0].record for replay in replays]
            if finished := sum(end.outcome != PLAYING for end in ends):
                team = [partner_of(experiment, slot, match)] * task.players
                team[experiment.seat] = f"participant {number}"
                yield RecordedMatch(
                    team=team,
                    seats=[experiment.seat],
                    number=match,
                    seeds=[int(replay.seed or 0) for replay in replays[:finished]],
                    scores=[int(end.score) for end in ends[:finished]],
                    actions=[replay.actions for replay in replays[:finished]],
                )


def _add_participant(records: Records, who: sqlite3.Row) -> tuple[str, str]:
    """Returns the id and the status, with which all of their rows begin."""
    experiment, slot = records.experiment, who["slot"]
    began, last = who["consented"], who["last_active"]
    kind, match = stages(experiment)[who["stage"]]
    is_idle = time.time() - last > 60 * experiment.idle_minutes
    own = who["id"], "finished" if kind == "done" else "dropped out" if is_idle else "playing"
    stage = "practice" if match == PRACTICE else f"{kind} {match}" if match else kind
    partners = [experiment.partners[i] for i in order(slot, len(experiment.partners))]
    partner = partners[match - 1] if match else None
    times = _moment(began), _moment(last), round((last - began) / 60, 2)
    look = records.pictures, experiment.notebook
    records.add("participants", *own, stage, partner, slot, " > ".join(partners), *times, *look)
    return own


def _add_game(
    records: Records, database: Database, own: tuple[str, str], slot: int, game: sqlite3.Row
) -> None:
    experiment, match = records.experiment, game["match"]
    replay = database.replay_of(game, experiment)
    place = *own, partner_of(experiment, slot, match), match == PRACTICE, match, game["round"] + 1
    steps, previous = database.steps_of(game), game["started"]
    for number, (env, action) in enumerate(replay.steps()):
        if action is None:
            break
        seat, step = int(env.record.actor), steps[number]
        by = "participant" if seat == experiment.seat else "agent"
        choice = action, env.action_name(action), int(env.action_masks().sum())
        times = _moment(step["time"]), round(step["time"] - previous, 3), step["browser_seconds"]
        fallback = None if step["fallback"] is None else bool(step["fallback"])
        records.add("decisions", *place, number + 1, seat, by, *choice, *times, fallback)
        previous = step["time"]
    outcome = env.record.outcome
    result = (None, None) if outcome == PLAYING else (int(env.record.score), bool(outcome == WIN))
    deal, started = deal_name(experiment, slot, match, game["round"]), _moment(game["started"])
    file = f"replays/p{game['participant']}-match{match}-round{game['round'] + 1}.json"
    fallbacks = total(step["fallback"] for step in steps)
    records.add("games", *place, deal, *result, len(steps), started, file, fallbacks)
    records.replays[file] = replay.text()


def total(counts: Iterable[int | None]) -> int | None:
    """Their sum. With unknown ones among them, a sum of 0 is unknown too."""
    counts = list(counts)
    return sum(filter(None, counts)) or (None if None in counts else 0)


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
