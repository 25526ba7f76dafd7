"""What the GPU's threads run. A block of them takes `GAMES` games, and each thread plays one.

The games are played and shown in the block's shared memory. Its threads copy them in and out
together, neighbours taking neighbouring bytes, which is the only way that a GPU's memory is quick.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types

from ...compiler.jit import rule
from ...core.game import PLAYING, WIN, Game
from ...core.records import Record
from ...core.task import Task
from ...engine.steps import NO_RESET, RESET_SAME_STEP, WAIT, steps_of

GAMES = 32
PLAY, DEAL, LOOK = range(3)
WORD = 8  # bytes. States are copied by the word, so their array is padded to whole blocks
REFUSED = 0  # a place in `alarms`, beside `ILLEGAL_ACTION` and `STEP_AFTER_END`

wait_for_block = types.ExternalFunction("wait_for_block", types.void())


class BatchCall(NamedTuple):
    """The kernel's arguments. Outputs have a second layer for how games ended, if `layers` is 2."""

    job: Any  # `PLAY`, `DEAL` or `LOOK`
    size: Any  # the number of games
    features: Any  # of an observation
    layers: Any
    autoreset: Any
    limit: Any
    must_be_legal: Any
    seat: Any
    reveal: Any
    # The rest are addresses.
    options: Any  # from `aligned_options`
    states: Any
    taken: Any  # each game's steps so far
    chosen: Any  # the games to play or deal
    actions: Any
    refused: Any  # [game, 2]: how many bad actions, and the last of them
    alarms: Any  # a byte for each kind of trouble, which the host can read at any time
    rewards: Any
    ends: Any  # [2, game]: terminated and truncated
    observations: Any  # [layer, game, feature], if they are `int8`
    floats: Any  # the same, if they are not
    masks: Any  # [layer, game, action]
    numbers: Any  # [layer, 2, game]: the seat and the score
    flags: Any  # [layer, 2, game]: whether it was won, and whether lost to an illegal action


def call_types(game: Game) -> BatchCall:
    byte, number = types.CPointer(types.int8), types.CPointer(types.int64)
    return BatchCall._make([types.int64] * len(BatchCall._fields))._replace(
        options=from_dtype(aligned_options(Task(game, {})).dtype),
        states=types.CPointer(types.uint64),
        rewards=types.CPointer(types.float64),
        floats=types.CPointer(types.float32),
        **dict.fromkeys(("taken", "actions", "refused", "numbers"), number),
        **dict.fromkeys(("chosen", "alarms", "ends", "observations", "masks", "flags"), byte),
    )


def aligned_options(task: Task) -> np.ndarray:
    """A GPU reads a packed field a byte at a time."""
    usual = Task(task.game, {}).packed.dtype
    return task.packed.astype(np.dtype([(name, usual[name]) for name in usual.names or ()], True))


def shared_words(game: Game) -> tuple[int, int]:
    """The room that a block needs for its states, and for its views."""
    return GAMES * game.state.itemsize // WORD, GAMES * game.layout.size // WORD


def thread_of(game: Game) -> Callable[..., None]:
    """The function that thread number `lane` of a block's `lanes` runs. They share `words`."""
    steps = steps_of(game)
    start, step, show = steps.start, steps.step, steps.show
    actions, state_type, view_type = game.actions, game.state, game.layout.dtype
    view_bytes, scale = game.layout.size, game.layout.scale
    state_words, view_words = shared_words(game)

    @rule
    def play(call: BatchCall, states: np.ndarray, place: int, row: int) -> None:
        action = WAIT
        if call.job == PLAY and call.chosen[row]:
            action = call.actions[row]
            if is_refused(call, states[place], action, call.taken[row]):
                call.refused[2 * row] += 1
                call.refused[2 * row + 1], call.alarms[REFUSED] = action, 1
                action = WAIT
        # A same-step reset comes later, once the game has been shown as it ended.
        autoreset = NO_RESET if call.autoreset == RESET_SAME_STEP else call.autoreset
        reward, terminated, truncated, taken, trouble = step(
            states, states, place, call.options, action, autoreset, call.taken[row], call.limit
        )
        call.rewards[row], call.taken[row] = reward, taken
        call.ends[row], call.ends[call.size + row] = terminated, truncated
        if trouble:
            call.alarms[trouble] = 1

    @rule
    def is_refused(call: BatchCall, state: Record, action: int, taken: int) -> bool:
        if not 0 <= action < actions:
            return True
        is_live = state.outcome == PLAYING and taken != call.limit
        return call.must_be_legal != 0 and is_live and not state.legal[action]

    @rule
    def has_ended(call: BatchCall, row: int) -> bool:
        return (call.ends[row] | call.ends[call.size + row]) != 0

    @rule
    def is_dealt(call: BatchCall, row: int) -> bool:
        if call.job == DEAL:
            return call.chosen[row] != 0
        return call.job == PLAY and call.autoreset == RESET_SAME_STEP and has_ended(call, row)

    @rule
    def report(call: BatchCall, state: Record, view: Record, layer: int, row: int) -> None:
        is_shown = layer == 0 or has_ended(call, row)
        if is_shown:
            show(state, call.options, call.seat, call.reveal != 0, view)
        first, second = 2 * layer * call.size + row, (2 * layer + 1) * call.size + row
        call.numbers[first], call.numbers[second] = state.actor * is_shown, state.score * is_shown
        call.flags[first] = is_shown and state.outcome == WIN
        call.flags[second] = is_shown and state.illegal

    def thread(block: int, lane: int, lanes: int, words: np.ndarray, call: BatchCall) -> None:
        states = words[:state_words].view(state_type)
        views, seen = words[state_words:].view(view_type), words[state_words:].view(np.int8)
        first = block * GAMES
        count = min(GAMES, call.size - first)

        for word in range(lane, state_words, lanes):
            words[word] = call.states[block * state_words + word]
        wait_for_block()
        for place in range(lane, count, lanes):
            play(call, states, place, first + place)

        for layer in range(call.layers - 1, -1, -1):
            for word in range(lane, view_words, lanes):
                words[state_words + word] = 0
            wait_for_block()
            for place in range(lane, count, lanes):
                row = first + place
                if layer == 0 and is_dealt(call, row):
                    start(states, place, call.options)
                    call.taken[row] = 0
                    if call.job == DEAL:  # a step still tells how the last game ended
                        call.ends[row] = call.ends[call.size + row] = 0
                report(call, states[place], views[place], layer, row)
            wait_for_block()
            top = layer * call.size + first
            for feature in range(lane, call.features, lanes):
                for place in range(count):
                    value = seen[place * view_bytes + feature]
                    target = (top + place) * call.features + feature
                    if call.options.int8_observations:
                        call.observations[target] = value
                    else:
                        call.floats[target] = np.float32(value) * scale[feature]
            for place in range(count):
                is_shown = layer == 0 or has_ended(call, first + place)
                for action in range(lane, actions, lanes):
                    legal = states[place].legal[action] if is_shown else 0
                    call.masks[(top + place) * actions + action] = legal
            wait_for_block()

        if call.job != LOOK:
            for word in range(lane, state_words, lanes):
                call.states[block * state_words + word] = words[word]

    return thread
