"""The names that a release had, and where they are now: old imports and pickles keep working."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

# Modules, with all that is inside them; then single classes and functions.
MOVED = {
    "coop_agents.agent": "coop_agents.policies.agent",
    "coop_agents.extras": "coop_agents.console.extras",
    "coop_agents.figures": "coop_agents.console.figures",
    "coop_agents.learned": "coop_agents.training",
    "coop_agents.learned.checkpoint": "coop_agents.training.checkpoint",
    "coop_agents.learned.curve_plot": "coop_agents.training.curve_plot",
    "coop_agents.learned.folder": "coop_agents.runs.folder",
    "coop_agents.learned.hyperparameters": "coop_agents.training.hyperparameters",
    "coop_agents.learned.model": "coop_agents.training.ppo.model",
    "coop_agents.learned.muon": "coop_agents.training.muon",
    "coop_agents.learned.network": "coop_agents.policies.network",
    "coop_agents.learned.plan": "coop_agents.training.plan",
    "coop_agents.learned.recorder": "coop_agents.training.recorder",
    "coop_agents.learned.run": "coop_agents.runs.run",
    "coop_agents.learned.tensors": "coop_agents.runs.tensors",
    "coop_agents.learned.training": "coop_agents.training.trainer",
    "coop_agents.learned.vec_env": "coop_agents.training.vec_env",
    "coop_agents.masked": "coop_agents.policies.masked",
    "coop_agents.names": "coop_agents.policies.names",
    "coop_agents.pretrained": "coop_agents.policies.pretrained",
    "coop_agents.progress": "coop_agents.console.progress",
    "coop_agents.scripted": "coop_agents.policies.scripted",
    "coop_agents.search": "coop_agents.policies.search",
    "coop_agents.search.imagine": "coop_agents.policies.search.recall",
    "coop_agents.specs": "coop_agents.policies.specs",
    "coop_agents.streams": "coop_agents.evaluation.deals",
    "coop_agents.sweep.layout": "coop_agents.runs.study_folder",
    "coop_agents.sweep.tables": "coop_agents.sweep.study_file",
    "coop_agents.terminal_game": "coop_agents.play.terminal",
    "coop_agents.values": "coop_agents.console.values",
    "coop_envs.actions": "coop_envs.engine.actions",
    "coop_envs.aec": "coop_envs.apis.aec",
    "coop_envs.batch": "coop_envs.engine.batch",
    "coop_envs.canvas": "coop_envs.games.canvas",
    "coop_envs.chance": "coop_envs.core.chance",
    "coop_envs.checks": "coop_envs.guards.checks",
    "coop_envs.env": "coop_envs.apis.env",
    "coop_envs.files": "coop_envs.guards.files",
    "coop_envs.game": "coop_envs.core.game",
    "coop_envs.games.fairy_garden.render": "coop_envs.games.fairy_garden.text",
    "coop_envs.games.frosty_parade.render": "coop_envs.games.frosty_parade.text",
    "coop_envs.jit": "coop_envs.compiler.jit",
    "coop_envs.kernels": "coop_envs.engine.kernels",
    "coop_envs.memory": "coop_envs.guards.memory",
    "coop_envs.native": "coop_envs.compiler.native",
    "coop_envs.partners": "coop_envs.apis.partners",
    "coop_envs.policy": "coop_envs.apis.policy",
    "coop_envs.positions": "coop_envs.engine.positions",
    "coop_envs.records": "coop_envs.core.records",
    "coop_envs.rng": "coop_envs.core.rng",
    "coop_envs.rows": "coop_envs.compiler.rows",
    "coop_envs.seat": "coop_envs.apis.seat",
    "coop_envs.seat_vector": "coop_envs.apis.seat_vector",
    "coop_envs.seats": "coop_envs.core.seating",
    "coop_envs.task": "coop_envs.core.task",
    "coop_envs.threads": "coop_envs.engine.threads",
    "coop_envs.vector": "coop_envs.apis.vector",
    "coop_agents.learned.hyperparameters:Hyperparameters": (
        "coop_agents.training.ppo.hyperparameters:Hyperparameters"
    ),
    "coop_agents.learned.recorder:CURVE_GAMES": "coop_agents.training.validation:CURVE_GAMES",
    "coop_agents.learned.recorder:validate": "coop_agents.training.validation:validate",
    "coop_envs.checks:typed_table": "coop_envs.guards.checks:typed_mapping",
    "coop_envs.partners:Tables": "coop_envs.apis.partners:Seating",
    "coop_envs.vector:final_info": "coop_envs.apis.infos:final_info",
}
# In pickled seat envs.
RENAMED_ATTRIBUTES = {"_game": "_single", "_tables": "seating", "_terminated": "_over"}


def install() -> None:
    sys.meta_path.append(_OldModules())


def with_new_names(attributes: dict[str, Any]) -> dict[str, Any]:
    return {RENAMED_ATTRIBUTES.get(name, name): value for name, value in attributes.items()}


def _new_module(old: str) -> str | None:
    if old in MOVED:
        return MOVED[old]
    parent, _, name = old.rpartition(".")
    return f"{MOVED[parent]}.{name}" if parent in MOVED else None


class _OldModules(MetaPathFinder, Loader):
    """Makes an empty module under an old name, which looks each attribute up in its new home."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        home = _new_module(name)
        found = None if home is None else find_spec(home)
        if found is None:
            return None
        return ModuleSpec(name, self, is_package=found.submodule_search_locations is not None)

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__

        def look_up(name: str) -> Any:
            home, _, new = MOVED.get(f"{old}:{name}", f"{_new_module(old)}:{name}").partition(":")
            if name.startswith("__") or f"{old}.{name}" in MOVED:
                raise AttributeError(f"module {old!r} has no attribute {name!r}")
            return getattr(import_module(home), new)

        vars(module)["__getattr__"] = look_up
