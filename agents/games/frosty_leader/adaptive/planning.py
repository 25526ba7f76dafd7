"""The worth of each choice, in cards, under the beliefs."""

import functools

import numpy as np

from coop_envs.games.frosty_parade.actions import KINDS, NEIGHBOUR, POSITION, USES_WILD
from coop_envs.games.frosty_parade.orders import MOST_NEEDED, NEEDED
from coop_envs.games.frosty_parade.parade import IN_ORDER

from .code import CodeBelief
from .library import Library
from .steps import COMPILER, Situation
from .tile import TileBelief
from .values import AFTER

MOVES_LOOKED_AT = 3
GOOD_ANSWERS = 2.0  # the sharpness from which a leader is worth inviting


class Leading:
    """The leader sees the tile, and is unsure what its words will bring."""

    def __init__(self, library: Library, code: CodeBelief) -> None:
        self._values, self._code = library.values, code
        self._has_words = library.followers.words > 1
        # A leader who has words can ask for an invitation if half of them bring one.
        self._inviting = min(1.0, code.inviting() * (2 if self._has_words else 1))

    def words(self, now: Situation, order: int) -> np.ndarray:
        """The worth of each word. `now` is from the follower's side."""
        _, best = self._worths(now, order, leaders_turn=now.is_answer)
        return (self._code.step_chances(now) * best).sum(1)

    def steps(self, now: Situation, order: int, allowed: list[int], looks_on: bool) -> list[float]:
        """The worth of each of its own legal steps, or minus infinity where it is not the best."""
        worths, best = self._worths(now, order, leaders_turn=not now.is_answer)
        steps, at_best = now.steps, best.tolist()
        ranked = sorted(allowed, key=at_best.__getitem__, reverse=True)
        by_step = [-np.inf] * len(steps)
        for choice in ranked:
            if steps[choice] not in KINDS["invite"]:
                by_step[choice] = at_best[choice]
        if looks_on and not self._has_words:
            moves = [choice for choice in ranked if steps[choice] in KINDS["move"]]
            self._look_at_next_turn(now, order, moves[:MOVES_LOOKED_AT], by_step)
        for choice in ranked:
            if steps[choice] in KINDS["invite"] and at_best[choice] > max(by_step):
                # It counts on the word with the best answer.
                chances = self._code.step_chances(now.after_inviting(steps[choice]))
                own = worths[now.outcomes["choice"] == choice]
                by_step[choice] = max((chances * own).sum(1).tolist())
        return by_step

    def _look_at_next_turn(
        self, now: Situation, order: int, moves: list[int], by_step: list[float]
    ) -> None:
        """Rank the best moves by what this very follower would do next, and keep their mean."""
        closer = {}
        for choice in moves:
            step = now.steps[choice]
            then = AFTER[POSITION[step], NEIGHBOUR[step], order]
            if now.other_hand and then != IN_ORDER and by_step[choice] > by_step[moves[0]] - 1:
                closer[choice] = self.words(now.after_moving(step), int(then)).max()
        if closer:
            before, worths = np.array([(by_step[n], closer[n]) for n in closer], np.float32).T
            for choice, worth in zip(closer, worths - worths.mean() + before.mean(), strict=True):
                by_step[choice] = float(worth)

    def _worths(self, now: Situation, order: int, leaders_turn: bool) -> tuple[np.ndarray, ...]:
        """The worth of each outcome, and the best of each legal step's."""
        (moving, inviting), ends = self._values, now.outcomes
        found = np.empty(len(ends), np.float32), np.empty(len(now.steps), np.float32)
        values = moving[leaders_turn], inviting[leaders_turn]
        _find_worths(*values, self._inviting, ends, AFTER, order, *found)
        return found


@COMPILER.kernel
def _find_worths(
    moving: np.ndarray,
    inviting: np.ndarray,
    share: float,
    ends: np.ndarray,
    after: np.ndarray,
    order: int,
    worths: np.ndarray,
    best: np.ndarray,
) -> None:
    best[:] = -np.inf
    for row, end in enumerate(ends):
        left = end.player_keeps, end.other_keeps, after[end.place, end.other_place, order]
        worth = moving[left] + np.float32(share) * (inviting[left] - moving[left])
        worths[row] = worth - np.float32(end.cards)
        best[end.choice] = max(best[end.choice], worths[row])


def following(library: Library, tile: TileBelief, now: Situation) -> np.ndarray:
    """The mean worth, over the tiles, of each legal step of a follower."""
    sharpness = float(tile.leaders @ library.sharpness)
    values = library.values[sharpness > GOOD_ANSWERS][now.is_answer]
    orders = tile.joint.sum(0)
    likely = (orders >= 1e-4 * orders.sum()).nonzero()[0].view(np.uintp)
    sums, means = np.zeros((2, len(likely))), np.empty(len(now.steps))
    _add_means(values, now.outcomes, AFTER, _answer_odds(sharpness), orders, likely, sums, means)
    return means


@functools.lru_cache(2**12)
def _answer_odds(sharpness: float) -> np.ndarray:
    """Of the leader's answer, by whether it takes a wild and by the cards needed after it."""
    return np.exp(-sharpness * np.arange(MOST_NEEDED + 1) - np.array([[0], [1]]))


@COMPILER.kernel
def _add_means(
    values: np.ndarray,
    ends: np.ndarray,
    after: np.ndarray,
    answer_odds: np.ndarray,
    orders: np.ndarray,
    likely: np.ndarray,
    sums: np.ndarray,
    means: np.ndarray,
) -> None:
    for row, end in enumerate(ends):
        then, worths = after[end.place, end.other_place], values[end.player_keeps, end.other_keeps]
        odds, cards = answer_odds[USES_WILD[end.last_step]], end.cards
        for n, order in enumerate(likely):
            weight = odds[NEEDED[then[order]]]
            sums[0, n] += weight * (worths[then[order]] - cards)
            sums[1, n] += weight
        if row == len(ends) - 1 or ends[row + 1].step != end.step:
            mean = 0.0
            for n, order in enumerate(likely):
                mean += orders[order] * sums[0, n] / sums[1, n]
                sums[0, n] = sums[1, n] = 0
            means[end.choice] = mean
