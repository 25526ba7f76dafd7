"""Keeping the seeds and actions of matches as they end. `store/recordings.py` has the file."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.apis.policy import HIDES_STEPS, Player, part
from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal, flag

from ..deals import Deals, first_seed
from ..store import recordings
from .moves import Move, deals_of


def folder_to_record_in(record: Any, out: Any, task: Task) -> Path | None:
    """Checked before any game is played."""
    if not flag("record", record):
        return None
    if out is None:
        raise Refusal("record needs out (--out), the folder to keep the matches in")
    if task.skip_forced:
        raise Refusal(f"a recording has every step, and {HIDES_STEPS}")
    return Path(out)


def recording(
    folder: Path | None, task: Task, split: str, players: Iterable[Player]
) -> AbstractContextManager[recordings.Write | None]:
    if folder is None:
        return nullcontext()
    held_out = any(part(player.policy, "origin").is_held_out for player in players)
    return recordings.writing(
        folder, id=task.id, options=task.options, split=split, held_out=held_out
    )


class MatchLog:
    """Give `add` each move of one `play_games`. It holds only the matches in progress.

    Args:
        write: Gets each match that has ended.
        deals: Those that are played.
        match: The games of a match.
        seating: For a match's number, the player in each seat, and the seats to record it for.
    """

    def __init__(
        self,
        write: recordings.Write,
        deals: Deals,
        match: int,
        seating: Callable[[int], tuple[Sequence[Player], Sequence[int]]],
    ) -> None:
        self._write, self._match, self._seating = write, match, seating
        self._first_seed = first_seed(deals.split, deals.seed)
        self._actions = np.zeros((0, 0), np.uint8)  # of the game in each row of the batch
        self._games: dict[int, list[tuple[int, int, list[int]]]] = {}

    def add(self, move: Move) -> None:
        if move.steps.max() >= self._actions.shape[1]:
            new_rows = 0 if len(self._actions) else len(move.games)
            self._actions = np.pad(self._actions, ((0, new_rows), (0, 128)))
        numbers, rounds = np.divmod(move.games, self._match)
        rows = numbers % len(self._actions)
        self._actions[rows, move.steps] = move.actions
        seeds = self._first_seed + deals_of(move.games[move.ending], self._match)
        for place, seed, score in zip(
            move.ending, seeds.tolist(), move.ended["score"].tolist(), strict=True
        ):
            number, actions = (
                int(numbers[place]),
                self._actions[rows[place], : move.steps[place] + 1],
            )
            self._games.setdefault(number, []).append((seed, score, actions.tolist()))
            if rounds[place] == self._match - 1:
                team, seats = self._seating(number)
                games = zip(
                    ("seeds", "scores", "actions"),
                    zip(*self._games.pop(number), strict=True),
                    strict=True,
                )
                about = {
                    "team": [player.name for player in team],
                    "seats": list(seats),
                    "number": number,
                }
                self._write(about | {name: list(values) for name, values in games})
