"""The result of one team's evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .statistics import Interval, regret_interval, score_ceiling, score_interval, wilson

ROW = np.dtype([("seed", np.int64), ("won", np.bool_), ("score", np.int8), ("steps", np.int32)])
ROW_WITH_REGRET = np.dtype([*ROW.descr, ("regret", np.float64)])


@dataclass(frozen=True, eq=False)
class Result:
    """One team's games, as `evaluate` returns them.

    Attributes:
        id, options: The task.
        team: The agents' names.
        split, seed: The deals.
        rows: A record a game. `reset(seed=int(row["seed"]))` deals it.
        trajectories: With `record=True`, arrays with an entry a step, game after game.
        regret_by_kind: With `regret=True`, the win probability thrown away in a game, by kind of
            action.
        final_observations: With `record=True`, what each game's last step returned.
        counts: How much the `counts` of the team's policies grew during these games.
        versions: For each agent whose weights ship with the package, their version.
    """

    id: str
    options: dict[str, Any]
    team: str
    split: str
    seed: int
    rows: np.ndarray = field(repr=False)
    trajectories: dict[str, np.ndarray] | None = field(default=None, repr=False)
    regret_by_kind: dict[str, float] | None = None
    final_observations: np.ndarray | None = field(default=None, repr=False)
    counts: Mapping[str, int] | None = None
    versions: Mapping[str, int] | None = None

    @property
    def games(self) -> int:
        return len(self.rows)

    @property
    def wins(self) -> int:
        return int(np.count_nonzero(self.rows["won"]))

    @property
    def win_rate(self) -> float:
        return self.wins / self.games

    @property
    def ci95(self) -> Interval:
        return wilson(self.wins, self.games)

    @property
    def mean_score(self) -> float:
        return float(self.rows["score"].mean())

    def summary(self) -> dict[str, Any]:
        """The figures, as JSON data."""
        names = ("team", "games", "wins", "win_rate", "ci95", "mean_score")
        figures = {name: getattr(self, name) for name in names}
        scores = self.rows["score"]
        ceiling = score_ceiling(int(scores.max()), self.wins > 0)
        figures["mean_score_ci95"] = score_interval(scores, ceiling)
        figures["mean_steps"] = float(self.rows["steps"].mean())
        if self.regret_by_kind is not None:
            figures["regret"] = float(self.rows["regret"].mean())
            figures["regret_ci95"] = regret_interval(self.rows["regret"])
            figures["regret_by_kind"] = self.regret_by_kind
        if self.counts:
            figures["counts"] = dict(self.counts)
        if self.versions:
            figures["versions"] = dict(self.versions)
        return figures

    def __repr__(self) -> str:
        low, high = self.ci95
        return (
            f"<{self.team} on {self.id}: wins {self.win_rate:.4f} "
            f"[{low:.4f}, {high:.4f}] of {self.games:,} {self.split} games>"
        )
