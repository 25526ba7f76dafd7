"""Make the sets of the ids named, or of all, in agents/games/frosty_leader/partners/.

A set that is there is never replaced, since published figures depend on it.
"""

import shutil
import sys
from typing import Any

import numpy as np

import coop_agents
from coop_agents.evaluation.strangers import GAMES
from coop_agents.policies.shipped import FORMAT, INDEX
from coop_envs.apis.policy import Policy
from coop_envs.guards.files import write_json

from .choice import chosen_sets
from .pool import RECIPES, RUNS, SHIPPED, best_response, candidates, family_of

VERSION = 1


def described(env_id: str, name: str, partner: Policy, is_held_out: bool) -> dict[str, Any]:
    """Its entry in the index, with its scores on the deals that its set is played on."""
    split = "test" if is_held_out else "validation"
    own = coop_agents.evaluate(env_id, partner, GAMES, split=split)
    entry: dict[str, Any] = {"name": name}
    if name in RECIPES["learned"]:
        entry["kind"] = "biased" if family_of(env_id, name) == "biased" else "self-play"
    else:
        entry |= {"kind": "written", "habits": RECIPES["written"][env_id][name]}
    entry |= {"own_score": own.mean_score, "own_win_rate": own.win_rate}
    if is_held_out:
        response = best_response(env_id, name, partner)
        teams = ([response, partner], [partner, response])
        scores = [coop_agents.evaluate(env_id, team, GAMES).mean_score for team in teams]
        entry["best_response_score"] = round(float(np.mean(scores)), 4)
    return entry


def make(env_id: str) -> None:
    folder = SHIPPED / env_id
    if (folder / INDEX).exists():
        print(f"{folder} has its sets; to make them again, remove its {INDEX}")
        return
    pool = candidates(env_id)
    sets = chosen_sets(env_id, pool)
    index: dict[str, Any] = {"format": FORMAT, "id": env_id, "version": VERSION}
    folder.mkdir(exist_ok=True)
    for spec, names in sets.items():
        index[spec] = [described(env_id, name, pool[name], spec == "stranger") for name in names]
        for name in RECIPES["learned"].keys() & names:
            shutil.copy(RUNS / env_id / f"{name}.safetensors", folder)
    write_json(folder / INDEX, index)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or RECIPES["places"]:
        make(chosen)
