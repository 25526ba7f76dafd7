"""A language model, or any other function from a prompt to a reply, as an agent."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event
from typing import Any

import numpy as np

from coop_envs.apis.policy import Context, name_of
from coop_envs.apis.prompts import RETRIES, Decision, checked_retries, rules_text
from coop_envs.apis.seating import BLOCK
from coop_envs.core.game import NOBODY
from coop_envs.core.task import Task, task_of
from coop_envs.guards.checks import WrongType, shown, whole

from ..store.study_folder import digest
from .agent import Agent, Query, forced_actions
from .search.recall import recalled
from .sources import source_digest

MAX_CONCURRENCY = 1024

Ask = Callable[[str], str | None]


class TextAgent(Agent):
    """What `from_text` returns. `counts` has running totals, which evaluations report."""

    counts: Counter[str]

    def __init__(self, ask: Ask, task: Task, concurrency: int, retries: int) -> None:
        super().__init__(task)
        if not callable(ask):
            raise WrongType(f"ask must be a function from a prompt to a reply, not {shown(ask)}")
        rules_text(task)  # refuses a game that has none
        self.ask, self.name = ask, name_of(ask)
        self.concurrency = whole("concurrency", concurrency, 1, MAX_CONCURRENCY)
        self.retries = checked_retries(retries)
        self.counts = Counter({"replies": 0, "invalid replies": 0, "fallbacks": 0})
        code = source_digest(ask)
        self.note(digest=code and digest(["text", code, self.retries]))

    def for_task(self, task: Task) -> "TextAgent":
        agent = TextAgent(self.ask, task, self.concurrency, self.retries)
        agent.name, agent.counts, agent.origin = self.name, self.counts, self.origin
        return agent

    def choose(self, query: Query) -> np.ndarray:
        observations, masks, _, context = query
        actions, rows = forced_actions(masks)  # a step with no choice is worth no call
        states = recalled(self.task, observations[rows])
        states["last_actor"] = NOBODY  # an observation does not say
        decisions = [
            Decision(self.task, state, np.flatnonzero(masks[row]).tolist(), self.retries)
            for row, state in zip(rows, states, strict=True)
        ]
        places, stopped = [_place(row, context) for row in rows], Event()
        with ThreadPoolExecutor(self.concurrency) as pool:
            # One call at a time stays on the caller's thread, for clients that are tied to it.
            each: Any = map if self.concurrency == 1 else pool.map
            try:
                actions[rows] = list(each(partial(self._put, stopped), decisions, places))
            finally:
                stopped.set()  # as after Ctrl-C, when the pool waits for the calls under way
        for decision in decisions:
            self.counts["replies"] += decision.invalid_replies + (not decision.gave_up)
            self.counts["invalid replies"] += decision.invalid_replies
            self.counts["fallbacks"] += decision.gave_up
        return actions

    def _put(self, stopped: Event, decision: Decision, place: str) -> int | None:
        """The action; or None if another call has failed, since each further one costs money."""
        action = None
        while action is None and not stopped.is_set():
            try:
                action = decision.answer(self.ask(decision.prompt))
            except BaseException as error:
                stopped.set()
                if not isinstance(error, Exception):
                    raise
                cause = f"{type(error).__name__}: {error}"
                raise RuntimeError(f"ask failed in {place}: {cause}") from error
        return action


def _place(row: int, context: Context | None) -> str:
    if context is None:
        return f"row {row} of the batch"
    return f"game {context.game[row] % BLOCK}, for seat {context.seat[row]}"


def from_text(ask: Ask, env: Any, concurrency: int = 1, retries: int = RETRIES) -> TextAgent:
    """An agent that puts each decision to `ask` as a prompt, and plays what the reply names.

    It sees only observations, like any policy. So in its prompts it is always seat 0, and Frosty
    Parade's kids are numbered by where they stand.

    Args:
        ask: A function from a prompt to a reply. `None` counts as an invalid reply.
        env: Any of this package's environments, or an id.
        concurrency: How many calls of `ask` may run at once, on threads: 1 to 1,024.
        retries: How often a decision is asked again after an invalid reply, from 0 to 100. After
            that, the first legal action is played.
    """
    return TextAgent(ask, task_of(env), concurrency, retries)
