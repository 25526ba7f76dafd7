"""Partners for two-player Follow the Leader that keep to a written code and written habits.

A follower ranks its steps by its habits, and its code says which of them each word means. The
leader knows both, and takes the step or says the word that wastes the fewest cards in this turn.
Partners that ship play by this file, so it must never change what it plays.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from coop_envs.core.task import Task
from coop_envs.games.frosty_leader.actions import SAY
from coop_envs.games.frosty_parade import actions
from coop_envs.games.frosty_parade.orders import MAX_KIDS, PAIRS
from coop_envs.games.frosty_parade.state import WILD
from coop_envs.guards.checks import Refusal

from ...policies.agent import Agent, Query, checked_observations, forced_actions
from ...policies.learned import shares

# The steps that two players have: moves, invitations, answers, and last the discard.
ACTION = np.flatnonzero(actions.OFFSET <= 1)
_MOVES, _INVITES, _ANSWERS = (
    np.isin(ACTION, actions.KINDS[kind]) for kind in ("move", "invite", "answer")
)
_DISCARD = ACTION == actions.DISCARD
_PLACE = actions.POSITION[ACTION].astype(int)
_USES_WILD = actions.USES_WILD[ACTION] == 1
_BACKWARD = actions.BACKWARD[ACTION] == 1
_STAYS_IN_LINE = np.where(_BACKWARD, _PLACE < MAX_KIDS - 1, _PLACE > 0)
_NEIGHBOUR = np.where(_MOVES & _STAYS_IN_LINE, actions.NEIGHBOUR[ACTION], _PLACE)
_NOBODY = -1
_FRONT, _BACK = np.transpose(PAIRS)

# Costs, in points.
_CARD, _WILD_COST, _DISCARDED_CARD, _UNPLAYABLE = 100, 15, 80, -10_000


class Habits(NamedTuple):
    prefers: list[str]  # traits of a step, from `traits_of`; the first counts most
    code: str = "menu"  # or one of those in `named_by`
    words: list[int] | None = None  # the word, from 1, for each of the code's meanings


class Situations(NamedTuple):
    """What both seats know when one of them is to play a card. Each array has a row a game."""

    hand: np.ndarray
    other_hand: np.ndarray
    invited: np.ndarray  # a position, or _NOBODY
    just_moved: np.ndarray  # for each position, whether a seat's last turn moved its kid

    def after_inviting(self, games: np.ndarray, positions: np.ndarray) -> "Situations":
        return Situations(
            self.other_hand[games], self.hand[games], positions, self.just_moved[games]
        )


class Written(Agent):
    name = pool_key = "written partner"
    _uses_context = False

    def __init__(self, task: Task, habits: Habits) -> None:
        super().__init__(task)
        self.habits = habits
        self.add_to_digest(habits)
        self._meaning_of_word = np.argsort(habits.words or [1])

    def choose(self, query: Query) -> np.ndarray:
        which = np.zeros(len(query.masks), np.int64)
        return _choose_for([self], query.observations, query.masks, which)

    def pooled(self, pool: Sequence["Written"]) -> Callable[..., np.ndarray]:
        """One call for several, in which `which` says whose each row is."""
        return functools.partial(_choose_for, pool)

    def step_for_each_word(self, now: Situations, sensible: np.ndarray) -> np.ndarray:
        """What it does as a follower after each word; one column if there are no words."""
        traits, liking = traits_of(now), np.zeros((), np.int32)
        for trait in self.habits.prefers:
            liking = MAX_KIDS * liking + traits[trait]()
        liking = np.where(sensible, np.where(_DISCARD, 0, liking + 1), -1)
        if self.habits.code == "menu":  # a word past the end means the last entry
            entries = np.minimum(self._meaning_of_word, sensible.sum(1)[:, None] - 1)
            return np.take_along_axis(np.argsort(-liking, 1, kind="stable"), entries, 1)
        named = named_by(self.habits.code, now, self._meaning_of_word) & sensible[:, None]
        return (liking[:, None] + named * (liking.max() + 1)).argmax(2)


def _choose_for(
    pool: Sequence[Written], observations: np.ndarray, masks: np.ndarray, which: np.ndarray
) -> np.ndarray:
    chosen, rows = forced_actions(masks)
    if len(rows):
        wanted = _play(pool, which[rows], _views(pool[0].task, observations[rows]))
        # A caller's mask may forbid a legal step.
        chosen[rows] = np.where(masks[rows, wanted], wanted, chosen[rows])
    return chosen


def _views(task: Task, observations: np.ndarray) -> np.ndarray:
    layout = task.game.layout
    numbers = np.zeros((len(observations), layout.dtype.itemsize), np.int8)
    numbers[:, : layout.size] = np.rint(checked_observations(task, observations) / layout.scale)
    return numbers.view(layout.dtype)[:, 0]


def _play(pool: Sequence[Written], which: np.ndarray, views: np.ndarray) -> np.ndarray:
    """All partners and roles in one pass: batches are small, so the time goes by NumPy's calls."""
    games = np.arange(len(views))
    leads, speaks = views["leader"][:, 0] == 1, views["speaking"] == 1
    now = _situation(views, offsets=speaks.astype(int))
    inviting, invitations = np.nonzero(sensible_steps(now) & _INVITES & leads[:, None])
    then = now.after_inviting(inviting, _PLACE[invitations])

    # A row for each game, and after those one for each invitation that a leader weighs.
    situations = Situations(*map(np.concatenate, zip(now, then, strict=True)))
    game_of, answers = np.concatenate([games, inviting]), slice(len(games), None)
    sensible = sensible_steps(situations)
    points = np.where(sensible, _points_at_once(situations, _gains(views), game_of), _UNPLAYABLE)
    steps = np.empty((len(game_of), len(pool[0].habits.words or [1])), np.int64)
    for member, rows in shares(pool, which[game_of]):
        own = Situations(*(part[rows] for part in situations))
        steps[rows] = member.step_for_each_word(own, sensible[rows])

    # A leader answers as it likes, and a follower only as some word tells it to.
    as_liked, as_told = points[answers].max(1), np.take_along_axis(points, steps, 1)[answers].max(1)
    points[inviting, invitations] += np.where(speaks[inviting], as_liked, as_told)
    best_word = SAY + points[games[:, None], steps[games]].argmax(1)
    own_step = np.where(leads, points[games].argmax(1), steps[games, views["word"].argmax(1)])
    return np.where(speaks, best_word, ACTION[own_step])


def _situation(views: np.ndarray, offsets: np.ndarray) -> Situations:
    """For the seat at each game's offset from the viewer."""
    games, hands = np.arange(len(views)), views["hands"]
    invited = np.where(views["invited"].any(1), views["invited"].argmax(1), _NOBODY)
    just_moved = views["recent_kids"].sum((1, 2)) > 0
    return Situations(hands[games, offsets], hands[games, 1 - offsets], invited, just_moved)


def _gains(views: np.ndarray) -> np.ndarray:
    """For each two positions, the points that trading them gains."""
    gains = np.zeros((len(views), MAX_KIDS, MAX_KIDS), np.int32)
    gains[:, _FRONT, _BACK] = gains[:, _BACK, _FRONT] = views["gains"]
    return _CARD * gains


def sensible_steps(now: Situations) -> np.ndarray:
    """The legal steps, with one way to make each trade, and no wild where a kid's card would do."""
    holds, holds_neighbour = now.hand[:, _PLACE] > 0, now.hand[:, _NEIGHBOUR] > 0
    has_card = np.where(_USES_WILD, (now.hand[:, [WILD]] > 0) & ~holds, holds)
    best_way = np.where(_USES_WILD, _BACKWARD & ~holds_neighbour, _BACKWARD | ~holds_neighbour)
    answerable = now.other_hand.sum(1)[:, None] > now.other_hand[:, _PLACE]
    turns = has_card & ((_MOVES & _STAYS_IN_LINE & best_way) | (_INVITES & answerable)) | _DISCARD
    answers = has_card & _ANSWERS & (now.invited[:, None] != _PLACE)
    return np.where(now.invited[:, None] == _NOBODY, turns, answers)


def _points_at_once(now: Situations, gains: np.ndarray, games: np.ndarray) -> np.ndarray:
    """What each step gains, less the cards that it spends. An invitation still lacks its answer."""
    traded_with = np.where(_ANSWERS, now.invited[:, None], _NEIGHBOUR)
    points = gains[games[:, None], _PLACE, traded_with] - (_CARD + _WILD_COST * _USES_WILD)
    points[:, _DISCARD] = -_DISCARDED_CARD * now.hand.sum(1)[:, None]
    return points


def traits_of(now: Situations) -> dict[str, Any]:
    """For each trait, a function that gives how much of it each step has, from 0 to 5."""
    last = MAX_KIDS - 1
    return {
        "invite": lambda: ~_MOVES,
        "move": lambda: ~_INVITES,
        "own card": lambda: ~_USES_WILD,
        "wild": lambda: _USES_WILD,
        "front": lambda: last - _PLACE,
        "back": lambda: _PLACE,
        "ends": lambda: abs(2 * _PLACE - last),
        "middle": lambda: last - abs(2 * _PLACE - last),
        "unmoved": lambda: ~now.just_moved[:, _PLACE],
        "held twice": lambda: now.hand[:, _PLACE] > 1,
        "far": lambda: _ANSWERS * abs(now.invited[:, None] - _PLACE),
    }


def named_by(code: str, now: Situations, meanings: np.ndarray) -> np.ndarray:
    """For each game and each of the words' meanings, the steps that fit it."""
    meaning, invited = meanings[None, :, None], now.invited[:, None, None]
    if code == "place":  # the kid at this position
        return (meaning == _PLACE) | (meaning == _NEIGHBOUR)
    if code == "distance":  # the kid so many places behind the invited one, round the end
        return (invited + 1 + meaning) % MAX_KIDS == _PLACE
    if code == "thirds":  # the front, middle or back two kids; with a move or not
        return (meaning % 3 == _PLACE // 2) & (_ANSWERS | ((meaning >= 3) == _MOVES))
    if code == "card":  # the first, second or third kind of card held; with a move or not
        number = (now.hand > 0).cumsum(1)[:, np.where(_USES_WILD, WILD, _PLACE)][:, None] - 1
        return (meaning % 3 == number) & (_ANSWERS | ((meaning >= 3) == _MOVES))
    raise Refusal(f"there is no written code {code!r}")
