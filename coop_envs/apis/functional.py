"""The games as pure functions of plain arrays, for search and for loops that own their state."""

import operator
from typing import Any

import numpy as np

from ..core.rng import mix, seed_keys, seed_words
from ..core.task import Task, make_task
from ..engine.batch import bytes_per_game, viewer_of
from ..engine.dealer import Dealer
from ..engine.positions import read_position, write_position
from ..engine.steps import ACTOR
from ..guards.checks import at, typed_list, whole
from ..guards.memory import require_memory
from .attributes import WithTask


class Functional(WithTask):
    """One task's rules. It holds no game, and no method changes its arguments.

    States are a `uint8` array with a row a game, so `states[[0, 0, 3]]` branches and `np.save`
    stores them. A row that was edited, or made under other rule options, is refused.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self.num_players, self.num_actions = task.players, task.game.actions
        self.observation_space = task.observation_space()
        self.observation_parts = task.observation_parts
        self._dealer = Dealer(task)

    def reset(self, seeds: Any) -> np.ndarray:
        """New states. Seed `s` deals the game of Gymnasium's `reset(seed=s)`.

        Args:
            seeds: Whole numbers from 0 up, one for each game.
        """
        return self._dealer.deal(self._keys(seeds))

    def step(self, states: Any, actions: Any) -> tuple[np.ndarray, np.ndarray]:
        """The next states, and the teams' rewards. A finished game stays as it is, and pays 0.

        Args:
            states: The games.
            actions: The acting seat's action in each.
        """
        return self._dealer.step(states, actions)

    def observe(self, states: Any, seat: int | None = None) -> np.ndarray:
        """What a seat sees in each game.

        Args:
            states: The games.
            seat: Whose view to give. By default, that of the seat that acts next in each game.
        """
        viewer = ACTOR if seat is None else whole("seat", seat, 0, self.num_players - 1)
        return self._dealer.report(states, viewer).observations

    def state(self, states: Any, seat: int | str = 0) -> np.ndarray:
        """For centralised critics: observations with nothing hidden but the piles' order.

        Args:
            states: The games.
            seat: Whose view to give: a seat, or "actor" for the one that acts next.
        """
        return self._dealer.report(states, viewer_of(self.task, seat), reveal=True).observations

    def action_masks(self, states: Any) -> np.ndarray:
        """Which actions are legal in each of `states`, as booleans. A finished game allows 0."""
        return self._dealer.masks(states)

    def info(self, states: Any) -> dict[str, np.ndarray]:
        """The keys of Gymnasium's `info`, and `terminated`, with an entry for each of `states`."""
        report = self._dealer.report(states)
        return report.info() | {"terminated": report.terminated}

    def resample(self, states: Any, seeds: Any) -> np.ndarray:
        """States in which all that the acting seat cannot see is dealt afresh.

        Args:
            states: The games. A finished one stays as it is.
            seeds: Whole numbers from 0 up, one for each game.
        """
        return self._dealer.resample(states, self._keys(seeds))

    def to_positions(self, states: Any) -> list[dict[str, Any]]:
        """Each of `states` as JSON data, as an env's `get_state()` gives it."""
        return [write_position(self.task, record) for record in self._dealer.seals.open(states)]

    def from_positions(self, positions: Any) -> np.ndarray:
        """The states of a list of `positions`, such as an env's `get_state()` returns.

        One with no `random_state` goes on as it would after `reset(seed=0)`.
        """
        positions = typed_list("positions", positions)
        records = np.zeros(len(positions), self.task.game.state)
        for row, position in enumerate(positions):
            with at(f"row {row}"):
                records[row] = read_position(self.task, position, seed_keys(0)[0], False)[0]
        return self._dealer.seals.seal(records)

    def _keys(self, seeds: Any) -> np.ndarray:
        count = operator.length_hint(seeds)
        require_memory(count * bytes_per_game(self.task), f"a list of {count:,} seeds")
        return mix(seed_words(seeds))


def functional(id: str, **options: Any) -> Functional:
    """A task as pure functions of arrays of states.

    Args:
        id: A registered id, such as "FrostyParade-v0".
        **options: The options of `gym.make`.
    """
    return Functional(make_task(id, options))
