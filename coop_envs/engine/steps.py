"""What happens to one game, round its own rules. Every loop over games inlines these functions.

A whole step is `step` and then `show`. They share nothing between games, and allocate nothing.
"""

import functools
from types import SimpleNamespace

import numpy as np

from ..compiler.jit import Compiler, as_index
from ..compiler.native import rarely
from ..core.game import LOSS, NOBODY, PLAYING, WIN, Game
from ..core.records import Record
from ..core.rng import next_word
from ..core.task import REWARDS

Array = np.ndarray

NO_RESET, RESET_NEXT_STEP, RESET_SAME_STEP = 0, 1, 2
NO_LIMIT = -1  # in place of the number of steps after which a game is truncated
WAIT = -1  # in place of an action: leave this game as it is
NO_ACTION = -1  # in place of a game's last action, before its first step
ACTOR = -1  # in place of a seat: whoever acts next
ILLEGAL_ACTION, STEP_AFTER_END = 1, 2  # flags for what a step must warn about

_WIN_REWARD, _SHAPED_REWARD = REWARDS.index("win"), REWARDS.index("shaped")


@functools.cache
def steps_of(game: Game) -> SimpleNamespace:
    compiler = Compiler(game.name, game.module)
    deal, is_legal, apply, observe = game.deal, game.is_legal, game.apply, game.observe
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

    @compiler.subroutine
    def start(states: Array, row: int, options: Record) -> None:
        """Deal the row's next game."""
        state = states[row]
        seed = next_word(state.deals)
        deals = state.deals.rng
        raw = states[row : row + 1].view(np.uint8)
        for byte in range(state_bytes):
            raw[byte] = 0
        state.last_actor, state.deals.rng, state.chance.rng = NOBODY, deals, seed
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
        """Take an action in a game that is not over, and return the reward."""
        if action >= actions or not state.legal[action]:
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

    @compiler.rule
    def step(
        states: Array,
        ended: Array,
        row: int,
        options: Record,
        action: int,
        autoreset: int,
        taken: int,
        limit: int,
    ) -> tuple[float, bool, bool, int, int]:
        """Play an action from 0 to 255, or `WAIT`, in a game that has `taken` steps so far.

        A game that is dealt again in the step that ends it is first copied to `ended`. Returns the
        reward, whether the game is terminated and truncated, the new `taken`, and the warnings.
        The mask is stale until `show` or `refresh_legal`.
        """
        state, reward, warnings = states[row], 0.0, 0
        if action == WAIT:
            pass
        elif state.outcome == PLAYING and taken != limit:
            reward = play(state, options, as_index(action))
            taken, warnings = taken + 1, ILLEGAL_ACTION * int(state.illegal)
        elif autoreset == RESET_NEXT_STEP:
            start(states, int(np.int64(row)), options)
            taken = 0
        else:
            warnings = STEP_AFTER_END
        terminated, truncated = state.outcome != PLAYING, taken == limit
        if rarely((terminated | truncated) & (autoreset == RESET_SAME_STEP)):
            ended[row] = states[row]
            start(states, int(np.int64(row)), options)
            taken = 0
        return reward, terminated, truncated, taken, warnings

    @compiler.rule
    def show(state: Record, options: Record, seat: int, reveal: bool, view: Record) -> None:
        """Refresh the mask, and write what a seat sees into a zeroed view."""
        refresh_legal(state, options)
        viewer = as_index(state.actor) if seat == ACTOR else seat
        observe(state, options, viewer, reveal, view)

    return SimpleNamespace(refresh_legal=refresh_legal, start=start, step=step, show=show)
