"""`coop lexicon`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..console.values import count
from .common import (
    DealSeed,
    EnvId,
    Games,
    Json,
    Settings,
    Split,
    checked_settings,
    print_json,
    print_table,
    with_interval,
)

_STEPS_SHOWN = 2


def lexicon(
    env_id: EnvId,
    team: Annotated[
        str, typer.Argument(metavar="AGENT", help="One agent for all seats, or a,b,c for each.")
    ],
    games: Games = "2k",
    seed: DealSeed = 0,
    split: Split = "validation",
    settings: Settings = None,
    out: Annotated[
        Path | None, typer.Option(help="A new folder for the JSON and a picture.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what a team's words mean, and what they are worth."""
    from coop_envs.guards.files import require_new, write_json

    from ..evaluation.lexicon import lexicon as compile_lexicon

    options, number = checked_settings(env_id, settings), count("--games", games)
    if out is not None:
        require_new(out)
    found = compile_lexicon(env_id, team, number, seed, split, options)
    if out is not None:
        from ..evaluation.lexicon_plot import plot_lexicon

        out.mkdir(parents=True, exist_ok=True)
        plot_lexicon(out / "lexicon.png", found)
        write_json(out / "lexicon.json", found)
    if as_json:
        print_json(found)
        return
    print_table(
        ("word", "said", "the follower then, by position", "by card"),
        map(_row, found["words"]),
        f"{found['id']}: {number:,} {split} games, seed {seed}",
    )
    print()
    for name in ("spoken", "scrambled"):
        result = found[name]
        win_rate = with_interval(result["win_rate"], result["ci95"])
        print(f"With the words {name}: {result['mean_score']:.2f} tiles, win rate {win_rate}")
    print(
        f"Tiles lost by scrambling: {with_interval(found['tiles_lost'], found['tiles_lost_ci95'])}"
    )
    print(f"Saved in {out}" if out else "With --out DIR, also a picture and every share.")


def _row(word: dict[str, Any]) -> tuple[str, ...]:
    def commonest(shares: dict[str, float]) -> str:
        steps = list(shares.items())[:_STEPS_SHOWN]
        return "; ".join(f"{share:.0%} {step}" for step, share in steps)

    said = f"{word['share']:.1%}"
    return str(word["word"]), said, commonest(word["by_position"]), commonest(word["by_card"])
