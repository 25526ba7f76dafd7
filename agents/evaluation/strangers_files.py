"""The results of the strangers' test as JSON, as CSV and as a picture."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.guards.files import write_file, write_json

from ..console.figures import label, new_figure, save_figure
from .comparison import as_text

_MARKERS = "os^Dv"


def write_files(out: Path, figures: Mapping[str, Any]) -> None:
    write_file(out / "strangers.csv", _as_csv(figures).encode(errors="backslashreplace"))
    plot_strangers(out / "strangers.png", figures)
    write_json(out / "strangers.json", figures)


def title_of(figures: Mapping[str, Any]) -> str:
    return (
        f"{figures['id']}: {figures['set']} partners, version {figures['version']}\n"
        f"{figures['games']:,} {figures['split']} deals with each in each seat, "
        f"seed {figures['seed']}"
    )


def _as_csv(figures: Mapping[str, Any]) -> str:
    """A row for each agent and partner, and one for the agent with "all"."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    about = {key: figures[key] for key in ("id", "set", "version", "games", "seed")}
    scores = ("mean_score", "mean_score_low", "mean_score_high")
    wins = ("win_rate", "win_rate_low", "win_rate_high")
    writer.writerow((*about, "team", "partner", "name", *scores, *wins, "reference", "share"))
    for result in figures["results"]:
        for row in (*result["partners"], result):
            names = as_text(result["team"]), row.get("partner", "all"), row.get("name")
            score, win = (
                [row["mean_score"], *row["mean_score_ci95"]],
                [row["win_rate"], *row["ci95"]],
            )
            writer.writerow(
                (*about.values(), *names, *score, *win, row.get("reference"), row["share"])
            )
    return text.getvalue()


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
    names = [f"{number}: {partner['name']}" for number, partner in enumerate(partners)]
    axes.set_yticks(places, [*names, "all partners"])
    axes.invert_yaxis()
    axes.set(title=title_of(figures), xlabel="mean tiles, with their 95% interval", xlim=(0, None))
    teams = ["reference", *(label(result["team"], 28) for result in results)]
    figure.legend(handles, teams, loc="outside lower center", ncols=3, frameon=False)
    save_figure(figure, path)
