"""`coop crossplay`"""

from pathlib import Path
from typing import Annotated

import typer

from ..console.values import count
from .common import (
    DealSeed,
    EnvId,
    Games,
    Json,
    SearchThreads,
    Settings,
    Split,
    checked_settings,
    print_json,
    print_table,
    with_interval,
)


def crossplay(
    env_id: EnvId,
    specs: Annotated[list[str], typer.Argument(metavar="SPEC", help="Two or more agents.")],
    games: Games = "2k",
    seed: DealSeed = 0,
    split: Split = "test",
    settings: Settings = None,
    out: Annotated[
        Path | None, typer.Option(help="A new folder for the JSON and a heat map.")
    ] = None,
    threads: SearchThreads = 1,
    as_json: Json = False,
) -> None:
    """Play every pairing of some agents, with the seats rotated."""
    from ..evaluation.crossplay import cross_play

    options, number = checked_settings(env_id, settings), count("--games", games)
    table = cross_play(env_id, specs, number, seed, split, options, threads, out)
    if as_json:
        print_json(table)
        return
    print_table(
        ("one seat \\ the others", *(str(index + 1) for index in range(len(specs)))),
        (
            (f"{index + 1} {spec}", *(f"{rate:.3f}" for rate in table["win_rates"][index]))
            for index, spec in enumerate(specs)
        ),
        f"{table['id']}: win rates on {number:,} {split} deals in each seating, seed {seed}",
    )
    for key, name in (("self_play", "self-play"), ("cross_play", "cross-play"), ("gap", "gap")):
        print(f"{name:<11}{with_interval(table[key], table[key + '_ci95'])}")
    print(f"Saved in {out}" if out else "With --out DIR, also a heat map and every interval.")
