"""Fairy Garden's rules in words, for a person or a language model about to play."""

from .actions import SET_SIZE
from .options import CARD_NAMES, Options


def explain(options: Options) -> str:
    return "\n\n".join([_aim(options), _cards(options), _turn(options)])


def _aim(options: Options) -> str:
    *others, last = CARD_NAMES[: options.colours]
    return (
        f"Fairy Garden is a cooperative game for {options.players} players, who win or lose "
        f"together. There are {options.colours} flowers, each with a jewel: {', '.join(others)} "
        f"and {last}. The team wins by collecting every jewel. It loses as soon as any flower has "
        f"{options.freeze_at} snowflakes, even one whose jewel is collected."
    )


def _cards(options: Options) -> str:
    counts = {
        "fairies of each colour": options.fairies,
        "rainbows": options.rainbows,
        "wands": options.wands,
        "unicorns": options.unicorns,
        "Mr. Winters": options.winters,
    }
    garden = ", ".join(f"{cards} ({count})" for cards, count in counts.items() if count)
    return (
        f"The Garden pile starts with these cards: {garden}. The Snowstorm pile starts with "
        f"{options.storms} of each colour. An empty pile is shuffled anew from all its cards that "
        "nobody holds. Hands start empty, and everyone sees every hand."
    )


def _turn(options: Options) -> str:
    lines = [
        "The seats take turns in order. At the start of your turn, a Garden card is drawn for you. "
        "If it is Mr. Winter, a Snowstorm card puts a snowflake on the flower of its colour, and "
        "you must pass. You keep any other card, and then choose one action.",
        "- Pass: do nothing.",
        f"- Collect: pay {SET_SIZE} fairies of one colour from your own hand for that jewel."
        + (" Rainbows can stand in for any of them." if options.rainbows else ""),
    ]
    if options.wands:
        lines.append(
            "- Wand: pay a wand to take a snowflake off a flower. Some player must hold a fairy of "
            f"that colour{' or a rainbow' if options.rainbows else ''}, which is not spent."
        )
    if options.unicorns:
        lines.append("- Give: pay a unicorn to hand one other card of yours to another seat.")
    lines.append(
        f"If you then hold more than {options.hand_limit} cards, you discard one at a time until "
        f"you hold {options.hand_limit}. Nobody discards after drawing Mr. Winter."
    )
    return "\n".join(lines)
