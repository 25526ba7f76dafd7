"""How quick play among partners is: beside release 0.2.0's, in large pools, and part by part."""

import cProfile
import pstats
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import coop_agents
from coop_agents.cli import main as coop

from .learners import REPEATS, both_releases, compared
from .stopwatch import among_partners
from .timing import LEADER, alternate, ratio

RELEASE = "75134c3"
_PRACTICE = [f"practice@n={n}" for n in range(12)]
_SEATS = {
    "`SeatVectorEnv`, 1,000 games": (1000, _PRACTICE, 100),
    "the same, 64 games": (64, _PRACTICE, 300),
    "1,000 games, `@words=shuffled`": (1000, [f"{spec}@words=shuffled" for spec in _PRACTICE], 100),
    "`SeatEnv`": (None, _PRACTICE, 500),
}
_POOLS: dict[str, Callable[[int], Any]] = {
    "networks in half precision, as shipped": lambda n: _variant("team@n=0", n, np.float16),
    "networks in single precision": lambda n: _variant("team@n=0", n, np.float32),
    "recurrent networks in half precision": lambda n: _variant("practice@n=6", n, np.float16),
    "recurrent networks in single precision": lambda n: _variant("practice@n=6", n, np.float32),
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


def over_release() -> dict[str, Any]:
    """The learner's steps a second, among the twelve practice partners."""
    runs: dict[str, dict[str, Any]] = {
        name: {"games": games, "specs": specs, "calls": calls}
        for name, (games, specs, calls) in _SEATS.items()
    }
    training = {"env_id": LEADER, "algo": "mappo", "partners": ["practice@n=all"]}
    with both_releases(RELEASE) as in_turns:
        found = {}
        for name, run in runs.items():
            ours, theirs = zip(*(in_turns(run) for _ in range(REPEATS)), strict=True)
            found[name] = compared([p.rate for p in ours], [p.rate for p in theirs])
        in_turns(training | {"last": 20_000})  # compiles
        whole = in_turns(training | {"steps": "1M"})
    return found | {"a `mappo` run of 1M steps": compared(*([pace.rate] for pace in whole))}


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
    return {"seats": over_release(), "pools": pools(), "profile": profile(), "loading": loading()}
