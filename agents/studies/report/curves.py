"""The picture of learning curves."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import EngFormatter, MaxNLocator

from ...console.figures import label, save_figure
from ...store.curve import FIGURES
from .summary import standing

MAX_CURVES = 10  # in one plot: the best settings, as many as there are colours
MAX_PANELS = 24

_DASHES = [(0, (1, 2)), (0, (5, 2)), (0, (5, 2, 1, 2))]
_BASELINE_COLOURS = ["#999999", "#8c6d31", "#555555", "#008080", "#b5179e", "#393b79", "#7f7f00"]


def plot_curves(
    tasks: Sequence[Mapping[str, Any]], everything: Sequence[Mapping[str, Any]], *, path: Path
) -> None:
    """A panel for each of `tasks`. A team looks the same in all plots of `everything`."""
    tasks = tasks[:MAX_PANELS]
    columns = len(tasks) if len(tasks) <= 3 else min(math.ceil(math.sqrt(len(tasks))), 4)
    rows = math.ceil(len(tasks) / columns)
    figure = Figure(dpi=120, layout=ConstrainedLayoutEngine(hspace=0.06))
    styles = _styles(everything)
    lines: dict[tuple[str, str], Any] = {}
    for number, task in enumerate(tasks, 1):
        lines |= _panel(figure.add_subplot(rows, columns, number), task, styles)
    handles, names = list(lines.values()), [label(name, 60) for _, name in lines]
    legend_width = (max(map(len, names)) + 8) / 12  # in inches, about
    if len(tasks) == 1:
        figure.legend(handles, names, loc="outside right center", frameon=False)
        figure.set_size_inches(6 + legend_width, max(4, 0.25 * len(names)))
    else:
        width = max(3.3 * columns, 8)
        across = min(int(width // legend_width), len(names))
        figure.legend(handles, names, loc="outside upper center", ncols=across, frameon=False)
        figure.set_size_inches(width, 2.5 * rows + 0.4 + 0.25 * math.ceil(len(names) / across))
    for axes in figure.axes[-columns:]:
        axes.set_xlabel("training steps")
    save_figure(figure, path)


def _drawn(task: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    settings = [team for team in task["teams"] if team["kind"] == "setting"]
    left_out = sorted(settings, key=lambda team: -standing(team, task["leads"]))[MAX_CURVES:]
    return [team for team in task["teams"] if team not in left_out]


def _styles(tasks: Sequence[Mapping[str, Any]]) -> dict[tuple[str, str], dict[str, Any]]:
    dashed = zip(itertools.cycle(_BASELINE_COLOURS), itertools.cycle(_DASHES))
    looks = {
        "baseline": ({"color": c, "linestyle": d, "linewidth": 1.3} for c, d in dashed),
        "setting": (
            {"color": f"C{number}", "marker": marker, "markersize": 3, "linewidth": 1.8}
            for marker in itertools.cycle(("", "o", "s", "^"))
            for number in range(MAX_CURVES)
        ),
    }
    keys = dict.fromkeys((team["kind"], team["name"]) for task in tasks for team in _drawn(task))
    return {key: next(looks[key[0]]) for key in keys}


def _panel(
    axes: Any, task: Mapping[str, Any], styles: Mapping[tuple[str, str], dict[str, Any]]
) -> dict[tuple[str, str], Any]:
    lines, shows_wins = {}, task["leads"] == "win_rate"
    for team in _drawn(task):
        key = (team["kind"], team["name"])
        if team["kind"] == "baseline":
            lines[key] = axes.axhline(standing(team, task["leads"]), **styles[key])
            continue
        steps, style, bands = team["curve"]["steps"], styles[key], team["curve"]
        if "with_partners" in bands:
            key, bands = ("setting", f"{team['name']}, with its partners"), bands["with_partners"]
        bands = bands if shows_wins else bands["scores"]
        (lines[key],) = axes.plot(steps, bands["mean"], zorder=3, **style)
        band = (steps, bands["lowest"], bands["highest"])
        axes.fill_between(*band, color=style["color"], alpha=0.2, linewidth=0)
    if task["optimum"] is not None and shows_wins:
        lines["optimum", "optimum"] = axes.axhline(task["optimum"], color="black", linewidth=0.9)
    axes.set_title(label(task["task"], 44), fontsize="medium")
    axes.margins(x=0)
    axes.set(ylabel=FIGURES[task["leads"]], ylim=(-0.03, 1.03 if shows_wins else None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return lines
