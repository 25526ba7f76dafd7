"""A protocol is a list of lineups. Playing it gives one `Result`, from which its figures follow.

Each protocol is one module of this package. Beside its function it has `FILE`, the name of its
JSON in an `--out` folder, and `parts(figures)`, which yields its sentences, tables and pictures.
Commands print those, and `coop report` finds the module by its `FILE`.
"""

import functools
import importlib
import itertools
import json
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from coop_envs.apis.policy import Player
from coop_envs.core.task import Task, make_task
from coop_envs.guards.checks import Refusal, at
from coop_envs.guards.files import read_json, write_json
from coop_envs.guards.memory import require_memory

from ..console.page import Part, Picture, table_files
from ..console.progress import progress_bar
from ..console.tables import Table
from ..deals import Deals
from ..policies.search.solver import Solver
from ..store.migrations import migrated
from ..store.migrations.results import PROTOCOL_STEPS
from .moves import Move
from .play import play_games
from .recording import MatchLog, recording
from .result import ROW, ROW_WITH_REGRET, SHORT_ROW, WORKING_BYTES, Label, Result
from .teams import counts_of, keeps_counts, origin_in_words, origins_of, team_name

FORMAT = 2  # of the protocols' JSON
_ROWS_AT_ONCE = 1024  # lineups with fewer matches share a batch, and so their agents' calls

Games = TypeVar("Games")


class Lineup(NamedTuple):
    """A player for each seat, and the place of their games in the result."""

    players: Sequence[Player]
    agent: int = 0
    partner: int = 0
    seat: int | None = None  # the agent's, unless the whole team is the agent

    def seating(self, match: int) -> tuple[Sequence[Player], Sequence[int]]:
        """The players, and the agent's seats."""
        return self.players, range(len(self.players)) if self.seat is None else [self.seat]


def in_each_seat(task: Task, agents: Sequence[Player], partners: Sequence[Player]) -> list[Lineup]:
    """Each agent in each seat in turn, with each partner in all the other seats."""
    seats = range(task.players)
    return [
        Lineup([agent if seat == own else partner for seat in seats], one, other, own)
        for one, agent in enumerate(agents)
        for other, partner in enumerate(partners)
        for own in seats
    ]


def play_lineups(
    task: Task,
    lineups: Sequence[Lineup],
    deals: Deals,
    match: int = 1,
    *,
    row: np.dtype = SHORT_ROW,
    solver: Solver | None = None,
    watch: Callable[[Lineup, Move], None] | None = None,
    progress: bool = True,
    record_in: Path | None = None,
) -> Result:
    """Each lineup plays a match on each deal. Those with the same players share their games.

    `row` has the fields to keep of each game. With a `solver`, all are kept, and the regret too.
    """
    row = row if solver is None else ROW_WITH_REGRET
    require_room_to_play(len(lineups), deals, match, row)
    for lineup in lineups:  # now, and not once the lineups before it have played
        for player, other in itertools.permutations(lineup.players, 2):
            player.require_answers_from(other)
    table = np.zeros((len(lineups), deals.games, match), row)
    places: dict[tuple[Player, ...], list[int]] = {}
    for place, lineup in enumerate(lineups):
        places.setdefault(tuple(lineup.players), []).append(place)
    everyone = list(dict.fromkeys(player for team in places for player in team))
    is_told_apart = solver or watch or record_in or any(map(keeps_counts, everyone))
    at_once = 1 if is_told_apart else max(_ROWS_AT_ONCE // deals.games, 1)
    teams, labels, ended = list(places), [Label()] * len(lineups), 0

    def follow(lineup: Lineup, log: MatchLog | None, move: Move) -> None:
        nonlocal ended
        ended += len(move.ending)
        show(ended)
        if watch:
            watch(lineup, move)
        if log:
            log.add(move)

    with (
        progress_bar("games", len(teams) * deals.games * match, progress) as show,
        recording(record_in, task, deals.split, everyone) as write,
    ):
        for start in range(0, len(teams), at_once):
            group, first = teams[start : start + at_once], lineups[places[teams[start]][0]]
            log = write and MatchLog(write, deals, match, first.seating)
            own = [first.players[first.seat or 0]]
            counted_before, follower = counts_of(own), functools.partial(follow, first, log)
            played = _play_at_once(task, group, deals, match, solver, follower)
            label = played.labels[0]._replace(own_counts=counts_of(own, counted_before))
            for team, games in zip(group, np.split(played.table[0], len(group)), strict=True):
                label = label._replace(team=team_name(team), played=origins_of(team))
                for place in places[team]:
                    _, agent, partner, seat = lineups[place]
                    table[place] = games[list(row.names or ())]
                    labels[place] = label._replace(agent=agent, partner=partner, seat=seat or 0)
                    label = label._replace(counts={}, own_counts={})
    return Result(str(task.id), task.options, deals.split, deals.seed, table, labels)


def _play_at_once(
    task: Task, teams: Sequence[Sequence[Player]], deals: Deals, match: int, solver: Any, watch: Any
) -> Result:
    """The matches of one team after another, in one batch."""
    if len(teams) == 1:
        return play_games(task, teams[0], deals, match, solver, watch)
    pool = list(dict.fromkeys(player for team in teams for player in team))
    seated = np.repeat([list(map(pool.index, team)) for team in teams], deals.games, 0)
    dealt, every = np.arange(len(seated)) % deals.games, deals._replace(games=len(seated))
    return play_games(task, pool, every, match, solver, watch, lineups=seated, dealt=dealt)


def require_room_to_play(lineups: int, deals: Deals, match: int, row: np.dtype = SHORT_ROW) -> None:
    """For the result, for a copy of it in parts, and for one lineup in play."""
    game_bytes = 2 * lineups * row.itemsize + ROW.itemsize + WORKING_BYTES
    require_memory(deals.games * match * game_bytes, f"games={deals.games:,}")


def header(task: Task) -> dict[str, Any]:
    """How every protocol's figures start."""
    return {"format": FORMAT, "id": task.id, "options": task.options}


def ranking(
    ranked: Sequence[tuple[dict[str, Any], Games]],
    difference: Callable[[Games, Games], dict[str, Any]],
) -> dict[str, Any]:
    """From each agent's figures and games, best first: its difference from each better agent."""
    results, pairs = [], []
    for rank, (figures, games) in enumerate(ranked):
        gaps = [difference(games, other) for _, other in ranked[: max(rank, 1)]]
        low, high = gaps[0]["difference_ci95"]
        from_best = {key: value for key, value in gaps[0].items() if key not in figures}
        results.append(figures | from_best | {"distinct_from_best": not low <= 0 <= high})
        for (better, _), gap in zip(ranked[:rank], gaps, strict=False):
            pairs.append({"team": figures["team"], "other": better["team"]} | gap)
    return {"results": results, "pairs": pairs}


def verdict(figures: Mapping[str, Any]) -> str:
    """On an agent, from its difference to a better one."""
    low, high = figures["difference_ci95"]
    return "cannot be told apart" if low <= 0 <= high else "worse"


def task_in_words(figures: Mapping[str, Any]) -> str:
    """The id, and the options that are not its own."""
    changes = make_task(figures["id"], {}).differences(figures["options"])
    return " ".join([figures["id"], *(f"{option}={value}" for option, value in changes.items())])


def remarks(results: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Where the agents of these results came from, and what they counted."""
    agents = {one["name"]: one for result in results for one in result.get("played", ())}
    for agent in agents.values():
        yield from origin_in_words(agent)
    for result in results:
        for name, number in result.get("counts", {}).items():
            yield f"{result.get('team', 'all agents')}: {name.replace('_', ' ')}: {number:,}"


def save(folder: Path | None, file: str, figures: Mapping[str, Any], parts: Iterable[Part]) -> None:
    """If there is a folder: the pictures, and last the JSON, which shows that it is whole."""
    if folder is not None:
        for picture in (part for part in parts if isinstance(part, Picture)):
            picture.draw(path=folder / picture.file)
        write_json(folder / file, figures)


@functools.cache
def protocols() -> dict[str, ModuleType]:
    """The module of each, by its `FILE`."""
    names = (found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]))
    modules = (importlib.import_module(f".{name}", __package__) for name in names)
    return {module.FILE: module for module in modules if hasattr(module, "FILE")}


def load(file: Path) -> tuple[dict[str, Any], list[Part]]:
    """The figures that a protocol saved, and how they are shown."""
    figures = read_json(file)
    with at(file):
        figures = migrated(figures, FORMAT, PROTOCOL_STEPS)
        try:
            parts = list(protocols()[file.name].parts(figures))
            # A figure that cannot be written must show now, before a report is half made.
            json.dumps(figures, allow_nan=False)
            table_files(part for part in parts if isinstance(part, Table))
            return figures, parts
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise Refusal(f"damaged: {type(error).__name__}: {error}") from None
