"""Seating policies at the games of a batch. Every `Context` that a policy gets is made here."""

import copy
import functools
import itertools
import secrets
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..compiler.jit import Compiler, rule
from ..core.records import Record, record
from ..core.rng import nth_word
from ..engine.batch import Batch
from ..engine.steps import NO_ACTION, WAIT
from .policy import Context, Player, part
from .routing import Call, Routes

MAX_MATCH = 1000  # games
NOBODY = -1  # in a seat that a learner or a person plays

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
        return cls(pool, [NOBODY if each is None else pool.index(each) for each in team], size)

    def __getstate__(self) -> dict[str, Any]:
        """Pools are made again, since they hold copies of their members' weights."""
        return {name: value for name, value in vars(self).items() if name != "_routes"}

    def begin(self, rows: np.ndarray, games: Any, rounds: Any = 0) -> None:
        """Begin the games with these numbers. Round 0 begins a match, which takes its number."""
        given = np.empty((2, len(rows)), np.int64)
        given[0], given[1] = games, rounds
        _begin(self.rows, rows, given)

    def choose(
        self,
        batch: Batch | None,
        seats: np.ndarray,
        observations: np.ndarray,
        masks: np.ndarray,
        rows: np.ndarray | None = None,
        seeds: np.ndarray | None = None,
    ) -> np.ndarray:
        """The players' actions in `rows`, or in all, and `WAIT` where none is to act.

        The arrays have an entry for every row. Without `seeds`, each row draws its next word.
        Watchers are shown the step first, unless there is no `batch`: a lone position has no past.
        """
        rows = np.arange(len(seats)) if rows is None else rows
        if batch is not None:
            self.watch(batch, seats, rows)
        actions = _repeated(WAIT, len(seats))
        for callee, own, extra in self._calls("act", rows, seats, batch):
            context = functools.partial(self._context, batch, own, seats, seeds)
            seen = _taken(observations, own), _taken(masks, own).view(bool)
            actions[own] = callee.act(*seen, context, **extra)
        _note_steps(self.rows, rows, seats, actions)
        return actions

    def watch(self, batch: Batch, actors: np.ndarray, rows: np.ndarray) -> None:
        """Show the step that is next in `rows` to each policy that watches and is not to act."""
        if not self._routes["watch"].callees:
            return
        for offset in range(1, batch.task.players):
            seats = (actors + offset) % batch.task.players
            for callee, own, extra in self._calls("watch", rows, seats, batch):
                callee.watch(*self._shown(batch, batch.states, own, seats), **extra)
                self.rows["called"][own] |= 1 << seats[own]

    def game_over(self, batch: Batch, rows: np.ndarray, states: np.ndarray | None = None) -> None:
        """Show each policy that has a `game_over` its seat's last view of the batch or `states`."""
        states = batch.states if states is None else states
        for seat in range(batch.task.players) if self._routes["game_over"].callees else ():
            seats = _repeated(seat, len(self.rows))
            for player, own, _ in self._calls("game_over", rows, seats):
                part(player.policy, "game_over")(*self._shown(batch, states, own, seats))
                self.rows["called"][own] |= 1 << seat

    def match_over(self, rows: np.ndarray) -> None:
        """Tell each policy that has a `match_over`, once for each seat in which it was called."""
        if not self._routes["match_over"].callees or not len(rows):
            return
        called = self.rows["met"][rows] | self.rows["called"][rows]
        for seat in range(max(called.tolist()).bit_length()):
            seats = _repeated(seat, len(self.rows))
            for player, own, _ in self._calls("match_over", rows[called >> seat & 1 == 1], seats):
                part(player.policy, "match_over")(self._context(None, own, seats))
        self.rows["met"][rows] = self.rows["called"][rows] = 0

    def _calls(
        self, event: str, rows: np.ndarray, seats: np.ndarray, batch: Batch | None = None
    ) -> list[Call]:
        """Whom to call for this event in these rows' seats: in which rows, and with what more."""
        calls = self._routes[event].split(self.rows["seated"], rows, seats)
        for callee, own, extra in calls if batch else ():
            if not extra and part(callee.policy, "origin").questions_partner:
                extra["ask"] = self._questions(callee, own, 1 - seats[own])
        return calls

    @functools.cached_property
    def _routes(self) -> dict[str, Routes]:
        events = ("act", "watch", "game_over", "match_over")
        return {event: Routes(event, self.pool) for event in events}

    def _questions(self, asker: Player, rows: np.ndarray, seats: np.ndarray) -> Callable[..., Any]:
        """`ask(places, observations, masks)`: what the partner in `rows[places]` would play."""
        for index in set(self.rows["seated"][rows, seats].tolist()):
            asker.require_answers_from(None if index == NOBODY else self.pool[index])

        def ask(places: np.ndarray, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
            imagined = copy.copy(self)
            imagined.rows, imagined._routes = self.rows.take(rows[places]), self._routes
            imagined.rows["draws"] = ~imagined.rows["draws"]  # its real chance stays its own
            return imagined.choose(None, seats[places], observations, masks)

        return ask

    def _shown(
        self, batch: Batch, states: np.ndarray, rows: np.ndarray, seats: np.ndarray
    ) -> tuple[np.ndarray, Context]:
        """The observations and the context of seats that are not to act."""
        viewers, state = seats.take(rows), self.rows.take(rows)
        context = self._context(None, rows, seats)._replace(
            seed=nth_word(nth_word(state["key"], state["draws"]), viewers.view(np.uint64)),
            previous_action=batch.last_actions(states, rows, viewers),
        )
        return batch.look(states.take(rows), viewers)[0], context

    def _context(
        self, batch: Batch | None, rows: np.ndarray, seats: np.ndarray, seeds: Any = None
    ) -> Context:
        seat, first = seats.take(rows), np.empty(len(rows), bool)
        numbers, words = np.empty((3, len(rows)), np.int64), np.empty((3, len(rows)), np.uint64)
        _describe(self.rows, rows, seat, first, numbers, words)
        if batch is None:
            previous = _repeated(NO_ACTION, len(rows))
        else:
            previous = batch.last_actions(batch.states, rows, seat)
        seed = words[0] if seeds is None else seeds[rows]
        game, match, round = numbers[0], numbers[1], numbers[2]  # quicker than unpacking it
        return Context(game, seat, first, seed, match, round, words[1], previous, words[2])


COMPILER = Compiler("the seating of agents", __name__)


@rule
def begin_game(own: Record, game: int, round: int) -> None:
    """In plain Python, `own.round` would be NumPy's method."""
    own.met |= own.called
    own.game, own["round"], own.called = game, round, 0
    if round == 0:
        own.match, own.met, own.match_seed = game, 0, nth_word(~own.key, own.draws)


@COMPILER.kernel
def _begin(state: np.ndarray, rows: np.ndarray, given: np.ndarray) -> None:
    for place, row in enumerate(rows):
        begin_game(state[row], given[0, place], given[1, place])


@COMPILER.kernel
def _note_steps(
    state: np.ndarray, rows: np.ndarray, seats: np.ndarray, actions: np.ndarray
) -> None:
    for row in rows:
        if actions[row] != WAIT:
            state[row].draws += np.uint64(1)
            state[row].called |= 1 << seats[row]


@COMPILER.kernel
def _describe(
    state: np.ndarray,
    rows: np.ndarray,
    seats: np.ndarray,
    first: np.ndarray,
    numbers: np.ndarray,
    words: np.ndarray,
) -> None:
    """Fill in contexts, for which NumPy would take a tenth of a step.

    `numbers` gets `game`, `match` and `round`; `words` gets `seed`, `match_seed`, `private_seed`.
    """
    for place, row in enumerate(rows):
        own, seat, lowest_seat = state[row], seats[place], 0
        first[place] = not own.called >> seat & 1
        numbers[0, place], numbers[1, place] = own.game, own.match
        # A game can end before a seat has acted. Its first call must still start its memory.
        numbers[2, place] = own["round"] if own.met >> seat & 1 else 0
        words[0, place] = nth_word(own.key, own.draws + np.uint64(1))
        words[1, place] = own.match_seed
        while own.seated[lowest_seat] != own.seated[seat]:
            lowest_seat += 1
        # A sum of two scrambled words cannot be unscrambled into the secret of another agent.
        secret, agent = nth_word(own.key, own.match_seed), np.uint64(lowest_seat)
        words[2, place] = nth_word(secret, agent) + nth_word(~secret, agent)


def _repeated(value: int, size: int) -> np.ndarray:
    """`np.full`, three times as fast."""
    array = np.empty(size, np.int64)
    array.fill(value)
    return array


def _taken(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`array[rows]` for rising rows, over twice as fast."""
    return array if len(rows) == len(array) else array.take(rows, 0)


def unused_number() -> int:
    """Where to start numbering games, so that no other env or process has the same numbers."""
    return 2**59 + secrets.randbits(59)


def unused_block() -> int:
    """Where an evaluation starts numbering games, so that no policy recalls an earlier one's."""
    return next(_blocks) * BLOCK
