"""The seating of the seat envs, in which partners from a pool play every seat but the learner's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.rng import mix, nth_word
from ..engine.batch import Batch, Report
from ..engine.steps import WAIT
from .policy import Player
from .seating import NOBODY, Seating, unused_number


class Partners(Seating):
    """Each match draws who sits where.

    Args:
        pool: The partners.
        players: The number of seats.
        size: The number of games.
        seat: The learner's seat, or `None` to draw one for each match.
        weights: Each partner's relative chance, or `None` for equal ones.
    """

    more_fields = (
        ("learner", np.int64),
        ("unpaid", np.float64),  # earned since the learner last acted
        ("games_begun", np.int64),
        ("games_ended", np.int64),
    )

    def __init__(
        self,
        pool: Sequence[Player],
        players: int,
        size: int,
        seat: int | None,
        weights: Sequence[float] | None = None,
    ) -> None:
        super().__init__(pool, [0] * players, size)
        for partner in pool:
            partner.require_answers_from(None)
        self.players, self.seat = players, seat
        self._first_number = unused_number()
        self.weigh(weights)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        # A copy may share a policy with its original, so its later games get numbers of their own.
        vars(self).update(attributes, _first_number=unused_number())

    def weigh(self, weights: Sequence[float] | None) -> None:
        self._bounds = None if weights is None else np.cumsum(weights) / np.cumsum(weights)[-1]

    def reseed(self, rows: np.ndarray, keys: np.ndarray) -> None:
        """Start the chance of these rows again, from a generator state each."""
        self.rows["key"][rows] = mix(~keys)  # unrelated to the deals that the same keys give
        self.rows["draws"][rows] = 0

    def seat_everyone(
        self, rows: np.ndarray, rounds: np.ndarray, lineup: Sequence[int] | None = None
    ) -> None:
        """Begin a game in these rows. In round 0, partners are drawn, or given by `lineup`."""
        state, new = self.rows, rows[rounds == 0]
        self.match_over(new)  # a reset may cut one short
        ahead = np.arange(1, self.players + 2, dtype=np.uint64)[:, None]
        words = nth_word(state["key"][new], state["draws"][new] + ahead)
        state["draws"][new] += len(words)
        drawn_seat = words[0] % np.uint64(self.players)
        state["learner"][new] = drawn_seat if self.seat is None else self.seat
        state["seated"][new] = self._drawn_partners(words[1:]).T if lineup is None else lineup
        state["seated"][new, state["learner"][new]] = NOBODY
        begun = state["games_begun"][rows]
        self.begin(rows, self._first_number + begun * len(state) + rows, rounds)
        state["games_begun"][rows], state["unpaid"][rows] = begun + 1, 0.0

    def play_partners(self, batch: Batch, report: Report) -> None:
        """Play on until every game is over or back with its learner. `report` is from a step."""
        learners, unpaid = self.rows["learner"], self.rows["unpaid"]
        while True:
            is_due = (report.seats != learners) & ~(report.terminated | batch.truncated())
            if not len(rows := is_due.nonzero()[0]):
                return
            actions = self.choose(batch, report.seats, report.observations, report.masks, rows)
            unpaid += batch.step_some(rows, actions, report)

    def with_partners(self, batch: Batch, actions: np.ndarray) -> np.ndarray:
        """One step for each game: the learner's action, or a partner's. `WAIT` stays as it is."""
        report, is_played = batch.report(), actions != WAIT
        rows = is_played.nonzero()[0]
        theirs = self.choose(batch, report.seats, report.observations, report.masks, rows)
        return np.where(theirs == WAIT, actions, theirs)

    def learners_view(self, batch: Batch, report: Report) -> Report:
        """The report, with the learner's own observations written over any other seat's."""
        learners = self.rows["learner"].copy()
        if len(rows := (report.seats != learners).nonzero()[0]):
            report.observations[rows] = batch.look(batch.states.take(rows), learners[rows])[0]
        return report._replace(seats=learners)

    def game_over(self, batch: Batch, rows: np.ndarray, states: np.ndarray | None = None) -> None:
        """Tell the policies only once, though a finished game may wait for many steps."""
        begun, ended = self.rows["games_begun"], self.rows["games_ended"]
        if len(rows) and len(rows := rows[ended[rows] < begun[rows]]):
            ended[rows] = begun[rows]
            super().game_over(batch, rows, states)

    def _drawn_partners(self, words: np.ndarray) -> np.ndarray:
        if self._bounds is None:
            return words % np.uint64(len(self.pool))
        return self._bounds.searchsorted((words >> np.uint64(11)) / 2**53, "right")
