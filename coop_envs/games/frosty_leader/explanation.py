"""Follow the Leader's rules in words, for a person or a language model about to play."""

from ..frosty_parade import explanation as frosty
from .options import Options

_SECRET_TILE = (
    "One seat is the leader, and only the leader sees the tile. The others are followers. Whenever "
    "a tile is completed, the lead passes to the next seat. The leader takes turns like any seat."
)


def explain(options: Options) -> str:
    shared = frosty.paragraphs("Follow the Leader", options)
    return "\n\n".join([*shared, _SECRET_TILE, _words(options)])


def _words(options: Options) -> str:
    if options.words == 0:
        return "Nobody may speak. The followers can learn about the tile only from what is played."
    choice = "word 1" if options.words == 1 else f"one of the words 1 to {options.words}"
    text = (
        f"Before each turn or answer of a follower, the leader says {choice}, which everyone "
        "hears. This costs no card. The words mean nothing but what the team makes of them."
    )
    if options.shuffle_words:
        text += (
            " Each seat has its own secret numbering of the words, new in each game, and both "
            "speaks and hears in that numbering."
        )
    return text
