"""The loop that plays a team's matches on the numbered deals of a stream."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from coop_envs.apis.policy import Player
from coop_envs.apis.seating import Seating, unused_block
from coop_envs.core.rng import mix
from coop_envs.core.task import Task
from coop_envs.engine.batch import Batch, Report
from coop_envs.engine.steps import RESET_SAME_STEP

from ..deals import ROUND_STRIDE, agent_key, first_seed

_STEP_BITS = 24  # the agents' random words of deal d start at d << _STEP_BITS


class Move(NamedTuple):
    """One step of every game in progress."""

    games: np.ndarray  # numbered match after match
    before: Report
    actions: np.ndarray
    rewards: np.ndarray
    ended: np.ndarray  # the final states of the games that this step ends
    ending: np.ndarray  # their places in the arrays above
    steps: np.ndarray  # played in each game before this one
    batch: Batch


def moves(
    task: Task,
    team: Sequence[Player],
    matches: int,
    match: int,
    split: str,
    seed: int,
    size: int,
    lineups: np.ndarray | None = None,
    deals: np.ndarray | None = None,
) -> Iterator[Move]:
    """Row r of the batch takes matches r, r + size, ... one after another.

    `team` has a player for each seat, unless `lineups` gives their indexes for each match.
    Match m opens with deal m, unless `deals` gives a number for each match.
    """
    batch = Batch(task, size, autoreset=RESET_SAME_STEP)
    seating = Seating.of_team(team, size) if lineups is None else Seating(team, lineups[0], size)
    seating.rows["key"], first = agent_key(split, seed), first_seed(split, seed)
    games, steps, number = np.arange(size) * match, np.zeros(size, np.int64), unused_block()

    def following(games: np.ndarray) -> np.ndarray:
        if match == 1:
            return games + size
        return games + np.where(games % match == match - 1, (size - 1) * match + 1, 1)

    def dealt(games: np.ndarray) -> np.ndarray:
        if deals is not None:
            games = deals.take(games // match, mode="clip") * match + games % match
        return deals_of(games, match)

    def line_up(rows: np.ndarray, upcoming: np.ndarray) -> None:
        batch.states["deals"]["rng"][rows] = mix((first + dealt(upcoming)).view(np.uint64))

    def begin(rows: np.ndarray) -> None:
        seating.rows["draws"][rows] = ((dealt(games[rows]) << _STEP_BITS) - 1).view(np.uint64)
        seating.begin(rows, number + deals_of(games[rows], match), games[rows] % match)
        if lineups is not None:
            seating.rows["seated"][rows] = lineups[games[rows] // match]
        steps[rows] = 0
        line_up(rows, following(games[rows]))

    line_up(np.arange(size), games)
    batch.deal()
    begin(np.arange(size))
    report = batch.report()
    while len(games):
        actions = seating.choose(batch, report.seats, report.observations, report.masks)
        rewards, after = batch.step(actions)
        ending = np.flatnonzero(after.terminated)
        ended = batch.ended.take(ending)
        yield Move(games.copy(), report, actions, rewards, ended, ending, steps, batch)
        steps += 1
        report = after
        if not len(ending):
            continue
        seating.game_over(batch, ending, batch.ended)
        seating.match_over(ending if match == 1 else ending[games[ending] % match == match - 1])
        games[ending] = upcoming = following(games[ending])
        if len(going_on := ending[upcoming < matches * match]):
            begin(going_on)
        if len(going_on) < len(ending):
            live = np.flatnonzero(games < matches * match)
            batch.keep(live)
            games, steps, seating.rows = games[live], steps[live], seating.rows.take(live)
            report = Report(*(part.take(live, 0) for part in after))


def deals_of(games: np.ndarray, match: int) -> np.ndarray:
    """Each game's deal. Match m opens with deal m, whatever its length and however many play."""
    return games if match == 1 else games // match + games % match * ROUND_STRIDE
