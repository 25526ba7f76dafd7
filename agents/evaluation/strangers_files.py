"""The results of the strangers' test as JSON, as CSV and as pictures."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.core.task import make_task
from coop_envs.guards.files import write_csv, write_json

from ..console.figures import label, new_figure, save_figure
from ..console.output import as_text

_MARKERS = "os^Dv"


def write_files(out: Path, figures: Mapping[str, Any]) -> None:
    _write_csv(out / "strangers.csv", figures, _partner_rows(figures))
    plot_strangers(out / "strangers.png", figures)
    if figures["match"] > 1:
        _write_csv(out / "rounds.csv", figures, _round_rows(figures))
        plot_rounds(out / "rounds.png", figures)
    write_json(out / "strangers.json", figures)


def title_of(figures: Mapping[str, Any]) -> str:
    version = "" if figures["version"] is None else f", version {figures['version']}"
    match = figures.get("match", 1)
    unit = "deals" if match == 1 else f"matches of {match} games"
    task = make_task(figures["id"], {})
    changes = task.differences(figures["options"]).items()
    name = " ".join([figures["id"], *(f"{option}={value}" for option, value in changes)])
    return (
        f"{name}: {figures['set']} partners{version}\n"
        f"{figures['games']:,} {figures['split']} {unit} with each in each seat, "
        f"seed {figures['seed']}"
    )


def _write_csv(path: Path, figures: Mapping[str, Any], rows: Iterator[dict[str, Any]]) -> None:
    about = {key: figures[key] for key in ("id", "set", "version", "games", "seed")}
    lines = [about | row | {"match": figures["match"]} for row in rows]
    write_csv(path, [lines[0].keys(), *(line.values() for line in lines)])


def _partner_rows(figures: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A row for each agent and partner, and one for the agent with "all"."""
    for result in figures["results"]:
        for row in (*result["partners"], result):
            names = result["team"], row.get("partner", "all"), row.get("name", "")
            who = dict(zip(("team", "partner", "name"), map(as_text, names), strict=True))
            yield who | _means(row) | {"reference": row.get("reference"), "share": row["share"]}


def _round_rows(figures: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A row for each agent, round and kind of partner, and for "all" kinds."""
    for result in figures["results"]:
        for group in (result, *result["by_kind"]):
            who = {"team": as_text(result["team"]), "kind": group.get("kind", "all")}
            for row in group["by_round"]:
                yield who | {"round": row["round"] + 1} | _means(row)


def _means(row: Mapping[str, Any]) -> dict[str, float]:
    cells: dict[str, float] = {}
    for name, interval in (("mean_score", "mean_score_ci95"), ("win_rate", "ci95")):
        low, high = row[interval]
        cells |= {name: row[name], f"{name}_low": low, f"{name}_high": high}
    return cells


def plot_rounds(path: Path, figures: Mapping[str, Any]) -> None:
    results, games = figures["results"], np.arange(1, figures["match"] + 1)
    figure, axes = new_figure(7, 4.6)
    reference = np.mean([partner["reference"] for partner in results[0]["partners"]])
    handles = [axes.axhline(reference, color="grey", linestyle=":")]
    nudges = np.linspace(-0.15, 0.15, len(results) + 2)[1:-1]
    for number, (result, nudge) in enumerate(zip(results, nudges, strict=True)):
        scores, wide, narrow = (
            np.array([row[key] for row in result["by_round"]]).T
            for key in ("mean_score", "mean_score_ci95", "mean_score_on_set_ci95")
        )
        colour, marker = f"C{number}", _MARKERS[number % len(_MARKERS)]
        axes.vlines(games + nudge, *wide, colour, linewidth=0.8, alpha=0.6)
        axes.fill_between(games + nudge, *narrow, color=colour, alpha=0.25, linewidth=0)
        handles += axes.plot(games + nudge, scores, color=colour, marker=marker, markersize=4)
    axes.set(title=title_of(figures), ylabel="mean score", ylim=(0, None))
    intervals = "95% intervals: bands count the matches, whiskers also the choice of partners"
    axes.set_xlabel(f"game of the match\n{intervals}")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.grid(axis="y", alpha=0.3)
    teams = ["reference", *(label(result["team"], 28) for result in results)]
    figure.legend(handles, teams, loc="outside lower center", ncols=3, frameon=False)
    save_figure(figure, path)


def plot_strangers(path: Path, figures: Mapping[str, Any]) -> None:
    results = figures["results"]
    partners = results[0]["partners"]
    places = np.append(np.arange(len(partners)), len(partners) + 0.5)
    references = [partner["reference"] for partner in partners]
    figure, axes = new_figure(8, 2 + 0.32 * len(places) + 0.1 * len(results))
    handles = [axes.barh(places, [*references, np.mean(references)], 0.8, color="#e4e4e4")]
    nudges = np.linspace(-0.4, 0.4, len(results) + 2)[1:-1]
    for number, (result, nudge) in enumerate(zip(results, nudges, strict=True)):
        rows = [*result["partners"], result]
        scores = np.array([row["mean_score"] for row in rows])
        errors = abs(np.array([row["mean_score_ci95"] for row in rows]).T - scores)
        marker = _MARKERS[number % len(_MARKERS)]
        handles.append(axes.errorbar(scores, places + nudge, xerr=errors, fmt=marker, markersize=5))
    names = [f"{number}: {label(partner['name'])}" for number, partner in enumerate(partners)]
    axes.set_yticks(places, [*names, "all partners"])
    axes.invert_yaxis()
    axes.set(title=title_of(figures), xlabel="mean score, with their 95% interval", xlim=(0, None))
    teams = ["reference", *(label(result["team"], 28) for result in results)]
    figure.legend(handles, teams, loc="outside lower center", ncols=3, frameon=False)
    save_figure(figure, path)
