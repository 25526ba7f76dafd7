"""Fairy Garden's rules, as in seeds/fairy-garden.md."""

from ...chance import draw, shuffle_pile
from ...game import LOSS, WIN
from ...jit import rule
from ...records import Record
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
    # `&` and `|` in place of `and` and `or`: branches on the cards held are mostly mispredicted.
    legal, hand = game.legal, game.hands[game.actor]
    if game.phase == DISCARDING:
        for card in range(HAND_KINDS):
            legal[DISCARD + card] = hand[card] > 0
        return
    legal[PASS] = True
    if game.phase == SNOWED_IN:
        return
    rainbows, has_wand, unicorns = hand[RAINBOW], hand[WAND] > 0, hand[UNICORN]
    rainbow_shown = held_by_anyone(game, RAINBOW) > 0
    for colour in range(MAX_COLOURS):
        fairies = hand[colour]
        has_jewel = (colour < options.colours) & (game.jewels[colour] == 0)
        for used in range(SET_SIZE + 1):
            has_set = (rainbows >= used) & (fairies >= SET_SIZE - used)
            legal[collect_action(colour, used)] = has_jewel & has_set
        fairy_shown = rainbow_shown | (held_by_anyone(game, colour) > 0)
        legal[USE_WAND + colour] = has_wand & fairy_shown & (game.snow[colour] > 0)
    for offset in range(1, options.players):
        for card in range(UNICORN):
            legal[give_action(offset, card)] = (unicorns > 0) & (hand[card] > 0)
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
