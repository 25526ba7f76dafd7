"""The library of leaders: for each, P(its card play or word | situation, tile), for all 720 tiles.

A leader wants each way in which a turn can end by odds that are log-linear in what the trade does
for the tile, with a liking for each action. The odds of a step, or of a word, are those of the
ends that it leads to.
"""

import functools
from typing import Any

import numpy as np

from coop_envs.compiler.jit import rule
from coop_envs.compiler.native import LANES, add_products, local_copy, prefetch
from coop_envs.core.records import Record, aligned_empty
from coop_envs.games.frosty_parade.orders import MAX_KIDS, NEEDED, ORDERS

from .steps import COMPILER, DISCARD, KIND, Situation
from .values import AFTER

SOFTENING = 0.8  # a stranger is like one of these, but not the same
SLIPS = 0.03  # the chance of a choice that no leader explains
_BLOCK = 5 * LANES  # of orders that are summed at once
_TERM = np.dtype(
    [("start", np.int64), ("all", np.float32), ("chosen", np.float32), ("offered", np.float32)]
)
_ZEROS = np.zeros(1, [("chosen", np.float32, _BLOCK), ("offered", np.float32, _BLOCK)])


@functools.cache
def trade_features() -> np.ndarray:
    """By the place of the kid who is played, that of the other kid, the order, and feature."""
    goes_to = ORDERS.T.astype(int)
    places = np.arange(MAX_KIDS)[:, None]
    away = abs(goes_to - places)[:, None]  # how far the played kid has to go
    away_after = abs(goes_to[:, None] - places)  # and how far from the other kid's place
    inverted = (goes_to[:, None] > goes_to) & (places[:, None] < places)
    inversions, gain = inverted.sum((0, 1)), NEEDED - NEEDED[AFTER]
    features = [gain == cards for cards in range(-2, 3)]
    features += [(inversions - inversions[AFTER]) / 3, NEEDED[AFTER] == 0, NEEDED[AFTER] == 1]
    features.append(inverted | inverted.swapaxes(0, 1))
    for distance in (away, away_after, away.swapaxes(0, 1), away_after.swapaxes(0, 1)):
        features += [distance / 2, distance == 0, distance == 1]
    return np.stack(np.broadcast_arrays(*features), -1).astype(np.float32)


class Leaders:
    """How much each leader wants each outcome of a turn: of its own, or of its follower's.

    Args:
        weights: By leader, kind of step and feature of a trade.
        likings: By leader: for each action as the step, and for each as the turn's last step.
    """

    def __init__(self, weights: np.ndarray, likings: np.ndarray) -> None:
        self.count = len(weights)
        logits = np.einsum("lkf,ijtf->kijlt", weights, trade_features(), optimize=True)
        self._odds = aligned_empty((DISCARD + 1, *logits.shape[1:]), np.float32)
        self._odds[:DISCARD], self._odds[DISCARD] = np.exp(SOFTENING * logits), 1
        self._likings = np.exp(SOFTENING * likings.transpose(1, 2, 0)).astype(np.float32, "C")

    def chances(
        self, now: Situation, options: np.ndarray, chosen: int, meant: float = 1
    ) -> np.ndarray:
        """P(the chosen option), by leader and order. Each option has its chances of the steps.

        Only the share `meant` of choices are the leader's own; the others are blind.
        """
        ends, chances = now.outcomes, np.empty(self._odds.shape[3:], np.float32)
        room, meant = np.empty(len(ends), _TERM), meant * (1 - SLIPS)
        _find_chances(
            self._odds, self._likings, ends, options, chosen, meant, room, _ZEROS, chances
        )
        return chances

    def appeal(self, now: Situation, order: int, shares: np.ndarray) -> np.ndarray:
        """How much this mixture of the leaders wants each legal step."""
        wanted = np.zeros(len(now.steps), np.float32)
        _add_appeal(self._odds, self._likings, now.outcomes, order, shares, wanted)
        return wanted


@rule
def _liking(likings: np.ndarray, end: Record, leader: int) -> Any:
    return likings[0, end.step, leader] * likings[1, end.last_step, leader]


@COMPILER.kernel
def _add_appeal(
    odds: np.ndarray,
    likings: np.ndarray,
    ends: np.ndarray,
    order: int,
    shares: np.ndarray,
    wanted: np.ndarray,
) -> None:
    for leader, share in enumerate(shares):
        by_trade, total = odds[:, :, :, leader, order], 0.0
        for end in ends:
            total += (
                _liking(likings, end, leader) * by_trade[KIND[end.step], end.place, end.other_place]
            )
        for end in ends:
            own = (
                _liking(likings, end, leader) * by_trade[KIND[end.step], end.place, end.other_place]
            )
            wanted[end.choice] += own * (share / total)


@COMPILER.kernel
def _find_chances(
    odds: np.ndarray,
    likings: np.ndarray,
    ends: np.ndarray,
    options: np.ndarray,
    chosen: int,
    meant: float,
    terms: np.ndarray,
    zeros: np.ndarray,
    chances: np.ndarray,
) -> None:
    flat, blind = odds.reshape(-1), np.float32((1 - meant) / len(options))
    for row, end in enumerate(ends):
        trade = (KIND[end.step] * MAX_KIDS + end.place) * MAX_KIDS + end.other_place
        terms[row].start, terms[row].all = trade * chances.size, options[:, end.choice].sum()
    for leader in range(len(chances)):
        for row, term in enumerate(terms):
            liking = _liking(likings, ends[row], leader)
            term.chosen, term.offered = (
                liking * options[chosen, ends[row].choice],
                liking * term.all,
            )
        for first in range(0, len(ORDERS), _BLOCK):
            sums, own = local_copy(zeros[0]), chances[leader, first:]  # kept in registers
            numbers = flat[leader * len(ORDERS) + first :]
            for term in terms:
                for at in range(0, _BLOCK, LANES):
                    add_products(sums.chosen, at, numbers, (term.start,), (term.chosen,))
                    add_products(sums.offered, at, numbers, (term.start,), (term.offered,))
                    prefetch(numbers, term.start + at + 2 * _BLOCK)
            for at in range(_BLOCK):
                own[at] = sums.chosen[at] * np.float32(meant) / sums.offered[at] + blind
