"""Fairy Garden's rules, as in seeds/fairy-garden.md."""

import numpy as np

from ...compiler.jit import rule
from ...compiler.rows import ROW, put, row
from ...core.chance import draw, shuffle_pile
from ...core.game import LOSS, WIN
from ...core.records import Record
from ...core.seating import seat_after
from .actions import (
    DISCARD,
    GIVE,
    PASS,
    SET_SIZE,
    USE_WAND,
    collect_action,
    collect_parts,
    give_action,
    give_parts,
)
from .options import HAND_KINDS, MAX_COLOURS, MAX_PLAYERS, RAINBOW, UNICORN, WAND, WINTER
from .state import ACTING, DISCARDING, SNOWED_IN

RAINBOWS_USED = np.arange(ROW, dtype=np.int8)
FAIRIES_USED = SET_SIZE - RAINBOWS_USED
WIN_PROGRESS = 4  # a win counts as this many more jewels in the shaped reward


@rule
def deal(state: Record, options: Record) -> None:
    renew_storm(state, options)
    begin_turn(state, options)  # which finds the Garden pile empty, and shuffles it


@rule
def renew_deck(state: Record, options: Record) -> None:
    for card in range(HAND_KINDS):
        state.deck.counts[card] = options.box[card] - held_by_anyone(state, card)
    state.deck.counts[WINTER] = options.winters
    shuffle_pile(state.deck, state.chance)


@rule
def renew_storm(state: Record, options: Record) -> None:
    for colour in range(options.colours):
        state.storm.counts[colour] = options.storms
    shuffle_pile(state.storm, state.chance)


@rule
def begin_turn(state: Record, options: Record) -> None:
    if state.deck.height == 0:
        renew_deck(state, options)
    card = draw(state.deck, state.chance)
    if card != WINTER:
        state.phase = ACTING
        add_cards(state, state.actor, card, 1)
        return
    state.phase = SNOWED_IN
    if state.storm.height == 0:
        renew_storm(state, options)
    colour = draw(state.storm, state.chance)
    state.snow[colour] += 1
    if state.snow[colour] == options.freeze_at:
        state.outcome = LOSS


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
    on_table = row(state.hands[0]) + row(state.hands[1]) + row(state.hands[2]) + row(state.hands[3])
    fairy_shown = (on_table > 0) | (held_by_anyone(state, RAINBOW) > 0)
    put(legal, USE_WAND, fairy_shown & (row(state.snow) > 0) & has_wand, MAX_COLOURS)
    for offset in range(1, options.players):
        put(legal, give_action(offset, 0), holds & (unicorns > 0), UNICORN)
        legal[give_action(offset, UNICORN)] = unicorns > 1


@rule
def apply(state: Record, options: Record, action: int) -> None:
    player = state.actor
    if action == PASS:
        pass
    elif action >= DISCARD:
        add_cards(state, player, action - DISCARD, -1)
    elif action >= GIVE:
        offset, card = give_parts(action)
        add_cards(state, player, UNICORN, -1)
        add_cards(state, player, card, -1)
        add_cards(state, seat_after(player, offset, options.players), card, 1)
    elif action >= USE_WAND:
        add_cards(state, player, WAND, -1)
        state.snow[action - USE_WAND] -= 1
    else:
        colour, rainbows = collect_parts(action)
        add_cards(state, player, RAINBOW, -rainbows)
        add_cards(state, player, colour, rainbows - SET_SIZE)
        state.jewels[colour] = True
        state.score += 1
        if state.score == options.colours:
            state.outcome = WIN
            return
    if (state.phase != SNOWED_IN) & (state.hand_sizes[player] > options.hand_limit):
        state.phase = DISCARDING
    else:
        state.actor = seat_after(player, 1, options.players)
        begin_turn(state, options)


@rule
def add_cards(state: Record, seat: int, card: int, count: int) -> None:
    state.hands[seat, card] += count
    state.hand_sizes[seat] += count


@rule
def held_by_anyone(state: Record, card: int) -> int:
    count = 0
    for seat in range(MAX_PLAYERS):
        count += int(state.hands[seat, card])
    return count


@rule
def progress(state: Record, options: Record) -> int:
    return int(state.score) + (WIN_PROGRESS if state.outcome == WIN else 0)


@rule
def resample(state: Record, options: Record) -> None:
    shuffle_pile(state.deck, state.chance)
    shuffle_pile(state.storm, state.chance)
