"""Frosty Parade's state. Kids, seats and positions count from 0."""

import numpy as np

from ...compiler.rows import ROW
from ...core.chance import pile
from ...core.game import EarlierState, state_record
from ...core.records import Field, Record
from .actions import ACTIONS
from .options import MAX_COPIES, MAX_PLAYERS, MAX_TILES, Options
from .orders import MAX_KIDS

WILD = MAX_KIDS  # a card is a kid's number, or this
CARD_KINDS = MAX_KIDS + 1
MAX_CARDS = 2 * CARD_KINDS * MAX_COPIES
NO_KID = -1

# Kinds of turn, in `turn_kind`.
NO_TURN, MOVED_FORWARD, MOVED_BACK, SWAPPED, DISCARDED = range(5)

FIELDS = (
    ("turn", np.uint8),  # whose turn it is; the helper is the actor while an invitation is open
    ("invited_kid", np.int8),  # NO_KID without an invitation
    ("parade", np.uint8, ROW),  # the kid at each position, then WILD
    ("hands", np.int8, (MAX_PLAYERS, ROW)),  # how many of each card
    ("hand_sizes", np.int8, MAX_PLAYERS),
    ("tile", np.int16),  # the face-up one
    ("disorder", np.uint16),  # the order that says where the kid at each position must go
    ("tiles", np.int16, MAX_TILES),  # this game's, in order; `score` of them are completed
    ("given_tiles", np.int8),  # how many of those come from `tiles=`; 0 if they are random
    ("cards_asked", np.int16),  # what the later tiles needed when turned up, for the shaped reward
    # Each seat's last turn.
    ("turn_kind", np.int8, MAX_PLAYERS),
    ("turn_helper", np.int8, MAX_PLAYERS),
    ("turn_kids", np.int8, (MAX_PLAYERS, 2)),  # the player's, then the neighbour or the answer
    ("turn_wilds", np.int8, (MAX_PLAYERS, 2)),  # whether a wild stood for each
    ("first_deck", pile(MAX_CARDS)),
    ("second_deck", pile(MAX_CARDS // 2)),
)


def known_field(seats: int) -> Field:
    """How many of each card all seats know a hidden hand to hold."""
    return "known", np.int8, (seats, CARD_KINDS)


# The largest deal has the most chance events: two cards for each of four seats, and a tile.
STATE = state_record(ACTIONS, *FIELDS, known_field(MAX_PLAYERS), chance_events=9)


def _from_format_1(state: Record, old: Record, options: Options) -> None:
    """Format 1 kept `known` in the second deck, which hidden hands leave unused."""
    state.chance.rng = old.chance.rng
    if options.hidden_hands:
        by_seat = old.second_deck.cards[: MAX_PLAYERS * ROW].reshape(MAX_PLAYERS, ROW)
        state.known[:] = by_seat[:, :CARD_KINDS]


EARLIER_STATES = (EarlierState(state_record(ACTIONS, *FIELDS), _from_format_1),)
