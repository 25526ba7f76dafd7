"""What a seat sees, with its own hand first; and the way back to a state."""

from ...game import LOSS, WIN
from ...jit import rule
from ...records import Layout, Part, Record
from ...rows import copy_into, put, row
from ...seats import seat_after
from .options import HAND_KINDS, LARGEST, MAX_COLOURS, MAX_PLAYERS, WINTER
from .rules import held_by_anyone
from .state import PHASE_NAMES

_PHASES = len(PHASE_NAMES)

LAYOUT = Layout(
    Part("hands", (MAX_PLAYERS, HAND_KINDS), high=tuple(LARGEST.box[:WINTER]), scale=1 / 2),
    Part("wanted", (MAX_PLAYERS, MAX_COLOURS), high=LARGEST.fairies, scale=1 / 2),
    Part("hand_sizes", (MAX_PLAYERS,), high=sum(LARGEST.box[:WINTER]), scale=1 / 4),
    Part("jewels", (MAX_COLOURS,)),
    Part("snow", (MAX_COLOURS,), high=LARGEST.freeze_at, scale=1 / 2),
    Part("at_risk", (MAX_COLOURS,)),
    Part("deck", (HAND_KINDS + 1,), high=tuple(LARGEST.box), scale=1 / 8),
    Part("deck_size", high=sum(LARGEST.box), scale=1 / 32),
    Part("storm", (MAX_COLOURS,), high=LARGEST.storms, scale=1 / 8),
    Part("phase", (_PHASES,)),
    Part("actor", (MAX_PLAYERS,)),
)


@rule
def observe(game: Record, options: Record, seat: int, all_hands: bool, view: Record) -> None:
    jewel_left = row(game.jewels) == 0
    for offset in range(options.players):
        other = seat_after(seat, offset, options.players)
        hand = row(game.hands[other])
        put(view.hands[offset], 0, hand, HAND_KINDS)
        put(view.wanted[offset], 0, hand * jewel_left, MAX_COLOURS)
        view.hand_sizes[offset] = game.hand_sizes[other]
        view.actor[offset] = other == game.actor
    put(view.jewels, 0, row(game.jewels), MAX_COLOURS)
    put(view.snow, 0, row(game.snow), MAX_COLOURS)
    put(view.at_risk, 0, row(game.snow) >= options.freeze_at - 1, MAX_COLOURS)
    put(view.storm, 0, row(game.storm.counts), MAX_COLOURS)
    copy_into(view.deck, game.deck.counts)
    view.deck_size = game.deck.height
    view.phase[game.phase] = 1


@rule
def recall(game: Record, options: Record, view: Record) -> bool:
    """The viewer becomes seat 0."""
    fits = True
    for seat in range(options.players):
        for card in range(HAND_KINDS):
            game.hands[seat, card] = view.hands[seat, card]
            game.hand_sizes[seat] += view.hands[seat, card]
        if view.actor[seat]:
            game.actor = seat
    for card in range(HAND_KINDS + 1):
        game.deck.counts[card] = view.deck[card]
        game.deck.height += view.deck[card]
        held = held_by_anyone(game, card) if card != WINTER else 0
        fits = fits and held + view.deck[card] <= options.box[card]
    for colour in range(options.colours):
        game.jewels[colour] = view.jewels[colour]
        game.score += view.jewels[colour]
        game.snow[colour] = view.snow[colour]
        game.storm.counts[colour] = view.storm[colour]
        game.storm.height += view.storm[colour]
        if view.snow[colour] >= options.freeze_at:
            game.outcome = LOSS
    for phase in range(_PHASES):
        if view.phase[phase]:
            game.phase = phase
    if game.score == options.colours:
        game.outcome = WIN
    return fits
