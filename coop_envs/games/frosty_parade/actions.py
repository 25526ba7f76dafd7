"""Frosty Parade's action numbers, and their names."""

import numpy as np

from ...compiler.jit import rule
from ...core.records import Record
from .options import Options
from .orders import MAX_KIDS

MOVE, INVITE, ANSWER, DISCARD, ACTIONS = 0, 24, 60, 72, 73
KINDS = {
    "move": range(MOVE, INVITE),
    "invite": range(INVITE, ANSWER),
    "answer": range(ANSWER, DISCARD),
    "discard": range(DISCARD, ACTIONS),
}


@rule
def move_action(position: int, backward: int, wild: int) -> int:
    return MOVE + 12 * wild + 6 * backward + position


@rule
def invite_action(position: int, offset: int, wild: int) -> int:
    return INVITE + 12 * (offset - 1) + 6 * wild + position


@rule
def answer_action(position: int, wild: int) -> int:
    return ANSWER + 6 * wild + position


# The same numbering, from action to meaning.
POSITION, USES_WILD, BACKWARD, OFFSET, NEIGHBOUR = np.zeros((5, ACTIONS), np.uint8)
for _position in range(MAX_KIDS):
    for _wild in (0, 1):
        _moves = [move_action(_position, backward, _wild) for backward in (0, 1)]
        _invites = [invite_action(_position, offset, _wild) for offset in (1, 2, 3)]
        _all = [*_moves, *_invites, answer_action(_position, _wild)]
        POSITION[_all], USES_WILD[_all] = _position, _wild
        BACKWARD[_moves], OFFSET[_invites] = (0, 1), (1, 2, 3)
        NEIGHBOUR[_moves] = max(_position - 1, 0), _position + 1


def follow_kids(parade: np.ndarray, action: int, invited: int) -> None:
    """Change a parade as an action does. Only an answer reads the position of the `invited` kid."""
    if action in KINDS["move"] or action in KINDS["answer"]:
        pair = [POSITION[action], NEIGHBOUR[action] if action in KINDS["move"] else invited]
        parade[pair] = parade[pair[::-1]]


def name(state: Record, options: Options, action: int) -> str:
    if action == DISCARD:
        return "discard"
    position, offset = int(POSITION[action]), int(OFFSET[action])
    kid = (
        f"kid {state.parade[position] + 1}" if position < options.kids else f"no kid {position + 1}"
    )
    if action < INVITE:
        way = "back" if BACKWARD[action] else "forward"
        return f"move {kid} {way}" + (" with a wild" if USES_WILD[action] else "")
    card = f"a wild as {kid}" if USES_WILD[action] else kid
    if action >= ANSWER:
        return f"answer with {card}"
    if offset >= options.players:
        return f"invite no seat +{offset} with {card}"
    return f"invite seat {(state.actor + offset) % options.players} with {card}"
