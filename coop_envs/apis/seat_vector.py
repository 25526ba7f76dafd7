"""One seat among fixed partners, in every game of a batch."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper

from ..core.game import PLAYING
from ..core.rng import seed_keys
from ..engine.actions import as_actions
from ..engine.batch import Report, warn_of_step_after_end
from ..engine.steps import NO_RESET, WAIT
from ..guards.checks import Refusal, WrongType, flag, shown, typed_list, whole
from .attributes import WithTask, set_once
from .infos import Played, VectorStep, vector_info, vector_step
from .partners import Partners
from .policy import HIDES_STEPS, Player, Policy, for_task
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
        watch: Whether a step is one step of each game, whoever takes it. The observation is always
            the learner's own, and `info` gains `acting` and `previous_action`. Where the learner is
            not acting, its action is ignored, and its mask allows action 0.
    """

    env: CardGameVectorEnv
    pool: tuple[Policy, ...] = set_once()
    seat: int | None = set_once()
    match: int = set_once()
    weights: tuple[float, ...] | None = set_once()
    watch: bool = set_once()

    def __init__(
        self,
        envs: Any,
        pool: Sequence[Policy],
        seat: int | None = None,
        match: int = 1,
        weights: Sequence[float] | None = None,
        watch: bool = False,
    ) -> None:
        if not isinstance(envs, CardGameVectorEnv):
            raise WrongType(
                f"SeatVectorEnv needs the bare batch from gym.make_vec, not {envs!r}; "
                "put wrappers round the SeatVectorEnv"
            )
        super().__init__(envs)
        self.task, self.watch = envs.task, flag("watch", watch)
        if self.watch and self.task.skip_forced:
            raise Refusal(f"watch=True shows every step, and {HIDES_STEPS}")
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
        self._seat(np.flatnonzero(chosen), continues)
        report = self.look()
        if self.render_mode == "human":
            self.render()
        return report.observations, vector_info(report.info() | self._own_info(), chosen)

    def step(self, actions: Any) -> VectorStep:
        """Play the learner's `actions`, then the partners' up to its next move in each game.

        With `watch`, each game takes just one step.
        """
        last_info: dict[str, np.ndarray] = {}
        step = vector_step(*self.play(actions, last_info))
        info = step[-1]
        for key, values in self._own_info().items():
            info[key], info[f"_{key}"] = values, info["_seat"].copy()
        if "final_info" in info:
            info["final_info"] |= vector_info(last_info, info["_final_info"])
        return step

    def play(self, actions: Any, last_info: dict[str, np.ndarray] | None = None) -> Played:
        """`step` without Gymnasium's infos. It is for this project's own adapters.

        If games are dealt again in this step, `last_info` gets this env's own keys as they ended.
        """
        batch, mode, seating = self.env._started, self.env.autoreset_mode, self.seating
        rewards, raw = batch.step(self._next_steps(actions))
        report, unpaid = self._play_on(raw), seating.rows["unpaid"]
        rewards += unpaid
        unpaid[:] = 0.0
        terminated, truncated, ended = raw.terminated.copy(), batch.truncated(), None
        restart = over = terminated | truncated
        if len(rows := over.nonzero()[0]):
            seating.match_over(rows[seating.rows["round"][rows] == self.match - 1])
        if mode == AutoresetMode.NEXT_STEP:
            restart, rows = self._over, self._over.nonzero()[0]
            terminated, truncated = terminated & ~restart, truncated & ~restart
        elif mode == AutoresetMode.DISABLED:
            rows = rows[:0]
            if self._over.any():
                warn_of_step_after_end()
        elif len(rows):
            ended = Report(*(field.take(rows, 0) for field in report))
            if last_info is not None:
                last_info |= self._own_info()
        if len(rows):
            batch.deal(restart)
            self._seat(rows, restart)
            batch.step_some(rows, np.full(self.num_envs, WAIT), raw)
            report = self._play_on(raw)
        self._over = terminated | truncated
        if self.render_mode == "human":
            self.render()
        return rewards, report._replace(terminated=terminated), truncated, ended

    def look(self) -> Report:
        """How the games stand for the learner, once the partners who are due have played."""
        return self._play_on(self.env.batch.step(np.full(self.num_envs, WAIT))[1])

    def set_weights(self, weights: Sequence[float] | None) -> None:
        """Change each policy's relative chance, for the matches that begin later."""
        checked = None if weights is None else _checked_weights(weights, len(self.pool))
        vars(self)["weights"] = checked
        self.seating.weigh(checked)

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
        return self._learners_masks(self.env.action_masks())

    def observe(self, seat: int | str) -> np.ndarray:
        """What `seat` sees now in every game. The "actor" may be a partner: keep it to targets."""
        return self.env.observe(seat)

    def state(self, seat: int | str = 0) -> np.ndarray:
        """For centralised critics: what `seat`, or the "actor", would see with nothing hidden."""
        return self.env.state(seat)

    def _own_info(self) -> dict[str, np.ndarray]:
        info = {"partner": self.partner, "round": self.round}
        if self.watch:
            batch, learners = self.env.batch, self.seating.rows["learner"].copy()
            previous = batch.last_actions(batch.states, np.arange(self.num_envs), learners)
            info |= {"acting": self._acting(), "previous_action": previous}
        return info

    def _playing(self) -> np.ndarray:
        return (self.env.batch.states["outcome"] == PLAYING) & ~self.env.batch.truncated()

    def _acting(self) -> np.ndarray:
        return self._playing() & (self.env.batch.states["actor"] == self.seating.rows["learner"])

    def _learners_masks(self, masks: np.ndarray) -> np.ndarray:
        """A partner's legal actions could tell of its hand."""
        batch = self.env.batch
        if self.watch:
            masks[~self._acting()] = np.arange(masks.shape[1]) == 0
        elif batch.limit is not None:  # a game may be cut off at a partner's step
            theirs = batch.truncated() & (batch.states["actor"] != self.seating.rows["learner"])
            masks[theirs] = np.arange(masks.shape[1]) == 0
        return masks

    def _next_steps(self, actions: Any) -> np.ndarray:
        """The learner's checked actions, with any partner's that come before the next report."""
        batch, playing = self.env.batch, self._playing()
        if not self.watch:
            actions = np.where(playing, batch.checked(actions), WAIT)
            self.seating.watch(batch, self.seating.rows["learner"], playing.nonzero()[0])
            return actions
        given = as_actions(actions, self.num_envs, self.task.game.actions)
        actions = batch.checked(np.where(self._acting(), given, batch.states["legal"].argmax(1)))
        return self.seating.with_partners(batch, np.where(playing, actions, WAIT))

    def _play_on(self, report: Report) -> Report:
        """From the report of a step, to the learner's."""
        batch = self.env.batch
        if not self.watch:
            self.seating.play_partners(batch, report)
        self.seating.game_over(batch, (report.terminated | batch.truncated()).nonzero()[0])
        self._learners_masks(report.masks)
        return self.seating.learners_view(batch, report)

    def _seat(self, rows: np.ndarray, continues: np.ndarray) -> None:
        rounds = (self.seating.rows["round"][rows] + 1) % self.match * continues[rows]
        self.seating.seat_everyone(rows, rounds)


def _checked_weights(weights: Any, partners: int) -> tuple[float, ...]:
    listed = typed_list("weights", weights, partners)
    is_fit = all(isinstance(weight, numbers.Real) and float(weight) >= 0 for weight in listed)
    if not is_fit or not 0 < sum(listed) < math.inf:
        raise Refusal(f"weights must be finite numbers from 0 up, not all 0: {shown(weights)}")
    return tuple(map(float, listed))
