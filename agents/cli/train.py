"""`coop train`"""

import inspect
import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from coop_envs.guards.checks import Refusal

from ..console.output import print_json, say, tell
from ..console.tables import Cell, Number, Table, print_table
from ..console.values import assignments
from .arguments import Json, Settings, parse_settings

_MOST_PARTNERS = 12  # that are listed one by one; `--json` has them all


def train(
    env_id: Annotated[
        str | None, Argument(metavar="ID", help="FrostyParade-v0 unless given.")
    ] = None,
    algo: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="ppo, mappo, rmappo, dqn, td or package.module:function. Unless given, mappo for "
            "the Leader and Silent ids, td for Expert, and ppo for the others.",
        ),
    ] = None,
    steps: Annotated[
        str | None, Option(metavar="N", help="Such as 4M; the learner's own unless given.")
    ] = None,
    seed: Annotated[int | None, Option(help="0 unless given.")] = None,
    out: Annotated[
        Path | None, Option(help="The run's folder; a new one in runs/ unless given.")
    ] = None,
    settings: Settings = None,
    hp: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE...", help="Hyperparameters to change.")
    ] = None,
    partners: Annotated[
        list[str] | None,
        Option(metavar="SPEC...", help="Train one seat among partners from this pool."),
    ] = None,
    match: Annotated[
        int | None, Option(metavar="K", help="Games with the same partners; 1 unless given.")
    ] = None,
    init: Annotated[
        str | None, Option(metavar="RUN", help="Start from this run's weights, member by member.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    device: Annotated[str, Option(help="cpu, cuda, mps, or auto for any GPU.")] = "cpu",
    threads: Annotated[int | None, Option(help="For torch; 1 unless given.")] = None,
    validation_games: Annotated[
        str | None, Option(metavar="N", help="To measure the trained team; 10,000 unless given.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train a team, save it, and evaluate it."""
    from ..learners.trainer import train as run_training

    if resume and out is None and env_id is not None and os.path.isdir(env_id):  # noqa: PTH112
        out, env_id = Path(env_id), None
    options = parse_settings(settings)
    for name in options.keys() & inspect.signature(run_training).parameters.keys():
        raise Refusal(f"unknown option {name!r}: --set takes options of the env; see --help")
    try:
        run = run_training(
            env_id,
            steps,
            seed,
            out,
            algo=algo,
            hyperparameters=assignments(hp or ()),
            partners=partners,
            match=match,
            init=init,
            resume=resume,
            device=device,
            threads=threads,
            progress=True,
            validation_games=validation_games,
            **options,
        )
    except KeyboardInterrupt as stop:
        tell(f"stopped: {stop}" if stop.args else "stopped")
        raise
    results = [member.result() for member in run.each_member()]
    if as_json:
        about = {"out": str(run.folder), "id": run.about["id"], "algo": run.about["algo"]}
        print_json(about | results[0] | ({"members": results} if run.members > 1 else {}))
    else:
        _print_results(run, results)


def _print_results(run: Any, results: list[dict[str, Any]]) -> None:
    """With partners, their figures come first."""
    from ..store.curve import FIGURES, leading_figure

    first = results[0]
    leading = [result.get("among_partners", result) for result in results]
    if run.members > 1:
        teams = [team | {"team": f"member {n}: {team['team']}"} for n, team in enumerate(leading)]
    else:
        alone = first | {"team": "trained, with itself"}
        teams = [*leading, alone] if "among_partners" in first else leading
    with_each = first.get("with_partners", []) if run.members == 1 else []
    teams += [first["random"], *(with_each if len(with_each) <= _MOST_PARTNERS else ())]
    title = (
        f"{run.about['algo']} on validation deals of {run.about['id']}, after "
        f"{first['steps']:,} steps in {first['seconds']:.0f} s"
    )
    print_table(Table.of(title, map(_row, teams)))
    say(f"Saved in {run.folder}")
    if run.members > 1:
        figure = leading_figure(run.curve())
        best = max(range(run.members), key=lambda n: leading[n][figure.removeprefix("partners_")])
        say(f"The best {FIGURES[figure]} is that of {run.folder}@member={best}")


def _row(team: dict[str, Any]) -> dict[str, Cell]:
    return {
        "team": team["team"],
        "games": f"{team['games'] * team.get('match', 1):,}",
        "win rate [95% interval]": Number.of(team, "win_rate"),
        "mean score": f"{team['mean_score']:.2f}",
    }
