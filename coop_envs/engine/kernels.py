"""One game's rules, compiled into loops over many games. Callers check all input first."""

import functools
from types import SimpleNamespace

import numpy as np

from ..compiler.jit import Compiler, as_index, rule
from ..compiler.native import local_copy, rarely, widener
from ..compiler.rows import copy_bytes, copy_into
from ..core.game import LOSS, NOBODY, PLAYING, WIN, Game
from ..core.records import Record
from ..core.rng import next_word
from ..core.task import REWARDS

Array = np.ndarray

NO_RESET, RESET_NEXT_STEP, RESET_SAME_STEP = 0, 1, 2
WAIT = -1  # in place of an action: leave this game as it is
ACTOR = -1  # in place of a seat: whoever acts next
BLOCK = 64  # games played, then reported, at a time: their views stay in the nearest cache
ILLEGAL_ACTION, STEP_AFTER_END = 1, 2  # flags for what a step must warn about

_WIN_REWARD, _SHAPED_REWARD = REWARDS.index("win"), REWARDS.index("shaped")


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


@functools.cache
def steps_of(game: Game) -> SimpleNamespace:
    """What every game does in the same way round its own rules. Kernels inline these."""
    compiler = Compiler(game.name, game.module)
    deal, is_legal, apply = game.deal, game.is_legal, game.apply
    progress, progress_reward = game.progress, game.progress_reward
    actions, state_bytes = game.actions, game.state.itemsize

    @compiler.rule
    def mark_each_legal(state: Record, options: Record) -> None:
        for action in range(actions):
            state.legal[action] = is_legal(state, options, action)

    mark_legal = game.mark_legal or mark_each_legal

    @compiler.rule
    def refresh_legal(state: Record, options: Record) -> None:
        for action in range(actions):
            state.legal[action] = False
        if state.outcome == PLAYING:
            mark_legal(state, options)
        else:
            state.legal[0] = True  # samplers choke on a mask of all zeros

    @compiler.rule
    def clear(states: Array, row: int) -> None:
        raw = states[row : row + 1].view(np.uint8)
        for byte in range(state_bytes):
            raw[byte] = 0
        states[row].last_actor = NOBODY

    @compiler.subroutine
    def start(states: Array, row: int, options: Record) -> None:
        state = states[row]
        seed = next_word(state.deals)
        deals = state.deals.rng
        clear(states, row)
        state.deals.rng = deals
        state.chance.rng = seed
        deal(state, options)

    @compiler.rule
    def forced_action(state: Record, options: Record) -> int:
        refresh_legal(state, options)
        count, last = 0, 0
        for action in range(actions):
            count += int(state.legal[action])
            last += action * int(state.legal[action])
        return last if count == 1 else WAIT

    @compiler.rule
    def play(state: Record, options: Record, action: int) -> float:
        """Take an action in a game that is not over, and return the reward.

        This and `start` leave `legal` stale. It is refreshed a block of games later, because wide
        reads of bytes that were just written stall the processor.
        """
        if not state.legal[action]:
            state.outcome = LOSS
            state.illegal = True
            return options.forfeit
        shaped = options.reward == _SHAPED_REWARD
        before = progress(state, options) if shaped else int(state.score)
        while action != WAIT:
            state.last_actor = state.actor
            state.last_action = action
            apply(state, options, action)
            skips = options.skip_forced and state.outcome == PLAYING
            action = forced_action(state, options) if rarely(skips) else WAIT
        if shaped:
            return (progress(state, options) - before) * progress_reward
        if options.reward == _WIN_REWARD:
            return 1.0 if state.outcome == WIN else 0.0
        return float(state.score - before)

    return SimpleNamespace(refresh_legal=refresh_legal, start=start, play=play)


@functools.cache
def kernels_of(game: Game) -> SimpleNamespace:
    """The game's entry points.

    They take `observations` as `int8` rows whatever the task's type, so both types share one
    compilation: pass `observations.view(np.int8)`.
    """
    compiler = Compiler(game.name, game.module)
    steps = steps_of(game)
    start, play, refresh_legal = steps.start, steps.play, steps.refresh_legal
    observe, resample = game.observe, game.resample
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
            state = states[row]
            for byte in _unsigned(0, size):
                raw[row * np.uint64(view_bytes) + byte] = 0
            refresh_legal(state, options)
            viewer = as_index(state.actor) if seat == ACTOR else seat
            observe(state, options, viewer, reveal, views[row])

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
    def show(
        states: Array,
        options: Record,
        first: int,
        stop: int,
        seat: int,
        reveal: bool,
        views: Array,
        observations: Array,
        masks: Array,
    ) -> None:
        """Write the observations, as bytes, and the masks of one block of games."""
        size = observations.shape[1] if options.int8_observations else observations.shape[1] // 4
        if is_usual(options) and size == usual_size and seat == ACTOR and not reveal:
            fill_usual_views(states[first:stop], options, views)
        else:
            fill_views(states[first:stop], options, seat, reveal, views, size)
        if options.int8_observations:
            write_int8(observations[first:stop], views.view(np.int8))
        else:
            write_floats(observations[first:stop].view(np.float32), views.view(np.int8))
        for row in _unsigned(first, stop):
            copy_into(masks[row], states[row].legal)

    @compiler.subroutine
    def play_block(
        states: Array, options: Record, actions: Array, autoreset: int, rewards: Array, over: Array
    ) -> int:
        warnings = 0
        for row in _unsigned(0, len(states)):
            state, reward = states[row], 0.0
            if state.outcome == PLAYING and actions[row] != WAIT:
                reward = play(state, options, as_index(actions[row]))
                warnings |= ILLEGAL_ACTION * int(state.illegal)
            elif actions[row] == WAIT:
                pass
            elif autoreset == RESET_NEXT_STEP:
                start(states, int(np.int64(row)), options)
            else:
                warnings |= STEP_AFTER_END
            rewards[row], over[row] = reward, state.outcome != PLAYING
        return warnings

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
        seat: int,
        reveal: bool,
        views: Array,
        observations: Array,
        masks: Array,
    ) -> None:
        for first in range(0, len(states), BLOCK):
            stop = min(first + BLOCK, len(states))
            show(states, packed[0], first, stop, seat, reveal, views, observations, masks)

    @compiler.kernel
    def first_refused(states: Array, actions: Array, must_be_legal: bool) -> int:
        for row in range(len(states)):
            if not 0 <= actions[row] < action_count:
                return row
            state = states[row]
            if must_be_legal and state.outcome == PLAYING and not state.legal[actions[row]]:
                return row
        return -1

    @compiler.kernel
    def step(
        states: Array,
        packed: Array,
        begin: int,
        end: int,
        actions: Array,
        autoreset: int,
        ended: Array,
        views: Array,
        observations: Array,
        masks: Array,
        rewards: Array,
        numbers: Array,
        flags: Array,
    ) -> int:
        options = packed[0]
        warnings = 0
        for first in range(begin, end, BLOCK):
            stop = min(first + BLOCK, end)
            rows = slice(first, stop)
            warnings |= play_block(
                states[rows], options, actions[rows], autoreset, rewards[rows], flags[0, rows]
            )
            if autoreset == RESET_SAME_STEP:
                for row in range(first, stop):
                    if flags[0, row]:
                        ended[row] = states[row]
                        start(states, row, options)
            for row in _unsigned(first, stop):
                state = states[row]
                numbers[0, row], numbers[1, row] = state.actor, state.score
                flags[1, row], flags[2, row] = state.outcome == WIN, state.illegal
            show(states, options, first, stop, ACTOR, False, views, observations, masks)
        return warnings

    @compiler.kernel
    def step_one(
        states: Array, packed: Array, action: int, views: Array, observations: Array, masks: Array
    ) -> tuple[float, int, int, int, bool]:
        state = states[0]
        plays = action != WAIT and state.outcome == PLAYING
        reward = play(state, packed[0], action) if plays else 0.0
        show(states, packed[0], 0, 1, ACTOR, False, views, observations, masks)
        return reward, int(state.outcome), int(state.actor), int(state.score), bool(state.illegal)

    @compiler.kernel
    def settle(states: Array, packed: Array, afresh: bool) -> None:
        """Work out the legal actions, after dealing the unseen cards `afresh` if asked."""
        for row in range(len(states)):
            if afresh:
                resample(states[row], packed[0])
            refresh_legal(states[row], packed[0])

    return SimpleNamespace(
        deal=deal,
        look=look,
        first_refused=first_refused,
        step=step,
        step_one=step_one,
        settle=settle,
        show=show,  # for other kernels to call
    )
