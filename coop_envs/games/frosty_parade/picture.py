"""Frosty Parade's table as a picture. Each kid has a number as well as a colour."""

import math

import numpy as np

from ...core.game import NOBODY, PLAYING
from ...core.records import Record
from ..canvas import (
    CREAM,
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
)
from . import text
from .options import Options
from .orders import ORDERS
from .state import NO_KID, WILD

_COATS = ("#f0857d", "#f7b04f", "#f3e15f", "#7fcf95", "#7cbcf0", "#c5a0ea")
_FACES = ("#f6d3b3", "#b9825a", "#eec39a", "#8d5b3c", "#fadfc8", "#d6a273")
_SKY, _BACK = "#d7eaf8", "#3f5f96"
_SCENE, _DECKS = 240, 76  # heights
_TILE_Y, _KID_Y = HEADER + 40, HEADER + 158


def draw(
    state: Record, options: Options, viewer: int, captions: text.Captions | None = None
) -> np.ndarray:
    captions = captions or text.captions_of(state, options)
    seats_top = HEADER + _SCENE + 8
    decks_top = seats_top + options.players * SEAT_ROW
    canvas = Canvas(decks_top + _DECKS + FOOTER)
    canvas.header(captions.title, text.score(state, options))
    for tile in range(options.goal):
        x, done = WIDTH - 212 - 24 * (options.goal - 1 - tile), tile < state.score
        canvas.star(
            x, HEADER / 2 + 1, 11 if done else 7, GOLD if done else FAINT, INK if done else None
        )
    _scene(canvas, state, options, captions)
    for seat in range(options.players):
        _seat(canvas, state, options, seat, viewer, seats_top + seat * SEAT_ROW)
    if captions.leader != NOBODY:
        _leaders_marks(canvas, seats_top + captions.leader * SEAT_ROW, captions.word)
    _decks(canvas, state, options, viewer, decks_top)
    canvas.footer(state.outcome, captions.status, captions.last_action)
    return canvas.pixels()


def _leaders_marks(canvas: Canvas, top: int, word: str) -> None:
    """A crown on the leader's strip, and what the leader has said in a bubble."""
    x, y = 70, top + 11
    crown = [(-10, 7), (-12, -5), (-5, 0), (0, -7), (5, 0), (12, -5), (10, 7)]
    canvas.shape([(x + across, y + down) for across, down in crown], GOLD, INK)
    canvas.text(x, top + 49, "leads", 12, MUTED)
    if word:
        canvas.box(WIDTH - 116, top + 4, 92, 24, _BACK, radius=12)
        canvas.text(WIDTH - 70, top + 16, word, 14, WHITE, bold=True)


def _scene(canvas: Canvas, state: Record, options: Options, captions: text.Captions) -> None:
    width = WIDTH - 2 * MARGIN
    canvas.box(MARGIN, HEADER, width, _SCENE, _SKY, radius=12)
    canvas.box(MARGIN, HEADER + _SCENE - 60, width, 60, WHITE, radius=12)
    canvas.box(MARGIN + 10, _TILE_Y - 30, width - 20, 60, CREAM, GOLD)
    canvas.text(84, _TILE_Y - 9, "Tile", 17, bold=True)
    canvas.text(
        84, _TILE_Y + 11, "the order to make" if captions.shows_tile else "face down", 12, MUTED
    )
    _snowman(canvas, 84, _KID_Y)
    canvas.text(
        84, _KID_Y + 62, "Frosty leads" if captions.leader == NOBODY else "Frosty", 12, MUTED
    )
    step = 540 / options.kids
    places = {int(state.parade[p]): 150 + step * (p + 0.5) for p in range(options.kids)}
    for position, (kid, x) in enumerate(places.items()):
        wanted = int(ORDERS[state.tile, position])
        if captions.shows_tile:
            _badge(canvas, x, _TILE_Y, wanted, 20)
        else:
            canvas.disc(x, _TILE_Y, 20, _BACK, INK)
            canvas.text(x, _TILE_Y, "?", 24, WHITE, bold=True)
        if captions.shows_tile and kid == wanted:
            x_tick, y_tick = x + 19, _TILE_Y + 14
            canvas.disc(x_tick, y_tick, 10, GREEN, WHITE)
            tick = [(x_tick - 4.5, y_tick), (x_tick - 1, y_tick + 4), (x_tick + 4.5, y_tick - 4)]
            canvas.line(tick, WHITE, 2)
        _kid(canvas, x, _KID_Y, kid)
    player = captions.last_player
    if state.invited_kid != NO_KID:
        x = places[state.invited_kid]
        canvas.box(x - 42, _KID_Y + 50, 84, 22, GOLD, INK, radius=11)
        canvas.text(x, _KID_Y + 61, "swaps with?", 12, bold=True)
    elif player != NOBODY:
        traded = {places[kid] for kid in state.turn_kids[player].tolist() if kid != NO_KID}
        if len(traded) == 2:
            _trade_arrow(canvas, *sorted(traded))


def _trade_arrow(canvas: Canvas, left: float, right: float) -> None:
    y = _KID_Y + 56
    angles = [math.pi * step / 24 for step in range(25)]
    middle, half = (left + right) / 2, (right - left) / 2
    canvas.line([(middle + half * math.cos(a), y + 16 * math.sin(a)) for a in angles], _BACK, 2.4)
    for x in (left, right):
        canvas.shape([(x - 6, y + 2), (x, y - 9), (x + 6, y + 2)], _BACK)


def _snowman(canvas: Canvas, x: float, y: float) -> None:
    canvas.line([(x - 20, y - 2), (x - 46, y - 20)], "#7a5230", 3)
    canvas.line([(x + 20, y - 2), (x + 44, y + 8)], "#7a5230", 3)
    canvas.disc(x, y + 15, 30, WHITE, INK)
    canvas.disc(x, y - 28, 20, WHITE, INK)
    canvas.box(x - 19, y - 14, 38, 8, RED, radius=3)
    canvas.box(x + 8, y - 12, 8, 24, RED, radius=3)
    canvas.box(x - 13, y - 70, 26, 26, INK, radius=3)
    canvas.box(x - 21, y - 48, 42, 5, INK, radius=2)
    for across, down in ((-10, -34), (2, -34), (-4, 6), (-5, 18), (-4, 30)):
        canvas.disc(x + across, y + down, 2.2, INK)
    canvas.shape([(x - 4, y - 30), (x - 30, y - 25), (x - 4, y - 23)], "#ef8420")


def _kid(canvas: Canvas, x: float, y: float, kid: int) -> None:
    coat = _COATS[kid]
    for side in (-1, 1):
        canvas.line([(x + 8 * side, y + 26), (x + 10 * side, y + 40)], INK, 7)
        canvas.line([(x + 15 * side, y - 4), (x + 27 * side, y + 10)], INK, 9)
        canvas.line([(x + 15 * side, y - 4), (x + 27 * side, y + 10)], coat, 6.4)
    canvas.box(x - 19, y - 13, 38, 43, coat, INK, radius=11)
    canvas.disc(x, y - 26, 15, _FACES[kid], INK)
    hat = [(x - 15, y - 34), (x - 9, y - 47), (x, y - 52), (x + 9, y - 47), (x + 15, y - 34)]
    canvas.shape(hat, coat, INK)
    canvas.disc(x, y - 54, 4.5, WHITE, INK)
    canvas.box(x - 17, y - 37, 34, 6, WHITE, INK, radius=3, pen=1.1)
    for across in (-7, 3):
        canvas.disc(x + across, y - 25, 1.7, INK)
    canvas.line([(x - 6, y - 19), (x - 2, y - 17), (x + 2, y - 19)], INK, 1.1)
    canvas.text(x, y + 9, kid + 1, 26, bold=True)


def _badge(canvas: Canvas, x: float, y: float, card: int, radius: float) -> None:
    if card == WILD:
        canvas.star(x, y, radius * 1.1, GOLD, INK)
    else:
        canvas.disc(x, y, radius, _COATS[card], INK)
        canvas.text(x, y, card + 1, radius * 1.25, bold=True)


def _seat(
    canvas: Canvas, state: Record, options: Options, seat: int, viewer: int, top: int
) -> None:
    canvas.seat(top, seat, state.outcome == PLAYING and seat == state.actor)
    y, cards = top + SEAT_ROW / 2 - 2, text.hand(state, options, seat, viewer)
    if not cards:
        canvas.text(116, y, "no cards", 13, MUTED, "l")
    for index, card in enumerate(cards):
        x = 136 + 45 * index
        canvas.card(x, y, _BACK if card is None else WHITE)
        if card is None:
            canvas.text(x, y, "?", 22, WHITE, bold=True)
        elif card == WILD:
            _badge(canvas, x, y - 6, card, 13)
            canvas.text(x, y + 15, "wild", 11)
        else:
            _badge(canvas, x, y, card, 15)
    if turn := text.last_turn(state, seat):
        canvas.text(310, y - 10, "last turn", 11, MUTED, "l")
        canvas.text(310, y + 8, turn, 14, align="l")


def _decks(canvas: Canvas, state: Record, options: Options, viewer: int, top: int) -> None:
    decks = {"Deck 1": state.first_deck, "Deck 2": state.second_deck}
    if options.one_deck:
        decks = {"Deck": state.first_deck}
    for index, (name, deck) in enumerate(decks.items()):
        canvas.text(44 + 130 * index, top + 36, name, 15, align="l")
        canvas.pile(122 + 130 * index, top + 36, int(deck.height), _BACK)
    canvas.text(310, top + 15, "cards left", 11, MUTED, "l")
    for row, (name, counts) in enumerate(text.unseen(state, options, viewer).items()):
        y = top + 40 + 20 * row
        canvas.text(310, y, name, 14, align="l")
        for column, card in enumerate([*range(options.kids), WILD]):
            if row == 0:
                _badge(canvas, 404 + 45 * column, top + 15, card, 11)
            canvas.text(404 + 45 * column, y, counts[card], 14)
