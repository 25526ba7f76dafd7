"""Seating policies at the games of a batch. Every `Context` that a policy gets is made here."""

import functools
import itertools
import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..compiler.jit import Compiler
from ..core.records import record
from ..core.rng import nth_word
from ..engine.steps import WAIT
from .policy import Context, Player, part

MAX_MATCH = 1000  # games
NOBODY = -1  # in a seat that a learner or a person plays
EVERY_ROW = slice(None)

Act = Callable[..., np.ndarray]

BLOCK = 2**40  # of numbers, for the games of one evaluation
_blocks = itertools.count(2**20 + secrets.randbits(21))  # above those of `unused_number`


class Seating:
    """Who sits where in each game, and how far each match has come. `rows` is its whole state.

    Args:
        pool: The players.
        lineup: For each seat, an index into `pool` or `NOBODY`.
        size: The number of games.
    """

    more_fields: tuple[Any, ...] = ()
    pools = True  # whether policies with the same `pool_key` play in one call

    def __init__(self, pool: Sequence[Player], lineup: Sequence[int], size: int) -> None:
        self.pool = pool
        fields = record(
            ("key", np.uint64),
            ("draws", np.uint64),  # the last word of the key's sequence that was used
            ("game", np.int64),
            ("match", np.int64),
            ("round", np.int64),
            ("match_seed", np.uint64),
            ("called", np.int64),  # a bit for each seat whose policy was called in this game
            ("met", np.int64),  # the same, for the earlier games of the match
            ("seated", np.int64, len(lineup)),
            *self.more_fields,
        )
        self.rows = np.zeros(size, fields)
        self.rows["seated"] = lineup

    @classmethod
    def of_team(cls, team: Sequence[Player | None], size: int) -> "Seating":
        """The same team at every game. A player in several seats gets one call for them all."""
        pool = [player for player in dict.fromkeys(team) if player is not None]
        seating = cls(pool, [NOBODY if each is None else pool.index(each) for each in team], size)
        seating.pools = False  # pooling is slower when each player has many rows
        return seating

    def begin(self, rows: np.ndarray, games: Any, rounds: Any = 0) -> None:
        """Begin the games with these numbers. Round 0 begins a match, which takes its number."""
        state = self.rows
        state["met"][rows] |= state["called"][rows]
        state["game"][rows], state["round"][rows], state["called"][rows] = games, rounds, 0
        new = rows[state["round"][rows] == 0]
        state["match"][new], state["met"][new] = state["game"][new], 0
        state["match_seed"][new] = nth_word(~state["key"][new], state["draws"][new])

    def choose(
        self,
        seats: np.ndarray,
        observations: np.ndarray,
        masks: np.ndarray,
        rows: Any = EVERY_ROW,
        seeds: np.ndarray | None = None,
    ) -> np.ndarray:
        """The players' actions in `rows`, and `WAIT` in the others.

        The arrays have an entry for every row. Without `seeds`, each row draws its next word.
        """
        self.rows["draws"][rows] += 1
        actions = np.full(len(seats), WAIT)
        for act, own in self._calls(rows, seats):
            context = functools.partial(self._context, own, seats, seeds)
            actions[own] = act(_taken(observations, own), _taken(masks, own).view(bool), context)
        self.rows["called"][rows] |= 1 << seats[rows]
        return actions

    def game_over(self, rows: np.ndarray, observe: Callable[[np.ndarray, int], np.ndarray]) -> None:
        """Show each policy that has a `game_over` its seat's last view, `observe(rows, seat)`."""
        if not self._having["game_over"]:
            return
        last_words = nth_word(self.rows["key"], self.rows["draws"])
        for seat in range(self.rows["seated"].shape[1]):
            seats = np.full(len(self.rows), seat)
            seeds = nth_word(last_words, seats.view(np.uint64))
            for tell, own in self._methods("game_over", rows, seat):
                tell(observe(own, seat), self._context(own, seats, seeds))
                self.rows["called"][own] |= 1 << seat

    def match_over(self, rows: np.ndarray) -> None:
        """Tell each policy that has a `match_over`, once for each seat in which it was called."""
        if not self._having["match_over"] or not len(rows):
            return
        called = self.rows["met"][rows] | self.rows["called"][rows]
        for seat in range(self.rows["seated"].shape[1]):
            for tell, own in self._methods("match_over", rows[called >> seat & 1 == 1], seat):
                tell(self._context(own, np.full(len(self.rows), seat), None))
        self.rows["met"][rows] = self.rows["called"][rows] = 0

    @functools.cached_property
    def _having(self) -> dict[str, set[int]]:
        """For each method that tells a policy of an event, the players that have it."""
        return {
            name: {index for index, player in enumerate(self.pool) if part(player.policy, name)}
            for name in ("game_over", "match_over")
        }

    def _methods(self, name: str, rows: np.ndarray, seat: int) -> Iterator[tuple[Any, np.ndarray]]:
        """This method of each policy that has it and sits in `seat`, with its share of `rows`."""
        seated = self.rows["seated"][rows, seat]
        for index in sorted(self._having[name].intersection(seated.tolist())):
            yield part(self.pool[index].policy, name), rows[seated == index]

    def _calls(self, rows: Any, seats: np.ndarray) -> Iterator[tuple[Act, Any]]:
        """The `act` of each player or group that is to act, with its rows."""
        if len(self.pool) == 1:
            yield self.pool[0].act, rows
            return
        rows = np.arange(len(seats))[rows]
        acting = self.rows["seated"][rows, seats[rows]]
        callers, caller_of, which = self._callers
        calling = caller_of[acting] if len(callers) > len(self.pool) else acting
        for index in np.flatnonzero(np.bincount(calling)).tolist():
            act, own = callers[index].act, calling == index
            if index >= len(self.pool):
                act = functools.partial(act, which=which[acting[own]])
            yield act, rows.compress(own)

    @functools.cached_property
    def _callers(self) -> tuple[list[Player], np.ndarray, np.ndarray]:
        """The pool, then a joint player for each group of policies with the same `pool_key`.

        With them come, for each player, the index of who plays for it and its place in its group.
        """
        groups: dict[Any, list[int]] = {}
        for index, player in enumerate(self.pool):
            if self.pools and (key := part(player.policy, "pool_key")) is not None:
                groups.setdefault(key, []).append(index)
        callers = list(self.pool)
        caller_of, which = np.arange(len(callers)), np.zeros(len(callers), np.int64)
        for group in groups.values():
            policies: list[Any] = [self.pool[index].policy for index in group]
            distinct = list(dict.fromkeys(policies))
            if len(distinct) > 1:
                caller_of[group], which[group] = len(callers), list(map(distinct.index, policies))
                callers.append(Player(distinct[0].pooled(distinct), self.pool[group[0]].name))
        return callers, caller_of, which

    def _context(self, rows: Any, seats: np.ndarray, seeds: np.ndarray | None) -> Context:
        rows = np.arange(len(seats)) if rows is EVERY_ROW else rows
        seat, first = seats.take(rows), np.empty(len(rows), bool)
        fields = np.empty((5, len(rows)), np.uint64)
        _describe(self.rows.view(np.uint64).reshape(len(seats), -1), rows, seat, first, fields)
        game, match, rounds = fields[:3].view(np.int64)
        seed = fields[3] if seeds is None else seeds[rows]
        return Context(game, seat, first, seed, match, rounds, fields[4])


@Compiler("the seating of agents").kernel
def _describe(
    state: np.ndarray, rows: np.ndarray, seats: np.ndarray, first: np.ndarray, fields: np.ndarray
) -> None:
    """Fill in contexts from a seating's rows, as words. NumPy takes a tenth of a step for this."""
    for place, row in enumerate(rows):
        key, draws, game, match, round, match_seed, called, met = state[row, :8]
        seat = np.uint64(1 << seats[place])
        first[place] = not called & seat
        fields[0, place], fields[1, place] = game, match
        # A game can end before a seat has acted. Its first call must still start its memory.
        fields[2, place] = round if met & seat else np.uint64(0)
        fields[3, place], fields[4, place] = nth_word(key, draws), match_seed


def _taken(array: np.ndarray, rows: Any) -> np.ndarray:
    """`array[rows]`, over twice as fast."""
    return array if rows is EVERY_ROW else array.take(rows, 0)


def unused_number() -> int:
    """Where to start numbering games, so that no other env or process has the same numbers."""
    return 2**59 + secrets.randbits(59)


def unused_block() -> int:
    """Where an evaluation starts numbering games, so that no policy recalls an earlier one's."""
    return next(_blocks) * BLOCK
