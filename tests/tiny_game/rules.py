"""Ladder: lay three cards in rising order.

Each seat holds one card, face up. In turn it throws its card away, or lays it if it is higher
than the last one laid, and draws another. The team loses when the next seat has no card.
"""

import numpy as np

from coop_envs.compiler.jit import rule
from coop_envs.core.chance import draw, pile, shuffle_pile
from coop_envs.core.game import LOSS, WIN, state_record
from coop_envs.core.records import Layout, Part
from coop_envs.core.seating import seat_after

RANKS, GOAL, MAX_PLAYERS, MAX_COPIES = 4, 3, 3, 3
NO_CARD = 0
THROW, LAY, ACTIONS = range(3)

STATE = state_record(
    ACTIONS,
    ("top", np.int8),
    ("hands", np.int8, MAX_PLAYERS),
    ("deck", pile(RANKS * MAX_COPIES)),
)
LAYOUT = Layout(
    Part("hands", (MAX_PLAYERS,), high=RANKS, scale=1 / 2),
    Part("deck", (RANKS,), high=MAX_COPIES),
    Part("top", high=RANKS, scale=1 / 2),
    Part("laid", high=GOAL),
    Part("actor", (MAX_PLAYERS,)),
)


@rule
def deal(state, options):
    for rank in range(1, RANKS + 1):
        state.deck.counts[rank] = options.copies
    shuffle_pile(state.deck, state.chance)
    for seat in range(options.players):
        state.hands[seat] = draw(state.deck, state.chance)


@rule
def is_legal(state, options, action):
    return action == THROW or state.hands[state.actor] > state.top


@rule
def apply(state, options, action):
    if action == LAY:
        state.top = state.hands[state.actor]
        state.score += 1
    state.hands[state.actor] = draw(state.deck, state.chance) if state.deck.height else NO_CARD
    state.actor = seat_after(state.actor, 1, options.players)
    if state.score == GOAL:
        state.outcome = WIN
    elif state.hands[state.actor] == NO_CARD:
        state.outcome = LOSS


@rule
def progress(state, options):
    return int(state.score)


@rule
def resample(state, options):
    shuffle_pile(state.deck, state.chance)


@rule
def observe(state, options, seat, reveal, view):
    for offset in range(options.players):
        other = seat_after(seat, offset, options.players)
        view.hands[offset] = state.hands[other]
        view.actor[offset] = other == state.actor
    for rank in range(1, RANKS + 1):
        view.deck[rank - 1] = state.deck.counts[rank]
    view.top, view.laid = state.top, state.score


@rule
def recall(state, options, view):
    for seat in range(options.players):
        state.hands[seat] = view.hands[seat]
        if view.actor[seat]:
            state.actor = seat
    fits = True
    for rank in range(1, RANKS + 1):
        state.deck.counts[rank] = view.deck[rank - 1]
        state.deck.height += view.deck[rank - 1]
        fits = fits and view.deck[rank - 1] <= options.copies
    state.top, state.score = view.top, view.laid
    return fits and state.score < GOAL and state.hands[state.actor] != NO_CARD
