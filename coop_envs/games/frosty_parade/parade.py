"""Keeping a state's parade, its distance from the tile and its recent turns in step."""

from ...compiler.jit import as_index, rule
from ...core.records import Record
from .options import MAX_PLAYERS
from .orders import AFTER_TRADE, MAX_KIDS, NEEDED, NUMBER, PLACE

STARTING_ORDER = IN_ORDER = 0


@rule
def line_up(state: Record) -> None:
    """Put the kids in the starting order."""
    for position in range(len(state.parade)):
        state.parade[position] = position


@rule
def show_tile(state: Record, tile: int) -> None:
    digits = 0
    for position in range(MAX_KIDS - 1):
        digits = MAX_KIDS * digits + int(PLACE[tile, state.parade[position]])
    state.tile, state.disorder = tile, NUMBER[digits]


@rule
def trade_places(state: Record, position: int, other: int) -> None:
    state.parade[position], state.parade[other] = state.parade[other], state.parade[position]
    state.disorder = AFTER_TRADE[state.disorder, position, other]


@rule
def position_of(state: Record, kid: int) -> int:
    found = 0
    for position in range(MAX_KIDS):  # a sum, because a search would branch unpredictably
        found += position * int(state.parade[position] == kid)
    return as_index(found)


@rule
def note_turn(state: Record, kind: int, kid: int, wild: int, other_kid: int) -> None:
    player = state.turn
    state.turn_kind[player] = kind
    state.turn_helper[player] = state.actor
    state.turn_kids[player, 0], state.turn_kids[player, 1] = kid, other_kid
    state.turn_wilds[player, 0], state.turn_wilds[player, 1] = wild, False


@rule
def cards_needed(state: Record) -> int:
    """The fewest cards that could complete the face-up tile."""
    return int(NEEDED[state.disorder])


@rule
def cards_left(state: Record) -> int:
    cards = int(state.first_deck.height) + int(state.second_deck.height)
    for seat in range(MAX_PLAYERS):
        cards += int(state.hand_sizes[seat])
    return cards
