"""`python -m published.listener.measure`: add what is missing to published/listener.zip."""

from collections.abc import Callable
from functools import partial
from typing import Any

from coop_agents import benchmark, strangers, train
from coop_agents.evaluation.benchmark import ID, MATCH

from .. import archives
from .train import CODES, RUNS, TEAMS, VARIANTS, WHOLE, trained

ARCHIVE = "listener"
SEEDS = [f"listener@n={n}" for n in range(5)]
CONTROLS = {name: [f"{seed}@control={name}" for seed in SEEDS[:3]] for name in ("gru", "wiped")}
MATCHES = 20  # of each seed with each partner, in each seat
SHORT_STEPS, SHORT_MATCHES = "2M", 200
ABLATIONS = {
    "nothing": (WHOLE, CODES + TEAMS),
    "the belief over tiles": (f"{VARIANTS}:without_belief", CODES + TEAMS),
    "fading of old evidence": (f"{VARIANTS}:without_fading", CODES + TEAMS),
    "following the kids": (f"{VARIANTS}:without_kids", CODES + TEAMS),
    "generated partners": (WHOLE, TEAMS),
    "self-play partners": (WHOLE, CODES),
}
# Each fresh team's learner, steps and seed. `None` is the default.
FRESH = [*(("mappo", None, seed) for seed in range(3)), ("ppo", "3M", 0), ("rmappo", "3M", 0)]


def file_name(left_out: str) -> str:
    return f"without-{left_out.replace(' ', '-')}"


def ablation(left_out: str) -> dict[str, Any]:
    algo, partners = ABLATIONS[left_out]
    run = trained(file_name(left_out), algo, 0, SHORT_STEPS, partners)
    return benchmark({left_out: run}, SHORT_MATCHES, practice=True)


def fresh_teams() -> dict[str, Any]:
    folders = {}
    for algo, steps, seed in FRESH:
        out = folders[f"{algo}, seed {seed}"] = RUNS / f"{algo}{seed}"
        train(ID, steps, seed, out, algo=algo, resume=True, progress=True)
    return folders


def with_fresh_teams() -> dict[str, Any]:
    return strangers(ID, [*SEEDS, "adaptive"], MATCHES, match=MATCH, partners=fresh_teams())


_with_strangers = partial(strangers, ID, games=MATCHES, match=MATCH)
MEASURES: dict[str, Callable[[], dict[str, Any]]] = {
    "listener": partial(_with_strangers, SEEDS),
    "noise": partial(_with_strangers, SEEDS, word_noise=1),
    "fresh": with_fresh_teams,
    **{file_name(left_out): partial(ablation, left_out) for left_out in ABLATIONS},
}


if __name__ == "__main__":
    archives.add_missing(ARCHIVE, MEASURES)
