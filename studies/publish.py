"""Write the tables and figures of docs/results.md, and the README's rows, from stored results."""

from pathlib import Path
from typing import Any

from benchmarks.page import fill, table
from coop_agents.evaluation.crossplay import plot_heat_map
from coop_agents.report.collect import collect
from coop_agents.report.plots import plot_curves
from coop_agents.report.summary import summarise
from coop_agents.report.tables import make_tables, markdown
from coop_envs.guards.files import read_json

from .regret import MINIS, REGRETS
from .strangers import FIGURES, IDS, RESULTS

ROOT = Path(__file__).resolve().parents[1]
_HEADLINE_TEAMS = ("random", "scripted", "PPO", "planner", "pretrained")


def _estimate(value: float, interval: list[float], digits: int = 3) -> str:
    return f"{value:.{digits}f} [{interval[0]:.{digits}f}, {interval[1]:.{digits}f}]"


def blocks(
    summary: dict[str, Any], strangers: dict[str, Any], regrets: dict[str, Any]
) -> dict[Path, dict[str, str]]:
    """The text of each marked block, by page."""
    seeds, headline = [], []
    for task in summary["tasks"]:
        teams = {team["name"]: team for team in task["teams"]}
        rates = " ".join(f"{rate:.3f}" for rate in teams["PPO"]["win_rates"])
        iqm = _estimate(*teams["PPO"]["iqm"].values())
        seeds.append((task["task"], f"{teams['PPO']['steps']:,}", rates, iqm))
        if "players" not in task["task"]:
            means = (f"{teams[name]['mean']['value']:.3f}" for name in _HEADLINE_TEAMS)
            optimum = "" if task["optimum"] is None else f"{task['optimum']:.3f}"
            headline.append((f"`{task['task']}`", *means, optimum))
    keys = ("self_play", "cross_play", "gap")
    gaps = [
        (env_id, *(_estimate(teams[key], teams[f"{key}_ci95"]) for key in keys))
        for env_id in IDS
        for teams in [strangers[env_id]["teams"]]
    ]
    held_out = [
        (env_id, how, *(_estimate(r["win_rate"], r["ci95"]) for r in beside.values()))
        for env_id in IDS
        for how, beside in strangers[env_id]["held_out"].items()
    ]
    below = [
        (
            env_id,
            *(_estimate(r["regret"], r["regret_ci95"], 4) for r in regrets[env_id]["results"][:-1]),
            _estimate(best["win_rate"], best["ci95"]),
        )
        for env_id in MINIS
        for best in regrets[env_id]["results"][-1:]
    ]
    return {
        ROOT / "README.md": {"results": table(("id", *_HEADLINE_TEAMS, "optimum"), headline)},
        ROOT / "docs" / "results.md": {
            "overview": markdown(make_tables(summary)["overview"]).strip(),
            "seeds": table(("task", "steps", "seeds 0 to 4", "interquartile mean"), seeds),
            "regret": table(("id", "scripted", "planner", "pretrained", "`optimal` wins"), below),
            "gaps": table(("id", "self-play", "cross-play", "gap"), gaps),
            "held out": table(
                ("id", "trained by", "with held-out teams", "with scripted"), held_out
            ),
        },
    }


def stored() -> tuple[dict[str, Any], ...]:
    return summarise(collect([RESULTS])), read_json(FIGURES), read_json(REGRETS)


def main() -> None:
    summary, strangers, regrets = stored()
    for page, texts in blocks(summary, strangers, regrets).items():
        fill(page, texts)
    images = ROOT / "docs" / "images"
    plot_curves(images / "curves.png", summary["tasks"], summary["tasks"])
    for env_id in IDS:
        plot_heat_map(images / f"crossplay-{env_id}.png", strangers[env_id]["with_scripted"])


if __name__ == "__main__":
    main()
