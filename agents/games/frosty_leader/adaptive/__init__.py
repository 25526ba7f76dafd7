"""`adaptive`: a Bayesian agent that works out its partner's code. See docs/leaderboard.md.

To read the method, start at `mind.py`. It rebuilds the partner's steps (`history.py`), and updates
a belief over the partner's code (`code.py`, over the library of `followers.py`) and one over the
hidden tile (`tile.py`, with `leaders.py`). `planning.py` weighs each choice by `values.py`.
"""

from typing import Any

import numpy as np

from coop_envs.apis.policy import Context
from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal, at, flag

from ....policies.agent import Agent, Query, checked_observations
from ....policies.learned import warn_of_transfer
from ....policies.memories import checked_context, recalled
from .history import views_of
from .library import Parts, library_for
from .meanings import described
from .mind import Mind, Minds

VERSION = 2
# Its library is made for these options, but under other values it still plays, as a transfer.
_ASSUMED = {"copies": 3, "wilds": 2, "one_deck": False, "tiles": None}
_MOST_WORDS = 6


class Adaptive(Agent):
    """Call it for each step of a seat, in order, with the `context` of that step.

    Args:
        task: The game and its options.
        seed: Unused: it leaves nothing to chance.
        threads: Unused.
        **settings: The fields of `library.Parts`.
    """

    name = "adaptive"
    has_memory = True

    def __init__(self, task: Task, seed: int = 0, threads: int = 1, **settings: Any) -> None:
        super().__init__(task, seed, threads)
        self.require_options(players=2, kids=6, draw_after_discard=False)
        _require_playable(task)
        self.has_words = task.rule_options["words"] > 0
        with at(self.name):
            for name in settings.keys() - {"without"}:
                flag(name, settings[name])
            self.library = library_for(self.has_words, Parts(**settings))
        self.memories: Minds = Minds(task, self.library)
        defaults = Parts._field_defaults
        self.add_to_digest(
            VERSION, {name: v for name, v in settings.items() if v != defaults[name]}
        )
        changes = {name: v for name, v in _ASSUMED.items() if task.rule_options.get(name) != v}
        self.note(trained_with=changes, memory="match")
        warn_of_transfer(self.name, task, changes)

    def choose(self, query: Query) -> np.ndarray:
        minds = self._see(query.observations, query.context)
        return np.array(list(map(Mind.choose, minds, query.masks.tolist())), np.int64)

    def game_over(self, observations: Any, context: Context) -> None:
        """The last steps of a game, and its last tile, teach it too."""
        self._see(checked_observations(self.task, observations), context)

    def match_over(self, context: Context) -> None:
        self.memories.set_idle(context.match, context.seat)

    def meanings(self, match: int, seat: int) -> list[dict[str, Any]]:
        """What it believes that each word means in this match, as JSON data.

        `match` is a `context.match`, or a match's place in the latest evaluation, from 0.
        Each entry has `word`, as this seat numbers it from 1, and `turn` and `answer`. Those have
        `means`, a short description; `chance`, that the partner acts so where it can; and `places`,
        that chance for shifting the kid at each place. Without words the list is empty.
        """
        code = self.memories.find(match, seat).code
        return described(self.library, code) if self.has_words else []

    def _see(self, observations: np.ndarray, context: Any) -> list[Mind]:
        context = checked_context(self, context, len(observations), by_match=True)
        views = views_of(self.task, observations)
        minds = recalled([self.memories] * len(views), context, by_match=True)
        rows = zip(minds, views, context.seat.tolist(), context.first, strict=True)
        for mind, view, seat, is_first in rows:
            if is_first:
                mind.new_game(seat)
            mind.see(view)
        return minds


def _require_playable(task: Task) -> None:
    if (words := task.rule_options["words"]) > _MOST_WORDS:
        raise Refusal(f"adaptive knows codes of up to {_MOST_WORDS} words, not {words}")
    if task.skip_forced:
        raise Refusal(
            "adaptive rebuilds its partner's steps from its own observations, and "
            "skip_forced=True hides some of those; adaptive@version=1 plays with it"
        )
