"""The benchmark as a task for Inspect, with one sample for each match of `coop benchmark`.

    pip install inspect-ai
    inspect eval examples/inspect_benchmark.py --model PROVIDER/MODEL -T practice=true -T games=4

A match asks the model up to 200 times, and more for retries. The whole benchmark has 2,000 matches.
"""

from collections.abc import Sequence
from typing import Any

import anyio
import numpy as np
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

import coop_agents
from coop_agents.evaluation import benchmark as protocol
from coop_agents.evaluation.play import play_games
from coop_agents.games.frosty_leader.tracks import reference_scores
from coop_envs.apis.history import HISTORY
from coop_envs.apis.policy import Player
from coop_envs.apis.prompts import RETRIES
from coop_envs.guards.checks import flag, one_of, whole

GAMES = range(1, protocol.MATCH + 1)
FIGURES = ("tiles", "decisions", "fallbacks")  # of each game


@task
def coop_benchmark(
    games: int = protocol.MATCHES,
    practice: bool = False,
    tracks: str | Sequence[str] = protocol.TRACKS,
    history: int = HISTORY,
    retries: int = RETRIES,
) -> Task:
    """Follow the Leader with strangers, whose codes the model has to work out.

    Args:
        games: The matches of each track. Fewer than 400 are the first of those.
        practice: Play each track's twin, for tuning. It has nothing that is held out.
        tracks: Which to play. Only all five give an overall score.
        history: The most lines of the match in a prompt.
        retries: How often a decision is asked again, before the first legal action is played.
    """
    given = [tracks] if isinstance(tracks, str) else tracks
    names = dict.fromkeys(one_of("tracks", name, protocol.TRACKS) for name in given)
    kind = "practice" if flag("practice", practice) else "test"
    samples = [  # match by match, so that `--limit` takes the first of every track
        Sample(
            f"Match {match} of the {kind} track {name}",
            id=f"{name}-{match}",
            metadata={"track": name, "match": match, "practice": practice},
        )
        for match in range(whole("games", games, 1, protocol.MATCHES))
        for name in names
    ]
    return Task(samples, solver=play(history, retries), scorer=tiles(), version=protocol.PROTOCOL)


def play_match(agent: Any, track: str, match: int, practice: bool) -> dict[str, int]:
    """The figures of each game. Deals, seats, partner and chance are those of the protocol."""
    played = protocol.Track.named(agent.task, track, protocol.MATCHES, practice)
    figures: dict[str, int] = {}

    def note(move: Any) -> None:
        if len(move.ending):
            counts, game = agent.counts, len(figures) // len(FIGURES) + 1
            figures[f"tiles_{game}"] = int(move.ended["score"][0])
            figures[f"fallbacks_{game}"] = counts["fallbacks"]
            valid = counts["replies"] - counts["invalid replies"]
            figures[f"decisions_{game}"] = valid + counts["fallbacks"]
            counts.clear()

    players, one = [Player(agent), *played.partners], np.array([match])
    deals, lineups = played.deals._replace(games=1), played.lineups()[one]
    play_games(agent.task, players, deals, protocol.MATCH, watch=note, lineups=lineups, dealt=one)
    return figures


@solver
def play(history: int, retries: int) -> Solver:
    def ask(prompt: str) -> str:
        """Each prompt stands alone, so there is no conversation to keep."""
        return anyio.from_thread.run(get_model().generate, prompt).completion

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        agent = coop_agents.from_text(ask, protocol.ID, retries=retries, history=history)
        which = (state.metadata[key] for key in ("track", "match", "practice"))
        own_thread = anyio.CapacityLimiter(1)  # so that only Inspect limits the matches at once
        figures = await anyio.to_thread.run_sync(play_match, agent, *which, limiter=own_thread)
        state.store.set("figures", figures)
        return state

    return solve


def summary(name: str, matches: np.ndarray, reference: np.ndarray) -> dict[str, float]:
    """From `FIGURES` by match and game. Beside each score is the share of fallbacks."""
    scores, decisions, fallbacks = matches.transpose(1, 0, 2)
    mean, (low, high) = protocol.estimate(scores.mean(1)[None])
    found = {"tiles": mean, "fallbacks": fallbacks.sum() / decisions.sum()}
    found |= {"ci95_low": low, "ci95_high": high}
    found |= {"reference": reference.mean(), "matches": len(matches)}
    for game in (GAMES[0], GAMES[-1]):
        found[f"game_{game}_tiles"] = scores[:, game - 1].mean()
        found[f"game_{game}_fallbacks"] = (
            fallbacks[:, game - 1].sum() / decisions[:, game - 1].sum()
        )
    return {f"{name}_{key}": value for key, value in found.items()}


@metric
def by_track() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        """`partial` goes by what was scored, so `--limit` and failed matches count too."""
        if not scores:
            return {}
        shape = (len(protocol.TRACKS), protocol.MATCHES)
        table, scored = np.zeros((*shape, len(FIGURES), len(GAMES))), np.zeros(shape, bool)
        for sample in scores:
            about, value = sample.sample_metadata or {}, sample.score.as_dict()
            place = protocol.TRACKS.index(about["track"]), about["match"]
            table[place] = [[value[f"{name}_{game}"] for game in GAMES] for name in FIGURES]
            scored[place], practice = True, about["practice"]
        found = {"partial": float(not scored.all()), "practice": float(practice)}
        reference = reference_scores(not practice)
        if (in_all := scored.all(0)).any():
            found |= summary("overall", table[:, in_all].mean(0), reference[:, in_all])
        for name, own, rows, best in zip(protocol.TRACKS, scored, table, reference, strict=True):
            found |= summary(name, rows[own], best[own]) if own.any() else {}
        return found

    return compute


@scorer(metrics=[by_track()])
def tiles() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        if (figures := state.store.get("figures")) is None:
            raise RuntimeError("a limit ended this match early, so it has no score")
        return Score(value=figures)

    return score
