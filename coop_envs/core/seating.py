"""Counting round the table."""

import numpy as np

from ..compiler.jit import as_index, rule


@rule
def seat_after(seat: int, offset: int, players: int) -> int:
    """The seat `offset` places on, for an offset below `players`, without a division."""
    later = int(np.int64(seat) + np.int64(offset))
    return as_index(later - players if later >= players else later)


@rule
def offset_of(seat: int, viewer: int, players: int) -> int:
    """How many places after `viewer` a seat is."""
    places = int(np.int64(seat) - np.int64(viewer))
    return as_index(places + players if places < 0 else places)
