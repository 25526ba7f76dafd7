"""`informed`, the reference: it may question its partner's policy, as a black box.

It sees only its own observations. As leader, it asks what each word would bring. As follower, it
keeps the tiles under which the leader would have done just what it did, and asks how each
invitation would be answered under them. It weighs the end of a turn by `adaptive`'s values for
such a follower: one who invites when told to, or one who only moves. That is the best play that
we know, and no optimum: it looks no further than one turn.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from coop_envs.apis.policy import Context
from coop_envs.compiler.jit import Compiler, as_index, rule
from coop_envs.core.task import Task
from coop_envs.engine.batch import Batch
from coop_envs.games.frosty_leader.actions import ACTIONS, SAY
from coop_envs.games.frosty_parade.actions import (
    ANSWER,
    DISCARD,
    INVITE,
    NEIGHBOUR,
    POSITION,
    USES_WILD,
)
from coop_envs.games.frosty_parade.orders import AFTER_TRADE, ORDERS
from coop_envs.games.frosty_parade.parade import IN_ORDER
from coop_envs.games.frosty_parade.state import CARD_KINDS, WILD
from coop_envs.guards.checks import Refusal

from ...policies.agent import Agent
from ...policies.memories import Memories, checked_context, recalled
from ...policies.search import recall
from .adaptive.library import STYLES, TURNS_AHEAD
from .adaptive.steps import HANDS
from .adaptive.values import AFTER, values_after_turns

_AT_ONCE = 2**14  # imagined games, in which a follower has 720 tiles
# A memory has, for each tile, the action that the leader would take next, or one of these.
_RULED_OUT, _POSSIBLE = -1, ACTIONS
_TILES = len(ORDERS)
# Then come the invited kid and the score of the last view, and whether the partner invites.
_INVITED, _SCORE, _INVITES, _MEMORY = range(_TILES, _TILES + 4)
_ENDS_TURN = np.isin(np.arange(ACTIONS), [*range(INVITE), *range(ANSWER, SAY)])
_HAND_NUMBER = np.zeros(4**CARD_KINDS, np.uint8)  # by its counts of cards, as digits
_HAND_NUMBER[[sum(4**card for card in hand) for hand in HANDS]] = range(len(HANDS))


class Informed(Agent):
    """A seating gives it `ask(rows, observations, masks)`: what those rows' partners would play."""

    name = "informed"
    has_memory = True

    def __init__(self, task: Task, seed: int = 0, threads: int = 1) -> None:
        super().__init__(task, seed, threads)
        self.require_options(players=2, kids=6, draw_after_discard=False)  # as its values are for
        self.require_options(shuffle_words=False, word_noise=0)  # or it could not put a question
        styles = STYLES[task.rule_options["words"] > 0]  # a follower who only moves, and any other
        self._values = np.array([values_after_turns(style, TURNS_AHEAD) for style in styles])
        self.memories = Memories(_MEMORY, np.int8)
        self.note(questions_partner=True, memory="match")

    def __call__(
        self, observations: Any, action_masks: Any, context: Context | None = None, ask: Any = None
    ) -> np.ndarray:
        with self._seeing(observations, context, ask) as (states, memories):
            is_possible = memories[:, :_TILES] != _RULED_OUT
            leading = np.flatnonzero(states["leader"] == 0)
            is_possible[leading] = states["disorder"][leading, None] == np.arange(_TILES)
            totals = np.zeros(len(states) * ACTIONS)
            for rows, _, imagined in _under_each_tile(states, is_possible):
                games, actions = imagined["legal"].nonzero()
                worths = self._worths(imagined, rows, games, actions, ask, memories[:, _INVITES])
                totals += np.bincount(rows[games] * ACTIONS + actions, worths, len(totals))
        is_allowed = (states["legal"] != 0) & (np.asarray(action_masks) != 0)
        return np.where(is_allowed, totals.reshape(-1, ACTIONS), -np.inf).argmax(1)

    def watch(self, observations: Any, context: Context, ask: Any = None) -> None:
        """Before a leader's step, note what it would do under each tile."""
        with self._seeing(observations, context, ask) as (states, memories):
            is_possible = (memories[:, :_TILES] != _RULED_OUT) & (states["leader"] == 1)[:, None]
            for rows, tiles, imagined in _under_each_tile(states, is_possible):
                memories[rows, tiles] = ask(rows, *Batch(self.task, 1).look(imagined))

    def match_over(self, context: Context) -> None:
        self.memories.set_idle(context.match, context.seat)

    @contextmanager
    def _seeing(self, observations: Any, context: Any, ask: Any) -> Iterator[tuple[Any, Any]]:
        """The games as it sees them from seat 0, and its memories once they hold the last step."""
        if ask is None:
            raise Refusal("informed questions its partner, so it plays only in an evaluation")
        states = recall.recalled(self.task, observations)
        context = checked_context(self, context, len(states), by_match=True)
        vectors = recalled([self.memories] * len(states), context, by_match=True)
        with self.memories.stacked(vectors) as memories:
            _take_in(states, context.first, context.previous_action, memories)
            yield states, memories

    def _worths(
        self, states: Any, rows: Any, games: Any, actions: Any, ask: Any, invites: np.ndarray
    ) -> np.ndarray:
        """Of each action in its game, in cards, up to the end of the turn.

        `rows` has, for each of the games, the row of the call that it was imagined for. By such
        row, `invites` rises for each turn in which a word would bring an invitation, or falls.
        """
        worths = np.empty(len(actions))
        _at_once(states, games, actions, self._values, invites[rows] >= 0, worths)
        if len(going_on := np.flatnonzero(~_ENDS_TURN[actions])):
            batch, rows = Batch(self.task, len(going_on)), rows[games[going_on]]
            batch.states = states.take(games[going_on])
            observations, masks, seats, *_ = batch.step(actions[going_on])[1]
            if len(theirs := np.flatnonzero(seats == 1)):
                answers = ask(rows[theirs], observations.take(theirs, 0), masks.take(theirs, 0))
                masks[theirs] = answers[:, None] == np.arange(ACTIONS)
                turns = rows[theirs[batch.states["turn"][theirs] == 1]]
                inviting = rows[theirs[(answers >= INVITE) & (answers < ANSWER)]]
                invites[turns] = (invites[turns] + 2 * np.isin(turns, inviting) - 1).clip(-5, 5)
            games, actions = masks.nonzero()
            later = self._worths(batch.states, rows, games, actions, ask, invites)
            worths[going_on] += np.maximum.reduceat(later, games.searchsorted(range(len(rows))))
        return worths


def _under_each_tile(states: np.ndarray, is_possible: np.ndarray) -> Iterator[tuple[Any, ...]]:
    """Some rows, a possible tile for each, and their games with that tile."""
    all_rows, all_tiles = is_possible.nonzero()
    for start in range(0, len(all_rows), _AT_ONCE):
        rows, tiles = all_rows[start : start + _AT_ONCE], all_tiles[start : start + _AT_ONCE]
        imagined = states.take(rows)
        imagined["disorder"] = tiles
        yield rows, tiles, imagined


_COMPILER = Compiler("informed", __name__)


@_COMPILER.kernel
def _take_in(states: Any, first: np.ndarray, previous: np.ndarray, memories: np.ndarray) -> None:
    """Rule out the tiles that the last step belies, and renumber the rest after its trade."""
    for row in range(len(states)):
        state, memory, action = states[row], memories[row], previous[row]
        for tile in range(_TILES):
            fits = memory[tile] == _POSSIBLE or (memory[tile] == action and action >= 0)
            memory[tile] = _POSSIBLE if fits else _RULED_OUT
        if 0 <= action < DISCARD and _ENDS_TURN[action]:
            other = NEIGHBOUR[action] if action < INVITE else max(memory[_INVITED], 0)
            for tile in range(_TILES):
                after = AFTER[POSITION[action], other, tile]
                if after > tile:
                    memory[tile], memory[after] = memory[after], memory[tile]
        memory[IN_ORDER], highest = _RULED_OUT, _RULED_OUT
        for tile in range(_TILES):
            highest = max(highest, memory[tile])
        # If no tile is left, the leader leaves something to chance, and so it starts again.
        if first[row] or memory[_SCORE] != state.score or highest == _RULED_OUT:
            for tile in range(_TILES):
                memory[tile] = _RULED_OUT if tile == IN_ORDER else _POSSIBLE
        memory[_INVITED], memory[_SCORE] = state.invited_kid, state.score


@rule
def _hand_after(hand: np.ndarray, spent: int, place: int, other: int) -> int:
    """Its number once a card, or -1, is gone and the kids at two places have traded."""
    digits = 0
    for card in range(CARD_KINDS):
        now = other if card == place else place if card == other else card
        digits += min(max(hand[card] - (card == spent), 0), 3) << 2 * now
    return int(_HAND_NUMBER[digits])


@_COMPILER.kernel
def _at_once(
    states: Any, games: Any, actions: Any, values: Any, is_inviter: Any, worths: np.ndarray
) -> None:
    """An action is worth the value of any end of a turn that it brings, less its cards."""
    for index, action in enumerate(actions):
        state = states[games[index]]
        own = values[1 * is_inviter[games[index]], 1 * (state.turn == state.leader)]
        player, helper = state.hands[state.turn], state.hands[1 - state.turn]
        if action == DISCARD:
            left = own[0, _hand_after(helper, -1, 0, 0), state.disorder]
            worths[index] = left - state.hand_sizes[state.turn]
        elif _ENDS_TURN[action]:
            place, is_move = as_index(POSITION[action]), action < INVITE
            other = as_index(NEIGHBOUR[action] if is_move else state.invited_kid)
            card = WILD if USES_WILD[action] else place
            kept = min(_hand_after(player, card if is_move else -1, place, other), len(own) - 1)
            others = _hand_after(helper, -1 if is_move else card, place, other)
            worths[index] = own[kept, others, AFTER_TRADE[state.disorder, place, other]] - 1
        else:
            worths[index] = -1.0 if action < SAY else 0.0
