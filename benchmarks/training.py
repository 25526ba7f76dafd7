"""`coop train` beside MaskablePPO with its own defaults on `gym.make`, on the same cores."""

import time
from typing import Any

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

from .stopwatch import pace
from .timing import GAMES, ratio, spread

REPEATS = 3
_STOCK_ROLLOUT = 2048
_TIMED = 200_000, 700_000  # steps


class Clock(BaseCallback):
    """Notes the time at which each rollout starts, so that set-up does not count."""

    def __init__(self) -> None:
        super().__init__()
        self.times: dict[int, float] = {}

    def _on_rollout_start(self) -> None:
        self.times[self.model.num_timesteps] = time.perf_counter()

    _on_training_end = _on_rollout_start

    def _on_step(self) -> bool:
        return True

    def rate(self) -> float:
        return max(self.times) / (self.times[max(self.times)] - self.times[0])


def _stock_rate(env_id: str, threads: int) -> float:
    torch.set_num_threads(threads)
    clock = Clock()
    model = MaskablePPO("MlpPolicy", gymnasium.make(env_id), seed=0)
    model.learn(_STOCK_ROLLOUT).learn(_STOCK_ROLLOUT, clock)  # the first warms up
    return clock.rate()


def speed() -> dict[str, Any]:
    found: dict[str, Any] = {"rates": {}, "ratios": {}}
    for game, env_id in GAMES.items():
        ours, stock = [], []
        for seed in range(REPEATS):
            ours.append(pace(env_id, *_TIMED, seed=seed))
            stock.append(max(_stock_rate(env_id, threads) for threads in (1, 2)))
        found["rates"] |= {f"{game} train": spread(ours), f"{game} stock": spread(stock)}
        found["ratios"][f"{game} train"] = ratio(ours, stock)
    return found
