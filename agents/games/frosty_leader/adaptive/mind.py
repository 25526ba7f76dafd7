"""One seat's mind in one match: it learns from each view, and then weighs its choices."""

import json
from typing import Any, cast

import numpy as np

from coop_envs.apis.seating import BLOCK
from coop_envs.core.task import Task
from coop_envs.games.frosty_leader.actions import SAY
from coop_envs.games.frosty_parade.parade import IN_ORDER

from ....policies.memories import Memories, NoMemory
from .code import CodeBelief
from .history import PARTNER, CardPlay, SeatView, opening, steps_between
from .library import Library
from .planning import Leading, following
from .steps import NOBODY, Situation
from .tile import Heard, TileBelief
from .values import AFTER

_TEXT_BYTES = 8192  # for a saved mind's last view and the words of one tile


class Mind:
    def __init__(self, task: Task, library: Library) -> None:
        self._task, self._library = task, library
        options: Any = task.game_options
        self._options = options
        self.code = CodeBelief(library, options.words, options.word_noise)
        self.tile = TileBelief(library)
        self.last_view = opening(task, 0)
        self.said = 0  # its own last word, which no view shows

    def new_game(self, seat: int) -> None:
        self.last_view = opening(self._task, seat)
        self.tile.start()
        if self._options.shuffle_words:
            self.code.renumber()

    def see(self, view: SeatView) -> None:
        """Learn from the steps since the last view, and from the word that this one holds."""
        before, self.last_view = self.last_view, view
        if view == before:
            return
        steps = steps_between(before, view)
        if steps is None:
            self.tile.start()
        else:
            self._learn(steps, before, completed=before.tiles_to_go - view.tiles_to_go)
        if view.word != NOBODY and not view.leads and view.situation.hand:
            now, noise = view.situation, self._options.word_noise
            self.tile.saw_word(now, view.word, self.code.step_chances(now), noise)

    def _learn(self, steps: list[CardPlay], before: SeatView, completed: int) -> None:
        leads, order = before.leads, before.order
        for index, step in enumerate(steps):
            if step.seat == PARTNER and step.situations:
                if leads and (before.speaks or self._options.words == 0):
                    self.code.saw_step(step.situations, self.said, step.action)
                elif not leads and self._library.parts.leader_plays:
                    self.tile.saw_play(step.situations, step.action)
            if step.trade is None:
                continue
            later = [each.trade for each in steps[index + 1 :] if each.trade]
            if leads:
                order = AFTER[step.trade][order]
                completes = completed > len(later) or (completed > 0 and order == IN_ORDER)
            else:
                completes = self._follow_trade(step.trade, completed, later)
            if completes:
                completed, leads = completed - 1, leads == self._options.fixed_leader

    def _follow_trade(
        self, trade: tuple[int, int], completed: int, later: list[tuple[int, int]]
    ) -> bool:
        """Whether it completed the tile. If one of two trades did, the likelier is taken."""
        self.tile.saw_trade(*trade)
        completes = completed > len(later)
        if completed and not completes:
            orders = self.tile.joint.sum(0)
            completes = orders[IN_ORDER] >= orders[AFTER[later[0]][IN_ORDER]]
        if completes:
            self.tile.is_complete(self.code)
        else:
            self.tile.is_not_complete()
        return completes

    def choose(self, mask: list[bool]) -> int:
        """The best action for the last view that the mask allows; -1 if it allows no legal one."""
        view, now, parts = self.last_view, self.last_view.situation, self._library.parts
        legal = range(SAY, SAY + self._options.words) if view.speaks else now.steps
        allowed = [choice for choice, action in enumerate(legal) if mask[action]]
        worths: Any
        if not allowed:
            return -1
        if view.speaks:
            worths = Leading(self._library, self.code).words(now.for_other_seat(), view.order)
        elif view.leads:
            leading = Leading(self._library, self.code)
            worths = leading.steps(now, view.order, allowed, looks_on=parts.lookahead)
        elif parts.tile_belief:
            worths = following(self._library, self.tile, now)
        else:
            worths = self.code.step_chances(now)[max(view.word, 0)]
        choice = max(allowed, key=worths.__getitem__)
        if view.speaks:
            self.said = choice
        return legal[choice]


class Minds(Memories):
    """A mind for each seat of each match. A checkpoint holds each as a row of bytes."""

    def __init__(self, task: Task, library: Library) -> None:
        self._task, self._library = task, library
        super().__init__(len(self.saved(self.new())), np.uint8)

    def new(self) -> Mind:
        return Mind(self._task, self._library)

    def find(self, match: int, seat: int) -> Mind:
        for (number, own_seat), mind in reversed(self.kept.items()):
            if own_seat == seat and match in (number, number % BLOCK):
                return cast(Mind, mind)
        raise NoMemory(f"adaptive has no memory of seat {seat} in match {match}")

    def saved(self, mind: Mind) -> np.ndarray:
        text = json.dumps([mind.last_view, mind.said, mind.tile.heard]).encode()
        parts = [array.tobytes() for array in _arrays(mind)]
        return np.frombuffer(b"".join([*parts, text.ljust(_TEXT_BYTES)]), np.uint8)

    def load(self, mind: Mind, row: np.ndarray) -> None:
        start = 0
        for array in _arrays(mind):
            array[:] = row[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
            start += array.nbytes
        (now, *view), mind.said, heard = _tuples(json.loads(row[start:].tobytes()))
        mind.last_view = SeatView(Situation(*now), *view)
        mind.tile.heard = [Heard(Situation(*then), *rest) for then, *rest in heard]


def _arrays(mind: Mind) -> list[np.ndarray]:
    return [mind.code.team_prior, mind.code.alone, mind.tile.leaders, mind.tile.joint]


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
