"""Follow the Leader's action numbers: Frosty Parade's, and then the words."""

from ...core.records import Record
from ..frosty_parade import actions as frosty
from .options import MAX_WORDS, Options

SAY = frosty.ACTIONS
ACTIONS = SAY + MAX_WORDS
KINDS = frosty.KINDS | {"say": range(SAY, ACTIONS)}


def name(state: Record, options: Options, action: int) -> str:
    return frosty.name(state, options, action) if action < SAY else f"say {action - SAY + 1}"
