"""The quicker form of what is legal. A test holds it equal to `rules.is_legal`."""

from ...compiler.jit import rule
from ...compiler.rows import put, row
from ...core.records import Record
from ..frosty_parade import fast as frosty
from .actions import SAY
from .options import MAX_WORDS
from .rules import is_speaking


@rule
def mark_legal(state: Record, options: Record) -> None:
    if is_speaking(state):
        put(state.legal, SAY, row(frosty.POSITIONS) < options.words, MAX_WORDS)
    else:
        frosty.mark_legal(state, options)
