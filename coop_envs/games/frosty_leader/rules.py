"""What Follow the Leader adds to Frosty Parade's rules, numbered as in seeds/frosty-leader.md."""

from ...compiler.jit import rule
from ...core.chance import shuffle
from ...core.game import PLAYING
from ...core.records import Record
from ...core.rng import below
from ...core.seating import seat_after
from ..frosty_parade import rules as frosty
from ..frosty_parade.orders import ORDER_COUNT
from ..frosty_parade.parade import IN_ORDER, cards_left, show_tile
from ..frosty_parade.state import NO_KID
from .actions import SAY
from .options import MAX_WORDS
from .state import NO_WORD


@rule
def is_legal(state: Record, options: Record, action: int) -> bool:
    """Rule 3: a leader who is to speak has the words, and nothing else."""
    if is_speaking(state):
        return SAY <= action < SAY + options.words
    return action < SAY and frosty.is_legal(state, options, action)


@rule
def is_speaking(state: Record) -> bool:
    return state.actor != state.due


@rule
def deal(state: Record, options: Record) -> None:
    """Rule 1: seat 0 leads. The cards and tiles are those that Frosty Parade deals."""
    frosty.deal(state, options)
    state.word = NO_WORD
    number_words(state, options)


@rule
def number_words(state: Record, options: Record) -> None:
    """Rule 6: all seats number the words alike, unless each has a secret numbering."""
    for seat in range(options.players):
        for word in range(MAX_WORDS):
            state.numberings[seat, word] = word
        if options.shuffle_words:
            shuffle(state.numberings[seat], 0, options.words, state.chance)


@rule
def word_numbered(state: Record, seat: int, number: int) -> int:
    """The word that a seat knows by this number."""
    found = 0
    for word in range(MAX_WORDS):
        if state.numberings[seat, word] == number:
            found = word
    return found


@rule
def apply(state: Record, options: Record, action: int) -> None:
    if action >= SAY:  # rule 3
        state.word = word_numbered(state, state.leader, action - SAY)
        state.actor = state.due
        return
    completed = state.score
    frosty.apply(state, options, action)
    if state.score > completed:  # rule 1
        state.leader = seat_after(state.leader, 1, options.players)
    state.word = NO_WORD  # rule 4
    call_next(state, options)


@rule
def call_next(state: Record, options: Record) -> None:
    """Rules 3 and 5: the leader speaks before a follower's step, if there are words."""
    state.due = state.actor
    if state.outcome == PLAYING and options.words > 0 and state.word == NO_WORD:
        state.actor = state.leader


@rule
def resample(state: Record, options: Record) -> None:
    """As in Frosty Parade; but for a follower the tile too, and for all the secret numberings."""
    if state.actor != state.leader and state.outcome == PLAYING:
        guess_tile(state, options)
    frosty.resample(state, options)
    heard = state.numberings[state.actor, max(state.word, 0)]
    number_words(state, options)
    if state.word != NO_WORD:
        state.word = word_numbered(state, state.actor, heard)


@rule
def guess_tile(state: Record, options: Record) -> None:
    """Any tile that the parade does not match: the last turn would have completed that one."""
    spent = 2 * (options.kids * options.copies + options.wilds) - cards_left(state)
    first_turn = spent == (0 if state.invited_kid == NO_KID else 1)
    may_match = state.given_tiles > 0 and (first_turn or state.given_tiles == state.score + 1)
    for _ in range(64):  # a written position may list nothing but the matching tile
        if state.given_tiles > 0:
            frosty.shuffle_tiles(state, options, state.score)
        else:
            state.tiles[state.score] = below(state.chance, ORDER_COUNT[options.kids])
        show_tile(state, state.tiles[state.score])
        if may_match or state.disorder != IN_ORDER:
            return
