"""The policy of a `td` run: it plays the turn whose afterstate its network values most."""

from typing import Any

import numpy as np

from coop_envs.core.task import Task
from coop_envs.engine.threads import in_shares
from coop_envs.guards.checks import Refusal

from ..agent import Query, forced_actions
from ..layers import layers_of, packed_network
from ..learned import Learned
from ..search.recall import recalled
from . import afterstates_of, require_open_hands
from .turns import kernels_of, new_workspace

ROWS_A_CALL = 256  # Ctrl-C is heard between calls

LAYERS = "value"  # in a policy file: value.0.weight, value.0.bias, ...


class Greedy(Learned):
    name = "td"
    kind = "afterstate values"
    can_sample = _uses_context = False

    def __init__(self, task: Task, weights: Any, seed: int = 0, sample: Any = False) -> None:
        super().__init__(task, weights, seed, sample)
        require_open_hands(task, self.name)
        self._network = packed_network(layers_of(weights, LAYERS))
        widths = self._network.widths
        if (widths[0], widths[-1]) != (afterstates_of(task.game).size(task.game_options), 1):
            raise Refusal(f"its network is not one for {task.players} players")

    def choose(self, query: Query) -> np.ndarray:
        actions, rows = forced_actions(query.masks)
        states = recalled(self.task, query.observations[rows])
        states["legal"] &= query.masks[rows]
        actions[rows] = self.best_actions(states)
        return actions

    def best_actions(self, states: np.ndarray) -> np.ndarray:
        return self._search(states, free_steps=0, margin=0.0)[1]

    def _search(
        self, states: np.ndarray, free_steps: int, margin: float
    ) -> tuple[np.ndarray, np.ndarray]:
        values = np.empty((len(states), self.task.game.actions))
        actions = np.empty(len(states), np.int64)
        search, packed = kernels_of(self.task.game).value_actions, self.task.packed

        def share(begin: int, end: int) -> None:
            given = packed, self._network, new_workspace(self.task, self._network)
            for first in range(begin, end, ROWS_A_CALL):
                rows = slice(first, min(first + ROWS_A_CALL, end))
                search(states[rows], *given, free_steps, margin, values[rows], actions[rows])

        in_shares(share, len(states), self.threads)
        return values, actions
