"""Follow the Leader's state: Frosty Parade's, with who leads and what was said."""

from typing import Any

import numpy as np

from ...compiler.rows import ROW
from ...core.game import EarlierState, state_record
from ...core.records import Record
from ..frosty_parade import state as frosty
from ..frosty_parade.options import MAX_PLAYERS
from ..frosty_parade.parade import cards_left
from .actions import ACTIONS
from .options import MAX_WORDS, Options

NO_WORD = -1

_FIELDS = (
    *frosty.FIELDS,
    ("leader", np.uint8),
    ("due", np.uint8),  # who plays a card next; the actor, unless the leader is to speak first
    ("word", np.int8),  # the one that awaits a follower's step, as it was said, or NO_WORD
    ("numberings", np.uint8, (MAX_PLAYERS, MAX_WORDS)),  # each seat's own number for each word
)
STATE = state_record(
    ACTIONS,
    *_FIELDS,
    ("heard", np.uint8, MAX_PLAYERS),  # `word` as each seat heard it, through any noise
    # The turns since the tile was turned up. They tell a follower which tiles it cannot be.
    ("turns", np.uint8),
    ("trades", np.uint8, frosty.MAX_CARDS),  # `ROW * kid + other` for each; equal if none moved
    frosty.known_field(0),  # Frosty Parade's rules name it, but no hand is hidden here
    chance_events=0,  # it is never solved
)


def _from_format_1(state: Record, old: Record, options: Options) -> None:
    """Format 1 kept `heard ^ word` after each hand's counts, and the turns in the first deck.

    There, `ROW + trade` lay in the place that the turn's card had freed, and 255 marked a new tile.
    """
    state.chance.rng = old.chance.rng
    state.heard[:] = max(old.word, 0) ^ old.hands[:, frosty.CARD_KINDS]
    state.hands[:, frosty.CARD_KINDS] = 0
    notes = [*old.first_deck.cards[cards_left(old) :].tolist(), 255]
    trades = [note - ROW for note in reversed(notes[: notes.index(255)]) if note >= ROW]
    state.turns, state.trades[: len(trades)] = len(trades), trades


def _idle_options(options: Options) -> list[dict[str, Any]]:
    """Rows hold only a hash of their options, so the noise is looked for in hundredths."""
    noises = [{}, *({"word_noise": percent / 100} for percent in range(1, 101))]
    return [*noises, *(n | {"shuffle_words": True} for n in noises)] if options.words < 2 else []


EARLIER_STATES = (EarlierState(state_record(ACTIONS, *_FIELDS), _from_format_1, _idle_options),)
