"""A solved game or position, and how far teams fall short of it, as `coop solve` shows it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from coop_envs.apis.policy import Player
from coop_envs.apis.seating import Seating, unused_number
from coop_envs.core.rng import seed_keys
from coop_envs.core.task import make_task
from coop_envs.engine.positions import saved_options
from coop_envs.guards.checks import at
from coop_envs.guards.files import read_json
from coop_envs.registration import known_id

from ..console.page import Part
from ..console.tables import Table
from ..deals import Deals
from ..policies.search.solver import Solver, known_optimum, solver_for
from .comparison import regret_table
from .play import play_games
from .protocol import header, remarks
from .teams import each_agent, origins_of, seat_team


def solve_game(
    env_id: str, options: Mapping[str, Any], max_positions: Any, teams: Sequence[str], deals: Deals
) -> dict[str, Any]:
    task = make_task(env_id, options)
    solver = solver_for(task, max_positions)
    lineups = [_seated(team, solver, deals.seed) for team in _each_team(teams, solver)]
    found = header(task) | {"value": solver.value_before_deal, "positions": solver.positions}
    found["shipped"] = known_optimum(task) is not None
    results = [play_games(task, team, deals, solver=solver) for team in lineups]
    return found | {"results": [result.summary() for result in results]}


def solve_position(
    env_id: str,
    options: Mapping[str, Any],
    max_positions: Any,
    teams: Sequence[str],
    path: Path,
    seed: int,
) -> dict[str, Any]:
    """Each legal action's value, best first. The file's options hold unless some are given."""
    position = read_json(path)
    with at(path):
        options = options or saved_options(make_task(env_id, {}), position)
        env: Any = gymnasium.make(known_id(env_id), **options).unwrapped
        observation, info = env.reset(options={"state": position})
    solver, mask, seat = solver_for(env.task, max_positions), env.action_masks(), info["seat"]
    teams = _each_team(teams, solver)
    choices, players = [], [_seated(team, solver, seed)[seat] for team in teams]
    for player in players:
        seating = Seating.of_team([player] * env.task.players, 1)
        seating.begin(np.array([0]), unused_number())
        seen = np.array([seat]), observation[None], mask[None]
        choices.append(seating.choose(None, *seen, seeds=seed_keys(seed))[0])
        seating.match_over(np.array([0]))
    values = solver.action_values(observation)
    actions = [
        {
            "action": action,
            "name": env.action_name(action),
            "value": float(values[action]),
            "chosen_by": [t for t, choice in zip(teams, choices, strict=True) if choice == action],
        }
        for action in sorted(np.flatnonzero(mask).tolist(), key=lambda action: -values[action])
    ]
    found = header(make_task(env_id, options)) | {"played": origins_of(players)}
    found["without_memory"] = [player.name for player in players if player.has_memory]
    return found | {"value": actions[0]["value"], "positions": solver.positions, "actions": actions}


def _each_team(teams: Sequence[str], solver: Solver) -> list[str]:
    every = (each for team in teams for each in each_agent(team, solver.task))
    return [one.text if picked else one for one, picked in every]


def _seated(team: str, solver: Solver, seed: int) -> list[Player]:
    """`optimal` gets this solver's limit, and so shares what it has solved."""
    limited = f"optimal@max_positions={solver.max_positions}"
    players = seat_team(re.sub(r"(?<![^,])optimal(?![^,])", limited, team), solver.task, seed)
    for player in players:
        player.name = player.name.replace(limited, "optimal")
    return players


def parts(found: Mapping[str, Any]) -> Iterator[Part]:
    value, positions = found["value"], found["positions"]
    if found.get("shipped"):
        yield f"{found['id']}: best play wins {value:.4f} (solved by `make optimum`)"
    else:
        yield f"{found['id']}: best play wins {value:.9f} ({positions:,} positions)"
    if "actions" in found:
        rows = [
            (one["action"], one["name"], f"{one['value']:.9f}", " ".join(one["chosen_by"]))
            for one in found["actions"]
        ]
        columns = "action", "", "win probability", "chosen by" if found["played"] else ""
        yield Table("", columns, rows)
    elif found["results"]:
        yield regret_table(found["results"])
    yield from remarks(found.get("results", [found]))
    for name in found.get("without_memory", ()):
        yield f"{name} was given no memory: it saw this position as a game's first"
