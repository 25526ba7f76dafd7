"""Fairy Garden's action numbers, and their names."""

from ...compiler.jit import rule
from ...core.records import Record
from .options import CARD_NAMES, HAND_KINDS, Options

PASS, COLLECT, USE_WAND, GIVE, DISCARD, ACTIONS = 0, 1, 17, 21, 42, 49
KINDS = {
    "pass": range(PASS, COLLECT),
    "collect": range(COLLECT, USE_WAND),
    "wand": range(USE_WAND, GIVE),
    "give": range(GIVE, DISCARD),
    "discard": range(DISCARD, ACTIONS),
}
SET_SIZE = 3  # fairies for a jewel


@rule
def collect_action(colour: int, rainbows: int) -> int:
    return COLLECT + (SET_SIZE + 1) * colour + rainbows


@rule
def collect_parts(action: int) -> tuple[int, int]:
    """The colour, and the number of Rainbows."""
    return divmod(action - COLLECT, SET_SIZE + 1)


@rule
def give_action(offset: int, card: int) -> int:
    return GIVE + HAND_KINDS * (offset - 1) + card


@rule
def give_parts(action: int) -> tuple[int, int]:
    """The receiver's offset, and the card."""
    return divmod(action - GIVE + HAND_KINDS, HAND_KINDS)


def name(state: Record, options: Options, action: int) -> str:
    return name_for_seat(int(state.actor), options, action)


def name_for_seat(seat: int, options: Options, action: int) -> str:
    if action == PASS:
        return "pass"
    if action < USE_WAND:
        colour, rainbows = collect_parts(action)
        using = ("", " with 1 rainbow", " with 2 rainbows", " with 3 rainbows")[rainbows]
        return f"collect {CARD_NAMES[colour]}{using}"
    if action < GIVE:
        return f"wand {CARD_NAMES[action - USE_WAND]}"
    if action >= DISCARD:
        return f"discard {CARD_NAMES[action - DISCARD]}"
    offset, card = give_parts(action)
    if offset >= options.players:
        return f"give {CARD_NAMES[card]} to no seat +{offset}"
    return f"give {CARD_NAMES[card]} to seat {(seat + offset) % options.players}"
