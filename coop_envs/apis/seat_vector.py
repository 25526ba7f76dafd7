"""One seat among fixed partners, in every game of a batch."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper

from ..core.game import PLAYING
from ..core.rng import seed_keys
from ..engine.batch import Report, warn_of_step_after_end
from ..engine.steps import NO_RESET, WAIT
from ..guards.checks import Refusal, WrongType, shown, typed_list, whole
from .attributes import WithTask, set_once
from .infos import Played, VectorStep, vector_info, vector_step
from .partners import Partners
from .policy import Player, Policy, for_task
from .resets import Seeds
from .seating import MAX_MATCH, NOBODY
from .singles import Singles
from .vector import CardGameVectorEnv


class SeatVectorEnv(Singles, WithTask, VectorWrapper):
    """The batched `SeatEnv`, which takes over `envs` and keeps its autoreset mode.

    Args:
        envs: A batch from `gym.make_vec`, with no wrapper round it.
        pool: Policies, from which each match draws a partner for every seat but the learner's.
        seat: The learner's seat. By default each match draws one, which is in `info["seat"]`.
        match: How many games in a row keep their partners and seats, from 1 to 1,000.
            `info["round"]` counts them from 0, and `info["partner"]` is an index into `pool`.
        weights: Each policy's relative chance of being drawn. By default they are equal.
    """

    env: CardGameVectorEnv
    pool: tuple[Policy, ...] = set_once()
    seat: int | None = set_once()
    match: int = set_once()
    weights: tuple[float, ...] | None = set_once()

    def __init__(
        self,
        envs: Any,
        pool: Sequence[Policy],
        seat: int | None = None,
        match: int = 1,
        weights: Sequence[float] | None = None,
    ) -> None:
        if not isinstance(envs, CardGameVectorEnv):
            raise WrongType(
                f"SeatVectorEnv needs the bare batch from gym.make_vec, not {envs!r}; "
                "put wrappers round the SeatVectorEnv"
            )
        super().__init__(envs)
        self.task = envs.task
        self.pool = tuple(for_task(policy, self.task) for policy in typed_list("pool", pool))
        players, partners = self.task.players, [Player(policy) for policy in self.pool]
        if not partners:
            raise Refusal("pool must hold at least one policy")
        self.seat = None if seat is None else whole("seat", seat, 0, players - 1)
        self.match = whole("match", match, 1, MAX_MATCH)
        self.weights = None if weights is None else _checked_weights(weights, len(partners))
        self.seating = Partners(partners, players, envs.num_envs, self.seat, self.weights)
        self.seating.reseed(np.arange(envs.num_envs), seed_keys(None, envs.num_envs))
        self._over = np.zeros(envs.num_envs, bool)  # as last told to the caller
        envs.batch.autoreset = NO_RESET  # a game is over for the learner only once it is told

    @property
    def spec(self) -> None:  # type: ignore[override]
        return None  # the batch's own would make it again without the partners

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Deal games, and let the partners play up to the learner's first moves.

        Each game begins a new match, but for one that is over, is chosen by `"reset_mask"` and is
        given no seed: its match goes on, as after an autoreset.

        Args:
            seed: As for the batch. It also fixes who sits where, and the partners' chance.
            options: As for the batch.
        """
        chosen, seeded, keys = self.env._deal(seed, options)
        self.seating.reseed(seeded, keys[seeded])
        continues = self._over & (seed is None and "reset_mask" in (options or {}))
        self._over = self._over & ~chosen
        report = self._begin(chosen, continues)
        if self.render_mode == "human":
            self.render()
        return report.observations, vector_info(report.info() | self._match_info(), chosen)

    def step(self, actions: Any) -> VectorStep:
        """Play the learner's `actions`, then the partners' up to its next move in each game."""
        before = self._match_info()
        step = vector_step(*self.play(actions))
        info = step[-1]
        info |= vector_info(self._match_info(), np.ones(self.num_envs, bool))
        if "final_info" in info:
            info["final_info"] |= vector_info(before, info["_final_info"])
        return step

    def play(self, actions: Any) -> Played:
        """`step` without Gymnasium's infos. It is for this project's own adapters."""
        batch, mode, seating = self.env._started, self.env.autoreset_mode, self.seating.rows
        playing = (batch.states["outcome"] == PLAYING) & ~batch.truncated()
        rewards, report = batch.step(np.where(playing, batch.checked(actions), WAIT))
        report = self.seating.play_partners(batch, report)
        rewards += seating["unpaid"]
        seating["unpaid"] = 0.0
        terminated, truncated, ended = report.terminated, batch.truncated(), None
        is_last_round = seating["round"] == self.match - 1
        self.seating.match_over(np.flatnonzero((terminated | truncated) & is_last_round))
        restart = np.zeros(self.num_envs, bool)
        if mode == AutoresetMode.NEXT_STEP:
            restart = self._over
            terminated, truncated = terminated & ~restart, truncated & ~restart
        elif mode == AutoresetMode.SAME_STEP:
            restart = terminated | truncated
            ended = Report(*(field[restart] for field in report)) if restart.any() else None
        elif self._over.any():
            warn_of_step_after_end()
        if restart.any():
            batch.deal(restart)
            report = self._begin(restart, restart)
        self._over = terminated | truncated
        if self.render_mode == "human":
            self.render()
        return rewards, report._replace(terminated=terminated), truncated, ended

    @property
    def round(self) -> np.ndarray:
        """Each game's place in its match, from 0."""
        return self.seating.rows["round"].copy()

    @property
    def partner(self) -> np.ndarray:
        """Each game's index into `pool`. With more than two players, one for each other seat."""
        seated = self.seating.rows["seated"]
        if self.task.players == 2:
            return np.maximum(seated[:, 0], seated[:, 1])
        return seated[seated != NOBODY].reshape(self.num_envs, -1)

    @property
    def observation_parts(self) -> dict[str, slice]:
        """Each part's name, and its place in an observation."""
        return self.env.observation_parts

    def action_masks(self) -> np.ndarray:
        """Which actions are legal in each game, as booleans."""
        return self.env.action_masks()

    def observe(self, seat: int) -> np.ndarray:
        """What `seat` sees now, in every game."""
        return self.env.observe(seat)

    def state(self, seat: int | str = 0) -> np.ndarray:
        """For centralised critics: what `seat`, or the "actor", would see with nothing hidden."""
        return self.env.state(seat)

    def _match_info(self) -> dict[str, np.ndarray]:
        return {"partner": self.partner, "round": self.round}

    def _begin(self, chosen: np.ndarray, continues: np.ndarray) -> Report:
        rows = np.flatnonzero(chosen)
        rounds = (self.seating.rows["round"][rows] + 1) % self.match * continues[rows]
        self.seating.seat_everyone(rows, rounds)
        return self.seating.play_partners(self.env.batch, self.env.batch.report())


def _checked_weights(weights: Any, partners: int) -> tuple[float, ...]:
    listed = typed_list("weights", weights, partners)
    is_fit = all(isinstance(weight, numbers.Real) and float(weight) >= 0 for weight in listed)
    if not is_fit or not 0 < sum(listed) < math.inf:
        raise Refusal(f"weights must be finite numbers from 0 up, not all 0: {shown(weights)}")
    return tuple(map(float, listed))
