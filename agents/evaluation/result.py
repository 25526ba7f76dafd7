"""The one record of played games, and its means. Commands, studies and experiments all use it."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..deals import Deals
from .statistics import (
    Interval,
    regret_interval,
    score_ceiling,
    score_interval,
    share_interval,
    wilson,
)

SHORT_ROW = np.dtype([("won", np.bool_), ("score", np.int8)])
ROW = np.dtype([("seed", np.int64), *SHORT_ROW.descr, ("steps", np.int32)])
ROW_WITH_REGRET = np.dtype([*ROW.descr, ("regret", np.float64)])
WORKING_BYTES = 32  # a game, which its intervals take while they are worked out


class Label(NamedTuple):
    """Whose games one lineup of a result holds. Agents and partners are known by their numbers."""

    agent: int = 0
    partner: int = 0
    seat: int = 0  # the agent's
    team: str = ""
    played: Sequence[Mapping[str, Any]] = ()
    counts: Mapping[str, int] = {}
    regret_by_kind: dict[str, float] | None = None
    own_counts: Mapping[str, int] = {}  # the agent's part of `counts`


@dataclasses.dataclass(frozen=True, eq=False)
class Result:
    """The games of one or more lineups on the same deals. Intervals count a match once.

    `evaluate` returns one with a single lineup. `by` and `rounds` split one into its parts.

    Attributes:
        id, options: The task.
        split, seed: The deals.
        table: A record for each game: lineups × matches × rounds.
        labels: For each lineup, its agent, partner and seat, and what played.
        pooled: How many lineups each one of `table` is the sum of. A study stores only totals.
        trajectories: With `record=True`, arrays with an entry a step, game after game: `game`,
            `seat`, `observations`, `action_masks`, `actions`, `rewards` and `terminated`.
        final_observations: With `record=True`, what each game's last step returned.
    """

    id: str
    options: dict[str, Any]
    split: str
    seed: int
    table: np.ndarray = dataclasses.field(repr=False)
    labels: Sequence[Label] = (Label(),)
    pooled: int = 1
    trajectories: dict[str, np.ndarray] | None = dataclasses.field(default=None, repr=False)
    final_observations: np.ndarray | None = dataclasses.field(default=None, repr=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        from ..store.migrations.objects import result_state

        vars(self).update(result_state(self, state))

    @classmethod
    def of(
        cls, id: str, options: dict[str, Any], deals: Deals, won: Any, scores: Any, pooled: int = 1
    ) -> "Result":
        """From arrays of wins and scores, as lineups × matches × rounds. Partners count from 0."""
        table = np.empty(won.shape, [("won", won.dtype), ("score", scores.dtype)])
        table["won"], table["score"] = won, scores
        labels = [Label(partner=number) for number in range(len(table))]
        return cls(id, options, deals.split, deals.seed, table, labels, pooled)

    @property
    def rows(self) -> np.ndarray:
        """`table` without the axes of a single lineup or round.

        `reset(seed=int(row["seed"]))` deals a row's game again.
        """
        return self.table.squeeze(tuple(axis for axis in (0, 2) if self.table.shape[axis] == 1))

    @property
    def team(self) -> str:
        return self.labels[0].team

    @property
    def played(self) -> list[Mapping[str, Any]]:
        """Each agent's `name`, and those facts of its `PolicyOrigin` that are known."""
        every = [agent for label in self.labels for agent in label.played]
        return list({str(agent): agent for agent in every}.values())

    @property
    def versions(self) -> dict[str, int]:
        """For each agent whose weights ship with the package, their version."""
        return notes(self.played).get("versions", {})

    @property
    def counts(self) -> dict[str, int]:
        """How much the `counts` of the policies grew during these games."""
        return summed(label.counts for label in self.labels)

    @property
    def own_counts(self) -> dict[str, int]:
        """In a protocol's result, the agents' part of `counts`, without their partners'."""
        return summed(label.own_counts for label in self.labels)

    @property
    def regret_by_kind(self) -> dict[str, float] | None:
        """With `regret=True`, the win probability thrown away in a game, by kind of action."""
        return self.labels[0].regret_by_kind

    @property
    def games(self) -> int:
        """How many deals were played or, with matches, how many of those."""
        return self.table.shape[1]

    @property
    def match(self) -> int:
        return self.table.shape[2]

    @property
    def deals(self) -> Deals:
        return Deals(self.games, self.seed, self.split)

    @property
    def games_a_match(self) -> int:
        """How many games each number of `won` and `scores` is the mean of."""
        return len(self.table) * self.pooled * self.match

    @property
    def won(self) -> np.ndarray:
        """For each match, the share of its games that were won."""
        return self._by_match("won")

    @property
    def scores(self) -> np.ndarray:
        """For each match, the mean score of its games."""
        return self._by_match("score")

    @property
    def wins(self) -> int:
        return int(self.table["won"].sum())

    @property
    def win_rate(self) -> float:
        return self.wins / self.table.size / self.pooled

    @property
    def ci95(self) -> Interval:
        if self.games_a_match == 1:
            return wilson(self.wins, self.games)
        return share_interval(self.won)

    @property
    def mean_score(self) -> float:
        return float(self.table["score"].mean()) / self.pooled

    @property
    def ceiling(self) -> int:
        return score_ceiling(-(-int(self.table["score"].max()) // self.pooled), self.wins > 0)

    def by(self, key: str | Callable[[Label], Any]) -> dict[Any, "Result"]:
        """The lineups of each "agent", "partner" or "seat", or of each value of a function."""
        groups: dict[Any, list[int]] = {}
        for place, label in enumerate(self.labels):
            value = key(label) if callable(key) else getattr(label, key)
            groups.setdefault(value, []).append(place)
        return {value: self._lineups(places) for value, places in groups.items()}

    def rounds(self) -> list["Result"]:
        """The first games of the matches, then the second games, and so on."""
        return [dataclasses.replace(self, table=one) for one in np.split(self.table, self.match, 2)]

    def means(self, ceiling: int | None = None) -> dict[str, Any]:
        """The win rate and the mean score, with their intervals."""
        return {
            "win_rate": self.win_rate,
            "ci95": self.ci95,
            "mean_score": self.mean_score,
            "mean_score_ci95": score_interval(self.scores, ceiling or self.ceiling),
        }

    def summary(self) -> dict[str, Any]:
        """The figures, as JSON data."""
        figures = {"team": self.team, "games": self.games, "wins": self.wins} | self.means()
        if "steps" in (self.table.dtype.names or ()):
            figures["mean_steps"] = float(self.table["steps"].mean())
        if self.match > 1:
            figures["match"], ceiling = self.match, self.ceiling
            figures["by_round"] = numbered([one.means(ceiling) for one in self.rounds()])
        if self.regret_by_kind is not None:
            figures["regret"] = float(self.table["regret"].mean())
            figures["regret_ci95"] = regret_interval(self._by_match("regret"))
            figures["regret_by_kind"] = self.regret_by_kind
        return figures | notes(self.played, self.counts)

    def _lineups(self, places: list[int]) -> "Result":
        span = slice(places[0], places[-1] + 1)  # where it will do, a slice saves a copy
        table = self.table[span if span.stop - span.start == len(places) else places]
        return dataclasses.replace(self, table=table, labels=[self.labels[i] for i in places])

    def _by_match(self, field: str) -> np.ndarray:
        return self.table[field].mean((0, 2)) / self.pooled

    def __repr__(self) -> str:
        low, high = self.ci95
        unit = "games" if self.match == 1 else f"matches of {self.match} games"
        return (
            f"<{self.team} on {self.id}: wins {self.win_rate:.4f} "
            f"[{low:.4f}, {high:.4f}] of {self.games:,} {self.split} {unit}>"
        )


def summed(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for each in counts:
        totals.update(each)  # unlike +, it keeps the zeros
    return dict(totals)


def notes(played: Sequence[Mapping[str, Any]], counts: Any = None) -> dict[str, Any]:
    """What every result says of its agents, where there is something to say."""
    versions = {one["name"]: one["shipped_version"] for one in played if "shipped_version" in one}
    given = {"counts": counts, "versions": versions, "played": played}
    return {key: value for key, value in given.items() if value}


def numbered(rounds: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"round": number} | figures for number, figures in enumerate(rounds)]
