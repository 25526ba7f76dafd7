"""The quicker form of what is legal. A test holds it equal to `rules.is_legal`."""

import numpy as np

from ...compiler.jit import rule
from ...compiler.rows import ROW, put, row
from ...core.records import Record
from .actions import DISCARD, PASS, SET_SIZE, USE_WAND, collect_action, give_action
from .options import HAND_KINDS, MAX_COLOURS, RAINBOW, UNICORN, WAND
from .rules import held_by_anyone
from .state import ACTING, DISCARDING

RAINBOWS_USED = np.arange(ROW, dtype=np.int8)
FAIRIES_USED = SET_SIZE - RAINBOWS_USED


@rule
def mark_legal(state: Record, options: Record) -> None:
    """Each condition is a row: true or false for each card, colour or number of Rainbows."""
    legal, hand = state.legal, state.hands[state.actor]
    holds = row(hand) > 0
    put(legal, DISCARD, holds & (state.phase == DISCARDING), HAND_KINDS)
    legal[PASS] = state.phase != DISCARDING
    acting = state.phase == ACTING  # a branch on this could not be predicted
    has_rainbows = (hand[RAINBOW] >= row(RAINBOWS_USED)) & acting
    has_wand, unicorns = acting & (hand[WAND] > 0), acting * hand[UNICORN]
    for colour in range(options.colours):
        has_set = has_rainbows & (hand[colour] >= row(FAIRIES_USED))
        put(legal, collect_action(colour, 0), has_set & (state.jewels[colour] == 0), SET_SIZE + 1)
    in_hands = row(state.hands[0]) + row(state.hands[1]) + row(state.hands[2]) + row(state.hands[3])
    fairy_shown = (in_hands > 0) | (held_by_anyone(state, RAINBOW) > 0)
    put(legal, USE_WAND, fairy_shown & (row(state.snow) > 0) & has_wand, MAX_COLOURS)
    for offset in range(1, options.players):
        put(legal, give_action(offset, 0), holds & (unicorns > 0), UNICORN)
        legal[give_action(offset, UNICORN)] = unicorns > 1
