"""One game's rules, compiled into loops over many games. Callers check all input first."""

import functools
from types import SimpleNamespace

import numpy as np

from .game import LOSS, NOBODY, PLAYING, WIN, Game
from .jit import Compiler, as_index, rule
from .native import local_copy, rarely, widener
from .records import Record
from .rng import next_word
from .rows import copy_into
from .task import REWARDS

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


@functools.cache
def steps_of(rules: Game) -> SimpleNamespace:
    """What every game does in the same way round its own rules. Kernels inline these."""
    compiler = Compiler(rules.name, rules.module)
    deal, mark_legal, apply = rules.deal, rules.mark_legal, rules.apply
    progress, progress_reward = rules.progress, rules.progress_reward
    actions, state_bytes = rules.actions, rules.state.itemsize

    @compiler.rule
    def refresh_legal(game: Record, options: Record) -> None:
        for action in range(actions):
            game.legal[action] = False
        if game.outcome == PLAYING:
            mark_legal(game, options)
        else:
            game.legal[0] = True  # samplers choke on a mask of all zeros

    @compiler.rule
    def clear(games: Array, row: int) -> None:
        raw = games[row : row + 1].view(np.uint8)
        for byte in range(state_bytes):
            raw[byte] = 0
        games[row].last_actor = NOBODY

    @compiler.subroutine
    def start(games: Array, row: int, options: Record) -> None:
        game = games[row]
        seed = next_word(game.deals)
        deals = game.deals.rng
        clear(games, row)
        game.deals.rng = deals
        game.chance.rng = seed
        deal(game, options)

    @compiler.rule
    def forced_action(game: Record, options: Record) -> int:
        refresh_legal(game, options)
        count, last = 0, 0
        for action in range(actions):
            count += int(game.legal[action])
            last += action * int(game.legal[action])
        return last if count == 1 else WAIT

    @compiler.rule
    def play(game: Record, options: Record, action: int) -> float:
        """Take an action in a game that is not over, and return the reward.

        This and `start` leave `legal` stale. It is refreshed a block of games later, because wide
        reads of bytes that were just written stall the processor.
        """
        if not game.legal[action]:
            game.outcome = LOSS
            game.illegal = True
            return options.forfeit
        shaped = options.reward == _SHAPED_REWARD
        before = progress(game, options) if shaped else int(game.score)
        while action != WAIT:
            game.last_actor = game.actor
            game.last_action = action
            apply(game, options, action)
            skips = options.skip_forced and game.outcome == PLAYING
            action = forced_action(game, options) if rarely(skips) else WAIT
        if shaped:
            return (progress(game, options) - before) * progress_reward
        if options.reward == _WIN_REWARD:
            return 1.0 if game.outcome == WIN else 0.0
        return float(game.score - before)

    return SimpleNamespace(refresh_legal=refresh_legal, start=start, play=play)


@functools.cache
def kernels_of(rules: Game) -> SimpleNamespace:
    compiler = Compiler(rules.name, rules.module)
    steps = steps_of(rules)
    start, play, refresh_legal = steps.start, steps.play, steps.refresh_legal
    observe, resample = rules.observe, rules.resample
    action_count, view_bytes, scale = rules.actions, rules.layout.size, rules.layout.scale

    usual_size = rules.observation_size(rules.options())
    widen = widener(scale[:usual_size])

    @compiler.rule
    def fill_views(
        games: Array, options: Record, seat: int, all_hands: bool, views: Array, size: int
    ) -> None:
        raw = views.view(np.int8)
        for row in _unsigned(0, len(games)):
            game = games[row]
            for byte in _unsigned(0, size):
                raw[row * np.uint64(view_bytes) + byte] = 0
            refresh_legal(game, options)
            viewer = as_index(game.actor) if seat == ACTOR else seat
            observe(game, options, viewer, all_hands, views[row])

    @compiler.subroutine
    def fill_usual_views(games: Array, options: Record, views: Array) -> None:
        """Two seats with open hands, compiled apart so that the loops over seats unroll."""
        known = local_copy(options)
        known.players, known.hidden_hands = 2, False
        fill_views(games, known, ACTOR, False, views, usual_size)

    @compiler.subroutine
    def show(
        games: Array,
        options: Record,
        first: int,
        stop: int,
        seat: int,
        all_hands: bool,
        views: Array,
        observations: Array,
        masks: Array,
    ) -> None:
        """Write the observations and masks of one block of games."""
        raw, size = views.view(np.int8), observations.shape[1]
        usual_table = options.players == 2 and not options.hidden_hands and size == usual_size
        if usual_table and seat == ACTOR and not all_hands:
            fill_usual_views(games[first:stop], options, views)
        else:
            fill_views(games[first:stop], options, seat, all_hands, views, size)
        for row in _unsigned(first, stop):
            offset = (row - np.uint64(first)) * np.uint64(view_bytes)
            widen(observations[row], raw, offset)
            copy_into(masks[row], games[row].legal)
        for row in _unsigned(first, stop if size > usual_size else first):
            offset = (row - np.uint64(first)) * np.uint64(view_bytes)
            for feature in _unsigned(usual_size, size):
                observations[row, feature] = np.float32(raw[offset + feature]) * scale[feature]

    @compiler.subroutine
    def play_block(
        games: Array, options: Record, actions: Array, autoreset: int, rewards: Array, over: Array
    ) -> int:
        warnings = 0
        for row in _unsigned(0, len(games)):
            game, reward = games[row], 0.0
            if game.outcome == PLAYING and actions[row] != WAIT:
                reward = play(game, options, as_index(actions[row]))
                warnings |= ILLEGAL_ACTION * int(game.illegal)
            elif actions[row] == WAIT:
                pass
            elif autoreset == RESET_NEXT_STEP:
                start(games, int(np.int64(row)), options)
            else:
                warnings |= STEP_AFTER_END
            rewards[row], over[row] = reward, game.outcome != PLAYING
        return warnings

    @compiler.kernel
    def deal(games: Array, packed: Array, chosen: Array) -> None:
        for row in range(len(games)):
            if chosen[row]:
                start(games, row, packed[0])
                refresh_legal(games[row], packed[0])

    @compiler.kernel
    def look(
        games: Array,
        packed: Array,
        seat: int,
        all_hands: bool,
        views: Array,
        observations: Array,
        masks: Array,
    ) -> None:
        for first in range(0, len(games), BLOCK):
            stop = min(first + BLOCK, len(games))
            show(games, packed[0], first, stop, seat, all_hands, views, observations, masks)

    @compiler.kernel
    def first_refused(games: Array, actions: Array, must_be_legal: bool) -> int:
        for row in range(len(games)):
            if not 0 <= actions[row] < action_count:
                return row
            game = games[row]
            if must_be_legal and game.outcome == PLAYING and not game.legal[actions[row]]:
                return row
        return -1

    @compiler.kernel
    def step(
        games: Array,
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
                games[rows], options, actions[rows], autoreset, rewards[rows], flags[0, rows]
            )
            for row in range(first, stop if autoreset == RESET_SAME_STEP else first):
                if flags[0, row]:
                    ended[row] = games[row]
                    start(games, row, options)
            for row in _unsigned(first, stop):
                game = games[row]
                numbers[0, row], numbers[1, row] = game.actor, game.score
                flags[1, row], flags[2, row] = game.outcome == WIN, game.illegal
            show(games, options, first, stop, ACTOR, False, views, observations, masks)
        return warnings

    @compiler.kernel
    def step_one(
        games: Array, packed: Array, action: int, views: Array, observations: Array, masks: Array
    ) -> tuple[float, int, int, int, bool]:
        game = games[0]
        reward = 0.0 if action == WAIT else play(game, packed[0], action)
        show(games, packed[0], 0, 1, ACTOR, False, views, observations, masks)
        return reward, int(game.outcome), int(game.actor), int(game.score), bool(game.illegal)

    @compiler.kernel
    def settle(games: Array, packed: Array, afresh: bool) -> None:
        """Work out the legal actions, after dealing the unseen cards `afresh` if asked."""
        for row in range(len(games)):
            if afresh:
                resample(games[row], packed[0])
            refresh_legal(games[row], packed[0])

    return SimpleNamespace(
        deal=deal,
        look=look,
        first_refused=first_refused,
        step=step,
        step_one=step_one,
        settle=settle,
    )
