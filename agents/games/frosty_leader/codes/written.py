"""The program that plays any code, and the partners whose codes were written by hand.

The leader knows the code and the habits. It takes the step, or says the word, that wastes the
fewest cards in this turn.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coop_envs.compiler.jit import as_index, rule
from coop_envs.core.records import Record
from coop_envs.core.task import Task
from coop_envs.games.frosty_leader.actions import SAY
from coop_envs.games.frosty_leader.observation import LAYOUT
from coop_envs.games.frosty_parade.actions import DISCARD, POSITION, USES_WILD
from coop_envs.games.frosty_parade.observation import marked
from coop_envs.games.frosty_parade.orders import MAX_KIDS
from coop_envs.games.frosty_parade.rules import cards_in
from coop_envs.guards.checks import one_of

from ....policies.agent import Pool, Pooled, Query
from ...frosty_parade.heuristics import PAIR
from .families import CODE, FAMILIES, rank_steps, step_meant
from .steps import (
    COMPILER,
    MOST_STEPS,
    TRAITS,
    Spot,
    is_answer,
    is_move,
    sensible_steps,
    traded_with,
)

# Costs, in points.
_CARD, _WILD, _DISCARDED_CARD, _UNPLAYABLE = 100, 15, 80, -10_000
_LOW, _HIGH, _UNSCALE = LAYOUT.low, LAYOUT.high, 1 / LAYOUT.scale
_VIEW = LAYOUT.dtype
_NO_PARADE = np.zeros((1, MAX_KIDS), np.int8)


class Habits(NamedTuple):
    prefers: list[str]  # some of `TRAITS`; the first counts most
    code: str = "menu"  # one of `FAMILIES`
    words: list[int] | None = None  # the word, from 1, for each of the code's meanings

    def as_code(self) -> np.ndarray:
        codes = np.zeros(1, CODE)
        for rank, trait in enumerate(reversed(self.prefers)):
            codes["likes"][0, list(TRAITS).index(one_of("trait", trait, TRAITS))] += MAX_KIDS**rank
        meanings = np.argsort(self.words or [1])
        codes["meanings"][..., : len(meanings)] = meanings
        codes["families"] = FAMILIES.index(one_of("code", self.code, FAMILIES[:5]))
        codes["is_by_hand"] = True
        return codes


class WrittenPool(Pool):
    def __init__(self, members: Sequence["Written"]) -> None:
        super().__init__(members, uses_context=False)
        self._codes = np.concatenate([member.habits.as_code() for member in members]).view(CODE)

    def choose(self, query: Query, which: np.ndarray) -> np.ndarray:
        return play(self.task, self._codes, which, query, _NO_PARADE)


class Written(Pooled):
    name = pool_key = "written partner"
    pooled = WrittenPool
    _uses_context = False

    def __init__(self, task: Task, habits: Habits) -> None:
        super().__init__(task)
        self.habits = habits
        self.add_to_digest(habits)


def play(
    task: Task, codes: np.ndarray, which: np.ndarray, query: Query, parades: np.ndarray
) -> np.ndarray:
    """Each row's action under `codes[which[row]]`. `parades` has a row for each, or one for all."""
    actions, room = np.empty(len(which), np.int64), np.empty((2, 3, MOST_STEPS), np.int64)
    given = codes, which, task.packed, query.observations, query.masks, parades
    _play(*given, np.empty(LAYOUT.size, np.int8), room, actions)
    return actions


@rule
def read_view(observation: np.ndarray, raw: np.ndarray) -> Record:
    """An observation's whole numbers, held to their bounds, as a record over `raw`."""
    for feature in range(np.uint64(len(raw))):
        value = observation[feature] if observation[feature] > _LOW[feature] else _LOW[feature]
        value = value if value < _HIGH[feature] else _HIGH[feature]
        raw[feature] = np.int32(value * _UNSCALE[feature])
    return raw.view(_VIEW)[0]


@rule
def _points_at_once(now: Spot, step: int) -> int:
    """What a step gains, less the cards that it spends. An invitation still lacks its answer."""
    if step == DISCARD:
        return -_DISCARDED_CARD * cards_in(now.seen.hands[now.seat])
    place, other = as_index(POSITION[step]), traded_with(now, step)
    gain = int(now.seen.gains[PAIR[place, other]]) * (place != other)
    return _CARD * (gain - 1) - _WILD * int(USES_WILD[step])


@COMPILER.subroutine
def _points(code: Record, words: int, now: Spot, step: int, room: np.ndarray) -> int:
    """With its answer. A leader answers as it likes, and a follower as some word tells it to."""
    if is_move(step) or is_answer(step) or step == DISCARD:
        return _points_at_once(now, step)
    then = Spot(now.seen, 1 - now.seat, as_index(POSITION[step]), now.parade)
    answers, best = room[0, : sensible_steps(then, room[0])], _UNPLAYABLE
    if then.seat == 0:
        for answer in answers:
            best = max(best, _points_at_once(then, answer))
    elif len(answers):
        rank_steps(code, then, answers, room[1:])
        for word in range(words):
            answer = answers[step_meant(code, then, answers, room[1], word)]
            best = max(best, _points_at_once(then, answer))
    return _points_at_once(now, step) + best


@rule
def _choice(code: Record, words: int, view: Record, parade: np.ndarray, room: np.ndarray) -> int:
    now = Spot(view, as_index(view.speaking), marked(view.invited), parade)
    steps, best, best_points = room[0, 0, : sensible_steps(now, room[0, 0])], 0, 2 * _UNPLAYABLE
    if view.leader[0] and not view.speaking:
        for step in steps:
            points = _points(code, words, now, step, room[1])
            if points > best_points:
                best, best_points = step, points
    elif len(steps):
        rank_steps(code, now, steps, room[0, 1:])
        liked, heard = room[0, 1], max(marked(view.word), 0)
        for word in range(words) if view.speaking else range(heard, heard + 1):
            step = steps[step_meant(code, now, steps, liked, word)]
            if not view.speaking:
                return int(step)
            points = _points(code, words, now, step, room[1])
            if points > best_points:
                best, best_points = SAY + word, points
    return best


@COMPILER.kernel
def _play(
    codes: np.ndarray,
    which: np.ndarray,
    options: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    parades: np.ndarray,
    raw: np.ndarray,
    room: np.ndarray,
    actions: np.ndarray,
) -> None:
    for row, member in enumerate(which):
        view, parade = read_view(observations[row], raw), parades[min(row, len(parades) - 1)]
        action = _choice(codes[member], max(options[0].words, 1), view, parade, room)
        if not masks[row, action]:  # a caller's mask may forbid a legal step
            action = -1
            for other in range(masks.shape[1] - 1, -1, -1):
                action = other if masks[row, other] else action
        actions[row] = action
