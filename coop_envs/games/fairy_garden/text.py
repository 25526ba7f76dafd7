"""Fairy Garden's table in words. Every seat sees the same."""

import numpy as np

from ...core.game import NOBODY, PLAYING, WIN
from ...core.records import Record
from .actions import KINDS, name_for_seat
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
