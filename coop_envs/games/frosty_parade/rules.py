"""Frosty Parade's rules, as in seeds/frosty-parade.md."""

from typing import Any

import numpy as np

from ...compiler.jit import as_index, rule
from ...compiler.rows import ROW, pick, put, row
from ...core.chance import draw, scripted_choice, shuffle, shuffle_pile
from ...core.game import LOSS, WIN
from ...core.records import Record
from ...core.rng import below
from ...core.seating import seat_after
from .actions import (
    ANSWER,
    BACKWARD,
    DISCARD,
    INVITE,
    OFFSET,
    POSITION,
    USES_WILD,
    answer_action,
    invite_action,
    move_action,
)
from .options import MAX_PLAYERS
from .orders import AFTER_TRADE, MAX_KIDS, NEEDED, NUMBER, ORDER_COUNT, PLACE
from .state import CARD_KINDS, DISCARDED, MOVED_FORWARD, NO_KID, SWAPPED, WILD

STARTING_ORDER = IN_ORDER = 0
WIN_PROGRESS = 5  # a win counts as this many cards in the shaped reward
POSITIONS = np.arange(ROW, dtype=np.int8)


@rule
def deal(state: Record, options: Record) -> None:
    put(state.parade, 0, row(POSITIONS), ROW)
    state.invited_kid = NO_KID
    in_first, in_second = (2, 0) if options.one_deck else (1, 1)
    for kid in range(options.kids):
        state.first_deck.counts[kid] = in_first * options.copies
        state.second_deck.counts[kid] = in_second * options.copies
    state.first_deck.counts[WILD] = in_first * options.wilds
    state.second_deck.counts[WILD] = in_second * options.wilds
    shuffle_pile(state.first_deck, state.chance)
    shuffle_pile(state.second_deck, state.chance)
    state.given_tiles = options.given_tiles
    for index in range(options.given_tiles):
        state.tiles[index] = options.tiles[index]
    shuffle_tiles(state, options, 0)
    turn_up_tile(state, options)
    for _ in range(options.hand_size):
        for seat in range(options.players):
            draw_card(state, seat)


@rule
def shuffle_tiles(state: Record, options: Record, first: int) -> None:
    """Decide the tiles from number `first` on: the given ones in any order, or else random ones."""
    tiles = state.tiles
    for index in range(first, state.given_tiles):  # sorted first, to forget their present order
        for other in range(index + 1, state.given_tiles):
            if tiles[other] < tiles[index]:
                tiles[index], tiles[other] = tiles[other], tiles[index]
    shuffle(tiles, first, state.given_tiles, state.chance)
    for index in range(max(first, state.given_tiles), options.goal):
        previous = tiles[index - 1] if index > 0 else STARTING_ORDER
        order = below(state.chance, ORDER_COUNT[options.kids] - 1)
        tiles[index] = order + (order >= previous)


@rule
def turn_up_tile(state: Record, options: Record) -> None:
    if state.chance.scripted:
        order = scripted_choice(state.chance, ORDER_COUNT[options.kids] - 1)
        show_tile(state, order + int(order >= state.tile))
    else:
        show_tile(state, int(state.tiles[state.score]))


@rule
def show_tile(state: Record, tile: int) -> None:
    digits = 0
    for position in range(MAX_KIDS - 1):
        digits = MAX_KIDS * digits + int(PLACE[tile, state.parade[position]])
    state.tile, state.disorder = tile, NUMBER[digits]


@rule
def draw_card(state: Record, seat: int) -> None:
    if state.first_deck.height > 0:
        card = draw(state.first_deck, state.chance)
    elif state.second_deck.height > 0:
        card = draw(state.second_deck, state.chance)
    else:
        return
    state.hands[seat, card] += 1
    state.hand_sizes[seat] += 1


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


@rule
def apply(state: Record, options: Record, action: int) -> None:
    player = state.turn
    if action == DISCARD:
        discard(state, options)
        end_turn(state, options)
        return
    position, wild = int(POSITION[action]), int(USES_WILD[action])
    kid = state.parade[position]
    state.hands[state.actor, WILD if wild else kid] -= 1
    state.hand_sizes[state.actor] -= 1
    if action < INVITE:
        neighbour = as_index(position - 1 + 2 * int(BACKWARD[action]))
        note_turn(state, MOVED_FORWARD + BACKWARD[action], kid, wild, state.parade[neighbour])
        trade_places(state, position, neighbour)
        draw_card(state, player)
    elif action < ANSWER:
        state.invited_kid = kid
        state.actor = seat_after(player, OFFSET[action], options.players)
        note_turn(state, SWAPPED, kid, wild, NO_KID)
        return
    else:
        trade_places(state, position, position_of(state, state.invited_kid))
        state.invited_kid = NO_KID
        state.turn_kids[player, 1] = kid
        state.turn_wilds[player, 1] = wild
        draw_card(state, player)
        draw_card(state, state.actor)
    end_turn(state, options)


@rule
def discard(state: Record, options: Record) -> None:
    note_turn(state, DISCARDED, NO_KID, 0, NO_KID)
    for card in range(CARD_KINDS):
        state.hands[state.turn, card] = 0
    state.hand_sizes[state.turn] = 0
    for _ in range(options.hand_size + options.draw_after_discard):
        draw_card(state, state.turn)


@rule
def end_turn(state: Record, options: Record) -> None:
    """Score the parade, then finish the game or pass the turn on."""
    if state.disorder == IN_ORDER:
        state.score += 1
        if state.score == options.goal:
            state.outcome = WIN
            return
        turn_up_tile(state, options)
        state.cards_asked += cards_needed(state)
    if cards_left(state) == 0:
        state.outcome = LOSS
        return
    seat = seat_after(state.turn, 1, options.players)
    while state.hand_sizes[seat] == 0:
        seat = seat_after(seat, 1, options.players)
    state.turn = state.actor = seat


@rule
def note_turn(state: Record, kind: int, kid: int, wild: int, other_kid: int) -> None:
    player = state.turn
    state.turn_kind[player] = kind
    state.turn_helper[player] = state.actor
    state.turn_kids[player, 0], state.turn_kids[player, 1] = kid, other_kid
    state.turn_wilds[player, 0], state.turn_wilds[player, 1] = wild, False


@rule
def trade_places(state: Record, position: int, other: int) -> None:
    state.parade[position], state.parade[other] = state.parade[other], state.parade[position]
    state.disorder = AFTER_TRADE[state.disorder, position, other]


@rule
def position_of(state: Record, kid: int) -> int:
    found = 0
    for position in range(MAX_KIDS):
        found += position * int(state.parade[position] == kid)
    return as_index(found)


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


@rule
def progress(state: Record, options: Record) -> int:
    """Falls by one for each card that did not bring the parade a card nearer to its tile."""
    bonus = WIN_PROGRESS if state.outcome == WIN else 0
    return int(state.cards_asked) - cards_needed(state) + cards_left(state) + bonus


@rule
def resample(state: Record, options: Record) -> None:
    """Shuffle the decks and the tiles to come, and with hidden hands the other seats' cards."""
    deck = state.first_deck
    for seat in range(options.players):
        if options.hidden_hands and seat != state.actor:
            for card in range(CARD_KINDS):
                deck.counts[card] += state.hands[seat, card]
                state.hands[seat, card] = 0
    shuffle_pile(deck, state.chance)
    shuffle_pile(state.second_deck, state.chance)
    for seat in range(options.players):
        if options.hidden_hands and seat != state.actor:
            for _ in range(state.hand_sizes[seat]):
                state.hands[seat, draw(deck, state.chance)] += 1
    shuffle_tiles(state, options, state.score + 1)
