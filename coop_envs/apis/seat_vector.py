"""One seat among fixed partners, in every game of a batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper

from ..core.game import PLAYING
from ..core.rng import seed_keys
from ..engine.batch import Report, warn_of_step_after_end
from ..engine.kernels import NO_RESET, WAIT
from ..guards.checks import typed_list, whole
from ..moved import with_new_names
from .partners import Seating
from .policy import Player, Policy
from .vector import CardGameVectorEnv, Seeds, VectorStep, final_info, reset_mask, vector_info


class SeatVectorEnv(VectorWrapper):
    """The batched `SeatEnv`, which takes over `envs` and keeps its autoreset mode.

    Each game draws a partner from `pool` for every other seat and, unless `seat` is given, the
    learner's seat, which is in `info["seat"]`.
    """

    env: CardGameVectorEnv

    def __init__(self, envs: Any, pool: Sequence[Policy], seat: int | None = None) -> None:
        if not isinstance(envs, CardGameVectorEnv):
            raise TypeError(
                f"SeatVectorEnv needs the bare batch from gym.make_vec, not {envs!r}; "
                "put wrappers round the SeatVectorEnv"
            )
        super().__init__(envs)
        players = envs.task.players
        partners = [Player(policy) for policy in typed_list("pool", pool)]
        if not partners:
            raise ValueError("pool must hold at least one policy")
        seat = None if seat is None else whole("seat", seat, 0, players - 1)
        self.seating = Seating(players, envs.num_envs, partners, seat)
        self._everyone = np.ones(envs.num_envs, bool)
        self.seating.reseed(self._everyone, seed_keys(None, envs.num_envs))
        self._terminated = ~self._everyone  # as last told to the caller
        envs._batch.autoreset = NO_RESET  # a game is over for the learner only once it is told

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        self.env.reset(seed=seed, options=options)
        chosen = reset_mask(options or {}, self.num_envs)
        keys, seeded = self.env._keys(seed)
        self.seating.reseed(chosen & seeded, keys[chosen & seeded])
        self._terminated = self._terminated & ~chosen
        report = self._begin(chosen)
        return report.observations, vector_info(report, chosen)

    def step(self, actions: Any) -> VectorStep:
        batch, mode, seating = self.env._started, self.env.autoreset_mode, self.seating.rows
        actions = np.where(batch.states["outcome"] == PLAYING, batch.checked(actions), WAIT)
        rewards, report = batch.step(actions)
        report = self.seating.play_partners(batch, report)
        rewards += seating["unpaid"]
        seating["unpaid"] = 0.0
        terminated, final = report.terminated, {}
        restart = ~self._everyone
        if mode == AutoresetMode.NEXT_STEP:
            restart, terminated = self._terminated, terminated & ~self._terminated
        elif mode == AutoresetMode.SAME_STEP and terminated.any():
            restart = terminated
            final = final_info(Report(*(field[terminated] for field in report)), terminated)
        elif mode == AutoresetMode.DISABLED and self._terminated.any():
            warn_of_step_after_end()
        if restart.any():
            batch.deal(restart)
            report = self._begin(restart)
        self._terminated = terminated.copy()
        info = vector_info(report, self._everyone) | final
        return report.observations, rewards, terminated, ~self._everyone, info

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(with_new_names(attributes))

    def action_masks(self) -> np.ndarray:
        return self.env.action_masks()

    def state(self, seat: int | str = 0) -> np.ndarray:
        return self.env.state(seat)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        return self.env.call(name, *args, **kwargs)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.env.get_attr(name)

    def _begin(self, rows: np.ndarray) -> Report:
        self.seating.seat_everyone(np.flatnonzero(rows))
        return self.seating.play_partners(self.env._batch, self.env._batch.report())
