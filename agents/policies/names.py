"""The built-in agents by name, for help and messages. Importing this loads none of them."""

from typing import NamedTuple


class About(NamedTuple):
    summary: str
    settings: tuple[str, ...] = ()


AGENTS = {
    "random": About("uniform over the legal actions"),
    "blind": About("a fixed preference among kinds of action, from the mask alone"),
    "scripted": About("a short heuristic for each game"),
    "planner": About("Monte Carlo rollouts over imagined deals", ("budget",)),
    "lookahead": About("a value network with search, for open hands", ("run", "step", "margin")),
    "optimal": About("exact expectimax, for small open-handed games", ("max_positions",)),
    "pretrained": About("a learned team that ships with the package", ("sample", "version")),
    "adaptive": About("the shipped policy that does best with strangers"),
    "stranger": About("a held-out partner of `coop strangers`", ("n",)),
    "practice": About("a partner like the strangers, to train and tune with", ("n",)),
}
