"""Matplotlib figures, drawn without pyplot so that no display or global state is involved."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.guards.files import atomic

from .tables import Number

Series = Sequence[tuple[str, Sequence[Number | None]]]  # each with its name

_MARKERS = "os^Dv"


def new_figure(width: float, height: float, columns: int = 1) -> tuple[Any, Any]:
    """A figure and its axes. Matplotlib takes a second to import, so that waits until now."""
    from matplotlib.figure import Figure

    figure = Figure((width, height), dpi=120, layout="constrained")
    axes = figure.subplots(1, columns)
    for each in figure.axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def save_figure(figure: Any, path: Path) -> None:
    with atomic(path) as draft:
        figure.savefig(draft)


def label(name: str, longest: int = 40) -> str:
    """A user's name for something, kept short and never read as a formula.

    A character that the font lacks is written as its escape, since empty boxes all look alike.
    """
    from matplotlib.font_manager import FontProperties, findfont, get_font

    glyphs = get_font(findfont(FontProperties())).get_charmap()
    name = "".join(char if ord(char) in glyphs else ascii(char)[1:-1] for char in name)
    short = name if len(name) <= longest else "…" + name[1 - longest :]
    short = f" {short}" if short.startswith("_") else short  # which a legend would leave out
    return short.replace("$", r"\$")


def plot_points(
    title: str,
    axis: str,
    rows: Sequence[str],
    series: Series,
    references: Sequence[float] = (),
    optimum: float | None = None,
    *,
    path: Path,
) -> None:
    """A point with its interval for each series in each row, before a bar for its reference."""
    figure, axes = new_figure(8, 1.8 + len(rows) * (0.26 + 0.06 * len(series)))
    nudges = np.linspace(-0.45, 0.45, len(series) + 2)[1:-1]
    for (name, numbers), nudge, marker in zip(series, nudges, cycle(_MARKERS), strict=False):
        places, values, ends = _arrays(numbers)
        style = {"fmt": marker, "markersize": 5, "capsize": 2, "label": name and label(name)}
        axes.errorbar(values, places + nudge, xerr=abs(ends - values), **style)
    if references:
        axes.barh(range(len(rows)), references, 0.8, color="#e4e4e4", label="reference")
    if optimum is not None:
        axes.axvline(optimum, color="grey", linestyle=":", label="optimum")
    axes.set_yticks(range(len(rows)), [label(row) for row in rows])
    axes.set(title=title, xlabel=f"{axis}, with its 95% interval", ylim=(len(rows) - 0.4, -0.6))
    axes.grid(axis="x", alpha=0.3)
    _save_with_legend(figure, path)


def plot_rounds(title: str, series: Series, reference: float | None = None, *, path: Path) -> None:
    """The mean score in each game of a match, in a band for its interval."""
    figure, axes = new_figure(8, 4.2 + 0.12 * len(series))
    _draw_rounds(axes, title, series, [] if reference is None else [reference])
    axes.set_ylabel("mean score, with its 95% interval")
    _save_with_legend(figure, path)


def plot_panels(
    title: str, panels: Mapping[str, tuple[Series, Sequence[float]]], top: float, *, path: Path
) -> None:
    """`plot_rounds` for several groups side by side, each with a reference for each game."""
    lines = max(len(series) for series, _ in panels.values())
    figure, _ = new_figure(11, 3.9 + 0.08 * lines, len(panels))
    row = figure.axes  # a list, also of one
    for axes, (name, (series, references)) in zip(row, panels.items(), strict=True):
        _draw_rounds(axes, name, series, references)
        axes.set_ylim(0, top)
        axes.label_outer()
    row[0].set_ylabel("mean score, with its 95% interval")
    figure.suptitle(title)
    _save_with_legend(figure, path)


def _draw_rounds(axes: Any, title: str, series: Series, references: Sequence[float]) -> None:
    for (name, numbers), marker in zip(series, cycle(_MARKERS), strict=False):
        places, values, ends = _arrays(numbers)
        axes.plot(places + 1, values, marker=marker, markersize=4, label=label(name, 56))
        axes.fill_between(places + 1, *ends, alpha=0.2, linewidth=0)
    if references:
        games = np.arange(1, len(series[0][1]) + 1)
        axes.plot(games, np.resize(references, len(games)), ":", color="grey", label="reference")
    axes.set(title=title, xlabel="game of the match", ylim=(0, None))
    axes.xaxis.get_major_locator().set_params(integer=True, nbins=min(len(series[0][1]), 10))
    axes.grid(axis="y", alpha=0.3)


def _arrays(numbers: Sequence[Number | None]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The places of those that are there, their values, and the two ends of their intervals."""
    found = {place: number for place, number in enumerate(numbers) if number}
    ends = [number.ci95 or [number.value] * 2 for number in found.values()]
    return np.array(list(found)), np.array([n.value for n in found.values()]), np.array(ends).T


def _save_with_legend(figure: Any, path: Path) -> None:
    handles, names = figure.axes[0].get_legend_handles_labels()
    if names:
        across = 100 // (max(map(len, names)) + 10)
        figure.legend(handles, names, loc="outside lower center", ncols=across, frameon=False)
    save_figure(figure, path)
