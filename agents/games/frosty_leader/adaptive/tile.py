"""A follower's belief over the hidden tile, and over the kind of leader that it has."""

from typing import NamedTuple

import numpy as np

from coop_envs.games.frosty_parade.orders import ORDERS
from coop_envs.games.frosty_parade.parade import IN_ORDER

from .code import ANY_WORD, CodeBelief
from .library import Library
from .steps import COMPILER, EACH_STEP, PLACES, Situation, traded
from .values import AFTER
from .vectors import weigh

DOUBT = 0.02  # after each tile, the chance that the leader is of any kind after all
_NUMBERS = {tuple(order): number for number, order in enumerate(ORDERS.tolist())}
_UNSOLVED = np.float32(np.arange(len(ORDERS)) != IN_ORDER)


class Heard(NamedTuple):
    situation: Situation
    word: int
    places: tuple[int, ...]  # where the kid who then stood at each position stands now


class TileBelief:
    """A tile is known by its order: where it sends the kid who now stands at each position."""

    def __init__(self, library: Library) -> None:
        self._library, count = library, library.players.count
        self.leaders = np.full(count, 1 / count, np.float32)  # the belief before this tile
        self.start()

    def start(self) -> None:
        """A new tile, which may be any but the parade's own order."""
        self.joint = self.leaders[:, None] * _UNSOLVED
        self.heard: list[Heard] = []

    def saw_play(self, situations: list[Situation], action: int) -> None:
        """The leader took this step in one of these situations."""
        chances = []
        for now in situations:
            each_step = EACH_STEP[: len(now.steps)]
            chances.append(self._library.players.chances(now, each_step, now.steps.index(action)))
        weigh(self.joint, sum(chances[1:], chances[0]), 0.0)

    def saw_word(self, now: Situation, word: int, step_chances: np.ndarray, noise: float) -> None:
        """`step_chances` is what each word is believed to ask for here."""
        meant = (1 - noise) * (1 - ANY_WORD)
        weigh(self.joint, self._library.speakers.chances(now, step_chances, word, meant), 0.0)
        self.heard.append(Heard(now, word, tuple(PLACES)))

    def saw_trade(self, place: int, other: int) -> None:
        _trade(self.joint, AFTER[place, other])
        self.heard = [
            Heard(now, word, traded(places, place, other)) for now, word, places in self.heard
        ]

    def is_not_complete(self) -> None:
        self.joint[:, IN_ORDER] = 0

    def is_complete(self, code: CodeBelief) -> None:
        """The tile is the parade. That tells what the leader wanted by each word on the way."""
        leaders = self.joint[:, IN_ORDER] + np.float32(1e-30)
        self.leaders = (1 - DOUBT) * leaders / leaders.sum() + DOUBT / len(leaders)
        for now, word, places in self.heard if self._library.parts.heard_words else ():
            appeal = self._library.speakers.appeal(now, _NUMBERS[places], self.leaders)
            code.saw_word(now, word, appeal)
        self.start()


@COMPILER.kernel
def _trade(joint: np.ndarray, after: np.ndarray) -> None:
    for order, then in enumerate(after):
        for by_order in joint[: len(joint) * (order < then)]:
            by_order[order], by_order[then] = by_order[then], by_order[order]
