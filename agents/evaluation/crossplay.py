"""Every pairing of some agents: do those that never met still cooperate?"""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.core.task import make_task
from coop_envs.guards.files import require_new, write_json
from coop_envs.guards.memory import require_memory

from ..console.progress import progress_bar
from .comparison import header
from .play import play_games, seat_team
from .statistics import gap_interval, share_interval

MAX_AGENTS = 100


def cross_play(
    env_id: str,
    specs: Sequence[str],
    games: int,
    seed: int,
    split: str,
    options: Mapping[str, Any],
    threads: int = 1,
    out: Path | None = None,
) -> dict[str, Any]:
    """Cell [i][j] has agent i in one seat and j in the others, averaged over i's seat.

    Every seating plays the same deals, so intervals count a deal once, with its mean result.
    """
    if not 2 <= len(specs) <= MAX_AGENTS:
        raise ValueError(f"cross-play takes from 2 to {MAX_AGENTS} agents, not {len(specs)}")
    task, count = make_task(env_id, options), len(specs)
    agents = [seat_team([spec], task, seed, threads)[0] for spec in specs]
    head = header(env_id, task, games, seed, split)
    require_memory(games * (count**2 + 64), f"games={games:,}")
    if out is not None:
        require_new(out).mkdir(parents=True, exist_ok=True)
    seats = range(task.players)
    cells: dict[tuple[int, ...], list[tuple[int, int]]] = {}
    for one, other in itertools.product(range(count), repeat=2):
        for own_seat in seats:
            seating = tuple(one if seat == own_seat else other for seat in seats)
            cells.setdefault(seating, []).append((one, other))
    wins = np.zeros((count, count, games), np.int8)
    with progress_bar("seatings", len(cells)) as bar:
        for done, (seating, counted_in) in enumerate(cells.items(), 1):
            players = [agents[index] for index in seating]
            won = play_games(env_id, task, players, games, seed, split).rows["won"]
            for cell in counted_in:
                wins[cell] += won
            bar(done)
    alone = np.trace(wins, dtype=np.int64)
    own = alone / (count * task.players)
    mixed = (wins.sum((0, 1)) - alone) / (count * (count - 1) * task.players)
    table = head | {
        "agents": list(specs),
        "win_rates": (wins.mean(2) / task.players).tolist(),
        "ci95": [[share_interval(cell / task.players) for cell in row] for row in wins],
        "self_play": float(own.mean()),
        "self_play_ci95": share_interval(own),
        "cross_play": float(mixed.mean()),
        "cross_play_ci95": share_interval(mixed),
        "gap": float((own - mixed).mean()),
        "gap_ci95": gap_interval(own - mixed),
    }
    if out is not None:
        plot_heat_map(out / "crossplay.png", table)
        write_json(out / "crossplay.json", table)
    return table


def plot_heat_map(path: Path, table: Mapping[str, Any]) -> None:
    from ..console.figures import label, new_figure, save_figure

    rates, names = np.array(table["win_rates"]), [label(name, 28) for name in table["agents"]]
    side = min(3.2 + 0.5 * len(names), 30)
    figure, axes = new_figure(side + 1.4, side)
    image = axes.imshow(rates, cmap="viridis")
    for (row, column), rate in np.ndenumerate(rates if len(names) <= 30 else rates[:0]):
        colour = "black" if image.norm(rate) > 0.6 else "white"
        axes.text(column, row, f"{rate:.2f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right")
    axes.set_yticks(range(len(names)), names)
    title = f"self-play {table['self_play']:.3f}, cross-play {table['cross_play']:.3f}"
    axes.set(title=f"{table['id']}\n{title}", ylabel="in one seat", xlabel="in the others")
    figure.colorbar(image, label="win rate", shrink=0.8)
    save_figure(figure, path)
