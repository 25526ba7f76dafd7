"""`SPEC@words=shuffled`: an agent whose words are numbered anew in each match."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from coop_envs.apis.policy import Context, Player, Policy, for_task, part
from coop_envs.core.rng import mix, nth_word
from coop_envs.core.task import Task
from coop_envs.games.frosty_leader.actions import SAY
from coop_envs.guards.checks import Refusal

from ...policies.wrappers import Wrapper


class Shuffled(Wrapper):
    """It keeps one numbering in all its seats, so it still understands itself.

    Args:
        policy: The agent, which hears and says words by their usual numbers.
        task: The game and its options.
        name: Agents of different names get different numberings in the same match.
    """

    task: Task

    def __init__(self, policy: Policy, task: Task, name: str) -> None:
        super().__init__(Player(policy, name), "words=shuffled")
        self.task, self.salt = task, np.uint64(zlib.crc32(name.encode(errors="replace")))
        own_key = part(policy, "pool_key")
        self.pool_key = None if own_key is None else ("shuffled", own_key)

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
        if not len(observations) == len(action_masks) == len(context.match_seed):
            raise Refusal("observations, action_masks and context must have as many rows")
        numbering = self._numbering(context, self.salt)
        return self._act(self.player, numbering, observations, action_masks, context)

    def _game_over(self, observations: np.ndarray, context: Context) -> None:
        super()._game_over(self._heard(observations, self._numbering(context, self.salt)), context)

    def for_task(self, task: Task) -> "Shuffled":
        return Shuffled(for_task(self.player.policy, task), task, self.name)

    def pooled(self, agents: Sequence["Shuffled"]) -> Callable[..., np.ndarray]:
        """One call for several, in which `which` says whose each row is."""
        policies: list[Any] = [agent.player.policy for agent in agents]
        player = Player(policies[0].pooled(policies))
        salts = np.array([agent.salt for agent in agents])

        def joint(observations: Any, masks: Any, context: Context, which: np.ndarray) -> np.ndarray:
            numbering = self._numbering(context, salts[which])
            return self._act(player, numbering, observations, masks, context, which=which)

        return joint

    def _numbering(self, context: Context, salts: Any) -> np.ndarray:
        """For each row, the table's number for each of the agent's own words."""
        keys = mix(np.asarray(context.match_seed, np.uint64) ^ salts)
        words = np.arange(self.task.rule_options["words"], dtype=np.uint64)
        return nth_word(keys[:, None], words).argsort(axis=1)

    def _heard(self, observations: Any, numbering: np.ndarray) -> np.ndarray:
        return _renumbered(observations, self.task.observation_parts["word"].start, numbering)

    def _act(
        self,
        player: Player,
        numbering: np.ndarray,
        observations: Any,
        masks: Any,
        context: Context,
        **extra: Any,
    ) -> np.ndarray:
        masks = _renumbered(masks, SAY, numbering) != 0
        actions = player.act(self._heard(observations, numbering), masks, lambda: context, **extra)
        speaking = np.flatnonzero(actions >= SAY)
        actions = actions.copy()
        actions[speaking] = SAY + numbering[speaking, actions[speaking] - SAY]
        return actions


def _renumbered(rows: Any, start: int, numbering: np.ndarray) -> np.ndarray:
    """A copy in which the words' columns, from `start` on, are in the agent's own order."""
    own = np.array(rows)
    words = own[:, start : start + numbering.shape[1]]
    words[:] = np.take_along_axis(words, numbering, axis=1)
    return own
