"""Fairy Garden's table as a picture. Whatever has a colour has its name beside it."""

import numpy as np

from ...core.game import PLAYING
from ...core.records import Record
from ..canvas import (
    FAINT,
    FOOTER,
    GOLD,
    GREEN,
    HEADER,
    INK,
    MARGIN,
    MUTED,
    RED,
    SEAT_ROW,
    WHITE,
    WIDTH,
    Canvas,
    around,
)
from . import text
from .options import CARD_NAMES, HAND_KINDS, RAINBOW, UNICORN, WAND, WINTER, Options
from .state import SNOWED_IN

_COLOURS = ("#a27be0", "#f79ac4", "#f7df4e", "#f59440")
_PETALS = (5, 6, 8, 7)
_MEADOW, _STEM, _ICE, _FROST, _STORM = "#e3f2d9", "#4c9a5c", "#d5ebfa", "#eef7fd", "#3f6fae"
_SCENE, _PILES = 212, 92  # heights
_CARDS_IN_A_ROW = 10  # a larger hand is drawn as one stack of each kind


def draw(state: Record, options: Options, viewer: int) -> np.ndarray:
    seats_top = HEADER + _SCENE + 8
    piles_top = seats_top + options.players * SEAT_ROW
    canvas = Canvas(piles_top + _PILES + FOOTER)
    canvas.header("Fairy Garden", text.score(state, options))
    width = (WIDTH - 2 * MARGIN + 8) / options.colours
    for colour in range(options.colours):
        _bed(canvas, state, options, colour, MARGIN + colour * width, width - 8)
        x, taken = WIDTH - 216 - 28 * (options.colours - 1 - colour), state.jewels[colour]
        if taken:
            _jewel(canvas, x, HEADER / 2 + 1, 12, _COLOURS[colour])
        else:
            canvas.disc(x, HEADER / 2 + 1, 5, FAINT)
    for seat in range(options.players):
        _seat(canvas, state, options, seat, seats_top + seat * SEAT_ROW)
    _piles(canvas, state, options, piles_top)
    canvas.footer(state.outcome, text.status(state, options), text.last_action(state, options))
    return canvas.pixels()


def _bed(
    canvas: Canvas, state: Record, options: Options, colour: int, left: float, width: float
) -> None:
    """One flower, with its jewel and its snow."""
    x, y, snow = left + width / 2, HEADER + 80, int(state.snow[colour])
    frozen = snow >= options.freeze_at
    canvas.box(left, HEADER, width, _SCENE, _ICE if frozen else _MEADOW, radius=12)
    canvas.text(x, HEADER + 17, CARD_NAMES[colour], 16, bold=True)
    canvas.line([(x, y), (x, y + 70)], _STEM, 5)
    for side in (-1, 1):
        leaf = [(0, 68), (8, 55), (28, 50), (21, 64)]
        canvas.shape([(x + side * across, y + down) for across, down in leaf], _STEM)
    petals, fill = _PETALS[colour], _FROST if frozen else _COLOURS[colour]
    for petal in range(petals):
        canvas.disc(*around(x, y, 29, petal / petals), 26 - 1.6 * petals, fill, INK)
    canvas.disc(x, y, 23, WHITE, INK)
    if state.jewels[colour]:
        canvas.line([(x - 8, y - 6), (x - 2, y), (x + 8, y - 12)], GREEN, 3.4)
        canvas.text(x, y + 9, "taken", 11)
    else:
        _jewel(canvas, x, y + 1, 16, _COLOURS[colour])
    for slot in range(options.freeze_at):
        x_slot = x + 26 * (slot - (options.freeze_at - 1) / 2)
        canvas.disc(x_slot, y + 90, 12, _STORM if slot < snow else WHITE, FAINT)
        if slot < snow:
            _snowflake(canvas, x_slot, y + 90, 8, WHITE)
    danger = snow >= options.freeze_at - 1
    words = "frozen!" if frozen else f"snow {snow} of {options.freeze_at}{'!' if danger else ''}"
    canvas.text(x, y + 116, words, 13, RED if danger else MUTED, bold=danger)


def _jewel(canvas: Canvas, x: float, y: float, size: float, fill: str) -> None:
    def points(*pairs: tuple[float, float]) -> list[tuple[float, float]]:
        return [(x + size * across, y + size * down) for across, down in pairs]

    canvas.shape(points((-1, -0.25), (-0.55, -0.8), (0.55, -0.8), (1, -0.25), (0, 0.95)), fill, INK)
    canvas.line(points((-1, -0.25), (1, -0.25)), INK, 0.8)
    canvas.line(points((0, -0.8), (-0.4, -0.25), (0, 0.95), (0.4, -0.25), (0, -0.8)), INK, 0.8)


def _snowflake(canvas: Canvas, x: float, y: float, radius: float, colour: str) -> None:
    for arm in range(6):
        canvas.line([(x, y), around(x, y, radius, arm / 6)], colour, 1.4)
        fork = around(x, y, radius * 0.55, arm / 6)
        twigs = [around(*fork, radius * 0.35, (arm + side) / 6) for side in (-1, 1)]
        canvas.line([twigs[0], fork, twigs[1]], colour, 1)


def _icon(canvas: Canvas, x: float, y: float, card: int) -> None:
    if card == WINTER:
        canvas.disc(x, y, 14, _STORM)
        _snowflake(canvas, x, y, 10, WHITE)
    elif card == RAINBOW:
        for band, colour in enumerate(("#e2574c", GOLD, "#5bb974", "#5b8fe0")):
            canvas.line([around(x, y + 8, 15 - 3 * band, i / 24) for i in range(-6, 7)], colour, 3)
    elif card == WAND:
        canvas.line([(x - 10, y + 12), (x + 4, y - 4)], INK, 2.6)
        canvas.star(x + 4, y - 5, 10, GOLD, INK)
    elif card == UNICORN:
        head = [
            (-4, 13),
            (-2, 3),
            (-10, 6),
            (-14, 2),
            (-5, -7),
            (3, -11),
            (4, -6),
            (10, 2),
            (12, 13),
        ]
        canvas.shape([(x - 5, y - 6), (x - 11, y - 15), (x - 1, y - 8)], WHITE, INK)
        canvas.shape([(x + across, y + down) for across, down in head], GOLD, INK)
        canvas.disc(x - 4, y - 2, 1.2, INK)
    else:
        for side in (-1, 1):
            canvas.oval(x + 8 * side, y - 3, 8, 7, _COLOURS[card])
            canvas.oval(x + 8 * side, y + 6, 5, 4, _COLOURS[card])
        canvas.shape([(x, y - 6), (x - 6, y + 13), (x + 6, y + 13)], _COLOURS[card], INK)
        canvas.disc(x, y - 8, 5, "#f6d3b3", INK)


def _card(canvas: Canvas, x: float, y: float, card: int) -> None:
    canvas.card(x, y, _ICE if card == WINTER else WHITE)
    _icon(canvas, x, y - 6, card)
    canvas.text(x, y + 16, CARD_NAMES[card], 9.5)


def _seat(canvas: Canvas, state: Record, options: Options, seat: int, top: int) -> None:
    canvas.seat(top, seat, state.outcome == PLAYING and seat == state.actor)
    y = top + SEAT_ROW / 2 - 2
    counts, size = state.hands[seat, :HAND_KINDS], int(state.hand_sizes[seat])
    if size <= _CARDS_IN_A_ROW:
        for index, card in enumerate(np.repeat(np.arange(HAND_KINDS), counts).tolist()):
            _card(canvas, 136 + 44 * index, y, card)
    else:
        for index, card in enumerate(np.flatnonzero(counts).tolist()):
            _card(canvas, 130 + 66 * index, y, card)
            canvas.text(152 + 66 * index, y, f"x{counts[card]}", 12, align="l")
    if seat == state.actor and state.phase == SNOWED_IN:
        _card(canvas, 596, y, WINTER)
    over = size > options.hand_limit
    limit = f"{size} of {options.hand_limit}"
    canvas.text(660, y - 7, limit, 14, RED if over else INK, bold=over)
    canvas.text(660, y + 10, "cards", 11, MUTED)


def _piles(canvas: Canvas, state: Record, options: Options, top: int) -> None:
    for x, name, cards, fill in (
        (50, "Garden", state.deck, _STEM),
        (122, "Storm", state.storm, _STORM),
    ):
        canvas.pile(x, top + 34, int(cards.height), fill)
        canvas.text(x + 1, top + 76, name, 13)
    canvas.text(190, top + 22, "cards left", 11, MUTED, "l")
    canvas.text(190, top + 58, "Garden pile", 14, align="l")
    canvas.text(190, top + 78, "Storm pile", 14, align="l")
    for column, card in enumerate([*range(options.colours), RAINBOW, WAND, UNICORN, WINTER]):
        x = 308 + 53 * column
        _icon(canvas, x, top + 19, card)
        canvas.text(x, top + 41, CARD_NAMES[card], 11, MUTED)
        canvas.text(x, top + 58, state.deck.counts[card], 14)
        if card < options.colours:
            canvas.text(x, top + 78, state.storm.counts[card], 14)
