"""Which rows of a batch go to which policy, so that each is called once for all of its rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..compiler.jit import Compiler
from .policy import Player, part

# A callee, its rows, and its further arguments: for a pool, `which` member has each row.
Call = tuple[Any, np.ndarray, dict[str, Any]]


class Routes:
    """The `callees` of one event: the players that have that method, or pools of several.

    Policies with the same `pooled` and `pool_key` act and watch as one pool.
    """

    def __init__(self, event: str, players: Sequence[Player]) -> None:
        groups: dict[Any, list[int]] = {}
        for index, player in enumerate(players):
            if event == "act" or part(player.policy, event):
                # A user's wrapper may pass on the attributes of one of ours, and must be called.
                pooled = event in ("act", "watch") and getattr(type(player.policy), "pooled", None)
                key = part(player.policy, "pool_key") if pooled else None
                groups.setdefault(index if key is None else (pooled, key), []).append(index)
        self.callees: list[Any] = []
        # For each player, and last for an empty seat: its callee or -1, and its place in a pool.
        self._table = np.full((len(players) + 1, 2), -1)
        for key, group in groups.items():
            policies: list[Any] = [players[index].policy for index in group]
            self._table[group] = [(len(self.callees), place) for place in range(len(group))]
            is_alone = isinstance(key, int)
            self.callees.append(players[key] if is_alone else policies[0].pooled(policies))

    def split(self, seated: np.ndarray, rows: np.ndarray, seats: np.ndarray) -> list[Call]:
        """Each callee in some row's seat. `seated` has a player's index for each row and seat."""
        order, which = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
        ends, start, calls = np.zeros(len(self.callees) + 1, np.int64), 0, []
        _sort(seated, rows, seats, self._table, order, which, ends)
        for callee, end in zip(self.callees, ends.tolist(), strict=False):
            if start < end:
                extra = {} if isinstance(callee, Player) else {"which": which[start:end]}
                calls.append((callee, order[start:end], extra))
            start = end
        return calls


@Compiler("the calls of agents").kernel
def _sort(
    seated: np.ndarray,
    rows: np.ndarray,
    seats: np.ndarray,
    table: np.ndarray,
    order: np.ndarray,
    which: np.ndarray,
    ends: np.ndarray,
) -> None:
    """A counting sort of the rows that have a callee. Each callee's rows stop at its `ends`."""
    for row in rows:
        callee = table[seated[row, seats[row]], 0]
        if callee >= 0:
            ends[callee + 1] += 1
    for callee in range(1, len(ends)):
        ends[callee] += ends[callee - 1]
    for row in rows:
        player = seated[row, seats[row]]
        callee = table[player, 0]
        if callee >= 0:
            order[ends[callee]], which[ends[callee]] = row, table[player, 1]
            ends[callee] += 1
