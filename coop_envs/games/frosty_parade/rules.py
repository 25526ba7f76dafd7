"""Frosty Parade's rules, as in seeds/frosty-parade.md."""

from typing import Any

import numpy as np

from ...chance import draw, scripted_choice, shuffle, shuffle_pile
from ...game import LOSS, WIN
from ...jit import as_index, rule
from ...records import Record
from ...rng import below
from ...rows import ROW, pick, put, row
from ...seats import seat_after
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
def deal(game: Record, options: Record) -> None:
    put(game.parade, 0, row(POSITIONS), ROW)
    game.invited_kid = NO_KID
    in_first, in_second = (2, 0) if options.one_deck else (1, 1)
    for kid in range(options.kids):
        game.first_deck.counts[kid] = in_first * options.copies
        game.second_deck.counts[kid] = in_second * options.copies
    game.first_deck.counts[WILD] = in_first * options.wilds
    game.second_deck.counts[WILD] = in_second * options.wilds
    shuffle_pile(game.first_deck, game.chance)
    shuffle_pile(game.second_deck, game.chance)
    game.given_tiles = options.given_tiles
    for index in range(options.given_tiles):
        game.tiles[index] = options.tiles[index]
    shuffle_tiles(game, options, 0)
    turn_up_tile(game, options)
    for _ in range(options.hand_size):
        for seat in range(options.players):
            draw_card(game, seat)


@rule
def shuffle_tiles(game: Record, options: Record, first: int) -> None:
    """Decide the tiles from number `first` on: the given ones in any order, or else random ones."""
    tiles = game.tiles
    for index in range(first, game.given_tiles):  # sorted first, to forget their present order
        for other in range(index + 1, game.given_tiles):
            if tiles[other] < tiles[index]:
                tiles[index], tiles[other] = tiles[other], tiles[index]
    shuffle(tiles, first, game.given_tiles, game.chance)
    for index in range(max(first, game.given_tiles), options.goal):
        previous = tiles[index - 1] if index > 0 else STARTING_ORDER
        order = below(game.chance, ORDER_COUNT[options.kids] - 1)
        tiles[index] = order + (order >= previous)


@rule
def turn_up_tile(game: Record, options: Record) -> None:
    if game.chance.scripted:
        order = scripted_choice(game.chance, ORDER_COUNT[options.kids] - 1)
        show_tile(game, order + int(order >= game.tile))
    else:
        show_tile(game, int(game.tiles[game.score]))


@rule
def show_tile(game: Record, tile: int) -> None:
    digits = 0
    for position in range(MAX_KIDS - 1):
        digits = MAX_KIDS * digits + int(PLACE[tile, game.parade[position]])
    game.tile, game.disorder = tile, NUMBER[digits]


@rule
def draw_card(game: Record, seat: int) -> None:
    if game.first_deck.height > 0:
        card = draw(game.first_deck, game.chance)
    elif game.second_deck.height > 0:
        card = draw(game.second_deck, game.chance)
    else:
        return
    game.hands[seat, card] += 1
    game.hand_sizes[seat] += 1


@rule
def by_position(game: Record, counts: np.ndarray) -> Any:
    """Counts of cards as a row: of the kid at each position, and then of wilds."""
    return pick(row(counts), row(game.parade))


@rule
def mark_legal(game: Record, options: Record) -> None:
    """Each condition is a row, true or false for each position."""
    legal, actor, position = game.legal, game.actor, row(POSITIONS)
    held = by_position(game, game.hands[actor])
    has_card = held > 0
    has_wild = (position < options.kids) & (game.hands[actor, WILD] > 0)
    # Both cases are worked out, which is quicker than a branch that cannot be predicted.
    answering, on_turn = game.invited_kid != NO_KID, game.invited_kid == NO_KID
    differs = row(game.parade) != game.invited_kid
    has_no_other = held == game.hand_sizes[actor]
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
        useless = by_position(game, game.hands[helper]) * (not options.hidden_hands)
        can_answer = useless < game.hand_sizes[helper]
        put(legal, invite_action(0, offset, 0), has_card & can_answer, MAX_KIDS)
        put(legal, invite_action(0, offset, 1), has_wild & can_answer, MAX_KIDS)


@rule
def apply(game: Record, options: Record, action: int) -> None:
    player = game.turn
    if action == DISCARD:
        discard(game, options)
        end_turn(game, options)
        return
    position, wild = int(POSITION[action]), int(USES_WILD[action])
    kid = game.parade[position]
    game.hands[game.actor, WILD if wild else kid] -= 1
    game.hand_sizes[game.actor] -= 1
    if action < INVITE:
        neighbour = as_index(position - 1 + 2 * int(BACKWARD[action]))
        note_turn(game, MOVED_FORWARD + BACKWARD[action], kid, wild, game.parade[neighbour])
        trade_places(game, position, neighbour)
        draw_card(game, player)
    elif action < ANSWER:
        game.invited_kid = kid
        game.actor = seat_after(player, OFFSET[action], options.players)
        note_turn(game, SWAPPED, kid, wild, NO_KID)
        return
    else:
        trade_places(game, position, position_of(game, game.invited_kid))
        game.invited_kid = NO_KID
        game.turn_kids[player, 1] = kid
        game.turn_wilds[player, 1] = wild
        draw_card(game, player)
        draw_card(game, game.actor)
    end_turn(game, options)


@rule
def discard(game: Record, options: Record) -> None:
    note_turn(game, DISCARDED, NO_KID, 0, NO_KID)
    for card in range(CARD_KINDS):
        game.hands[game.turn, card] = 0
    game.hand_sizes[game.turn] = 0
    for _ in range(options.hand_size + options.draw_after_discard):
        draw_card(game, game.turn)


@rule
def end_turn(game: Record, options: Record) -> None:
    """Score the parade, then finish the game or pass the turn on."""
    if game.disorder == IN_ORDER:
        game.score += 1
        if game.score == options.goal:
            game.outcome = WIN
            return
        turn_up_tile(game, options)
        game.cards_asked += cards_needed(game)
    if cards_left(game) == 0:
        game.outcome = LOSS
        return
    seat = seat_after(game.turn, 1, options.players)
    while game.hand_sizes[seat] == 0:
        seat = seat_after(seat, 1, options.players)
    game.turn = game.actor = seat


@rule
def note_turn(game: Record, kind: int, kid: int, wild: int, other_kid: int) -> None:
    player = game.turn
    game.turn_kind[player] = kind
    game.turn_helper[player] = game.actor
    game.turn_kids[player, 0], game.turn_kids[player, 1] = kid, other_kid
    game.turn_wilds[player, 0], game.turn_wilds[player, 1] = wild, False


@rule
def trade_places(game: Record, position: int, other: int) -> None:
    game.parade[position], game.parade[other] = game.parade[other], game.parade[position]
    game.disorder = AFTER_TRADE[game.disorder, position, other]


@rule
def position_of(game: Record, kid: int) -> int:
    found = 0
    for position in range(MAX_KIDS):
        found += position * int(game.parade[position] == kid)
    return as_index(found)


@rule
def cards_needed(game: Record) -> int:
    """The fewest cards that could complete the face-up tile."""
    return int(NEEDED[game.disorder])


@rule
def cards_left(game: Record) -> int:
    cards = int(game.first_deck.height) + int(game.second_deck.height)
    for seat in range(MAX_PLAYERS):
        cards += int(game.hand_sizes[seat])
    return cards


@rule
def progress(game: Record, options: Record) -> int:
    """Falls by one for each card that did not bring the parade a card nearer to its tile."""
    bonus = WIN_PROGRESS if game.outcome == WIN else 0
    return int(game.cards_asked) - cards_needed(game) + cards_left(game) + bonus


@rule
def resample(game: Record, options: Record) -> None:
    """Shuffle the decks and the tiles to come, and with hidden hands the other seats' cards."""
    deck = game.first_deck
    for seat in range(options.players):
        if options.hidden_hands and seat != game.actor:
            for card in range(CARD_KINDS):
                deck.counts[card] += game.hands[seat, card]
                game.hands[seat, card] = 0
    shuffle_pile(deck, game.chance)
    shuffle_pile(game.second_deck, game.chance)
    for seat in range(options.players):
        if options.hidden_hands and seat != game.actor:
            for _ in range(game.hand_sizes[seat]):
                game.hands[seat, draw(deck, game.chance)] += 1
    shuffle_tiles(game, options, game.score + 1)
