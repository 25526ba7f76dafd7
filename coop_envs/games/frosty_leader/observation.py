"""What a seat sees: Frosty Parade's parts, with the tile's left empty for a follower."""

from ...compiler.jit import rule
from ...core.game import PLAYING
from ...core.records import Layout, Part, Record
from ...core.seating import offset_of, seat_after
from ..frosty_parade import observation as frosty
from ..frosty_parade.observation import marked
from ..frosty_parade.options import MAX_PLAYERS
from .actions import SAY
from .options import MAX_WORDS
from .rules import call_next, is_speaking, number_heard, number_words, say_clearly, word_numbered
from .state import NO_WORD

LAYOUT = Layout(
    *frosty.PARTS,
    Part("leader", (MAX_PLAYERS,)),
    Part("speaking"),
    Part("word", (MAX_WORDS,)),
)


@rule
def observe(state: Record, options: Record, seat: int, reveal: bool, view: Record) -> None:
    players = options.players
    if reveal or seat == state.leader:
        frosty.observe_tile(state, view)
    frosty.observe_cards(state, options, seat, reveal, view)
    frosty.observe_last_turns(state, players, seat, view)
    for offset in range(1, players):  # the leader must know whom it is speaking to
        view.actor[offset - 1] = seat_after(seat, offset, players) == state.due
    view.leader[offset_of(state.leader, seat, players)] = 1
    view.speaking = is_speaking(state)
    if state.word != NO_WORD:
        view.word[number_heard(state, seat)] = 1


@rule
def last_action_seen(state: Record, seat: int) -> int:
    is_word = state.last_action >= SAY
    return SAY + int(number_heard(state, seat)) if is_word else int(state.last_action)


@rule
def recall(state: Record, options: Record, view: Record) -> bool:
    """The viewer becomes seat 0. A follower's tile means nothing until it is resampled."""
    if not frosty.recall(state, options, view):
        return False
    if state.outcome != PLAYING:
        return True
    leader, heard = marked(view.leader), marked(view.word)
    if not 0 <= leader < options.players or heard >= options.words:
        return False
    for seat in range(options.players):
        frosty.recall_last_turn(state, options.players, seat, view)
    number_words(state, options)
    state.leader = leader
    state.word = NO_WORD
    if heard >= 0:
        say_clearly(state, word_numbered(state, 0, heard))
    call_next(state, options)
    return state.word == NO_WORD or state.due != state.leader
