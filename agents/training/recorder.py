"""What a run writes as it trains: the curve, TensorBoard logs, snapshots and checkpoints."""

import csv
import io
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from coop_envs.guards.files import write_file

from ..evaluation.play import evaluate
from ..evaluation.result import Result
from ..policies.network import Network, save_policy
from ..runs.run import CURVE, RESUME, SNAPSHOTS, CurveRow
from . import checkpoint
from .plan import Plan
from .ppo.model import LeanPPO
from .vec_env import BatchVecEnv

CURVE_ROWS = 40  # at most, after the first
CURVE_GAMES = 500
MAX_SNAPSHOTS = 10  # after the first
CHECKPOINT_SECONDS = 30  # beside one at each row of the curve


def validate(plan: Plan, team: Any, games: int) -> Result:
    return evaluate(plan.id, team, games, split="validation", **plan.task.options)


class Recorder(BaseCallback):
    model: LeanPPO

    def __init__(
        self, folder: Path, plan: Plan, env: BatchVecEnv, show: Callable[[int, float], None]
    ) -> None:
        super().__init__()
        self.folder, self.plan, self.env, self.show = folder, plan, env, show
        self.curve: list[CurveRow] = []
        self.games = self.wins = 0  # in training, since the last row
        self.seconds_before = 0.0
        self.stopped_midway = False
        self._started = self._saved = time.monotonic()
        chosen = plan.hyperparameters
        self.total = chosen.rollouts * chosen.rollout
        self._row_every = _round_number(self.total / CURVE_ROWS)
        self._snapshot_every = _round_number(self.total / MAX_SNAPSHOTS)
        self._recorded_at = -1

    @property
    def seconds(self) -> float:
        return self.seconds_before + time.monotonic() - self._started

    def resume(self, model: LeanPPO) -> None:
        progress = checkpoint.restore(self.folder / RESUME, model, self.env)
        self.curve = [CurveRow(*row) for row in progress["curve"]]
        self.games, self.wins = progress["games"], progress["wins"]
        self.seconds_before, self._recorded_at = progress["seconds"], model.num_timesteps
        self._write_curve()

    def _on_step(self) -> bool:
        infos = self.locals["infos"]
        ended = np.flatnonzero(self.locals["dones"]).tolist()
        self.games += len(ended)
        self.wins += sum(infos[row]["is_success"] for row in ended)
        return True

    def _on_rollout_start(self) -> None:
        self.stopped_midway = True
        self._record()

    def _on_rollout_end(self) -> None:
        self.stopped_midway = False

    def _on_training_end(self) -> None:
        if not self.stopped_midway:
            self._record()

    def _record(self) -> None:
        """Between rollouts. The checkpoint comes last: what it counts as written, is."""
        steps = self.model.num_timesteps
        if steps > self._recorded_at:
            self._recorded_at = steps
            if self._passed(self._snapshot_every):
                self.save_policy(self.folder / SNAPSHOTS / f"{steps}.safetensors")
            if new_row := self._passed(self._row_every):
                self._add_row()
            if new_row or time.monotonic() - self._saved > CHECKPOINT_SECONDS:
                progress = {"games": self.games, "wins": self.wins, "seconds": self.seconds}
                progress["curve"] = self.curve  # type: ignore[assignment]
                checkpoint.save(self.folder / RESUME, self.model, self.env, progress)
                self._saved = time.monotonic()
        self.show(steps, self.curve[-1].win_rate)

    def _passed(self, every: int) -> bool:
        steps = self.model.num_timesteps
        return steps == self.total or steps % every < self.plan.hyperparameters.rollout

    def save_policy(self, path: Path) -> None:
        save_policy(path, self.plan.task, self.model.num_timesteps, self.model.policy.weights())

    def _add_row(self) -> None:
        weights, steps = self.model.policy.weights(), self.model.num_timesteps
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise ValueError(f"training diverged by step {steps:,}; lower the learning_rate")
        result = validate(self.plan, Network(self.plan.task, weights), CURVE_GAMES)
        trained = round(self.wins / max(self.games, 1), 6)
        self.curve.append(CurveRow(steps, result.win_rate, result.mean_score, self.games, trained))
        self.games = self.wins = 0
        self._write_curve()
        self.logger.record("validation/win_rate", result.win_rate)
        self.logger.record("validation/mean_score", result.mean_score)
        self.model.dump_logs()

    def _write_curve(self) -> None:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([CurveRow._fields, *self.curve])
        write_file(self.folder / CURVE, text.getvalue())


def _round_number(least: float) -> int:
    """The first of 1, 2, 5, 10, 20, 50, ... that is at least this."""
    power = 10 ** math.floor(math.log10(max(least, 1)))
    return next(digit * power for digit in (1, 2, 5, 10) if digit * power >= least)
