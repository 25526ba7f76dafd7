"""One game as a Gymnasium environment for language models: prompts out, and replies in."""

import string
from collections import deque
from collections.abc import Sequence
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory

from ..core.game import PLAYING
from ..registration import known_id
from .attributes import WithTask
from .env import METADATA, CardGameEnv, name_as_seen, reset_needed
from .prompts import RETRIES, Decision, checked_retries, rules_text, situation
from .replies import MAX_REPLY

RECENT_STEPS = 12
_MAX_PROMPT = 20_000  # characters


class Prompts(spaces.Text):
    """`AsyncVectorEnv` reads its shared memory once, and takes the result for a view of it.

    For Gymnasium's own `Text` that result is a copy, so every observation would be blank.
    """


@read_from_shared_memory.register(Prompts)
class _SharedPrompts(Sequence[str]):
    def __init__(self, space: Prompts, shared_memory: Any, n: int = 1) -> None:
        self._arguments, self._size = (space, shared_memory, n), n

    def _now(self) -> Any:
        return read_from_shared_memory.dispatch(spaces.Text)(*self._arguments)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: Any) -> Any:
        return self._now()[index]

    def __deepcopy__(self, memo: dict[int, Any]) -> tuple[str, ...]:
        return self._now()


class TextEnv(WithTask, gymnasium.Env[str, str]):
    """Observations are whole prompts for the seat that acts next, and actions are replies.

    Args:
        id: A registered id, such as "FrostyParade-v0".
        retries: How often a decision is asked again after an invalid reply, from 0 to 100.
        **options: The options of `gym.make`.
    """

    metadata = METADATA

    def __init__(self, id: str, retries: int = RETRIES, **options: Any) -> None:
        self._wrapped = gymnasium.make(known_id(id), **options)
        self._env = cast(CardGameEnv, self._wrapped.unwrapped)
        self.task, self.render_mode = self._env.task, self._env.render_mode
        self.rules = rules_text(self.task)
        self.retries = checked_retries(retries)
        self.observation_space = Prompts(_MAX_PROMPT, charset=string.printable)
        self.action_space = spaces.Text(MAX_REPLY, min_length=0, charset=string.printable)
        self._recent: deque[list[str]] = deque(maxlen=RECENT_STEPS)  # as each seat perceived them
        self._question: Decision | None = None  # while a game is being played
        self._info: dict[str, Any] = {}  # the inner env's latest
        self._invalid_replies = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Deal a game, and return the first prompt and `info`.

        Args:
            seed: Deals the same game as in `gym.make`.
            options: `{"state": position}` starts from that position.
        """
        _, self._info = self._wrapped.reset(seed=seed, options=options)
        super().reset(seed=None if seed is None else int(seed))
        self._recent.clear()
        self._invalid_replies = 0
        return self._next_prompt(), self._full_info(False)

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play the action that a reply names.

        Args:
            action: The reply. If it is invalid, the game stays as it is and the next prompt says
                why. Once the retries are used up, the first legal action is played instead.
        """
        if not self._info:
            raise reset_needed()
        question, chosen, invalid = self._question, 0, False  # a finished game allows action 0
        if question is not None:
            answer = question.answer(action)
            invalid = answer is None or question.gave_up
            self._invalid_replies += invalid
            if answer is None:
                return question.prompt, 0.0, False, False, self._full_info(True)
            chosen = answer
            names = (name_as_seen(self._env, chosen, seat) for seat in range(self.task.players))
            self._recent.append([f"Seat {self._env.record.actor}: {name}" for name in names])
        _, reward, terminated, truncated, self._info = self._wrapped.step(chosen)
        return self._next_prompt(), float(reward), terminated, truncated, self._full_info(invalid)

    def _next_prompt(self) -> str:
        state = self._env.record
        recent = [step[state.actor] for step in self._recent]
        if state.outcome != PLAYING:
            self._question = None
            return situation(self.task, state, recent)
        legal = np.flatnonzero(state.legal).tolist()
        self._question = Decision(self.task, state, legal, self.retries, recent)
        return self._question.prompt

    def _full_info(self, invalid: bool) -> dict[str, Any]:
        question = self._question
        return self._info | {
            "action_mask": self._info["action_mask"].copy(),
            "legal_actions": [question.names[a] for a in question.legal] if question else [],
            "invalid_reply": invalid,
            "invalid_replies": self._invalid_replies,
        }

    def get_state(self) -> dict[str, Any]:
        """The position as JSON data, for `reset(options={"state": ...})`."""
        return self._env.get_state()

    def render(self) -> Any:
        return self._env.render_for(int(self._env.record.actor), self.render_mode)


text_env = TextEnv
