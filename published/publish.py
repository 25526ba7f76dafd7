"""Write docs/results.md's tables and figure, and the README's rows, from stored results."""

from pathlib import Path
from typing import Any

from benchmarks.page import fill, plus_minus, table
from coop_agents.studies.report.curves import plot_curves

from . import archives
from .regret import MINIS, REGRETS

ROOT = Path(__file__).resolve().parents[1]
HEADLINES = {
    "FrostyParadeLeader-v0": "emergent communication, ad hoc teamwork",
    "FrostyParadeSilent-v0": "signalling by actions alone",
    "FrostyParadeHidden-v0": "hidden hands",
    "FrostyParadeExpert-v0": "distance from a known optimum",
    "FrostyParade-v0": "sample efficiency",
    "FairyGarden-v0": "heavy luck",
}
# The teams' names in the studies, and in the tables.
_IN_README = {"scripted": "`scripted`", "default": "`coop train`", "pretrained": "`pretrained`"}
_COLUMNS = {"random": "`random`", **_IN_README, "planner": "`planner`"}
_FIRST_VERSION = "pretrained@version=1"
_LEARNERS = ("ppo", "mappo", "rmappo", "dqn")
_QUESTIONS = {"a central critic": ("mappo", "ppo"), "memory": ("rmappo", "mappo")}

Task = dict[str, Any]  # of a report


def blocks() -> dict[Path, dict[str, str]]:
    """The text of each marked block, by page."""
    tasks = archives.tasks("results", "defaults")
    headlines = (_headline(tasks[env_id]) for env_id in HEADLINES)
    replaced = [task for task in tasks.values() if _FIRST_VERSION in _teams(task)]
    return {
        ROOT / "README.md": {"results": table(("id", "to study", *_IN_README.values()), headlines)},
        ROOT / "docs" / "results.md": {
            "overview": table(("task", *_COLUMNS.values(), "optimum"), map(_row, tasks.values())),
            "versions": f"`{_FIRST_VERSION}` wins {', '.join(map(_first_version, replaced))}.",
            "learners": _learners(archives.tasks("learners")),
            "regret": table(("id", "`scripted`", "`planner`", "`pretrained`"), map(_regret, MINIS)),
        },
    }


def _teams(task: Task) -> dict[str, Any]:
    return {team["name"]: team for team in task["teams"]}


def _win_rate(task: Task, team: str) -> str:
    return plus_minus(_teams(task)[team]["mean"])


def _headline(task: Task) -> tuple[str, ...]:
    means = (f"{_teams(task)[team]['mean']['value']:.2f}" for team in _IN_README)
    return f"`{task['task']}`", HEADLINES[task["task"]], *means


def _row(task: Task) -> tuple[str, ...]:
    optimum = "" if task["optimum"] is None else f"{task['optimum']:.3f}"
    return task["task"], *(_win_rate(task, team) for team in _COLUMNS), optimum


def _first_version(task: Task) -> str:
    return f"{_win_rate(task, _FIRST_VERSION)} on {task['task']}"


def _learners(tasks: dict[str, Task]) -> str:
    rows = [
        (f"`{algo}`", *(_win_rate(task, algo) for task in tasks.values())) for algo in _LEARNERS
    ]
    for what, (algo, other) in _QUESTIONS.items():
        gains = (plus_minus(_gain(task, algo, other), sign="+") for task in tasks.values())
        rows.append((f"gain from {what}", *gains))
    return table(("win rate", *tasks), rows)


def _gain(task: Task, name: str, other: str) -> dict[str, Any]:
    """A report has each pair of settings once, in either order."""
    (row,) = (row for row in task["comparisons"] if {row["team"], row["other"]} == {name, other})
    sign, figure = 1 if row["team"] == name else -1, row["difference"]
    return {"value": sign * figure["value"], "ci95": sorted(sign * end for end in figure["ci95"])}


def _regret(env_id: str) -> tuple[str, ...]:
    results = archives.measured("results", REGRETS)[env_id]["results"]
    return env_id, *(
        plus_minus({"value": r["regret"], "ci95": r["regret_ci95"]}, 4) for r in results
    )


def main() -> None:
    for page, texts in blocks().items():
        fill(page, texts)
    drawn = [
        task | {"teams": [_teams(task)[name] for name in _IN_README]}
        for task in archives.tasks("results", "defaults").values()
    ]
    plot_curves(drawn, drawn, path=ROOT / "docs" / "images" / "curves.png")


if __name__ == "__main__":
    main()
