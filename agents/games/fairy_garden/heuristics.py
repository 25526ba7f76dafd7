"""Fairy Garden: collect when you can, save flowers in danger, and pool each colour in one hand."""

import numpy as np

from coop_envs.compiler.jit import rule
from coop_envs.core.records import Record
from coop_envs.games.fairy_garden.actions import (
    DISCARD,
    PASS,
    SET_SIZE,
    USE_WAND,
    collect_action,
    give_action,
)
from coop_envs.games.fairy_garden.options import MAX_COLOURS, RAINBOW, UNICORN, WAND
from coop_envs.games.fairy_garden.state import DISCARDING, SNOWED_IN

from ...policies.scripted import UNPLAYABLE, action_of, ranked

BLIND_ORDER = ("collect", "wand", "pass", "give", "discard")

# Points for each kind of action; passing is worth none.
WIN, RESCUE, COLLECT, COMPLETE_A_SET, SPEND_A_SPARE = 900, 800, 700, 600, 100


@rule
def choose(view: Record, legal: np.ndarray, options: Record) -> int:
    if view.phase[SNOWED_IN]:
        return PASS
    if view.phase[DISCARDING]:
        return least_useful(view, legal, options)
    jewels_left = options.colours
    for colour in range(MAX_COLOURS):
        jewels_left -= int(view.jewels[colour])
    crowded = view.hand_sizes[0] > options.hand_limit
    best = ranked(0, PASS, legal)
    for colour in range(MAX_COLOURS):
        rainbows = max(SET_SIZE - int(view.hands[0, colour]), 0)
        points = (WIN if jewels_left == 1 else COLLECT) - 10 * rainbows
        best = max(best, ranked(points, collect_action(colour, rainbows), legal))
        points = RESCUE if view.at_risk[colour] else SPEND_A_SPARE if crowded else -100
        points += 20 * int(view.snow[colour]) + int(view.storm[colour])
        best = max(best, ranked(points, USE_WAND + colour, legal))
    for offset in range(1, options.players if view.hands[0, UNICORN] else 0):
        for colour in range(MAX_COLOURS):
            own, theirs = int(view.wanted[0, colour]), int(view.wanted[offset, colour])
            towards_set = theirs + int(view.hands[offset, RAINBOW])
            if own > 0 and towards_set == SET_SIZE - 1:
                points = COMPLETE_A_SET + theirs - offset
            elif 0 < own <= theirs < SET_SIZE and towards_set < SET_SIZE and crowded:
                points = 2 * SPEND_A_SPARE - offset
            else:
                points = UNPLAYABLE
            best = max(best, ranked(points, give_action(offset, colour), legal))
            if towards_set == SET_SIZE - 1 and not view.jewels[colour]:
                points = COMPLETE_A_SET - 50 - offset
                best = max(best, ranked(points, give_action(offset, RAINBOW), legal))
    return action_of(best)


@rule
def least_useful(view: Record, legal: np.ndarray, options: Record) -> int:
    best = ranked(-100, DISCARD + RAINBOW, legal)
    best = max(best, ranked(-45, DISCARD + WAND, legal))
    best = max(best, ranked(-15 if view.hands[0, UNICORN] > 1 else -35, DISCARD + UNICORN, legal))
    for colour in range(MAX_COLOURS):
        held = int(view.wanted[0, colour])
        worth = 0 if held == 0 or held > SET_SIZE else 25 * held
        best = max(best, ranked(-worth, DISCARD + colour, legal))
    return action_of(best)
