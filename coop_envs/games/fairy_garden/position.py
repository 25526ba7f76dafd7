"""Fairy Garden's positions as JSON data.

    hands        a list of cards for each seat
    deck, storm  the two piles, top card first

These are optional:

    snow         the snowflakes by colour
    jewels       the colours collected
    turn         the seat to act, whose draw is already made
    phase        "action", "discard", or "winter" when the seat can only pass
"""

from typing import Any

import numpy as np

from ...compiler.rows import ROW
from ...core.chance import listed, stack
from ...core.records import Record
from ...guards.checks import Refusal, typed_list, typed_mapping, typed_name, typed_whole
from .options import CARD_NAMES, MAX_COLOURS, WINTER, Options
from .state import DISCARDING, PHASE_NAMES

KEYS = (("hands", "deck", "storm"), ("snow", "jewels", "turn", "phase"))


def _names(cards: Any) -> list[str]:
    return [CARD_NAMES[card] for card in cards]


def write(state: Record, options: Options) -> dict[str, Any]:
    hands = state.hands[: options.players]
    return {
        "hands": [_names(np.repeat(np.arange(ROW), hand)) for hand in hands],
        "deck": _names(listed(state.deck)),
        "storm": _names(listed(state.storm)),
        "snow": {CARD_NAMES[colour]: int(state.snow[colour]) for colour in range(options.colours)},
        "jewels": _names(np.flatnonzero(state.jewels)),
        "turn": int(state.actor),
        "phase": PHASE_NAMES[state.phase],
    }


def read(state: Record, options: Options, data: dict[str, Any]) -> None:
    _read_cards(state, options, data)
    _read_flowers(state, options, data)
    state.actor = typed_whole("turn", data.get("turn", 0), 0, options.players - 1)
    state.phase = typed_name("phase", data.get("phase", "action"), "phase", PHASE_NAMES)
    if state.phase == DISCARDING and state.hand_sizes[state.actor] <= options.hand_limit:
        raise Refusal(
            f"phase is 'discard', but seat {state.actor}'s hand is within the limit "
            f"of {options.hand_limit}"
        )


def _read_list(place: str, value: Any, kind: str, names: tuple[str, ...]) -> list[int]:
    items = typed_list(place, value)
    return [typed_name(f"{place}[{index}]", item, kind, names) for index, item in enumerate(items)]


def _check_counts(place: str, cards: list[int], box: list[int]) -> None:
    for card, limit in enumerate(box):
        if cards.count(card) > limit:
            raise Refusal(
                f"{place}: {cards.count(card)} of card {CARD_NAMES[card]}, but the box has {limit}"
            )


def _read_cards(state: Record, options: Options, data: dict[str, Any]) -> None:
    hands = [
        _read_list(f"hands[{seat}]", hand, "card", CARD_NAMES)
        for seat, hand in enumerate(typed_list("hands", data["hands"], options.players))
    ]
    deck = _read_list("deck", data["deck"], "card", CARD_NAMES)
    storm = _read_list("storm", data["storm"], "colour", CARD_NAMES[: options.colours])
    _check_counts("hands and deck", [card for hand in hands for card in hand] + deck, options.box)
    _check_counts("storm", storm, [options.storms] * options.colours)
    for seat, hand in enumerate(hands):
        if WINTER in hand:
            raise Refusal(f"hands[{seat}]: a winter card is never held")
        state.hands[seat] = [hand.count(card) for card in range(ROW)]
        state.hand_sizes[seat] = len(hand)
    stack(state.deck, deck)
    stack(state.storm, storm)


def _read_flowers(state: Record, options: Options, data: dict[str, Any]) -> None:
    snow = typed_mapping("snow", data.get("snow", {}), (), CARD_NAMES[:MAX_COLOURS])
    for name, value in snow.items():
        colour, flakes = CARD_NAMES.index(name), typed_whole(f"snow.{name}", value, 0)
        if flakes and colour >= options.colours:
            raise Refusal(f"snow.{name}: there is no such flower with colours={options.colours}")
        if flakes >= options.freeze_at:
            raise Refusal(f"snow.{name}: the flower is frozen, so the game is already over")
        state.snow[colour] = flakes
    jewels = _read_list("jewels", data.get("jewels", []), "colour", CARD_NAMES[: options.colours])
    if len(set(jewels)) < len(jewels):
        raise Refusal("jewels: a jewel is listed twice")
    if len(jewels) == options.colours:
        raise Refusal("jewels: all are taken, so the game is already over")
    state.jewels[jewels] = True
    state.score = len(jewels)
