"""The step of one game, compiled into loops over many games. Callers check all input first."""

import functools
from types import SimpleNamespace

import numpy as np

from ..compiler.jit import Compiler, rule
from ..compiler.native import local_copy, widener
from ..compiler.rows import copy_bytes, copy_into
from ..core.game import NOBODY, PLAYING, WIN, Game
from ..core.records import Record
from .steps import ACTOR, NO_ACTION, NO_LIMIT, NO_RESET, steps_of

Array = np.ndarray

# Games are played, and then shown, a block at a time. Their views stay in the nearest cache, and
# no wide read of a state follows at once on narrow writes, which would stall the processor.
BLOCK = 64


@rule
def _unsigned(start: int, stop: int) -> range:
    """Indices that Numba need not test for wrapping round, so that loops over them vectorise."""
    return range(np.uint64(start), np.uint64(stop))


@rule
def _has_two_seats(options: Record) -> bool:
    return options.players == 2


@rule
def _give_two_seats(options: Record) -> None:
    options.players = 2


@rule
def _last_action(state: Record, seat: int) -> int:
    return int(state.last_action)


@functools.cache
def kernels_of(game: Game) -> SimpleNamespace:
    """The game's entry points.

    They take `observations` as `int8` rows whatever the task's type, so both types share one
    compilation: pass `observations.view(np.int8)`.
    """
    compiler = Compiler(game.name, game.module)
    steps = steps_of(game)
    start, step, show, refresh_legal = steps.start, steps.step, steps.show, steps.refresh_legal
    resample, reshuffle = game.resample, game.reshuffle or game.resample
    last_action_seen = game.last_action_seen or _last_action
    action_count, view_bytes, scale = game.actions, game.layout.size, game.layout.scale

    is_usual, make_usual = game.is_usual or _has_two_seats, game.make_usual or _give_two_seats
    usual_size = game.observation_size(game.options())
    widen = widener(scale[:usual_size])

    @compiler.rule
    def fill_views(
        states: Array, options: Record, seat: int, reveal: bool, views: Array, size: int
    ) -> None:
        raw = views.view(np.int8)
        for row in _unsigned(0, len(states)):
            for byte in _unsigned(0, size):
                raw[row * np.uint64(view_bytes) + byte] = 0
            show(states[row], options, seat, reveal, views[row])

    @compiler.subroutine
    def fill_usual_views(states: Array, options: Record, views: Array) -> None:
        """For the usual options, compiled apart so that the loops over seats unroll."""
        known = local_copy(options)
        make_usual(known)
        fill_views(states, known, ACTOR, False, views, usual_size)

    @compiler.rule
    def write_int8(observations: Array, raw: Array) -> None:
        size = np.uint64(observations.shape[1])
        for row in _unsigned(0, len(observations)):
            start = row * np.uint64(view_bytes)
            copy_bytes(observations[row], raw, start, usual_size)  # inlined, as its size is fixed
        if size > usual_size:
            for row in _unsigned(0, len(observations)):
                copy_bytes(observations[row], raw, row * np.uint64(view_bytes), size)

    @compiler.rule
    def write_floats(observations: Array, raw: Array) -> None:
        size = observations.shape[1]
        for row in _unsigned(0, len(observations)):
            widen(observations[row], raw, row * np.uint64(view_bytes))
        if size > usual_size:
            for row in _unsigned(0, len(observations)):
                start = row * np.uint64(view_bytes)
                for feature in _unsigned(usual_size, size):
                    observations[row, feature] = np.float32(raw[start + feature]) * scale[feature]

    @compiler.subroutine
    def show_block(
        states: Array,
        options: Record,
        seat: int,
        reveal: bool,
        views: Array,
        observations: Array,
        masks: Array,
    ) -> None:
        """Write the games' observations, as bytes, and their masks."""
        size = observations.shape[1] if options.int8_observations else observations.shape[1] // 4
        if is_usual(options) and size == usual_size and seat == ACTOR and not reveal:
            fill_usual_views(states, options, views)
        else:
            fill_views(states, options, seat, reveal, views, size)
        if options.int8_observations:
            write_int8(observations, views.view(np.int8))
        else:
            write_floats(observations.view(np.float32), views.view(np.int8))
        for row in _unsigned(0, len(states)):
            copy_into(masks[row], states[row].legal)

    @compiler.subroutine
    def step_block(
        states: Array,
        ended: Array,
        options: Record,
        actions: Array,
        autoreset: int,
        taken: Array,
        limit: int,
        rewards: Array,
        terminated: Array,
        truncated: Array,
    ) -> int:
        all_warnings = 0
        for row in _unsigned(0, len(states)):
            rewards[row], terminated[row], truncated[row], taken[row], warnings = step(
                states, ended, row, options, actions[row], autoreset, taken[row], limit
            )
            all_warnings |= warnings
        return all_warnings

    @compiler.kernel
    def deal(states: Array, packed: Array, chosen: Array) -> None:
        for row in range(len(states)):
            if chosen[row]:
                start(states, row, packed[0])
                refresh_legal(states[row], packed[0])

    @compiler.kernel
    def look(
        states: Array,
        packed: Array,
        seats: Array,
        reveal: bool,
        views: Array,
        observations: Array,
        masks: Array,
    ) -> None:
        """`seats` has one viewer for all the games, or one for each."""
        width = BLOCK if len(seats) == 1 else 1
        for first in range(0, len(states), width):
            rows, seat = slice(first, first + width), seats[min(first, len(seats) - 1)]
            show_block(
                states[rows], packed[0], seat, reveal, views, observations[rows], masks[rows]
            )

    @compiler.kernel
    def last_actions(states: Array, rows: Array, seats: Array, actions: Array) -> None:
        for place, row in enumerate(rows):
            state = states[row]
            has_one = state.last_actor != NOBODY and not state.illegal
            actions[place] = last_action_seen(state, seats[place]) if has_one else NO_ACTION

    @compiler.kernel
    def first_refused(states: Array, actions: Array, must_be_legal: bool) -> int:
        lowest = highest = 0
        for row in _unsigned(0, len(actions)):  # this vectorises, unlike the search below
            lowest, highest = min(lowest, actions[row]), max(highest, actions[row])
        if lowest == 0 and highest < action_count and not must_be_legal:
            return -1
        for row in range(len(states)):
            if not 0 <= actions[row] < action_count:
                return row
            state = states[row]
            if must_be_legal and state.outcome == PLAYING and not state.legal[actions[row]]:
                return row
        return -1

    @compiler.kernel
    def step_rows(
        states: Array,
        ended: Array,
        packed: Array,
        starts: Array,
        width: int,
        end: int,
        actions: Array,
        autoreset: int,
        taken: Array,
        limit: int,
        views: Array,
        truncated: Array,
        rewards: Array,
        observations: Array,
        others: tuple[Array, ...],
    ) -> int:
        """Step and show the blocks of `width` games that begin at `starts`, up to row `end`."""
        options, warnings = packed[0], 0
        masks, seats, scores, terminated, successes, illegal = others
        for first in starts:
            stop = min(first + width, end)
            rows = slice(first, stop)
            warnings |= step_block(
                states[rows],
                ended[rows],
                options,
                actions[rows],
                autoreset,
                taken[rows],
                limit,
                rewards[rows],
                terminated[rows],
                truncated[rows],
            )
            for row in _unsigned(first, stop):
                state = states[row]
                seats[row], scores[row] = state.actor, state.score
                successes[row], illegal[row] = state.outcome == WIN, state.illegal
            show_block(states[rows], options, ACTOR, False, views, observations[rows], masks[rows])
        return warnings

    @compiler.kernel
    def step_one(
        states: Array, packed: Array, action: int, views: Array, observations: Array, masks: Array
    ) -> tuple[float, int, int, int, bool]:
        state = states[0]
        reward = step(states, states, 0, packed[0], action, NO_RESET, 0, NO_LIMIT)[0]
        show_block(states, packed[0], ACTOR, False, views, observations, masks)
        return reward, int(state.outcome), int(state.actor), int(state.score), bool(state.illegal)

    @compiler.kernel
    def refresh(states: Array, packed: Array) -> None:
        for row in range(len(states)):
            refresh_legal(states[row], packed[0])

    @compiler.kernel
    def redeal(states: Array, packed: Array, for_actor: bool) -> None:
        """Deal afresh what the actor cannot see, or else only what no seat has seen."""
        for row in range(len(states)):
            if for_actor:
                resample(states[row], packed[0])
            else:
                reshuffle(states[row], packed[0])
            refresh_legal(states[row], packed[0])

    return SimpleNamespace(
        deal=deal,
        look=look,
        last_actions=last_actions,
        first_refused=first_refused,
        step_rows=step_rows,
        step_one=step_one,
        refresh=refresh,
        redeal=redeal,
        show_block=show_block,  # for other kernels to call
    )
