"""Frosty Parade's rules in words, for a person or a language model about to play."""

from .options import Options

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
