"""Frosty Parade in words: the table as one seat sees it, and the rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.game import ALL_SEEING, NOBODY, PLAYING, WIN
from ...core.records import Record
from .actions import ACTIONS, DISCARD, KINDS, POSITION, follow_kids, name
from .options import Options
from .orders import ORDERS, number_of
from .parade import cards_left, position_of
from .position import card_name
from .state import CARD_KINDS, DISCARDED, MOVED_FORWARD, NO_KID, NO_TURN, SWAPPED, WILD


class Captions(NamedTuple):
    """The parts of a text or picture that a variant of the game words in its own way."""

    title: str
    status: str
    last_action: str
    last_player: int  # whose turn to illustrate, or NOBODY
    shows_tile: bool = True
    leader: int = NOBODY
    word: str = ""


def captions_of(state: Record, options: Options) -> Captions:
    words = (status(state, options), last_action(state, options))
    return Captions("Frosty Parade", *words, last_player(state, options))


def describe(state: Record, options: Options, seat: int, captions: Captions | None = None) -> str:
    def row(label: str, cells: list[object]) -> str:
        return f"{label:<15}" + "".join(f"{cell!s:>5}" for cell in cells)

    captions = captions or captions_of(state, options)
    kids = options.kids
    tile = (ORDERS[state.tile, :kids] + 1).tolist() if captions.shows_tile else ["?"] * kids
    lines = [
        f"{captions.title}: {score(state, options)}",
        "",
        row("Tile     Frosty", tile),
        row("Parade   Frosty", (state.parade[:kids] + 1).tolist()) + "   (forward is to the left)",
        "",
    ]
    if captions.leader != NOBODY:
        lines += [
            f"Seat {captions.leader} leads, and alone sees the tile. {captions.word}".rstrip(),
            "",
        ]
    for other in range(options.players):
        cards = ["?" if c is None else str(card_name(c)) for c in hand(state, options, other, seat)]
        arrow = ">" if state.outcome == PLAYING and other == state.actor else " "
        turn = last_turn(state, other)
        held = " ".join(cards) or "no cards"
        lines.append(f"{arrow} Seat {other}   {held:<20}{turn and f'last turn: {turn}'}".rstrip())
    kinds = [*range(kids), WILD]
    lines += ["", row("Cards left", [*map(card_name, kinds), "all"])]
    for label, counts in unseen(state, options, seat).items():
        lines.append(row(label, [*counts[kinds], counts.sum()]))
    if hides_hands(options, seat):
        lines.append(row("In the deck", [*[""] * len(kinds), state.first_deck.height]))
    return "\n".join([*lines, "", captions.last_action, captions.status])


def hides_hands(options: Options, viewer: int) -> bool:
    return options.hidden_hands and viewer != ALL_SEEING


def hand(state: Record, options: Options, seat: int, viewer: int) -> Sequence[int | None]:
    """A seat's cards, with None for each that the viewer cannot see."""
    if hides_hands(options, viewer) and seat != viewer:
        return [None] * int(state.hand_sizes[seat])
    return np.repeat(np.arange(CARD_KINDS), state.hands[seat, :CARD_KINDS]).tolist()


def unseen(state: Record, options: Options, viewer: int) -> dict[str, np.ndarray]:
    """How many of each card lie face down, as far as the viewer can tell the places apart."""
    first, second = (
        d.counts[:CARD_KINDS].astype(int) for d in (state.first_deck, state.second_deck)
    )
    if hides_hands(options, viewer):
        hands = state.hands[:, :CARD_KINDS]
        return {"Unseen": first + hands.sum(axis=0) - hands[viewer]}
    return {"Deck": first} if options.one_deck else {"Deck 1": first, "Deck 2": second}


def score(state: Record, options: Options) -> str:
    return f"{state.score} of {options.goal} tiles completed"


def status(state: Record, options: Options) -> str:
    if state.outcome == WIN:
        return "The team wins: every tile is completed."
    if state.illegal:
        return f"The team loses: seat {state.actor} chose an illegal action."
    if state.outcome != PLAYING:
        return "The team loses: the cards have run out."
    if state.invited_kid != NO_KID:
        return f"Seat {state.actor} to answer: which kid swaps with kid {state.invited_kid + 1}?"
    return f"Seat {state.actor} to play."


def _card(kid: int, wild: int) -> str:
    return f"kid {kid + 1} (wild)" if wild else f"kid {kid + 1}"


def last_turn(state: Record, seat: int) -> str:
    """What a seat did on its last turn; nothing if it has had none."""
    kind, helper = state.turn_kind[seat], state.turn_helper[seat]
    if kind == NO_TURN:
        return ""
    if kind == DISCARDED:
        return "discarded its hand"
    kids, wilds = state.turn_kids[seat], state.turn_wilds[seat]
    own, other = (_card(kid, wild) for kid, wild in zip(kids, wilds, strict=True))
    if kind != SWAPPED:
        return f"moved {own} {'forward' if kind == MOVED_FORWARD else 'back'}"
    if kids[1] == NO_KID:
        return f"invited seat {helper} with {own}"
    if kids[0] == kids[1]:
        return f"invited seat {helper} with {own}; same answer, no swap"
    return f"swapped {own} with seat {helper}'s {other}"


def last_player(state: Record, options: Options) -> int:
    """Whose turn the last action was part of; NOBODY if a position did not say."""
    if state.last_actor == NOBODY:
        return NOBODY
    if state.last_action not in KINDS["answer"]:
        return int(state.last_actor) if state.turn_kind[state.last_actor] != NO_TURN else NOBODY
    invited = state.parade[POSITION[state.last_action]]  # now where the answering kid stood
    turn_passed = state.outcome == PLAYING or state.illegal
    for back in range(options.players):
        seat = (int(state.turn) - int(turn_passed) - back) % options.players
        swap = (state.turn_kind[seat], state.turn_helper[seat], state.turn_kids[seat, 0])
        if swap == (SWAPPED, state.last_actor, invited):
            return seat
    return NOBODY


def last_action(state: Record, options: Options) -> str:
    player = last_player(state, options)
    if player == NOBODY:
        return "Goal: line the kids up as the tile shows, before the cards run out."
    return f"Last: seat {player} {last_turn(state, player)}."


def retell(
    before: Record, options: Options, action: int, after: Record, heard: str = ""
) -> str | None:
    """A variant's own actions spend no card, and get no line."""
    spent = int(before.hand_sizes[before.actor] if action == DISCARD else action < DISCARD)
    if after.outcome == PLAYING and cards_left(before) - cards_left(after) != spent:
        return None
    parade = np.array(before.parade)
    follow_kids(parade, action, position_of(before, before.invited_kid))
    _renumber_kids(after, parade)
    if action >= ACTIONS:
        return ""
    held = (hand(before, options, seat, 0) for seat in range(options.players))
    seen = f"parade {_short(before.parade[: options.kids])}, hands {'/'.join(map(_short, held))}"
    line = f"{seen}{heard}, seat {before.actor}: {name(before, options, action)}"
    if action != DISCARD:
        line += f" (place {POSITION[action] + 1})"
    if after.score > before.score:
        line += f", which completes the tile {_short(after.parade[: options.kids])}"
    return line


def _short(cards: Sequence[int | None]) -> str:
    return "".join("?" if card is None else str(card_name(card))[0] for card in cards) or "-"


def _renumber_kids(state: Record, parade: np.ndarray) -> None:
    """A recalled state numbers the kids by place. Give them the numbers that `parade` has."""
    state.parade[:] = parade
    state.tile = number_of(parade[ORDERS[state.tile]].tolist())
    for counts in (state.hands, state.first_deck.counts, state.second_deck.counts):
        counts[..., parade] = counts.copy()
    for field in ("invited_kid", "turn_kids"):
        state[field] = np.where(state[field] == NO_KID, NO_KID, parade.astype(int)[state[field]])


# The rules, for a person or a language model about to play.

_END_OF_TURN = (
    "At the end of a turn, whoever played a card draws one, while any are left. If the parade "
    "then matches the tile, the next tile is turned up and the kids stay where they are. The "
    "turn passes to the next seat that has a card; answering does not use up a seat's turn. "
    "The team loses when all decks and hands are empty, unless the last card won the game."
)


def explain(options: Options) -> str:
    return "\n\n".join(paragraphs("Frosty Parade", options))


def paragraphs(title: str, options: Options) -> list[str]:
    return [_aim(title, options), _cards(options), _turn(options), _END_OF_TURN]


def _aim(title: str, options: Options) -> str:
    text = (
        f"{title} is a cooperative game for {options.players} players, who win or lose together. "
        f"Kids 1 to {options.kids} stand in a line behind Frosty: the parade. The current tile "
        "shows an order of the kids, and is completed when the parade is in that order. The team "
        f"wins by completing {options.goal} tile{'' if options.goal == 1 else 's'}, and loses if "
        "its cards run out first. "
    )
    if options.tiles is None:
        return text + "Each tile is a random order."
    orders = ", ".join("-".join(map(str, tile)) for tile in options.tiles)
    return text + f"The tiles are shuffled from these: {orders}."


def _cards(options: Options) -> str:
    if options.one_deck:
        decks = f"The deck starts with {2 * options.copies} of each kid's card"
        wilds = 2 * options.wilds
    else:
        decks = "There are two decks, drawn one after the other. "
        decks += f"Each starts with {options.copies} of each kid's card"
        wilds = options.wilds
    if wilds:
        decks += f", and {wilds} of the wild card, which stands for any kid"
    seen = "Everyone sees every hand."
    if options.hidden_hands:
        seen = "You see only your own hand, and the sizes of the others."
    return (
        f"{decks}. Each player is dealt {options.hand_size} cards. {seen} "
        "A card that is played or discarded never comes back."
    )


def _turn(options: Options) -> str:
    helper = "The invited seat must hold a card that can stand for another kid."
    if options.hidden_hands:
        helper = (
            "Any seat with a card can be invited. If it holds only cards of your kid, it plays "
            "one of those, and nobody moves."
        )
    return (
        "On your turn, do one of three things. You cannot pass.\n"
        "- Move: play a kid's card. That kid trades places with its neighbour, either forward "
        "(towards Frosty) or back.\n"
        "- Invite: play a kid's card and name another seat. That seat must answer with a card for "
        "a different kid, and the two kids trade places, however far apart they are. "
        f"{helper}\n"
        f"- Discard: throw away your whole hand, and draw {options.largest_hand} cards."
    )
