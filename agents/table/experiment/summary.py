"""An experiment's figures. Only participants who finished count, so every comparison is paired.

Each participant gives one mean, without the practice game. Intervals are Wilson's with the variance
of those means or, for paired differences, Student's t. None goes beyond the values that can occur.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import stats

from ...evaluation.statistics import score_ceiling, share_interval
from .file import Question
from .records import Records, Row, total

Sample = dict[str, float]  # a value for each participant


def summarise(records: Records) -> dict[str, Any]:
    experiment = records.experiment
    games = [game for game in _of_finishers(records.games) if not game["practice"]]
    highest = max((game["score"] for game in games), default=0)
    ceiling = score_ceiling(highest, any(game["won"] for game in games))
    scores, samples, reaches = [], {}, {"score": ceiling}
    for partner in experiment.partners:
        own = _where(games, partner=partner)
        samples["score", partner] = _means(own, "score")
        scores.append(_result(partner, "all", own, ceiling))
        for round in range(1, experiment.rounds + 1) if experiment.rounds > 1 else ():
            scores.append(_result(partner, round, _where(own, round=round), ceiling))
    answers = []
    for question in experiment.questions:
        for about in experiment.partners if question.after == "each" else [None]:
            given = _where(_of_finishers(records.answers), question=question.name, partner=about)
            answers.append(_answered(question, about, given))
            if question.scale and about:
                samples[f"answer: {question.name}", about] = _means(given, "answer")
                reaches[f"answer: {question.name}"] = question.scale - 1
    unfinished = [who for who in records.participants if who["status"] != "finished"]
    return {
        "experiment": experiment.title,
        "task": experiment.task,
        "options": experiment.options,
        "partners": records.partners,
        "participants": dict(Counter(who["status"] for who in records.participants)),
        "scores": scores,
        "differences": _differences(samples, reaches),
        "fallbacks": _counted(_where(records.decisions, fallback=True), "partner", "practice"),
        "answers": answers,
        "orders": _counted(_of_finishers(records.participants), "order"),
        "unfinished": _counted(unfinished, "status", "stage", "partner"),
    }


def _mean(values: Iterable[float], low: int, high: int) -> dict[str, Any]:
    """Of values that can lie from `low` to `high`."""
    sample = np.fromiter(values, float)
    if not len(sample):
        return {"mean": None, "ci95": None}
    shares = share_interval((sample - low) / (high - low))
    return {"mean": sample.mean(), "ci95": [low + share * (high - low) for share in shares]}


def _mean_gap(gaps: Sequence[float], reach: int) -> dict[str, Any]:
    """Differences that are all alike give no interval."""
    interval = None
    if len(set(np.round(gaps, 9))) > 1:
        interval = np.clip(stats.ttest_1samp(gaps, 0).confidence_interval(), -reach, reach).tolist()
    return {"mean": np.mean(gaps) if gaps else None, "ci95": interval}


def _result(partner: str, round: int | str, games: Sequence[Row], ceiling: int) -> Row:
    scores = _means(games, "score").values()
    return {
        "partner": partner,
        "round": round,
        "n": len(scores),
        "score": _mean(scores, 0, ceiling),
        "win_rate": _mean(_means(games, "won").values(), 0, 1),
        "fallbacks": total(game["fallbacks"] for game in games),
    }


def _differences(samples: dict[tuple[str, str], Sample], reaches: dict[str, int]) -> list[Row]:
    found = []
    for (measure, partner), (other_measure, other) in itertools.combinations(samples, 2):
        if measure == other_measure:
            ours, theirs = samples[measure, partner], samples[measure, other]
            gaps = [ours[who] - theirs[who] for who in ours if who in theirs]
            pair = {"measure": measure, "partner": partner, "minus": other}
            found.append(pair | {"n": len(gaps), "difference": _mean_gap(gaps, reaches[measure])})
    return found


def _answered(question: Question, partner: str | None, rows: Sequence[Row]) -> Row:
    given = [row["answer"] for row in rows]
    return {
        "question": question.name,
        "partner": partner,
        "n": len(given),
        "rating": _mean(map(float, given), 1, question.scale) if question.scale else None,
        "counts": {answer: given.count(answer) for answer in question.allowed or ()},
        "texts": [] if question.allowed else given,
    }


def _of_finishers(rows: Sequence[Row]) -> list[Row]:
    return _where(rows, status="finished")


def _where(rows: Sequence[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if wanted.items() <= row.items()]


def _means(rows: Sequence[Row], column: str) -> Sample:
    values = defaultdict(list)
    for row in rows:
        values[row["participant"]].append(float(row[column]))
    return {who: float(np.mean(own)) for who, own in values.items()}


def _counted(rows: Sequence[Row], *columns: str) -> list[Row]:
    counts = Counter(tuple(row[column] for column in columns) for row in rows)
    return [dict(zip(columns, key, strict=True)) | {"n": n} for key, n in counts.items()]
