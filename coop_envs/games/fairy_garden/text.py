"""Fairy Garden in words: the table, which every seat sees alike, and the rules."""

import numpy as np

from ...core.game import NOBODY, PLAYING, WIN
from ...core.records import Record
from .actions import KINDS, SET_SIZE, name_for_seat
from .options import CARD_NAMES, Options
from .state import DISCARDING, SNOWED_IN


def describe(state: Record, options: Options, seat: int) -> str:
    def counted(counts: np.ndarray) -> str:
        return ", ".join(f"{n} {CARD_NAMES[card]}" for card, n in enumerate(counts) if n) or "empty"

    lines = [f"Fairy Garden: {score(state, options)}", "", "Flower   Jewel       Snow"]
    for colour in range(options.colours):
        jewel, snow = "collected" if state.jewels[colour] else "waiting", int(state.snow[colour])
        flakes = "*" * snow + "." * (options.freeze_at - snow)
        lines.append(f"{CARD_NAMES[colour]:<9}{jewel:<12}{flakes}  {snow} of {options.freeze_at}")
    lines.append("")
    for other in range(options.players):
        arrow = ">" if state.outcome == PLAYING and other == state.actor else " "
        size = f"{state.hand_sizes[other]} of {options.hand_limit} cards"
        lines.append(f"{arrow} Seat {other} ({size}): {counted(state.hands[other])}")
    lines.append("")
    for name, cards in (("Garden", state.deck), ("Snowstorm", state.storm)):
        lines.append(f"{name} pile ({cards.height}): {counted(cards.counts)}")
    return "\n".join([*lines, "", last_action(state, options), status(state, options)])


def score(state: Record, options: Options) -> str:
    return f"{state.score} of {options.colours} jewels collected"


def status(state: Record, options: Options) -> str:
    if state.outcome == WIN:
        return "The team wins: every jewel is collected."
    if state.illegal:
        return f"The team loses: seat {state.actor} chose an illegal action."
    if state.outcome != PLAYING:
        return f"The team loses: Mr. Winter froze the {CARD_NAMES[state.snow.argmax()]} flower."
    if state.phase == SNOWED_IN:
        return f"Seat {state.actor} drew Mr. Winter: snow fell, and the seat must pass."
    if state.phase == DISCARDING:
        return f"Seat {state.actor} to discard, down to {options.hand_limit} cards."
    return f"Seat {state.actor} has drawn, and is to play."


def last_action(state: Record, options: Options) -> str:
    if state.last_actor == NOBODY:
        return "Goal: trade three fairies for each jewel, before a flower freezes."
    seat, action = int(state.last_actor), int(state.last_action)
    words = name_for_seat(seat, options, action)
    if action in KINDS["wand"]:
        words = words.replace("wand", "use a wand on")
    return f"Last: seat {seat} chose to {words}."


def retell(before: Record, options: Options, action: int, after: Record) -> str | None:
    if after.outcome == PLAYING and after.actor == before.actor and after.phase != DISCARDING:
        return None
    return f"seat {before.actor}: {name_for_seat(int(before.actor), options, action)}"


# The rules, for a person or a language model about to play.


def explain(options: Options) -> str:
    return "\n\n".join([_aim(options), _cards(options), _turn(options)])


def _aim(options: Options) -> str:
    *others, last = CARD_NAMES[: options.colours]
    return (
        f"Fairy Garden is a cooperative game for {options.players} players, who win or lose "
        f"together. There are {options.colours} flowers, each with a jewel: {', '.join(others)} "
        f"and {last}. The team wins by collecting every jewel. It loses as soon as any flower has "
        f"{options.freeze_at} snowflakes, even one whose jewel is collected."
    )


def _cards(options: Options) -> str:
    counts = {
        "fairies of each colour": options.fairies,
        "rainbows": options.rainbows,
        "wands": options.wands,
        "unicorns": options.unicorns,
        "Mr. Winters": options.winters,
    }
    garden = ", ".join(f"{cards} ({count})" for cards, count in counts.items() if count)
    return (
        f"The Garden pile starts with these cards: {garden}. The Snowstorm pile starts with "
        f"{options.storms} of each colour. An empty pile is shuffled anew from all its cards that "
        "nobody holds. Hands start empty, and everyone sees every hand."
    )


def _turn(options: Options) -> str:
    lines = [
        "The seats take turns in order. At the start of your turn, a Garden card is drawn for you. "
        "If it is Mr. Winter, a Snowstorm card puts a snowflake on the flower of its colour, and "
        "you must pass. You keep any other card, and then choose one action.",
        "- Pass: do nothing.",
        f"- Collect: pay {SET_SIZE} fairies of one colour from your own hand for that jewel."
        + (" Rainbows can stand in for any of them." if options.rainbows else ""),
    ]
    if options.wands:
        lines.append(
            "- Wand: pay a wand to take a snowflake off a flower. Some player must hold a fairy of "
            f"that colour{' or a rainbow' if options.rainbows else ''}, which is not spent."
        )
    if options.unicorns:
        lines.append("- Give: pay a unicorn to hand one other card of yours to another seat.")
    lines.append(
        f"If you then hold more than {options.hand_limit} cards, you discard one at a time until "
        f"you hold {options.hand_limit}. Nobody discards after drawing Mr. Winter."
    )
    return "\n".join(lines)
