"""Why a game went as it did: what each action threw away, and what the draws gave or took."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.apis.policy import Player
from coop_envs.core.game import PLAYING, WIN
from coop_envs.core.task import Task
from coop_envs.replay import Replay

from ..console.figures import new_figure, save_figure
from ..policies.afterstates import require_open_hands
from ..policies.lookahead import Lookahead
from ..policies.search.solver import Solver, TooManyPositions
from .protocol import FORMAT
from .teams import origins_of

MAX_POSITIONS = 2_000_000  # for the exact solver: a few seconds
NOTICEABLE = 0.0005  # a smaller loss prints as zero, so no better action is named for it


def review(replay: Replay) -> dict[str, Any]:
    """JSON data in which `start + luck + play == end`, all of them win probabilities."""
    task = replay.start().task
    require_open_hands(task, "a review")
    observations, names = [], []
    steps: list[dict[str, Any]] = []
    for env, action in replay.steps():
        seat, outcome = int(env.record.actor), int(env.record.outcome)
        if outcome == PLAYING:
            observations.append(env.observe(seat))
            names.append([env.action_name(each) for each in range(task.game.actions)])
        if action is not None:
            steps.append({"step": len(steps) + 1, "seat": seat, "action": action})
    values, first_exact = _exact_values(task, np.array(observations))
    estimators = [Lookahead(task)] if first_exact > 0 else []
    for lookahead in estimators:
        values[:first_exact] = lookahead.estimates(np.array(observations[:first_exact]))
    chances = values.max(1).tolist()
    if outcome != PLAYING:
        chances.append(float(outcome == WIN))
    for index, step in enumerate(steps):
        kept = float(values[index, step["action"]])
        is_slip = chances[index] - kept >= NOTICEABLE
        step |= {
            "name": names[index][step["action"]],
            "exact": index >= first_exact,
            "win_probability": chances[index],
            "thrown_away": chances[index] - kept,
            "better": names[index][values[index].argmax()] if is_slip else None,
            "luck": chances[index + 1] - kept,
        }
    return {
        "format": FORMAT,
        "id": replay.env_id,
        "outcome": "unfinished" if outcome == PLAYING else "won" if outcome == WIN else "lost",
        "exact": first_exact == 0,
        "start": chances[0],
        "end": chances[-1],
        "play": 0.0 - sum(step["thrown_away"] for step in steps),
        "luck": sum(step["luck"] for step in steps),
        "steps": steps,
        "played": origins_of([Player(lookahead) for lookahead in estimators]),
    }


def _exact_values(task: Task, observations: np.ndarray) -> tuple[np.ndarray, int]:
    """Solved backwards from the end as far as the limit allows, and the first such step."""
    values, first_exact = np.zeros((len(observations), task.game.actions)), len(observations)
    if task.game_options.unsolvable() is None:
        solver = Solver(task, MAX_POSITIONS)
        with suppress(TooManyPositions):
            for step in reversed(range(len(observations))):
                values[step], first_exact = solver.action_values(observations[step]), step
    return values, first_exact


def plot_review(path: Path, found: dict[str, Any]) -> None:
    """The win probability through the game: a drop at a step is play, and a slope is luck."""
    figure, axes = new_figure(8, 3.8)
    drawn = {}
    for step in found["steps"]:
        number, before = step["step"], step["win_probability"]
        kept = before - step["thrown_away"]
        source, style = ("exact", "-") if step["exact"] else ("lookahead's estimate", "--")
        luck = ([number, number + 1], [kept, kept + step["luck"]])
        (drawn[source],) = axes.plot(*luck, style, color="C0", linewidth=1.4)
        if step["better"]:
            (drawn["thrown away"],) = axes.plot([number] * 2, [before, kept], "C3", linewidth=2.5)
    if drawn:
        axes.legend(drawn.values(), drawn.keys(), frameon=False)
    axes.set(xlabel="step", ylabel="win probability with best play", ylim=(-0.02, 1.02))
    axes.set_title(
        f"{found['id']}, {found['outcome']}: luck {found['luck']:+.3f}, play {found['play']:+.3f}"
    )
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.grid(axis="y", alpha=0.3)
    save_figure(figure, path)
