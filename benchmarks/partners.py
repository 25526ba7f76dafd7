"""How quick play among partners is: in each env, in large pools, and part by part."""

import cProfile
import pstats
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import gymnasium
import numpy as np

import coop_agents
import coop_envs
from coop_agents.cli import main as coop

from .stopwatch import pace
from .timing import LEADER, alternate, ratio, spread

_PRACTICE = [f"practice@n={n}" for n in range(12)]
_SEATS: dict[str, tuple[int | None, list[str]]] = {
    "`SeatVectorEnv`, 1,000 games": (1000, _PRACTICE),
    "the same, 64 games": (64, _PRACTICE),
    "1,000 games, `@words=shuffled`": (1000, [f"{spec}@words=shuffled" for spec in _PRACTICE]),
    "`SeatEnv`": (None, _PRACTICE),
}
_POOLS: dict[str, Callable[[int], Any]] = {
    "`float16` networks, as shipped": lambda n: _variant("team@n=0", n, np.float16),
    "`float32` networks": lambda n: _variant("team@n=0", n, np.float32),
    "`float16` recurrent ones": lambda n: _variant("practice@n=6", n, np.float16),
    "`float32` recurrent ones": lambda n: _variant("practice@n=6", n, np.float32),
    "rule-based partners": lambda n: f"generated@code={n}",
}
_PARTS = {  # the functions of each, with those that they call
    "the games' rules": [("batch.py", name) for name in ("step", "step_some", "deal")],
    "networks": [("feedforward.py", "choose"), ("recurrent.py", "choose")],
    "rule-based partners": [("written.py", "choose")],
}


def _variant(spec: str, n: int, precision: Any) -> Any:
    """It plays much the same, but shares no numbers with any other."""
    policy: Any = coop_agents.load(spec, LEADER)
    weights = {name: precision((1 + n / 10**4) * array) for name, array in policy.weights.items()}
    return type(policy)(policy.task, {name: np.float32(array) for name, array in weights.items()})


def among_partners(games: int | None, specs: list[Any]) -> Callable[[], int]:
    """A function that steps a batch at random, or else a `SeatEnv` for each partner."""
    random = coop_agents.load("random", LEADER)
    partners = [coop_agents.load(spec, LEADER) for spec in specs]
    envs: list[Any]
    if games is None:
        envs = [
            coop_envs.SeatEnv(gymnasium.make(LEADER), n % 2, [p]) for n, p in enumerate(partners)
        ]
    else:
        batch = gymnasium.make_vec(LEADER, games, autoreset_mode="SameStep")
        envs = [coop_envs.SeatVectorEnv(batch, partners)]
    seen, chance = [env.reset(seed=0) for env in envs], Random(0)

    def step_batch() -> int:
        observations, *_, info = seen[0]
        seen[0] = envs[0].step(random(observations, info["action_mask"]))
        return len(observations)

    def step_each() -> int:
        for place, env in enumerate(envs):
            seen[place] = env.step(int(chance.choice(seen[place][-1]["action_mask"].nonzero()[0])))
            if seen[place][2]:
                seen[place] = env.reset()
        return len(envs)

    step = step_each if games is None else step_batch
    for _ in range(20):
        step()  # compiles
    return step


def seats() -> dict[str, Any]:
    """The learner's steps a second, among the twelve practice partners."""
    rates = alternate({name: among_partners(*given) for name, given in _SEATS.items()})
    training = {"algo": "mappo", "partners": ["practice@n=all"]}
    rates["`mappo`"] = [pace(LEADER, 40_000, 400_000, **training) for _ in range(3)]
    return {name: spread(values) for name, values in rates.items()}


def pools() -> dict[str, Any]:
    """The cost of a step of 1,000 games with 1,000 partners, over that with 12."""
    found = {}
    for kind, spec in _POOLS.items():
        steps = {size: among_partners(1000, list(map(spec, range(size)))) for size in (12, 1000)}
        rates = alternate(steps, 7)
        found[kind] = ratio(rates[12], rates[1000])
    return found


def profile() -> dict[str, float]:
    """The shares of a step of 1,000 games, and its milliseconds without the profiler."""
    step, profiler, calls = among_partners(1000, _PRACTICE), cProfile.Profile(), 300
    started = time.process_time()
    for _ in range(calls):
        step()
    milliseconds = 1000 * (time.process_time() - started) / calls
    profiler.runcall(lambda: [step() for _ in range(calls)])
    stats: Any = pstats.Stats(profiler)
    seconds = {(Path(file).name, name): own[3] for (file, _, name), own in stats.stats.items()}
    whole = seconds["seat_vector.py", "step"]
    shares = {part: sum(map(seconds.__getitem__, own)) / whole for part, own in _PARTS.items()}
    return shares | {"the rest": 1 - sum(shares.values()), "milliseconds": milliseconds}


def loading() -> float:
    """The steps a second at which `load_matches` reads a recording."""
    with tempfile.TemporaryDirectory() as folder:
        recipe = ["--split", "training", "--match", "5", "--games", "2000", "--json"]
        try:
            coop(["eval", LEADER, "scripted,generated", *recipe, "--record", "--out", folder])
        except SystemExit as stop:
            if stop.code:
                raise
        next(coop_agents.load_matches(folder))  # compiles
        started = time.process_time()
        steps = sum(int(batch["lengths"].sum()) for batch in coop_agents.load_matches(folder))
        return steps / (time.process_time() - started)


def speed() -> dict[str, Any]:
    return {"seats": seats(), "pools": pools(), "profile": profile(), "loading": loading()}
