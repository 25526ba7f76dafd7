"""The library of followers: for each meaning that a word may have, P(step | situation).

A *team* has one meaning for each word. Fitted meanings are log-linear in the features of a step.
Written ones rank the steps by habits and name one by a code, as the written partners do.
"""

import functools
from typing import NamedTuple

import numpy as np

from coop_envs.games.frosty_leader.observation import LAYOUT
from coop_envs.games.frosty_leader.options import MAX_WORDS
from coop_envs.games.frosty_parade import actions
from coop_envs.games.frosty_parade.orders import MAX_KIDS
from coop_envs.games.frosty_parade.state import CARD_KINDS, WILD

from ..codes.families import CARD, CODE, DISTANCE, MENU, PLACE, THIRDS, rank_steps, step_meant
from ..codes.steps import MOST_STEPS, Spot, sensible_steps
from .steps import COMPILER, DISCARD, KIND, MOVE, NOBODY, PLACES, Hand, Situation

SOFTENING = 0.75  # a stranger's word is like one of these, but not the same
SLIPS = 0.05  # the chance of a step that no meaning explains
NEGLIGIBLE = 1e-6  # a share of a mixture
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
FEATURE_VALUES = int(_STARTS[-1])


def features_of(situation: Situation) -> np.ndarray:
    """For each legal step, the number of each feature's value."""
    hand, other_hand, invited, recent = situation
    own = sorted(set(hand) - {WILD, invited})
    moved = {kid: 1 + recent.index(kid) for kid in recent}
    rows = []
    for step in situation.steps:
        kind, place, wild, neighbour = _PARTS[step]
        rank = 3 if wild or kind == DISCARD else own.index(place)
        rows.append(
            (
                step,
                (invited + 1) * MAX_KIDS + place if situation.is_answer else 0,
                (kind * 4 + len(own)) * 4 + rank,
                (kind * 3 + min(hand.count(place), 2)) * 2 + wild,
                kind * 2 + (place in other_hand),
                kind * 5 + (moved.get(place, 0) if kind != DISCARD else 0),
                kind * 5 + (moved.get(neighbour, 0) if kind == MOVE else 0),
            )
        )
    return np.array(rows) + _STARTS[:-1]


_PARTS = np.column_stack([KIND, actions.POSITION, actions.USES_WILD, actions.NEIGHBOUR]).tolist()
_PARTS[actions.DISCARD][1] = NOBODY


class Chances(NamedTuple):
    """P(step | meaning) in one situation. Meanings lie by word and team, the fitted teams first."""

    fitted: np.ndarray  # by legal step, word and team
    written: np.ndarray  # by word and team: the number of the step among the legal ones

    def mean_of(self, by_step: np.ndarray) -> np.ndarray:
        """For each meaning, the mean of a quantity over the steps that it leads to."""
        by_step = (1 - SLIPS) * by_step + SLIPS / len(by_step) * by_step.sum()
        fitted = np.einsum("s,swt->wt", by_step, self.fitted)
        return np.concatenate([fitted, by_step.take(self.written)], 1)

    def of(self, wanted: np.ndarray) -> np.ndarray:
        """For each meaning, the chance of one of the steps that are marked."""
        return self.mean_of(wanted.astype(np.float32))

    def mixed(self, shares: np.ndarray) -> np.ndarray:
        """P(step) under each of several mixtures of the meanings."""
        chances = np.zeros((len(shares), len(self.fitted)), np.float32)
        _mix(self.fitted, self.written, shares, chances)
        return (1 - SLIPS) * chances + SLIPS / len(self.fitted)


@COMPILER.kernel
def _mix(fitted: np.ndarray, written: np.ndarray, shares: np.ndarray, chances: np.ndarray) -> None:
    steps, words, fitted_teams = fitted.shape
    for mixture in range(len(shares)):
        for word in range(words):
            for team in range(shares.shape[2]):
                share = shares[mixture, word, team]
                if share < NEGLIGIBLE:
                    continue
                if team >= fitted_teams:
                    chances[mixture, written[word, team - fitted_teams]] += share
                    continue
                for step in range(steps):
                    chances[mixture, step] += share * fitted[step, word, team]


class Followers:
    """The teams of the library.

    Args:
        weights: By fitted team, word and value of a feature.
        habits: By written follower and trait, how much that trait counts. Each has a menu code,
            which depends on the habits most, and every fourth has the naming codes too.
    """

    def __init__(self, weights: np.ndarray, habits: np.ndarray) -> None:
        self.fitted, self.words = weights.shape[:2]
        self._weights = SOFTENING * weights.T.astype(np.float32, "C")
        rows = [(MENU, own) for own in habits]
        rows += [(f, own) for f in NAMING_FAMILIES if self.words > 1 for own in habits[::4]]
        self.written, self._codes = len(rows), np.zeros(len(rows), CODE)
        self._codes["is_by_hand"], self._codes["meanings"] = True, range(MAX_WORDS)
        for code, (family, likes) in zip(self._codes, rows, strict=True):
            code.families, code.likes = family, likes
        self._written_steps = functools.lru_cache(2**14)(self._find_written_steps)

    def chances(self, now: Situation) -> Chances:
        odds = np.exp(self._weights.take(features_of(now).T, 0).sum(0))
        playable = PLACES if WILD in now.hand else now.hand
        moved = frozenset(kid for kid in now.recent if kid in playable)
        # The other hand matters only where it rules out an invitation.
        other_hand = now.other_hand if len(set(now.other_hand)) < 2 else (0, 1)
        return Chances(
            odds / odds.sum(0), self._written_steps(now.hand, other_hand, now.invited, moved)
        )

    def _find_written_steps(
        self, hand: Hand, other_hand: Hand, invited: int, moved: frozenset[int]
    ) -> np.ndarray:
        views, chosen = np.zeros(1, LAYOUT.dtype), np.zeros((self.words, self.written), np.uint8)
        views["hands"][0, :2] = [
            list(map(own.count, range(CARD_KINDS))) for own in (hand, other_hand)
        ]
        views["recent_kids"][0, 0, 0, list(moved)] = 1
        _follow_each(self._codes, views, invited, np.empty((3, MOST_STEPS), np.int64), chosen)
        return np.searchsorted(Situation(hand, other_hand, invited).steps, chosen).astype(np.uint8)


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
