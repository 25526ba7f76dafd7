"""The cost of start-up, of size and of search. Each figure comes from a fresh process."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from .timing import GAMES, ratio, spread

_FIRST_STEP = (
    "import gymnasium, coop_envs; env = gymnasium.make({!r}); "
    "env.step(env.reset(seed=0)[1]['action_mask'].argmax())"
)
SIZE = 1_000_000
LONG_RUN_STEPS = 100_000_000
EVALUATED_GAMES = (100_000, 10_000_000)


def start_up() -> dict[str, Any]:
    programs = {"imports": "import gymnasium, numba"}
    programs |= {game: _FIRST_STEP.format(env_id) for game, env_id in GAMES.items()}
    seconds: dict[str, list[float]] = {name: [] for name in programs}
    for _ in range(10):
        for name, program in programs.items():
            started = time.perf_counter()
            subprocess.run([sys.executable, "-c", program], check=True)
            seconds[name].append(time.perf_counter() - started)
    warm = {name: times[1:] for name, times in seconds.items()}  # the first may have compiled
    return {
        "seconds": {name: spread(times) for name, times in warm.items()},
        "first use": {game: _first_use(programs[game]) for game in GAMES},
        "ratios": {f"{game} start": ratio(warm[game], warm["imports"]) for game in GAMES},
    }


def _first_use(program: str) -> float:
    """Its seconds where nothing has been compiled."""
    with tempfile.TemporaryDirectory() as cache:
        started, variables = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-c", program], check=True, env=variables)
        return time.perf_counter() - started


def sizes() -> dict[str, Any]:
    found: dict[str, Any] = {game: _fresh(_bytes_of_a_game, id) for game, id in GAMES.items()}
    found["long_run"] = _fresh(_long_run, GAMES["Frosty"])
    found["evaluation"] = {games: _fresh(_evaluation_peak, games) for games in EVALUATED_GAMES}
    return found


def _fresh(function: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def _resident() -> int:
    return psutil.Process().memory_info().rss


def _bytes_of_a_game(env_id: str) -> float:
    """The growth of the process, outputs included."""
    from .loops import vector_play

    vector_play(env_id, 1)()
    before = _resident()
    work = vector_play(env_id, SIZE)
    work()
    return (_resident() - before) / SIZE


def _long_run(env_id: str) -> dict[str, int]:
    from .loops import vector_play

    work, steps, resident = vector_play(env_id, 4096), 0, {}
    for mark in (LONG_RUN_STEPS // 100, LONG_RUN_STEPS // 10, LONG_RUN_STEPS):
        while steps < mark:
            steps += work()
        resident[str(mark)] = _resident()
    return resident


def _evaluation_peak(games: int) -> dict[str, int]:
    import coop_agents

    coop_agents.evaluate(GAMES["Fairy"], "random", 10, split="validation")
    result = coop_agents.evaluate(GAMES["Fairy"], "random", games, split="validation")
    return {"peak": _peak(), "records": result.rows.nbytes}


def _peak() -> int:
    status = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))


def search() -> dict[str, Any]:
    minis = [env_id.replace("-v0", "Mini-v0") for env_id in GAMES.values()]
    for env_id in minis:
        _fresh(_solving, env_id)  # may compile
    return {"solver": {env_id: _fresh(_solving, env_id) for env_id in minis}}


def _solving(env_id: str) -> dict[str, float]:
    import coop_agents

    solve, started = coop_agents.solve, time.perf_counter()
    solution = solve(env_id)
    seconds = time.perf_counter() - started
    return {
        "value": solution.value,
        "positions": solution.positions,
        "seconds": seconds,
        "peak": _peak(),
    }
