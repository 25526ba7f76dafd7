"""The seating of the seat envs, in which partners from a pool play every seat but the learner's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..compiler.jit import rule
from ..core.records import Record
from ..core.rng import mix, nth_word
from ..engine.batch import Batch, Report
from ..engine.steps import WAIT
from .policy import Player
from .seating import COMPILER, NOBODY, Seating, begin_game, unused_number

_EQUAL = np.empty(0)  # the bounds of partners who are all as likely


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
        self.seat = seat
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
        self.match_over(rows[rounds == 0])  # a reset may cut one short
        seat = NOBODY if self.seat is None else self.seat
        bounds = _EQUAL if self._bounds is None else self._bounds
        _seat(self.rows, rows, rounds, self._first_number, seat, len(self.pool), bounds)
        if lineup is not None:
            self.rows["seated"][rows] = lineup
            self.rows["seated"][rows, seat] = NOBODY

    def play_partners(self, batch: Batch, report: Report) -> None:
        """Play on until every game is over or back with its learner. `report` is from a step."""
        rows, unpaid = np.arange(batch.size), self.rows["unpaid"]
        while due := _keep_due(self.rows, rows, report.seats, report.terminated, batch.truncated()):
            rows = rows[:due]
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


@COMPILER.kernel
def _seat(
    state: np.ndarray,
    rows: np.ndarray,
    rounds: np.ndarray,
    first_number: int,
    seat: int,
    partners: int,
    bounds: np.ndarray,
) -> None:
    for place, row in enumerate(rows):
        own = state[row]
        if rounds[place] == 0:
            drawn_seat = _next_word(own) % np.uint64(len(own.seated))
            own.learner = np.int64(drawn_seat) if seat == NOBODY else seat
            for each in range(len(own.seated)):
                own.seated[each] = _drawn_partner(_next_word(own), partners, bounds)
            own.seated[own.learner] = NOBODY
        begin_game(own, first_number + own.games_begun * len(state) + row, rounds[place])
        own.games_begun, own.unpaid = own.games_begun + 1, 0.0


@rule
def _next_word(own: Record) -> Any:
    own.draws += np.uint64(1)
    return nth_word(own.key, own.draws)


@rule
def _drawn_partner(word: Any, partners: int, bounds: np.ndarray) -> Any:
    if len(bounds) == 0:
        return np.int64(word % np.uint64(partners))
    return np.searchsorted(bounds, (word >> np.uint64(11)) / 2**53, "right")


@COMPILER.kernel
def _keep_due(
    state: np.ndarray, rows: np.ndarray, actors: np.ndarray, ended: np.ndarray, cut: np.ndarray
) -> int:
    """Move the rows in which a partner is to act to the front, and count them."""
    count = 0
    for row in rows:
        rows[count] = row
        count += (actors[row] != state[row].learner) & ~ended[row] & ~cut[row]
    return count
