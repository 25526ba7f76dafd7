"""Frosty Parade's table in words, as one seat sees it."""

from collections.abc import Sequence

import numpy as np

from ...game import NOBODY, PLAYING, WIN
from ...records import Record
from .actions import KINDS, POSITION
from .options import Options
from .orders import ORDERS
from .position import card_name
from .state import CARD_KINDS, DISCARDED, MOVED_FORWARD, NO_KID, NO_TURN, SWAPPED, WILD


def text(game: Record, options: Options, seat: int) -> str:
    def row(label: str, cells: list[object]) -> str:
        return f"{label:<15}" + "".join(f"{cell!s:>5}" for cell in cells)

    kids = options.kids
    lines = [
        f"Frosty Parade: {score(game, options)}",
        "",
        row("Tile     Frosty", (ORDERS[game.tile, :kids] + 1).tolist()),
        row("Parade   Frosty", (game.parade[:kids] + 1).tolist()) + "   (forward is to the left)",
        "",
    ]
    for other in range(options.players):
        cards = ["?" if c is None else str(card_name(c)) for c in hand(game, options, other, seat)]
        arrow = ">" if game.outcome == PLAYING and other == game.actor else " "
        turn = last_turn(game, other)
        held = " ".join(cards) or "no cards"
        lines.append(f"{arrow} Seat {other}   {held:<20}{turn and f'last turn: {turn}'}".rstrip())
    kinds = [*range(kids), WILD]
    lines += ["", row("Cards left", [*map(card_name, kinds), "all"])]
    for name, counts in unseen(game, options, seat).items():
        lines.append(row(name, [*counts[kinds], counts.sum()]))
    if options.hidden_hands:
        lines.append(row("In the deck", [*[""] * len(kinds), game.first_deck.height]))
    return "\n".join([*lines, "", last_action(game, options), status(game, options)])


def picture(game: Record, options: Options, seat: int) -> np.ndarray:
    from .picture import draw  # importing Pillow would slow every start

    return draw(game, options, seat)


def hand(game: Record, options: Options, seat: int, viewer: int) -> Sequence[int | None]:
    """A seat's cards, with None for each that the viewer cannot see."""
    if options.hidden_hands and seat != viewer:
        return [None] * int(game.hand_sizes[seat])
    return np.repeat(np.arange(CARD_KINDS), game.hands[seat, :CARD_KINDS]).tolist()


def unseen(game: Record, options: Options, viewer: int) -> dict[str, np.ndarray]:
    """How many of each card lie face down, as far as the viewer can tell the places apart."""
    first, second = (d.counts[:CARD_KINDS].astype(int) for d in (game.first_deck, game.second_deck))
    if options.hidden_hands:
        hands = game.hands[:, :CARD_KINDS]
        return {"Unseen": first + hands.sum(axis=0) - hands[viewer]}
    return {"Deck": first} if options.one_deck else {"Deck 1": first, "Deck 2": second}


def score(game: Record, options: Options) -> str:
    return f"{game.score} of {options.goal} tiles completed"


def status(game: Record, options: Options) -> str:
    if game.outcome == WIN:
        return "The team wins: every tile is completed."
    if game.illegal:
        return f"The team loses: seat {game.actor} chose an illegal action."
    if game.outcome != PLAYING:
        return "The team loses: the cards have run out."
    if game.invited_kid != NO_KID:
        return f"Seat {game.actor} to answer: which kid swaps with kid {game.invited_kid + 1}?"
    return f"Seat {game.actor} to play."


def last_turn(game: Record, seat: int) -> str:
    """What a seat did on its last turn; nothing if it has had none."""
    kind, helper = game.turn_kind[seat], game.turn_helper[seat]
    if kind == NO_TURN:
        return ""
    if kind == DISCARDED:
        return "discarded its hand"
    kids, wilds = game.turn_kids[seat], game.turn_wilds[seat]
    own, other = (f"kid {k + 1}{' (wild)' * int(w)}" for k, w in zip(kids, wilds, strict=True))
    if kind != SWAPPED:
        return f"moved {own} {'forward' if kind == MOVED_FORWARD else 'back'}"
    if kids[1] == NO_KID:
        return f"invited seat {helper} with {own}"
    if kids[0] == kids[1]:
        return f"invited seat {helper} with {own}; same answer, no swap"
    return f"swapped {own} with seat {helper}'s {other}"


def last_player(game: Record, options: Options) -> int:
    """Whose turn the last action was part of; NOBODY if a position did not say."""
    if game.last_actor == NOBODY:
        return NOBODY
    if game.last_action not in KINDS["answer"]:
        return int(game.last_actor) if game.turn_kind[game.last_actor] != NO_TURN else NOBODY
    invited = game.parade[POSITION[game.last_action]]  # now where the answering kid stood
    turn_passed = game.outcome == PLAYING or game.illegal
    for back in range(options.players):
        seat = (int(game.turn) - int(turn_passed) - back) % options.players
        swap = (game.turn_kind[seat], game.turn_helper[seat], game.turn_kids[seat, 0])
        if swap == (SWAPPED, game.last_actor, invited):
            return seat
    return NOBODY


def last_action(game: Record, options: Options) -> str:
    player = last_player(game, options)
    if player == NOBODY:
        return "Goal: line the kids up as the tile shows, before the cards run out."
    return f"Last: seat {player} {last_turn(game, player)}."
