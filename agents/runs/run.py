"""A run folder: what is in it, and reading it back."""

import csv
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from coop_envs.guards.files import read_stored, read_text

from ..console.values import count, short_count

FORMAT = 1
ABOUT = "run.json"
POLICY = "policy.safetensors"
RESUME = "resume.safetensors"
CURVE = "curve.csv"
SNAPSHOTS = "checkpoints"

_REQUIRED = {"id": str, "options": dict, "hyperparameters": dict, "seed": int, "partners": list}


class CurveRow(NamedTuple):
    """Training figures are of the games since the row before, played with exploration."""

    steps: int
    win_rate: float  # of the greedy policy, on a few validation deals
    mean_score: float
    training_games: int
    training_win_rate: float


class Run:
    """A run on disk. `about` is its `run.json`, whose `result` is null until training ends."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        path = self.folder / ABOUT
        if not path.is_file():
            raise ValueError(f"{self.folder} is not a run folder: it has no {ABOUT}")
        self.about = read_stored(path, FORMAT, _REQUIRED)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def finished(self) -> bool:
        return self.about.get("result") is not None

    @property
    def win_rate(self) -> float:
        """On validation deals, at the end of training."""
        return float(self._result()["win_rate"])

    @property
    def ci95(self) -> tuple[float, float]:
        low, high = self._result()["ci95"]
        return low, high

    def _result(self) -> dict[str, Any]:
        if not self.finished:
            raise ValueError(f"{self.folder} is not finished; go on with it by resume=True")
        return dict(self.about["result"])

    def curve(self) -> list[CurveRow]:
        path = self.folder / CURVE
        rows = list(csv.DictReader(read_text(path).splitlines()))
        kinds = CurveRow.__annotations__
        try:
            return [CurveRow(*(kind(row[key]) for key, kind in kinds.items())) for row in rows]
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is damaged: {error!r}") from None

    def snapshots(self) -> dict[int, Path]:
        """The policies saved along the way, by step."""
        files = (self.folder / SNAPSHOTS).glob("[0-9]*.safetensors")
        return dict(sorted((int(file.stem), file) for file in files if file.stem.isdigit()))

    def policy_file(self, step: Any = None) -> Path:
        """The final policy, or the last one saved by `step`."""
        if step is None and self.finished:
            return self.folder / POLICY
        saved = self.snapshots()
        wanted = None if step is None else count("step", step, 0)
        last = max((steps for steps in saved if wanted is None or steps <= wanted), default=None)
        if last is None or (wanted is not None and wanted > max(saved)):
            steps = ", ".join(map(short_count, saved)) or "none"
            raise ValueError(f"{self.folder} has no checkpoint for that step; it has: {steps}")
        if last != wanted:
            why = "is not finished" if step is None else f"has no checkpoint at step {wanted:,}"
            warnings.warn(f"{self.folder} {why}; using the one at step {last:,}", stacklevel=2)
        return saved[last]
