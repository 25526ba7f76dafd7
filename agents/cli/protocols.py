"""The commands that measure agents. What they print is in each protocol's own module."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from coop_envs.guards.checks import Refusal

from ..console.output import print_json, say
from ..console.page import print_parts
from ..console.values import count
from .arguments import EnvId, Games, Json, Seed, Settings, Split, Threads, checked_settings

Out = Annotated[Path | None, Option(help="A new folder for the JSON, any CSV files and pictures.")]
Record = Annotated[
    bool, Option("--record", help="Keep each game's seed and actions in --out, as a data set.")
]
MatchLength = Annotated[
    int, Option(metavar="K", help="Games in a match, over which an agent may learn.")
]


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
    match: MatchLength = 1,
    settings: Settings = None,
    regret: Annotated[
        bool | None,
        Option(help="Measure the win probability thrown away. On where solving is quick."),
    ] = None,
    out: Out = None,
    record: Record = False,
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
    given = regret, threads, out, replay or [], match, record
    figures = comparison.compare(env_id, options, teams, deals, *given)
    _show(comparison, figures, as_json, out)


def crossplay(
    env_id: EnvId,
    specs: Annotated[list[str], Argument(metavar="SPEC", help="Two or more agents.")],
    games: Games = "2k",
    seed: Seed = 0,
    split: Split = "test",
    align_words: Annotated[
        bool, Option("--align-words", help="First rename each pair's words, to agree best.")
    ] = False,
    settings: Settings = None,
    out: Out = None,
    threads: Threads = 1,
    as_json: Json = False,
) -> None:
    """Play every pairing of some agents, with the seats rotated."""
    from ..evaluation import crossplay as protocol

    options: Any = checked_settings(env_id, settings) | {"threads": threads, "out": out}
    options["align_words"] = align_words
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
    match: MatchLength = 1,
    split: Annotated[
        str | None, Option(help="training: those deals, and the practice partners, for --record.")
    ] = None,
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
    record: Record = False,
    threads: Threads = 1,
    as_json: Json = False,
) -> None:
    """Play agents with a task's held-out partners, which they have never met."""
    from ..evaluation import strangers as protocol

    options: Any = checked_settings(env_id, settings) | {"threads": threads, "out": out}
    options |= {"match": match, "practice": practice, "partners": partners or None}
    options |= {"partners_remember": partners_remember, "split": split, "record": record}
    _show(protocol, protocol.strangers(env_id, agents, games, seed, **options), as_json, out)


def benchmark(
    agents: Annotated[list[str] | None, Argument(metavar="SPEC...", help="The agents.")] = None,
    practice: Annotated[
        bool, Option("--practice", help="Play each track's twin, which is for tuning.")
    ] = False,
    games: Annotated[
        str | None, Option(metavar="N", help="Play only the first N of each track's 400 matches.")
    ] = None,
    seeds_of: Annotated[
        str | None, Option(metavar="NAME", help="Count the agents as seeds of this one method.")
    ] = None,
    check: Annotated[
        Path | None, Option(metavar="FOLDER", help="Play a recorded result again, and verify it.")
    ] = None,
    out: Out = None,
    record: Record = False,
    threads: Threads = 1,
    as_json: Json = False,
) -> None:
    """Play Follow the Leader with a fresh stranger in each match, on five tracks."""
    from ..evaluation import benchmark as protocol
    from ..evaluation import checking

    if check is None:
        entries = {seeds_of: agents or []} if seeds_of else agents or []
        given: Any = {"practice": practice, "record": record, "threads": threads, "out": out}
        figures = protocol.benchmark(entries, games or protocol.MATCHES, **given)
        _show(protocol, figures, as_json, out)
    elif agents or practice or games or seeds_of or out or record:
        raise Refusal("--check takes only the folder, which says what was played")
    elif as_json:
        print_json(checking.check(check))
    else:
        print_parts([*protocol.parts(checking.check(check)), f"Every figure in {check} follows."])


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
