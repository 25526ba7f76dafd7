"""Train the benchmark's self-play teams: `python -m published.partners.teams`.

Each recipe without a memory gives two held-out teams and two practice teams, which differ only in
their seeds. A team that ships is never replaced.
"""

import sys

import numpy as np

import coop_agents

from ..shipping import save_actor
from .pool import RECIPES, RUNS, SHIPPED, biased_by

ID = "FrostyParadeLeader-v0"
FIRST_SEEDS = {"practice": 9000, "held-out": 9500}
TEAMS_A_RECIPE = 2


def train_set(name: str) -> None:
    recipes = RECIPES["learned"] | RECIPES["further_teams"]
    names = [each for each, recipe in recipes.items() if recipe["algo"] != "rmappo"]
    folder = SHIPPED / ID / f"{name}-teams"
    folder.mkdir(exist_ok=True)
    for number, recipe_name in enumerate(names * TEAMS_A_RECIPE):
        file, recipe = folder / f"{number:02}-{recipe_name}.safetensors", recipes[recipe_name]
        if file.exists():
            continue
        layers = "layers" if recipe["algo"] == "dqn" else "actor_layers"
        usual = RECIPES["hyperparameters"][recipe["algo"]] | {layers: [80, 48]}
        run = coop_agents.train(
            ID,
            seed=FIRST_SEEDS[name] + number,
            out=RUNS / folder.name / file.stem,
            callback=biased_by(recipe["bonus"]) if "bonus" in recipe else None,
            algo=recipe["algo"],
            hyperparameters=usual | recipe.get("hyperparameters", {}),
            validation_games=500,
            resume=True,
        )
        save_actor(run, file, np.float16)
        print(f"{file.stem}: {run.about['result']['mean_score']:.2f} tiles", flush=True)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or FIRST_SEEDS:
        train_set(chosen)
