"""Keeping the seeds and actions of matches as they end. `store/recordings.py` has the file."""

from collections import defaultdict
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
        self._actions: dict[int, list[int]] = defaultdict(list)  # by game
        self._scores: dict[int, int] = {}

    def add(self, move: Move) -> None:
        for game, action in zip(move.games.tolist(), move.actions.tolist(), strict=True):
            self._actions[game].append(action)
        ended = move.games[move.ending].tolist()
        self._scores.update(zip(ended, move.ended["score"].tolist(), strict=True))
        for game in ended:
            if (game + 1) % self._match == 0:
                self._write(self._finished(game // self._match))

    def _finished(self, number: int) -> dict[str, Any]:
        games = range(number * self._match, (number + 1) * self._match)
        team, seats = self._seating(number)
        return {
            "team": [player.name for player in team],
            "seats": list(seats),
            "number": number,
            "seeds": (self._first_seed + deals_of(np.array(games), self._match)).tolist(),
            "scores": [self._scores.pop(game) for game in games],
            "actions": [self._actions.pop(game) for game in games],
        }
