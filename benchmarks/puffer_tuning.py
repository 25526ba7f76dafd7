"""`python -m benchmarks.puffer_tuning`: choose PufferLib's hyperparameters, in about 15 minutes.

Optuna's TPE goes on from our own defaults and from PufferLib's. Each trial has a new seed and the
same CPU time, so a quicker setting gets more steps. It is scored on training deals of another seed.
"""

import json
import time
from pathlib import Path
from typing import Any

import optuna
import torch

import coop_agents

from . import puffer
from .timing import LEADER

TUNED = Path(__file__).with_name("puffer.json")
TRIALS, SECONDS, _TIMED_STEPS = 40, 20, 40_000
# Those of our `ppo`, as far as PufferLib has them. Adam is its quicker optimiser.
LIKE_OURS = {"optimizer": "adam", "games": 1000, "bptt_horizon": 4, "minibatches": 1}
LIKE_OURS |= {"learning_rate": 0.005, "gamma": 0.98, "gae_lambda": 0.7, "ent_coef": 0.1}
LIKE_OURS |= {"vf_coef": 1.0, "vf_clip_coef": 5.0, "max_grad_norm": 0.5}
LIKE_OURS |= {"adam_beta1": 0.9, "prio_alpha": 0.0}
_ITS_OWN = {"optimizer": "muon", "games": 250, "bptt_horizon": 64, "minibatches": 1}
_ITS_OWN |= {"learning_rate": 0.015, "gamma": 0.995, "gae_lambda": 0.9, "ent_coef": 0.001}
_ITS_OWN |= {"vf_coef": 2.0, "vf_clip_coef": 0.2, "max_grad_norm": 1.5}
_ITS_OWN |= {"adam_beta1": 0.95, "prio_alpha": 0.8}
_CHOICES: dict[str, list[Any]] = {"optimizer": ["adam", "muon"], "games": [250, 500, 1000]}
_CHOICES |= {"bptt_horizon": [4, 8, 16, 64], "minibatches": [1, 2]}
_RANGES = {"gamma": (0.8, 0.995), "gae_lambda": (0.2, 0.95)}
_RANGES |= {"adam_beta1": (0.7, 0.95), "prio_alpha": (0, 0.8)}
_LOG_RANGES = {"learning_rate": (0.002, 0.1), "ent_coef": (0.001, 0.3), "vf_coef": (0.3, 3)}
_LOG_RANGES |= {"vf_clip_coef": (0.2, 5), "max_grad_norm": (0.3, 3)}


def mean_tiles(trial: optuna.Trial) -> float:
    for name, choices in _CHOICES.items():
        trial.suggest_categorical(name, choices)
    for name, (low, high) in (_RANGES | _LOG_RANGES).items():
        trial.suggest_float(name, low, high, log=name in _LOG_RANGES)
    seed = 100 + trial.number
    marks = [(n, time.process_time()) for n, _ in puffer.updates(_TIMED_STEPS, seed, trial.params)]
    (first, began), (last, ended) = marks[1], marks[-1]
    steps = int(SECONDS * (last - first) / (ended - began))
    *_, (_, policy) = puffer.updates(steps, seed, trial.params)
    result = coop_agents.evaluate(LEADER, policy, 2000, seed=99, split="training")
    return float(result.summary()["mean_score"])


def main() -> None:
    torch.set_num_threads(1)
    sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=6, multivariate=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    longer = LIKE_OURS | {"games": 500, "bptt_horizon": 8}  # it learns nothing from a last step
    for start in (
        LIKE_OURS,
        _ITS_OWN,
        longer,
        longer | {"optimizer": "muon", "learning_rate": 0.03},
    ):
        study.enqueue_trial(start)
    study.optimize(mean_tiles, TRIALS)
    TUNED.write_text(json.dumps(study.best_params, indent=1) + "\n")


if __name__ == "__main__":
    main()
