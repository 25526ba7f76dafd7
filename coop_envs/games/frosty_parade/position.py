"""Frosty Parade's positions as JSON data, in which kids count from 1.

    parade       the kids, front first
    tiles        those still to complete, beginning with the face-up one
    hands        a list for each seat, of kids' numbers and "wild"
    decks        two lists, top card first; the second is empty with `one_deck`

These are optional:

    completed    the tiles done
    turn         the player; during a swap, the inviter
    invite       during a swap, such as {"helper": 1, "kid": 4}; the inviter's card is gone
    recent       each seat's last turn or null, such as {"kind": "swap", "kids": [4, 6],
                 "wilds": [false, true], "helper": 1}. `kind` is forward, back, swap or discard,
                 and `kids` has the player's, then the neighbour or the answer
    spare_tiles  those of the option `tiles` that this game leaves out
    known        with `hidden_hands`: the cards that each seat is known to hold
"""

from collections.abc import Sequence
from typing import Any

from ...compiler.rows import ROW
from ...core.chance import listed, stack
from ...core.records import Record
from ...guards.checks import Refusal, flag, tidy, typed_list, typed_mapping, typed_name, typed_whole
from .options import MAX_TILES, Options
from .orders import ORDERS, number_of
from .parade import show_tile
from .state import CARD_KINDS, DISCARDED, NO_KID, NO_TURN, SWAPPED, WILD

KEYS = (
    ("parade", "tiles", "hands", "decks"),
    ("completed", "turn", "invite", "recent", "spare_tiles", "known"),
)
_TURN_KINDS = ("forward", "back", "swap", "discard")


def card_name(card: int) -> int | str:
    return "wild" if card == WILD else card + 1


def write(state: Record, options: Options) -> dict[str, Any]:
    seats = range(options.players)
    tiles = (ORDERS[state.tiles, : options.kids] + 1).tolist()
    decks = [listed(state.first_deck), listed(state.second_deck)]
    invite = {"helper": int(state.actor), "kid": int(state.invited_kid) + 1}
    position = {
        "parade": (state.parade[: options.kids] + 1).tolist(),
        "tiles": tiles[state.score : options.goal],
        "completed": int(state.score),
        "hands": [_named(state.hands[seat]) for seat in seats],
        "decks": [[card_name(card) for card in deck] for deck in decks],
        "turn": int(state.turn),
        "invite": None if state.invited_kid == NO_KID else invite,
        "recent": [_write_turn(state, seat) for seat in seats],
    }
    if state.given_tiles > options.goal:
        position["spare_tiles"] = tiles[options.goal : state.given_tiles]
    if state.known.any():
        position["known"] = [_named(state.known[seat]) for seat in seats]
    return position


def _named(counts: Sequence[int]) -> list[int | str]:
    return [card_name(card) for card in range(CARD_KINDS) for _ in range(counts[card])]


def _write_turn(state: Record, seat: int) -> dict[str, Any] | None:
    if state.turn_kind[seat] == NO_TURN:
        return None
    turn: dict[str, Any] = {"kind": _TURN_KINDS[state.turn_kind[seat] - 1]}
    if state.turn_kind[seat] != DISCARDED:
        kids = [kid + 1 for kid in state.turn_kids[seat].tolist() if kid != NO_KID]
        turn |= {"kids": kids, "wilds": (state.turn_wilds[seat, : len(kids)] != 0).tolist()}
    if state.turn_kind[seat] == SWAPPED:
        turn["helper"] = int(state.turn_helper[seat])
    return turn


def read(state: Record, options: Options, data: dict[str, Any]) -> None:
    state.parade[:] = range(ROW)
    state.parade[: options.kids] = _read_order(options, "parade", data["parade"])
    _read_tiles(state, options, data)
    _read_cards(state, options, data)
    state.turn = state.actor = typed_whole("turn", data.get("turn", 0), 0, options.players - 1)
    state.invited_kid = NO_KID
    if data.get("invite") is not None:
        _read_invite(state, options, data["invite"])
    elif state.hand_sizes[state.turn] == 0:
        raise Refusal(f"turn: seat {state.turn} is to act but holds no card")
    if data.get("recent"):
        for seat, turn in enumerate(typed_list("recent", data["recent"], options.players)):
            if turn is not None:
                _read_turn(state, options, seat, turn)


def _read_order(options: Options, place: str, order: Any) -> list[int]:
    return [kid - 1 for kid in options.checked_order(place, tidy(order))]


def _read_tiles(state: Record, options: Options, data: dict[str, Any]) -> None:
    completed = typed_whole("completed", data.get("completed", 0), 0)
    if completed >= options.goal:
        raise Refusal(f"completed is {completed} of {options.goal}: the game is already over")
    tiles = typed_list("tiles", data["tiles"])
    if len(tiles) != options.goal - completed:
        raise Refusal(
            f"tiles must list the {options.goal - completed} still to complete "
            f"(goal {options.goal}, completed {completed}), not {len(tiles)}"
        )
    spare = typed_list("spare_tiles", data.get("spare_tiles", []))
    room = len(options.tiles) - options.goal if options.tiles else 0
    if len(spare) > room:
        raise Refusal(f"spare_tiles can hold {room} tiles under these options, not {len(spare)}")
    numbers = [
        number_of(_read_order(options, f"{key}[{index}]", tile))
        for key, some in (("tiles", tiles), ("spare_tiles", spare))
        for index, tile in enumerate(some)
    ]
    state.tiles[:] = ([0] * completed + numbers + [0] * MAX_TILES)[:MAX_TILES]
    state.score = completed
    show_tile(state, numbers[0])
    state.given_tiles = options.goal + len(spare) if options.tiles else 0


def _read_cards(state: Record, options: Options, data: dict[str, Any]) -> None:
    kinds = [*range(options.kids), WILD]
    names = [card_name(card) for card in kinds]

    def piles(key: str, count: int) -> list[list[int]]:
        return [
            [
                kinds[typed_name(f"{key}[{index}][{depth}]", card, "card", names)]
                for depth, card in enumerate(typed_list(f"{key}[{index}]", cards))
            ]
            for index, cards in enumerate(typed_list(key, data[key], count))
        ]

    def at_most(place: str, cards: list[int], decks: int, holder: str) -> None:
        for card in kinds:
            limit = decks * (options.wilds if card == WILD else options.copies)
            if cards.count(card) > limit:
                raise Refusal(
                    f"{place}: {cards.count(card)} of card {card_name(card)}, "
                    f"but {holder} has {limit}"
                )

    hands, decks = piles("hands", options.players), piles("decks", 2)
    largest = options.largest_hand
    for seat, hand in enumerate(hands):
        if len(hand) > largest:
            raise Refusal(f"hands[{seat}] has {len(hand)} cards; a hand holds at most {largest}")
    if options.one_deck and decks[1]:
        raise Refusal("decks[1] must be empty with one_deck or hidden_hands")
    for index, deck in enumerate(decks):
        at_most(f"decks[{index}]", deck, 2 if options.one_deck else 1, "a deck")
    at_most("hands and decks", [card for cards in hands + decks for card in cards], 2, "the box")
    for seat, hand in enumerate(hands):
        state.hands[seat] = [hand.count(card) for card in range(ROW)]
        state.hand_sizes[seat] = len(hand)
    stack(state.first_deck, decks[0])
    stack(state.second_deck, decks[1])
    if data.get("known") is not None:
        if not options.hidden_hands:
            raise Refusal("known needs hidden_hands=True")
        for seat, cards in enumerate(piles("known", options.players)):
            at_most(f"known[{seat}]", cards, 2, "the box")
            state.known[seat] = [cards.count(card) for card in range(CARD_KINDS)]


def _read_helper(options: Options, place: str, value: Any, player: int) -> int:
    helper = typed_whole(place, value, 0, options.players - 1)
    if helper == player:
        raise Refusal(f"{place}: seat {player} cannot invite itself")
    return helper


def _read_invite(state: Record, options: Options, value: Any) -> None:
    invite = typed_mapping("invite", value, ("helper", "kid"))
    helper = state.actor = _read_helper(options, "invite.helper", invite["helper"], state.turn)
    kid = state.invited_kid = typed_whole("invite.kid", invite["kid"], 1, options.kids) - 1
    state.turn_kids[state.turn, 0] = kid  # the answer completes this, even without `recent`
    if state.hand_sizes[state.turn] == options.largest_hand:
        raise Refusal(
            f"invite: seat {state.turn} holds a full hand; leave out the card that it invited with"
        )
    if state.hand_sizes[helper] <= (0 if options.hidden_hands else state.hands[helper, kid]):
        raise Refusal(f"invite: seat {helper} holds no card with which it could answer")


def _read_turn(state: Record, options: Options, seat: int, value: Any) -> None:
    place = f"recent[{seat}]"
    turn = typed_mapping(place, value, ("kind",), ("kids", "wilds", "helper"))
    state.turn_kind[seat] = typed_name(f"{place}.kind", turn["kind"], "kind", _TURN_KINDS) + 1
    state.turn_kids[seat] = NO_KID
    if state.turn_kind[seat] == DISCARDED:
        return
    kids = typed_list(f"{place}.kids", turn.get("kids"))
    if not 1 <= len(kids) <= 2:
        raise Refusal(f"{place}.kids must list one or two kids, not {len(kids)}")
    wilds = typed_list(f"{place}.wilds", turn.get("wilds", [False] * len(kids)), len(kids))
    for which, (kid, wild) in enumerate(zip(kids, wilds, strict=True)):
        state.turn_kids[seat, which] = typed_whole(f"{place}.kids", kid, 1, options.kids) - 1
        state.turn_wilds[seat, which] = flag(f"{place}.wilds", tidy(wild))
    if state.turn_kind[seat] == SWAPPED:
        state.turn_helper[seat] = _read_helper(options, f"{place}.helper", turn.get("helper"), seat)
