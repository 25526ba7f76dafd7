"""Agents for coop-envs: baselines, search, training and evaluation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import coop_envs  # noqa: F401  (registers the ids)

if TYPE_CHECKING:
    from .evaluation.crossplay import crossplay
    from .evaluation.exam import exam
    from .evaluation.play import evaluate
    from .evaluation.strangers import strangers
    from .policies.language import from_text
    from .policies.search.solver import solve
    from .policies.specs import load
    from .training.trainer import train
    from .training.vec_env import sb3_vec_env

__all__ = [
    "crossplay",
    "evaluate",
    "exam",
    "from_text",
    "load",
    "sb3_vec_env",
    "solve",
    "strangers",
    "train",
]

_HOMES = {
    "crossplay": "evaluation.crossplay",
    "evaluate": "evaluation.play",
    "exam": "evaluation.exam",
    "from_text": "policies.language",
    "load": "policies.specs",
    "sb3_vec_env": "training.vec_env",
    "solve": "policies.search.solver",
    "strangers": "evaluation.strangers",
    "train": "training.trainer",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use: the command line starts quickly, and only training needs torch.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "sb3_vec_env":  # `train` asks for itself, as a user's learner needs no torch
        import_module(".console.extras", __name__).require("train")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
