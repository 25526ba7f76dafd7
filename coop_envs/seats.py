"""Counting round the table, without the division that `%` would cost in every step."""

from .jit import rule


@rule
def seat_after(seat: int, offset: int, players: int) -> int:
    """The seat `offset` places on, for an offset below `players`."""
    later = seat + offset
    return later - players if later >= players else later


@rule
def offset_of(seat: int, viewer: int, players: int) -> int:
    """How many places after `viewer` a seat is."""
    return seat - viewer + players if seat < viewer else seat - viewer
