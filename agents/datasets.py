"""`load_matches`: recorded matches as padded arrays, which are played again as they are read."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from coop_envs.apis.policy import HIDES_STEPS
from coop_envs.core.rng import mix
from coop_envs.core.task import Task, make_task, stored_options
from coop_envs.engine.batch import Batch
from coop_envs.engine.steps import NO_ACTION, WAIT
from coop_envs.guards.checks import Refusal, at, flag, whole
from coop_envs.guards.memory import require_memory

from .store import recordings
from .store.recordings import RecordedMatch
from .table.experiment.database import is_experiment
from .table.experiment.records import read_matches


def load_matches(
    path: str | os.PathLike[str],
    allow_test: bool = False,
    *,
    batch_size: int = 64,
    every_seat: bool = False,
) -> Iterator[dict[str, np.ndarray]]:
    """Batches of whole matches, as a watching seat saw them, in the order of their recording.

    Args:
        path: The `--out` folder of a command that had `--record`, or an experiment's folder.
        allow_test: Also load games on test deals or with held-out partners. Never train on those.
        batch_size: The rows of a batch. A row is one match, from one seat.
        every_seat: Also give the partners' seats, and not just the agent's or the participant's.

    Returns:
        Dicts of arrays. By row: `agent`, `partner` (the other seats' names), `seat` and `lengths`.
        By row and step, with a match's games one after another, and zeros or -1 after its end:

        - `observations`, `previous_actions` and `action_masks`, as in a watching `SeatVectorEnv`;
        - `actors` (the seat that took the step), `acting` (whether that is this one) and `actions`
          (the step, as this seat perceived it);
        - `rewards`, `terminated` (at each game's last step), `rounds` and `valid`.
    """
    folder, size = Path(path), whole("batch_size", batch_size, 1)
    heading, matches = (read_matches if is_experiment(folder) else recordings.read)(folder)
    if not flag("allow_test", allow_test) and (heading.held_out or heading.split == "test"):
        games = "with held-out partners" if heading.held_out else "on test deals"
        raise Refusal(
            f"{folder} holds games {games}, which no agent may learn from. Record with "
            "--split training and practice partners, or pass allow_test=True to study these"
        )
    with at(folder):
        task = make_task(heading.id, stored_options(heading.id, heading.options))
        if task.skip_forced:
            raise Refusal(f"a data set has every step, and {HIDES_STEPS}")
    everyone = range(task.players) if flag("every_seat", every_seat) else ()
    rows = ((match, seat) for match in matches for seat in everyone or match.seats)
    return (
        _replayed(folder, task, some) for some in iter(lambda: [*itertools.islice(rows, size)], [])
    )


def _replayed(
    folder: Path, task: Task, rows: Sequence[tuple[RecordedMatch, int]]
) -> dict[str, np.ndarray]:
    if any(not seat < len(match.team) == task.players for match, seat in rows):
        raise Refusal(f"{folder}: a match's team or seats are not for {task.players} players")
    games = [(row, *game) for row, (m, _) in enumerate(rows) for game in enumerate(m.actions)]
    row_of, rounds, lengths = np.array([(row, round, len(own)) for row, round, own in games]).T
    taken = np.full((lengths.max(), len(games)), WAIT)
    for game, (*_, actions) in enumerate(games):
        taken[: len(actions), game] = actions
    totals, seats = np.bincount(row_of, lengths).astype(int), np.array([seat for _, seat in rows])
    arrays = _blank(task, len(rows), totals.max())
    # Where each game begins, in the arrays as flat ones.
    starts = (
        lengths.cumsum()
        - lengths
        + (np.arange(len(rows)) * totals.max() - totals.cumsum() + totals)[row_of]
    )
    batch, viewers, everyone = Batch(task, len(games)), seats[row_of], np.arange(len(games))
    batch.states["deals"]["rng"] = mix(np.array([s for m, _ in rows for s in m.seeds], np.uint64))
    batch.deal()
    previous, report = np.full(len(games), NO_ACTION), batch.report()
    for step, actions in enumerate(taken):
        live, legal = np.flatnonzero(actions != WAIT), report.masks
        is_legal = legal[everyone, actions % legal.shape[1]] * (actions < legal.shape[1]) != 0
        _require(
            folder, rows, row_of[live], (is_legal & ~report.terminated)[live], "an illegal step"
        )
        acting = report.seats == viewers
        legal[~acting] = np.arange(legal.shape[1]) == 0
        values = {"observations": batch.look(batch.states, viewers)[0], "action_masks": legal}
        values |= {"previous_actions": previous, "actors": report.seats, "acting": acting}
        rewards, report = batch.step(actions)
        previous = batch.last_actions(batch.states, everyone, viewers)
        values |= {"actions": previous, "rewards": rewards, "terminated": report.terminated}
        for name, own in (values | {"rounds": rounds}).items():
            arrays[name][starts[live] + step] = own.take(live, 0)
    is_as_stored = report.terminated & (report.scores == [s for m, _ in rows for s in m.scores])
    _require(folder, rows, row_of, is_as_stored, "a game that does not end with its score")
    found = {name: own.reshape(len(rows), -1, *own.shape[1:]) for name, own in arrays.items()}
    others = [",".join(m.team[:seat] + m.team[seat + 1 :]) for m, seat in rows]
    names = {"agent": np.array([m.team[seat] for m, seat in rows]), "partner": np.array(others)}
    return found | names | {"seat": seats, "lengths": totals, "valid": found["rounds"] >= 0}


def _blank(task: Task, rows: int, steps: int) -> dict[str, np.ndarray]:
    size, actions = rows * steps, task.game.actions
    step_bytes = task.observation_size * task.observation_dtype.itemsize + actions + 48
    require_memory(size * step_bytes, f"a batch_size of {rows:,} matches of {steps:,} steps")
    return {
        "observations": np.zeros((size, task.observation_size), task.observation_dtype),
        "action_masks": np.zeros((size, actions), bool),
        "rewards": np.zeros(size, np.float32),
        **{name: np.zeros(size, bool) for name in ("acting", "terminated")},
        **{name: np.full(size, -1) for name in ("previous_actions", "actions", "actors", "rounds")},
    }


def _require(
    folder: Path,
    rows: Sequence[tuple[RecordedMatch, int]],
    row_of: np.ndarray,
    holds: np.ndarray,
    fault: str,
) -> None:
    if not holds.all():
        match = rows[row_of[holds.argmin()]][0]
        raise Refusal(f"{folder}: match {match.number} of {','.join(match.team)} has {fault}")
