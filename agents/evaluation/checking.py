"""`coop benchmark --check`: play a recorded result again, against the real partners.

That shows that the figures follow from these actions, on the protocol's own deals and partners. It
cannot show who chose the actions, what they knew, or what the agent was trained on.
"""

from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from coop_envs.apis.policy import BasePolicy, Context, Player
from coop_envs.apis.seating import BLOCK
from coop_envs.core.task import Task, make_task
from coop_envs.guards.checks import Refusal, at, plain, shown

from ..console.models import Stored, checked
from ..store import recordings
from ..store.recordings import RecordedMatch
from . import benchmark, protocol
from .benchmark import ID, MATCHES, TRACKS, Track

Recorded = dict[tuple[str, str], list[RecordedMatch]]  # by agent and track

_TRUSTED = {"team", "seeds", "played", "versions", "counts"}  # no game can show these
_FAULTS = {
    "seeds": "its deals are not the protocol's",
    "seats": "its seat is not the protocol's",
    "team": "its partner is not the protocol's",
    "actions": "a step is illegal, or is not the one that the real partner takes",
    "scores": "its scores do not follow from its actions",
}


class _Repeater(BasePolicy):
    """Takes the recorded actions of one track. It watches in order to count the steps."""

    def __init__(self, matches: list[RecordedMatch]) -> None:
        self._matches, self._steps = matches, [chain(*match.actions) for match in matches]

    def __call__(self, observations: Any, masks: np.ndarray, context: Context) -> np.ndarray:
        actions = np.array(self.watch(observations, context))
        is_legal = (actions[:, None] == np.arange(masks.shape[1])) & masks
        return np.where(is_legal.any(1), actions, masks.argmax(1))  # `compare` then refuses it

    def watch(self, observations: Any, context: Context) -> list[int]:
        return [next(self._steps[number], 0) for number in (context.match % BLOCK).tolist()]

    def compare(self, played: dict[str, Any]) -> None:
        for key, fault in _FAULTS.items():
            if played[key] != getattr(self._matches[played["number"]], key):
                raise Refusal(f"match {played['number']}: {fault}")


class _Entry(Stored):
    team: str
    seeds: Annotated[list[str], Field(min_length=1)]


class _Claim(Stored):
    """As much of a result as says what to play again."""

    protocol: Literal[1]
    games: Annotated[int, Field(ge=1, le=MATCHES)]
    practice: bool
    results: list[_Entry]


def check(folder: Path) -> dict[str, Any]:
    """The result's figures, if all of them follow."""
    stored, task = protocol.load(folder / benchmark.FILE)[0], make_task(ID, {})
    with at(folder / benchmark.FILE):
        claim = checked(_Claim, stored)
    heading, matches = recordings.read(folder)
    recorded: Recorded = defaultdict(list)
    for match in matches:
        if len(match.team) != 2 or match.seats not in ([0], [1]):
            raise Refusal(f"{folder}: match {match.number} is not of one agent and one partner")
        agent, partner = match.team[match.seats[0]], match.team[1 - match.seats[0]]
        recorded[agent, partner.partition(" ")[0]].append(match)  # a partner is named by its track
    tracks = {name: Track.named(task, name, claim.games, claim.practice) for name in TRACKS}
    with at(folder):
        played_on = heading.id, heading.options, heading.split, heading.held_out or claim.practice
        if played_on != (ID, task.options, tracks["teams"].deals.split, True):
            raise Refusal("its recording is not of the protocol's game, deals and partners")
        results = []
        for entry in stored["results"]:
            scores = [_scores(task, tracks, seed, recorded) for seed in entry["seeds"]]
            results.append(({key: entry[key] for key in entry.keys() & _TRUSTED}, np.array(scores)))
        if recorded:
            raise Refusal(f"it has matches of {' on '.join(min(recorded))} that no result counts")
        _require_equal(stored, plain(benchmark.summary(task, results, claim.practice)), "")
    return stored


def _scores(task: Task, tracks: dict[str, Track], agent: str, recorded: Recorded) -> list[Any]:
    """By track, match and round. The agent's matches are taken out of `recorded`."""
    scores = []
    for name, track in tracks.items():
        matches = sorted(recorded.pop((agent, name), []), key=lambda match: match.number)
        with at(f"{agent} on {name}"):
            if [match.number for match in matches] != list(range(track.deals.games)):
                raise Refusal(f"the recording must have each of {track.deals.games} matches once")
            repeater = _Repeater(matches)
            scores.append(track.play(task, Player(repeater, agent), repeater.compare))
    return scores


def _require_equal(stored: Any, found: Any, place: str) -> None:
    if isinstance(found, dict) and isinstance(stored, dict):
        for key in found | stored:
            _require_equal(stored.get(key), found.get(key), f"{place}.{key}".lstrip("."))
    elif isinstance(found, list) and isinstance(stored, list) and len(found) == len(stored):
        for index, pair in enumerate(zip(stored, found, strict=True)):
            _require_equal(*pair, f"{place}[{index}]")
    elif isinstance(found, float) and isinstance(stored, float) and abs(found - stored) < 1e-9:
        pass  # machines differ in the last digits of an interval
    elif found != stored:
        has = f"{benchmark.FILE} has {place} = {shown(stored)}"
        raise Refusal(f"{has}, but the games give {shown(found)}")
