"""One seat among fixed partners, as an ordinary single-agent environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from .actions import as_action
from .checks import typed_list, whole
from .env import CardGameEnv, Step
from .partners import Tables
from .policy import Player, Policy
from .rng import seed_keys

_ROW = np.array([0])


class SeatEnv(gymnasium.Wrapper[np.ndarray, Any, np.ndarray, Any]):
    """`partners` play the other seats, in seat order, and what they earn is paid to the learner.

    A game that ends before the learner's first move still takes one step, which has one legal
    action, pays what the partners earned and terminates.
    """

    def __init__(self, env: gymnasium.Env, seat: int = 0, partners: Sequence[Policy] = ()) -> None:
        super().__init__(env)
        if not isinstance(env.unwrapped, CardGameEnv):
            raise TypeError(f"SeatEnv needs a coop-envs environment from gym.make, not {env!r}")
        if env.observation_space != env.unwrapped.observation_space:
            raise ValueError("partners need plain observations: put wrappers round the SeatEnv")
        self._game = env.unwrapped
        players = self._game.task.players
        self.seat = whole("seat", seat, 0, players - 1)
        pool = [Player(policy) for policy in typed_list("partners", partners, players - 1)]
        self._lineup = [max(other - (other >= self.seat), 0) for other in range(players)]
        self._tables = Tables(players, 1, pool, self.seat)
        self._tables.reseed(_ROW, seed_keys(None))
        self._early_end: Step | None = None

    @property
    def spec(self) -> None:  # type: ignore[override]
        return None  # policies are not data, so no spec could make this env again

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._tables.reseed(_ROW, seed_keys(seed))
        self._tables.seat_everyone(_ROW, self._lineup)
        step = self._play_partners((observation, 0.0, False, False, info))
        observation, reward, terminated, truncated, info = step
        self._tables.rows["unpaid"] = reward
        self._early_end = step if terminated or truncated else None
        return observation.copy(), info | {"action_mask": info["action_mask"].copy()}

    def step(self, action: Any) -> Step:
        if self._early_end is not None:
            as_action(action, self._game.game.actions)
            step, self._early_end = self._early_end, None
            self._tables.rows["unpaid"] = 0.0
            return step
        observation, reward, terminated, truncated, info = self.env.step(action)
        earned = float(reward) + float(self._tables.rows["unpaid"][0])
        self._tables.rows["unpaid"] = 0.0
        return self._play_partners((observation, earned, terminated, truncated, info))

    def action_masks(self) -> np.ndarray:
        return self._game.action_masks()

    def _play_partners(self, step: Step) -> Step:
        observation, earned, terminated, truncated, info = step
        while not (terminated or truncated) and info["seat"] != self.seat:
            seats, masks = np.array([info["seat"]]), info["action_mask"][None]
            action = self._tables.choose(_ROW, seats, observation[None], masks)[0]
            observation, reward, terminated, truncated, info = self.env.step(action)
            earned += float(reward)
        if info["seat"] != self.seat:
            observation, info = self._game.observe(self.seat), info | {"seat": self.seat}
        return observation, earned, terminated, truncated, info
