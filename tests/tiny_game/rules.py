"""Ladder: lay three cards in rising order.

Each seat holds one card, face up. In turn it throws its card away, or lays it if it is higher
than the last one laid, and draws another. The team loses when the next seat has no card.
"""

import numpy as np

from coop_envs.chance import draw, pile, shuffle_pile
from coop_envs.game import LOSS, WIN, state_record
from coop_envs.jit import rule
from coop_envs.records import Layout, Part
from coop_envs.seats import seat_after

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
def deal(game, options):
    for rank in range(1, RANKS + 1):
        game.deck.counts[rank] = options.copies
    shuffle_pile(game.deck, game.chance)
    for seat in range(options.players):
        game.hands[seat] = draw(game.deck, game.chance)


@rule
def mark_legal(game, options):
    game.legal[THROW] = True
    game.legal[LAY] = game.hands[game.actor] > game.top


@rule
def apply(game, options, action):
    if action == LAY:
        game.top = game.hands[game.actor]
        game.score += 1
    game.hands[game.actor] = draw(game.deck, game.chance) if game.deck.height else NO_CARD
    game.actor = seat_after(game.actor, 1, options.players)
    if game.score == GOAL:
        game.outcome = WIN
    elif game.hands[game.actor] == NO_CARD:
        game.outcome = LOSS


@rule
def progress(game, options):
    return int(game.score)


@rule
def resample(game, options):
    shuffle_pile(game.deck, game.chance)


@rule
def observe(game, options, seat, all_hands, view):
    for offset in range(options.players):
        other = seat_after(seat, offset, options.players)
        view.hands[offset] = game.hands[other]
        view.actor[offset] = other == game.actor
    for rank in range(1, RANKS + 1):
        view.deck[rank - 1] = game.deck.counts[rank]
    view.top, view.laid = game.top, game.score


@rule
def recall(game, options, view):
    for seat in range(options.players):
        game.hands[seat] = view.hands[seat]
        if view.actor[seat]:
            game.actor = seat
    fits = True
    for rank in range(1, RANKS + 1):
        game.deck.counts[rank] = view.deck[rank - 1]
        game.deck.height += view.deck[rank - 1]
        fits = fits and view.deck[rank - 1] <= options.copies
    game.top, game.score = view.top, view.laid
    return fits and game.score < GOAL and game.hands[game.actor] != NO_CARD
