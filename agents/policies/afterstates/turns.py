"""Valuing the turns that a position allows, by their afterstates or a turn further on.

Turns are played by the game's own rules with chance scripted, so no pile's order is ever read.
"""

import functools
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from coop_envs.compiler.jit import Compiler, rule
from coop_envs.core.chance import first_script, next_script
from coop_envs.core.game import PLAYING, WIN, Game
from coop_envs.core.records import Record, record
from coop_envs.core.task import Task
from coop_envs.engine.steps import steps_of

from ..layers import RELU, PackedNetwork, run_network, workspace
from . import afterstates_of

MAX_STEPS = 16  # in one turn
MAX_OUTCOMES = 64  # of the draws after a turn; with more, the search takes the network's word
TOO_MANY = -1.0  # in place of a mean over those
UNVALUED, CERTAIN = -np.inf, 1000.0  # logits

# The best turn that starts with some action.
TURN = record(("logit", np.float64), ("steps", np.int64), ("actions", np.int64, MAX_STEPS))
CHOICE = record(
    ("action", np.int64),  # given: one to play if it is sensible, or -1 for the best
    ("value", np.float32),  # of the best turn
    ("is_afterstate", np.bool_),  # whether the action ends its turn, with the outcome still open
    ("guess", np.float32),  # the logit that the network corrects
    ("mean_ahead", np.float32),  # of the next turn's value, over the draws; or TOO_MANY
)
_ROOT, _NEXT = 0, 1  # the turn to choose, and the one after it


class Workspace(NamedTuple):
    """One thread's working memory."""

    states: np.ndarray  # [_ROOT or _NEXT, step]
    turns: np.ndarray  # [_ROOT or _NEXT, first action]
    features: np.ndarray
    layers: np.ndarray
    active: np.ndarray


def new_workspace(task: Task, network: PackedNetwork) -> Workspace:
    game, widest = task.game, int(network.widths.max())
    return Workspace(
        states=np.zeros((2, MAX_STEPS + 1), game.state),
        turns=np.zeros((2, game.actions), TURN),
        features=np.zeros(afterstates_of(game).MAX_SIZE, np.float32),
        layers=workspace(widest, np.float32)[0],
        active=np.zeros(widest + 1, np.uint64),
    )


@rule
def _chance_of(logit: float) -> float:
    return 1 / (1 + np.exp(min(-logit, 700.0)))


@rule
def _best_action(turns: np.ndarray) -> int:
    best = 0
    for action in range(len(turns)):
        if turns[action].logit > turns[best].logit:
            best = action
    return best


@functools.cache
def kernels_of(game: Game) -> SimpleNamespace:
    compiler = Compiler(f"{game.name}'s afterstates", game.module, __name__)
    own = afterstates_of(game)
    is_sensible, turn_goes_on = own.is_sensible, own.turn_goes_on
    take_back, describe_rule = own.take_back, own.describe
    apply_rule, refresh_legal, action_count = game.apply, steps_of(game).refresh_legal, game.actions

    @compiler.subroutine
    def play(states: np.ndarray, step: int, options: Record, action: int) -> None:
        """`states[step]` becomes the state before it, after an action and that state's script."""
        states[step] = states[step - 1]
        apply_rule(states[step], options, action)
        states[step].last_action = action

    @compiler.subroutine
    def describe(afterstate: Record, options: Record, features: np.ndarray) -> float:
        for index in range(len(features)):
            features[index] = 0
        return describe_rule(afterstate, options, features)

    @compiler.subroutine
    def value_turns(
        network: PackedNetwork, work: Workspace, level: int, options: Record, free_steps: int
    ) -> int:
        """Fill the turns of a level from its first state, and return the best first action.

        Only sensible actions are tried, but for the first `free_steps`.
        """
        states, turns, step, action = work.states[level], work.turns[level], 0, -1
        for first in range(action_count):
            turns[first].logit = UNVALUED
        states[0].last_action = -1
        first_script(states[0].chance)
        while step >= 0:
            action += 1
            if action == action_count:
                step, action = step - 1, states[step].last_action
            elif not states[step].legal[action]:
                continue
            elif step < free_steps or is_sensible(states[step], options, action):
                play(states, step + 1, options, action)
                after = states[step + 1]
                if after.outcome == PLAYING and turn_goes_on(after) and step + 1 < MAX_STEPS:
                    refresh_legal(after, options)
                    step, action = step + 1, -1
                    continue
                outcome = take_back(states, step + 1, options)
                logit = CERTAIN if outcome == WIN else -CERTAIN
                if outcome == PLAYING:
                    logit = describe(after, options, work.features)
                    run_network(network, RELU, work.features, work.layers, work.active, -1)
                    logit += work.layers[0, 0]
                turn = turns[states[1].last_action]
                if logit > turn.logit:
                    turn.logit, turn.steps = logit, step + 1
                    for index in range(turn.steps):
                        turn.actions[index] = states[index + 1].last_action
        return _best_action(turns)

    @compiler.rule
    def best_turn(
        network: PackedNetwork, work: Workspace, level: int, options: Record, free_steps: int
    ) -> Record:
        best = work.turns[level][value_turns(network, work, level, options, free_steps)]
        if best.logit == UNVALUED:  # nothing sensible is legal
            best = work.turns[level][value_turns(network, work, level, options, MAX_STEPS)]
        return best

    @compiler.rule
    def play_turn(states: np.ndarray, options: Record, turn: Record) -> None:
        for step in range(turn.steps):
            first_script(states[step].chance)
            play(states, step + 1, options, turn.actions[step])

    @compiler.subroutine
    def look_ahead(network: PackedNetwork, work: Workspace, options: Record, turn: Record) -> float:
        """The mean, over the draws after a turn, of the value of the best turn that follows."""
        states, action = work.states[_ROOT], turn.actions[turn.steps - 1]
        play_turn(states, options, turn)
        before, after, outcomes = states[turn.steps - 1], states[turn.steps], 1
        while next_script(before.chance, after.chance):
            outcomes += 1
            if outcomes > MAX_OUTCOMES:
                return TOO_MANY
            play(states, turn.steps, options, action)
        mean = 0.0
        for _ in range(outcomes):
            play(states, turn.steps, options, action)
            value = 1.0 if after.outcome == WIN else 0.0
            if after.outcome == PLAYING:
                refresh_legal(after, options)
                work.states[_NEXT][0] = after
                value = _chance_of(best_turn(network, work, _NEXT, options, 0).logit)
            mean += after.chance.probability * value
            next_script(before.chance, after.chance)
        return mean

    @compiler.kernel
    def value_actions(
        roots: np.ndarray,
        packed: np.ndarray,
        network: PackedNetwork,
        work: Workspace,
        free_steps: int,
        margin: float,
        values: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        """Each action's chance of winning, or -1 if it was not tried; and the best action.

        The search looks ahead from the turns whose logit is within `margin` of the best one's.
        """
        options, turns = packed[0], work.turns[_ROOT]
        for row in range(len(roots)):
            work.states[_ROOT][0] = roots[row]
            best = best_turn(network, work, _ROOT, options, free_steps)
            chosen, rivals = best.actions[0] if best.logit > UNVALUED else -1, 0
            for action in range(action_count):
                logit = turns[action].logit
                values[row, action] = _chance_of(logit) if logit > UNVALUED else -1
                rivals += best.logit - margin < logit < best.logit
            if rivals > 0 or margin == np.inf:
                first = chosen
                for offset in range(action_count):
                    action = (first + offset) % action_count
                    if offset > 0 and turns[action].logit == best.logit:  # the same turn again
                        values[row, action] = values[row, first]
                    elif turns[action].logit > best.logit - margin:
                        mean = look_ahead(network, work, options, turns[action])
                        values[row, action] = values[row, action] if mean == TOO_MANY else mean
                        chosen = action if values[row, action] > values[row, chosen] else chosen
            actions[row] = chosen

    @compiler.kernel
    def choose_afterstates(
        roots: np.ndarray,
        packed: np.ndarray,
        network: PackedNetwork,
        work: Workspace,
        looks_ahead: bool,
        choices: np.ndarray,
        features: np.ndarray,
    ) -> None:
        """For learning: fill each row's `CHOICE`, and the features of its afterstate."""
        options, states = packed[0], work.states[_ROOT]
        for row in range(len(roots)):
            states[0] = roots[row]
            turn, choice = best_turn(network, work, _ROOT, options, 0), choices[row]
            choice.value = _chance_of(turn.logit)
            if choice.action >= 0 and work.turns[_ROOT][choice.action].logit > UNVALUED:
                turn = work.turns[_ROOT][choice.action]
            choice.action = turn.actions[0] if turn.logit > UNVALUED else -1
            choice.is_afterstate = turn.steps == 1 and abs(turn.logit) < CERTAIN
            choice.mean_ahead = TOO_MANY
            if choice.is_afterstate:
                if looks_ahead:
                    choice.mean_ahead = look_ahead(network, work, options, turn)
                play_turn(states, options, turn)
                take_back(states, 1, options)
                choice.guess = describe(states[1], options, work.features)
                for index in range(features.shape[1]):
                    features[row, index] = work.features[index]

    return SimpleNamespace(value_actions=value_actions, choose_afterstates=choose_afterstates)
