"""All that `adaptive` knows before it meets a partner. `make adaptive` writes the files."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coop_envs.guards.checks import one_of

from ....store import tensors
from .followers import Followers
from .leaders import Leaders
from .steps import HAND_SIZE, HANDS, INVITE, KIND, Situation
from .values import Style, values_after_turns

TURNS_AHEAD = 5
# By whether there are words: a follower who only moves, and one who also invites.
STYLES = {
    True: (Style(False, 0.9, 0.3), Style(True, 0.85, 0.8)),
    False: (Style(False, 0.5, 0.3), Style(True, 0.3, 0.3)),
}


class Parts(NamedTuple):
    """The settings of the spec. Each flag that is false leaves a part of the method out."""

    written: bool = True  # rule-based followers and leaders in the library
    leader_plays: bool = True  # what the leader's own card plays say about the tile
    heard_words: bool = True  # learning the code from the partner's words, once the tile is known
    tile_belief: bool = True  # choosing by the belief over tiles, and not just obeying
    lookahead: bool = True  # values that know the hands, and not just the cards needed
    follower_style: bool = True  # values for a follower who never invites
    without: str | None = None  # a practice partner to leave out, in order to tune with it


def file_of(has_words: bool) -> Path:
    return Path(__file__).with_name("leader.safetensors" if has_words else "silent.safetensors")


class Library:
    """Use `library_for`, which makes each only once."""

    def __init__(self, has_words: bool, parts: Parts) -> None:
        self._has_words, self.parts = has_words, parts
        arrays, about = tensors.load(file_of(has_words))
        if parts.without is not None:
            one_of("without", parts.without, about["leaders"])
        is_team = np.array([name != parts.without for name in about["teams"]])
        is_kept = np.array([name != parts.without for name in about["leaders"]])
        if not parts.written:
            is_kept &= np.isin(about["leaders"], about["teams"])
        habits = arrays["habits"] if parts.written else arrays["habits"][:0]
        self.followers = Followers(arrays["teams"][is_team], habits)
        self.players, self.speakers = (
            Leaders(arrays[f"{role}.weights"][is_kept], arrays[f"{role}.likings"][is_kept])
            for role in ("players", "speakers" if has_words else "players")
        )
        self.sharpness = arrays["sharpness"][is_kept]  # how surely each gives the best answer
        mover, inviter = STYLES[has_words]
        turns = TURNS_AHEAD if parts.lookahead else 0
        styles = (mover if parts.follower_style else inviter, inviter)
        self.values = [values_after_turns(style, turns) for style in styles]
        self.inviting = self._inviting()

    def _inviting(self) -> np.ndarray:
        """For each meaning, the share of turns in which it is an invitation."""
        hands = [hand for hand in HANDS if len(hand) == HAND_SIZE][::5]
        turns = [Situation(hand, (0, 1, 2)) for hand in hands]
        chances = [
            self.followers.chances(now).mean_of(np.array(KIND[list(now.steps)] == INVITE, "f4"))
            for now in turns
        ]
        return np.mean(chances, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return library_for, (self._has_words, self.parts)


@functools.lru_cache(4)
def library_for(has_words: bool, parts: Parts) -> Library:
    return Library(has_words, parts)
