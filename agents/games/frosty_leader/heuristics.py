"""Follow the Leader: followers do what the word means in `menu.py`, and the leader plans for all.

The leader weighs each turn by the cards that it wastes, and by those that the next turn will.
Without words a follower takes the first entry of its menu, which the leader counts on.
"""

from typing import NamedTuple

import numpy as np

from coop_envs.compiler.jit import rule
from coop_envs.core.records import Record
from coop_envs.games.frosty_leader.actions import SAY
from coop_envs.games.frosty_parade.actions import DISCARD
from coop_envs.games.frosty_parade.observation import marked
from coop_envs.games.frosty_parade.orders import AFTER_TRADE, MAX_KIDS, NEEDED, NUMBER
from coop_envs.games.frosty_parade.parade import IN_ORDER
from coop_envs.games.frosty_parade.state import WILD

from ...policies.scripted import UNPLAYABLE, action_of, ranked
from ..frosty_parade import heuristics as frosty_parade
from .menu import (
    ANSWER,
    KIND,
    MOVE,
    PLACE,
    THROW_IN,
    WILD_ANSWER,
    WILD_INVITE,
    WILD_MOVE,
    answer_menu,
    entry_action,
    entry_meant,
    first_entry,
    hand_of,
    holds,
    turn_menu,
    without_first,
)

BLIND_ORDER = ("say", *frosty_parade.BLIND_ORDER)
far_enough = frosty_parade.far_enough

# Costs, in points.
CARD = 100
WILD_COST = 15
DISCARDED_CARD = 85
NEW_TILE = 30  # what the first turn on an unknown tile is taken to waste
NEXT_TURN = 70  # the weight of the next turn, in percent: its seat may yet draw a better card


class Outlook(NamedTuple):
    """What the leader plans with: how the parade stands to the tile, and two seats' hands."""

    disorder: int
    leader_hand: int
    follower_hand: int


@rule
def choose(view: Record, legal: np.ndarray, options: Record) -> int:
    if must_keep_to_code(view):
        return follow(view, options)
    if view.speaking:
        return SAY + best_word(view, options)
    return lead(view, legal, options)


@rule
def must_keep_to_code(view: Record) -> bool:
    """A follower who searched would only break the code: it knows nothing about the tile."""
    return view.leader[0] == 0


@rule
def follow(view: Record, options: Record) -> int:
    leader, hand = max(marked(view.leader), 1), hand_of(view, 0)
    menu = menu_of(view, options, hand, hand_of(view, leader))
    if not menu:
        return DISCARD
    return entry_action(entry_meant(menu, max(marked(view.word), 0)), hand, leader)


@rule
def menu_of(view: Record, options: Record, hand: int, leader_hand: int) -> int:
    invited = marked(view.invited)
    if invited >= 0:
        return answer_menu(hand, invited, options.kids)
    return turn_menu(hand, leader_hand, options.kids)


@rule
def outlook_of(view: Record, follower: int) -> Outlook:
    digits = 0
    for position in range(MAX_KIDS - 1):
        digits = MAX_KIDS * digits + max(marked(view.goes_to[position]), 0)
    return Outlook(int(NUMBER[digits]), hand_of(view, 0), hand_of(view, follower))


@rule
def spent(view: Record, offset: int, hand: int, card: int) -> int:
    return hand if view.hands[offset, card] > 1 else hand & ~(1 << card)


@rule
def gain(disorder: int, position: int, other: int) -> int:
    return CARD * (int(NEEDED[disorder]) - int(NEEDED[AFTER_TRADE[disorder, position, other]]))


@rule
def traded(now: Outlook, position: int, other: int) -> Outlook:
    """Hands are by position, so they change with the parade."""
    both = (1 << position) | (1 << other)
    leader, follower = now.leader_hand, now.follower_hand
    leader ^= both if holds(leader, position) != holds(leader, other) else 0
    follower ^= both if holds(follower, position) != holds(follower, other) else 0
    return Outlook(int(AFTER_TRADE[now.disorder, position, other]), leader, follower)


@rule
def best_answer(disorder: int, hand: int, invited: int, kids: int, choices: int) -> int:
    """The points of the best among the first `choices` answers."""
    best, menu = UNPLAYABLE, answer_menu(hand, invited, kids)
    for _ in range(choices):
        if menu:
            entry = first_entry(menu)
            cost = CARD + WILD_COST * int(KIND[entry] == WILD_ANSWER)
            best = max(best, gain(disorder, invited, int(PLACE[entry])) - cost)
            menu = without_first(menu)
    return best


@rule
def turn_points(disorder: int, entry: int, helper_hand: int, options: Record, choices: int) -> int:
    kind, position = int(KIND[entry]), int(PLACE[entry])
    if kind == THROW_IN:
        return -DISCARDED_CARD * int(options.hand_size)
    cost = CARD + WILD_COST * int(kind in (WILD_MOVE, WILD_INVITE))
    if kind in (MOVE, WILD_MOVE):
        return gain(disorder, position, position + 1) - cost
    return best_answer(disorder, helper_hand, position, options.kids, choices) - cost


@rule
def next_turn(now: Outlook, options: Record, leaders: bool) -> int:
    """The weighted points of the best turn that the leader, or else the follower, has next."""
    if now.disorder == IN_ORDER:
        return -NEW_TILE
    words, best = max(int(options.words), 1), UNPLAYABLE
    hand, helper_hand = now.follower_hand, now.leader_hand
    turns, answers = words, MAX_KIDS
    if leaders:
        hand, helper_hand, turns, answers = helper_hand, hand, 3 * MAX_KIDS, words
    menu = turn_menu(hand, helper_hand, options.kids)
    while menu and turns:
        points = turn_points(now.disorder, first_entry(menu), helper_hand, options, answers)
        best = max(best, points)
        menu, turns = without_first(menu), turns - 1
    return best * NEXT_TURN // 100


@rule
def trade_points(view: Record, options: Record, now: Outlook, position: int, other: int) -> int:
    """The gain of a trade, with the next turn's points. The cards are already out of the hands."""
    leaders_next = marked(view.turn) + 1 == options.players - 1
    later = next_turn(traded(now, position, other), options, leaders_next)
    return gain(now.disorder, position, other) + later


@rule
def answer_points(
    view: Record, options: Record, now: Outlook, helper: int, invited: int, entry: int
) -> int:
    wild = KIND[entry] == WILD_ANSWER
    card = WILD if wild else int(PLACE[entry])
    if helper == 0:
        now = Outlook(now.disorder, spent(view, 0, now.leader_hand, card), now.follower_hand)
    else:
        now = Outlook(now.disorder, now.leader_hand, spent(view, helper, now.follower_hand, card))
    return trade_points(view, options, now, invited, int(PLACE[entry])) - CARD - WILD_COST * wild


@rule
def entry_points(view: Record, options: Record, seat: int, other: int, entry: int) -> int:
    """An entry of the menu of `seat`, whom `other` would answer. One of the two is the leader."""
    now, kind, position = outlook_of(view, seat + other), int(KIND[entry]), int(PLACE[entry])
    if kind >= ANSWER and kind != THROW_IN:
        return answer_points(view, options, now, seat, marked(view.invited), entry)
    if kind == THROW_IN:
        return next_turn(now, options, seat != 0) - DISCARDED_CARD * int(view.hand_sizes[seat])
    hand, wild = hand_of(view, seat), kind in (WILD_MOVE, WILD_INVITE)
    hand = spent(view, seat, hand, WILD if wild else position + int(not holds(hand, position)))
    if seat == 0:
        now = Outlook(now.disorder, hand, now.follower_hand)
    else:
        now = Outlook(now.disorder, now.leader_hand, hand)
    cost = CARD + WILD_COST * wild
    if kind in (MOVE, WILD_MOVE):
        return trade_points(view, options, now, position, position + 1) - cost
    best, menu = UNPLAYABLE, answer_menu(hand_of(view, other), position, options.kids)
    for _ in range(MAX_KIDS if other == 0 else max(int(options.words), 1)):
        if menu:
            best = max(best, answer_points(view, options, now, other, position, first_entry(menu)))
            menu = without_first(menu)
    return best - cost


@rule
def best_word(view: Record, options: Record) -> int:
    follower = max(marked(view.actor) + 1, 1)
    menu = menu_of(view, options, hand_of(view, follower), hand_of(view, 0))
    best, chosen = UNPLAYABLE, 0
    for word in range(options.words):
        if menu:
            points = entry_points(view, options, follower, 0, first_entry(menu))
            if points > best:
                best, chosen = points, word
            menu = without_first(menu)
    return chosen


@rule
def lead(view: Record, legal: np.ndarray, options: Record) -> int:
    """The leader's own step: the best entry of its whole menu, with any seat as the helper."""
    hand, best = hand_of(view, 0), ranked(UNPLAYABLE, DISCARD, legal)
    for helper in range(1, options.players):
        menu = menu_of(view, options, hand, hand_of(view, helper))
        while menu:
            entry = first_entry(menu)
            points = entry_points(view, options, 0, helper, entry)
            best = max(best, ranked(points, entry_action(entry, hand, helper), legal))
            menu = without_first(menu)
    return action_of(best)
