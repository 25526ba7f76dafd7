"""`SPEC@words=shuffled`: an agent whose words are numbered anew in each match."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from coop_envs.apis.policy import Context, Player, Policy, for_task, part
from coop_envs.compiler.jit import Compiler
from coop_envs.core.rng import mix, nth_word
from coop_envs.core.task import Task
from coop_envs.games.frosty_leader.actions import SAY
from coop_envs.games.frosty_leader.observation import LAYOUT
from coop_envs.guards.checks import Refusal

from ...policies.wrappers import Wrapper

_FIRST_WORD = LAYOUT.slices["word"].start


class ShuffledPool:
    """Stands between the table and the agents inside, which play in one call."""

    def __init__(self, members: Sequence["Shuffled"], inner: Any = None) -> None:
        policies: list[Any] = [member.player.policy for member in members]
        self._inner = inner or policies[0].pooled(policies)
        self._salts = np.array([member.salt for member in members])
        self._words, self._is_secret = int(members[0].task.packed["words"][0]), members[0].is_secret
        self._fixed = np.array([member.fixed or [-1] * self._words for member in members])

    def act(
        self, observations: Any, masks: Any, context: Callable[[], Context], **which: np.ndarray
    ) -> np.ndarray:
        observations, masks = np.array(observations), np.array(masks, bool)
        numbering, own = self.renumber(observations, masks, context(), **which)
        actions = np.array(self._inner.act(observations, masks, lambda: own, **which))
        speaking = (actions >= SAY).nonzero()[0]
        actions[speaking] = SAY + numbering[speaking, actions[speaking] - SAY]
        return actions

    def watch(self, observations: np.ndarray, context: Context, **which: np.ndarray) -> None:
        own = self.renumber(observations, None, context, **which)[1]
        self._inner.watch(observations, own, **which)

    def renumber(
        self, observations: np.ndarray, masks: Any, context: Context, which: Any = 0
    ) -> tuple[np.ndarray, Context]:
        """Put the arrays in the agent's own numbering, in place.

        Returns the table's number for each of its words, and its context.
        """
        seeds = context.private_seed if self._is_secret else context.match_seed
        keys = np.asarray(seeds, np.uint64) ^ self._salts[which]
        masks = np.zeros((len(keys), SAY + self._words), bool) if masks is None else masks
        previous = np.array(context.previous_action, np.int64)
        if not observations.shape[:1] == masks.shape[:1] == previous.shape == keys.shape:
            raise Refusal("observations, action_masks and context must have as many rows")
        if observations.shape[1:] != (LAYOUT.size,) or masks.shape[1] < SAY + self._words:
            raise Refusal("these observations or action_masks are not of Follow the Leader")
        numbering = np.zeros((len(keys), self._words), np.int64) + self._fixed[which]
        _renumber(keys, numbering, np.empty((3, self._words)), observations, masks, previous)
        return numbering, context._replace(previous_action=previous)


class Shuffled(Wrapper):
    """It keeps one numbering in all its seats, so it still understands itself.

    Args:
        policy: The agent, which hears and says words by their usual numbers.
        task: The game and its options.
        name: Agents of different names get different numberings in the same match.
        is_secret: Whether it draws from the seed that only it gets, and not from the match's.
    """

    task: Task
    pooled = ShuffledPool
    fixed: Sequence[int] = ()  # if set, its own number for each of the table's words, in any match

    def __init__(self, policy: Policy, task: Task, name: str, is_secret: bool = False) -> None:
        super().__init__(Player(policy, name), "words=shuffled")
        self.task, self.salt = task, np.uint64(zlib.crc32(name.encode(errors="replace")))
        self.is_secret = is_secret
        if getattr(type(policy), "pooled", None) and (key := part(policy, "pool_key")) is not None:
            self.pool_key = str(part(policy, "pooled")), key, is_secret

    @staticmethod
    def check(task: Task) -> None:
        if (words := task.rule_options["words"]) < 2:
            raise Refusal(f"with words={words} there is nothing to shuffle; drop @words=shuffled")

    def __call__(
        self, observations: Any, action_masks: Any, context: Context | None = None
    ) -> np.ndarray:
        if context is None:
            raise Refusal(f"{self.name} numbers its words by the match, so it needs a context")
        if np.ndim(action_masks) == 1:  # a single game, as `gym.make` gives it
            return self([observations], [action_masks], Context(*map(np.atleast_1d, context)))[0]
        return ShuffledPool([self], self.player).act(observations, action_masks, lambda: context)

    def _tell(self, method: Callable[..., None], observations: Any, context: Context) -> None:
        heard = np.array(observations)
        method(heard, ShuffledPool([self], self.player).renumber(heard, None, context)[1])

    def for_task(self, task: Task) -> "Shuffled":
        return Shuffled(for_task(self.player.policy, task), task, self.name, self.is_secret)


@Compiler("shuffled words", __name__).kernel
def _renumber(
    keys: np.ndarray,
    numbering: np.ndarray,
    room: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    previous: np.ndarray,
) -> None:
    """The table's words come in the order of a random number for each, or of `numbering`."""
    draws, heard, allowed, words = room[0].view(np.uint64), room[1], room[2], numbering.shape[1]
    for row in range(len(keys)):
        last_word = previous[row] - SAY
        for word in range(words):
            drawn, fixed = nth_word(mix(keys[row]), np.uint64(word)), numbering[row, word]
            draws[word] = drawn if fixed < 0 else np.uint64(fixed)
            heard[word] = observations[row, _FIRST_WORD + word]
            allowed[word] = masks[row, SAY + word]
        for word in range(words):
            own = 0
            for other in range(words):
                own += draws[other] < draws[word]
            numbering[row, own], masks[row, SAY + own] = word, allowed[word] != 0
            observations[row, _FIRST_WORD + own] = heard[word]
            previous[row] = SAY + own if word == last_word else previous[row]
