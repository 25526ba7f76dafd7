"""Agents for coop-envs: baselines, search, training and evaluation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import coop_envs  # noqa: F401  (registers the ids)

if TYPE_CHECKING:
    from .evaluation.play import evaluate
    from .learned.training import train
    from .learned.vec_env import sb3_vec_env
    from .search.solver import solve
    from .specs import load

__all__ = ["evaluate", "load", "sb3_vec_env", "solve", "train"]

_HOMES = {
    "evaluate": "evaluation.play",
    "load": "specs",
    "sb3_vec_env": "learned.vec_env",
    "solve": "search.solver",
    "train": "learned.training",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use: the command line starts quickly, and only training needs torch.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _HOMES[name].startswith("learned."):
        import_module(".extras", __name__).require("train")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
