"""One seat among fixed partners, as an ordinary single-agent environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from ..core.game import PLAYING
from ..core.rng import seed_keys
from ..engine.actions import as_action
from ..guards.checks import Refusal, WrongType, typed_list, whole
from .attributes import WithTask, set_once
from .env import CardGameEnv, Step
from .partners import Partners
from .policy import Player, Policy, for_task
from .resets import seed_from_generator

_ROW = np.array([0])


class SeatEnv(WithTask, gymnasium.Wrapper[np.ndarray, Any, np.ndarray, Any]):
    """`partners` play the other seats, in seat order, and what they earn is paid to the learner.

    A game that ends before the learner's first move still takes one step, which has one legal
    action, pays what the partners earned and terminates.

    Args:
        env: One game, from `gym.make`.
        seat: The learner's seat.
        partners: A policy for each other seat: `policy(observations, action_masks) -> actions`.
    """

    seat: int = set_once()
    partners: tuple[Policy, ...] = set_once()

    def __init__(self, env: gymnasium.Env, seat: int = 0, partners: Sequence[Policy] = ()) -> None:
        super().__init__(env)
        if not isinstance(env.unwrapped, CardGameEnv):
            raise WrongType(f"SeatEnv needs a coop-envs environment from gym.make, not {env!r}")
        if _changes_play(env):
            raise Refusal(
                "partners need plain observations and actions: put wrappers round the SeatEnv"
            )
        self._single = env.unwrapped
        self.task = self._single.task
        players = self.task.players
        self.seat = whole("seat", seat, 0, players - 1)
        listed = typed_list("partners", partners, players - 1)
        pool = [Player(for_task(policy, self.task)) for policy in listed]
        self.partners = tuple(player.policy for player in pool)
        ids = [id(policy) for policy in listed]  # one policy is one agent, with one private seed
        self._lineup = [ids.index(own) for own in ids]
        self._lineup.insert(self.seat, 0)  # the learner's own entry is never read
        self.seating = Partners(pool, players, 1, self.seat)
        self._early_end: Step | None = None

    @property
    def spec(self) -> None:  # type: ignore[override]
        return None  # policies are not data, so no spec could make this env again

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Deal a game, and let the partners play up to the learner's first move.

        Args:
            seed: Fixes the deals, and the chance that partners are given.
            options: As for the single env.
        """
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is None:
            seed = seed_from_generator(self._single)
        if seed is None and not self.seating.rows["games_begun"][0]:
            seed = self._single.np_random_seed
        if seed is not None:
            self.seating.reseed(_ROW, seed_keys(seed))
        self.seating.seat_everyone(_ROW, np.array([0]), self._lineup)
        step = self._play_partners((observation, 0.0, False, False, info))
        observation, reward, terminated, truncated, info = step
        self.seating.rows["unpaid"] = reward
        self._early_end = step if terminated or truncated else None
        return observation.copy(), info | {"action_mask": info["action_mask"].copy()}

    def step(self, action: Any) -> Step:
        """Play the learner's `action`, then the partners' up to its next move."""
        if self._early_end is not None:
            as_action(action, self._single.game.actions)
            step, self._early_end = self._early_end, None
            self.seating.rows["unpaid"] = 0.0
            return step
        observation, reward, terminated, truncated, info = self.env.step(action)
        earned = float(reward) + float(self.seating.rows["unpaid"][0])
        self.seating.rows["unpaid"] = 0.0
        return self._play_partners((observation, earned, terminated, truncated, info))

    def action_masks(self) -> np.ndarray:
        """Which actions are legal, as booleans."""
        mask, state = self._single.action_masks(), self._single.batch.states[0]
        if state["actor"] != self.seat and state["outcome"] == PLAYING:  # it was cut off there
            return np.arange(len(mask)) == 0  # a partner's legal actions could tell of its hand
        return mask

    def _play_partners(self, step: Step) -> Step:
        observation, earned, terminated, truncated, info = step
        batch = self._single.batch
        while not (terminated or truncated) and info["seat"] != self.seat:
            seats, masks = np.array([info["seat"]]), info["action_mask"][None]
            action = int(self.seating.choose(batch, seats, observation[None], masks, _ROW)[0])
            observation, reward, terminated, truncated, info = self.env.step(action)
            earned += float(reward)
        if terminated or truncated:
            self.seating.game_over(batch, _ROW)
            self.seating.match_over(_ROW)
        else:  # now, and not in `step`, which is called again after an action that it refuses
            self.seating.watch(batch, _ROW + self.seat, _ROW)
        if info["seat"] != self.seat:
            own = {"seat": self.seat, "action_mask": self.action_masks().view(np.int8)}
            observation, info = self._single.observe(self.seat), info | own
        return observation, earned, terminated, truncated, info


def _changes_play(env: gymnasium.Env) -> bool:
    """Whether a wrapper would change what partners see or do."""
    if not isinstance(env, gymnasium.Wrapper):
        return False
    maps = isinstance(env, gymnasium.ObservationWrapper | gymnasium.ActionWrapper)
    return maps or env.observation_space != env.env.observation_space or _changes_play(env.env)
