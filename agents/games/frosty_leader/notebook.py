"""What followed each word, and what a follower learns once a tile is done with.

These read whole states. A note has only what its seat saw; a recap shows the tile, so the table
asks for one only when that is completed or the game is over.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from coop_envs.core.records import Record
from coop_envs.games.frosty_leader.actions import SAY
from coop_envs.games.frosty_leader.options import Options
from coop_envs.games.frosty_leader.state import NO_WORD
from coop_envs.games.frosty_parade.actions import BACKWARD, DISCARD, NEIGHBOUR, OFFSET, POSITION
from coop_envs.games.frosty_parade.orders import AFTER_TRADE, NEEDED, ORDERS
from coop_envs.games.frosty_parade.state import WILD

from .scene import PLACES, WORDS
from .words import kind_of


def note(state: Record, action: int, seat: int) -> dict[str, Any] | None:
    """A follower's step, with the word before it as `seat` heard that."""
    if action >= SAY or state.word == NO_WORD:
        return None
    word = WORDS[state.numberings[seat, state.heard[seat]]]
    places = np.unique(POSITION[state.legal[:DISCARD].nonzero()[0]])  # that it had a card for
    held = [_kid_at(state, place) for place in places]
    return {"word": word, "seat": int(state.actor), "held": held} | _step(state, action)


def recap(
    states: Sequence[Record],
    actions: Sequence[int],
    meant: Mapping[int, int],
    options: Options,
    seat: int,
) -> dict[str, Any] | None:
    """For a follower, the tile under which these steps were taken, and what each word asked for.

    That is the step that the leader `meant`, by its index here, or else those that waste least.
    """
    if states[0].leader == seat:
        return None
    words = []
    for index, (state, action) in enumerate(zip(states, actions, strict=True)):
        if done := note(state, action, seat):
            wanted = [meant[index]] if index in meant else _best(state, options)
            steps = {str(step := _step(state, each)): step for each in wanted}  # wild or not
            was_met = _effect(state, action) in [_effect(state, each) for each in wanted]
            words.append(done | {"index": index, "wanted": [*steps.values()], "was_met": was_met})
    tile = (ORDERS[states[0].tiles[states[0].score], : options.kids] + 1).tolist()
    return {"tile": tile, "steps": len(states), "words": words, "is_meant": bool(meant)}


def _step(state: Record, action: int) -> dict[str, Any]:
    kind = kind_of(action)
    if action == DISCARD:
        return {"kind": kind}
    if kind == "move":
        kind = "back" if BACKWARD[action] else "forward"
    return {"kind": kind} | _kid_at(state, POSITION[action])


def _kid_at(state: Record, place: int) -> dict[str, Any]:
    return {"kid": int(state.parade[place]) + 1, "place": PLACES[place]}


def _effect(state: Record, action: int) -> tuple[str, set[int]]:
    """Its kind and the places that it touches, which are the same whichever card does it."""
    if action == DISCARD:
        return "discard", set()
    other = {"move": NEIGHBOUR[action], "invite": POSITION[action]}.get(kind := kind_of(action))
    if other is None:
        other = state.parade.tolist().index(state.invited_kid)
    return kind, {int(POSITION[action]), int(other)}


def _best(state: Record, options: Options) -> list[int]:
    """The legal steps after whose turn the tile has cost the fewest cards in all."""

    def cost(action: int) -> int:
        kind, places = _effect(state, action)
        if kind == "discard":
            return int(state.hand_sizes[state.actor] + NEEDED[state.disorder])
        needed = NEEDED[AFTER_TRADE[state.disorder, min(places)]]
        if kind != "invite":
            return 1 + int(needed[max(places)])
        hand = state.hands[(state.actor + OFFSET[action]) % options.players]
        held = [p for p in range(options.kids) if hand[WILD] or hand[state.parade[p]]]
        return 2 + min(int(needed[place]) for place in held if place not in places)

    costs = {action: cost(action) for action in np.flatnonzero(state.legal).tolist()}
    return [action for action in costs if costs[action] == min(costs.values())]
