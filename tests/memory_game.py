"""Echo: each of two seats is shown a card, and at its next step must name it unseen."""

from dataclasses import dataclass, replace

import numpy as np
import tiny_game

from coop_envs.apis.env import CardGameEnv
from coop_envs.apis.vector import CardGameVectorEnv
from coop_envs.compiler.jit import rule
from coop_envs.core.chance import draw, pile, shuffle_pile
from coop_envs.core.game import LOSS, WIN, state_record
from coop_envs.core.records import Layout, Part

KINDS, SEATS = 2, 2
LAYOUT = Layout(Part("card", (KINDS,)), Part("naming"))


@dataclass(frozen=True)
class Options:
    players: int = SEATS

    def packed(self):
        return {"players": self.players}

    def lowest_shaped_return(self):
        return 0.0

    def unsolvable(self):
        return "a seat must remember"


@rule
def deal(state, options):
    for kind in range(KINDS):
        state.deck.counts[kind] = 4
    shuffle_pile(state.deck, state.chance)
    for seat in range(SEATS):
        state.cards[seat] = draw(state.deck, state.chance)


@rule
def is_legal(state, options, action):
    return state.steps >= SEATS or action == 0


@rule
def apply(state, options, action):
    if state.steps >= SEATS and action == state.cards[state.actor]:
        state.score += 1
    state.steps += 1
    state.actor = state.steps % SEATS
    if state.steps == 2 * SEATS:
        state.outcome = WIN if state.score == SEATS else LOSS


@rule
def progress(state, options):
    return int(state.score)


@rule
def observe(state, options, seat, reveal, view):
    if reveal or state.steps < SEATS:
        view.card[state.cards[seat]] = 1
    view.naming = state.steps >= SEATS


@rule
def recall(state, options, view):
    return False


@rule
def resample(state, options):
    shuffle_pile(state.deck, state.chance)


GAME = replace(
    tiny_game.GAME,
    name="Echo",
    module=__name__,
    options=Options,
    state=state_record(KINDS, ("steps", np.int8), ("cards", np.int8, SEATS), ("deck", pile(8))),
    action_kinds={"name": range(KINDS)},
    layout=LAYOUT,
    observation_size=lambda options: LAYOUT.size,
    deal=deal,
    is_legal=is_legal,
    apply=apply,
    progress=progress,
    observe=observe,
    recall=recall,
    resample=resample,
)


class Env(CardGameEnv):
    game = GAME


class VectorEnv(CardGameVectorEnv):
    single = Env
