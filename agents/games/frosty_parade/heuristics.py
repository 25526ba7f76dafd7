"""Frosty Parade: take the turn that wastes the fewest cards, and spare the wilds."""

import numpy as np

from coop_envs.compiler.jit import rule
from coop_envs.core.records import Record
from coop_envs.games.frosty_parade.actions import DISCARD, answer_action, invite_action, move_action
from coop_envs.games.frosty_parade.orders import MAX_KIDS, PAIRS
from coop_envs.games.frosty_parade.parade import cards_left
from coop_envs.games.frosty_parade.state import NO_KID, WILD

from ...policies.scripted import UNPLAYABLE, action_of, ranked

BLIND_ORDER = ("answer", "move", "invite", "discard")

# Costs, in points. Among equals the highest action number wins, so a swap goes before a move.
CARD = 100
DISCARDED_CARD = 60  # a hand with no good turn in it is worth less than others
WILD_COST = 15  # on top, since a wild would serve for any kid later
DOUBLE_DISCOUNT = 10  # for a card that is held twice

SEARCH_CARDS = 10  # how far the planner looks

PAIR = np.zeros((MAX_KIDS, MAX_KIDS), np.uint8)  # the number of two places, as `gains` has them
PAIR[tuple(np.transpose(PAIRS))] = range(len(PAIRS))
PAIR += PAIR.T


@rule
def gain(view: Record, position: int, other: int) -> int:
    """How far trading these two places lowers the cards that the tile needs, in points."""
    return CARD * int(view.gains[PAIR[position, other]])


@rule
def choose(view: Record, legal: np.ndarray, options: Record) -> int:
    best = ranked(-DISCARDED_CARD * int(view.hand_sizes[0]), DISCARD, legal)
    invited = 0
    for position in range(MAX_KIDS):
        invited = max(invited, position * int(view.invited[position]))
    for position in range(MAX_KIDS):
        wild = int(view.hands[0, position] == 0)
        cost = CARD + WILD_COST * wild - DOUBLE_DISCOUNT * (view.hands[0, position] > 1)
        if not legal[DISCARD]:
            points = gain(view, position, invited) * (position != invited) - cost
            best = max(best, ranked(points, answer_action(position, wild), legal))
            continue
        for backward in range(2):
            neighbour = min(max(position - 1 + 2 * backward, 0), MAX_KIDS - 1)
            points = gain(view, position, neighbour) - cost
            best = max(best, ranked(points, move_action(position, backward, wild), legal))
        for offset in range(1, options.players):
            if options.hidden_hands:
                answer = likely_answer(view, options, position, offset)
            else:
                answer = best_answer(view, options, position, offset)
            best = max(best, ranked(answer - cost, invite_action(position, offset, wild), legal))
    return action_of(best)


@rule
def best_answer(view: Record, options: Record, position: int, helper: int) -> int:
    """The points of the best card with which a helper could answer."""
    without_card = -WILD_COST if view.hands[helper, WILD] else UNPLAYABLE
    best = UNPLAYABLE
    for other in range(MAX_KIDS):
        extra = 0 if view.hands[helper, other] else without_card
        barred = (other == position) | (other >= options.kids)
        best = max(best, gain(view, position, other) + extra + 2 * UNPLAYABLE * barred)
    return best - CARD


@rule
def likely_answer(view: Record, options: Record, position: int, helper: int) -> int:
    """The same, on average over the hands that the helper could hold."""
    unseen = int(view.cards_left) - int(view.hand_sizes[0])
    expected = -2.0 * CARD
    for level in range(-1, 3):  # add the chance of an answer that gains at least this much
        cards = 0
        for other in range(options.kids):
            if other != position and gain(view, position, other) >= CARD * level:
                cards += int(view.decks[0, other]) + int(view.decks[0, WILD]) * (cards == 0)
        none = 1.0
        for drawn in range(view.hand_sizes[helper]):
            none *= max(unseen - cards - drawn, 0) / max(unseen - drawn, 1)
        expected += CARD * (1 - none)
    return int(expected) - CARD


@rule
def far_enough(start: Record, state: Record) -> bool:
    """Where the planner ends a rollout: the luck of later tiles would drown what it measures."""
    left = cards_left(state)
    spent = cards_left(start) - left
    return state.invited_kid == NO_KID and spent >= SEARCH_CARDS and left > SEARCH_CARDS
