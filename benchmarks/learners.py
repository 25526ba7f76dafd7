"""The steps a second of each learner with its defaults, over those of `ppo`."""

import tempfile
import time
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

import coop_agents

from .timing import ratio, spread

ID = "FrostyParadeLeader-v0"
ALGOS = ("ppo", "mappo", "rmappo", "dqn")
REPEATS = 3
_TIMED = range(20_000, 140_000)  # steps of a default run


class Stopwatch(BaseCallback):
    """Times some rollouts, with the updates between them, and then stops the run."""

    def __init__(self) -> None:
        super().__init__()
        self.marks: list[tuple[int, float]] = []

    def _on_training_start(self) -> None:
        self.training_env.unwrapped.lean = True  # type: ignore[attr-defined]  # as with no callback

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= _TIMED.start:
            self.marks.append((self.model.num_timesteps, time.perf_counter()))

    def _on_step(self) -> bool:
        return not self.marks or self.marks[-1][0] < _TIMED.stop

    def rate(self) -> float:
        (first, started), (last, stopped) = self.marks[0], self.marks[-1]
        return (last - first) / (stopped - started)


def speed() -> dict[str, Any]:
    rates: dict[str, list[float]] = {algo: [] for algo in ALGOS}
    for seed in range(REPEATS):
        for algo in ALGOS:
            with tempfile.TemporaryDirectory() as folder:
                stopwatch = Stopwatch()
                coop_agents.train(ID, seed=seed, out=folder, callback=stopwatch, algo=algo)
            rates[algo].append(stopwatch.rate())
    return {
        "rates": {algo: spread(rates[algo]) for algo in ALGOS},
        "ratios": {algo: ratio(rates[algo], rates["ppo"]) for algo in ALGOS[1:]},
    }
