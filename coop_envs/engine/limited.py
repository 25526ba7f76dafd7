"""A batch whose games are cut off after so many steps, as Gymnasium's `TimeLimit` cuts one."""

from typing import Any

import numpy as np

from ..core.game import PLAYING
from ..core.task import Task
from .actions import as_actions
from .batch import Batch, Report, warn_of_step_after_end
from .kernels import RESET_NEXT_STEP, RESET_SAME_STEP, WAIT


class LimitedBatch(Batch):
    """A `Batch` that treats a game as over once it has taken `limit` steps."""

    def __init__(self, task: Task, size: int, threads: int, autoreset: int, limit: int) -> None:
        super().__init__(task, size, threads, autoreset)
        self.limit = limit
        self._steps = np.zeros(self.size, np.int64)
        self._truncated = np.zeros(self.size, bool)

    def truncated(self) -> np.ndarray:
        return self._truncated.copy()

    def deal(self, chosen: np.ndarray | None = None) -> None:
        super().deal(chosen)
        rows = slice(None) if chosen is None else chosen
        self._steps[rows], self._truncated[rows] = 0, False

    def checked(self, actions: Any) -> np.ndarray:
        """A game that was cut off ignores its action, which therefore need not be legal."""
        numbers = as_actions(actions, self.size, self._actions)
        ignored = (self._steps == self.limit) & (numbers >= 0) & (numbers < self._actions)
        return super().checked(np.where(ignored, self.states["legal"].argmax(1), numbers))

    def step(
        self, actions: np.ndarray, observations: np.ndarray | None = None
    ) -> tuple[np.ndarray, Report]:
        over = (self._steps == self.limit) | (self.states["outcome"] != PLAYING)
        if self.autoreset == RESET_NEXT_STEP:
            self.deal(over)
        elif (actions[over] != WAIT).any():
            warn_of_step_after_end()
        actions = np.where(over, WAIT, actions)
        rewards, report = super().step(actions, observations)
        self._steps += actions != WAIT
        truncated = self._steps == self.limit
        if self.autoreset == RESET_SAME_STEP:
            self._steps[report.terminated] = 0  # the kernel has dealt these again
            report = self._deal_again(truncated & ~report.terminated, report)
        self._truncated = truncated
        return rewards, report

    def _deal_again(self, rows: np.ndarray, report: Report) -> Report:
        if not rows.any():
            return report
        self.ended[rows] = self.states[rows]
        self.deal(rows)
        fresh = self.report()
        report.observations[:] = fresh.observations  # the caller may have given this array
        return fresh._replace(observations=report.observations, terminated=report.terminated)

    def __getstate__(self) -> tuple[Any, ...]:
        return super().__getstate__(), self.limit, self._steps, self._truncated

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        inherited, self.limit, self._steps, self._truncated = state
        super().__setstate__(inherited)
