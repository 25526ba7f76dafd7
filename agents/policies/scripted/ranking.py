"""Points and an action as one number, so that `max` finds the best action without branching."""

import numpy as np

from coop_envs.compiler.jit import rule

UNPLAYABLE = -100_000
_ACTIONS = 256


@rule
def ranked(points: int, action: int, legal: np.ndarray) -> int:
    return (points if legal[action] else 10 * UNPLAYABLE) * _ACTIONS + action


@rule
def action_of(rank: int) -> int:
    return rank & (_ACTIONS - 1)
