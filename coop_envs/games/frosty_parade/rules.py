"""Frosty Parade's rules. The numbers are those of the rule sheet, seeds/frosty-parade.md."""

import numpy as np

from ...compiler.jit import rule
from ...compiler.native import rarely
from ...core.chance import any_but, draw, shuffle, shuffle_pile, turn_up
from ...core.game import LOSS, WIN
from ...core.records import Record
from ...core.seating import seat_after
from .actions import ANSWER, BACKWARD, DISCARD, INVITE, NEIGHBOUR, OFFSET, POSITION, USES_WILD
from .orders import ORDER_COUNT
from .parade import (
    IN_ORDER,
    STARTING_ORDER,
    cards_left,
    cards_needed,
    line_up,
    note_turn,
    position_of,
    show_tile,
    trade_places,
)
from .state import CARD_KINDS, DISCARDED, MOVED_FORWARD, NO_KID, SWAPPED, WILD

WIN_PROGRESS = 5  # a win counts as this many cards in the shaped reward


# What is legal.


@rule
def is_legal(state: Record, options: Record, action: int) -> bool:
    """Rules 6 to 10: a player moves, invites or discards, and an invited seat answers."""
    invited = state.invited_kid != NO_KID
    if action == DISCARD:
        return not invited
    position, wild = int(POSITION[action]), int(USES_WILD[action])
    if position >= options.kids:
        return False
    kid = int(state.parade[position])
    if state.hands[state.actor, WILD if wild else kid] == 0:
        return False
    if action < INVITE:
        return not invited and can_move(options, position, int(BACKWARD[action]))
    if action < ANSWER:
        return not invited and can_invite(state, options, int(OFFSET[action]), kid)
    return invited and can_answer(state, kid, wild)


@rule
def can_move(options: Record, position: int, backward: int) -> bool:
    """Rule 6: nobody leaves either end of the line."""
    return position < options.kids - 1 if backward else position > 0


@rule
def can_invite(state: Record, options: Record, offset: int, kid: int) -> bool:
    """Rule 7: the helper must hold a wild or another kid's card. Rule 16: any hidden card."""
    if offset >= options.players:
        return False
    helper = seat_after(state.actor, offset, options.players)
    if options.hidden_hands:
        return state.hand_sizes[helper] > 0
    return state.hand_sizes[helper] > state.hands[helper, kid]


@rule
def can_answer(state: Record, kid: int, wild: int) -> bool:
    """Rule 8: the kids must differ. Rule 16: unless the helper holds no other card."""
    if kid != state.invited_kid:
        return True
    return not wild and state.hands[state.actor, kid] == state.hand_sizes[state.actor]


# Setting up.


@rule
def deal(state: Record, options: Record) -> None:
    """Rules 1 to 5."""
    line_up(state)
    state.invited_kid = NO_KID
    shuffle_decks(state, options)
    state.given_tiles = options.given_tiles
    for index in range(options.given_tiles):
        state.tiles[index] = options.tiles[index]
    shuffle_tiles(state, options, 0)
    turn_up_tile(state, options)
    for _ in range(options.hand_size):
        for seat in range(options.players):
            draw_card(state, seat)


@rule
def shuffle_decks(state: Record, options: Record) -> None:
    """Rule 2: two decks that are alike. Rule 17: or both in one."""
    in_first, in_second = (2, 0) if options.one_deck else (1, 1)
    for kid in range(options.kids):
        state.first_deck.counts[kid] = in_first * options.copies
        state.second_deck.counts[kid] = in_second * options.copies
    state.first_deck.counts[WILD] = in_first * options.wilds
    state.second_deck.counts[WILD] = in_second * options.wilds
    shuffle_pile(state.first_deck, state.chance)
    shuffle_pile(state.second_deck, state.chance)


@rule
def shuffle_tiles(state: Record, options: Record, first: int) -> None:
    """Rule 3, for the tiles from number `first` on: the given ones in any order, or random ones."""
    tiles = state.tiles
    for index in range(first, state.given_tiles):  # sorted first, to forget their present order
        for other in range(index + 1, state.given_tiles):
            if tiles[other] < tiles[index]:
                tiles[index], tiles[other] = tiles[other], tiles[index]
    shuffle(tiles, first, state.given_tiles, state.chance)
    for index in range(max(first, state.given_tiles), options.goal):
        previous = tiles[index - 1] if index > 0 else STARTING_ORDER
        tiles[index] = any_but(state.chance, ORDER_COUNT[options.kids], previous)


@rule
def turn_up_tile(state: Record, options: Record) -> None:
    face_down = state.tiles[state.score]
    show_tile(state, turn_up(state.chance, face_down, ORDER_COUNT[options.kids], state.tile))


# Playing.


@rule
def apply(state: Record, options: Record, action: int) -> None:
    if action == DISCARD:
        discard(state, options)
        end_turn(state, options)
        return
    kid, wild = state.parade[POSITION[action]], int(USES_WILD[action])
    state.hands[state.actor, WILD if wild else kid] -= 1
    state.hand_sizes[state.actor] -= 1
    if rarely(options.hidden_hands):
        note_known_cards(state, WILD if wild else kid)
    if action < INVITE:
        move(state, action, kid, wild)
    elif action < ANSWER:
        invite(state, options, action, kid, wild)
        return
    else:
        answer(state, action, kid, wild)
    end_turn(state, options)


@rule
def note_known_cards(state: Record, played: int) -> None:
    """Rule 16: an answer with the invited kid shows that the hand holds no other card."""
    seat = state.actor
    if played == state.invited_kid:
        state.known[seat, played] = state.hand_sizes[seat]
    elif state.known[seat, played] > 0:
        state.known[seat, played] -= 1


@rule
def move(state: Record, action: int, kid: int, wild: int) -> None:
    """Rules 6 and 11: the kid trades places with its neighbour, and the player draws."""
    note_turn(state, MOVED_FORWARD + BACKWARD[action], kid, wild, state.parade[NEIGHBOUR[action]])
    trade_places(state, POSITION[action], NEIGHBOUR[action])
    draw_card(state, state.turn)


@rule
def invite(state: Record, options: Record, action: int, kid: int, wild: int) -> None:
    """Rule 7: the helper acts next."""
    state.invited_kid = kid
    state.actor = seat_after(state.turn, OFFSET[action], options.players)
    note_turn(state, SWAPPED, kid, wild, NO_KID)


@rule
def answer(state: Record, action: int, kid: int, wild: int) -> None:
    """Rules 8 and 11: the two kids trade places. The player draws, and then the helper."""
    trade_places(state, POSITION[action], position_of(state, state.invited_kid))
    state.invited_kid = NO_KID
    state.turn_kids[state.turn, 1], state.turn_wilds[state.turn, 1] = kid, wild
    draw_card(state, state.turn)
    draw_card(state, state.actor)


@rule
def discard(state: Record, options: Record) -> None:
    """Rule 9: the whole hand goes, and a new one is drawn."""
    note_turn(state, DISCARDED, NO_KID, 0, NO_KID)
    for card in range(CARD_KINDS):
        state.hands[state.turn, card] = 0
    if rarely(options.hidden_hands):
        for card in range(CARD_KINDS):
            state.known[state.turn, card] = 0
    state.hand_sizes[state.turn] = 0
    for _ in range(options.hand_size + options.draw_after_discard):
        draw_card(state, state.turn)


@rule
def draw_card(state: Record, seat: int) -> None:
    """Rules 2 and 11: from the first deck, then the second, then not at all."""
    if state.first_deck.height > 0:
        card = draw(state.first_deck, state.chance)
    elif state.second_deck.height > 0:
        card = draw(state.second_deck, state.chance)
    else:
        return
    state.hands[seat, card] += 1
    state.hand_sizes[seat] += 1


@rule
def end_turn(state: Record, options: Record) -> None:
    if state.disorder == IN_ORDER:  # rule 12
        state.score += 1
        if state.score == options.goal:  # rule 13
            state.outcome = WIN
            return
        turn_up_tile(state, options)
        state.cards_asked += cards_needed(state)
    if cards_left(state) == 0:  # rule 14
        state.outcome = LOSS
        return
    seat = seat_after(state.turn, 1, options.players)
    while state.hand_sizes[seat] == 0:  # rule 15
        seat = seat_after(seat, 1, options.players)
    state.turn = state.actor = seat


# For learners and searches.


@rule
def progress(state: Record, options: Record) -> int:
    """Falls by one for each card that did not bring the parade a card nearer to its tile."""
    bonus = WIN_PROGRESS if state.outcome == WIN else 0
    return int(state.cards_asked) - cards_needed(state) + cards_left(state) + bonus


@rule
def reshuffle(state: Record, options: Record) -> None:
    """Shuffle what no seat has seen: the decks and the tiles to come."""
    shuffle_pile(state.first_deck, state.chance)
    shuffle_pile(state.second_deck, state.chance)
    shuffle_tiles(state, options, state.score + 1)


@rule
def resample(state: Record, options: Record) -> None:
    """With hidden hands, the other seats' cards are dealt again too, but for the known ones."""
    if options.hidden_hands:
        return_unknown_cards(state, options)
    reshuffle(state, options)
    for seat in range(options.players):
        for _ in range(state.hand_sizes[seat] - cards_in(state.hands[seat])):
            state.hands[seat, draw(state.first_deck, state.chance)] += 1


@rule
def return_unknown_cards(state: Record, options: Record) -> None:
    """Put the other seats' hands into the deck, and give each seat back its known cards."""
    unseen = state.first_deck.counts
    for card in range(CARD_KINDS):
        for offset in range(1, options.players):
            hand = state.hands[seat_after(state.actor, offset, options.players)]
            unseen[card] += hand[card]
            hand[card] = 0
    for offset in range(1, options.players):
        seat = seat_after(state.actor, offset, options.players)
        for card in range(CARD_KINDS):
            room = state.hand_sizes[seat] - cards_in(state.hands[seat])
            # A position that was edited may call more cards known than there can be.
            kept = min(int(state.known[seat, card]), int(unseen[card]), int(room))
            state.hands[seat, card] = kept
            unseen[card] -= kept


@rule
def cards_in(hand: np.ndarray) -> int:
    count = 0
    for card in range(CARD_KINDS):
        count += int(hand[card])
    return count
