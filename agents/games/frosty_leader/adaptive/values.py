"""How many more cards a tile will take, given the order and both hands: by value iteration."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from coop_envs.games.frosty_parade.orders import AFTER_TRADE, MAX_KIDS, NEEDED
from coop_envs.games.frosty_parade.parade import IN_ORDER
from coop_envs.games.frosty_parade.state import WILD

from .steps import HAND_NUMBER, HAND_SIZE, HANDS, PLACES, plays, traded_hand, without

WILD_WORTH = 1.0  # in cards, of a wild that is kept beyond the last turn that is looked at
CARDS_PER_NEEDED = 1.3  # the guess that the iteration starts from
DRAWS = np.array([3] * MAX_KIDS + [2]) / 20  # the chance of each card

AFTER = np.ascontiguousarray(AFTER_TRADE.transpose(1, 2, 0), np.uintp)  # [place, place, order]
_FULL = [hand for hand in HANDS if len(hand) == HAND_SIZE]
_PLAYED = [hand for hand in HANDS if len(hand) == HAND_SIZE - 1]
_NOT_FULL = len(HANDS) - len(_FULL)


Values = tuple[np.ndarray, np.ndarray]


class Style(NamedTuple):
    """How a seat is taken to play."""

    invites: bool  # or else it only moves
    turn_skill: float  # the chance of its best turn; otherwise it plays any kid's card
    answer_skill: float


LEADER = Style(True, 1, 1)


@functools.cache
def values_after_turns(follower: Style, turns: int) -> Values:
    """Minus the cards to come after a follower's turn, and after a leader's.

    Each is indexed by what the player keeps, what the other seat keeps, and the order. It looks
    this many turns ahead, at the leader's best steps and at those of a follower of this style.
    """
    wilds = WILD_WORTH * np.array([hand.count(WILD) for hand in HANDS])
    kept = wilds[:_NOT_FULL, None] + wilds
    guess = (kept[..., None] - CARDS_PER_NEEDED * NEEDED - (NEEDED > 0)).astype(np.float32)
    after, refills = [guess, guess], _refills()
    for turn in range(turns):
        leads = turn % 2
        player, helper = (LEADER, follower) if leads else (follower, LEADER)
        before = _before_turn(after[leads], player, helper)
        drawn = refills[:_NOT_FULL] @ before  # the seat that has just played draws, then the other
        after[1 - leads] = refills @ drawn.transpose(1, 0, 2)
        after[1 - leads][..., IN_ORDER] = kept
    return after[0], after[1]


def _refills() -> np.ndarray:
    """For each hand, the chance of each full hand once it has drawn."""
    chances = np.zeros((len(HANDS), len(_FULL)), np.float32)
    for number, hand in enumerate(HANDS):
        for cards in itertools.product(range(len(DRAWS)), repeat=HAND_SIZE - len(hand)):
            full = HAND_NUMBER[tuple(sorted(hand + cards))] - _NOT_FULL
            chances[number, full] += DRAWS[list(cards)].prod()
    return chances


def _before_turn(after: np.ndarray, player: Style, helper: Style) -> np.ndarray:
    """The value of a turn, by the player's full hand, the other's full hand and the order."""

    @functools.cache
    def trade(place: int, other: int, is_swap: bool) -> np.ndarray:
        kept, others = (
            [HAND_NUMBER[traded_hand(hand, place, other)] for hand in hands]
            for hands in (_PLAYED, _PLAYED if is_swap else _FULL)
        )
        return after[np.ix_(kept, others)].take(AFTER[place, other], 2) - (2 if is_swap else 1)

    def left(hand: tuple[int, ...], card: int) -> int:
        return _PLAYED.index(without(hand, card))

    discards = after[0, _NOT_FULL:] - HAND_SIZE
    invites = np.empty((MAX_KIDS, len(_PLAYED), *discards.shape), np.float32)
    inviting = PLACES if player.invites else ()
    for place, (number, hand) in itertools.product(inviting, enumerate(_FULL)):
        answers = {
            (other, card): trade(*sorted((place, other)), True)[:, left(hand, card)]
            for other, card in plays(hand)
            if other != place
        }
        # An invitation that has no answer is illegal, and the player may discard instead.
        answered = _chosen(answers, [], helper.answer_skill) if answers else discards[number]
        invites[place, :, number] = answered
    before = np.empty((len(_FULL), *discards.shape), np.float32)
    for number, hand in enumerate(_FULL):
        own = {(place, card): invites[place, left(hand, card)] for place, card in plays(hand)}
        moves = {
            (front, card): trade(front, front + 1, False)[left(hand, card)]
            for front in PLACES[:-1]
            for card in (front, front + 1, WILD)
            if card in hand
        }
        usual, others = (own, [*moves.values(), discards]) if player.invites else (moves, [])
        before[number] = _chosen(usual, others, player.turn_skill)
    return before


def _chosen(
    usual: dict[tuple[int, int], np.ndarray], others: list[np.ndarray], skill: float
) -> np.ndarray:
    """The best of all the steps or else, blindly, one of the usual ones that spends no wild."""
    best = functools.reduce(np.maximum, [*usual.values(), *others])
    if skill == 1:
        return best
    blind = [value for (_, card), value in usual.items() if card != WILD] or list(usual.values())
    return skill * best + (1 - skill) / len(blind) * sum(blind)
