"""Playing a team on the numbered deals of a stream, and keeping its result."""

import dataclasses
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from coop_envs.apis.policy import Player
from coop_envs.apis.seating import MAX_MATCH
from coop_envs.core.game import WIN
from coop_envs.core.task import Task, make_task
from coop_envs.guards.checks import flag, whole
from coop_envs.guards.memory import require_memory

from ..console.values import count
from ..deals import Deals, checked_deals, first_seed
from ..policies.search.solver import Solver, solver_for
from .moves import Move, deals_of, moves
from .result import ROW, ROW_WITH_REGRET, WORKING_BYTES, Label, Result
from .teams import counts_of, origins_of, seat_team, team_name

BATCH_SIZE = 4096
_FEW_STEPS = 20  # a game, to refuse at once a recording that cannot fit. Games take 5 to over 200
_CHECK_EVERY = 2**24  # bytes recorded


def evaluate(
    id: str,
    team: Any,
    games: int | str = 10_000,
    seed: int = 0,
    split: str = "test",
    record: bool = False,
    *,
    match: int = 1,
    regret: bool = False,
    batch_size: int = BATCH_SIZE,
    threads: int = 1,
    **options: Any,
) -> Result:
    """Play games 0 to `games - 1` of a stream to their ends.

    Args:
        id: An id from `coop list`.
        team: A spec, policy or Stable-Baselines3 model for all seats, or a list with one for each.
        games: How many, such as 500 or "10k". With `match`, it counts matches.
        seed: Picks the deals, and the agents' own chance.
        split: The stream of deals: "test" for figures to publish, "validation" for tuning, and
            "training" for data to learn from.
        record: Whether to keep every step, and each game's last observation.
        match: How many games in a row make a match, over which agents may keep their memories.
        regret: Whether to measure the win probability thrown away, which needs a solvable task.
        batch_size: Games in progress at once. It does not change a result.
        threads: For the built-in agents. They do not change a result.
        **options: Options of the env.
    """
    task = make_task(id, options)
    players = seat_team(team, task, seed, threads)
    solver = solver_for(task) if flag("regret", regret) else None
    deals, match = checked_deals(games, seed, split), whole("match", match, 1, MAX_MATCH)
    if not flag("record", record):
        return play_games(task, players, deals, match, solver, batch_size=batch_size)
    if split == "test":
        warnings.warn(
            "these are the test deals, on which agents are scored: "
            'to record games to learn from, pass split="training"',
            stacklevel=2,
        )
    kept = Recording(task, deals.games * match)
    result = play_games(task, players, deals, match, solver, kept.add, batch_size)
    steps = kept.trajectories()
    return dataclasses.replace(result, trajectories=steps, final_observations=kept.last_views)


def play_games(
    task: Task,
    players: Sequence[Player],
    deals: Deals,
    match: int = 1,
    solver: Solver | None = None,
    watch: Callable[[Move], None] = lambda move: None,
    batch_size: int = BATCH_SIZE,
    lineups: np.ndarray | None = None,
    dealt: np.ndarray | None = None,
) -> Result:
    """A match of `match` games for each deal. `watch` is shown every step.

    `lineups` and `dealt` give each match its own players and its own deal: see `moves`.
    """
    games, seed, split = deals
    size = min(count("batch_size", batch_size), games)
    first, row_type = first_seed(split, seed), ROW if solver is None else ROW_WITH_REGRET
    require_memory(games * match * (row_type.itemsize + WORKING_BYTES), f"games={games:,}")
    counted_before = counts_of(players)
    rows, by_action = np.zeros(games * match, row_type), np.zeros(task.game.actions)
    for move in moves(task, players, games, match, split, seed, size, lineups, dealt):
        if len(done := move.games[move.ending]):
            own = done if dealt is None else dealt[done // match] * match + done % match
            rows["seed"][done] = first + deals_of(own, match)
            rows["steps"][done] = move.steps[move.ending] + 1
            rows["won"][done] = move.ended["outcome"] == WIN
            rows["score"][done] = move.ended["score"]
        if solver is not None:
            lost = _regret(solver, move)
            rows["regret"][move.games] += lost
            by_action += np.bincount(move.actions, lost, len(by_action))
        watch(move)
    kinds = {k: float(by_action[v].sum()) / len(rows) for k, v in task.game.action_kinds.items()}
    label = Label(
        team=team_name(players),
        played=origins_of(players),
        counts=counts_of(players, since=counted_before),
        regret_by_kind=None if solver is None else kinds,
    )
    return Result(str(task.id), task.options, split, seed, rows.reshape(1, games, match), [label])


def _regret(solver: Solver, move: Move) -> np.ndarray:
    lost = np.zeros(len(move.actions))
    rows = np.flatnonzero(move.before.masks.sum(1) > 1)
    values = solver.action_values(move.before.observations[rows])
    lost[rows] = values.max(1) - values[np.arange(len(rows)), move.actions[rows]]
    return lost


class Recording:
    """Every step of so many games, within the memory that there is. Give `add` each move."""

    def __init__(self, task: Task, games: int) -> None:
        self._purpose = f"recording {games:,} games"
        step_bytes = task.observation_dtype.itemsize * task.observation_size + task.game.actions
        require_memory(2 * games * _FEW_STEPS * step_bytes, self._purpose)
        self.last_views = np.empty((games, task.observation_size), task.observation_dtype)
        self._moves: list[dict[str, np.ndarray]] = []
        self._bytes = self._checked_bytes = 0

    def add(self, move: Move) -> None:
        terminated = np.zeros(len(move.games), bool)
        terminated[move.ending] = True
        self.last_views[move.games[move.ending]] = move.batch.report(move.ended).observations
        parts = {
            "game": move.games,
            "seat": move.before.seats.copy(),
            "observations": move.before.observations,
            "action_masks": move.before.masks.view(bool),
            "actions": move.actions.copy(),
            "rewards": move.rewards,
            "terminated": terminated,
        }
        self._moves.append(parts)
        self._bytes += sum(part.nbytes for part in parts.values())
        if self._bytes > self._checked_bytes + _CHECK_EVERY:
            self._checked_bytes = self._bytes
            # Putting the steps in order copies them all.
            require_memory(self._bytes + 4 * _CHECK_EVERY, f"{self._purpose}, to go on,")

    def trajectories(self) -> dict[str, np.ndarray]:
        """Arrays with an entry a step, game after game."""
        games = [parts["game"] for parts in self._moves]
        order = np.argsort(np.concatenate(games), kind="stable")
        places = np.split(np.argsort(order), np.cumsum([len(each) for each in games]))
        arrays = {}
        for name, sample in list(self._moves[0].items()):
            arrays[name] = np.empty((len(order), *sample.shape[1:]), sample.dtype)
            for parts, own in zip(self._moves, places, strict=False):
                arrays[name][own] = parts.pop(name)
        return arrays
