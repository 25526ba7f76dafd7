"""The protocol of `coop strangers`: an agent's matches with each of some partners, in each seat.

An interval named `on_set` counts the luck of the matches alone, so it is about these very partners.
The others of all partners together also count the choice of partners.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coop_envs.apis.policy import Player
from coop_envs.apis.seating import MAX_MATCH
from coop_envs.core.task import Task, make_task
from coop_envs.guards.checks import Refusal, flag, is_sequence, whole
from coop_envs.guards.files import output_folder, require_new, write_file

from ..catalogue import policy_for, pool_of, resolve
from ..console.figures import plot_points, plot_rounds
from ..console.page import Part, Picture
from ..console.tables import Cell, Number, Table, as_csv
from ..deals import Deals, checked_deals
from ..policies.partners import load_partner, sets_for
from .play import play_games
from .protocol import (
    header,
    in_each_seat,
    play_lineups,
    ranking,
    remarks,
    require_room_to_play,
    save,
    task_in_words,
    verdict,
)
from .result import Result, notes, numbered
from .statistics import crossed_interval, gap_interval
from .teams import lone_players, origin_of

FILE = "strangers.json"
GAMES = 1000  # with each partner in each seat, in the standard test
MAX_GAMES = 10**6
_SPECS = {"held-out": "stranger", "practice": "practice"}


class RatedPartner(NamedTuple):
    player: Player
    name: str  # of its recipe
    kind: str
    reference: float  # the best mean score that is known with it
    own_win_rate: float  # what an agent that shared its ways might reach


def strangers(
    id: str,
    agent: Any,
    games: int | str = GAMES,
    seed: int = 0,
    *,
    match: int = 1,
    practice: bool = False,
    partners: Any = None,
    threads: int = 1,
    out: str | Path | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Play an agent with a task's held-out partners. Returns what `coop strangers --json` prints.

    Args:
        id: `FrostyParadeLeader-v0` or `FrostyParadeSilent-v0`; with `partners`, any id.
        agent: A spec, run, policy or model; or a list of them, or a mapping from names to them.
        games: How many matches to play with each partner, in each seat.
        seed: Picks the deals, and the agents' own chance.
        match: How many games in a row make a match, over which the agent may keep its memory.
        practice: Play on validation deals, and by default with the practice partners, for tuning.
        partners: Two or more of your own in place of a shipped set, given as `agent` is.
        threads: For the built-in agents. They do not change a result.
        out: A new folder for the JSON, tables as CSV and plots.
        **options: Options of the env. The sets exist for those ids' own rules, and `word_noise`.

    Returns:
        `set`, `version`, `games`, `match`, `seed` and `split` say who and what was played. `pairs`
        has the difference between every two agents, paired by partner and match. `results` has an
        entry for each agent, best first:

        - `team`, `mean_score`, `win_rate` and `share` (of the partners' reference scores), with
          `mean_score_ci95`, `ci95` and `share_ci95`;
        - `difference` from the best agent, `difference_ci95` and `distinct_from_best`;
        - `by_round`, with each round's `gain` over round 0, and `by_kind` and `partners`.

        The reference of a practice partner, or of one of your own, is its score with itself; for
        your own, at least 1. Matches have up to 1,000 games.
    """
    task, split = make_task(id, options), "validation" if flag("practice", practice) else "test"
    deals, match = checked_deals(games, seed, split, MAX_GAMES), whole("match", match, 1, MAX_MATCH)
    players = lone_players(agent, task, seed, threads, "meets the strangers")
    if out is not None:
        require_new(out)  # before the games of a user's partners with themselves
    if partners is None:
        protocol = set_for(task, split)
        others = partners_of(task, protocol)
    else:
        protocol, others = (
            {"set": "given", "version": None},
            rated(task, _given(task, partners, deals, threads), deals),
        )
    lineups = in_each_seat(task, players, [other.player for other in others])
    require_room_to_play(len(lineups), deals, match)
    folder = output_folder(out)
    meetings = play_lineups(task, lineups, deals, match).by("agent")
    ranked = sorted(meetings, key=lambda agent: -meetings[agent].mean_score)
    best = meetings[ranked[0]]
    figures = header(task) | protocol | deals._asdict() | {"match": match}
    figures |= ranking(
        [(_summary(players[n], meetings[n], best, others), meetings[n]) for n in ranked],
        partial(_pair, others),
    )
    if folder is not None:
        for table in _tidy_tables(figures):
            write_file(folder / f"{table.name}.csv", as_csv(table, "_"))
        save(folder / FILE, figures, parts(figures))
    return figures


def set_for(task: Task, split: str) -> dict[str, Any]:
    """The partners that go with a stream. Only test deals meet the held-out ones."""
    return {"set": "held-out" if split == "test" else "practice", "version": sets_for(task).version}


def partners_of(task: Task, protocol: Mapping[str, Any]) -> list[RatedPartner]:
    spec, partners = _SPECS[protocol["set"]], []
    for n, known in enumerate(getattr(sets_for(task), spec)):
        player = Player(load_partner(spec, task, n=n), f"{spec}@n={n}")
        partners.append(
            RatedPartner(player, known.name, known.kind, known.reference, known.own_win_rate)
        )
    return partners


def _given(task: Task, agents: Any, deals: Deals, threads: int) -> list[Player]:
    if not isinstance(agents, Mapping):
        listed, agents = agents if is_sequence(agents) else [agents], []
        for agent in listed:  # a spec may stand for several, as `RUN@member=all` does
            pool = pool_of(resolve(agent, task), task) if isinstance(agent, str) else [agent]
            agents += [policy_for(one, task, deals.seed, threads) for one in pool]
    if len(agents) < 2:
        raise Refusal("partners must be two or more, as the intervals count the choice among them")
    return lone_players(agents, task, deals.seed, threads, "is a partner")


def rated(task: Task, players: Sequence[Player], deals: Deals) -> list[RatedPartner]:
    """A user's partners. Each one's reference is its score with itself, and at least 1."""
    alone = [play_games(task, [player] * task.players, deals) for player in players]
    return [
        RatedPartner(player, player.name, "given", max(own.mean_score, 1), own.ci95[1])
        for player, own in zip(players, alone, strict=True)
    ]


def with_each(meeting: Result, partners: Sequence[RatedPartner]) -> list[dict[str, Any]]:
    """One agent's figures with each partner, whose `digest` names it by its content."""
    figures, ceiling = [], _ceiling(meeting)
    for partner, own in zip(partners, meeting.by("partner").values(), strict=True):
        played = origin_of([partner.player])["played"]
        figures.append(
            {"partner": partner.player.name, "name": partner.name, "kind": partner.kind}
            | {"digest": played[0].get("digest"), "played": played}
            | own.means(ceiling)
            | {"reference": partner.reference, "share": own.mean_score / partner.reference}
        )
    return figures


def _summary(
    player: Player, meeting: Result, best: Result, partners: Sequence[RatedPartner]
) -> dict[str, Any]:
    """One agent's figures. A round's `gain` is its difference from round 0 of the same matches."""
    rounds, ceiling = meeting.rounds(), _ceiling(meeting)
    by_round = [
        _overall(own, partners) | _difference(partners, own, rounds[0], "gain") | from_best
        for own, from_best in zip(rounds, _pair(partners, meeting, best)["by_round"], strict=True)
    ]
    by_kind = [
        {"kind": kind, "partners": len(own.by("partner"))}
        | own.means(ceiling)
        | {"by_round": numbered([each.means(ceiling) for each in own.rounds()])}
        for kind, own in meeting.by(lambda label: partners[label.partner].kind).items()
    ]
    figures = {"team": player.name} | _overall(meeting, partners)
    figures |= {"by_round": by_round, "by_kind": by_kind, "partners": with_each(meeting, partners)}
    return figures | notes(origin_of([player])["played"], meeting.counts)


def _overall(meeting: Result, partners: Sequence[RatedPartner]) -> dict[str, Any]:
    def interval(values: np.ndarray, at_best: Any, highest: float) -> tuple[float, float]:
        low, high = crossed_interval(values, 0.0, float(np.mean(at_best)))
        return max(low, 0.0), min(high, highest)

    scores, wins = _scores(meeting), np.array([own.won for own in meeting.by("partner").values()])
    references = np.array([partner.reference for partner in partners])
    shares, ceiling = scores / references[:, None], _ceiling(meeting)
    return {
        "mean_score": meeting.mean_score,
        "mean_score_ci95": interval(scores, references, ceiling),
        "mean_score_on_set_ci95": meeting.means(ceiling)["mean_score_ci95"],
        "win_rate": meeting.win_rate,
        "ci95": interval(wins, [partner.own_win_rate for partner in partners], 1.0),
        "share": float(shares.mean()),
        "share_ci95": interval(shares, 1.0, np.inf),
    }


def _pair(partners: Sequence[RatedPartner], meeting: Result, other: Result) -> dict[str, Any]:
    rounds = meeting.rounds()
    both = zip(rounds, rounds if meeting is other else other.rounds(), strict=True)
    by_round = numbered([_difference(partners, ours, theirs) for ours, theirs in both])
    return _difference(partners, meeting, other) | {"by_round": by_round}


def _difference(
    partners: Sequence[RatedPartner], meeting: Result, other: Result, name: str = "difference"
) -> dict[str, Any]:
    """In mean score, paired by partner and by match."""
    differences = _scores(meeting) - _scores(other)
    interval = on_set = (0.0, 0.0)
    if meeting is not other:
        reach = float(np.mean([one.reference for one in partners]))  # what a code can matter
        interval = crossed_interval(differences, -reach, reach)
        on_set = gap_interval(differences.mean(0), max(_ceiling(meeting), _ceiling(other)))
    return {
        name: float(differences.mean()),
        f"{name}_ci95": interval,
        f"{name}_on_set_ci95": on_set,
    }


def _scores(meeting: Result) -> np.ndarray:
    """Partners × matches."""
    return np.array([own.scores for own in meeting.by("partner").values()])


def _ceiling(meeting: Result) -> int:
    """The highest score there is, where the options say."""
    return meeting.options.get("goal") or meeting.ceiling


def parts(figures: Mapping[str, Any]) -> Iterator[Part]:
    results, match = figures["results"], figures.get("match", 1)
    teams, partners = [result["team"] for result in results], results[0]["partners"]
    version = "" if figures["version"] is None else f", version {figures['version']}"
    unit = "deals" if match == 1 else f"matches of {match} games"
    title = (
        f"{task_in_words(figures)}: {figures['set']} partners{version}\n"
        f"{figures['games']:,} {figures['split']} {unit} with each in each seat, "
        f"seed {figures['seed']}"
    )
    yield from title.splitlines()
    overall = (_overall_row(result, result is results[0]) for result in results)
    yield Table.of("With all partners, and 95% intervals", overall, "overall")
    cell = "{mean_score:.2f}  {win_rate:.3f}  {share:.0%}".format_map
    yield Table(
        "Mean score, win rate and share of the reference",
        ["partner", "recipe", "reference", *teams],
        [
            [own[0]["partner"], own[0]["name"], f"{own[0]['reference']:.2f}", *map(cell, own)]
            for own in _side_by_side(results, "partners")
        ],
        "partners",
    )
    kinds = [
        [f"{own[0]['kind']} ({own[0]['partners']})", *map(_score, own)]
        for own in _side_by_side(results, "by_kind")
    ]
    yield Table("Mean score by kind of partner", ["kind", *teams], kinds, "kinds")
    names = [f"{number}: {partner['name']}" for number, partner in enumerate(partners)]
    references = [partner["reference"] for partner in partners]
    references.append(float(np.mean(references)))
    scores = [(one["team"], [*map(_score, one["partners"]), _score(one)]) for one in results]
    plot = partial(plot_points, title, "mean score", [*names, "all partners"], scores, references)
    yield Picture("strangers.png", "Scores by partner", plot)
    if match > 1:
        rounds = [
            _round_row(team, one)
            for own in _side_by_side(results, "by_round")
            for team, one in zip(teams, own, strict=True)
        ]
        yield Table.of("By game of the match", rounds, "rounds")
        scores = [(one["team"], [*map(_score, one["by_round"])]) for one in results]
        plot = partial(plot_rounds, title, scores, references[-1])
        yield Picture("rounds.png", "Scores by game of the match", plot)
    yield from remarks([*results, *(partners if figures["set"] == "given" else ())])


def _side_by_side(results: Sequence[Any], key: str) -> list[tuple[Any, ...]]:
    return list(zip(*(result.get(key, ()) for result in results), strict=True))


def _score(figures: Mapping[str, Any]) -> Number:
    return Number.of(figures, "mean_score", ".2f")


def _overall_row(result: Mapping[str, Any], is_best: bool) -> dict[str, Cell]:
    return {
        "agent": result["team"],
        "mean score": _score(result),
        "win rate": Number.of(result, "win_rate", ".3f"),
        "share of the references": Number.of(result, "share", ".0%"),
        "difference from the best": None if is_best else Number.of(result, "difference", "+.2f"),
        "verdict": "best" if is_best else verdict(result),
    }


def _round_row(team: str, figures: Mapping[str, Any]) -> dict[str, Cell]:
    row = {"game": figures["round"] + 1, "agent": team, "mean score": _score(figures)}
    for key, column in (("gain", "gain on game 1"), ("difference", "difference from the best")):
        is_from_itself = not any(figures[f"{key}_ci95"])
        row[column] = None if is_from_itself else Number.of(figures, key, "+.2f")
    return row


def _tidy_tables(figures: Mapping[str, Any]) -> Iterator[Table]:
    """A row for each agent and partner, and for each agent, kind and round. "all" is the whole."""

    def row(who: dict[str, Any], means: Mapping[str, Any], **more: Any) -> dict[str, Cell]:
        about = {key: figures[key] for key in ("id", "set", "version", "games", "seed")}
        cells = {key: Number.of(means, key) for key in ("mean_score", "win_rate")}
        return about | who | cells | more | {"match": figures["match"]}

    by_partner, by_round = [], []
    for result in figures["results"]:
        team = {"team": result["team"]}
        for one in (*result["partners"], result):
            who = team | {"partner": one.get("partner", "all"), "name": one.get("name", "")}
            by_partner.append(row(who, one, reference=one.get("reference"), share=one["share"]))
        for group in (result, *result["by_kind"]):
            who = team | {"kind": group.get("kind", "all")}
            by_round += [row(who | {"round": one["round"] + 1}, one) for one in group["by_round"]]
    yield Table.of("", by_partner, "strangers")
    if figures["match"] > 1:
        yield Table.of("", by_round, "rounds")
