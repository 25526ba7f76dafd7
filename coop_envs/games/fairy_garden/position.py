"""Fairy Garden's positions as JSON data."""

from typing import Any

import numpy as np

from ...chance import listed, stack
from ...checks import typed_list, typed_name, typed_table, typed_whole
from ...records import Record
from ...rows import ROW
from .options import CARD_NAMES, MAX_COLOURS, WINTER, Options
from .state import DISCARDING, PHASE_NAMES

KEYS = (("hands", "deck", "storm"), ("snow", "jewels", "turn", "phase"))


def _names(cards: Any) -> list[str]:
    return [CARD_NAMES[card] for card in cards]


def write(game: Record, options: Options) -> dict[str, Any]:
    hands = game.hands[: options.players]
    return {
        "hands": [_names(np.repeat(np.arange(ROW), hand)) for hand in hands],
        "deck": _names(listed(game.deck)),
        "storm": _names(listed(game.storm)),
        "snow": {CARD_NAMES[colour]: int(game.snow[colour]) for colour in range(options.colours)},
        "jewels": _names(np.flatnonzero(game.jewels)),
        "turn": int(game.actor),
        "phase": PHASE_NAMES[game.phase],
    }


def read(game: Record, options: Options, data: dict[str, Any]) -> None:
    _read_cards(game, options, data)
    _read_flowers(game, options, data)
    game.actor = typed_whole("turn", data.get("turn", 0), 0, options.players - 1)
    game.phase = typed_name("phase", data.get("phase", "action"), "phase", PHASE_NAMES)
    if game.phase == DISCARDING and game.hand_sizes[game.actor] <= options.hand_limit:
        raise ValueError(
            f"phase is 'discard', but seat {game.actor}'s hand is within the limit "
            f"of {options.hand_limit}"
        )


def _read_list(place: str, value: Any, kind: str, names: tuple[str, ...]) -> list[int]:
    items = typed_list(place, value)
    return [typed_name(f"{place}[{index}]", item, kind, names) for index, item in enumerate(items)]


def _check_counts(place: str, cards: list[int], box: list[int]) -> None:
    for card, limit in enumerate(box):
        if cards.count(card) > limit:
            raise ValueError(
                f"{place}: {cards.count(card)} of card {CARD_NAMES[card]}, but the box has {limit}"
            )


def _read_cards(game: Record, options: Options, data: dict[str, Any]) -> None:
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
            raise ValueError(f"hands[{seat}]: a winter card is never held")
        game.hands[seat] = [hand.count(card) for card in range(ROW)]
        game.hand_sizes[seat] = len(hand)
    stack(game.deck, deck)
    stack(game.storm, storm)


def _read_flowers(game: Record, options: Options, data: dict[str, Any]) -> None:
    for name, value in typed_table(
        "snow", data.get("snow", {}), (), CARD_NAMES[:MAX_COLOURS]
    ).items():
        colour, flakes = CARD_NAMES.index(name), typed_whole(f"snow.{name}", value, 0)
        if flakes and colour >= options.colours:
            raise ValueError(f"snow.{name}: there is no such flower with colours={options.colours}")
        if flakes >= options.freeze_at:
            raise ValueError(f"snow.{name}: the flower is frozen, so the game is already over")
        game.snow[colour] = flakes
    jewels = _read_list("jewels", data.get("jewels", []), "colour", CARD_NAMES[: options.colours])
    if len(set(jewels)) < len(jewels):
        raise ValueError("jewels: a jewel is listed twice")
    if len(jewels) == options.colours:
        raise ValueError("jewels: all are taken, so the game is already over")
    game.jewels[jewels] = True
    game.score = len(jewels)
