"""The families of codes: what a word can name, and how to say that in plain words.

A word has one of six meanings. Of the steps that fit it best, a follower takes its favourite.
"""

import numpy as np

from coop_envs.compiler.jit import as_index, rule
from coop_envs.core.records import Record, record
from coop_envs.games.frosty_leader.options import MAX_WORDS
from coop_envs.games.frosty_parade.actions import DISCARD, POSITION, USES_WILD
from coop_envs.games.frosty_parade.observation import marked
from coop_envs.games.frosty_parade.orders import MAX_KIDS
from coop_envs.games.frosty_parade.state import WILD

from .steps import NOBODY, TRAITS, Spot, is_answer, is_move, liking, traded_with, traits_of

PRACTICE = ("menu", "place", "distance", "thirds", "card", "kid", "order")
FURTHER = ("sum", "clock")  # for tuning on families that an agent has not trained with
HELD_OUT = ("habit", "beside", "stock", "echo")
FAMILIES = (*PRACTICE, *FURTHER, *HELD_OUT)
MENU, PLACE, DISTANCE, THIRDS, CARD, KID, ORDER, SUM, CLOCK, HABIT, BESIDE, STOCK, ECHO = range(13)
MEANINGS = 6

# When a contextual code uses its second variant.
CUES = (
    "",
    "it answers an invitation",
    "it holds a wild",
    "the leader holds a wild",
    "it holds two cards of one kid",
    "fewer than 20 cards are left",
)
CODE = record(
    ("rng", np.uint64),  # while it is drawn
    ("likes", np.int64, len(TRAITS)),
    ("cue", np.int8),
    ("families", np.int8, 2),  # of its two variants
    ("meanings", np.int8, (2, MAX_WORDS)),  # of each word
    ("orders", np.int8, (MEANINGS, MAX_KIDS)),  # how early each place comes, in the family `order`
    # If so, a discard counts as a step at place 1, and `distance` names only the kid who is played.
    ("is_by_hand", np.bool_),
)
_HABITS = ("front", "back", "middle", "move", "wild", "unmoved")
_HABIT_TRAITS = np.array([list(TRAITS).index(name) for name in _HABITS])


@rule
def variant_for(code: Record, now: Spot) -> int:
    view, most = now.seen, 0
    if code.cue == 0:
        return 0
    for place in range(MAX_KIDS):
        most = max(most, view.hands[now.seat, place])
    has_wild, leader_has_wild = view.hands[now.seat, WILD] > 0, view.hands[1 - now.seat, WILD] > 0
    cues = now.invited != NOBODY, has_wild, leader_has_wild, most > 1, view.cards_left < 20
    return int(cues[code.cue - 1])


@rule
def _kinds_before(hand: np.ndarray, card: int) -> int:
    count = 0
    for other in range(card):
        count += hand[other] > 0
    return count


@rule
def _measure(family: int, now: Spot, card: int) -> int:
    """What `STOCK` or `BESIDE` sorts the kinds of card in a hand by."""
    if family == STOCK:
        return -now.seen.decks[0, card] - now.seen.decks[1, card]
    distance = MAX_KIDS
    for place in range(MAX_KIDS * (card != WILD)):
        if now.seen.hands[1 - now.seat, place] > 0:
            distance = min(distance, abs(place - card))
    return distance


@rule
def _rank_in_hand(family: int, now: Spot, card: int) -> int:
    rank, own = 0, _measure(family, now, card)
    for other in range(WILD + 1):
        comes_first = _measure(family, now, other) < own + (other < card)
        rank += now.seen.hands[now.seat, other] > 0 and comes_first
    return rank


@rule
def _place_named(family: int, meaning: int, now: Spot) -> int:
    """In the families whose words each point at one kid."""
    start = 0
    if family == KID:
        for place in range(MAX_KIDS):
            start += place * (now.parade[place] == meaning)
        return start
    if family == DISTANCE:
        start = now.invited + 1
    elif family == CLOCK:
        start = as_index(now.seen.cards_left)
    elif family == ECHO:
        start = max(marked(now.seen.recent_kids[now.seat, 0]), 0)
    return (start + meaning) % MAX_KIDS


@rule
def fit(code: Record, family: int, meaning: int, now: Spot, step: int) -> int:
    """How well a step fits a meaning. In several families, meanings 3 to 5 ask for a move."""
    place, other = as_index(POSITION[step]), traded_with(now, step)
    card = WILD if USES_WILD[step] else place
    is_kind = is_answer(step) or (meaning >= 3) == is_move(step)
    if family == THIRDS:
        return int(is_kind and meaning % 3 == place // 2)
    if family == CARD:
        return int(is_kind and meaning % 3 == _kinds_before(now.seen.hands[now.seat], card + 1) - 1)
    if family in (BESIDE, STOCK):
        return int(is_kind and meaning % 3 == _rank_in_hand(family, now, card))
    if family == ORDER:
        return MAX_KIDS * (1 + is_kind) - code.orders[meaning, place]
    if family == SUM:
        return int((place + other) % MEANINGS == meaning)
    if family == HABIT:
        return traits_of(now, step)[_HABIT_TRAITS[meaning]]
    named = _place_named(family, meaning, now)
    if named == place:
        return 1 + (family == KID)
    is_pushed = is_move(step) and named == other
    return int(is_pushed and not (code.is_by_hand and family == DISTANCE))


@rule
def step_meant(code: Record, now: Spot, steps: np.ndarray, liked: np.ndarray, word: int) -> int:
    """Which of the steps a follower takes on a word. `liked` is from `rank_steps`."""
    variant = variant_for(code, now)
    family, meaning = code.families[variant], code.meanings[variant, word]
    if family == MENU:  # a word past the end means the last entry
        return int(liked[min(meaning, len(steps) - 1)])
    best, best_fit = 0, -1
    for index in liked[: len(steps)]:
        can_fit = code.is_by_hand or steps[index] != DISCARD
        found = fit(code, family, meaning, now, steps[index]) * can_fit
        if found > best_fit:
            best, best_fit = index, found
    return best


@rule
def rank_steps(code: Record, now: Spot, steps: np.ndarray, room: np.ndarray) -> None:
    """Write the steps' indexes to `room[0]`, the favourite first. It works in `room[1]`."""
    liked, amounts = room[0], room[1]
    for index, step in enumerate(steps):
        amounts[index], rank = liking(code.likes, now, step), index
        while rank > 0 and amounts[liked[rank - 1]] < amounts[index]:
            liked[rank] = liked[rank - 1]
            rank -= 1
        liked[rank] = index


def meaning_in_words(code: Record, family: int, meaning: int, answers: bool) -> str:
    """What a follower is asked to do, in a turn or in an answer. Places count from 1."""
    number, third, favourite = meaning + 1, meaning % 3, "take its favourite step"
    nth = ("first", "second", "third", "fourth", "fifth", "sixth")
    verb, other_verb = ("move", "invite") if meaning >= 3 else ("invite with", "move")
    verb, shift = ("answer with", "answer with") if answers else (verb, "shift")
    kind = f"{verb} its {nth[third]} kind of card, counting from"
    order = ", ".join(str(place + 1) for place in np.argsort(code.orders[meaning]))
    last = "the kid that it played in its last turn (if none, the front one)"
    echo = f"the kid {meaning} behind {last}, round the end" if meaning else last
    asked = {
        MENU: f"take its {nth[meaning]} favourite step, or else its last" if meaning else favourite,
        PLACE: f"{shift} the kid at place {number}",
        DISTANCE: f"answer with the kid {number} behind the invited one, round the end",
        THIRDS: f"{verb} a kid at place {2 * third + 1} or {2 * third + 2}",
        CARD: f"{kind} the front, with wilds last",
        KID: f"answer with kid {number}",
        ORDER: f"{verb} the first kid that it can, of those at places {order}",
        SUM: f"make a trade whose places add up to {meaning + 2} or {meaning + 8}",
        CLOCK: f"{shift} the kid at place {number} plus the cards left, round the end",
        HABIT: f"choose {TRAITS[_HABITS[meaning]]}",
        BESIDE: f"{kind} the one nearest to a kid that the leader holds, with wilds last",
        STOCK: f"{kind} the one that the decks hold most of",
        ECHO: f"{shift} {echo}",
    }
    if not answers:
        asked[DISTANCE] = asked[PLACE]
        asked[KID] = f"move or invite with kid {number}, or else push it aside"
        asked[ORDER] += f"; if it cannot, {other_verb} in that order"
        asked[SUM] += ", where an invitation counts its place twice"
    elif (family, meaning) in ((DISTANCE, MEANINGS - 1), (HABIT, _HABITS.index("move"))):
        return favourite  # no answer fits better than another
    return asked[family]
