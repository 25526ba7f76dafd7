"""From the agents that a user names to players, and what a result says about them."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.apis.policy import BasePolicy, Player, part
from coop_envs.core.task import Task
from coop_envs.engine.threads import MAX_THREADS
from coop_envs.guards.checks import Refusal, is_sequence, shown, whole

from ..catalogue import each_spec, policy_for, resolve
from ..policies.spec import join_spec, split_team
from ..policies.wrappers import Afresh, origin_in


def seat_team(team: Any, task: Task, seed: int = 0, threads: int = 1) -> list[Player]:
    """A player for each seat. Seats with the same agent share one, and so one batch."""
    whole("threads", threads, 1, MAX_THREADS)
    agents = split_team(team) if isinstance(team, str) else listed(team)
    if len(agents) not in (1, task.players):
        raise Refusal(
            f"a team is one agent for all seats or one for each of the {task.players}, "
            f"not {len(agents)}: {shown(team)}"
        )
    keys, players = [agent if isinstance(agent, str) else id(agent) for agent in agents], {}
    for key, agent in dict(zip(keys, agents, strict=True)).items():
        name = os.fspath(agent) if isinstance(agent, str | os.PathLike) else None
        players[key] = Player(policy_for(agent, task, seed, threads), name)
    return [players[key] for key in keys] * (task.players // len(keys))


def lone_players(agents: Any, task: Task, seed: int, threads: int, does: str) -> list[Player]:
    """A player for each agent of a list or of a mapping from names, each under a name of its own.

    A spec may stand for several. A team is refused, since an agent `does` this alone.
    """
    given = agents.items() if isinstance(agents, Mapping) else [(None, a) for a in listed(agents)]
    players = []
    for name, agent in given:
        if isinstance(agent, str) and len(split_team(agent)) > 1:
            raise Refusal(f"an agent {does} alone, but {agent!r} is a team")
        for one, settings in each_agent(agent, task):
            players.append(player := seat_team([one], task, seed, threads)[0])
            player.name = player.name if name is None else join_spec(str(name), settings)
    if not players:
        raise Refusal("agents must list at least one agent")
    times = Counter(player.name for player in players)
    for place, player in enumerate(players, 1):
        player.name += f" #{place}" if times[player.name] > 1 else ""
    return players


def each_agent(agent: Any, task: Task, home: Path = Path()) -> list[tuple[Any, dict[str, Any]]]:
    """The agents that one entry of a list stands for, each with the settings that pick it."""
    if not isinstance(agent, str) or len(split_team(agent, home)) > 1:
        return [(agent, {})]
    spec = resolve(agent, task, home)
    if (specs := each_spec(spec, task)) == [spec]:
        return [(agent, {})]
    keys = [key for key, value in spec.settings.items() if value == "all"]
    return [(one, {key: one.settings[key] for key in keys}) for one in specs]


def afresh(player: Player) -> Player:
    """The same player with its memory wiped before each game. It keeps its code and the round."""
    outlasts_game = player.has_memory and part(player.policy, "origin").memory != "game"
    return Player(Afresh(player), player.name) if outlasts_game else player


def listed(agents: Any) -> list[Any]:
    return list(agents) if is_list(agents) else [agents]


def is_list(agents: Any) -> bool:
    return is_sequence(agents) and not callable(agents)


def team_name(players: Sequence[Player]) -> str:
    return players[0].name if len(set(players)) == 1 else ",".join(p.name for p in players)


def keeps_counts(player: Player) -> bool:
    return part(player.policy, "counts") is not BasePolicy.counts


def counts_of(players: Sequence[Player], since: Mapping[str, int] | None = None) -> dict[str, int]:
    """The sums of the running totals that policies keep in `counts`, less the sums `since`."""
    totals: dict[str, int] = {}
    kept = [part(player.policy, "counts") for player in players]
    for counts in {id(counts): counts for counts in kept}.values():
        for name, number in counts.items():
            if isinstance(name, str) and isinstance(number, int | np.integer):
                totals[name] = totals.get(name, 0) + int(number)
    return {name: total - (since or {}).get(name, 0) for name, total in totals.items()}


def origins_of(players: Sequence[Player]) -> list[dict[str, Any]]:
    """A result's `played`: each agent's name, and what is known of where it came from."""
    played = []
    for player in dict.fromkeys(players):
        facts = {"name": player.name} | origin_in(player.policy)._asdict()
        del facts["is_held_out"]
        played.append({key: fact for key, fact in facts.items() if fact not in (None, {})})
    return played


def origin_in_words(agent: Mapping[str, Any]) -> Iterator[str]:
    """What its name leaves open about one entry of `played`."""
    name = agent["name"]
    if "shipped_version" in agent:
        team = f" of the team {agent['shipped_team']}" if "shipped_team" in agent else ""
        yield f"{name} is version {agent['shipped_version']}{team}"
    if "checkpoint" in agent:
        yield f"{name} is the checkpoint at step {agent['checkpoint']:,}"
    if changes := agent.get("trained_with"):
        options = ", ".join(f"{option}={value}" for option, value in changes.items())
        yield f"{name} was trained with other options: {options}"
    if "built_from" in agent:
        yield f"{name} was built from the {agent['built_from']} partners, so they flatter it"
    if "questions_partner" in agent:
        yield f"{name} questioned its partner's policy, which no other agent may do"
    if agent.get("memory") == "game":
        yield f"{name} has a memory of one game: it learns nothing from earlier ones"
