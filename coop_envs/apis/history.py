"""A match so far, in words. It is written from one seat's observations, so it can leak nothing."""

from collections import deque

from ..core.records import Record
from ..core.task import Task
from ..guards.checks import whole

HISTORY, MAX_HISTORY = 250, 2000  # lines. A match of the benchmark has at most 209
MAX_LINE = 150  # characters


def checked_history(lines: int) -> int:
    return whole("history", lines, 0, MAX_HISTORY)


class History:
    """The latest lines. If a step is missed, it is empty until the next game begins."""

    def __init__(self, task: Task, lines: int) -> None:
        self.task, self.games = task, 0
        self.lines: deque[str] = deque(maxlen=lines)
        self._state: Record | None = None  # the latest, while no step of its game was missed
        self._as_seen = b""

    def see(self, state: Record, action: int, first: bool, last: bool = False) -> Record:
        """Take in the state recalled after `action`, and return it under this game's names."""
        game, before = self.task.game, self._state
        if not self.lines.maxlen or game.retell is None or (before is None and not first):
            return state
        if before is not None and state.tobytes() == self._as_seen:
            state = before  # as when a failed call is tried again
        elif first:
            self._as_seen, self.games = state.tobytes(), self.games + 1
            if self.lines:
                self.lines.append(f"Game {self.games} begins.")
        else:
            self._as_seen, line = state.tobytes(), None
            if 0 <= action < game.actions:
                line = game.retell(before, self.task.game_options, int(action), state)
            if line is None:
                self._state = None
                self.lines.clear()
                return state
            if line:
                self.lines.append(line)
        if last:
            self.lines.append(f"Game {self.games} ends with a score of {state.score}.")
        self._state = None if last else state.copy()
        return state

    def text(self) -> str:
        """Its section of a prompt, or nothing."""
        about = f"Its last {self.lines.maxlen} lines at most, the latest last."
        return "\n".join(["# The match so far", about, *self.lines]) if self.lines else ""
