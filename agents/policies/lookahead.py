"""The `lookahead` agent, and the value networks that `make lookahead` writes for it.

It values each turn with a network. Where other turns' logits are within `margin` of the best (0.3
by default), it goes through every draw after each, and takes the mean value of the best next turn.
It trusts the network where a turn has more than 64 outcomes, as after a discard or a completed
tile. In Frosty Parade, the general solver plays the last six cards of the last tile.
"""

from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal, at, shown

from ..rooms import files_of
from ..store.run import Run
from .afterstates import afterstates_of, require_open_hands
from .afterstates.greedy import LAYERS, ROWS_A_CALL, Greedy
from .learned import warn_of_transfer
from .network import checkpoint_of, load_weights
from .search.recall import recalled
from .search.solver import Solver
from .shipped import nearest

DEFAULT_MARGIN = 0.3
_FREE_STEPS = 2  # of its own turn, in which it also tries the actions that seem wasteful
_REMEMBERED = 1_000_000  # positions, after which the endgame's solver starts afresh


class Lookahead(Greedy):
    """Looks a turn further wherever the network's choice is close, and plays the end exactly."""

    name = "lookahead"
    for_task: Any = None  # it is not made from weights alone

    def __init__(
        self,
        task: Task,
        seed: int = 0,
        threads: int = 1,
        run: Any = None,
        step: Any = None,
        margin: Any = DEFAULT_MARGIN,
    ) -> None:
        require_open_hands(task, self.name)
        if type(margin) not in (int, float) or not 0 <= margin <= 100:
            raise Refusal(f"margin must be a number from 0 to 100, not {shown(margin)}")
        if run is None and step is not None:
            raise Refusal("lookahead@step= picks a checkpoint, so it needs @run= too")
        path = _shipped_file(task) if run is None else Run(str(run)).policy_file(step)
        name = f"lookahead ({path.stem})" if run is None else str(run)
        weights, changes = load_weights(path, task, name)
        if f"{LAYERS}.0.weight" not in weights:
            raise Refusal(f"lookahead needs a run of `coop train --algo td`, and {run} is not")
        with at(name):
            super().__init__(task, weights, seed)
        self.note(trained_with=changes, shipped_team=path.stem if run is None else None)
        self.note(checkpoint=checkpoint_of(path))
        warn_of_transfer(name, task, changes)
        self.threads, self.margin = threads, float(margin)
        self.add_to_digest(self.margin)
        self._solver: Solver | None = None

    def best_actions(self, states: np.ndarray) -> np.ndarray:
        options, actions = self.task.game_options, np.empty(len(states), np.int64)
        is_exact = afterstates_of(self.task.game).is_near_end(states, options)
        is_exact &= options.unsolvable() is None
        actions[~is_exact] = self._search(states[~is_exact], _FREE_STEPS, self.margin)[1]
        late = np.flatnonzero(is_exact)
        for first in range(0, len(late), ROWS_A_CALL):
            rows = late[first : first + ROWS_A_CALL]
            if self._solver is None or self._solver.positions > _REMEMBERED:
                self._solver = Solver(self.task)
            values = self._solver.values_in(states[rows])
            actions[rows] = np.where(states["legal"][rows], values, -1).argmax(1)
        return actions

    def estimates(self, observations: np.ndarray) -> np.ndarray:
        """Every action's win probability, by looking ahead from all; 0 if it cannot be played."""
        return self._search(recalled(self.task, observations), _FREE_STEPS, np.inf)[0].clip(0, 1)


def _shipped_file(task: Task) -> Path:
    files = files_of(task.game, "lookahead/*.safetensors")
    if not files:
        raise Refusal(
            f"no value network ships for {task.game.name}: make one with `coop train --algo td`, "
            "and name it with lookahead@run=FOLDER"
        )
    return nearest(files, task)
