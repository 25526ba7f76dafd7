"""Fairy Garden's table in words. Every seat sees the same."""

import numpy as np

from ...game import NOBODY, PLAYING, WIN
from ...records import Record
from .actions import KINDS, name_for_seat
from .options import CARD_NAMES, Options
from .state import DISCARDING, SNOWED_IN


def text(game: Record, options: Options, seat: int) -> str:
    def counted(counts: np.ndarray) -> str:
        return ", ".join(f"{n} {CARD_NAMES[card]}" for card, n in enumerate(counts) if n) or "empty"

    lines = [f"Fairy Garden: {score(game, options)}", "", "Flower   Jewel       Snow"]
    for colour in range(options.colours):
        jewel, snow = "collected" if game.jewels[colour] else "waiting", int(game.snow[colour])
        flakes = "*" * snow + "." * (options.freeze_at - snow)
        lines.append(f"{CARD_NAMES[colour]:<9}{jewel:<12}{flakes}  {snow} of {options.freeze_at}")
    lines.append("")
    for other in range(options.players):
        arrow = ">" if game.outcome == PLAYING and other == game.actor else " "
        size = f"{game.hand_sizes[other]} of {options.hand_limit} cards"
        lines.append(f"{arrow} Seat {other} ({size}): {counted(game.hands[other])}")
    lines.append("")
    for name, cards in (("Garden", game.deck), ("Snowstorm", game.storm)):
        lines.append(f"{name} pile ({cards.height}): {counted(cards.counts)}")
    return "\n".join([*lines, "", last_action(game, options), status(game, options)])


def picture(game: Record, options: Options, seat: int) -> np.ndarray:
    from .picture import draw  # importing Pillow would slow every start

    return draw(game, options)


def score(game: Record, options: Options) -> str:
    return f"{game.score} of {options.colours} jewels collected"


def status(game: Record, options: Options) -> str:
    if game.outcome == WIN:
        return "The team wins: every jewel is collected."
    if game.illegal:
        return f"The team loses: seat {game.actor} chose an illegal action."
    if game.outcome != PLAYING:
        return f"The team loses: Mr. Winter froze the {CARD_NAMES[game.snow.argmax()]} flower."
    if game.phase == SNOWED_IN:
        return f"Seat {game.actor} drew Mr. Winter: snow fell, and the seat must pass."
    if game.phase == DISCARDING:
        return f"Seat {game.actor} to discard, down to {options.hand_limit} cards."
    return f"Seat {game.actor} has drawn, and is to play."


def last_action(game: Record, options: Options) -> str:
    if game.last_actor == NOBODY:
        return "Goal: trade three fairies for each jewel, before a flower freezes."
    seat, action = int(game.last_actor), int(game.last_action)
    words = name_for_seat(seat, options, action)
    if action in KINDS["wand"]:
        words = words.replace("wand", "use a wand on")
    return f"Last: seat {seat} chose to {words}."
