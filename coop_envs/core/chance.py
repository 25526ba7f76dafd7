"""Piles of cards, and the one door through which chance enters a game.

In play, a draw takes the top card of a shuffled pile. For the exact solver the same draw instead
follows a script, which `next_script` turns like an odometer through every possible outcome.
"""

import numpy as np

from ..compiler.jit import as_index, rule
from ..compiler.native import local_copy, rarely
from ..compiler.rows import ROW
from .records import Record, record
from .rng import below

MAX_KINDS = ROW


def chance_record(events: int) -> np.dtype:
    """A game's source of chance, with room for a script of so many events."""
    return record(
        ("rng", np.uint64),
        ("scripted", np.bool_),
        ("events", np.int8),  # so far in this step
        ("probability", np.float64),  # of their outcomes
        ("script", np.int16, (events,)),  # the outcome of each event
        ("is_last", np.int8, (events,)),  # whether that is the event's last possible one
    )


def pile(capacity: int) -> np.dtype:
    """The record of a pile of up to 127 cards. The top card is `cards[height - 1]`."""
    return record(
        ("height", np.int8), ("counts", np.int8, MAX_KINDS), ("cards", np.uint8, capacity)
    )


@rule
def shuffle(items: np.ndarray, start: int, stop: int, chance: Record) -> None:
    for index in range(start + 1, stop):
        other = start + below(chance, index - start + 1)
        items[index], items[other] = items[other], items[index]


@rule
def shuffle_pile(cards: Record, chance: Record) -> None:
    """Build a pile anew from its `counts`, so that no trace of an earlier order is left."""
    height, source = 0, local_copy(chance)  # in a register
    for kind in range(MAX_KINDS):
        for _ in range(cards.counts[kind]):
            other = np.uint64(below(source, height + 1))
            cards.cards[np.uint64(height)] = cards.cards[other]
            cards.cards[other] = kind
            height += 1
    cards.height, chance.rng = height, source.rng


@rule
def draw(cards: Record, chance: Record) -> int:
    """Take a card off a pile that is not empty."""
    top = int(cards.cards[as_index(cards.height - 1)])
    kind = as_index(_scripted_card(cards, chance) if rarely(chance.scripted) else top)
    cards.height -= 1
    cards.counts[kind] -= 1
    return kind


@rule
def any_but(chance: Record, outcomes: int, barred: int) -> int:
    """A random number below `outcomes` that is not `barred`, to be kept until `turn_up`."""
    outcome = below(chance, outcomes - 1)
    return outcome + int(outcome >= barred)


@rule
def turn_up(chance: Record, face_down: int, outcomes: int, barred: int) -> int:
    """Reveal a number that `any_but` decided earlier. A script goes through all that it can be."""
    if not chance.scripted:
        return int(face_down)
    outcome = int(chance.script[chance.events])
    _note_event(chance, outcome, 1 / (outcomes - 1), outcome == outcomes - 2)
    return outcome + int(outcome >= barred)


@rule
def _scripted_card(cards: Record, chance: Record) -> int:
    kind = int(chance.script[chance.events])
    while cards.counts[kind] == 0:
        kind += 1
    later = 0
    for other in range(kind + 1, MAX_KINDS):
        later += cards.counts[other]
    _note_event(chance, kind, int(cards.counts[kind]) / int(cards.height), later == 0)
    return kind


@rule
def _note_event(chance: Record, outcome: int, probability: float, is_last: bool) -> None:
    chance.script[chance.events] = outcome
    chance.is_last[chance.events] = is_last
    chance.probability *= probability
    chance.events += 1


@rule
def first_script(chance: Record) -> None:
    chance.scripted = True
    chance.events = 0
    chance.probability = 1.0
    for event in range(len(chance.script)):
        chance.script[event] = 0


@rule
def next_script(chance: Record, played: Record) -> bool:
    """Set `chance` to the script after the one just `played`. False if that was the last."""
    event = played.events - 1
    while event >= 0 and played.is_last[event]:
        event -= 1
    first_script(chance)
    for earlier in range(event + 1):
        chance.script[earlier] = played.script[earlier] + (earlier == event)
    return event >= 0


def stack(cards: Record, top_first: list[int]) -> None:
    """Lay a pile in the given order."""
    cards.height = len(top_first)
    cards.cards[: len(top_first)] = top_first[::-1]
    cards.counts[:] = np.bincount(top_first, minlength=MAX_KINDS) if top_first else 0


def listed(cards: Record) -> list[int]:
    """A pile's cards, the top one first."""
    return cards.cards[: cards.height][::-1].tolist()
