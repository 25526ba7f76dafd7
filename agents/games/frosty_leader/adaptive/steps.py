"""What a seat can do with its cards, and where each choice leads.

Kids are named by their positions, as in an observation. So a card is a position or `WILD`, and a
trade of two kids renames the cards.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coop_envs.compiler.jit import Compiler
from coop_envs.games.frosty_parade import actions
from coop_envs.games.frosty_parade.orders import MAX_KIDS
from coop_envs.games.frosty_parade.state import CARD_KINDS, WILD

Hand = tuple[int, ...]  # sorted

COMPILER = Compiler("adaptive", __name__)
HAND_SIZE = 3
NOBODY = -1
PLACES = range(MAX_KIDS)
MOVE, INVITE, ANSWER, DISCARD = range(4)
KIND = np.digitize(range(actions.ACTIONS), (actions.INVITE, actions.ANSWER, actions.DISCARD))
HANDS = [
    hand
    for size in range(HAND_SIZE + 1)
    for hand in itertools.combinations_with_replacement(range(CARD_KINDS), size)
]
HAND_NUMBER = {hand: number for number, hand in enumerate(HANDS)}
COPIES = np.array([[hand.count(card) for card in range(CARD_KINDS)] for hand in HANDS], np.uint8)
EACH_STEP = np.eye(actions.ACTIONS, dtype=np.float32)
_NO_CARD, _ALL_CARDS = CARD_KINDS, CARD_KINDS + 1

_OUTCOME_FIELDS = (
    "step",  # the action that is taken now
    "choice",  # its number among the legal steps
    "last_step",  # the answer to it, or else the same
    "place",  # these two trade places; after a discard they are equal
    "other_place",
    "cards",  # how many are spent
    "player_keeps",  # a number in HANDS: of the seat whose turn it is, before it draws
    "other_keeps",
)
OUTCOME = np.dtype([(name, np.uint8) for name in _OUTCOME_FIELDS])


class Situation(NamedTuple):
    """What both seats see, from the side of one of them."""

    hand: Hand
    other_hand: Hand
    invited: int = NOBODY
    recent: tuple[int, ...] = (NOBODY,) * 4  # the two kids of its last turn, then of the other's

    @property
    def steps(self) -> tuple[int, ...]:
        """The legal actions, in rising order."""
        return _choices(self.hand, self.other_hand, self.invited)[0]

    @property
    def outcomes(self) -> np.ndarray:
        """The ways in which the turn can end. An invitation has an `OUTCOME` for each answer."""
        return _choices(self.hand, self.other_hand, self.invited)[1]

    @property
    def is_answer(self) -> bool:
        return self.invited != NOBODY

    def only(self, action: int) -> np.ndarray:
        """1 for this one among the legal steps, and 0 for the others."""
        return EACH_STEP[self.steps.index(action), : len(self.steps)]

    def for_other_seat(self) -> "Situation":
        recent = self.recent[2:] + self.recent[:2]
        return Situation(self.other_hand, self.hand, self.invited, recent)

    def after_inviting(self, action: int) -> "Situation":
        """From the side of the helper."""
        place = int(actions.POSITION[action])
        recent = (*self.recent[2:], place, NOBODY)
        return Situation(self.other_hand, without(self.hand, card_of(action)), place, recent)

    def after_moving(self, action: int) -> "Situation":
        """From the side of the next player, and without the card that the mover will draw."""
        trade = int(actions.POSITION[action]), int(actions.NEIGHBOUR[action])
        kept = traded_hand(without(self.hand, card_of(action)), *trade)
        recent = traded((*self.recent[2:], *trade), *trade)
        return Situation(traded_hand(self.other_hand, *trade), kept, NOBODY, recent)


@functools.cache
def card_of(action: int) -> int:
    return WILD if actions.USES_WILD[action] else int(actions.POSITION[action])


def without(hand: Hand, card: int) -> Hand:
    index = hand.index(card)
    return hand[:index] + hand[index + 1 :]


@functools.cache
def traded(kids: tuple[int, ...], place: int, other: int) -> tuple[int, ...]:
    return tuple(other if kid == place else place if kid == other else kid for kid in kids)


@functools.cache
def traded_hand(hand: Hand, place: int, other: int) -> Hand:
    return tuple(sorted(traded(hand, place, other)))


def plays(hand: Hand) -> list[tuple[int, int]]:
    """Each kid that a hand can play, with the card for it. The kids' own cards come first."""
    own = [(place, place) for place in PLACES if place in hand]
    return own + [(place, WILD) for place in PLACES if WILD in hand]


def _every_end() -> Iterator[tuple[int, ...]]:
    """The invited kid, the step, the last step, the trade, and the cards of the two seats."""
    yield NOBODY, actions.DISCARD, actions.DISCARD, 0, 0, _ALL_CARDS, _NO_CARD
    for place, other, wild in itertools.product(PLACES, PLACES, (0, 1)):
        move = actions.move_action(place, int(other > place), wild)
        invite, card = actions.invite_action(place, 1, wild), card_of(move)
        answers = [actions.answer_action(other, other_wild) for other_wild in (0, 1)]
        if abs(place - other) == 1:
            yield NOBODY, move, move, place, other, card, _NO_CARD
        if place != other:
            yield from ((NOBODY, invite, a, place, other, card, card_of(a)) for a in answers)
            answer = answers[wild]
            yield place, answer, answer, other, place, _NO_CARD, card_of(answer)


def _left_of(hand: Hand) -> list[int]:
    """For each card, then for none and for all: the number of what is left, if it can be spent."""
    left = [HAND_NUMBER[without(hand, card)] if card in hand else -1 for card in range(CARD_KINDS)]
    return [*left, HAND_NUMBER[hand], HAND_NUMBER[()]]


_ENDS, _LEFT = np.array(sorted(_every_end())), np.array(list(map(_left_of, HANDS)))
_TRADED = np.array(
    [[[HAND_NUMBER[traded_hand(hand, a, b)] for b in PLACES] for a in PLACES] for hand in HANDS]
)
_SIZES = COPIES.sum(1, np.int64)


@functools.cache
def _choices(hand: Hand, other_hand: Hand, invited: int) -> tuple[tuple[int, ...], np.ndarray]:
    player, other = (hand, other_hand) if invited == NOBODY else (other_hand, hand)
    room = np.empty(len(_ENDS), OUTCOME)
    ends = room[: _find_outcomes(HAND_NUMBER[player], HAND_NUMBER[other], invited, room)]
    return tuple(dict.fromkeys(ends["step"].tolist())), np.frombuffer(bytearray(ends), OUTCOME)


@COMPILER.kernel
def _find_outcomes(player: int, other: int, invited: int, room: np.ndarray) -> int:
    count, choice = 0, -1
    for asked, step, last_step, place, other_place, card, other_card in _ENDS:
        kept, other_kept = _LEFT[player, card], _LEFT[other, other_card]
        if asked != invited or min(kept, other_kept) < 0:
            continue
        choice += count == 0 or room[count - 1].step != step
        end, count = room[count], count + 1
        end.step, end.choice, end.last_step = step, choice, last_step
        end.place, end.other_place = place, other_place
        end.cards = _SIZES[player] + _SIZES[other] - _SIZES[kept] - _SIZES[other_kept]
        end.player_keeps = _TRADED[kept, place, other_place]
        end.other_keeps = _TRADED[other_kept, place, other_place]
    return count
