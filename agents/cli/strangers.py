"""`coop strangers`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from .common import (
    DealSeed,
    EnvId,
    Json,
    SearchThreads,
    Settings,
    checked_settings,
    print_json,
    print_table,
)


def strangers(
    env_id: EnvId,
    agents: Annotated[list[str], typer.Argument(metavar="SPEC...", help="The agents to test.")],
    practice: Annotated[
        bool, typer.Option("--practice", help="Play the practice partners on validation deals.")
    ] = False,
    games: Annotated[
        str, typer.Option(metavar="N", help="Deals with each partner, in each seat.")
    ] = "1000",
    seed: DealSeed = 0,
    settings: Settings = None,
    out: Annotated[
        Path | None, typer.Option(help="A new folder for the JSON, a CSV and a plot.")
    ] = None,
    threads: SearchThreads = 1,
    as_json: Json = False,
) -> None:
    """Play agents with a task's held-out partners, which they have never met."""
    from ..evaluation.strangers import compare_with_strangers
    from ..evaluation.strangers_files import title_of

    options = checked_settings(env_id, settings)
    found = compare_with_strangers(env_id, agents, games, seed, practice, options, threads, out)
    if as_json:
        print_json(found)
        return
    results = found["results"]
    print_table(
        ("partner", "recipe", "reference", *(result["team"] for result in results)),
        map(_partner_row, zip(*(result["partners"] for result in results), strict=True)),
        f"{title_of(found)}\n\nMean tiles, win rate and share of the reference",
    )
    print_table(
        ("agent", "mean tiles", "win rate", "share of the references", "tiles from the best", ""),
        (_overall_row(result, rank == 0) for rank, result in enumerate(results)),
        "\nWith all partners. The 95% intervals count the choice of partners and the deals",
    )
    for result in results:
        for name, number in result.get("counts", {}).items():
            print(f"{result['team']}: {name.replace('_', ' ')}: {number:,}")
    print(f"Saved in {out}" if out else "With --out DIR, also JSON, CSV and a plot.")


def _partner_row(of_each_agent: tuple[dict[str, Any], ...]) -> tuple[str, ...]:
    first = of_each_agent[0]
    cells = (
        "{mean_score:.2f}  {win_rate:.3f}  {share:4.0%}".format(**one) for one in of_each_agent
    )
    return first["partner"], first["name"], f"{first['reference']:.2f}", *cells


def _overall_row(result: dict[str, Any], is_best: bool) -> tuple[str, ...]:
    difference = "{:+.2f} [{:+.2f}, {:+.2f}]".format(
        result["difference"], *result["difference_ci95"]
    )
    verdict = "cannot be told apart"
    if result["difference_on_set_ci95"][1] < 0:
        verdict = "worse" if result["distinct_from_best"] else "worse with this set"
    return (
        result["team"],
        "{:.2f} [{:.2f}, {:.2f}]".format(result["mean_score"], *result["mean_score_ci95"]),
        "{:.3f} [{:.3f}, {:.3f}]".format(result["win_rate"], *result["ci95"]),
        "{:.0%} [{:.0%}, {:.0%}]".format(result["share"], *result["share_ci95"]),
        *(("", "best") if is_best else (difference, verdict)),
    )
