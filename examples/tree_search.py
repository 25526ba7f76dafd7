"""A tree search that does not see the future. Usage: python examples/tree_search.py [GAMES]

This is information-set Monte Carlo tree search: a node is a sequence of actions, and each
simulation plays on a copy of the game whose unseen cards are dealt afresh.
"""

import copy
import math
import random
import sys
from collections import defaultdict
from typing import Any

import gymnasium as gym

import coop_envs  # noqa: F401  (registers the ids)

SIMULATIONS = 60


class Node:
    def __init__(self) -> None:
        self.children: defaultdict[int, Node] = defaultdict(Node)
        self.visits, self.total = 0, 0.0

    def promise(self, parent_visits: int) -> float:
        if self.visits == 0:
            return math.inf
        return self.total / self.visits + math.sqrt(math.log(parent_visits) / self.visits)


def legal_actions(game: Any) -> list[int]:
    return game.action_masks().nonzero()[0].tolist()


def simulate(game: Any, node: Node, rng: random.Random) -> float:
    """Follow the tree as far as it has grown, then play at random. Returns what was earned."""
    legal, visits = legal_actions(game), node.visits
    if visits:
        action = max(legal, key=lambda action: node.children[action].promise(visits))
    else:
        action = rng.choice(legal)
    _, reward, terminated, _, _ = game.step(action)
    child = node.children[action] if visits else Node()  # the tree grows by one node a simulation
    earned = reward + (0.0 if terminated else simulate(game, child, rng))
    child.visits += terminated  # otherwise `simulate` has counted the visit
    child.total += earned
    node.visits += 1
    return earned


def search(game: Any, rng: random.Random) -> int:
    legal, root = legal_actions(game), Node()
    for _ in range(SIMULATIONS if len(legal) > 1 else 0):
        imagined = copy.deepcopy(game)  # it would go on just as the real game will...
        imagined.resample(rng.getrandbits(63))  # ...so shuffle all that the actor cannot see
        simulate(imagined, root, rng)
    return max(legal, key=lambda action: root.children[action].visits)


def main(games: int = 100) -> None:
    game, rng = gym.make("FairyGardenMini-v0").unwrapped, random.Random(0)
    agents = {
        "random play": lambda: rng.choice(legal_actions(game)),
        "search": lambda: search(game, rng),
    }
    for name, choose in agents.items():
        wins = 0
        for seed in range(games):  # the same deals for both
            game.reset(seed=seed)
            terminated = False
            while not terminated:
                _, _, terminated, _, info = game.step(choose())
            wins += info["is_success"]
        print(f"{name}: win rate {wins / games:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
