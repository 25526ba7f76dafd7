"""Fairy Garden's rules. The numbers are those of the rule sheet, seeds/fairy-garden.md."""

from ...compiler.jit import rule
from ...core.chance import draw, shuffle_pile
from ...core.game import LOSS, WIN
from ...core.records import Record
from ...core.seating import seat_after
from .actions import DISCARD, GIVE, PASS, SET_SIZE, USE_WAND, collect_parts, give_parts
from .options import HAND_KINDS, MAX_PLAYERS, RAINBOW, UNICORN, WAND, WINTER
from .state import ACTING, DISCARDING, SNOWED_IN

WIN_PROGRESS = 4  # a win counts as this many more jewels in the shaped reward


# What is legal.


@rule
def is_legal(state: Record, options: Record, action: int) -> bool:
    if state.phase == SNOWED_IN:  # rule 7
        return action == PASS
    if state.phase == DISCARDING:  # rule 12
        return action >= DISCARD and state.hands[state.actor, action - DISCARD] > 0
    if action == PASS:  # rule 8
        return True
    if action < USE_WAND:
        colour, rainbows = collect_parts(action)
        return can_collect(state, options, colour, rainbows)
    if action < GIVE:
        return can_use_wand(state, action - USE_WAND)
    if action < DISCARD:
        offset, card = give_parts(action)
        return can_give(state, options, offset, card)
    return False


@rule
def can_collect(state: Record, options: Record, colour: int, rainbows: int) -> bool:
    """Rule 9: three fairies from one's own hand, Rainbows included, for a jewel not yet taken."""
    if colour >= options.colours or state.jewels[colour]:
        return False
    hand = state.hands[state.actor]
    return hand[RAINBOW] >= rainbows and hand[colour] >= SET_SIZE - rainbows


@rule
def can_use_wand(state: Record, colour: int) -> bool:
    """Rule 10: the flower must have snow, and somebody must hold its fairy or a Rainbow."""
    fairy_shown = held_by_anyone(state, colour) > 0 or held_by_anyone(state, RAINBOW) > 0
    return state.hands[state.actor, WAND] > 0 and state.snow[colour] > 0 and fairy_shown


@rule
def can_give(state: Record, options: Record, offset: int, card: int) -> bool:
    """Rule 11: a Unicorn pays for passing one more card, which may be a second Unicorn."""
    hand = state.hands[state.actor]
    has_both = hand[UNICORN] > 1 if card == UNICORN else hand[UNICORN] > 0 and hand[card] > 0
    return has_both and offset < options.players


# Playing.


@rule
def deal(state: Record, options: Record) -> None:
    """Rules 1 to 4."""
    renew_storm(state, options)
    begin_turn(state, options)  # which finds the Garden pile empty, and shuffles it


@rule
def renew_deck(state: Record, options: Record) -> None:
    """Rule 6: all the cards that nobody holds."""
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
    """Rules 6 to 8: draw a card, and either keep it or let Mr. Winter's snow fall."""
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
def apply(state: Record, options: Record, action: int) -> None:
    player = state.actor
    if action == PASS:
        pass
    elif action >= DISCARD:  # rule 12
        add_cards(state, player, action - DISCARD, -1)
    elif action >= GIVE:  # rule 11
        offset, card = give_parts(action)
        add_cards(state, player, UNICORN, -1)
        add_cards(state, player, card, -1)
        add_cards(state, seat_after(player, offset, options.players), card, 1)
    elif action >= USE_WAND:  # rule 10
        add_cards(state, player, WAND, -1)
        state.snow[action - USE_WAND] -= 1
    else:  # rule 9
        colour, rainbows = collect_parts(action)
        add_cards(state, player, RAINBOW, -rainbows)
        add_cards(state, player, colour, rainbows - SET_SIZE)
        state.jewels[colour] = True
        state.score += 1
        if state.score == options.colours:
            state.outcome = WIN
            return
    end_turn(state, options)


@rule
def end_turn(state: Record, options: Record) -> None:
    """Rule 12: a hand over the limit is cut down first, though not after Mr. Winter (rule 7)."""
    player = state.actor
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
