"""The protocol of `coop benchmark`: five tracks of matches, each match with a fresh partner.

This is protocol 1, and nothing that decides its games may ever change. See docs/benchmark.md.
"""

import functools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coop_envs.apis.policy import Player
from coop_envs.core.rng import nth_word
from coop_envs.core.task import Task, make_task
from coop_envs.guards.checks import Refusal, flag
from coop_envs.guards.files import output_folder

from ..console.figures import plot_panels
from ..console.page import Part, Picture
from ..console.progress import progress_bar
from ..console.tables import Cell, Number, Table
from ..console.values import count
from ..deals import Deals
from ..rooms import part_of
from ..store.recordings import Write
from .moves import Move
from .play import play_games
from .protocol import header, ranking, remarks, save
from .recording import MatchLog, folder_to_record_in, recording
from .result import notes, numbered
from .statistics import Estimate, score_difference, score_interval, student
from .teams import counts_of, each_agent, is_list, listed, lone_players, origins_of

FILE = "benchmark.json"
PROTOCOL, ID, MATCHES, MATCH, TILES = 1, "FrostyParadeLeader-v0", 400, 5, 5
TRACKS = ("teams", "familiar", "novel", "contextual", "switching")
MAX_AGENTS = 256  # with their seeds
_FIRST_SEED = 1001  # of the tracks' deals. Each has its own, so that none gives another's away


class Track(NamedTuple):
    """Its matches, in which the agent takes seat 0 and seat 1 by turns."""

    deals: Deals
    partners: list[Player]

    @classmethod
    def named(cls, task: Task, name: str, matches: int, practice: bool) -> "Track":
        split = "validation" if practice else "test"
        partners = part_of(task.game, "tracks").partners_of(task, name, not practice)
        return cls(Deals(matches, _FIRST_SEED + TRACKS.index(name), split), partners)

    def lineups(self) -> np.ndarray:
        """By match and seat: 0 for the agent, or a partner from 1. All meet it equally often.

        The partners come in shuffled laps, in which each has one match in each seat.
        """
        numbers, partners = np.arange(MATCHES), len(self.partners)
        draws = nth_word(np.uint64(self.deals.seed), numbers.astype(np.uint64))
        met = 1 + draws.reshape(-1, partners, 2).argsort(1).ravel()
        return np.where(numbers[:, None] % 2 == range(2), 0, met[:, None])[: self.deals.games]

    def play(self, task: Task, agent: Player, write: Write | None, show: Any = None) -> np.ndarray:
        """The scores, by match and round. `write` gets each match, and `show` each `Move`."""
        players, lineups = [agent, *self.partners], self.lineups()
        seatings = [([players[n] for n in own], [own.index(0)]) for own in lineups.tolist()]
        log = write and MatchLog(write, self.deals, MATCH, seatings.__getitem__)

        def watch(move: Move) -> None:
            if show:
                show(move)
            if log:
                log.add(move)

        played = play_games(task, players, self.deals, MATCH, watch=watch, lineups=lineups)
        return np.asarray(played.table["score"][0])


def benchmark(
    agents: Any,
    games: int | str = MATCHES,
    *,
    practice: bool = False,
    record: bool = False,
    threads: int = 1,
    out: str | Path | None = None,
) -> dict[str, Any]:
    """Play the benchmark. Returns what `coop benchmark --json` prints.

    Args:
        agents: A spec, run, policy or model; or a list of them, or a mapping from names to them.
            The seeds of one method make one entry: give them as a list in its place, or as
            `RUN@member=all`.
        games: The matches of each track. Fewer than 400 are the first of those, and `partial`.
        practice: Play each track's twin, for tuning. It has nothing that is held out.
        record: Keep the matches in `out`, for `coop benchmark --check` and `load_matches`.
        threads: For the built-in agents. They do not change a result.
        out: A new folder for the JSON and the picture.

    Returns:
        `protocol`, `practice`, `partial` and `games` say what was played. `results` has each entry,
        best first, and `pairs` the difference between every two. An entry has its `team`, and its
        `tracks`, each named by `track`. Both have:

        - `mean_score` and `mean_score_ci95`, the one interval to publish. It counts the luck of
          the matches and, if there are several, of the seeds;
        - `reference`, which `informed` scores in the same matches, and the `share` of it;
        - `by_round`, with the same figures, and `by_seed`, with each seed's mean score.
    """
    task, matches = make_task(ID, {}), count("games", games, 1, MATCHES)
    entries, kept_in = _entries(agents, task, threads), folder_to_record_in(record, out, task)
    tracks = [Track.named(task, name, matches, flag("practice", practice)) for name in TRACKS]
    folder, everyone = output_folder(out), [seed for seeds in entries.values() for seed in seeds]
    results, ended = [], 0

    def show(move: Move) -> None:
        nonlocal ended
        advance(ended := ended + len(move.ending))

    with (
        recording(kept_in, task, tracks[0].deals.split, everyone + tracks[0].partners) as write,
        progress_bar("games", len(everyone) * len(tracks) * matches * MATCH, True) as advance,
    ):
        for name, seeds in entries.items():
            counted_before = counts_of(seeds)
            scores = np.array([[one.play(task, s, write, show) for one in tracks] for s in seeds])
            about = {"team": name, "seeds": [seed.name for seed in seeds]}
            about |= notes(origins_of(seeds), counts_of(seeds, counted_before))
            results.append((about, scores))
    figures = summary(task, results, practice)
    save(folder, FILE, figures, parts(figures))
    return figures


def _entries(agents: Any, task: Task, threads: int) -> dict[str, list[Player]]:
    """The seeds of each entry, by its name. No two players have the same name."""
    given = agents.items() if isinstance(agents, Mapping) else [(None, a) for a in listed(agents)]
    entries: dict[str, list[Player]] = {}
    taken: set[str] = set()
    for name, seeds in (entry for n, a in given for entry in _entries_of(n, a, task, threads)):
        digests = [one["digest"] for one in origins_of(seeds) if "digest" in one]
        if len(set(digests)) < len(digests):
            raise Refusal(f"{name} holds the same agent twice, and copies are not seeds")
        entries[_unused(name, entries)] = seeds
        for seed in seeds:
            seed.name = _unused(seed.name, taken)
            taken.add(seed.name)
    if not 0 < len(taken) <= MAX_AGENTS:
        raise Refusal(f"the benchmark takes 1 to {MAX_AGENTS} agents, not {len(taken)}")
    return entries


def _entries_of(name: Any, agent: Any, task: Task, threads: int) -> list[tuple[str, list[Player]]]:
    """A list, or a spec that stands for several, is one entry. But checkpoints are not seeds."""
    named = agent if name is None or is_list(agent) else {name: agent}
    players = lone_players(named, task, 0, threads, "enters the benchmark")
    if is_list(agent):
        return [(str(name or ",".join(player.name for player in players)), players)]
    picked_by = each_agent(agent, task)[0][1]
    if picked_by and "step" not in picked_by:
        return [(str(name or agent), players)]
    return [(player.name, [player]) for player in players]


def _unused(name: str, taken: Collection[str]) -> str:
    return _unused(f"{name} #{len(taken) + 1}", taken) if name in taken else name


def summary(
    task: Task, results: Sequence[tuple[dict[str, Any], np.ndarray]], practice: bool
) -> dict[str, Any]:
    """From what is known of each entry, and its scores by seed, track, match and round."""
    matches = results[0][1].shape[2]
    reference = part_of(task.game, "tracks").reference_scores(not practice)[:, :matches]
    ranked = []
    for about, scores in sorted(results, key=lambda result: -result[1].mean()):
        tracks = [
            {"track": name} | _figures(scores[:, n], reference[n]) for n, name in enumerate(TRACKS)
        ]
        overall = _figures(scores.mean(1), reference.mean(0))
        ranked.append((about | overall | {"tracks": tracks}, scores.mean((1, 3))))
    about = {"protocol": PROTOCOL, "practice": practice, "partial": matches < MATCHES}
    about |= {"split": "validation" if practice else "test", "games": matches, "match": MATCH}
    return header(task) | about | ranking(ranked, _difference)


def _figures(scores: np.ndarray, reference: np.ndarray) -> dict[str, Any]:
    def means(own: np.ndarray, best: np.ndarray) -> dict[str, Any]:
        found = estimate(own).named("mean_score") | {"reference": float(best.mean())}
        return found | {"share": found["mean_score"] / found["reference"]}

    by_round = numbered([means(scores[..., n], reference[:, n]) for n in range(MATCH)])
    by_seed = scores.mean((1, 2)).tolist()
    return means(scores.mean(2), reference) | {"by_round": by_round, "by_seed": by_seed}


def estimate(scores: np.ndarray) -> Estimate:
    """The mean of seeds × matches. Its interval counts the luck of both."""
    low, high = _widened(scores.mean(), score_interval(scores.mean(0), TILES), scores)
    return Estimate(float(scores.mean()), (max(low, 0.0), min(high, TILES)))


def _difference(one: np.ndarray, other: np.ndarray) -> dict[str, Any]:
    value, interval = score_difference(one.mean(0), other.mean(0), TILES, len(TRACKS) * MATCH)
    interval = (0.0, 0.0) if one is other else _widened(value, interval, one, other)
    return Estimate(value, interval).named("difference")


def _widened(mean: float, interval: Any, *groups: np.ndarray) -> tuple[float, float]:
    """By Student's t interval over the seeds of each group that has several."""
    seeds = [group.mean(1) for group in groups if len(group) > 1]
    halves = [student(len(own) - 1) * own.std(ddof=1) / math.sqrt(len(own)) for own in seeds]
    below, above = (math.hypot(end - mean, *halves) for end in interval)
    return float(mean - below), float(mean + above)


def parts(figures: Mapping[str, Any]) -> Iterator[Part]:
    results, tracks = figures["results"], ", practice tracks" if figures["practice"] else ""
    title = f"Benchmark, protocol {figures['protocol']}{tracks}: "
    title += f"mean tiles of {TILES} in {figures['games']} matches a track"
    title += f" (PARTIAL: the whole has {MATCHES})" if figures["partial"] else ""
    rows = [_row(result, own) for result in results for own in (*result["tracks"], result)]
    yield Table.of(title, rows, "benchmark")
    for result in results[1:]:
        gap = Number.of(result, "difference", "+.2f")
        yield f"{result['team']} differs from {results[0]['team']} by {gap} overall"
    yield from remarks(results)
    panels = {}
    for place, name in enumerate(TRACKS):
        rounds = [result["tracks"][place]["by_round"] for result in results]
        lines = [[Number.of(one, "mean_score") for one in own] for own in rounds]
        series = list(zip((result["team"] for result in results), lines, strict=True))
        panels[name] = series, [one["reference"] for one in rounds[0]]
    draw = functools.partial(plot_panels, title, panels, TILES)
    yield Picture("benchmark.png", "Mean tiles by track and by game, beside the reference", draw)


def _row(result: Mapping[str, Any], figures: Mapping[str, Any]) -> dict[str, Cell]:
    seeds = len(result["seeds"])
    games = {f"game {one['round'] + 1}": f"{one['mean_score']:.2f}" for one in figures["by_round"]}
    return {
        "agent": result["team"] + f" ({seeds} seeds)" * (seeds > 1),
        "track": figures.get("track", "overall"),
        "mean [95% interval]": Number.of(figures, "mean_score", ".2f"),
        **games,
        "reference": f"{figures['reference']:.2f}",
        "share": f"{figures['share']:.0%}",
    }
