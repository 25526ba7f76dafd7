"""`load_matches`: recorded matches as padded arrays, which are played again as they are read."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from coop_envs.apis.policy import HIDES_STEPS
from coop_envs.core.rng import mix
from coop_envs.core.task import Task, make_task, stored_options
from coop_envs.engine.batch import Batch, bytes_per_game
from coop_envs.engine.steps import NO_ACTION
from coop_envs.guards.checks import Refusal, at, flag, whole
from coop_envs.guards.memory import require_memory

from .deals import is_test_seed
from .store import recordings
from .store.recordings import RecordedMatch
from .table.experiment.database import is_experiment
from .table.experiment.records import read_matches

Arrays = dict[str, np.ndarray]
Row = tuple[RecordedMatch, int]  # and the seat that it is seen from


def load_matches(
    path: str | os.PathLike[str],
    allow_test: bool = False,
    *,
    batch_size: int = 64,
    every_seat: bool = False,
) -> Iterator[Arrays]:
    """Batches of whole matches, as a watching seat saw them, in the order of their recording.

    Args:
        path: The `--out` folder of a command that had `--record`, or an experiment's folder.
        allow_test: Also load games on test deals or with held-out partners. Never train on those.
        batch_size: The rows of a batch. A row is one match, from one seat.
        every_seat: Also give the partners' seats, and not just the agent's or the participant's.

    Returns:
        Dicts of arrays. By row: `id`, `agent`, `partner` (the other seats'), `seat` and `lengths`.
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

    def batches() -> Iterator[Arrays]:
        while some := list(itertools.islice(rows, size)):
            with at(folder):  # a user may have joined the lines of several recordings
                if not allow_test and any(is_test_seed(s) for m, _ in some for s in m.seeds):
                    raise Refusal("some of its matches are on test deals, and need allow_test=True")
                yield _as_arrays(task, some)

    return batches()


def _as_arrays(task: Task, rows: Sequence[Row]) -> Arrays:
    if any(not seat < len(match.team) == task.players for match, seat in rows):
        raise Refusal(f"a match's team or seats are not for {task.players} players")
    lengths = np.array([sum(map(len, match.actions)) for match, _ in rows])
    seats, longest = np.array([seat for _, seat in rows]), int(lengths.max())
    purpose = f"a batch_size of {len(rows):,} matches of {longest:,} steps"
    require_memory(len(rows) * longest * bytes_per_game(task), purpose)
    valid = np.arange(longest) < lengths[:, None]
    (row_of, place_of), arrays = valid.nonzero(), {}
    for steps, found in _played_again(task, rows):
        places = row_of[steps], place_of[steps]
        for name, values in found.items():
            if name not in arrays:
                arrays[name] = np.zeros((*valid.shape, *values.shape[1:]), values.dtype)
            arrays[name][places] = values
    for name in ("previous_actions", "actions", "actors", "rounds"):
        arrays[name][~valid] = -1
    others = [",".join(m.team[:seat] + m.team[seat + 1 :]) for m, seat in rows]
    names = {"agent": np.array([m.team[seat] for m, seat in rows]), "partner": np.array(others)}
    names["id"] = np.full(len(rows), task.id)
    return arrays | names | {"seat": seats, "lengths": lengths, "valid": valid}


def _played_again(task: Task, rows: Sequence[Row]) -> Iterator[tuple[np.ndarray, Arrays]]:
    """One step of each game in progress at a time, with its number among the steps of all rows."""
    matches = [match for match, _ in rows]
    recorded = np.array([action for m in matches for game in m.actions for action in game])
    lengths = np.array([len(game) for match in matches for game in match.actions])
    facts = [(n, seat, *game) for n, (m, seat) in enumerate(rows) for game in enumerate(m.scores)]
    games = np.array(facts)  # each one's row, seat, round and score
    batch, ends = Batch(task, len(games)), lengths.cumsum()
    batch.states["deals"]["rng"] = mix(np.array([s for m in matches for s in m.seeds], np.uint64))
    batch.deal()
    steps, previous = ends - lengths, np.full(len(games), NO_ACTION)

    def require(holds: np.ndarray, fault: str) -> None:
        if not holds.all():
            match = matches[games[holds.argmin(), 0]]
            raise Refusal(f"match {match.number} of {','.join(match.team)} has {fault}")

    while len(games):
        _, seats, rounds, scores = games.T.copy()
        actions, everyone, count = recorded[steps], np.arange(len(games)), task.game.actions
        observations, masks = batch.look(batch.states, seats)
        require((actions < count) & (masks[everyone, actions % count] != 0), "an illegal step")
        actors = batch.states["actor"].astype(np.int64)
        masks[actors != seats] = np.arange(count) == 0  # a partner's could tell of its hand
        found = {"observations": observations, "action_masks": masks.view(bool), "rounds": rounds}
        found |= {"previous_actions": previous, "actors": actors, "acting": actors == seats}
        rewards, report = batch.step(actions)
        previous, is_last = batch.last_actions(batch.states, everyone, seats), steps + 1 == ends
        require(report.terminated == is_last, "a game that does not end with its last step")
        require(~is_last | (report.scores == scores), "a score that does not follow from its steps")
        found |= {"actions": previous, "rewards": rewards.astype(np.float32), "terminated": is_last}
        yield steps, found
        batch.keep(going_on := np.flatnonzero(~is_last))
        games, steps, ends, previous = (a[going_on] for a in (games, steps + 1, ends, previous))
