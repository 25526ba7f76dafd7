"""The commands that measure agents. What they print is in each protocol's own module."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..console.output import print_json, say
from ..console.page import print_parts
from ..console.values import count
from .arguments import EnvId, Games, Json, Seed, Settings, Split, Threads, checked_settings

Out = Annotated[Path | None, Option(help="A new folder for the JSON, any CSV files and pictures.")]


def _show(protocol: Any, figures: dict[str, Any], as_json: bool, out: Path | None) -> None:
    if as_json:
        print_json(figures)
        return
    print_parts(protocol.parts(figures))
    say(f"Saved in {out}" if out else "With --out DIR, also every figure as JSON.")


def evaluate(
    env_id: EnvId,
    teams: Annotated[
        list[str], Argument(metavar="TEAM", help="One agent for all seats, or a,b,c for each.")
    ],
    games: Games = "10k",
    seed: Seed = 0,
    split: Split = "test",
    settings: Settings = None,
    regret: Annotated[
        bool | None,
        Option(help="Measure the win probability thrown away. On where solving is quick."),
    ] = None,
    out: Out = None,
    replay: Annotated[
        list[int] | None,
        Option(metavar="GAME", help="Save this game of each team in --out as a replay."),
    ] = None,
    threads: Threads = 1,
    as_json: Json = False,
) -> None:
    """Rank teams on the same deals."""
    from ..deals import checked_deals
    from ..evaluation import comparison

    options = checked_settings(env_id, settings)
    deals = checked_deals(count("--games", games), seed, split)
    figures = comparison.compare(env_id, options, teams, deals, regret, threads, out, replay or [])
    _show(comparison, figures, as_json, out)


def crossplay(
    env_id: EnvId,
    specs: Annotated[list[str], Argument(metavar="SPEC", help="Two or more agents.")],
    games: Games = "2k",
    seed: Seed = 0,
    split: Split = "test",
    settings: Settings = None,
    out: Out = None,
    threads: Threads = 1,
    as_json: Json = False,
) -> None:
    """Play every pairing of some agents, with the seats rotated."""
    from ..evaluation import crossplay as protocol

    options: Any = checked_settings(env_id, settings) | {"threads": threads, "out": out}
    _show(protocol, protocol.crossplay(env_id, specs, games, seed, split, **options), as_json, out)


def strangers(
    env_id: EnvId,
    agents: Annotated[list[str], Argument(metavar="SPEC...", help="The agents to test.")],
    practice: Annotated[
        bool, Option("--practice", help="Play the practice partners on validation deals.")
    ] = False,
    games: Annotated[
        str, Option(metavar="N", help="Matches with each partner, in each seat.")
    ] = "1000",
    match: Annotated[
        int, Option(metavar="K", help="Games in a match, over which an agent may learn.")
    ] = 1,
    partners: Annotated[
        list[str] | None,
        Option(metavar="SPEC...", help="Your own partners, in place of the shipped ones."),
    ] = None,
    partners_remember: Annotated[
        bool, Option("--partners-remember", help="Let your own keep their memories in a match.")
    ] = False,
    seed: Seed = 0,
    settings: Settings = None,
    out: Out = None,
    threads: Threads = 1,
    as_json: Json = False,
) -> None:
    """Play agents with a task's held-out partners, which they have never met."""
    from ..evaluation import strangers as protocol

    options: Any = checked_settings(env_id, settings) | {"threads": threads, "out": out}
    options |= {"match": match, "practice": practice, "partners": partners or None}
    options["partners_remember"] = partners_remember
    _show(protocol, protocol.strangers(env_id, agents, games, seed, **options), as_json, out)


def lexicon(
    env_id: EnvId,
    team: Annotated[
        str, Argument(metavar="AGENT", help="One agent for all seats, or a,b,c for each.")
    ],
    games: Games = "2k",
    seed: Seed = 0,
    split: Split = "validation",
    settings: Settings = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Show what a team's words mean, and what they are worth."""
    from ..evaluation import lexicon as protocol

    options: Any = checked_settings(env_id, settings) | {"out": out}
    _show(protocol, protocol.lexicon(env_id, team, games, seed, split, **options), as_json, out)


def exam(
    env_id: EnvId,
    agents: Annotated[list[str], Argument(metavar="SPEC...", help="The agents to examine.")],
    positions: Annotated[
        str | None, Option(metavar="N", help="Take only this many, for slow agents.")
    ] = None,
    seed: Annotated[int, Option(help="For the agents' own chance.")] = 0,
    settings: Settings = None,
    out: Out = None,
    threads: Threads = 1,
    as_json: Json = False,
) -> None:
    """Measure agents' regret on fixed positions whose exact values are known."""
    from ..evaluation import exam as protocol

    options: Any = checked_settings(env_id, settings) | {"threads": threads, "out": out}
    _show(protocol, protocol.exam(env_id, agents, positions, seed, **options), as_json, out)


def solve(
    env_id: EnvId,
    teams: Annotated[
        list[str] | None, Argument(metavar="TEAM", help="Teams whose regret to measure.")
    ] = None,
    state: Annotated[
        Path | None, Option(metavar="FILE", help="Solve this position, action by action.")
    ] = None,
    max_positions: Annotated[
        str | None, Option(metavar="N", help="Stop past this many; 12M unless given.")
    ] = None,
    games: Games = "10k",
    seed: Seed = 0,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Find the exact best win rate of a game or position."""
    from ..deals import checked_deals
    from ..evaluation import optimum

    options, teams = checked_settings(env_id, settings), teams or []
    if state is None:
        deals = checked_deals(count("--games", games), seed, "test")
        found = optimum.solve_game(env_id, options, max_positions, teams, deals)
    else:
        found = optimum.solve_position(env_id, options, max_positions, teams, state, seed)
    if as_json:
        print_json(found)
    else:
        print_parts(optimum.parts(found))
