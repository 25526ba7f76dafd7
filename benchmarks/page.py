"""The tables and the chart of docs/performance.md, from the measured figures."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .timing import GAMES
from .waits import DEFAULT_RUN

DOCS = Path(__file__).resolve().parents[1] / "docs"

_RATIOS = {
    "batch": ("`gym.make_vec`", "Pgx's Kuhn poker"),
    "choices": ("without forced steps", "Kuhn poker"),
    "small": ("64 games", "Kuhn poker"),
    "single": ("`gym.make`", "CartPole"),
    "AEC": ("`aec_env`", "PettingZoo's Hanabi"),
    "threads": ("`threads=2`", "one thread"),
    "SB3": ("`sb3_vec_env`", "`gym.make_vec`"),
    "functional with observations": ("`functional`", "`gym.make_vec`"),
    "JAX": ("`jax_env`", "`gym.make_vec`"),
    "TorchRL": ("`torchrl_env`", "`PettingZooWrapper`"),
    "scripted": ("evaluating `scripted`", "`gym.make_vec`"),
    "train": ("`coop train`", "stock MaskablePPO"),
}
_LONGEST_WAITS = 8
_CHARTED = {
    "Frosty batch": "Frosty Parade, gym.make_vec",
    "Fairy batch": "Fairy Garden, gym.make_vec",
    "Leader batch": "Follow the Leader, gym.make_vec",
    "Frosty single": "Frosty Parade, gym.make",
    "Fairy single": "Fairy Garden, gym.make",
    "Frosty AEC": "Frosty Parade, aec_env",
    "Fairy AEC": "Fairy Garden, aec_env",
}


def blocks(figures: Mapping[str, Any]) -> dict[Path, dict[str, str]]:
    """The text of each marked block, by page."""
    performance = {
        "hardware": f"Measured on {figures['hardware']}.",
        "ratios": _ratios(figures),
        "race": _race(figures["race"]),
        "waits": _waits(figures["waits"]),
        "profile": _profile(figures["profile"]),
        "members": _members(figures["members"]),
        "partners": _partners(figures["partners"]),
        "other": "\n".join(f"- {line}" for line in _other(figures)),
    }
    return {
        DOCS / "performance.md": performance,
        DOCS / "experiments.md": {"moves": _moves(figures["experiment"])},
        DOCS.parent / "README.md": {"speed": _headline(figures)},
    }


def update(figures: Mapping[str, Any]) -> str:
    """Rewrite the pages and the chart. Returns the blocks of docs/performance.md."""
    for page, texts in blocks(figures).items():
        fill(page, texts)
    _chart(figures["one_core"]["rates"])
    return "\n\n".join(blocks(figures)[DOCS / "performance.md"].values())


def fill(path: Path, blocks: Mapping[str, str]) -> None:
    """Put each text between `<!-- name -->` and `<!-- end -->`."""
    text = path.read_text()
    for name, block in blocks.items():
        marked = re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        if marked is None:
            raise ValueError(f"{path} has no block called {name}")
        text = f"{text[: marked.start(1)]}{block}\n{text[marked.end(1) :]}"
    path.write_text(text)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *others = (f"| {' | '.join(row)} |" for row in (header, *rows))
    return "\n".join([first, f"|{'---|' * len(header)}", *others])


def estimate(figure: Mapping[str, Any], digits: int = 3, sign: str = "") -> str:
    """A report's `{"value", "ci95"}`."""
    value, low, high = (f"{x:{sign}.{digits}f}" for x in (figure["value"], *figure["ci95"]))
    return f"{value} [{low}, {high}]"


def plus_minus(figure: Mapping[str, Any], digits: int = 3, sign: str = "") -> str:
    """The same, with the longer side of its interval."""
    reach = max(abs(end - figure["value"]) for end in figure["ci95"])
    return f"{figure['value']:{sign}.{digits}f}±{reach:.{digits}f}"


def _number(value: float) -> str:
    for unit, suffix in ((1e6, "M"), (1e3, "k")):
        if value >= unit:
            return f"{value / unit:.3g}{suffix}"
    return f"{value:.0f}" if value >= 10 else f"{value:.2f}"


def _spread(figure: Mapping[str, float] | None, unit: str = "") -> str:
    if figure is None:
        return ""
    median, low, high = (_number(figure[key]) for key in ("median", "low", "high"))
    return f"**{median}{unit}** ({low}–{high})"


def _ratios(figures: Mapping[str, Any]) -> str:
    ratios: dict[str, Any] = {}
    for part in ("one_core", "around_the_kernel", "stacks", "two_threads", "training"):
        ratios |= figures[part]["ratios"]
    rows = (
        (*names, *(_spread(ratios.get(f"{game} {key}"), "×") for game in GAMES))
        for key, names in _RATIOS.items()
    )
    return table(("speed of", "over", *GAMES), rows)


def _shown(rates: Mapping[str, Any]) -> list[str]:
    names = [name for name in rates if name in _CHARTED or not name.startswith(tuple(GAMES))]
    return sorted(names, key=lambda name: -rates[name]["median"])


def _compared(figure: Mapping[str, Any]) -> tuple[str, str]:
    return _number(figure["ours"]["median"]), _spread(figure["ratio"], "×")


def _race(measured: Mapping[str, Any]) -> str:
    scores, rows = measured["scores"], []
    for name, figure in measured["rates"].items():
        is_ours, learning = name != "PufferLib", ["", ""]
        if own := scores.get(name):
            gain = f" (**{scores['PufferLib']['seconds'] / own['seconds']:.1f}×**)" * is_ours
            learning = [f"{own['seconds']:.1f}{gain}", _spread(own["tiles"])]
        rate, over = _compared(figure)
        rows.append((f"`{name}`" if is_ours else name, rate, over * is_ours, *learning))
    header = f"seconds to {measured['tiles']} tiles", "tiles at the end"
    return table(("trainer", "steps/s", "over PufferLib", *header), rows)


def _waits(measured: Mapping[str, Any]) -> str:
    rows = []
    for command, sizes in sorted(measured.items(), key=lambda row: -_large(row[1])["seconds"]):
        typed = f"`{command} {'/'.join(Path(size).name for size in sizes)}`"
        seconds = "/".join(f"{wait['seconds']:.0f}" for wait in sizes.values())
        rows.append((typed, seconds, f"{_large(sizes)['peak'] / 2**20:.0f}"))
    return table(("`coop`", "seconds", "MiB"), rows[:_LONGEST_WAITS])


def _large(sizes: Mapping[str, Any]) -> Any:
    return [*sizes.values()][-1]


def _profile(measured: Mapping[str, float]) -> str:
    total = sum(measured.values())
    shares = "; ".join(f"{part} {ms / total:.0%}" for part, ms in measured.items())
    return f"One update of `mappo` on Leader takes {total:.0f} ms for 4,000 steps: {shares}."


def _members(measured: Mapping[str, Any]) -> str:
    gains = (f"{_spread(one['ratio'], '×')} with {int(n):,} games" for n, one in measured.items())
    return f"Over separate runs, 32 members gain {', and '.join(gains)} each."


def _partners(measured: Mapping[str, Any]) -> str:
    rows = ([name, _spread(figure)] for name, figure in measured["seats"].items())
    pools = ", ".join(
        f"{figure['median']:.1f}× for {kind}" for kind, figure in measured["pools"].items()
    )
    shares = dict(measured["profile"])
    milliseconds = shares.pop("milliseconds")
    parts = "; ".join(f"{part} {share:.0%}" for part, share in shares.items())
    return (
        f"{table(['', 'steps/s'], rows)}\n\n"
        f"A step of 1,000 games takes {milliseconds:.1f} ms: {parts}. "
        f"With 1,000 partners it costs, over 12: {pools}. "
        f"`load_matches` reads {_number(measured['loading'])} steps a second."
    )


def _other(figures: Mapping[str, Any]) -> Iterator[str]:
    playing = {name: 1000 / r["median"] for name, r in figures["afterstates"]["rates"].items()}
    yield (
        f"1,000 games take `adaptive` {figures['adaptive']:.1f} s on Leader. "
        f"On Expert they take `lookahead` {playing['lookahead']:.0f} s, and `planner` "
        f"{playing['planner']:.0f} s."
    )
    solved = figures["search"]["solver"].values()
    yield (
        f"Solving a Mini id takes up to {max(s['seconds'] for s in solved):.0f} s and "
        f"{max(s['peak'] for s in solved) / 2**20:.0f} MiB."
    )
    sizes = figures["sizes"]
    held = " and ".join(f"{sizes[game]:,.0f}" for game in GAMES)
    first, *_, last = sizes["long_run"].values()
    yield (
        f"In a batch, a game of Frosty and Fairy takes {held} bytes. Over 100M steps, a process "
        f"grows by {(last - first) / 2**20:.1f} MiB."
    )
    games, peak = [*sizes["evaluation"].items()][-1]
    yield f"Evaluating {_number(int(games))} games takes {peak['peak'] / 2**20:.0f} MiB."
    sweep = figures["sweep"]
    yield f"Two workers finish a sweep {sweep['one'] / sweep['two']:.1f} times as fast as one."
    start = _spread(figures["start_up"]["ratios"]["Frosty start"], "×")
    first_use = " and ".join(f"{s:.0f}" for s in figures["start_up"]["first use"].values())
    yield (
        f"The first use of Frosty and Fairy on a machine takes {first_use} s. Once compiled, a "
        f"first step takes {start} the time of importing Gymnasium and Numba."
    )


def _moves(measured: Mapping[str, Any]) -> str:
    return (
        "Of {participants} programs, {participants_with_wrong_steps} had a step lost or doubled, "
        "in {moves:,} moves. Outside the outage, the median move took {median_ms:.0f} ms, and the "
        "99th percentile {p99_ms:.0f} ms."
    ).format(**measured)


def _headline(figures: Mapping[str, Any]) -> str:
    stepping = _number(figures["one_core"]["rates"]["Leader batch"]["median"])
    training = _large(figures["waits"][DEFAULT_RUN])["seconds"]
    return (
        f"On one core, Follow the Leader runs at {stepping} steps a second, and a default run "
        f"trains in {training:.0f} seconds."
    )


def _chart(rates: Mapping[str, Any]) -> None:
    from coop_agents.console.figures import new_figure, save_figure

    names = _shown(rates)[::-1]
    figure, axes = new_figure(7.5, 4.4)
    for row, name in enumerate(names):
        median, low, high = (rates[name][key] for key in ("median", "low", "high"))
        style = (
            {"color": "C0", "marker": "o"} if name in _CHARTED else {"color": "grey", "marker": "s"}
        )
        axes.errorbar(median, row, xerr=[[median - low], [high - median]], capsize=3, **style)
        axes.annotate(_number(median), (high, row), (6, 0), textcoords="offset points", va="center")
    axes.set_yticks(range(len(names)), [_CHARTED.get(name, name) for name in names])
    axes.set(xscale="log", xlabel="steps a second on one core (median and range)")
    axes.margins(x=0.12)
    axes.grid(axis="x", alpha=0.3)
    save_figure(figure, DOCS / "images" / "speed.png")
