"""The library of followers: for each meaning that a word may have, P(step | situation).

A *team* has one meaning for each word. Fitted meanings are log-linear in the features of a step.
Written ones rank the steps by habits and name one by a code, as the written partners do.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from coop_envs.compiler.jit import rule
from coop_envs.compiler.native import LANES, add_products
from coop_envs.games.frosty_leader.observation import LAYOUT
from coop_envs.games.frosty_leader.options import MAX_WORDS
from coop_envs.games.frosty_parade import actions
from coop_envs.games.frosty_parade.orders import MAX_KIDS
from coop_envs.games.frosty_parade.state import WILD

from ..codes.families import CARD, CODE, DISTANCE, MENU, PLACE, THIRDS, rank_steps, step_meant
from ..codes.steps import MOST_STEPS, Spot, sensible_steps
from .steps import (
    ANSWER,
    COMPILER,
    COPIES,
    DISCARD,
    HAND_NUMBER,
    KIND,
    MOVE,
    PLACES,
    Hand,
    Situation,
)
from .vectors import add_times, multiply, sum_rows

SOFTENING = 0.75  # a stranger's word is like one of these, but not the same
SLIPS = 0.05  # the chance of a step that no meaning explains
NAMING_FAMILIES = (PLACE, DISTANCE, THIRDS, CARD)

# Each feature of a step takes one of this many values, and each value has a weight. Most are
# told apart by the four kinds of step.
FEATURES = {
    "action": actions.ACTIONS,
    "invited kid and own": (MAX_KIDS + 1) * MAX_KIDS,
    "rank in the hand": 4 * 4 * 4,
    "copies and wild": 4 * 3 * 2,
    "held by the other": 4 * 2,
    "kid just moved": 4 * 5,
    "neighbour just moved": 4 * 5,
}
_STARTS = np.cumsum([0, *FEATURES.values()])
_ACTIONS = np.arange(actions.ACTIONS)
FEATURE_VALUES = int(_STARTS[-1])


def features_of(now: Situation) -> np.ndarray:
    """For each legal step, the number of each feature's value."""
    hands = HAND_NUMBER[now.hand], HAND_NUMBER[now.other_hand]
    return np.array([_features(step, *hands, *now[2:]) for step in now.steps]) + _STARTS[:-1]


@rule
def _features(
    step: Any, hand: int, other_hand: int, invited: int, recent: tuple[int, ...]
) -> tuple[int, ...]:
    kind, place, wild = KIND[step], int(actions.POSITION[step]), int(actions.USES_WILD[step])
    is_card = kind != DISCARD
    own = rank = moved = neighbour_moved = 0
    for kid in range(MAX_KIDS):
        if COPIES[hand, kid] > 0 and kid != invited:
            own, rank = own + 1, rank + (kid < place)
    for index in range(len(recent), 0, -1):
        if is_card and recent[index - 1] == place:
            moved = index
        if kind == MOVE and recent[index - 1] == actions.NEIGHBOUR[step]:
            neighbour_moved = index
    return (
        step,
        (invited + 1) * MAX_KIDS + place if kind == ANSWER else 0,
        (kind * 4 + own) * 4 + (rank if is_card and not wild else 3),
        (kind * 3 + min(COPIES[hand, place], 2) * is_card) * 2 + wild,
        kind * 2 + (is_card and COPIES[other_hand, place] > 0),
        kind * 5 + moved,
        kind * 5 + neighbour_moved,
    )


class Chances(NamedTuple):
    """P(step | meaning) in one situation. Meanings lie by word and team, the fitted teams first."""

    fitted: np.ndarray  # by legal step, word and team
    written: np.ndarray  # by word and team: the number of the step among the legal ones

    def mean_of(self, by_step: np.ndarray) -> np.ndarray:
        """For each meaning, the mean of a quantity over the steps that it leads to."""
        words, teams = self.written.shape
        means = np.zeros((words, self.fitted.shape[2] + teams), np.float32)
        _find_means(*self, by_step, means)
        return means

    def mixed(self, shares: np.ndarray, mixtures: int) -> np.ndarray:
        """P(step) under some mixtures. `shares` lies by meaning and mixture, then `LANES` more."""
        chances = np.empty((mixtures, len(self.fitted)), np.float32)
        _mix(*self, shares, np.zeros((len(self.fitted), LANES), np.float32), chances)
        return chances


@COMPILER.kernel
def _find_means(
    fitted: np.ndarray, written: np.ndarray, by_step: np.ndarray, means: np.ndarray
) -> None:
    steps, words, teams = fitted.shape
    kept, slips = np.float32(1 - SLIPS), np.float32(SLIPS / steps * by_step.sum())
    for word in range(words):
        for step in range(steps):
            add_times(means[word, :teams], kept * by_step[step] + slips, fitted[step, word])
        by_team = means[word, teams:]
        for team in range(len(by_team)):
            by_team[team] = kept * by_step[written[word, team]] + slips


@COMPILER.kernel
def _mix(
    fitted: np.ndarray, written: np.ndarray, shares: np.ndarray, sums: np.ndarray, mixed: np.ndarray
) -> None:
    steps, words, teams = fitted.shape
    at = 0
    for word in range(words):
        for team in range(teams):
            for step in range(steps):
                add_products(sums[step], 0, shares, (at,), (fitted[step, word, team],))
            at += len(mixed)
        for step in written[word]:
            add_products(sums[step], 0, shares, (at,), (np.float32(1),))
            at += len(mixed)
    for mixture, step in np.ndindex(mixed.shape):
        mixed[mixture, step] = (1 - SLIPS) * sums[step, mixture] + SLIPS / steps


class Followers:
    """The teams of the library.

    Args:
        weights: By fitted team, word and value of a feature.
        habits: By written follower and trait, how much that trait counts. Each has a menu code,
            which depends on the habits most, and every fourth has the naming codes too.
    """

    def __init__(self, weights: np.ndarray, habits: np.ndarray) -> None:
        self.fitted, self.words = weights.shape[:2]
        self._odds = np.exp(SOFTENING * weights.T.reshape(FEATURE_VALUES, -1), dtype=np.float32)
        rows = [(MENU, own) for own in habits]
        rows += [(f, own) for f in NAMING_FAMILIES if self.words > 1 for own in habits[::4]]
        self.written, self._codes = len(rows), np.zeros(len(rows), CODE)
        self._codes["is_by_hand"], self._codes["meanings"] = True, range(MAX_WORDS)
        for code, (family, likes) in zip(self._codes, rows, strict=True):
            code.families, code.likes = family, likes
        self._written_steps = functools.lru_cache(2**14)(self._find_written_steps)
        self.chances = functools.lru_cache(2**11)(self._chances)  # a word's is needed twice

    def _chances(self, now: Situation) -> Chances:
        ends, hands = now.outcomes, (HAND_NUMBER[now.hand], HAND_NUMBER[now.other_hand])
        fitted = np.empty((len(now.steps) + 1, self.words, self.fitted), np.float32)
        _find_fitted(self._odds, ends, (*hands, now.invited, now.recent), fitted)
        playable = PLACES if WILD in now.hand else now.hand
        moved = frozenset(now.recent).intersection(playable)
        # The other hand matters only where it rules out an invitation.
        other_hand = now.other_hand if len(set(now.other_hand)) < 2 else (0, 1)
        return Chances(fitted[:-1], self._written_steps(now.hand, other_hand, now.invited, moved))

    def _find_written_steps(
        self, hand: Hand, other_hand: Hand, invited: int, moved: frozenset[int]
    ) -> np.ndarray:
        views, chosen = np.zeros(1, LAYOUT.dtype), np.zeros((self.words, self.written), np.uint8)
        views["hands"][0, :2] = COPIES[[HAND_NUMBER[hand], HAND_NUMBER[other_hand]]]
        views["recent_kids"][0, 0, 0, list(moved)] = 1
        _follow_each(self._codes, views, invited, np.empty((3, MOST_STEPS), np.int64), chosen)
        choices = np.searchsorted(Situation(hand, other_hand, invited).steps, _ACTIONS)
        return choices.astype(np.uint8).take(chosen)


@COMPILER.kernel
def _find_fitted(
    odds: np.ndarray, ends: np.ndarray, now: tuple[Any, ...], room: np.ndarray
) -> None:
    """The last row of `room` is for the sums."""
    rows = room.reshape(len(room), -1)
    chances, totals, choice = rows[:-1], rows[-1], -1
    for end in ends:
        if end.choice != choice:
            choice, own = end.choice, chances[end.choice]
            for meaning in range(len(own)):
                own[meaning] = 1
            for feature, value in enumerate(_features(np.int64(end.step), *now)):
                multiply(own, odds[_STARTS[feature] + value])
    sum_rows(chances, totals)
    for choice in range(len(chances)):
        for meaning in range(len(totals)):
            chances[choice, meaning] /= totals[meaning]


@COMPILER.kernel
def _follow_each(
    codes: np.ndarray, views: np.ndarray, invited: int, room: np.ndarray, chosen: np.ndarray
) -> None:
    now = Spot(views[0], 0, invited, views[0].invited)  # no code here names a kid
    steps = room[0, : sensible_steps(now, room[0])]
    for team in range(len(codes) * (len(steps) > 0)):
        rank_steps(codes[team], now, steps, room[1:])
        for word in range(len(chosen)):
            chosen[word, team] = steps[step_meant(codes[team], now, steps, room[1], word)]
