"""`coop train` beside MaskablePPO with its own defaults on `gym.make`, on the same cores."""

import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

import coop_agents

from .timing import GAMES, ratio, spread

REPEATS = 3
TARGET = 0.90
_STOCK_ROLLOUT = 2048
CAP = 51  # the stock run stops after this many times our own time to the target


class Clock(BaseCallback):
    """Notes the time at which each rollout starts, so that set-up counts for neither side."""

    def __init__(self) -> None:
        super().__init__()
        self.times: dict[int, float] = {}

    def _on_rollout_start(self) -> None:
        self.times[self.model.num_timesteps] = time.perf_counter()

    _on_training_end = _on_rollout_start

    def _on_step(self) -> bool:
        return True

    def seconds(self, steps: int | None = None) -> float:
        return self.times[max(self.times) if steps is None else steps] - self.times[0]

    def rate(self) -> float:
        return max(self.times) / self.seconds()


def _ours(env_id: str, steps: int | None, seed: int, scratch: str) -> tuple[Any, Clock]:
    clock = Clock()
    out = Path(tempfile.mkdtemp(dir=scratch))
    return coop_agents.train(env_id, steps, seed, out, clock), clock


def _stock_rate(env_id: str, threads: int) -> float:
    torch.set_num_threads(threads)
    clock = Clock()
    MaskablePPO("MlpPolicy", gymnasium.make(env_id), seed=0).learn(_STOCK_ROLLOUT, clock)
    return clock.rate()


def speed() -> dict[str, Any]:
    found: dict[str, Any] = {"rates": {}, "ratios": {}, "outside_torch": {}}
    with tempfile.TemporaryDirectory() as scratch:
        for game, env_id in GAMES.items():
            ours, stock = [], []
            for seed in range(REPEATS):
                ours.append(_ours(env_id, None, seed, scratch)[1].rate())
                stock.append(max(_stock_rate(env_id, threads) for threads in (1, 2)))
            found["rates"] |= {f"{game} train": spread(ours), f"{game} stock": spread(stock)}
            found["ratios"][f"{game} train"] = ratio(ours, stock)
            found["outside_torch"][game] = 1 - _in_torch(env_id, scratch) * spread(ours)["median"]
    return found


def _in_torch(env_id: str, scratch: str) -> float:
    """Seconds a step in torch's operators, by its profiler, whose own cost is left out."""

    class Profiled(Clock):
        def _on_training_start(self) -> None:
            profiler.start()

        def _on_training_end(self) -> None:
            profiler.stop()

    profiler, steps = torch.profiler.profile(), 200_000
    coop_agents.train(env_id, steps, 0, tempfile.mkdtemp(dir=scratch), Profiled())
    events = profiler.key_averages()
    inside = sum(event.self_cpu_time_total for event in events if event.key.startswith("aten::"))
    return float(inside / 1e6 / steps)


def time_to_target() -> dict[str, Any]:
    """Both sides are judged on 2,000 validation deals; the stock side's checks are not timed."""
    env_id = GAMES["Frosty"]

    def win_rate(team: Any) -> float:
        return coop_agents.evaluate(env_id, team, 2000, split="validation").win_rate

    with tempfile.TemporaryDirectory() as scratch:
        run, clock = _ours(env_id, None, 0, scratch)
        steps = next(s for s in run.snapshots() if win_rate(f"{run.folder}@step={s}") >= TARGET)
    ours = clock.seconds(steps)
    torch.set_num_threads(max((1, 2), key=lambda threads: _stock_rate(env_id, threads)))
    model = MaskablePPO("MlpPolicy", gymnasium.make(env_id), seed=0)
    stock, best = 0.0, 0.0
    while stock < CAP * ours and best < TARGET:
        started = time.perf_counter()
        model.learn(5 * _STOCK_ROLLOUT, reset_num_timesteps=False)
        stock += time.perf_counter() - started
        best = max(best, win_rate(model))
    return {
        "ours": {"seconds": ours, "steps": steps},
        "stock": {"seconds": stock, "steps": model.num_timesteps, "best_win_rate": best},
        "reached": best >= TARGET,
    }
