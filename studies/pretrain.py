"""Train the recipes named, or all, and put their policies into agents/pretrained/.

Finished runs in runs/pretrained/ are kept, and an interrupted one goes on.
"""

import sys
import tomllib
from pathlib import Path

import coop_agents
from coop_agents.learned import tensors
from coop_agents.learned.run import Run

ROOT = Path(__file__).resolve().parents[1]
SHIPPED = ROOT / "agents" / "pretrained"
BOOK = tomllib.loads((SHIPPED / "recipes.toml").read_text())


def trained(name: str) -> Run:
    recipe = BOOK["recipes"][name]
    return coop_agents.train(
        recipe["id"],
        recipe["steps"],
        seed=0,
        out=Path("runs", "pretrained", name),
        hyperparameters=BOOK["hyperparameters"][recipe["like"]] | recipe.get("hyperparameters", {}),
        init=trained(recipe["init"]).folder if "init" in recipe else None,
        resume=True,
        progress=True,
        **recipe.get("options", {}),
    )


def main() -> None:
    for name in sys.argv[1:] or BOOK["recipes"]:
        run = trained(name)
        print(f"{name}: {run.win_rate:.4f} on validation deals", flush=True)
        weights, header = tensors.load(run.policy_file())
        if name.startswith(header["game"]):
            actor = {key: array for key, array in weights.items() if key.startswith("actor.")}
            tensors.save(SHIPPED / f"{name}.safetensors", actor, header)


if __name__ == "__main__":
    main()
