"""Fairy Garden's rules, as in seeds/fairy-garden.md."""

import numpy as np

from ...chance import draw, shuffle_pile
from ...game import LOSS, WIN
from ...jit import rule
from ...records import Record
from ...rows import ROW, put, row
from ...seats import seat_after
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
def deal(game: Record, options: Record) -> None:
    renew_storm(game, options)
    begin_turn(game, options)  # which finds the Garden pile empty, and shuffles it


@rule
def renew_deck(game: Record, options: Record) -> None:
    for card in range(HAND_KINDS):
        game.deck.counts[card] = options.box[card] - held_by_anyone(game, card)
    game.deck.counts[WINTER] = options.winters
    shuffle_pile(game.deck, game.chance)


@rule
def renew_storm(game: Record, options: Record) -> None:
    for colour in range(options.colours):
        game.storm.counts[colour] = options.storms
    shuffle_pile(game.storm, game.chance)


@rule
def begin_turn(game: Record, options: Record) -> None:
    if game.deck.height == 0:
        renew_deck(game, options)
    card = draw(game.deck, game.chance)
    if card != WINTER:
        game.phase = ACTING
        add_cards(game, game.actor, card, 1)
        return
    game.phase = SNOWED_IN
    if game.storm.height == 0:
        renew_storm(game, options)
    colour = draw(game.storm, game.chance)
    game.snow[colour] += 1
    if game.snow[colour] == options.freeze_at:
        game.outcome = LOSS


@rule
def mark_legal(game: Record, options: Record) -> None:
    """Each condition is a row: true or false for each card, colour or number of Rainbows."""
    legal, hand = game.legal, game.hands[game.actor]
    holds = row(hand) > 0
    put(legal, DISCARD, holds & (game.phase == DISCARDING), HAND_KINDS)
    legal[PASS] = game.phase != DISCARDING
    acting = game.phase == ACTING  # a branch on this could not be predicted
    has_rainbows = (hand[RAINBOW] >= row(RAINBOWS_USED)) & acting
    has_wand, unicorns = acting & (hand[WAND] > 0), acting * hand[UNICORN]
    for colour in range(options.colours):
        has_set = has_rainbows & (hand[colour] >= row(FAIRIES_USED))
        put(legal, collect_action(colour, 0), has_set & (game.jewels[colour] == 0), SET_SIZE + 1)
    on_table = row(game.hands[0]) + row(game.hands[1]) + row(game.hands[2]) + row(game.hands[3])
    fairy_shown = (on_table > 0) | (held_by_anyone(game, RAINBOW) > 0)
    put(legal, USE_WAND, fairy_shown & (row(game.snow) > 0) & has_wand, MAX_COLOURS)
    for offset in range(1, options.players):
        put(legal, give_action(offset, 0), holds & (unicorns > 0), UNICORN)
        legal[give_action(offset, UNICORN)] = unicorns > 1


@rule
def apply(game: Record, options: Record, action: int) -> None:
    player = game.actor
    if action == PASS:
        pass
    elif action >= DISCARD:
        add_cards(game, player, action - DISCARD, -1)
    elif action >= GIVE:
        offset, card = give_parts(action)
        add_cards(game, player, UNICORN, -1)
        add_cards(game, player, card, -1)
        add_cards(game, seat_after(player, offset, options.players), card, 1)
    elif action >= USE_WAND:
        add_cards(game, player, WAND, -1)
        game.snow[action - USE_WAND] -= 1
    else:
        colour, rainbows = collect_parts(action)
        add_cards(game, player, RAINBOW, -rainbows)
        add_cards(game, player, colour, rainbows - SET_SIZE)
        game.jewels[colour] = True
        game.score += 1
        if game.score == options.colours:
            game.outcome = WIN
            return
    if (game.phase != SNOWED_IN) & (game.hand_sizes[player] > options.hand_limit):
        game.phase = DISCARDING
    else:
        game.actor = seat_after(player, 1, options.players)
        begin_turn(game, options)


@rule
def add_cards(game: Record, seat: int, card: int, count: int) -> None:
    game.hands[seat, card] += count
    game.hand_sizes[seat] += count


@rule
def held_by_anyone(game: Record, card: int) -> int:
    count = 0
    for seat in range(MAX_PLAYERS):
        count += int(game.hands[seat, card])
    return count


@rule
def progress(game: Record, options: Record) -> int:
    return int(game.score) + (WIN_PROGRESS if game.outcome == WIN else 0)


@rule
def resample(game: Record, options: Record) -> None:
    shuffle_pile(game.deck, game.chance)
    shuffle_pile(game.storm, game.chance)
