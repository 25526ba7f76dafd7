"""`make leaderboard`: make the project's own entries that are missing, and check every entry."""

import sys
from pathlib import Path

import numpy as np

import coop_agents
from benchmarks.page import fill
from coop_agents.evaluation.benchmark import ID, MATCHES, TRACKS, Track
from coop_agents.evaluation.checking import check
from coop_agents.evaluation.teams import seat_team
from coop_agents.games.frosty_leader.tracks import REFERENCE
from coop_envs.core.task import make_task

from . import entry
from .listener.measure import CONTROLS, SEEDS
from .listener.train import STEPS

LIBRARY = "models of the practice partners, and of rule-based codes of five practice families"
SHIPPED = {
    "random": ("random", "none", "none"),
    "scripted": ("scripted", "none", "none"),
    "pretrained": ("pretrained@version=2", "itself", "see its recipe in published/pretrained.toml"),
    "adaptive": ("adaptive@version=2", LIBRARY, "no training by play"),
    "adaptive-1": ("adaptive@version=1", "the practice partners and others", "14M steps"),
}
LISTENERS = {"listener": SEEDS} | {f"listener-{name}": seeds for name, seeds in CONTROLS.items()}
CO_PLAYERS = "scripted, and self-play checkpoints"
WAYS = {
    "self-play": ("mappo", "itself"),
    "other-play": ("mappo", "itself, under shuffle_words"),
    "co-play": ("mappo", CO_PLAYERS),
    "co-play-with-memory": ("rmappo", CO_PLAYERS),
}
STUDY, RUNS = Path(__file__).with_name("strangers-leader.toml"), Path("runs", "strangers-leader")


def make_reference() -> None:
    """Remove the file to have it made again. It must come out the same."""
    task = make_task(ID, {})
    informed = seat_team("informed", task)[0]
    tracks = [[Track.named(task, name, MATCHES, twin) for name in TRACKS] for twin in (True, False)]
    scores = [[one.play(task, informed, None) for one in own] for own in tracks]
    np.save(REFERENCE, np.array(scores, np.int8))


def main() -> None:
    if not REFERENCE.exists():
        make_reference()
    for name, (spec, partners, budget) in SHIPPED.items():
        if not (entry.ENTRIES / name).exists():
            entry.add(name, [spec], partners, budget)
    for name, seeds in LISTENERS.items():
        if not (entry.ENTRIES / name).exists():
            partners, about = "the practice teams and codes", f"{seeds[0]} to n={len(seeds) - 1}"
            entry.add(name, seeds, partners, f"{STEPS} steps", about)
    for name, (algo, partners) in WAYS.items():
        if not (entry.ENTRIES / name).exists():
            coop_agents.sweep(STUDY, out=RUNS, workers=1)
            seeds = sorted(map(str, (RUNS / ID / name).glob("seed*")))
            entry.add(name, seeds, partners, "2M steps", f"{algo}, from published/{STUDY.name}")
    for folder in sorted(entry.ENTRIES.iterdir()):
        check(folder)
        print(f"{folder.name} follows from its recording", file=sys.stderr)
    fill(entry.PAGE, entry.blocks())


if __name__ == "__main__":
    main()
