"""A run folder: what is in it, and reading it back.

    run.json            the id, learner, options, hyperparameters, seed, versions and result
    policy.safetensors  the final policy; `policy.onnx` for a user's module
    checkpoints/        earlier ones
    curve.csv, .png     greedy play on a few validation deals, and the training games' win rate
    members/N/          the policy, checkpoints and curve of each member after the first
    tensorboard/        for `tensorboard --logdir runs`
    resume.safetensors  until the run ends, all that it takes to go on
    traceback.txt       if a user's learner raised

In `policy.safetensors`, the layers are `actor.N.weight` and `actor.N.bias`, with ReLU between them
unless the header names another `activation`. A recurrent policy has an `encoder`, the `memory`
arrays of torch's GRU, and a `head` that reads both. If it has `memory.last_action`, row 0 is added
to the GRU's input at a seat's first step, and row `a + 1` after action `a`.
"""

import copy
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coop_envs.apis.policy import Policy
from coop_envs.guards.checks import Refusal, at, typed_whole

from ..console.models import checked
from ..console.values import count, short_count
from .about import WholeEnding, read_about
from .curve import CurveRow, read_curve

ABOUT = "run.json"
POLICY = "policy.safetensors"
POLICY_SUFFIXES = (".safetensors", ".onnx")
RESUME = "resume.safetensors"
CURVE = "curve.csv"
SNAPSHOTS = "checkpoints"
MEMBERS = "members"
TRACEBACK = "traceback.txt"


def member_folder(folder: Path, member: int) -> Path:
    """Where a member has its policy, its checkpoints and its curve."""
    return folder / MEMBERS / str(member) if member else folder


def snapshots_in(folder: Path) -> dict[int, Path]:
    files = (file for file in (folder / SNAPSHOTS).glob("*") if file.suffix in POLICY_SUFFIXES)
    return dict(sorted((int(file.stem), file) for file in files if file.stem.isdecimal()))


class Run:
    """A run on disk, as one of its members sees it.

    Args:
        folder: The run's folder.
        member: Whose result, curve and policies to give.
        policies: The trained policy of each member, which `train` hands on.

    `about` is its `run.json`, whose `result` is null until training ends.
    """

    def __init__(
        self, folder: str | Path, member: Any = 0, policies: Sequence[Policy] = ()
    ) -> None:
        self.folder, self.policies = Path(folder), policies
        path = self.folder / ABOUT
        if not path.is_file():
            raise Refusal(f"{self.folder} is not a run folder: it has no {ABOUT}")
        self.about = read_about(path)
        begun = (int(own.name) for own in (self.folder / MEMBERS).glob("*") if own.name.isdecimal())
        others = self.about["other_members"]
        self.members = 1 + (len(others) if self.finished else max(begun, default=0))
        with at(self.folder):
            self._become(typed_whole("member", member, 0, self.members - 1))

    def _become(self, member: int) -> "Run":
        """Turn member 0's view of the run into this member's."""
        self.member, self.own_folder = member, member_folder(self.folder, member)
        own = self.about["other_members"][member - 1] if member and self.finished else {}
        self.about = self.about | copy.deepcopy(own)
        return self

    def __fspath__(self) -> str:
        """Its spec."""
        return f"{self.folder}@member={self.member}" if self.member else str(self.folder)

    def __repr__(self) -> str:
        return f"Run({self.__fspath__()!r})"

    def each_member(self) -> list["Run"]:
        first = Run(self.folder, 0, self.policies)
        return [copy.copy(first)._become(member) for member in range(first.members)]

    @property
    def policy(self) -> Policy | None:
        return self.policies[self.member] if self.policies else None

    @property
    def ancestor(self) -> int | None:
        """With `init`, the member of the first run that it descends from. Copies share theirs."""
        ancestors = self.about["ancestors"]
        return ancestors[self.member] if self.member < len(ancestors) else None

    @property
    def finished(self) -> bool:
        return self.about["result"] is not None

    @property
    def has_weights(self) -> bool:
        """Whether its policy can be loaded. A user's learner may have returned any function."""
        return bool(self.about["has_weights"])

    @property
    def win_rate(self) -> float:
        """On validation deals, at the end of training."""
        self._require_finished()
        return float(self.about["result"]["win_rate"])

    @property
    def ci95(self) -> tuple[float, float]:
        low, high = self.result()["ci95"]
        return low, high

    def result(self) -> dict[str, Any]:
        """All the figures of the run's ending."""
        self._require_finished()
        with at(f"{self.folder / ABOUT}: damaged: result"):
            checked(WholeEnding, self.about["result"])
        return dict(self.about["result"])

    def _require_finished(self) -> None:
        if not self.finished:
            raise Refusal(f"{self.folder} is not finished; go on with it by resume=True")

    def curve(self) -> list[CurveRow]:
        return read_curve(self.own_folder / CURVE)

    def snapshots(self) -> dict[int, Path]:
        """The policies saved along the way, by step."""
        return snapshots_in(self.own_folder)

    def saved_steps(self) -> list[int]:
        """What `step=all` stands for."""
        self._require_weights()
        if not (saved := self.snapshots()):
            raise Refusal(f"{self.folder} has no checkpoints")
        return list(saved)

    def files_to_play(self, at_any_step: bool) -> list[Path]:
        """The policy files that a spec of this member may read."""
        self._require_weights()
        final = [self.policy_file()] if self.finished else []
        return final + (list(self.snapshots().values()) if at_any_step or not final else [])

    def _require_weights(self) -> None:
        if not self.has_weights:
            raise Refusal(
                f"{self.folder} holds no weights to load: its learner, {self.about['algo']}, did "
                "not return a policy made by job.network. Name the policy as package.module:policy"
            )

    def policy_file(self, step: Any = None) -> Path:
        """The final policy, or the last one saved by `step`."""
        self._require_weights()
        if step is None and self.finished:
            files = [(self.own_folder / POLICY).with_suffix(end) for end in POLICY_SUFFIXES]
            return next(filter(Path.exists, files), files[0])
        saved = self.snapshots()
        wanted = None if step is None else count("step", step, 0)
        last = max((steps for steps in saved if wanted is None or steps <= wanted), default=None)
        if last is None or (wanted is not None and wanted > max(saved)):
            steps = ", ".join(map(short_count, saved)) or "none"
            raise Refusal(f"{self.folder} has no checkpoint for that step; it has: {steps}")
        if last != wanted:
            why = "is not finished" if step is None else f"has no checkpoint at step {wanted:,}"
            warnings.warn(f"{self.folder} {why}; using the one at step {last:,}", stacklevel=2)
        return saved[last]
