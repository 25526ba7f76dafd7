"""The pool of partners, made from its recipes. Finished runs in runs/partners/ are kept."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import coop_agents
from coop_agents.games.frosty_leader.codes import Habits, Written
from coop_agents.policies.network import load_policy
from coop_agents.store.run import Run
from coop_envs.apis.policy import Policy
from coop_envs.core.task import make_task
from coop_envs.games.frosty_leader.actions import ACTIONS
from coop_envs.games.frosty_parade.actions import DISCARD, KINDS, POSITION, USES_WILD

from ..shipping import save_actor

SHIPPED = Path(__file__).resolve().parents[2] / "agents/games/frosty_leader/partners"
RECIPES = tomllib.loads(Path(__file__).with_name("recipes.toml").read_text())
RUNS = Path("runs", "partners")

_CARD_PLAYS = np.arange(DISCARD)
_PLACE, _WILD = POSITION[_CARD_PLAYS], USES_WILD[_CARD_PLAYS] == 1
# The actions that each kind of bonus is paid for.
STEPS = {
    "wild": _CARD_PLAYS[_WILD],
    "wild_invite": np.intersect1d(_CARD_PLAYS[_WILD], KINDS["invite"]),
    "wild_answer": np.intersect1d(_CARD_PLAYS[_WILD], KINDS["answer"]),
    "move": np.array(KINDS["move"]),
    "invite": np.array(KINDS["invite"]),
    "front": _CARD_PLAYS[_PLACE < 3],
    "back": _CARD_PLAYS[_PLACE >= 3],
    "ends": _CARD_PLAYS[np.isin(_PLACE, (0, 5))],
}


def biased_by(bonus: Mapping[str, float]) -> Any:
    """A callback that adds to the rewards, which the learner stores only afterwards."""
    by_action = np.zeros(ACTIONS, np.float32)
    for kind, amount in bonus.items():
        by_action[STEPS[kind]] += amount

    def add_bonus(variables: dict[str, Any], _: dict[str, Any]) -> None:
        variables["rewards"] += by_action[variables["actions"]]

    return add_bonus


def trained(env_id: str, name: str) -> Run:
    recipe = RECIPES["learned"][name]
    usual = RECIPES["hyperparameters"][recipe["algo"]]
    return coop_agents.train(
        env_id,
        seed=recipe["seed"],
        out=RUNS / env_id / name,
        callback=biased_by(recipe["bonus"]) if "bonus" in recipe else None,
        algo=recipe["algo"],
        hyperparameters=usual | recipe.get("hyperparameters", {}),
        resume=True,
        progress=True,
    )


def candidates(env_id: str) -> dict[str, Policy]:
    """Every recipe's partner, by name, as it would ship."""
    task = make_task(env_id, {})
    written = RECIPES["written"][env_id]
    pool: dict[str, Policy] = {name: Written(task, Habits(**written[name])) for name in written}
    for name in RECIPES["learned"]:
        path = RUNS / env_id / f"{name}.safetensors"
        save_actor(trained(env_id, name), path, np.float16)
        pool[name] = load_policy(path, task, name, 0, False)
    return pool


def family_of(env_id: str, name: str) -> str:
    if name in RECIPES["learned"]:
        recipe = RECIPES["learned"][name]
        return "biased" if "bonus" in recipe else str(recipe["algo"])
    return Habits(**RECIPES["written"][env_id][name]).code


def best_response(env_id: str, name: str, partner: Policy) -> Run:
    """Trained with this one partner to find its reference, and used for nothing else."""
    recipe = RECIPES["best_response"]
    is_alike = RECIPES["learned"].get(name, {}).get("algo") == "mappo"
    changes = recipe["from_partner" if is_alike else "from_scratch"]
    return coop_agents.train(
        env_id,
        seed=recipe["seed"],
        out=RUNS / env_id / f"response-to-{name}",
        algo="mappo",
        hyperparameters=RECIPES["hyperparameters"]["mappo"] | changes,
        partners=[partner],
        init=trained(env_id, name).folder if is_alike else None,
        resume=True,
        progress=True,
    )
