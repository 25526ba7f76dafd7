"""`coop benchmark --check`: play a recorded result again, against the real partners.

That shows that the figures follow from these actions, on the protocol's own deals and partners. It
cannot show who chose the actions, what they knew, or what the agent was trained on.
"""

import json
from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.apis.policy import BasePolicy, Context, Player
from coop_envs.apis.seating import BLOCK
from coop_envs.core.task import make_task
from coop_envs.guards.checks import Refusal, at, flag, whole

from ..store import recordings
from ..store.recordings import RecordedMatch
from . import benchmark, protocol
from .benchmark import ID, MATCH, MATCHES, TRACKS, Track


class _Repeater(BasePolicy):
    """Takes the recorded actions of one track. It watches in order to count the steps."""

    def __init__(self, matches: dict[int, RecordedMatch]) -> None:
        self._steps = {number: chain(*one.actions) for number, one in matches.items()}

    def __call__(self, observations: Any, masks: np.ndarray, context: Context) -> np.ndarray:
        actions = np.array(self.watch(observations, context))
        is_legal = (actions[:, None] == np.arange(masks.shape[1])) & masks
        return np.where(is_legal.any(1), actions, masks.argmax(1))  # the comparison shows that

    def watch(self, observations: Any, context: Context) -> list[int]:
        return [next(self._steps[number], 0) for number in (context.match % BLOCK).tolist()]


def check(folder: Path) -> dict[str, Any]:
    """The result's figures, if all of them follow."""
    stored, task = protocol.load(folder / benchmark.FILE)[0], make_task(ID, {})
    heading, lines = recordings.read(folder)
    recorded: dict[Any, list[RecordedMatch]] = defaultdict(list)
    with at(folder):
        for match in lines:
            if len(match.team) != 2 or match.seats not in ([0], [1]):
                raise Refusal(f"match {match.number} does not have one agent and one partner")
            agent, partner = match.team[match.seats[0]], match.team[1 - match.seats[0]]
            recorded[agent, partner.partition(" ")[0]].append(match)
        games, practice = (
            whole("games", stored["games"], 1, MATCHES),
            flag("practice", stored["practice"]),
        )
        tracks = {name: Track.named(task, name, games, practice) for name in TRACKS}
        expected = ID, task.options, tracks["teams"].deals.split, not practice
        if (heading.id, heading.options, heading.split, heading.held_out) != expected:
            raise Refusal("its recording is not of the protocol's game and deals")
        results = []
        for result in stored["results"]:
            scores = [
                [
                    _again(task, tracks[name], seed, recorded.pop((seed, name), []))
                    for name in TRACKS
                ]
                for seed in result["seeds"]
            ]
            results.append((result, np.array(scores)))
        if recorded:
            raise Refusal(f"it has matches of {' with '.join(min(recorded))} that no result counts")
        _require_equal(stored, json.loads(json.dumps(_figures(task, results, practice))), "")
    return stored


def _figures(task: Any, results: list[Any], practice: bool) -> dict[str, Any]:
    unchecked = ("team", "seeds", "played", "versions", "counts")
    known = [({k: v for k, v in one.items() if k in unchecked}, scores) for one, scores in results]
    return benchmark.summary(task, known, practice)


def _again(task: Any, track: Track, agent: str, matches: list[RecordedMatch]) -> np.ndarray:
    by_number, name = {match.number: match for match in matches}, track.partners[0].name.split()[0]
    if sorted(match.number for match in matches) != list(range(track.deals.games)):
        raise Refusal(f"{agent} must have each of the {track.deals.games} matches of {name} once")

    def compare(played: dict[str, Any]) -> None:
        for key, fault in _FAULTS.items():
            if played[key] != getattr(by_number[played["number"]], key):
                raise Refusal(f"match {played['number']} of {agent} on {name}: {fault}")

    return track.play(task, Player(_Repeater(by_number), agent), compare, lambda move: None)


_FAULTS = {
    "seeds": f"its deals are not the protocol's {MATCH}",
    "team": "its partner or its seat is not the protocol's",
    "actions": "a step is illegal, or is not the one that the real partner takes",
    "scores": "its scores do not follow from its actions",
}


def _require_equal(stored: Any, found: Any, place: str) -> None:
    """Machines differ in the last digits of an interval."""
    if isinstance(found, dict) and isinstance(stored, dict):
        for key in found | stored:
            _require_equal(stored.get(key), found.get(key), f"{place}.{key}".lstrip("."))
    elif isinstance(found, list) and isinstance(stored, list) and len(found) == len(stored):
        for index, pair in enumerate(zip(stored, found, strict=True)):
            _require_equal(*pair, f"{place}[{index}]")
    elif not (
        abs(found - stored) < 1e-9
        if isinstance(found, float) and isinstance(stored, int | float)
        else found == stored
    ):
        raise Refusal(
            f"{benchmark.FILE} has {place} = {stored!r:.60}, but the games give {found!r:.60}"
        )
