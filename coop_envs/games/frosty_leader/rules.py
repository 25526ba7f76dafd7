"""What Follow the Leader adds to Frosty Parade's rules, numbered as in seeds/frosty-leader.md."""

from ...compiler.jit import rule
from ...compiler.native import local_copy, rarely
from ...compiler.rows import ROW
from ...core.chance import shuffle
from ...core.game import PLAYING
from ...core.records import Record
from ...core.rng import below, happens
from ...core.seating import seat_after
from ..frosty_parade import rules as frosty
from ..frosty_parade.orders import ORDER_COUNT
from ..frosty_parade.parade import IN_ORDER, cards_left, position_of, show_tile, trade_places
from ..frosty_parade.state import NO_KID
from .actions import SAY
from .options import MAX_WORDS
from .state import NO_WORD

_GUESSES = 1000  # tries at a tile, as an edited position may rule out all of them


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
def number_heard(state: Record, seat: int) -> int:
    """The word that has just been said, as a seat heard it and in its own numbering."""
    return state.numberings[seat, state.heard[seat]]


@rule
def through_noise(state: Record, options: Record, word: int) -> int:
    """Rule 7: a word, or by chance any word."""
    return below(state.chance, options.words) if happens(state.chance, options.word_noise) else word


@rule
def say_clearly(state: Record, word: int) -> None:
    state.word = word
    for seat in range(len(state.heard)):
        state.heard[seat] = word


@rule
def say(state: Record, options: Record, word: int) -> None:
    """Rules 4 and 7: each follower hears for itself."""
    say_clearly(state, word)
    if rarely(options.word_noise > 0):
        for seat in range(options.players):
            if seat != state.leader:
                state.heard[seat] = through_noise(state, options, word)


@rule
def apply(state: Record, options: Record, action: int) -> None:
    if action >= SAY:  # rule 3
        say(state, options, word_numbered(state, state.leader, action - SAY))
        state.actor = state.due
        return
    score, player = state.score, state.turn
    frosty.apply(state, options, action)
    completed = state.score > score
    note_trade(state, player, completed)
    if completed and not options.fixed_leader:  # rules 1 and 8
        state.leader = seat_after(state.leader, 1, options.players)
    state.word = NO_WORD  # rule 4
    call_next(state, options)


@rule
def note_trade(state: Record, player: int, completed: bool) -> None:
    """An invitation ends no turn, so its answer writes over what is noted for it."""
    kid, other = max(state.turn_kids[player, 0], 0), max(state.turn_kids[player, 1], 0)
    state.trades[state.turns] = ROW * kid + other
    state.turns = 0 if completed else int(state.turns) + int(state.invited_kid == NO_KID)


@rule
def call_next(state: Record, options: Record) -> None:
    """Rules 3 and 5: the leader speaks before a follower's step, if there are words."""
    state.due = state.actor
    if state.outcome == PLAYING and options.words > 0 and state.word == NO_WORD:
        state.actor = state.leader


@rule
def resample(state: Record, options: Record) -> None:
    """As in Frosty Parade, with the numberings; and for a follower, the tile and what was said."""
    if state.actor != state.leader and state.outcome == PLAYING:
        guess_tile(state, options)
    frosty.reshuffle(state, options)
    number = number_heard(state, state.actor)
    number_words(state, options)
    if state.word != NO_WORD:
        guess_word(state, options, word_numbered(state, state.actor, number))


@rule
def guess_tile(state: Record, options: Record) -> None:
    for _ in range(_GUESSES):
        if state.given_tiles > 0:
            frosty.shuffle_tiles(state, options, state.score)
        else:
            state.tiles[state.score] = below(state.chance, ORDER_COUNT[options.kids])
        show_tile(state, state.tiles[state.score])
        if not is_ruled_out(state, options):
            return


@rule
def is_ruled_out(state: Record, options: Record) -> bool:
    """Whether the face-up tile would have been completed by now, or could not have come up."""
    spent = 2 * (options.kids * options.copies + options.wilds) - cards_left(state)
    is_first_turn = spent == (0 if state.invited_kid == NO_KID else 1)
    if state.disorder == IN_ORDER:
        return not (is_first_turn and state.given_tiles > 0)
    past = local_copy(state)
    for turn in range(int(state.turns) - 1, -1, -1):
        if past.disorder == IN_ORDER:
            return True
        kid, other = divmod(int(state.trades[turn]), ROW)
        trade_places(past, position_of(past, kid), position_of(past, other))
    return past.disorder == IN_ORDER and state.given_tiles == 0  # a random tile is a new order


@rule
def guess_word(state: Record, options: Record, heard: int) -> None:
    """Draw what was said from what was heard. With a uniform prior, that is the same noise."""
    said = through_noise(state, options, heard) if options.word_noise > 0 else heard
    say(state, options, said)
    state.heard[state.actor] = heard
    if state.last_action >= SAY:
        state.last_action = SAY + state.numberings[state.leader, said]
