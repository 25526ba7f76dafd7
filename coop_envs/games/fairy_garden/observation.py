"""What a seat sees, with its own hand first; and the way back to a state."""

from ...compiler.jit import rule
from ...compiler.rows import copy_into, put, row
from ...core.game import LOSS, WIN
from ...core.records import Layout, Part, Record
from ...core.seating import seat_after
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
def observe(state: Record, options: Record, seat: int, reveal: bool, view: Record) -> None:
    jewel_left = row(state.jewels) == 0
    for offset in range(options.players):
        other = seat_after(seat, offset, options.players)
        hand = row(state.hands[other])
        put(view.hands[offset], 0, hand, HAND_KINDS)
        put(view.wanted[offset], 0, hand * jewel_left, MAX_COLOURS)
        view.hand_sizes[offset] = state.hand_sizes[other]
        view.actor[offset] = other == state.actor
    put(view.jewels, 0, row(state.jewels), MAX_COLOURS)
    put(view.snow, 0, row(state.snow), MAX_COLOURS)
    put(view.at_risk, 0, row(state.snow) >= options.freeze_at - 1, MAX_COLOURS)
    put(view.storm, 0, row(state.storm.counts), MAX_COLOURS)
    copy_into(view.deck, state.deck.counts)
    view.deck_size = state.deck.height
    view.phase[state.phase] = 1


@rule
def recall(state: Record, options: Record, view: Record) -> bool:
    """The viewer becomes seat 0."""
    fits = True
    for seat in range(options.players):
        for card in range(HAND_KINDS):
            state.hands[seat, card] = view.hands[seat, card]
            state.hand_sizes[seat] += view.hands[seat, card]
        if view.actor[seat]:
            state.actor = seat
    for card in range(HAND_KINDS + 1):
        state.deck.counts[card] = view.deck[card]
        state.deck.height += view.deck[card]
        held = held_by_anyone(state, card) if card != WINTER else 0
        fits = fits and held + view.deck[card] <= options.box[card]
    for colour in range(options.colours):
        state.jewels[colour] = view.jewels[colour]
        state.score += view.jewels[colour]
        state.snow[colour] = view.snow[colour]
        state.storm.counts[colour] = view.storm[colour]
        state.storm.height += view.storm[colour]
        if view.snow[colour] >= options.freeze_at:
            state.outcome = LOSS
    for phase in range(_PHASES):
        if view.phase[phase]:
            state.phase = phase
    if state.score == options.colours:
        state.outcome = WIN
    return fits
