"""An experiment's figures. Only participants who finished count, so every comparison is paired.

Each participant gives one mean, without the practice game. Intervals are Wilson's with the variance
of those means or, for paired differences, Student's t. None goes beyond the values that can occur.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...deals import Deals
from ...evaluation.benchmark import TILES
from ...evaluation.result import Result
from ...evaluation.statistics import score_interval, student
from .file import Question
from .records import Records, Row, total


def summarise(records: Records) -> dict[str, Any]:
    experiment, partners = records.experiment, records.experiment.partners
    finished = _where(records.participants, status="finished")
    games = _where(records.games, status="finished", practice=False)
    games.sort(key=lambda game: partners.index(game["partner"]))  # then by participant and round
    shape = len(partners), len(finished), experiment.rounds
    won, scores = (
        np.array([g[key] for g in games], int).reshape(shape) for key in ("won", "score")
    )
    deals = Deals(len(finished), 0, "experiment")
    result = Result.of(experiment.task, experiment.options, deals, won, scores)
    ceiling = TILES if records.programs else result.ceiling if finished else 1
    samples = {p: dict(enumerate(own.mean(1))) for p, own in zip(partners, scores, strict=True)}
    answers, differences = [], list(_differences("score", samples, ceiling))
    for question in experiment.questions:
        rows = _where(records.answers, status="finished", question=question.name)
        about = partners if question.after == "each" else [None]
        given = {p: {r["participant"]: r["answer"] for r in _where(rows, partner=p)} for p in about}
        answers += [_answered(question, p, list(own.values())) for p, own in given.items()]
        if question.scale:
            differences += _differences(f"answer: {question.name}", given, question.scale - 1)
    unfinished = [who for who in records.participants if who["status"] != "finished"]
    return {
        "experiment": experiment.title,
        "task": experiment.task,
        "options": experiment.options,
        "partners": records.partners,
        "pictures": records.pictures,
        "notebook": experiment.notebook,
        "participants": dict(Counter(who["status"] for who in records.participants)),
        "scores": list(_scores(partners, result, games, ceiling)),
        "curves": list(_curves(records, dict(zip(partners, scores, strict=True)))),
        "differences": differences,
        "fallbacks": _counted(_where(records.decisions, fallback=True), "partner", "practice"),
        "answers": answers,
        "orders": _counted(finished, "order"),
        "unfinished": _counted(unfinished, "status", "stage", "partner"),
    }


def _scores(partners: list[str], result: Result, games: list[Row], ceiling: int) -> Iterator[Row]:
    for partner, match in zip(partners, result.by("partner").values(), strict=True):
        rounds = enumerate(match.rounds(), 1) if result.match > 1 else ()
        for round, part in [("all", match), *rounds]:
            means = part.means(ceiling) if games else {}
            own = [g for g in _where(games, partner=partner) if round in ("all", g["round"])]
            yield {
                "partner": partner,
                "round": round,
                "n": part.games,
                "score": {"mean": means.get("mean_score"), "ci95": means.get("mean_score_ci95")},
                "win_rate": {"mean": means.get("win_rate"), "ci95": means.get("ci95")},
                "fallbacks": total(game["fallbacks"] for game in own),
            }


def _curves(records: Records, people: dict[str, np.ndarray]) -> Iterator[Row]:
    """On each track, the people's scores by round, and each program's in the same matches."""

    def figure(scores: np.ndarray) -> Row:
        return {"mean": scores.mean(), "ci95": list(score_interval(scores, TILES))}

    for partner, own in people.items():
        matches = _where(records.programs, partner=partner)
        players = {"participants": own} if matches else {}
        for name in dict.fromkeys(match["player"] for match in matches):
            scores = [match["scores"] for match in _where(matches, player=name)]
            players[f"{name} (a program)"] = np.array(scores)
        for player, table in players.items():
            row = {"partner": partner, "player": player, "n": len(table)}
            rounds = {f"round_{n}": figure(column) for n, column in enumerate(table.T, 1)}
            yield row | {"score": figure(table.mean(1))} | rounds


def _differences(measure: str, samples: dict[Any, dict[Any, Any]], reach: int) -> Iterator[Row]:
    """`samples` has each partner's values, by participant. Equal differences give no interval."""
    for (partner, ours), (other, theirs) in itertools.combinations(samples.items(), 2):
        gaps = np.array([float(ours[who]) - float(theirs[who]) for who in ours if who in theirs])
        gap: Row = {"mean": gaps.mean() if len(gaps) else None, "ci95": None}
        if (n := len(gaps)) and np.ptp(gaps) > 1e-9:
            half = student(n - 1) * gaps.std(ddof=1) / n**0.5
            gap["ci95"] = [max(gap["mean"] - half, -reach), min(gap["mean"] + half, reach)]
        yield {"measure": measure, "partner": partner, "minus": other, "n": n, "difference": gap}


def _answered(question: Question, partner: str | None, given: list[str]) -> Row:
    rating: Row | None = {"mean": None, "ci95": None} if question.scale else None
    if question.scale and given:
        points = np.array(given, float)
        low, high = score_interval(points - 1, question.scale - 1)
        rating = {"mean": points.mean(), "ci95": [low + 1, high + 1]}
    return {
        "question": question.name,
        "partner": partner,
        "n": len(given),
        "rating": rating,
        "counts": {answer: given.count(answer) for answer in question.allowed or ()},
        "texts": [] if question.allowed else given,
    }


def _where(rows: Sequence[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if wanted.items() <= row.items()]


def _counted(rows: Sequence[Row], *columns: str) -> list[Row]:
    counts = Counter(tuple(row[column] for column in columns) for row in rows)
    return [dict(zip(columns, key, strict=True)) | {"n": n} for key, n in counts.items()]
