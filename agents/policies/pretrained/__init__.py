"""The learned policies that ship with the package. `recipes.toml` says how each was made."""

from pathlib import Path
from typing import Any

from coop_envs.core.task import Task

from ..network import Network, load_policy, load_weights

FOLDER = Path(__file__).parent


def pretrained_file(task: Task) -> Path:
    """The policy trained on these options, or else on the nearest ones."""

    def distance(path: Path) -> tuple[int, int]:
        changes = load_weights(path, task, path.name)[1]
        # A policy that never saw these seats or these hands plays far worse than any other.
        return sum(c.startswith(("players=", "hidden_hands=")) for c in changes), len(changes)

    files = sorted(FOLDER.glob(f"{task.game.name}*.safetensors"))
    if not files:
        raise ValueError(f"no pretrained policy ships for {task.game.name}")
    return min(files, key=distance)


def load_pretrained(task: Task, seed: int = 0, threads: int = 1, sample: Any = False) -> Network:
    path = pretrained_file(task)
    return load_policy(path, task, f"pretrained ({path.stem})", seed, sample)
