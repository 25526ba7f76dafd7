"""Fairy Garden's state. The discard piles are whatever is nowhere else."""

import numpy as np

from ...compiler.rows import ROW
from ...core.chance import pile
from ...core.game import state_record
from .actions import ACTIONS
from .options import LARGEST, MAX_COLOURS, MAX_PLAYERS

ACTING, DISCARDING, SNOWED_IN = range(3)
PHASE_NAMES = ("action", "discard", "winter")

STATE = state_record(
    ACTIONS,
    ("phase", np.int8),
    ("hands", np.int8, (MAX_PLAYERS, ROW)),  # how many of each card
    ("hand_sizes", np.int8, MAX_PLAYERS),
    ("snow", np.int8, ROW),
    ("jewels", np.int8, ROW),  # whether each colour's is taken
    ("deck", pile(sum(LARGEST.box))),
    ("storm", pile(MAX_COLOURS * LARGEST.storms)),
)
