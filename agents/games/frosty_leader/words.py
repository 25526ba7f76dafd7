"""The words of Follow the Leader: who says them, what is done on them, and how to rename them."""

from collections.abc import Sequence

import numpy as np

from coop_envs.apis.policy import Player, Policy
from coop_envs.core.task import Task
from coop_envs.games.frosty_leader.actions import KINDS, SAY
from coop_envs.games.frosty_parade.actions import BACKWARD, POSITION, USES_WILD
from coop_envs.games.frosty_parade.orders import MAX_KIDS

from ...policies.wrappers import Wrapper
from .codes import Generated
from .shuffled import Shuffled

WAYS = ("by_kind", "by_position", "by_card")
PANELS = {"by_position": "by the kid's place in the parade", "by_card": "by the card in the hand"}
_ORDINALS = ("1st", "2nd", "3rd", "4th", "5th", "6th")


def actions_of(task: Task) -> range:
    """The actions that say a word."""
    return range(SAY, SAY + task.options["words"])


def said(task: Task, observations: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, ...]:
    """The rows in which a word is said, the word, and a number for the tile that the leader sees.

    That is the tile relative to the parade: where the kid at each position has to go.
    """
    rows = np.flatnonzero(actions >= SAY)
    goes_to = observations[rows, task.observation_parts["goes_to"]].reshape(-1, MAX_KIDS, MAX_KIDS)
    return rows, actions[rows] - SAY, goes_to.argmax(2) @ MAX_KIDS ** np.arange(MAX_KIDS)


def heard(task: Task, observations: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, ...]:
    """The rows in which a follower has heard a word, the word, its action, and the card for it.

    A hand's different cards are counted from the front of the parade.
    """
    parts = task.observation_parts
    rows, words = np.nonzero(observations[:, parts["word"]])
    holds = observations[rows, parts["hands"]][:, :MAX_KIDS] > 0
    is_before = np.arange(MAX_KIDS) < POSITION[actions[rows], None]
    return rows, words, actions[rows], (holds & is_before).sum(1)


def kind_of(action: int) -> str:
    return next(kind for kind, numbers in KINDS.items() if action in numbers)


def described(action: int, card: int) -> tuple[str, str, str]:
    """A follower's step in each of the `WAYS` that a code may name it."""
    kind = kind_of(action)
    if kind == "move":
        kind = "move back" if BACKWARD[action] else "move forward"
    if kind == "discard":
        return kind, kind, kind
    used = "wild" if USES_WILD[action] else f"{_ORDINALS[card]} card"
    return kind, f"{kind}, position {POSITION[action]}", f"{kind}, {used}"


def renamed(player: Player, task: Task, numbers: Sequence[int]) -> Player:
    """The same player, but that it takes the table's word w for its own word `numbers[w]`."""
    policy = Shuffled(player.policy, task, player.name)
    policy.fixed = list(numbers)
    return Player(policy)


def has_one_numbering(policy: Policy) -> bool:
    """False for one that draws its code, or its words' numbers, anew in each match."""
    if isinstance(policy, Shuffled) and not policy.fixed:
        return False
    if isinstance(policy, Wrapper):
        return has_one_numbering(policy.player.policy)
    return not isinstance(policy, Generated) or bool(policy.recipe["is_fixed"][0])


def own_account(policy: Policy) -> str | None:
    """What a generated partner with a fixed code says of it."""
    if isinstance(policy, Generated) and has_one_numbering(policy):
        return policy.describe()
    return None
