"""Follow the Leader's options: Frosty Parade's, with open hands and with words."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar

from ...core.game import ACTS_ON, CONTROL, RELABELS
from ...guards.checks import Refusal, WrongType, flag, shown, whole
from ..frosty_parade import options as frosty

MAX_WORDS = 8


@dataclass(frozen=True)
class Options(frosty.Options):
    hidden_hands: ClassVar[bool] = False  # type: ignore[misc]  # no option here
    words: int = 6
    shuffle_words: bool = field(default=False, metadata={ACTS_ON: "words", RELABELS: True})
    word_noise: float = field(default=0.0, metadata={ACTS_ON: "words", CONTROL: True})
    fixed_leader: bool = field(default=False, metadata={CONTROL: True})

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "words", whole("words", self.words, 0, MAX_WORDS))
        object.__setattr__(self, "shuffle_words", flag("shuffle_words", self.shuffle_words))
        object.__setattr__(self, "word_noise", _probability("word_noise", self.word_noise))
        object.__setattr__(self, "fixed_leader", flag("fixed_leader", self.fixed_leader))

    def packed(self) -> dict[str, Any]:
        own = ("words", "shuffle_words", "word_noise", "fixed_leader")
        return super().packed() | {name: getattr(self, name) for name in own}

    def unsolvable(self) -> str | None:
        return (
            "only the leader sees the tile, so the seats know different things, "
            "and expectimax needs one view"
        )


def _probability(name: str, value: Any) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and 0 <= value <= 1:
        return float(value)
    error = Refusal if is_number else WrongType
    raise error(f"{name} must be a number from 0 to 1, not {shown(value)}")
