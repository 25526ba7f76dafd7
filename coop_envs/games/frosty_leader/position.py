"""Follow the Leader's positions: Frosty Parade's, with the last word. Words count from 1.

The leader is seat `completed % players`, or seat 0 under `fixed_leader`. These keys are optional:

    word        the word that awaits a follower's step. Without one, the leader is to speak
    numberings  with `shuffle_words`: seat `s` hears `numberings[s][word - 1]`
    heard       with `word_noise`: the word that each seat heard
    trades      for each turn since the tile was turned up, the two kids that traded places, or
                null. They rule out tiles for `resample`
"""

from typing import Any

import numpy as np

from ...compiler.rows import ROW
from ...core.records import Record
from ...guards.checks import Refusal, typed_list, typed_whole
from ..frosty_parade import position as frosty
from ..frosty_parade.parade import cards_left
from ..frosty_parade.state import MAX_CARDS
from .options import Options
from .rules import call_next, number_words, say_clearly
from .state import NO_WORD

KEYS = (frosty.KEYS[0], (*frosty.KEYS[1], "word", "heard", "numberings", "trades"))


def write(state: Record, options: Options) -> dict[str, Any]:
    position = frosty.write(state, options)
    if position["invite"] is not None:
        position["invite"]["helper"] = int(state.due)
    position["word"] = None if state.word == NO_WORD else int(state.word) + 1
    if options.word_noise > 0 and state.word != NO_WORD:
        position["heard"] = (state.heard[: options.players] + 1).tolist()
    if options.shuffle_words:
        position["numberings"] = (state.numberings[: options.players, : options.words] + 1).tolist()
    if pairs := [divmod(trade, ROW) for trade in state.trades[: state.turns].tolist()]:
        position["trades"] = [
            None if kid == other else [kid + 1, other + 1] for kid, other in pairs
        ]
    return position


def read(state: Record, options: Options, data: dict[str, Any]) -> None:
    frosty.read(state, options, data)
    state.leader = 0 if options.fixed_leader else state.score % options.players
    with np.errstate(over="ignore"):  # the generator wraps round on purpose
        number_words(state, options)
    has_choice = options.words > 1  # else numberings and noise change nothing
    if data.get("numberings") is not None and has_choice:
        _read_numberings(state, options, data["numberings"])
    state.word = NO_WORD
    if data.get("word") is not None:
        if options.words == 0:
            raise Refusal("word must be null with words=0")
        if state.actor == state.leader:
            raise Refusal(f"word must be null: the step is seat {state.leader}'s, which leads")
        say_clearly(state, typed_whole("word", data["word"], 1, options.words) - 1)
    if data.get("heard") is not None and has_choice:
        _read_heard(state, options, data["heard"])
    if data.get("trades") is not None:
        _read_trades(state, options, data["trades"])
    call_next(state, options)


def _read_heard(state: Record, options: Options, value: Any) -> None:
    if options.word_noise == 0 or state.word == NO_WORD:
        raise Refusal("heard needs a word, and word_noise above 0")
    for seat, given in enumerate(typed_list("heard", value, options.players)):
        heard = typed_whole(f"heard[{seat}]", given, 1, options.words) - 1
        if seat == state.leader and heard != state.word:
            raise Refusal(f"heard[{seat}] must be {state.word + 1}: the leader hears what it says")
        state.heard[seat] = heard


def _read_trades(state: Record, options: Options, value: Any) -> None:
    turns, room = typed_list("trades", value), MAX_CARDS - cards_left(state)
    if len(turns) > room:
        raise Refusal(f"trades lists {len(turns)} turns, but at most {room} cards can be spent")
    state.turns = len(turns)
    for index, turn in enumerate(turns):
        place = f"trades[{index}]"
        kids = (1, 1) if turn is None else typed_list(place, turn, 2)
        kid, other = (typed_whole(place, given, 1, options.kids) - 1 for given in kids)
        state.trades[index] = ROW * kid + other


def _read_numberings(state: Record, options: Options, value: Any) -> None:
    if not options.shuffle_words:
        raise Refusal("numberings need shuffle_words=True")
    for seat, given in enumerate(typed_list("numberings", value, options.players)):
        place = f"numberings[{seat}]"
        listed = typed_list(place, given, options.words)
        numbers = [typed_whole(place, number, 1, options.words) - 1 for number in listed]
        if len(set(numbers)) < len(numbers):
            raise Refusal(f"{place} must list 1 to {options.words} once each")
        state.numberings[seat, : options.words] = numbers
