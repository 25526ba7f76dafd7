"""Fitting `lookahead`'s network for two-player Frosty Parade to the exact values of afterstates."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from coop_agents.console.progress import progress_bar
from coop_agents.games.frosty_parade.afterstates import MAX_SIZE, describe, size
from coop_agents.learners.algorithms.td import Corrections
from coop_agents.learners.core.muon import Muon
from coop_agents.learners.core.weights import Weights
from coop_agents.policies.afterstates.greedy import Greedy
from coop_agents.policies.network import save_policy
from coop_agents.store import tensors
from coop_envs.compiler.jit import Compiler
from coop_envs.core.task import Task, make_task
from coop_envs.games.frosty_parade.orders import number_of
from coop_envs.games.frosty_parade.state import DISCARDED, MOVED_FORWARD, SWAPPED, WILD

from .solver.numbering import Box
from .solver.questions import AFTERSTATE, FIRST_DECK, NO_DECK

WIDTHS = [192, 96, 48]
UPDATES, POSITIONS_AN_UPDATE = 5000, 500
LEARNING_RATE, WEIGHT_DECAY = 6e-3, 0.02
NEAR_BEST = 0.7  # logits; of the turns that are worse than that, few are kept
KEPT_ANYWAY = 0.1
# Play depends on the differences between one position's turns, so errors in those count more.
DIFFERENCES_WEIGHT = 40.0


@Compiler("the lessons' features", describe.__module__, __name__).kernel
def _describe_all(
    states: np.ndarray, packed: np.ndarray, features: np.ndarray, guesses: np.ndarray
) -> None:
    for row in range(len(states)):
        guesses[row] = describe(states[row], packed[0], features[row])


class Features:
    """From the solver's afterstates to the network's inputs."""

    def __init__(self, task: Task) -> None:
        options: Any = task.game_options
        self._task, self._box = task, Box(options.kids, options.copies, options.wilds)
        self.disorders = np.array([number_of(list(order)) for order in self._box.orders.rows])

    def __call__(self, afterstates: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        task, box = self._task, self._box
        states = np.zeros(len(afterstates), task.game.state)
        states["score"] = task.options["goal"] - afterstates["tiles_to_go"]
        states["disorder"] = self.disorders[afterstates["order"]]
        states["parade"][:, :WILD] = box.orders.rows[afterstates["order"]]
        states["parade"][:, WILD] = WILD
        for seat, name in enumerate(("mover", "other")):
            states["hands"][:, seat, : WILD + 1] = box.hands.rows[afterstates[name]]
            states["hand_sizes"][:, seat] = box.hands.rows.sum(1)[afterstates[name]]
        counts, in_first = box.decks.rows[afterstates["deck"]], afterstates["stage"] == FIRST_DECK
        for name, cards in (
            ("first_deck", counts * in_first[:, None]),
            ("second_deck", np.where(in_first[:, None], box.full_deck, counts)),
        ):
            states[name]["counts"][:, : WILD + 1], states[name]["height"] = cards, cards.sum(1)
        mover, other = states["hand_sizes"][:, :2].T
        kinds = np.select([mover == 0, other == 2], [DISCARDED, SWAPPED], MOVED_FORWARD)
        states["turn_kind"][:, 0], states["turn_helper"][:, 0] = kinds, 1
        features = np.zeros((len(states), MAX_SIZE), np.float32)
        guesses = np.zeros(len(states), np.float32)
        _describe_all(states, task.packed, features, guesses)
        return torch.from_numpy(features[:, : size(task.game_options)]), torch.from_numpy(guesses)


def _worth_learning(
    afterstates: np.ndarray, positions: np.ndarray, values: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The rows of turns near their position's best, and a few others, sorted by position."""
    logits = np.log((values + 0.01) / (1.01 - values))
    best = np.full(positions.max() + 1, -np.inf, np.float32)
    np.maximum.at(best, positions, logits)
    is_kept = logits > best[positions] - NEAR_BEST
    # Where the game is as good as decided, every turn is near the best, and none teaches much.
    is_kept &= abs(best[positions]) < 4
    is_kept |= rng.random(len(values), np.float32) < KEPT_ANYWAY
    is_kept &= (afterstates["order"] > 0) | (afterstates["tiles_to_go"] > 1)  # the game goes on
    # With no card to draw the values are jagged, and their errors would drown all others.
    is_kept &= (afterstates["stage"] != NO_DECK) | (positions % 4 == 0)
    rows = np.flatnonzero(is_kept)
    return rows[np.argsort(positions[rows], kind="stable")]


def fit_exact(lessons: Path, out: Path) -> None:
    torch.set_num_threads(1)
    task, rng = make_task("FrostyParadeExpert-v0", {}), np.random.default_rng(0)
    arrays, _ = tensors.load(lessons)
    afterstates, values = arrays["afterstates"].view(AFTERSTATE), arrays["values"]
    kept = _worth_learning(afterstates, arrays["positions"], values, rng)
    afterstates, values = afterstates[kept], values[kept]
    _, starts, counts = np.unique(arrays["positions"][kept], return_index=True, return_counts=True)
    del arrays
    features_of, weights = Features(task), Weights(members=1, seed=0, device="cpu", bfloat16=False)
    corrections = Corrections(weights, size(task.game_options), WIDTHS)
    optimizer = Muon(weights.stacks.values(), LEARNING_RATE, WEIGHT_DECAY)
    with progress_bar("fitting exact values", UPDATES) as show:
        for update in range(UPDATES):
            drawn = rng.integers(len(starts), size=POSITIONS_AN_UPDATE)
            sizes = counts[drawn]
            groups = np.repeat(np.arange(len(drawn)), sizes)
            rows = (starts[drawn] + sizes - sizes.cumsum())[groups] + np.arange(len(groups))
            features, guesses = features_of(afterstates[rows])
            logits, targets = guesses + corrections(features), torch.from_numpy(values[rows])
            loss = _loss(logits, targets, torch.from_numpy(groups), torch.from_numpy(sizes))
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / UPDATES)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            show(update + 1, f"loss {loss.item():.6f}")
    save_policy(out, Greedy(task, weights.of_member()), UPDATES)


def _loss(
    logits: torch.Tensor, targets: torch.Tensor, groups: torch.Tensor, sizes: torch.Tensor
) -> torch.Tensor:
    """The divergence from the exact values, and the spread of the errors within each position."""
    cross_entropy = torch.nn.functional.binary_cross_entropy_with_logits
    divergence = cross_entropy(logits, targets) - cross_entropy(targets.logit(1e-6), targets)
    errors = logits.sigmoid() - targets
    means = torch.zeros(len(sizes)).index_add(0, groups, errors) / sizes
    return divergence + DIFFERENCES_WEIGHT * (errors - means[groups]).square().mean()
