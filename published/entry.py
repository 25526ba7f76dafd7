"""`make entry`: play the benchmark, keep its recording in published/entries/, and list it."""

import argparse
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import coop_agents
from benchmarks.page import DOCS, fill, table
from coop_agents.console.tables import Table, markdown
from coop_agents.evaluation.benchmark import FILE, TRACKS
from coop_envs.guards.checks import Refusal
from coop_envs.guards.files import read_json, write_json

ENTRIES = Path(__file__).with_name("entries")
ABOUT = "entry.json"
PAGE = DOCS / "leaderboard.md"


def add(name: str, agents: Sequence[Any], partners: str, budget: str, about: str = "") -> None:
    """`agents` are the seeds of one method. A folder is there only once it is whole."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,49}", name):
        raise Refusal(
            f"an entry's name has up to 50 small letters, digits, dots and -, not {name!r}"
        )
    if (ENTRIES / name).exists():
        raise Refusal(f"{ENTRIES / name} exists; choose another name, or remove it")
    draft = Path("runs", "entries", name)
    shutil.rmtree(draft, ignore_errors=True)
    coop_agents.benchmark({name: list(agents)}, record=True, out=draft)
    (draft / "benchmark.png").unlink()
    agent = about or ", ".join(map(str, agents))
    write_json(draft / ABOUT, {"agent": agent, "partners": partners, "budget": budget})
    ENTRIES.mkdir(exist_ok=True)
    shutil.move(draft, ENTRIES / name)


def result_of(name: str) -> dict[str, Any]:
    figures = read_json(ENTRIES / name / FILE)
    if figures["practice"] or figures["partial"] or len(figures["results"]) != 1:
        raise Refusal(f"{ENTRIES / name} must hold one entry's whole result, on the real tracks")
    (result,) = figures["results"]
    if any(agent.get("questions_partner") for agent in result["played"]):
        raise Refusal(f"{name} questioned its partner's policy, which only the reference may do")
    return dict(result)


def blocks() -> dict[str, str]:
    """The tables of the leaderboard's page. A contributor's words stay text."""
    names = [folder.name for folder in ENTRIES.iterdir() if folder.is_dir()]
    results = dict(sorted(((n, result_of(n)) for n in names), key=lambda e: -e[1]["mean_score"]))
    best = next(iter(results.values()))
    rows = [["*reference*", *(f"{one['reference']:.2f}" for one in (best, *best["tracks"]))]]
    rows += [[name, *map(_cell, (one, *one["tracks"]))] for name, one in results.items()]
    keys = ("agent", "partners", "budget")
    about = [
        [name, len(result["seeds"]), *(str(read_json(ENTRIES / name / ABOUT)[key]) for key in keys)]
        for name, result in results.items()
    ]
    header = ["entry", "seeds", "agent", "trained with", "budget"]
    return {
        "scores": table(["entry", "overall", *TRACKS], rows),
        "entries": markdown(Table("", header, about)).rstrip(),
    }


def _cell(figures: dict[str, Any]) -> str:
    mean = figures["mean_score"]
    return f"{mean:.2f}±{max(abs(end - mean) for end in figures['mean_score_ci95']):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser("make entry ARGS=", description=__doc__)
    parser.add_argument("name", help="of the entry and its folder")
    parser.add_argument("agents", nargs="+", metavar="SPEC", help="one for each seed")
    parser.add_argument("--partners", required=True, help="those that it was trained with")
    parser.add_argument("--budget", required=True, help="its steps and time, for one seed")
    parser.add_argument("--about", default="", help="what it is, and where to find it")
    try:
        add(**vars(arguments := parser.parse_args()))
        fill(PAGE, blocks())
    except Refusal as refusal:
        parser.error(str(refusal))
    score = _cell(result_of(arguments.name))
    print(f"{arguments.name} scores {score}. Commit {ENTRIES / arguments.name} and {PAGE}")


if __name__ == "__main__":
    main()
