"""Seating policies at the games of a batch. Every `Context` that a policy gets is made here."""

import copy
import functools
import itertools
import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..compiler.jit import Compiler
from ..core.records import record
from ..core.rng import nth_word
from ..engine.batch import Batch
from ..engine.steps import NO_ACTION, WAIT
from ..guards.checks import Refusal
from .policy import Context, Player, part

MAX_MATCH = 1000  # games
NOBODY = -1  # in a seat that a learner or a person plays

BLOCK = 2**40  # of numbers, for the games of one evaluation
_blocks = itertools.count(2**20 + secrets.randbits(21))  # above those of `unused_number`


class Listeners(NamedTuple):
    """Who is called for one kind of event: players, or pools that stand for several."""

    callees: list[Any]
    # For each player of the seating, and last for `NOBODY`: its callee or -1, and its place in it.
    callee_of: np.ndarray
    place_in_pool: np.ndarray


class Call(NamedTuple):
    callee: Any
    rows: np.ndarray
    extra: dict[str, Any]  # what it takes beside a player's usual arguments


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
        return {name: value for name, value in vars(self).items() if name != "_listeners"}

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
        actions = np.full(len(seats), WAIT)
        for callee, own, extra in self._calls("act", rows, seats, batch):
            context = functools.partial(self._context, batch, own, seats, seeds)
            seen = _taken(observations, own), _taken(masks, own).view(bool)
            actions[own] = callee.act(*seen, context, **extra)
        _note_steps(self._words(), rows, seats, actions)
        return actions

    def watch(self, batch: Batch, actors: np.ndarray, rows: np.ndarray) -> None:
        """Show the step that is next in `rows` to each policy that watches and is not to act."""
        if not self._listeners["watch"].callees:
            return
        for offset in range(1, batch.task.players):
            seats = (actors + offset) % batch.task.players
            for callee, own, extra in self._calls("watch", rows, seats, batch):
                callee.watch(*self._shown(batch, batch.states, own, seats), **extra)
                self.rows["called"][own] |= 1 << seats[own]

    def game_over(self, batch: Batch, rows: np.ndarray, states: np.ndarray | None = None) -> None:
        """Show each policy that has a `game_over` its seat's last view of the batch or `states`."""
        states = batch.states if states is None else states
        for seat in range(batch.task.players) if self._listeners["game_over"].callees else ():
            seats = np.full(len(self.rows), seat)
            for player, own, _ in self._calls("game_over", rows, seats):
                part(player.policy, "game_over")(*self._shown(batch, states, own, seats))
                self.rows["called"][own] |= 1 << seat

    def match_over(self, rows: np.ndarray) -> None:
        """Tell each policy that has a `match_over`, once for each seat in which it was called."""
        if not self._listeners["match_over"].callees or not len(rows):
            return
        called = self.rows["met"][rows] | self.rows["called"][rows]
        for seat in range(self.rows["seated"].shape[1]):
            seats = np.full(len(self.rows), seat)
            for player, own, _ in self._calls("match_over", rows[called >> seat & 1 == 1], seats):
                part(player.policy, "match_over")(self._context(None, own, seats))
        self.rows["met"][rows] = self.rows["called"][rows] = 0

    def _calls(
        self, event: str, rows: np.ndarray, seats: np.ndarray, batch: Batch | None = None
    ) -> Iterator[Call]:
        """Each listener to this event that sits in some of these rows, in the row's seat."""
        callees, callee_of, place_in_pool = self._listeners[event]
        order, which = np.empty((2, len(rows)), np.int64)
        ends = np.zeros(len(callees) + 1, np.int64)
        _sort(self._words(), rows, seats, callee_of, place_in_pool, order, which, ends)
        start = 0
        for callee, end in zip(callees, ends.tolist(), strict=False):
            if start < end:
                own = order[start:end]
                if not isinstance(callee, Player):
                    yield Call(callee, own, {"which": which[start:end]})
                elif batch is not None and part(callee.policy, "origin").questions_partner:
                    yield Call(callee, own, {"ask": self._questions(callee, batch, own, seats)})
                else:
                    yield Call(callee, own, {})
            start = end

    @functools.cached_property
    def _listeners(self) -> dict[str, Listeners]:
        events = ("act", "watch", "game_over", "match_over")
        return {event: _listeners_to(event, self.pool) for event in events}

    def _questions(
        self, asker: Player, batch: Batch, rows: np.ndarray, seats: np.ndarray
    ) -> Callable[..., np.ndarray]:
        """`ask(places, observations, masks)`: what the partner in `rows[places]` would play."""
        others = 1 - seats[rows]
        for index in set(self.rows["seated"][rows, others].tolist()):
            _require_open_to_questions(asker, None if index == NOBODY else self.pool[index])

        def ask(places: np.ndarray, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
            imagined = copy.copy(self)
            imagined.rows, imagined._listeners = self.rows.take(rows[places]), self._listeners
            imagined.rows["draws"] = ~imagined.rows["draws"]  # its real chance stays its own
            return imagined.choose(None, others[places], observations, masks)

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
        _describe(self._words(), rows, seat, first, numbers, words)
        if batch is None:
            previous = np.full(len(rows), NO_ACTION)
        else:
            previous = batch.last_actions(batch.states, rows, seat)
        seed = words[0] if seeds is None else seeds[rows]
        match = numbers[1], numbers[2], words[1]
        return Context(numbers[0], seat, first, seed, *match, previous, words[2])

    def _words(self) -> np.ndarray:
        """`rows` for kernels, which then need no compiling for each record type."""
        return self.rows.view(np.int64).reshape(len(self.rows), -1)


def _listeners_to(event: str, players: Sequence[Player]) -> Listeners:
    """Policies with the same `pool_key` act and watch in one call."""
    groups: dict[Any, list[int]] = {}
    for index, player in enumerate(players):
        if event == "act" or part(player.policy, event):
            # A user's wrapper may pass on the attributes of one of ours, and must still be called.
            can_pool = event in ("act", "watch") and getattr(type(player.policy), "pooled", None)
            key = part(player.policy, "pool_key") if can_pool else None
            groups.setdefault(index if key is None else (can_pool, key), []).append(index)
    listeners = Listeners([], *np.full((2, len(players) + 1), -1))
    for key, group in groups.items():
        policies: list[Any] = [players[index].policy for index in group]
        listeners.callee_of[group] = len(listeners.callees)
        listeners.place_in_pool[group] = range(len(group))
        is_alone = isinstance(key, int)
        listeners.callees.append(players[key] if is_alone else policies[0].pooled(policies))
    return listeners


def _require_open_to_questions(asker: Player, partner: Player | None) -> None:
    cannot = f"{asker.name} questions its partner's policy, so it cannot play with"
    if partner is None:
        raise Refusal(f"{cannot} a person or a learner")
    if partner.has_memory and not part(partner.policy, "_can_be_questioned"):
        raise Refusal(
            f"{cannot} {partner.name}, which has a memory. A policy that takes a context only "
            "for its chance can say `has_memory = False`"
        )


_COMPILER = Compiler("the seating of agents")
_KEY, _DRAWS, _GAME, _MATCH, _ROUND, _MATCH_SEED, _CALLED, _MET, _SEATED = range(9)  # of `_words`


@_COMPILER.kernel
def _sort(
    state: np.ndarray,
    rows: np.ndarray,
    seats: np.ndarray,
    callee_of: np.ndarray,
    place_in_pool: np.ndarray,
    order: np.ndarray,
    which: np.ndarray,
    ends: np.ndarray,
) -> None:
    """A counting sort of the rows that have a callee. Each callee's rows stop at its `ends`."""
    for row in rows:
        callee = callee_of[state[row, _SEATED + seats[row]]]
        if callee >= 0:
            ends[callee + 1] += 1
    for callee in range(1, len(ends)):
        ends[callee] += ends[callee - 1]
    for row in rows:
        player = state[row, _SEATED + seats[row]]
        callee = callee_of[player]
        if callee >= 0:
            order[ends[callee]], which[ends[callee]] = row, place_in_pool[player]
            ends[callee] += 1


@_COMPILER.kernel
def _note_steps(
    state: np.ndarray, rows: np.ndarray, seats: np.ndarray, actions: np.ndarray
) -> None:
    for row in rows:
        if actions[row] != WAIT:
            state[row, _DRAWS] += 1
            state[row, _CALLED] |= 1 << seats[row]


@_COMPILER.kernel
def _describe(
    state: np.ndarray,
    rows: np.ndarray,
    seats: np.ndarray,
    first: np.ndarray,
    numbers: np.ndarray,
    words: np.ndarray,
) -> None:
    """Fill in contexts. NumPy takes a tenth of a step for this."""
    for place, row in enumerate(rows):
        own, seat, lowest_seat = state[row], seats[place], 0
        first[place] = not own[_CALLED] >> seat & 1
        numbers[0, place], numbers[1, place] = own[_GAME], own[_MATCH]
        # A game can end before a seat has acted. Its first call must still start its memory.
        numbers[2, place] = own[_ROUND] if own[_MET] >> seat & 1 else 0
        key, match_seed = np.uint64(own[_KEY]), np.uint64(own[_MATCH_SEED])
        words[0, place], words[1, place] = nth_word(key, np.uint64(own[_DRAWS] + 1)), match_seed
        while own[_SEATED + lowest_seat] != own[_SEATED + seat]:
            lowest_seat += 1
        # A sum of two scrambled words cannot be unscrambled, so it tells no other agent's.
        secret, agent = nth_word(key, match_seed), np.uint64(lowest_seat)
        words[2, place] = nth_word(secret, agent) + nth_word(~secret, agent)


def _taken(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`array[rows]` for rising rows, over twice as fast."""
    return array if len(rows) == len(array) else array.take(rows, 0)


def unused_number() -> int:
    """Where to start numbering games, so that no other env or process has the same numbers."""
    return 2**59 + secrets.randbits(59)


def unused_block() -> int:
    """Where an evaluation starts numbering games, so that no policy recalls an earlier one's."""
    return next(_blocks) * BLOCK
