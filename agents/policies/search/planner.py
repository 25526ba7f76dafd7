"""The `planner` agent: Monte Carlo rollouts from imagined states, for any game.

Every candidate is played out on the same imagined deals, and the worse half is dropped after each
round. In a rollout each seat follows the game's heuristic on its own view alone, so partners in
the search see only what they would at the table. A game without one is played out at random.

A rollout is worth its shaped return, plus 1 for a win. The last candidate must beat the heuristic's
own choice by 0.4 standard errors. In Frosty Parade a rollout stops after ten cards unless the end
is near, since the luck of later tiles would drown the differences between actions.

It draws no conclusions about hidden hands from what partners did, and takes `tiles=` as random. It
improves on the heuristic by one decision at a time, so more budget brings less and less.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from coop_envs.compiler.jit import Compiler
from coop_envs.core.game import PLAYING, WIN, Game
from coop_envs.core.records import Record, record
from coop_envs.core.rng import below, mix, nth_word
from coop_envs.core.task import Task
from coop_envs.engine.steps import steps_of
from coop_envs.engine.threads import in_shares

from ...console.values import count
from ...rooms import part_of
from ..agent import Agent, Query, forced_actions
from .recall import recalled

DEFAULT_BUDGET = 1500  # rollouts a decision
MAX_BUDGET = 10**7
DOUBT = 0.4  # standard errors by which a candidate must beat the heuristic's choice
_ROLLOUTS_A_CALL = 200_000  # Ctrl-C is heard between calls

# Sums of a candidate's gains over the heuristic's choice.
_CANDIDATE = record(("action", np.int64), ("gain", np.float64), ("squares", np.float64))
_WORLD, _ROLLOUT = 0, 1


@functools.cache
def _kernel(game: Game) -> Callable[..., None]:
    compiler = Compiler(f"{game.name}'s search", game.module, __name__)
    apply, observe, resample = game.apply, game.observe, game.resample
    progress, progress_reward = game.progress, game.progress_reward
    refresh_legal = steps_of(game).refresh_legal
    action_count, view_bytes = game.actions, game.layout.size
    heuristics = part_of(game, "heuristics")
    choose = None if heuristics is None else heuristics.choose

    @compiler.rule
    def by_heuristic(state: Record, options: Record, views: np.ndarray) -> int:
        raw = views.view(np.int8)
        for byte in range(view_bytes):
            raw[byte] = 0
        observe(state, options, int(state.actor), False, views[0])
        return choose(views[0], state.legal, options)  # type: ignore[misc]

    @compiler.rule
    def by_chance(state: Record, options: Record, views: np.ndarray) -> int:
        chosen, seen = 0, 0
        for action in range(action_count):
            if state.legal[action]:
                seen += 1
                chosen = action if below(state.deals, seen) == 0 else chosen
        return chosen

    @compiler.rule
    def never(start: Record, state: Record) -> bool:
        return False

    @compiler.rule
    def no_code(view: Record) -> bool:
        return False

    must_keep_to_code = getattr(heuristics, "must_keep_to_code", no_code)
    far_enough = getattr(heuristics, "far_enough", never)
    habit = by_chance if heuristics is None else by_heuristic

    @compiler.rule
    def play_out(states: np.ndarray, options: Record, views: np.ndarray, action: int) -> float:
        states[_ROLLOUT] = states[_WORLD]
        state = states[_ROLLOUT]
        while True:
            apply(state, options, action)
            if state.outcome != PLAYING or far_enough(states[_WORLD], state):
                shaped = progress(state, options) * progress_reward  # tells two losses apart
                return (1.0 if state.outcome == WIN else 0.0) + shaped
            refresh_legal(state, options)
            action = habit(state, options, views)

    @compiler.rule
    def best_first(candidates: np.ndarray, alive: int) -> None:
        """Sort all but the heuristic's choice, which stays in place 0."""
        spare = len(candidates) - 1
        for index in range(2, alive):
            while index > 1 and candidates[index].gain > candidates[index - 1].gain:
                candidates[spare] = candidates[index]
                candidates[index] = candidates[index - 1]
                candidates[index - 1] = candidates[spare]
                index -= 1

    @compiler.kernel
    def plan(
        roots: np.ndarray,
        masks: np.ndarray,
        seeds: np.ndarray,
        packed: np.ndarray,
        budget: int,
        states: np.ndarray,
        views: np.ndarray,
        candidates: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        options = packed[0]
        for row in range(len(roots)):
            key, worlds = mix(seeds[row]), 0
            roots[row].deals.rng = key
            usual, alive = habit(roots[row], options, views), 0
            for turn in range(action_count):
                action = (usual + turn) % action_count
                if masks[row, action] and roots[row].legal[action]:
                    entry = candidates[alive]
                    entry.action, entry.gain, entry.squares = action, 0.0, 0.0
                    alive += 1
            if alive < 2 or must_keep_to_code(views[0]):
                actions[row] = candidates[0].action if alive else -1
                continue
            rounds = max(1, int(np.ceil(np.log2(alive - 1))) + 1)
            for _ in range(rounds):
                for _ in range(max(1, budget // (rounds * alive))):
                    worlds += 1
                    states[_WORLD] = roots[row]
                    states[_WORLD].chance.rng = nth_word(key, np.uint64(worlds))
                    states[_WORLD].deals.rng = ~states[_WORLD].chance.rng
                    resample(states[_WORLD], options)
                    baseline = 0.0
                    for index in range(alive):
                        entry = candidates[index]
                        value = play_out(states, options, views, entry.action)
                        baseline = value if index == 0 else baseline
                        entry.gain += value - baseline
                        entry.squares += (value - baseline) ** 2
                best_first(candidates, alive)
                alive = 1 + alive // 2
            rival = candidates[1]
            better = rival.gain > DOUBT * np.sqrt(rival.squares)
            actions[row] = rival.action if better else candidates[0].action

    return plan


class Planner(Agent):
    name = "planner"

    def __init__(
        self, task: Task, seed: int = 0, threads: int = 1, budget: Any = DEFAULT_BUDGET
    ) -> None:
        super().__init__(task, seed, threads)
        self.budget = count("budget", budget, 1, MAX_BUDGET)
        self.add_to_digest(self.budget)

    def choose(self, query: Query) -> np.ndarray:
        game, packed = self.task.game, self.task.packed
        actions, open_rows = forced_actions(query.masks)
        roots = recalled(self.task, query.observations[open_rows])
        masks, seeds, chosen = query.masks[open_rows], query.seeds[open_rows], actions[open_rows]

        def share(begin: int, end: int) -> None:
            states, views = np.zeros(2, game.state), np.zeros(1, game.layout.dtype)
            scratch = (states, views, np.zeros(game.actions + 1, _CANDIDATE))
            stride = max(1, _ROLLOUTS_A_CALL // self.budget)
            for first in range(begin, end, stride):
                rows = slice(first, min(first + stride, end))
                given = roots[rows], masks[rows], seeds[rows], packed, self.budget
                _kernel(game)(*given, *scratch, chosen[rows])

        in_shares(share, len(roots), self.threads)
        actions[open_rows] = chosen
        return actions
