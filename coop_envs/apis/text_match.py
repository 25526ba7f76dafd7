"""One seat's match among partners, as `text_env` plays it: a whole match is one episode."""

from typing import Any

import gymnasium
import numpy as np

from ..core.game import NOBODY
from ..guards.checks import Refusal, is_sequence
from .history import History, checked_history
from .infos import info_of_row
from .policy import HIDES_STEPS
from .seat_vector import SeatVectorEnv


class TextMatch:
    """It steps like a single env, and stops where its seat is to act or the match is over."""

    def __init__(
        self, id: str, partner: Any, seat: int | None, match: int, history: int, **options: Any
    ) -> None:
        envs: Any = gymnasium.make_vec(id, 1, **options)
        if envs.task.skip_forced:
            raise Refusal(f"with a partner a seat is told every step, and {HIDES_STEPS}")
        pool = partner if is_sequence(partner) else [partner]
        self.envs = SeatVectorEnv(envs, pool, seat, match, watch=True)
        self.history = History(envs.task, checked_history(history))

    def reset(self, **arguments: Any) -> tuple[None, dict[str, Any]]:
        seen, info = self.envs.reset(**arguments)
        self.history = History(self.envs.task, self.history.lines.maxlen or 0)
        self._scores: list[int] = []
        self._unpaid = 0.0
        self._play_on((seen, [0.0], [False], [False], info), first=True)
        return None, self._info

    def step(self, action: int) -> tuple[None, float, bool, bool, dict[str, Any]]:
        if not self.is_over:
            self._play_on(self.envs.step([action]), first=False)
        reward, self._unpaid = self._unpaid, 0.0
        truncated = self.is_over and self._truncated
        return None, reward, self.is_over and not truncated, truncated, self._info

    @property
    def is_over(self) -> bool:
        return len(self._scores) == self.envs.match

    def _play_on(self, step: Any, first: bool) -> None:
        while True:
            (seen,), (reward,), (terminated,), (truncated,), infos = step
            info, last = info_of_row(infos, 0), terminated or truncated
            state = self._recalled(seen)
            self.state = self.history.see(state, infos["previous_action"][0], first, last)
            if last:
                self._scores.append(info["score"])
            self._unpaid += float(reward)
            info |= {key: infos[key][0].tolist() for key in ("partner", "round")}
            self._info, self._truncated = info | {"scores": self._scores.copy()}, not terminated
            if infos["acting"][0] or self.is_over:
                return
            step, first = self.envs.step([0]), last

    def _recalled(self, observation: np.ndarray) -> Any:
        """All that the seat knows, with itself as seat 0, just as `from_text` has it."""
        task = self.envs.task
        view, state = np.zeros(1, task.game.layout.dtype), np.zeros(1, task.game.state)[0]
        scale = 1 if observation.dtype == np.int8 else task.observation_scale
        view.view(np.int8)[: len(observation)] = observation / scale
        with np.errstate(over="ignore"):  # a generator wraps round on purpose
            task.game.recall(state, task.packed[0], view[0])
        state.last_actor = NOBODY
        return state
