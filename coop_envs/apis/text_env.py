"""A game or a match as a Gymnasium environment for language models: prompts out, and replies in."""

import string
from collections import deque
from collections.abc import Sequence
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory

from ..core.game import PLAYING
from ..guards.checks import Refusal
from ..registration import known_id
from .attributes import WithTask
from .env import METADATA, CardGameEnv, name_as_seen, reset_needed
from .history import HISTORY, MAX_LINE
from .prompts import RETRIES, Decision, checked_retries, preamble, rules_text, situation
from .replies import MAX_REPLY
from .text_match import TextMatch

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
        partner: A policy for the other seats, or a list from which each match draws. An episode is
            then one seat's whole match, with the prompts of `coop_agents.from_text`. `info` gains
            `partner`, `round` and the `scores` of the games that are over.
        seat: With a partner, the model's seat. By default each match draws one.
        match: With a partner, the games of a match, from 1 to 1,000.
        history: With a partner, the most lines of the match in a prompt, from 0 to 2,000.
        **options: The options of `gym.make`.
    """

    metadata = METADATA
    _match: TextMatch | None = None

    def __init__(
        self,
        id: str,
        retries: int = RETRIES,
        *,
        partner: Any = None,
        seat: int | None = None,
        match: int = 1,
        history: int = HISTORY,
        **options: Any,
    ) -> None:
        self._wrapped: Any = gymnasium.make(known_id(id), **options)
        self._env = cast(CardGameEnv, self._wrapped.unwrapped)
        longest = _MAX_PROMPT
        if partner is not None:
            self._wrapped = self._match = TextMatch(id, partner, seat, match, history, **options)
            longest += MAX_LINE * int(history)
        elif (seat, match, history) != (None, 1, HISTORY):
            raise Refusal("seat, match and history need a partner, who plays the other seats")
        self.task, self.render_mode = self._env.task, self._env.render_mode
        self.rules = rules_text(self.task)
        self.retries = checked_retries(retries)
        self.observation_space = Prompts(longest, charset=string.printable)
        self.action_space = spaces.Text(MAX_REPLY, min_length=0, charset=string.printable)
        self._recent: deque[list[str]] = deque(maxlen=RECENT_STEPS)  # as each seat perceived them
        self._question: Decision | None = None  # while a game is being played
        self._info: dict[str, Any] = {}  # the inner env's latest
        self._invalid_replies = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Deal a game, or begin a match, and return the first prompt and `info`.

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
        if question is not None and self._match is None:
            names = (name_as_seen(self._env, chosen, seat) for seat in range(self.task.players))
            self._recent.append([f"Seat {self._env.record.actor}: {name}" for name in names])
        _, reward, terminated, truncated, self._info = self._wrapped.step(chosen)
        return self._next_prompt(), float(reward), terminated, truncated, self._full_info(invalid)

    def _next_prompt(self) -> str:
        match, self._question = self._match, None
        state, history = (match.state, match.history.text()) if match else (self._env.record, "")
        recent = [step[state.actor] for step in self._recent]
        if match and match.is_over:
            return preamble(self.task, history)
        if state.outcome != PLAYING:
            return situation(self.task, state, recent)
        legal = np.flatnonzero(self._info["action_mask"]).tolist()
        self._question = Decision(self.task, state, legal, self.retries, recent, history)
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
        return self._match.envs.call("get_state")[0] if self._match else self._env.get_state()

    def render(self) -> Any:
        if self._match and self._info:
            return self._match.envs.call("render_for", self._info["seat"], self.render_mode)[0]
        return self._env.render_for(int(self._env.record.actor), self.render_mode)


text_env = TextEnv
