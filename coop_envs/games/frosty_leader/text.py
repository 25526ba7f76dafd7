"""Follow the Leader in words, as one seat sees and hears it."""

from ...core.game import ALL_SEEING, NOBODY, PLAYING
from ...core.records import Record
from ..frosty_parade import text as frosty
from ..frosty_parade.state import NO_KID
from .actions import SAY
from .options import Options
from .rules import is_speaking, word_numbered
from .state import NO_WORD


def describe(state: Record, options: Options, seat: int) -> str:
    return frosty.with_captions(state, options, seat, captions_of(state, options, seat))


def action_as_seen(state: Record, options: Options, action: int, seat: int) -> int:
    """The leader's word in the listener's own numbering."""
    if action < SAY:
        return action
    return SAY + int(state.numberings[seat, word_numbered(state, state.leader, action - SAY)])


def captions_of(state: Record, options: Options, viewer: int) -> frosty.Captions:
    leader = int(state.leader)
    listener = leader if viewer == ALL_SEEING else viewer
    captions = frosty.captions_of(state, options)._replace(
        title="Follow the Leader", shows_tile=listener == leader, leader=leader
    )
    if state.word != NO_WORD:
        captions = captions._replace(word=f"Word: {state.numberings[listener, state.word] + 1}")
    if state.last_actor != NOBODY and state.last_action >= SAY:
        heard = action_as_seen(state, options, int(state.last_action), listener) - SAY + 1
        said = f"Last: seat {leader} said word {heard}."
        captions = captions._replace(last_action=said, last_player=NOBODY)
    if state.outcome == PLAYING and is_speaking(state):
        step = "takes its turn" if state.invited_kid == NO_KID else "answers"
        status = f"Seat {leader} to say a word, before seat {state.due} {step}."
        captions = captions._replace(status=status)
    return captions
