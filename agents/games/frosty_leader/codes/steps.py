"""The steps that a seat considers, and the traits by which its habits rank them."""

from typing import NamedTuple

import numpy as np

from coop_envs.compiler.jit import Compiler, as_index, rule
from coop_envs.core.records import Record
from coop_envs.games.frosty_parade.actions import (
    ANSWER,
    DISCARD,
    INVITE,
    NEIGHBOUR,
    POSITION,
    USES_WILD,
    answer_action,
    invite_action,
    move_action,
)
from coop_envs.games.frosty_parade.orders import MAX_KIDS
from coop_envs.games.frosty_parade.rules import cards_in
from coop_envs.games.frosty_parade.state import WILD

COMPILER = Compiler("the partners with a code", __name__)
NOBODY, LAST = -1, MAX_KIDS - 1  # as places
MOST_STEPS = 3 * MAX_KIDS  # that are sensible at once

# Each trait, and what a follower that likes it prefers.
TRAITS = {
    "invite": "an invitation",
    "move": "a move",
    "own card": "a kid's own card",
    "wild": "a wild",
    "front": "a kid near the front",
    "back": "a kid near the back",
    "ends": "a kid near an end",
    "middle": "a kid near the middle",
    "unmoved": "a kid that had no part in either seat's latest turn",
    "held twice": "a card that it holds twice",
    "far": "an answer far from the invited kid",
}


class Spot(NamedTuple):
    """What both seats know when one of them is to play a card."""

    seen: Record  # the view of either seat
    seat: int  # the offset, in that view, of the seat that plays
    invited: int  # a place, or NOBODY
    parade: np.ndarray  # the kid at each place, for a partner that has watched


@rule
def is_move(step: int) -> bool:
    return step < INVITE


@rule
def is_answer(step: int) -> bool:
    return ANSWER <= step < DISCARD


@rule
def traded_with(now: Spot, step: int) -> int:
    """The other place of a step's trade. An invitation has none yet, and gives its own."""
    if is_move(step):
        return int(NEIGHBOUR[step])
    return now.invited if is_answer(step) else int(POSITION[step])


@rule
def sensible_steps(now: Spot, room: np.ndarray) -> int:
    """The legal steps, with one way to make each trade, and no wild where a kid's card would do.

    They are written to `room`, in rising order, and their number is returned.
    """
    hand, other_hand = now.seen.hands[now.seat], now.seen.hands[1 - now.seat]
    is_turn, ways, count = now.invited == NOBODY, 1 + int(hand[WILD] > 0), 0
    for wild in range(ways * is_turn):
        for place in range(1, MAX_KIDS * (1 - wild)):
            room[count] = move_action(place, 0, 0)
            count += hand[place] > 0 and hand[place - 1] <= 0
        for place in range(LAST):
            room[count] = move_action(place, 1, wild)
            count += hand[place] <= 0 and hand[place + 1] <= 0 if wild else hand[place] > 0
    others = cards_in(other_hand)
    for wild in range(ways):
        for place in range(MAX_KIDS):
            room[count] = invite_action(place, 1, wild) if is_turn else answer_action(place, wild)
            is_legal = others > other_hand[place] if is_turn else place != now.invited
            count += is_legal and (hand[place] > 0) != wild
    room[count] = DISCARD
    return count + is_turn


@rule
def traits_of(now: Spot, step: int) -> tuple[int, ...]:
    """How much of each of `TRAITS` a step has, from 0 to 5."""
    place, wild, recent = as_index(POSITION[step]), as_index(USES_WILD[step]), now.seen.recent_kids
    moved = recent[0, 0, place] | recent[0, 1, place] | recent[1, 0, place] | recent[1, 1, place]
    return (
        1 - is_move(step),
        1 * (is_move(step) or is_answer(step)),
        1 - wild,
        wild,
        LAST - place,
        place,
        abs(2 * place - LAST),
        LAST - abs(2 * place - LAST),
        1 * (moved == 0),
        1 * (now.seen.hands[now.seat, place] > 1),
        abs(now.invited - place) * is_answer(step),
    )


@rule
def liking(likes: np.ndarray, now: Spot, step: int) -> int:
    """`likes` has a weight for each trait. Any step is liked more than a discard."""
    total = 1
    for trait, amount in enumerate(traits_of(now, step)):
        total += likes[trait] * amount
    return total * (step != DISCARD)
