"""Measure what is missing of the strangers' figures, and write their tables and pictures."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import coop_agents
from benchmarks.page import DOCS, estimate, fill, plus_minus, table
from coop_agents.evaluation.crossplay import plot_heat_map
from coop_agents.policies.shipped import INDEX, folder_of, read_sets
from coop_envs.guards.files import write_json

from .. import archives

IDS = {"Leader": "FrostyParadeLeader-v0", "Silent": "FrostyParadeSilent-v0"}
STUDIES = {env_id: f"strangers-{name.lower()}" for name, env_id in IDS.items()}
MATRIX_GAMES = 500


def measure(env_id: str, folder: Path) -> None:
    if not (path := folder / "matrix.json").exists():
        partners = read_sets(folder_of(env_id) / INDEX).stranger
        specs = {f"{n}: {partner.name}": f"stranger@n={n}" for n, partner in enumerate(partners)}
        write_json(path, coop_agents.crossplay(env_id, specs, MATRIX_GAMES))


def measured(env_id: str, name: str) -> Any:
    return archives.measured(STUDIES[env_id], f"{name}.json")


def blocks() -> dict[Path, dict[str, str]]:
    """The text of each marked block, by page."""
    tasks = archives.tasks(*STUDIES.values())
    mixing = ("strangers on", "with itself", "with another", "mean reference")
    ways = ("id", "way", "self-play", "cross-play", "strangers")
    partners = {"mixing": table(mixing, (_mixing(*entry) for entry in IDS.items()))}
    rows = (row for name in IDS for row in _ways(name, tasks[IDS[name]]))
    return {DOCS / "benchmark.md": partners, DOCS / "leaderboard.md": {"ways": table(ways, rows)}}


def _mixing(name: str, env_id: str) -> tuple[str, ...]:
    matrix, partners = measured(env_id, "matrix"), read_sets(folder_of(env_id) / INDEX).stranger
    cells = (_figure(matrix, key) for key in ("self_play_score", "cross_play_score"))
    return name, *cells, f"{np.mean([partner.reference for partner in partners]):.2f}"


def _ways(name: str, task: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    for team in task["teams"]:
        alone, met = (plus_minus(each["mean_score"], 2) for each in (team, team["strangers"]))
        yield name, team["name"], alone, estimate(team["cross_play"]["mean_score"], 2), met


def _figure(figures: dict[str, Any], key: str) -> str:
    return plus_minus({"value": figures[key], "ci95": figures[f"{key}_ci95"]}, 2)


def main() -> None:
    images = DOCS / "images"
    for name, env_id in IDS.items():
        with archives.opened(STUDIES[env_id]) as folder:
            measure(env_id, folder)
        path = images / f"partners-{name.lower()}.png"
        plot_heat_map(measured(env_id, "matrix"), scores=True, path=path)
    for page, texts in blocks().items():
        fill(page, texts)


if __name__ == "__main__":
    main()
