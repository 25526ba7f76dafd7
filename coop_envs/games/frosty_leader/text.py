"""Follow the Leader in words: the captions of the table that one seat sees, and the rules."""

import numpy as np

from ...core.game import ALL_SEEING, NOBODY, PLAYING
from ...core.records import Record
from ..frosty_parade import picture
from ..frosty_parade import text as frosty
from ..frosty_parade.state import NO_KID
from .actions import SAY
from .options import Options
from .rules import is_speaking, number_heard, say, word_numbered
from .state import NO_WORD


def describe(state: Record, options: Options, seat: int) -> str:
    return frosty.describe(state, options, seat, captions_of(state, options, seat))


def draw(state: Record, options: Options, seat: int) -> np.ndarray:
    return picture.draw(state, options, seat, captions_of(state, options, seat))


def action_as_seen(state: Record, options: Options, action: int, seat: int) -> int:
    """The word that the leader is about to say, as a seat will hear and number it."""
    if action < SAY:
        return action
    after = state.copy()
    with np.errstate(over="ignore"):  # the generator wraps round on purpose
        say(after, options, word_numbered(state, state.leader, action - SAY))
    return SAY + int(number_heard(after, seat))


def captions_of(state: Record, options: Options, viewer: int) -> frosty.Captions:
    leader = int(state.leader)
    listener = leader if viewer == ALL_SEEING else viewer
    captions = frosty.captions_of(state, options)._replace(
        title="Follow the Leader", shows_tile=listener == leader, leader=leader
    )
    if state.word != NO_WORD:
        captions = captions._replace(word=f"Word: {number_heard(state, listener) + 1}")
    if state.last_actor != NOBODY and state.last_action >= SAY:
        word = word_numbered(state, leader, int(state.last_action) - SAY)
        heard = state.heard if word == state.word else [word] * options.players  # if edited
        numbers = [state.numberings[seat, heard[seat]] + 1 for seat in range(options.players)]
        said = f"Last: seat {leader} said word {numbers[listener]}."
        if viewer == ALL_SEEING and options.word_noise > 0:
            said += f" Seat {state.due} heard word {numbers[state.due]}."
        captions = captions._replace(last_action=said, last_player=NOBODY)
    if state.outcome == PLAYING and is_speaking(state):
        step = "takes its turn" if state.invited_kid == NO_KID else "answers"
        status = f"Seat {leader} to say a word, before seat {state.due} {step}."
        captions = captions._replace(status=status)
    return captions


def retell(before: Record, options: Options, action: int, after: Record) -> str | None:
    """A word is told in the line of the step that followed it."""
    if is_speaking(before) != (action >= SAY):
        return None
    heard = "" if before.word == NO_WORD else f", word {number_heard(before, 0) + 1}"
    return frosty.retell(before, options, action, after, heard)


# The rules, for a person or a language model about to play.


def explain(options: Options) -> str:
    shared = frosty.paragraphs("Follow the Leader", options)
    return "\n\n".join([*shared, _secret_tile(options), _words(options)])


def _secret_tile(options: Options) -> str:
    lead = "Whenever a tile is completed, the lead passes to the next seat."
    if options.fixed_leader:
        lead = "The same seat leads for the whole game."
    return (
        "One seat is the leader, and only the leader sees the tile. The others are followers. "
        f"{lead} The leader takes turns like any seat."
    )


def _words(options: Options) -> str:
    if options.words == 0:
        return "Nobody may speak. The followers can learn about the tile only from what is played."
    choice = "word 1" if options.words == 1 else f"one of the words 1 to {options.words}"
    text = (
        f"Before each turn or answer of a follower, the leader says {choice}, which everyone "
        "hears. This costs no card. The words mean nothing but what the team makes of them."
    )
    if options.shuffle_words:
        text += (
            " Each seat has its own secret numbering of the words, new in each game, and both "
            "speaks and hears in that numbering."
        )
    if options.word_noise > 0:
        text += (
            f" With a chance of {100 * options.word_noise:.3g}%, a follower hears a random word "
            "in place of the one that was said. Nobody is told when that happens."
        )
    return text
