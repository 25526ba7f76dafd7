"""The speed of a training run, from a stretch of it. A whole run would take minutes."""

import tempfile
import time
from typing import Any, NamedTuple

from stable_baselines3.common.callbacks import BaseCallback

import coop_agents


class Pace(NamedTuple):
    rate: float  # steps a second
    steps: int  # of the whole run

    @property
    def seconds(self) -> float:
        return self.steps / self.rate


class _Stopwatch(BaseCallback):
    """Times some rollouts, with the updates between them, and then stops the run."""

    def __init__(self, timed: range) -> None:
        super().__init__()
        self.timed = timed
        self.marks: list[tuple[int, float]] = []

    def _on_training_start(self) -> None:
        self.training_env.unwrapped.lean = True  # type: ignore[attr-defined]  # as with no callback

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= self.timed.start:
            self.marks.append((self.model.num_timesteps, time.perf_counter()))

    def _on_step(self) -> bool:
        return not self.marks or self.marks[-1][0] < self.timed.stop


def pace(env_id: str, timed: range, **arguments: Any) -> Pace:
    """Of `train(env_id, **arguments)` over these steps, with its validation and checkpoints."""
    stopwatch = _Stopwatch(timed)
    with tempfile.TemporaryDirectory() as folder:
        run = coop_agents.train(env_id, out=folder, callback=stopwatch, **arguments)
    (first, started), (last, stopped) = stopwatch.marks[0], stopwatch.marks[-1]
    return Pace((last - first) / (stopped - started), run.about["hyperparameters"]["steps"])
