"""Fairy Garden in the browser: what a seat is shown and told, and how it points at a move."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from coop_envs.games.fairy_garden.actions import (
    DISCARD,
    GIVE,
    PASS,
    SET_SIZE,
    USE_WAND,
    collect_parts,
    give_parts,
)
from coop_envs.games.fairy_garden.options import CARD_NAMES, RAINBOW, WINTER, Options
from coop_envs.games.fairy_garden.state import ACTING, SNOWED_IN

from ...sight import Gesture, Lesson, News, Sight

TITLE = "Fairy Garden"
PITCH = "Gather fairies for the jewels before Mr. Winter freezes a flower."
PUBLIC = ()


def summary(options: Options) -> str:
    return f"{options.colours} jewels"


def lesson(options: Options) -> list[Lesson]:
    collect = (
        "Each turn you draw a card, and may then do one thing. Three fairies of one kind earn "
        "their flower's jewel, and a rainbow counts as any fairy. You all win with "
        f"{options.colours} jewels."
    )
    winter = (
        "Whoever draws Mr. Winter loses the turn, and snow falls on a flower. "
        f"You all lose if one flower gets {options.freeze_at} snowflakes."
    )
    wand = "A wand takes a snowflake off a flower, if anyone holds its fairy or a rainbow."
    give = (
        "A unicorn carries one of your other cards to a partner. "
        f"You may keep {options.hand_limit} cards at the end of your turn."
    )
    return [
        Lesson("collect", "Collect the jewels", collect),
        Lesson("winter", "Beware of Mr. Winter", winter),
        Lesson("wand", "Melt the snow", wand),
        Lesson("give", "Help each other", give),
    ]


def scene(sight: Sight) -> dict[str, Any]:
    view, options = sight.view, sight.options
    colours = range(options.colours)
    hands = (view.hands[sight.offset_of(seat)] for seat in range(options.players))
    return {
        "flowers": [
            {"name": CARD_NAMES[c], "snow": int(view.snow[c]), "collected": bool(view.jewels[c])}
            for c in colours
        ],
        "freeze_at": options.freeze_at,
        "goal": options.colours,
        "score": int(view.jewels.sum()),
        "hands": [np.repeat(CARD_NAMES[:WINTER], hand).tolist() for hand in hands],
        "snowed_in": _actor(sight) if view.phase[SNOWED_IN] else None,
        "deck": int(view.deck_size),
        "piles": {
            "Deck": {
                CARD_NAMES[c]: int(view.deck[c]) for c in [*colours, *range(RAINBOW, WINTER + 1)]
            },
            "Snow": {CARD_NAMES[c]: int(view.storm[c]) for c in colours},
        },
    }


def gestures(sight: Sight, action: int) -> Iterator[Gesture]:
    start = "Play a marked card, or end your turn."
    if action == PASS:
        if sight.view.phase[SNOWED_IN]:
            start = "Mr. Winter takes this turn."
        elif not sight.can_choose:
            start = "You have nothing to play yet."
        yield [(start, "End my turn")]
    elif action >= DISCARD:
        prompt = f"You may keep {sight.options.hand_limit} cards. Pick one to discard."
        yield [(prompt, f"card {CARD_NAMES[action - DISCARD]}")]
    elif action >= GIVE:
        offset, card = give_parts(action)
        seat = sight.seat_at(offset)
        gift = ("Which card should the unicorn carry?", f"card {CARD_NAMES[card]}")
        for target in (f"seat {seat}", f"Give it to {sight.names[seat]}"):
            yield [(start, "card unicorn"), gift, (f"Who gets {_card(card)}?", target)]
    elif action >= USE_WAND:
        flower = f"flower {CARD_NAMES[action - USE_WAND]}"
        yield [(start, "card wand"), ("Which flower should lose a snowflake?", flower)]
    else:
        colour, rainbows = collect_parts(action)
        name = CARD_NAMES[colour]
        spent = {name: SET_SIZE - rainbows, "rainbow": rainbows}
        price = " and ".join(f"{count} {card}" for card, count in spent.items() if count)
        confirm = ("Trade three fairies for a jewel?", f"Take the {name} jewel for {price}")
        for target in (f"flower {name}", *(f"card {card}" for card in spent if spent[card])):
            yield [(start, target), confirm]


def opening(sight: Sight) -> Iterator[News]:
    """Hands and flowers begin empty, and the first seat has drawn."""
    yield from _draw(sight, hand=0, snow=0)


def news(before: Sight, actor: int, action: int, after: Sight) -> Iterator[News]:
    name, snow = before.names[actor], before.view.snow.copy()
    hand = before.view.hands[after.offset_of(_actor(after))].copy()  # of the seat that draws next
    if action == PASS:
        if before.view.phase[ACTING]:
            yield News(None, f"{name} played nothing.")
    elif action >= DISCARD:
        yield News(actor, f"{name} discarded {_card(action - DISCARD)}.")
    elif action >= GIVE:
        offset, card = give_parts(action)
        seat = (actor + offset) % len(before.names)
        hand[card] += seat == _actor(after)
        whom = "you" if seat == before.seat else before.names[seat]
        yield News(actor, f"{name} gave {whom} {_card(card)}.", [f"seat {seat}"])
    elif action >= USE_WAND:
        colour = CARD_NAMES[action - USE_WAND]
        snow[action - USE_WAND] -= 1
        yield News(actor, f"{name} melted snow on the {colour} flower.", [f"flower {colour}"])
    else:
        colour = CARD_NAMES[collect_parts(action)[0]]
        yield News(actor, f"{name} collected the {colour} jewel!", [f"flower {colour}", "score"])
    if _actor(after) != actor:
        yield from _draw(after, hand, snow)


def _draw(sight: Sight, hand: np.ndarray | int, snow: np.ndarray | int) -> Iterator[News]:
    """What the acting seat has just drawn, from its `hand` and the `snow` before that."""
    seat = _actor(sight)
    if sight.view.phase[SNOWED_IN]:
        colour = CARD_NAMES[(sight.view.snow - snow).argmax()]
        text = f"{sight.names[seat]} drew Mr. Winter: snow fell on the {colour} flower."
        yield News(seat, text, [f"flower {colour}"])
    else:
        card = int((sight.view.hands[sight.offset_of(seat)] - hand).argmax())
        yield News(seat, f"{sight.names[seat]} drew {_card(card)}.")
    if sight.view.snow.max() == sight.options.freeze_at:
        yield News(None, "The flower has frozen.")


def _actor(sight: Sight) -> int:
    return sight.seat_at(int(sight.view.actor.argmax()))


def _card(card: int) -> str:
    name = CARD_NAMES[card] + (" fairy" if card < RAINBOW else "")
    return f"an {name}" if name.startswith("o") else f"a {name}"
