"""What an agent remembers in each seat, for a game or for a match."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from coop_envs.apis.policy import Context
from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal, flag
from coop_envs.guards.memory import require_memory

from .agent import Agent, Query
from .learned import Learned

# A memory is idle once its match is over or, since a user's own loop may never say so, after
# `_IDLE_CALLS` calls without it. Idle ones are dropped, but for so many of the last used.
_ALWAYS_KEPT = 2**16
_ALWAYS_KEPT_BYTES = 410_000_000
_IDLE_CALLS = 512
CHANGING = threading.Lock()  # a server's tables share a policy, each on its own thread

Key = tuple[int, int]  # the number of a game or a match, and a seat


class NoMemory(Refusal, LookupError):
    """A policy is asked to go on in a game or a match that it has not begun."""


class Memories:
    """A vector of this size for each key that has begun."""

    def __init__(self, size: int, dtype: Any = np.float64) -> None:
        self.size, self.dtype = size, dtype
        self.kept: dict[Key, Any] = {}
        self._last_used: dict[Key, int] = {}  # as a number of calls
        self._calls = self._room = 0

    def new(self) -> Any:
        return np.zeros(self.size, self.dtype)

    def of(self, key: Key, begins: bool) -> Any:
        """The memory itself, to change in place. If it `begins`, it is a new one."""
        if begins:
            if len(self.kept) >= self._room:
                self._make_room()
            self.kept[key] = self.new()
        elif key not in self.kept:
            raise NoMemory(
                f"this policy has no memory of seat {key[1]} in game {key[0]} or its match: it "
                "must be given every step of a seat, from the one with context.first"
            )
        self._last_used[key] = self._calls
        return self.kept[key]

    @contextmanager
    def stacked(self, vectors: list[Any], changing: Any = None) -> Iterator[np.ndarray]:
        """Memories like its own as one array. Its changes are kept, in these rows or in all."""
        memories = np.array(vectors, self.dtype).reshape(len(vectors), self.size)
        yield memories
        for row in range(len(vectors)) if changing is None else changing:
            vectors[row][:] = memories[row]

    def set_idle(self, numbers: np.ndarray, seats: np.ndarray) -> None:
        with CHANGING:
            for key in self.kept.keys() & zip(numbers.tolist(), seats.tolist(), strict=True):
                self._last_used[key] = self._calls - _IDLE_CALLS

    def of_games(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The keys and vectors of these games and matches, to save."""
        wanted = set(numbers.tolist())
        keys = [key for key in self.kept if key[0] in wanted]
        vectors = np.array([self.saved(self.kept[key]) for key in keys], self.dtype)
        return np.array(keys, np.int64).reshape(-1, 2), vectors.reshape(len(keys), self.size)

    def saved(self, memory: Any) -> Any:
        return memory

    def restore(self, keys: np.ndarray, vectors: np.ndarray) -> None:
        for (number, seat), vector in zip(keys.tolist(), vectors, strict=True):
            self.load(self.of((number, seat), begins=True), vector)

    def load(self, memory: Any, vector: np.ndarray) -> None:
        memory[:] = vector

    def _make_room(self) -> None:
        each = max(self.size * np.dtype(self.dtype).itemsize, 1)
        always = min(_ALWAYS_KEPT, _ALWAYS_KEPT_BYTES // each)
        for key in sorted(self.kept, key=self._last_used.__getitem__)[:-always]:
            if self._last_used[key] <= self._calls - _IDLE_CALLS:
                del self.kept[key], self._last_used[key]
        self._room = len(self.kept) + max(len(self.kept) // 4, min(always, 64))
        require_memory(self._room * each, f"a memory for each of {self._room:,} seats")


def recalled(stores: Sequence[Memories], context: Context, by_match: bool) -> list[Any]:
    """Each row's memory, from the row's own store."""
    numbers = context.match if by_match else context.game
    begins = context.first & (context.round == 0) if by_match else context.first
    for store in set(stores):
        store._calls += 1
    keys = zip(numbers.tolist(), context.seat.tolist(), strict=True)
    with CHANGING:
        return list(map(Memories.of, stores, keys, begins.tolist()))


def checked_context(agent: Agent, context: Any, rows: int, by_match: bool | None) -> Context:
    """A user's context for an agent with a memory. With `by_match=None`, rows may share one."""
    if context is None:
        raise Refusal(
            f"{agent.name} needs to be told the game and the seat of each row: pass context="
            "coop_envs.Context(game, seat, first, seed), as evaluate and the seat envs do"
        )
    own = Context(*map(np.asarray, context))._replace(first=np.asarray(context.first, bool))
    if any(field.shape != (rows,) for field in own):
        raise Refusal("each array of context must have one entry for each row")
    if ((own.seat < 0) | (own.seat >= agent.task.players)).any():
        raise Refusal(f"context.seat must be from 0 to {agent.task.players - 1}")
    keys = zip((own.match if by_match else own.game).tolist(), own.seat.tolist(), strict=True)
    if by_match is not None and len(set(keys)) < rows:
        raise Refusal("context gives two rows the same seat of one game or match")
    return own


class Remembering(Learned):
    """Call it once for each step of a seat, in order, with the `context` of that step.

    Args:
        match: The games of a match in its training. With more than one, a memory lasts for a match.
        skip_forced: As in its training, if that was not `task`. Such steps then leave no memory.
    """

    has_memory = True
    memories: Memories

    def __init__(
        self,
        task: Task,
        weights: Any,
        seed: int = 0,
        sample: Any = False,
        match: int = 1,
        skip_forced: bool | None = None,
    ) -> None:
        super().__init__(task, weights, seed, sample)
        self.match = match
        skips = task.skip_forced if skip_forced is None else skip_forced
        self.skip_forced = flag("skip_forced", skips)
        self.add_to_digest(match > 1, self.skip_forced)
        self.note(memory="match" if match > 1 else "game")
        self._prepare()

    def _prepare(self) -> None:
        """Make `memories`, and all else that it needs of the weights."""
        raise NotImplementedError

    @property
    def settings(self) -> dict[str, Any]:
        return {"match": self.match, "skip_forced": self.skip_forced}

    def changes_from(self, trained_on: Mapping[str, Any]) -> dict[str, Any]:
        misses_steps = self.task.skip_forced and not self.skip_forced
        return super().changes_from(trained_on) | ({"skip_forced": False} if misses_steps else {})

    def checked(self, query: Query) -> Query:
        context = checked_context(self, query.context, len(query.masks), self.match > 1)
        return super().checked(query)._replace(context=context)

    def remembering(self, stores: Sequence[Memories], query: Query) -> AbstractContextManager[Any]:
        """The rows' memories as one array, whose changes are then kept."""
        context, rows = query.context, None
        if self.skip_forced:  # an env shows a game's first step, which is seat 0's, even if forced
            rows = np.flatnonzero((query.masks.sum(1) > 1) | ((context.seat == 0) & context.first))
        return self.memories.stacked(recalled(stores, context, self.match > 1), rows)

    def match_over(self, context: Context) -> None:
        self.memories.set_idle(context.match if self.match > 1 else context.game, context.seat)
