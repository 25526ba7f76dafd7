"""`adaptive`, with `pretrained` as its partner."""

import time

import coop_agents

from .timing import LEADER

MATCHES, ROUNDS = 100, 5  # in each seat, so 1,000 games


def speed() -> float:
    """Seconds of one core for 1,000 games, the partner's and the env's included."""
    agent = coop_agents.load("adaptive", LEADER)
    coop_agents.evaluate(LEADER, agent, 1, split="validation")  # compiles
    started = time.process_time()
    for team in ([agent, "pretrained"], ["pretrained", agent]):
        coop_agents.evaluate(LEADER, team, MATCHES, split="validation", match=ROUNDS)
    return time.process_time() - started
