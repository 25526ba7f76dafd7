"""Reading an observation, and rebuilding the steps that were played since the one before."""

from typing import Any, NamedTuple

import numpy as np

from coop_envs.core.task import Task
from coop_envs.games.frosty_parade import actions
from coop_envs.games.frosty_parade.orders import MAX_KIDS, NUMBER
from coop_envs.games.frosty_parade.state import DISCARDED, MOVED_BACK, NO_TURN, SWAPPED

from ....policies.agent import unfit_observation
from .steps import (
    COPIES,
    HAND_NUMBER,
    HAND_SIZE,
    HANDS,
    INVITE,
    KIND,
    NOBODY,
    Situation,
    card_of,
    traded,
    traded_hand,
    without,
)

OWN, PARTNER = 0, 1
_DIGITS = (HAND_SIZE + 1) ** np.arange(COPIES.shape[1])
_BY_COPIES = dict(zip((COPIES @ _DIGITS).tolist(), HANDS, strict=True))


class SeatView(NamedTuple):
    """One observation. Pairs hold the viewer's entry, and then the partner's."""

    situation: Situation
    cards_left: int
    tiles_to_go: int
    player: int = OWN  # whose turn it is
    leads: bool = False
    speaks: bool = False
    word: int = NOBODY
    order: int = 0  # where the tile sends the kid at each position, if the viewer leads
    kinds: tuple[int, ...] = (NO_TURN, NO_TURN)  # of the last turns
    wilds: tuple[int, ...] = (0,) * 4  # for each kid of `situation.recent`


class CardPlay(NamedTuple):
    seat: int  # OWN or PARTNER
    action: int
    trade: tuple[int, int] | None  # the two positions, if it ends a turn and is no discard
    situations: list[Situation]  # the partner's: several if the order of two draws is unknown


def views_of(task: Task, observations: np.ndarray) -> list[SeatView]:
    layout = task.game.layout
    numbers = observations / layout.scale
    parts = np.nan_to_num(numbers).astype(np.int8).view(layout.dtype)[:, 0]
    unfit = (numbers != np.rint(numbers)).any(1) | (parts["hands"] < 0).any((1, 2))
    unfit |= (parts["hands"].sum(2) > HAND_SIZE).any(1)
    if unfit.any():
        raise unfit_observation(task, int(unfit.argmax()))

    def marked(flags: np.ndarray) -> np.ndarray:
        return np.where(flags.any(-1), flags.argmax(-1), NOBODY)

    columns = (
        parts["hands"][:, :2] @ _DIGITS,
        marked(parts["invited"]),
        marked(parts["recent_kids"][:, :2]).reshape(-1, 4),
        marked(parts["recent_kind"][:, :2]) + 1,
        parts["recent_wilds"][:, :2].reshape(-1, 4),
        parts["cards_left"],
        parts["tiles_to_go"],
        parts["turn"][:, 0],
        parts["leader"][:, 0] == 1,
        parts["speaking"] == 1,
        marked(parts["word"]),
        NUMBER[parts["goes_to"][:, :-1].argmax(2) @ MAX_KIDS ** np.arange(MAX_KIDS - 2, -1, -1)],
    )
    views = []
    for row in zip(*(column.tolist() for column in columns), strict=True):
        (own, other), invited, recent, kinds, wilds, *rest = row
        situation = Situation(_BY_COPIES[own], _BY_COPIES[other], invited, tuple(recent))
        views.append(SeatView._make((situation, *rest, tuple(kinds), tuple(wilds))))
    return views


def opening(task: Task, seat: int) -> SeatView:
    """Stands in for a view before the first step. It does not know the hands."""
    options: Any = task.game_options
    return SeatView(Situation((), ()), options.cards, options.goal, player=seat, leads=seat == 0)


def steps_between(before: SeatView, after: SeatView) -> list[CardPlay] | None:
    """The card plays between two views of one seat; `None` if the views do not tell.

    They are the rest of one turn and, if that was the viewer's, perhaps the partner's next. A
    view shows the last turn of each seat, and the count of cards says how many steps are new.
    """
    spent = before.cards_left - after.cards_left
    if spent == 0:
        return []
    if spent > 1 and not after.situation.hand:  # the partner may have had several turns in a row
        return None
    for players in ([OWN], [OWN, PARTNER]) if before.player == OWN else ([PARTNER],):
        turns = _last_turns(after, players)
        steps = [step for turn in turns for step in turn]
        if before.situation.is_answer:  # the invitation is no news
            steps = steps[1:]
        if all(turns) and _could_spend(steps, spent, before):
            return _with_situations(steps, before, after)
    return None


def _last_turns(view: SeatView, players: list[int]) -> list[list[CardPlay]]:
    """The last turns of these seats, which played in this order, by the positions of their time."""
    turns: list[list[CardPlay]] = []
    recent = view.situation.recent
    for seat in reversed(players):
        kind, kids = view.kinds[seat], slice(2 * seat, 2 * seat + 2)
        (kid, other_kid), (wild, other_wild) = recent[kids], view.wilds[kids]
        trade = other_kid, kid  # each now stands where the other stood
        if kind == NO_TURN:
            steps = []
        elif kind == DISCARDED:
            steps = [CardPlay(seat, actions.DISCARD, None, [])]
        elif kind != SWAPPED:
            action = actions.move_action(other_kid, int(kind == MOVED_BACK), wild)
            steps = [CardPlay(seat, action, trade, [])]
        elif other_kid == NOBODY:
            steps = [CardPlay(seat, actions.invite_action(kid, 1, wild), None, [])]
        else:
            steps = [
                CardPlay(seat, actions.invite_action(other_kid, 1, wild), None, []),
                CardPlay(1 - seat, actions.answer_action(kid, other_wild), trade, []),
            ]
        turns.insert(0, steps)
        if other_kid != NOBODY:
            recent = traded(recent, *trade)
    return turns


def _could_spend(steps: list[CardPlay], spent: int, before: SeatView) -> bool:
    """A discard spends a hand, which is a card short after an answer that drew nothing."""
    least = most = 0
    for index, step in enumerate(steps):
        size = len(before.situation[:2][step.seat]) or HAND_SIZE
        is_discard, has_played = step.action == actions.DISCARD, index > 1
        least += size - has_played if is_discard else 1
        most += size if is_discard else 1
    return least <= spent <= most


def _with_situations(steps: list[CardPlay], before: SeatView, after: SeatView) -> list[CardPlay]:
    """Play the steps from `before`. What was drawn on the way is read from `after`."""
    now = before.situation.for_other_seat()
    is_sure = bool(now.hand)  # that nobody has drawn
    unseen = sum(step.seat == PARTNER for step in steps)
    for step in steps:
        if step.seat == PARTNER:
            possible = [now] if is_sure else _after_draws(now, step, after)
            # None may fit if the caller has skipped some views.
            step.situations.extend(each for each in possible if step.action in each.steps)
            unseen -= 1
        if not unseen:
            break
        now = _played(now, step)
        is_sure = is_sure and step.trade is None and step.action != actions.DISCARD
    return steps


def _played(now: Situation, step: CardPlay) -> Situation:
    """From the partner's side, and with only the cards that were there before."""
    hands, recent = [now.other_hand, now.hand], [now.recent[2:], now.recent[:2]]
    place, card, invited = int(actions.POSITION[step.action]), card_of(step.action), NOBODY
    if step.action == actions.DISCARD:
        hands[step.seat], recent[step.seat] = (), (NOBODY, NOBODY)
    elif card in hands[step.seat]:
        hands[step.seat] = without(hands[step.seat], card)
    if KIND[step.action] == INVITE:
        invited, recent[step.seat] = place, (place, NOBODY)
    kids = (*recent[PARTNER], *recent[OWN])
    if step.trade is not None:
        player = 1 - step.seat if now.is_answer else step.seat
        recent[player] = step.trade
        kids = traded((*recent[PARTNER], *recent[OWN]), *step.trade)
        hands = [traded_hand(hand, *step.trade) for hand in hands]
    return Situation(hands[PARTNER], hands[OWN], invited, kids)


def _after_draws(known: Situation, step: CardPlay, after: SeatView) -> list[Situation]:
    """The situations in which the partner may have taken the last step before `after`."""
    own, held = (traded_hand(hand, *(step.trade or (0, 0))) for hand in after.situation[:2])
    if step.action == actions.DISCARD:
        kept = [known.hand] if len(known.hand) == HAND_SIZE else []
    else:
        has_drawn = step.trade is not None and len(held) == HAND_SIZE
        rests = {without(held, card) for card in held} if has_drawn else {held}
        kept = sorted(tuple(sorted((*rest, card_of(step.action)))) for rest in rests)
    return [
        Situation(hand, own, known.invited, known.recent)
        for hand in kept
        if hand in HAND_NUMBER and all(hand.count(c) >= known.hand.count(c) for c in known.hand)
    ]
