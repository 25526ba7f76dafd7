"""The one place that writes a run's folder, whichever learner trains. `store/run.py` reads it."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter

from coop_envs.apis.policy import Policy
from coop_envs.guards.files import write_json

from ..console.figures import new_figure, save_figure
from ..evaluation.result import Result
from ..evaluation.statistics import wilson
from ..policies.network import is_savable, save_policy
from ..store import tensors
from ..store.curve import FIGURES, CurveRow, leading_figure, write_curve
from ..store.run import ABOUT, CURVE, POLICY, RESUME, SNAPSHOTS, member_folder, snapshots_in
from . import validation
from .plan import Plan


class RunWriter:
    """Making one writes `about` as `run.json`. `progress(steps, note)` shows how far the run is."""

    def __init__(
        self, folder: Path, plan: Plan, about: dict[str, Any], progress: Callable[[int, str], None]
    ) -> None:
        self.folder, self._plan, self._about, self._progress = folder, plan, about, progress
        self.curves: dict[int, list[CurveRow]] = defaultdict(list)  # by member
        self.device: str | None = None  # of the games, if they have left the CPU
        self._started = time.monotonic()
        write_json(folder / ABOUT, about)

    @property
    def seconds(self) -> float:
        """Of training, with those before any stop."""
        return time.monotonic() - self._started

    def add_point(
        self, steps: int, policies: Mapping[int, Policy], tally: np.ndarray | None = None
    ) -> list[Result]:
        """Validate these members' policies, with the run's partners if it has any.

        `tally` has each member's training games and wins since the last point. Any points from
        `steps` on are of an attempt that was stopped, and are dropped.
        """
        plan, deals = self._plan, self._about["curve_games"]
        alone = results = validation.with_itself(plan, [*policies.values()], deals, self.device)
        if plan.partners:
            results = validation.among_partners(plan, [*policies.values()], deals)
        for member, own, result in zip(policies, alone, results, strict=True):
            games, wins = (0, 0) if tally is None else map(int, tally[member, :2])
            training_rate = round(wins / (games or 1), 6)
            row = CurveRow(steps, own.win_rate, own.mean_score, games, training_rate)
            if plan.partners:
                win_rate, mean_score = round(result.win_rate, 6), round(result.mean_score, 6)
                row = row._replace(partners_win_rate=win_rate, partners_mean_score=mean_score)
            self._write_curve(member, [*(r for r in self.curves[member] if r.steps < steps), row])
        return results

    def save_snapshot(self, steps: int, policies: Mapping[int, Policy]) -> None:
        for member, policy in policies.items():
            if is_savable(policy):
                save_policy(self._path(member, f"{SNAPSHOTS}/{steps}"), policy, steps)

    def drop_snapshots(self, member: int, from_step: int) -> None:
        for steps, path in snapshots_in(member_folder(self.folder, member)).items():
            if steps >= from_step:
                path.unlink()

    def save_checkpoint(self, arrays: dict[str, np.ndarray], header: dict[str, Any]) -> None:
        progress = {"seconds": self.seconds, "curves": list(self.curves.values())}
        tensors.save(self.folder / RESUME, arrays, header | {"progress": progress})

    def go_back_to(self, progress: dict[str, Any]) -> None:
        """To where the run was when `save_checkpoint` wrote this."""
        self._started -= progress["seconds"]
        for member, curve in enumerate(progress["curves"]):
            self._write_curve(member, [CurveRow(*row) for row in curve])

    def show(self, steps: int) -> None:
        """With the mean of the members' last points."""
        curves = [curve for curve in self.curves.values() if curve]
        figure = leading_figure(curves[0])
        mean = sum(getattr(curve[-1], figure) or 0 for curve in curves) / len(curves)
        self._progress(steps, f"{FIGURES[figure]} {mean:.2f}")

    def finish(self, policies: Sequence[Policy], test: bool) -> None:
        """`run.json` gets its result only when all else is in place."""
        plan, games, steps = self._plan, self._about["validation_games"], self.curves[0][-1].steps
        shared = {"steps": steps, "seconds": round(self.seconds, 1)}
        has_weights = all(map(is_savable, policies))
        results = validation.closing(plan, policies, games, self.device)
        members = [{"result": result | shared} for result in results]
        for member, policy in enumerate(policies):
            if has_weights:
                save_policy(self._path(member, POLICY), policy, steps)
            elif test:
                members[member]["test"] = validation.on_test_deals(plan, policy, games)
            picture = self._path(member, "curve.png")
            plot_curve(picture, self._about, self.curves[member], results[member]["random"])
        ending = {"has_weights": has_weights, **members[0], "other_members": members[1:]}
        write_json(self.folder / ABOUT, self._about | ending)
        (self.folder / RESUME).unlink(missing_ok=True)

    def _write_curve(self, member: int, rows: list[CurveRow]) -> None:
        self.curves[member] = rows
        write_curve(self._path(member, CURVE), rows)

    def _path(self, member: int, name: str) -> Path:
        path = member_folder(self.folder, member) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def plot_curve(
    path: Path, about: dict[str, Any], curve: Sequence[CurveRow], random: dict[str, Any]
) -> None:
    """Of the figure that leads the curve. `random` has the figures of random play."""
    figure, axes = new_figure(6.4, 4)
    leading, steps = leading_figure(curve), [row.steps for row in curve]
    own, games = leading.removeprefix("partners_"), about["curve_games"]
    marker = "o" if len(curve) == 1 else None
    for column in dict.fromkeys((leading, own)):
        label = "with itself" if column == own else "with its partners"
        axes.plot(steps, [getattr(row, column) for row in curve], marker=marker, label=label)
    if leading == "win_rate":
        low, high = np.transpose([wilson(round(row.win_rate * games), games) for row in curve])
        axes.fill_between(steps, low, high, alpha=0.2, linewidth=0, label="95% interval")
        # A user's learner does not tell of its training games.
        if rates := {row.steps: row.training_win_rate for row in curve if row.training_games}:
            axes.plot(list(rates), list(rates.values()), "--", label="training games")
        axes.set_ylim(-0.02, 1.02)
    axes.axhline(random[own], color="grey", linestyle=":", label="random play")
    axes.set(title=about["id"], xlabel="steps", ylabel=f"{FIGURES[own]} on validation deals")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.legend(frameon=False)
    save_figure(figure, path)
