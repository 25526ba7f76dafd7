"""A language model, or any other function from a prompt to a reply, as an agent."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from threading import Event
from typing import Any

import numpy as np

from coop_envs.apis.history import HISTORY, MAX_LINE, History, checked_history
from coop_envs.apis.policy import Context, name_of
from coop_envs.apis.prompts import RETRIES, Decision, checked_retries, rules_text
from coop_envs.apis.seating import BLOCK
from coop_envs.core.game import NOBODY
from coop_envs.core.records import Record
from coop_envs.core.task import Task, task_of
from coop_envs.guards.checks import WrongType, shown, whole

from ..store.study_folder import digest
from .agent import Agent, Query, forced_actions
from .memories import CHANGING, Memories, checked_context
from .search.recall import recalled
from .sources import source_digest

MAX_CONCURRENCY = 1024
# Tables share an agent, each on its own thread.
FALLBACKS = ContextVar("fallbacks", default=0)  # so far on this thread

Ask = Callable[[str], str | None]


class Histories(Memories):
    """One for each seat of a match. A user's loop may join a match at any step."""

    def __init__(self, task: Task, lines: int) -> None:
        super().__init__(lines * MAX_LINE, np.int8)
        self.task, self.lines = task, lines

    def new(self) -> History:
        return History(self.task, self.lines)

    def of_rows(self, context: Context) -> list[History]:
        self._calls += 1
        keys = zip(context.match.tolist(), context.seat.tolist(), strict=True)
        rows = zip(keys, context.first & (context.round == 0), strict=True)
        with CHANGING:
            return [self.of(key, begins or key not in self.kept) for key, begins in rows]


class TextAgent(Agent):
    """What `from_text` returns. `counts` has running totals, which evaluations report."""

    counts: Counter[str]

    def __init__(
        self, ask: Ask, task: Task, concurrency: int, retries: int, history: int = 0
    ) -> None:
        super().__init__(task)
        if not callable(ask):
            raise WrongType(f"ask must be a function from a prompt to a reply, not {shown(ask)}")
        rules_text(task)  # refuses a game that has none
        self.ask, self.name = ask, name_of(ask)
        self.concurrency = whole("concurrency", concurrency, 1, MAX_CONCURRENCY)
        self.retries = checked_retries(retries)
        self.counts = Counter({"replies": 0, "invalid replies": 0, "fallbacks": 0})
        self.history = checked_history(history)
        self.has_memory = self.history > 0 and not task.skip_forced  # which hides steps
        self._histories = Histories(task, self.history)
        code = source_digest(ask)
        self.note(digest=code and digest(["text", code, self.retries]))
        if code and self.has_memory:
            self.add_to_digest(self.history)

    def for_task(self, task: Task) -> "TextAgent":
        agent = TextAgent(self.ask, task, self.concurrency, self.retries, self.history)
        agent.name, agent.counts = self.name, self.counts
        agent.origin = self.origin._replace(digest=agent.origin.digest)
        return agent

    @property
    def watch(self) -> Any:
        return self._see if self.has_memory else None

    def game_over(self, observations: Any, context: Context) -> None:
        self._see(observations, context, last=True)

    def match_over(self, context: Context) -> None:
        self._histories.set_idle(np.ravel(context.match), np.ravel(context.seat))

    def _see(
        self, observations: Any, context: Context | None, last: bool = False
    ) -> list[tuple[Record, str]]:
        """Each row's state and its history, with the step that led there."""
        states = recalled(self.task, np.atleast_2d(observations))
        states["last_actor"] = NOBODY  # an observation does not say
        if context is None or not self.has_memory:
            return [(state, "") for state in states]
        own = checked_context(self, Context(*map(np.atleast_1d, context)), len(states), None)
        histories = self._histories.of_rows(own)
        rows = zip(histories, states, own.previous_action, own.first, strict=True)
        return [
            (history.see(state, action, first, last), history.text())
            for history, state, action, first in rows
        ]

    def choose(self, query: Query) -> np.ndarray:
        observations, masks, _, context = query
        actions, rows = forced_actions(masks)  # a step with no choice is worth no call
        seen, decisions = self._see(observations, context), []
        for row in rows:
            (state, history), legal = seen[row], np.flatnonzero(masks[row]).tolist()
            decisions.append(Decision(self.task, state, legal, self.retries, history=history))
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
            FALLBACKS.set(FALLBACKS.get() + decision.gave_up)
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


def from_text(
    ask: Ask, env: Any, concurrency: int = 1, retries: int = RETRIES, history: int = HISTORY
) -> TextAgent:
    """An agent that puts each decision to `ask` as a prompt, and plays what the reply names.

    It sees only observations, like any policy, so in its prompts it is always seat 0. It watches,
    and a prompt has the match so far. Where it is not shown every step, as under `skip_forced`,
    there is no history, and Frosty Parade's kids are numbered by where they stand.

    Args:
        ask: A function from a prompt to a reply. `None` counts as an invalid reply.
        env: Any of this package's environments, or an id.
        concurrency: How many calls of `ask` may run at once, on threads: 1 to 1,024.
        retries: How often a decision is asked again after an invalid reply, from 0 to 100. After
            that, the first legal action is played.
        history: The most lines of the match in a prompt, up to 2,000. With 0 it does not watch.
    """
    return TextAgent(ask, task_of(env), concurrency, retries, history)
