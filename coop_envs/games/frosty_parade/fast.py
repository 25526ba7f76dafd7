"""Quicker forms of Frosty Parade's rules. A test holds `mark_legal` equal to `rules.is_legal`."""

from typing import Any

import numpy as np

from ...compiler.jit import rule
from ...compiler.rows import ROW, pick, put, row
from ...core.records import Record
from ...core.seating import seat_after
from .actions import DISCARD, answer_action, invite_action, move_action
from .orders import MAX_KIDS
from .state import NO_KID, WILD

POSITIONS = np.arange(ROW, dtype=np.int8)


@rule
def is_usual(options: Record) -> bool:
    return options.players == 2 and not options.hidden_hands


@rule
def make_usual(options: Record) -> None:
    options.players, options.hidden_hands = 2, False


@rule
def by_position(state: Record, counts: np.ndarray) -> Any:
    """Counts of cards as a row: of the kid at each position, and then of wilds."""
    return pick(row(counts), row(state.parade))


@rule
def mark_legal(state: Record, options: Record) -> None:
    """Each condition is a row, true or false for each position."""
    legal, actor, position = state.legal, state.actor, row(POSITIONS)
    held = by_position(state, state.hands[actor])
    has_card = held > 0
    has_wild = (position < options.kids) & (state.hands[actor, WILD] > 0)
    # Both cases are worked out, which is quicker than a branch that cannot be predicted.
    answering, on_turn = state.invited_kid != NO_KID, state.invited_kid == NO_KID
    differs = row(state.parade) != state.invited_kid
    has_no_other = held == state.hand_sizes[actor]
    put(legal, answer_action(0, 0), has_card & answering & (differs | has_no_other), MAX_KIDS)
    put(legal, answer_action(0, 1), has_wild & answering & differs, MAX_KIDS)
    has_card, has_wild = has_card & on_turn, has_wild & on_turn
    legal[DISCARD] = on_turn
    room_in_front, room_behind = position > 0, position < options.kids - 1
    put(legal, move_action(0, 0, 0), has_card & room_in_front, MAX_KIDS)
    put(legal, move_action(0, 1, 0), has_card & room_behind, MAX_KIDS)
    put(legal, move_action(0, 0, 1), has_wild & room_in_front, MAX_KIDS)
    put(legal, move_action(0, 1, 1), has_wild & room_behind, MAX_KIDS)
    for offset in range(1, options.players):
        helper = seat_after(actor, offset, options.players)
        # With hidden hands any card will do, so that the mask gives nothing away.
        useless = by_position(state, state.hands[helper]) * (not options.hidden_hands)
        can_answer = useless < state.hand_sizes[helper]
        put(legal, invite_action(0, offset, 0), has_card & can_answer, MAX_KIDS)
        put(legal, invite_action(0, offset, 1), has_wild & can_answer, MAX_KIDS)
