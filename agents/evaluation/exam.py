"""Exams: fixed positions with exact action values, on which an agent's regret is measured."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coop_envs.apis.policy import Player
from coop_envs.apis.seating import Seating, unused_block
from coop_envs.core.task import Task, make_task
from coop_envs.guards.checks import Refusal, at, known_format, whole
from coop_envs.guards.files import output_folder

from ..console.page import Part
from ..console.progress import progress_bar
from ..console.tables import Number, Table
from ..console.values import count
from ..deals import agent_key
from ..policies.search.recall import recalled
from ..rooms import all_games, files_of
from .protocol import header, ranking, remarks, save, verdict
from .result import notes
from .statistics import paired_difference, regret_interval
from .teams import counts_of, lone_players, origins_of

FILE = "exam.json"
FORMAT = 1  # of an exam's file
CERTAIN = 2**16 - 1  # a stored value of certain victory
_BLUNDER = 0.5  # either agent may throw away this much in a position that was not asked
_FINE = ".5f"  # good agents' regrets differ only in the fifth decimal
_STAGES = 3
_BATCH = 512
_FILES = "exams/*.npz"  # written by `make optimum`


class Exam(NamedTuple):
    """Positions in random order, each from a game of its own."""

    observations: np.ndarray
    masks: np.ndarray
    scores: np.ndarray
    values: np.ndarray  # of each action


def load_exam(task: Task) -> Exam:
    for path in files_of(task.game, _FILES):
        with np.load(path) as stored, at(path):
            about = json.loads(str(stored["about"]))
            known_format(about, FORMAT)
            if about["game"] != task.game.name or task.differences(about["options"]):
                continue
            views = np.ascontiguousarray(stored["views"].T)
            observations = views * task.observation_scale
            states = recalled(task, observations)
            masks = states["legal"] != 0
            values = np.zeros(masks.shape)
            values[masks] = stored["values"] / CERTAIN
            seen = views if task.observation_dtype == np.int8 else observations
            return Exam(seen, masks, states["score"], values)
    ids = ", ".join(path.stem for game in all_games() for path in files_of(game, _FILES))
    raise Refusal(f"there is no exam for this task; there is one for each of {ids}")


def regrets(questions: Exam, player: Player, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The action that a player chooses in each position, and what it throws away."""
    total, number = len(questions.masks), unused_block()
    actions = np.empty(total, np.int64)
    with progress_bar(player.name, total) as show:
        for first in range(0, total, _BATCH):
            rows = np.arange(first, min(first + _BATCH, total))
            seating = Seating.of_team([player], len(rows))
            seating.rows["key"], seating.rows["draws"] = agent_key("test", seed), rows - 1
            seating.begin(rows - first, number + rows)
            seen = questions.observations[rows], questions.masks[rows]
            actions[rows] = seating.choose(None, np.zeros_like(rows), *seen)
            seating.match_over(rows - first)
            show(first + len(rows))
    return actions, questions.values.max(1) - questions.values[np.arange(total), actions]


def exam(
    id: str,
    agents: Any,
    positions: int | str | None = None,
    seed: int = 0,
    *,
    threads: int = 1,
    out: str | Path | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Each agent's mean regret on a task's exam, best first, as `coop exam --json` prints it.

    Args:
        id: One that has an exam, such as `FrostyParadeExpert-v0`.
        agents: A spec or policy, or a list of them. Each sits the whole exam alone. A position
            has no history, so `without_memory` marks the result of an agent that may keep one.
        positions: How many positions to take; by default, all.
        seed: For the agents' own chance. The positions are always the same.
        threads: For the built-in agents.
        out: A new folder for the JSON.
        **options: Options of the env. An exam exists only for the rules of those ids.

    Returns:
        `pairs` has the difference between every two agents. `results` has an entry for each agent:
        `team`, `positions`, `regret`, `regret_ci95` and the share of `best_actions`; the regret by
        the kind of action chosen and by the score so far: `regret_by_kind` and `regret_by_stage`;
        `difference` from the best agent, `difference_ci95` and `distinct_from_best`; and `counts`.
    """
    task = make_task(id, options)
    whole("seed", seed, 0)
    questions = load_exam(task)
    if positions is not None:
        taken = count("positions", positions, 1, len(questions.masks))
        questions = Exam(*(part[:taken] for part in questions))
    players = lone_players(agents, task, seed, threads, "sits the exam")
    folder, sittings = output_folder(out), []
    for player in players:
        counted_before = counts_of([player])
        actions, lost = regrets(questions, player, seed)
        summary = _summary(questions, task.game.action_kinds, actions, lost)
        summary["counts"] = counts_of([player], counted_before)
        summary["without_memory"] = player.has_memory
        summary |= notes(origins_of([player]))
        sittings.append(({"team": player.name} | summary, lost))
    sittings.sort(key=lambda sitting: sitting[0]["regret"])
    figures = header(task) | {"seed": seed} | ranking(sittings, _difference)
    save(folder, FILE, figures, parts(figures))
    return figures


def _summary(
    questions: Exam, kinds: Mapping[str, Sequence[int]], actions: np.ndarray, lost: np.ndarray
) -> dict[str, Any]:
    """The regrets by kind, and those by stage, each add up to the whole."""
    by_stage = {}
    for scores in np.array_split(np.arange(questions.scores.max() + 1), _STAGES):
        if len(scores):
            span = f"{scores[0]}" if len(scores) == 1 else f"{scores[0]} to {scores[-1]}"
            by_stage[f"score {span}"] = float(np.mean(lost * np.isin(questions.scores, scores)))
    return {
        "positions": len(lost),
        "regret": float(lost.mean()),
        "regret_ci95": regret_interval(lost),
        "best_actions": float(np.mean(lost < 1e-4)),
        "regret_by_kind": {k: float(np.mean(lost * np.isin(actions, v))) for k, v in kinds.items()},
        "regret_by_stage": by_stage,
    }


def _difference(lost: np.ndarray, other_lost: np.ndarray) -> dict[str, Any]:
    reach = max(float(abs(lost - other_lost).max()), _BLUNDER)
    return paired_difference(lost, other_lost, reach).named("difference")


def parts(figures: Mapping[str, Any]) -> Iterator[Part]:
    results = figures["results"]
    yield Table(
        f"{figures['id']}: win probability thrown away in a decision, "
        f"over {results[0]['positions']:,} positions",
        ["agent", "regret [95% interval]", "best actions"],
        [
            [one["team"], Number.of(one, "regret", _FINE), Number.of(one, "best_actions", ".1%")]
            for one in results
        ],
        "regret",
    )
    for key, title in (("regret_by_kind", "kind of action chosen"), ("regret_by_stage", "stage")):
        rows = [[r["team"], *(Number(v, None, _FINE) for v in r[key].values())] for r in results]
        yield Table(f"The regret, split by {title}", ["agent", *results[0][key]], rows, key)
    yield Table(
        "Differences on the same positions",
        ["agent", "against", "more regret [95% interval]", "verdict"],
        [
            [pair["team"], pair["other"], Number.of(pair, "difference", _FINE), verdict(pair)]
            for pair in figures["pairs"]
        ],
        "pairs",
    )
    yield from remarks(results)
    for result in results:
        if result["without_memory"]:
            yield f"{result['team']} was given no memory: it saw each position as a game's first"
