"""`python -m published.adaptive.measure`: add what is missing to published/adaptive.zip."""

import hashlib
import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import coop_agents
from coop_agents import strangers
from coop_agents.games.frosty_leader.adaptive.library import file_of
from coop_envs.guards.files import read_json

from .. import archives
from . import LEADER, MATCH, MATCHES, SILENT

ARCHIVE = "adaptive"
NO_WRITTEN, FIRST_VERSION = "adaptive@written=false", "adaptive@version=1"
VERSIONS = ["adaptive", NO_WRITTEN, FIRST_VERSION]
PARTS = {
    "leader_plays": "evidence from the leader's cards",
    "tile_belief": "the belief over tiles; it just obeys",
    "heard_words": "learning the code as a follower",
    "lookahead": "values that know the hands",
    "written": "rule-based models",
    "follower_style": "values for followers who never invite",
}


def short_matches(agent: str, **options: Any) -> dict[str, Any]:
    """The tiles of each game in 480 matches of three, with every stranger in each seat.

    Each stranger and seat has deals of its own, so the matches are independent. That gives a paired
    difference a far narrower interval than the same number of games in `strangers` does.
    """
    scores = []
    for n, seat in itertools.product(range(12), range(2)):
        team = [agent if each == seat else f"stranger@n={n}" for each in range(2)]
        played = coop_agents.evaluate(LEADER, team, 20, seed=2 * n + seat, match=3, **options)
        scores += played.rows["score"].tolist()
    return {"scores": scores}


def wordless() -> dict[str, Any]:
    """The Silent id with five tiles is the Leader id for a team that ignores its words."""
    return coop_agents.evaluate(SILENT, "pretrained@version=2", goal=5).summary()


def libraries() -> dict[str, Any]:
    """Digests of the files that `adaptive` ships with."""
    files = map(file_of, (True, False))
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


MEASURES: dict[str, Callable[[], dict[str, Any]]] = {
    "libraries": libraries,
    "curves": partial(strangers, LEADER, [*VERSIONS, "scripted"], MATCHES, match=MATCH),
    "silent": partial(strangers, SILENT, VERSIONS, 100),
    "whole": partial(short_matches, "adaptive"),
    "noise": partial(short_matches, "adaptive", word_noise=1),
    **{part: partial(short_matches, f"adaptive@{part}=false") for part in PARTS},
    "wordless": wordless,
}


def main() -> None:
    with archives.opened(ARCHIVE) as results:
        measured_with = results / "libraries.json"
        if measured_with.exists() and read_json(measured_with) != libraries():
            for path in results.glob("*.json"):
                path.unlink()
    archives.add_missing(ARCHIVE, MEASURES)


if __name__ == "__main__":
    main()
