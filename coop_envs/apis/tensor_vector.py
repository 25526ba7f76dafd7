"""The vector env of `gym.make_vec(..., device=...)`, which takes and returns torch tensors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..devices.batch import TensorBatch, TensorReport
from ..devices.choice import checked_device, tensor_batch
from ..engine.batch import viewer_of
from ..guards.checks import Refusal, WrongType
from .attributes import set_once
from .env import CardGameEnv, reset_needed
from .resets import Seeds, has_users_generator, reset_options
from .vector import CardGameVectorEnv


class TensorVectorEnv(CardGameVectorEnv):
    """The NumPy env's values and types, as tensors on `device`. Its spaces stay NumPy's.

    With same-step resets, every `info` has `final_obs` and `final_info`, with zeros in the rows of
    the games that go on. On a GPU, `step`, `observe`, `state`, `action_masks` and a `reset` with
    no seed or position are one kernel launch each, and never wait for the device.
    """

    device: torch.device = set_once()

    def __init__(self, single: type[CardGameEnv], device: Any, *given: Any, **named: Any) -> None:
        self.single, self.device = single, checked_device(device)  # type: ignore[misc]
        super().__init__(*given, **named)
        self._move_games()

    def _move_games(self) -> None:
        self._games = tensor_batch(self._batch, self.device)
        self._all_rows = torch.ones(self.num_envs, dtype=torch.bool, device=self.device)

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> Any:
        """As the NumPy env's. `"reset_mask"` may be a tensor, which need have no true entry."""
        given = dict(reset_options(options, ("state", "states", "reset_mask")))
        chosen = given.get("reset_mask", self._all_rows)
        is_tensor = isinstance(chosen, Tensor)
        if is_tensor and (chosen.dtype != torch.bool or chosen.shape != (self.num_envs,)):
            raise Refusal(f"options['reset_mask'] must be {self.num_envs} booleans")
        only_deals = seed is None and given.keys() <= {"reset_mask"} and self._has_games
        if only_deals and is_tensor and not has_users_generator(self):
            chosen = chosen.to(self.device)
            report = self._games.deal(chosen)
        else:
            known = {"state": given.get("state"), "states": given.get("states")}
            known["reset_mask"] = chosen.cpu().numpy() if is_tensor else chosen
            with self._games.on_host():
                rows = self._deal(seed.tolist() if isinstance(seed, Tensor) else seed, known).chosen
            chosen, report = torch.tensor(rows, device=self.device), self._games.report()
        if self.render_mode == "human":
            self.render()
        if "reset_mask" in given:  # as in Gymnasium, the other games' entries are zeros
            for values in report.info().values():
                values.view(self.num_envs, -1).mul_(chosen[:, None])
        return report.observations, _info(report, chosen)

    def step(self, actions: Any) -> Any:
        """Play `actions`, a whole number for each game."""
        rewards, report, truncated, ended = self.games.step(actions)
        info = _info(report, self._all_rows)
        if ended is not None:
            over = report.terminated | truncated if self.max_episode_steps else report.terminated
            info |= {"final_obs": ended.observations, "_final_obs": over}
            info |= {"final_info": _info(ended, over), "_final_info": over}
        if self.render_mode == "human":
            self.render()
        return report.observations, rewards, report.terminated, truncated, info

    def check(self) -> None:
        """Wait for the GPU, and raise if a step since the last check was given a bad action."""
        self._games.check()

    def close_extras(self, **_: Any) -> None:
        self.check()

    @property
    def games(self) -> TensorBatch:
        """The engine behind the envs. It is for this project's own adapters."""
        if not self._has_games:
            raise reset_needed()
        return self._games

    @property
    def batch(self) -> Any:
        raise WrongType("this needs a batch of NumPy arrays: call make_vec without device")

    def action_masks(self) -> Any:
        """Which actions are legal in each game, as booleans."""
        return self.games.report().masks.view(torch.bool)

    def observe(self, seat: int | str) -> Any:
        """What `seat`, or the "actor", sees now in every game."""
        return self.games.report(viewer_of(self.task, seat)).observations

    def state(self, seat: int | str = 0) -> Any:
        """For centralised critics: what `seat`, or the "actor", would see with nothing hidden."""
        return self.games.report(viewer_of(self.task, seat), reveal=True).observations

    def render(self) -> tuple[Any, ...]:
        with self._games.on_host():
            return super().render()

    def call_rows(self, rows: Sequence[int], name: str, /, *args: Any, **kwargs: Any) -> Any:
        with self._games.on_host():
            return super().call_rows(rows, name, *args, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        with self._games.on_host():
            return {k: v for k, v in vars(self).items() if k not in ("_games", "_all_rows")}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._move_games()


def _info(report: TensorReport, rows: Tensor) -> dict[str, Any]:
    info = report.info()
    return info | {"_" + key: rows for key in info}
