"""Drawing with Pillow: smooth shapes, and the furniture that every game's picture shares."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.game import LOSS, PLAYING, WIN

Point = tuple[float, float]

WIDTH, MARGIN, HEADER, FOOTER, SEAT_ROW = 720, 16, 48, 72, 64
CARD_WIDTH, CARD_HEIGHT = 40, 50
INK, MUTED, FAINT, PAPER, WHITE = "#22304a", "#5d6b82", "#d9dee7", "#f6f3ec", "#ffffff"
GOLD, CREAM, GREEN, RED = "#f5b921", "#fff6d9", "#1f7a4d", "#b3372f"
_SCALE = 3  # Pillow's shapes have hard edges, so they are drawn larger and then shrunk


@functools.cache
def _font(size: float) -> Any:
    from PIL import ImageFont

    return ImageFont.load_default(size * _SCALE)  # part of Pillow, and good for ASCII only


def _scaled(points: Sequence[Point]) -> list[Point]:
    return [(x * _SCALE, y * _SCALE) for x, y in points]


def _pen(width: float) -> int:
    return round(width * _SCALE)


def around(x: float, y: float, radius: float, turns: float) -> Point:
    """The point on a circle that lies `turns` clockwise from its top."""
    return x + radius * math.sin(math.tau * turns), y - radius * math.cos(math.tau * turns)


class Canvas:
    """Boxes are placed by their top left corner, all else by its centre."""

    def __init__(self, height: int) -> None:
        from PIL import Image, ImageDraw  # importing Pillow would slow every start

        self.height = height
        self._image = Image.new("RGB", (WIDTH * _SCALE, height * _SCALE), PAPER)
        self._draw = ImageDraw.Draw(self._image)

    def pixels(self) -> np.ndarray:
        return np.array(self._image.reduce(_SCALE))

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        fill: str,
        edge: str | None = None,
        radius: float = 8,
        pen: float = 1.4,
    ) -> None:
        corners = _scaled([(x, y), (x + width, y + height)])
        self._draw.rounded_rectangle(corners, _pen(radius), fill, edge, _pen(pen))

    def oval(
        self, x: float, y: float, wide: float, tall: float, fill: str, edge: str | None = None
    ) -> None:
        corners = _scaled([(x - wide, y - tall), (x + wide, y + tall)])
        self._draw.ellipse(corners, fill, edge, _pen(1.4))

    def disc(self, x: float, y: float, radius: float, fill: str, edge: str | None = None) -> None:
        self.oval(x, y, radius, radius, fill, edge)

    def line(self, points: Sequence[Point], colour: str, pen: float = 1.4) -> None:
        self._draw.line(_scaled(points), colour, _pen(pen), joint="curve")
        for x, y in (points[0], points[-1]):
            self.disc(x, y, pen / 2 - 0.2, colour)

    def shape(self, points: Sequence[Point], fill: str, edge: str | None = None) -> None:
        self._draw.polygon(_scaled(points), fill)
        if edge is not None:
            self.line([*points, points[0]], edge, 1.2)

    def star(self, x: float, y: float, radius: float, fill: str, edge: str | None = None) -> None:
        points = [around(x, y, radius * (0.48 if i % 2 else 1), i / 10) for i in range(10)]
        self.shape(points, fill, edge)

    def text(
        self,
        x: float,
        y: float,
        words: object,
        size: float = 14,
        colour: str = INK,
        align: str = "m",
        bold: bool = False,
    ) -> None:
        """`align` is "l", "m" or "r": the end of the words, or their middle, that lies at `x`."""
        self._draw.text(
            (x * _SCALE, y * _SCALE),
            str(words),
            colour,
            _font(size),
            anchor=f"{align}m",
            stroke_width=max(1, round(size / 14)) if bold else 0,
        )

    def header(self, title: str, score: str) -> None:
        self.text(MARGIN, HEADER / 2 + 1, title, 22, align="l", bold=True)
        self.text(WIDTH - MARGIN, HEADER / 2 + 1, score, 16, align="r")

    def seat(self, top: float, seat: int, acts: bool) -> None:
        """The strip that a seat's cards lie on, with an arrow if that seat is to act."""
        fill, edge, pen = (CREAM, GOLD, 2.4) if acts else (WHITE, FAINT, 1.0)
        self.box(MARGIN, top, WIDTH - 2 * MARGIN, SEAT_ROW - 4, fill, edge, pen=pen)
        x, y = MARGIN + 10, top + SEAT_ROW / 2 - 2
        if acts:
            self.shape([(x, y - 8), (x + 12, y), (x, y + 8)], INK)
        self.text(x + 18, y, f"Seat {seat}", 16, align="l", bold=acts)

    def card(self, x: float, y: float, fill: str = WHITE) -> None:
        left, top = x - CARD_WIDTH / 2, y - CARD_HEIGHT / 2
        self.box(left, top, CARD_WIDTH, CARD_HEIGHT, fill, INK, radius=5, pen=1.1)

    def pile(self, x: float, y: float, height: int, fill: str) -> None:
        """Cards face down, with their number."""
        if height > 1:
            self.card(x + 3, y + 3)
        self.card(x, y, fill if height else PAPER)
        self.text(x, y, height, 19, WHITE if height else MUTED, bold=True)

    def footer(self, outcome: int, status: str, last_action: str) -> None:
        top, fill = self.height - FOOTER + 4, {PLAYING: INK, WIN: GREEN, LOSS: RED}[outcome]
        self.box(MARGIN, top, WIDTH - 2 * MARGIN, FOOTER - 16, fill)
        self.text(MARGIN + 14, top + 16, last_action, 14, "#e8ecf4", "l")
        self.text(MARGIN + 14, top + 38, status, 17, WHITE, "l", bold=True)
