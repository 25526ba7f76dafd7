"""The learned baseline: `rmappo`, trained in matches.

Its partners are a new population and the practice partners. Their words are numbered anew in each
match, so it can gain from words only by working them out.
"""

from coop_agents import train
from coop_agents.store.run import Run

from . import LEADER, MATCH, RUNS

POPULATION, BASELINE = RUNS / "population", RUNS / "learned"
MEMBERS, MEMBER_STEPS, STEPS = 8, "2M", "12M"
HYPERPARAMETERS = {
    "memory_size": 64,
    "recalls_action": True,  # a leader must know which word it said
    "n_envs": 1000,
    "n_steps": 32,  # how far back a gradient reaches
    "learning_rate": 0.015,
    "ent_coef": 0.06,  # it has no code of its own to find
}


def trained() -> Run:
    """It goes on where it was stopped."""
    members = {"members": MEMBERS}
    train(LEADER, MEMBER_STEPS, out=POPULATION, hyperparameters=members, resume=True, progress=True)
    return train(
        LEADER,
        STEPS,
        out=BASELINE,
        algo="rmappo",
        hyperparameters=HYPERPARAMETERS,
        partners=[f"{POPULATION}@member=all@words=shuffled", "practice@n=all@words=shuffled"],
        match=MATCH,
        resume=True,
        progress=True,
    )
