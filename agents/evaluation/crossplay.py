"""The protocol of `coop crossplay`: do agents that never met still cooperate?"""

import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.core.task import make_task
from coop_envs.guards.checks import Refusal, WrongType, flag, is_sequence, shown
from coop_envs.guards.files import output_folder

from ..console.figures import label, new_figure, save_figure
from ..console.page import Part, Picture
from ..console.tables import Number, Table
from ..deals import checked_deals
from . import protocol
from .alignment import aligned
from .result import notes
from .statistics import Estimate, paired_difference, score_difference
from .teams import lone_players, origins_of

FILE = "crossplay.json"
MAX_AGENTS = 100
_MATRICES = {
    "win_rates": "win_rate",
    "ci95": "ci95",
    "mean_scores": "mean_score",
    "mean_scores_ci95": "mean_score_ci95",
}


def crossplay(
    id: str,
    agents: Sequence[Any] | Mapping[str, Any],
    games: int | str = 2000,
    seed: int = 0,
    split: str = "test",
    *,
    align_words: bool = False,
    threads: int = 1,
    out: str | Path | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Play every pairing of some agents, and return what `coop crossplay --json` prints.

    Cell [i][j] has agent i in one seat and j in the others, averaged over i's seat. Every seating
    plays the same deals, so intervals count a deal once, with its mean result.

    Args:
        id: An id from `coop list`.
        agents: Two or more specs, runs, policies or models; or a mapping from names to them.
        games: How many deals each seating plays, such as 500 or "10k".
        seed: Picks the deals, and the agents' own chance.
        split: The stream of deals: "test", "validation" or "training".
        align_words: First rename each pair's words so that they agree best. That plays up to 400
            training deals for each word of an agent, and 1,600 for a pair. `renamings[i][j]` then
            has what agent j calls each of agent i's words, counted from 1.
        threads: For the built-in agents. They do not change a result.
        out: A new folder for the JSON and the heat maps.
        **options: Options of the env.
    """
    if not is_sequence(agents) and not isinstance(agents, Mapping):
        raise WrongType(f"agents must be a list of two or more, not {shown(agents)}")
    task, deals = make_task(id, options), checked_deals(games, seed, split)
    players = lone_players(agents, task, seed, threads, "enters cross-play")
    if not 2 <= len(players) <= MAX_AGENTS:
        raise Refusal(f"cross-play takes from 2 to {MAX_AGENTS} agents, not {len(players)}")
    lineups = protocol.in_each_seat(task, players, players)
    protocol.require_room_to_play(len(lineups), deals, 1)
    folder = output_folder(out)
    figures = protocol.header(task) | deals._asdict() | {"agents": [one.name for one in players]}
    if flag("align_words", align_words):
        lineups, renamings = aligned(task, players, lineups, deals)
        figures |= renamings
    result = protocol.play_lineups(task, lineups, deals)
    ceiling, places = result.ceiling, range(len(players))
    cells = {pair: one.means(ceiling) for pair, one in result.by(lambda label: label[:2]).items()}
    for name, key in _MATRICES.items():
        figures[name] = [[cells[one, other][key] for other in places] for one in places]
    own, mixed = result.by(lambda label: label.agent != label.partner).values()
    for name, games_of_kind in (("self_play", own), ("cross_play", mixed)):
        win_rate, ci95, score, score_ci95 = games_of_kind.means(ceiling).values()
        figures |= Estimate(win_rate, ci95).named(name)
        figures |= Estimate(score, score_ci95).named(f"{name}_score")
    figures |= paired_difference(own.won, mixed.won).named("gap")
    figures |= score_difference(own.scores, mixed.scores, ceiling, len(players)).named("gap_score")
    figures |= notes(origins_of(players), result.counts)
    protocol.save(folder, FILE, figures, parts(figures))
    return figures


def parts(figures: Mapping[str, Any]) -> Iterator[Part]:
    agents, rates, scores = figures["agents"], figures["win_rates"], figures["mean_scores"]
    yield Table(
        f"{protocol.task_in_words(figures)}: win rate (mean score) on {figures['games']:,} "
        f"{figures['split']} deals in each seating, seed {figures['seed']}{_renamed(figures)}",
        ["one seat \\ the others", *(str(number + 1) for number in range(len(agents)))],
        [
            [f"{row + 1} {agent}", *map("{:.3f} ({:.2f})".format, rates[row], scores[row])]
            for row, agent in enumerate(agents)
        ],
        "matrix",
    )
    yield Table(
        f"Each agent with itself, and with the others{_renamed(figures)}",
        ["", "win rate [95% interval]", "mean score [95% interval]"],
        [
            [key.replace("_", "-"), Number.of(figures, key), Number.of(figures, f"{key}_score")]
            for key in ("self_play", "cross_play", "gap")
        ],
        "gap",
    )
    yield from protocol.remarks([figures])
    yield Picture("crossplay.png", "Win rates", functools.partial(plot_heat_map, figures, False))
    yield Picture("crossplay-scores.png", "Scores", functools.partial(plot_heat_map, figures, True))


def _renamed(figures: Mapping[str, Any]) -> str:
    return ", with each pair's words renamed" if figures.get("align_words") else ""


def plot_heat_map(figures: Mapping[str, Any], scores: bool, *, path: Path) -> None:
    values = np.array(figures["mean_scores" if scores else "win_rates"])
    names = [label(name, 28) for name in figures["agents"]]
    side = min(3.2 + 0.5 * len(names), 30)
    figure, axes = new_figure(side + 1.4, side)
    image = axes.imshow(values, cmap="viridis")
    if len(names) <= 30:  # more would not be legible
        for (row, column), value in np.ndenumerate(values):
            colour = "black" if image.norm(value) > 0.6 else "white"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right")
    axes.set_yticks(range(len(names)), names)
    suffix = "_score" if scores else ""
    own, mixed = figures[f"self_play{suffix}"], figures[f"cross_play{suffix}"]
    title = f"{figures['id']}{_renamed(figures)}\nself-play {own:.3f}, cross-play {mixed:.3f}"
    axes.set(title=title, ylabel="in one seat", xlabel="in the others")
    figure.colorbar(image, label="mean score" if scores else "win rate", shrink=0.8)
    save_figure(figure, path)
