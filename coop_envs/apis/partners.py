"""A batch in which fixed partners play every seat but the learner's."""

import functools
from collections.abc import Sequence

import numpy as np

from ..core.records import record
from ..core.rng import mix, nth_word
from ..engine.batch import Batch, Report
from ..engine.kernels import WAIT
from .policy import Context, Player


class Seating:
    """Who sits where in each game. Its chance is counter-based, so `rows` is its whole state.

    Args:
        players: The number of seats.
        size: The number of games.
        pool: The partners.
        seat: The learner's seat, or `None` to draw one for each game.
    """

    def __init__(self, players: int, size: int, pool: Sequence[Player], seat: int | None) -> None:
        self.players, self.pool, self.seat = players, pool, seat
        self.rows = np.zeros(
            size,
            record(
                ("key", np.uint64),
                ("draws", np.uint64),
                ("game", np.int64),
                ("learner", np.int64),
                ("partners", np.int64, players),  # for each seat, an index into the pool
                ("has_acted", np.bool_, players),
                ("unpaid", np.float64),  # earned since the learner last acted
            ),
        )
        self.rows["game"] = np.arange(size) - size

    def reseed(self, rows: np.ndarray, keys: np.ndarray) -> None:
        """Start the chance of these rows again, from a generator state each."""
        self.rows["key"][rows] = mix(~keys)  # unrelated to the deals that the same keys give
        self.rows["draws"][rows] = 0

    def seat_everyone(self, rows: np.ndarray, lineup: Sequence[int] | None = None) -> None:
        """Begin a game in these rows, with partners by `lineup` or else drawn from the pool."""
        seating = self.rows
        seating["game"][rows] += len(seating)
        seating["has_acted"][rows], seating["unpaid"][rows] = False, 0.0
        drawn_seat = self._words(rows) % np.uint64(self.players)
        seating["learner"][rows] = drawn_seat if self.seat is None else self.seat
        for seat in range(self.players):
            drawn = self._words(rows) % np.uint64(len(self.pool))
            seating["partners"][rows, seat] = drawn if lineup is None else lineup[seat]

    def waiting(self, seats: np.ndarray, over: np.ndarray) -> np.ndarray:
        """The rows in which a partner is to act."""
        return np.flatnonzero(~over & (seats != self.rows["learner"]))

    def choose(
        self, rows: np.ndarray, seats: np.ndarray, observations: np.ndarray, masks: np.ndarray
    ) -> np.ndarray:
        """The partners' actions in `rows`. The arrays have an entry for every row."""
        actions = np.full(len(self.rows), WAIT)
        partners, seeds = self.rows["partners"][rows, seats[rows]], self._words(rows)
        for index in np.unique(partners):
            own = rows[partners == index]
            first = ~self.rows["has_acted"][own, seats[own]]
            fields = (self.rows["game"][own], seats[own], first, seeds[partners == index])
            context = functools.partial(Context, *fields)
            actions[own] = self.pool[index].act(observations[own], masks[own] != 0, context)
        self.rows["has_acted"][rows, seats[rows]] = True
        return actions

    def play_partners(self, batch: Batch, report: Report) -> Report:
        """Play on until every game is over or back with its learner, and report from that seat."""
        while len(rows := self.waiting(report.seats, report.terminated | batch.truncated())):
            rewards, report = batch.step(
                self.choose(rows, report.seats, report.observations, report.masks)
            )
            self.rows["unpaid"] += rewards
        learners = self.rows["learner"].copy()
        over = report.seats != learners  # it ended on a partner's turn
        for seat in np.unique(learners[over]).tolist():
            rows = np.flatnonzero(over & (learners == seat))
            report.observations[rows] = batch.report(batch.states[rows], seat).observations
        return report._replace(seats=learners)

    def _words(self, rows: np.ndarray) -> np.ndarray:
        self.rows["draws"][rows] += 1
        return nth_word(self.rows["key"][rows], self.rows["draws"][rows])
