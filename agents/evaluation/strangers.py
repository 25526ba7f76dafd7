"""The protocol of `coop strangers`: an agent's matches with each of some partners, in each seat.

An interval counts the luck of the matches, so it holds for these very partners, and it narrows as
more are played. That is the one to publish. Its key ends in `ci95`, or equally in `on_set_ci95`.
One that ends in `across_partners_ci95` also counts the choice of partners: see `crossed_interval`.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coop_envs.apis.policy import Player, part
from coop_envs.apis.seating import MAX_MATCH
from coop_envs.core.task import Task, make_task
from coop_envs.guards.checks import Refusal, flag, whole
from coop_envs.guards.files import output_folder, require_new, write_file

from ..console.figures import plot_points, plot_rounds
from ..console.page import Part, Picture
from ..console.tables import Cell, Number, Table, as_csv
from ..deals import Deals, checked_deals
from ..policies.shipped import HELD_OUT, load_partner, sets_for
from . import protocol
from .recording import folder_to_record_in
from .result import Result, notes, numbered
from .statistics import crossed_interval, score_difference, score_interval
from .teams import afresh, lone_players, origins_of

FILE = "strangers.json"
GAMES = 1000  # with each partner in each seat, in the standard test
MAX_GAMES = 10**6


class RatedPartner(NamedTuple):
    player: Player
    name: str  # of its recipe
    kind: str
    reference: float  # the best mean score that is known with it


def strangers(
    id: str,
    agent: Any,
    games: int | str = GAMES,
    seed: int = 0,
    *,
    match: int = 1,
    practice: bool = False,
    split: str | None = None,
    record: bool = False,
    partners: Any = None,
    partners_remember: bool = False,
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
        split: "training" plays those deals instead, with the same partners as `practice`, to record
            games to learn from.
        record: Keep the matches in `out`, for `load_matches`.
        partners: Two or more of your own in place of a shipped set, given as `agent` is.
        partners_remember: Let your own keep their memories through a match. An agent's gain over
            the rounds may then be theirs.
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

        Each of `partners` has a `digest`, which is the same wherever its content is. The reference
        of one of your own, or of a shipped one under other options, is what it scores in this very
        test as its own partner. If that is 0, its `share` is `None`, and no part of the mean.
        Matches have up to 1,000 games.
    """
    task, usual = make_task(id, options), "validation" if flag("practice", practice) else "test"
    split, kept_in = split or usual, folder_to_record_in(record, out, task)
    if practice and split == "test":
        raise Refusal("practice never plays the test deals; leave out one of practice and split")
    deals, match = checked_deals(games, seed, split, MAX_GAMES), whole("match", match, 1, MAX_MATCH)
    players = lone_players(agent, task, seed, threads, "meets the strangers")
    if out is not None:
        require_new(out)  # before the games of a user's partners with themselves
    if flag("partners_remember", partners_remember) and (partners is None or match == 1):
        raise Refusal(
            "only partners of your own can remember, and only in matches of several games"
        )
    given = None
    if partners is not None:
        given = lone_players(partners, task, seed, threads, "is a partner")
    if split == "training" and any(part(p.policy, "origin").is_held_out for p in given or ()):
        raise Refusal(HELD_OUT)
    chosen_set = set_for(task, split) if given is None else {"set": "given", "version": None}
    others = rated_partners(task, given, deals, match, partners_remember)
    lineups = protocol.in_each_seat(task, players, [other.player for other in others])
    protocol.require_room_to_play(len(lineups), deals, match)
    folder = output_folder(out)
    meetings = protocol.play_lineups(task, lineups, deals, match, record_in=kept_in).by("agent")
    ranked = sorted(meetings, key=lambda agent: -meetings[agent].mean_score)
    best = meetings[ranked[0]]
    figures = protocol.header(task) | chosen_set | deals._asdict() | {"match": match}
    figures["partners_remember"] = partners_remember
    figures |= protocol.ranking(
        [(_summary(players[n], meetings[n], best, others), meetings[n]) for n in ranked],
        partial(_pair, others),
    )
    if folder is not None:
        for table in _tidy_tables(figures):
            write_file(folder / f"{table.name}.csv", as_csv(table, "_"))
    protocol.save(folder, FILE, figures, parts(figures))
    return figures


def set_for(task: Task, split: str) -> dict[str, Any]:
    """The partners that go with a stream. Only test deals meet the held-out ones."""
    return {"set": "held-out" if split == "test" else "practice", "version": sets_for(task).version}


def rated_partners(
    task: Task, given: Sequence[Player] | None, deals: Deals, match: int, remember: bool = False
) -> list[RatedPartner]:
    """A user's partners, or the shipped ones that go with these deals."""

    def measured(player: Player, name: str, kind: str) -> RatedPartner:
        partner = player if remember else afresh(player)
        lineups = protocol.in_each_seat(task, [player], [partner])
        own = protocol.play_lineups(task, lineups, deals, match, progress=False)
        return RatedPartner(partner, name, kind, own.mean_score)

    if given is not None:
        if len(given) < 2:
            raise Refusal("partners must be two or more; for one, use `coop eval` with a team")
        return [measured(player, player.name, "given") for player in given]
    sets, spec = sets_for(task), "stranger" if deals.split == "test" else "practice"
    is_as_shipped = not task.differences(make_task(sets.id, {}).options)
    partners = []
    for n, known in enumerate(getattr(sets, spec)):
        who = Player(load_partner(spec, task, n=n), f"{spec}@n={n}"), known.name, known.kind
        partners.append(RatedPartner(*who, known.reference) if is_as_shipped else measured(*who))
    return partners


def with_each(meeting: Result, partners: Sequence[RatedPartner]) -> list[dict[str, Any]]:
    """One agent's figures with each partner, whose `digest` names it by its content."""
    figures, ceiling = [], _ceiling(meeting)
    for partner, own in zip(partners, meeting.by("partner").values(), strict=True):
        played = origins_of([partner.player])
        share = own.mean_score / partner.reference if partner.reference else None
        figures.append(
            {"partner": partner.player.name, "name": partner.name, "kind": partner.kind}
            | {"digest": played[0].get("digest"), "played": played}
            | own.means(ceiling)
            | {"reference": partner.reference, "share": share}
            | {"counts": dict(Counter(own.counts) - Counter(own.own_counts))}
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
    return figures | notes(origins_of([player]), meeting.own_counts)


def _overall(meeting: Result, partners: Sequence[RatedPartner]) -> dict[str, Any]:
    scores, ceiling = _scores(meeting), _ceiling(meeting)
    references = np.array([partner.reference for partner in partners])
    low, high = crossed_interval(scores, 0.0, _reach(partners))
    figures = meeting.means(ceiling)
    figures["mean_score_on_set_ci95"] = figures["mean_score_ci95"]
    figures["mean_score_across_partners_ci95"] = max(low, 0.0), min(high, ceiling)
    if not (rated := references > 0).any():
        return figures | {"share": None, "share_ci95": None}
    shares = (scores[rated] / references[rated, None]).mean(0)
    interval = score_interval(shares, float(np.mean(ceiling / references[rated])))
    return figures | {"share": float(shares.mean()), "share_ci95": interval}


def _reach(partners: Sequence[RatedPartner]) -> float:
    """How much of a score can depend on the partner."""
    return float(np.mean([max(partner.reference, 1) for partner in partners]))


def _pair(partners: Sequence[RatedPartner], meeting: Result, other: Result) -> dict[str, Any]:
    rounds = meeting.rounds()
    both = zip(rounds, rounds if meeting is other else other.rounds(), strict=True)
    by_round = numbered([_difference(partners, ours, theirs) for ours, theirs in both])
    return _difference(partners, meeting, other) | {"by_round": by_round}


def _difference(
    partners: Sequence[RatedPartner], meeting: Result, other: Result, name: str = "difference"
) -> dict[str, Any]:
    """In mean score, paired by partner and by match."""
    interval: Any = (0.0, 0.0)
    value, across = 0.0, (0.0, 0.0)
    if meeting is not other:
        ceiling, games = max(_ceiling(meeting), _ceiling(other)), meeting.games_a_match
        value, interval = score_difference(meeting.scores, other.scores, ceiling, games)
        reach = _reach(partners)
        low, high = crossed_interval(_scores(meeting) - _scores(other), -reach, reach)
        across = max(low, -ceiling), min(high, ceiling)
    return {
        name: value,
        f"{name}_ci95": interval,
        f"{name}_on_set_ci95": interval,
        f"{name}_across_partners_ci95": across,
    }


def _scores(meeting: Result) -> np.ndarray:
    """Partners × matches."""
    return np.array([own.scores for own in meeting.by("partner").values()])


def _ceiling(meeting: Result) -> int:
    """The highest score there is, where the options say."""
    return meeting.options.get("goal") or meeting.ceiling


def parts(figures: Mapping[str, Any]) -> Iterator[Part]:
    results, match = figures["results"], figures["match"]
    teams, partners = [result["team"] for result in results], results[0]["partners"]
    version = "" if figures["version"] is None else f", version {figures['version']}"
    unit = "deals" if match == 1 else f"matches of {match} games"
    title = (
        f"{protocol.task_in_words(figures)}: {figures['set']} partners{version}\n"
        f"{figures['games']:,} {figures['split']} {unit} with each in each seat, "
        f"seed {figures['seed']}"
    )
    yield from title.splitlines()
    if figures["partners_remember"]:
        yield "The partners kept their memories through each match, so a gain may be theirs."
    overall = (_overall_row(result, result is results[0]) for result in results)
    caption = "With all partners. The 95% intervals hold for these partners"
    if "share_across_partners_ci95" in results[0]:  # an earlier release stored no narrower ones
        caption += ", but those of win rates and shares also count the choice of partners"
    yield Table.of(caption, overall, "overall")
    yield Table(
        "Mean score, win rate and share of the reference",
        ["partner", "recipe", "reference", *teams],
        [
            [own[0]["partner"], own[0]["name"], f"{own[0]['reference']:.2f}", *map(_cell, own)]
            for own in _side_by_side(results, "partners")
        ],
        "partners",
    )
    kinds: list[list[Cell]] = [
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
    yield from protocol.remarks(results)
    if figures["set"] == "given":
        met = [
            one | {"team": f"{one['partner']}, with {result['team']}"}
            for result in results
            for one in result["partners"]
        ]
        yield from (f"the partner {sentence}" for sentence in protocol.remarks(met))


def _cell(figures: Mapping[str, Any]) -> str:
    share = "" if figures["share"] is None else f", {figures['share']:.0%}"
    return f"{figures['mean_score']:.2f}, {figures['win_rate']:.3f}{share}"


def _side_by_side(results: Sequence[Any], key: str) -> list[tuple[Any, ...]]:
    return list(zip(*(result[key] for result in results), strict=True))


def _score(figures: Mapping[str, Any]) -> Number:
    return Number.of(figures, "mean_score", ".2f")


def _overall_row(result: Mapping[str, Any], is_best: bool) -> dict[str, Cell]:
    return {
        "agent": result["team"],
        "mean score": _score(result),
        "win rate": Number.of(result, "win_rate", ".3f"),
        "share of the references": result["share_ci95"] and Number.of(result, "share", ".0%"),
        "difference from the best": None if is_best else Number.of(result, "difference", "+.2f"),
        "verdict": "best" if is_best else protocol.verdict(result),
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
