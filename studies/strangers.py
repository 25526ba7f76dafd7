"""Do teams that never met cooperate, and does training among partners help?

Needs the runs of results.toml with their weights, and writes results/strangers.json.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

import coop_agents
from coop_agents.evaluation.crossplay import cross_play
from coop_envs.guards.files import write_json

RESULTS = Path(os.path.relpath(Path(__file__).parent / "results"))
FIGURES = RESULTS / "strangers.json"
IDS = ("FrostyParadeHidden-v0", "FrostyParadeExpert-v0")
GAMES = 10_000
IN_POOL, HELD_OUT = (0, 1, 2), (3, 4)
POOL_STEPS = ("500k", "1500k", "4M")  # weak, fair and fully trained partners
POOL_TRAINED_SEEDS = (10, 11, 12)


def self_trained(env_id: str, seed: int) -> str:
    """The study's run, or the same one trained again where only its figures were kept."""
    folder = RESULTS / env_id / "PPO" / f"seed{seed}"
    if not (folder / "policy.safetensors").exists():
        folder = Path("runs", "strangers", env_id, f"self{seed}")
        coop_agents.train(env_id, seed=seed, out=folder, resume=True, progress=True)
    return str(folder)


def with_partners(env_id: str, agents: list[str], partners: list[str]) -> dict[str, Any]:
    """Each agent's win rate beside these partners in either seat, and a t interval over agents."""

    def rate(agent: str) -> float:
        teams = [team for other in partners for team in ([agent, other], [other, agent])]
        return float(np.mean([coop_agents.evaluate(env_id, t, GAMES).win_rate for t in teams]))

    rates = [rate(agent) for agent in agents]
    over_seeds = stats.sem(rates) * stats.t.ppf(0.975, len(rates) - 1)
    mean = float(np.mean(rates))
    # All agents play the same deals, whose luck the spread over seeds does not show.
    error = float(np.hypot(over_seeds, 1.96 * np.sqrt(mean * (1 - mean) / GAMES)))
    return {"win_rates": rates, "win_rate": mean, "ci95": [mean - error, mean + error]}


def study(env_id: str) -> dict[str, Any]:
    teams = [self_trained(env_id, seed) for seed in (*IN_POOL, *HELD_OUT)]
    names = [f"seed {seed}" for seed in range(len(teams))]
    pool = [f"{teams[seed]}@step={steps}" for seed in IN_POOL for steps in POOL_STEPS]
    trained = {"self-play": [teams[seed] for seed in IN_POOL], "pool": []}
    for seed in POOL_TRAINED_SEEDS:
        out = Path("runs", "strangers", env_id, f"pool{seed}")
        coop_agents.train(env_id, seed=seed, out=out, partners=pool, resume=True, progress=True)
        trained["pool"].append(str(out))
    held_out = {"teams": [teams[seed] for seed in HELD_OUT], "scripted": ["scripted"]}
    return {
        "teams": cross_play(env_id, teams, GAMES, 0, "test", {}) | {"agents": names},
        "with_scripted": cross_play(env_id, [*teams, "scripted"], GAMES, 0, "test", {})
        | {"agents": [*names, "scripted"]},
        "held_out": {
            how: {who: with_partners(env_id, agents, others) for who, others in held_out.items()}
            for how, agents in trained.items()
        },
    }


if __name__ == "__main__":
    if not FIGURES.exists():
        write_json(FIGURES, {"format": 1} | {env_id: study(env_id) for env_id in IDS})
