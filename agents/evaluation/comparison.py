"""The protocol of `coop eval`: several teams on the same deals, and their ranking."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from coop_envs.apis.seating import MAX_MATCH
from coop_envs.core.task import make_task
from coop_envs.guards.checks import Refusal, whole
from coop_envs.guards.files import output_folder, require_new, write_csv
from coop_envs.replay import Replay

from ..console.figures import plot_points
from ..console.page import Part, Picture
from ..console.tables import Cell, Number, Table, as_text
from ..deals import Deals
from ..policies.search.solver import is_quickly_solved, known_optimum, solver_for
from .moves import Move
from .protocol import Lineup, header, play_lineups, ranking, remarks, save, task_in_words, verdict
from .recording import folder_to_record_in
from .result import ROW, Result
from .statistics import paired_difference
from .teams import each_agent, seat_team

FILE = "results.json"
_CSV_CHUNK = 2**14


def compare(
    env_id: str,
    options: Mapping[str, Any],
    teams: Sequence[str],
    deals: Deals,
    regret: bool | None,
    threads: int,
    out: Path | None,
    replays: Sequence[int],
    match: int = 1,
    record: bool = False,
) -> dict[str, Any]:
    """JSON data with the teams' results, best first. Everything is checked before any game."""
    task = make_task(env_id, options)
    if replays and out is None:
        raise Refusal("--replay needs --out, the folder to save it in")
    match, kept_in = whole("match", match, 1, MAX_MATCH), folder_to_record_in(record, out, task)
    for game in replays:
        whole("--replay", game, 0, deals.games * match - 1)
    every = [one for team in teams for one, _ in each_agent(team, task)]
    lineups = [Lineup(seat_team(one, task, deals.seed, threads), n) for n, one in enumerate(every)]
    solver = solver_for(task) if (is_quickly_solved(task) if regret is None else regret) else None
    if out is not None:
        require_new(out)
    optimum = known_optimum(task) if solver is None else solver.value_before_deal
    figures = header(task) | deals._asdict() | ({} if optimum is None else {"optimum": optimum})
    output_folder(out)  # only now, as solving may have been refused
    followed: list[dict[int, list[int]]] = [{game: [] for game in replays} for _ in every]

    def follow(lineup: Lineup, move: Move) -> None:
        for game, actions in followed[lineup.agent].items():
            actions += move.actions[move.games == game].tolist()

    results = play_lineups(
        task, lineups, deals, match, row=ROW, solver=solver, watch=follow, record_in=kept_in
    ).by("agent")
    ranked = sorted(results.values(), key=lambda result: -result.wins)
    figures |= ranking(
        [(result.summary(), result.won) for result in ranked],
        lambda won, other: paired_difference(won, other).named("difference"),
    )
    if out is not None:
        write_csv(out / "games.csv", _game_rows(list(results.values())))
        for team, result in results.items():
            for game, actions in followed[team].items():
                seed = int(result.table["seed"].flat[game])
                replay = Replay(result.id, task.options, actions, seed)
                replay.save(out / f"team{team + 1}-game{game}.json")
    save(out, FILE, figures, parts(figures))
    return figures


def _game_rows(results: Sequence[Result]) -> Iterator[tuple[Any, ...]]:
    """Games count from 0, match after match. A match's rounds count from 1."""
    match = results[0].match
    yield "team", "game", *(results[0].rows.dtype.names or ()), *["match", "round"] * (match > 1)
    for result in results:
        team = as_text(result.team)
        for first in range(0, result.table.size, _CSV_CHUNK):
            rows = result.table.ravel()[first : first + _CSV_CHUNK].tolist()
            for game, (seed, won, *rest) in enumerate(rows, first):
                in_match = (game // match, game % match + 1) if match > 1 else ()
                yield team, game, seed, int(won), *rest, *in_match


def parts(figures: Mapping[str, Any]) -> Iterator[Part]:
    results, optimum = figures["results"], figures.get("optimum")
    unit = f"matches of {results[0]['match']} games" if "match" in results[0] else "games"
    title = "{}: {games:,} {split} {}, seed {seed}".format(task_in_words(figures), unit, **figures)
    yield Table.of(title, (_row(result, result is results[0]) for result in results), "ranking")
    if "match" in results[0]:
        rounds = (
            {"team": result["team"], "game": one["round"] + 1}
            | {"win rate": Number.of(one, "win_rate")}
            | {"mean score": Number.of(one, "mean_score", ".3f")}
            for result in results
            for one in result["by_round"]
        )
        yield Table.of("By game of the match", rounds, "rounds")
    if "regret" in results[0]:
        yield regret_table(results)
    if optimum is not None:
        yield f"The best possible win rate is {optimum:.4f}"
    yield from remarks(results)
    teams, rates = [one["team"] for one in results], [Number.of(one, "win_rate") for one in results]
    plot = functools.partial(plot_points, title, "win rate", teams, [("", rates)], optimum=optimum)
    yield Picture("win-rates.png", "Win rates", plot)


def _row(result: Mapping[str, Any], is_best: bool) -> dict[str, Cell]:
    return {
        "team": result["team"],
        "win rate [95% interval]": Number.of(result, "win_rate"),
        "mean score": Number.of(result, "mean_score", ".3f"),
        "difference from the best": None if is_best else Number.of(result, "difference", "+.4f"),
        "verdict": "best" if is_best else verdict(result),
    }


def regret_table(results: Sequence[Mapping[str, Any]]) -> Table:
    rows = (
        {"team": result["team"], "regret [95% interval]": Number.of(result, "regret")}
        | result["regret_by_kind"]
        for result in results
    )
    return Table.of("Win probability thrown away a game", rows, "regret")
