"""The built-in agents by name, with their settings."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from coop_envs.apis.policy import Policy
from coop_envs.core.task import Task

from . import shipped
from .lookahead import Lookahead
from .masked import Blind, Random
from .scripted import Scripted
from .search.planner import Planner
from .search.solver import Optimal


class BuiltIn(NamedTuple):
    summary: str
    make: Callable[..., Policy]  # of the task, a seed, the threads and the settings
    settings: tuple[str, ...] = ()
    pin: Callable[..., dict[str, Any]] | None = None  # gives the settings that a spec left open
    size: Callable[[Task, Mapping[str, Any]], int] | None = None  # how many `n=all` stands for


def _partners(name: str, summary: str) -> BuiltIn:
    def size(task: Task, settings: Mapping[str, Any]) -> int:
        return len(getattr(shipped.sets_for(task, for_training=True), name))

    return BuiltIn(summary, partial(shipped.load_partner, name), ("n",), size=size)


AGENTS = {
    "random": BuiltIn("uniform over the legal actions", Random),
    "blind": BuiltIn("a fixed preference among kinds of action, from the mask alone", Blind),
    "scripted": BuiltIn("a short heuristic for each game", Scripted),
    "planner": BuiltIn("Monte Carlo rollouts over imagined deals", Planner, ("budget",)),
    "lookahead": BuiltIn(
        "a value network with search, for open hands", Lookahead, ("run", "step", "margin")
    ),
    "optimal": BuiltIn(
        "exact expectimax, for small open-handed games", Optimal, ("max_positions",)
    ),
    "pretrained": BuiltIn(
        "a learned team that ships with the package",
        shipped.load_pretrained,
        ("sample", "version", "team"),
        shipped.pin_team,
    ),
    "adaptive": BuiltIn(
        "works out a stranger's code and habits",
        shipped.load_adaptive,
        (
            "version",
            "written",
            "leader_plays",
            "heard_words",
            "tile_belief",
            "lookahead",
            "follower_style",
            "without",
        ),
        shipped.pin_adaptive,
    ),
    "listener": BuiltIn(
        "a network that learns a stranger's code as it plays",
        shipped.load_listener,
        ("n", "sample", "control"),
        size=lambda task, settings: len(shipped.listener_files(task, settings.get("control"))),
    ),
    "pupil": BuiltIn("listener, but it obeys words that name kids", shipped.load_pupil),
    "informed": BuiltIn(
        "the reference, which questions its partner's policy",
        partial(shipped.load_from_room, "informed", "Informed"),
    ),
    "generated": BuiltIn(
        "a partner that draws a new code for each match",
        partial(shipped.load_from_room, "codes", "Generated"),
        ("track", "family", "code"),
    ),
    "stranger": _partners("stranger", "a held-out partner of `coop strangers`"),
    "practice": _partners("practice", "a partner like the strangers, to train and tune with"),
    "team": BuiltIn(
        "a practice team of the benchmark",
        shipped.load_team,
        ("n",),
        size=lambda task, _: len(shipped.team_files(task)),
    ),
}
