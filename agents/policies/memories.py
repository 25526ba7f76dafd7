"""What an agent remembers in each seat, for a game or for a match; and networks that do so."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from coop_envs.apis.policy import Context
from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal, flag
from coop_envs.guards.memory import require_memory

from .agent import Agent, Query
from .feedforward import layers_of, sigmoid, through
from .learned import Neural, offsets_of, require_finite, shares

# A memory is idle once its match is over or, since a user's own loop may never say so, after
# `_IDLE_CALLS` calls without it. Idle ones are dropped, but for so many of the last used.
_ALWAYS_KEPT = 2**16
_ALWAYS_KEPT_BYTES = 410_000_000
_IDLE_CALLS = 512
# In a policy file, if it has one: what to add to the GRU's input after no action, and after each.
LAST_ACTION = "memory.last_action"


class NoMemory(Refusal, LookupError):
    """A policy is asked to go on in a game or a match that it has not begun."""


class Memories:
    """A vector for each `(number, seat)` that has begun. The number is a game's or a match's.

    `held_bytes` is for a vector of objects: how much they take.
    """

    def __init__(self, size: int, dtype: type = np.float64, held_bytes: int = 0) -> None:
        self.vectors: np.ndarray = np.zeros((0, size), dtype)
        self._bytes_each = size * self.vectors.itemsize + held_bytes
        self._place_of: dict[tuple[int, int], int] = {}
        self._last_used = np.zeros(0, np.int64)  # by place, as a number of calls
        self._calls = 0

    def places(self, keys: list[tuple[int, int]], first: np.ndarray) -> np.ndarray:
        """The rows of `vectors` for these keys. Where `first` is true, the vector is zeroed."""
        if len(set(keys)) < len(keys):
            raise Refusal("context gives two rows the same seat of one game or match")
        beginning = np.flatnonzero(first).tolist()
        if len(self._place_of) + len(beginning) > len(self.vectors):
            self._make_room(len(beginning))
        for row in beginning:
            self._place_of.setdefault(keys[row], len(self._place_of))
        try:
            places = np.array([self._place_of[key] for key in keys], np.int64)
        except KeyError as error:
            number, seat = error.args[0]
            raise NoMemory(
                f"this policy has no memory of seat {seat} in game {number} or its match: it must "
                "be given every step of a seat, from the one with context.first"
            ) from None
        self._calls += 1
        self._last_used[places] = self._calls
        self.vectors[places[first]] = 0
        return places

    def set_idle(self, numbers: np.ndarray, seats: np.ndarray) -> None:
        for key in zip(numbers.tolist(), seats.tolist(), strict=True):
            if key in self._place_of:
                self._last_used[self._place_of[key]] = self._calls - _IDLE_CALLS

    def of_games(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The keys and vectors of these games and matches, to save."""
        keys = np.array(list(self._place_of), np.int64).reshape(-1, 2)
        places = np.flatnonzero(np.isin(keys[:, 0], numbers))
        return keys[places], self.vectors[places]

    def restore(self, keys: np.ndarray, vectors: np.ndarray) -> None:
        listed = [(number, seat) for number, seat in keys.tolist()]
        places = self.places(listed, np.ones(len(listed), bool))
        self.vectors[places] = vectors

    def _make_room(self, rows: int) -> None:
        keys = list(self._place_of)  # in the order of their places
        last_used = self._last_used[: len(keys)]
        is_kept = last_used > self._calls - _IDLE_CALLS
        always = min(_ALWAYS_KEPT, _ALWAYS_KEPT_BYTES // self._bytes_each)
        is_kept[np.argsort(last_used)[-always:]] = True
        kept = np.flatnonzero(is_kept)
        spare = len(kept) // 4 + rows
        seats = len(kept) + spare
        require_memory(seats * self._bytes_each, f"a memory for each of {seats:,} seats")
        self._place_of = {keys[old]: new for new, old in enumerate(kept.tolist())}
        self.vectors = np.pad(self.vectors[kept], ((0, spare), (0, 0)))
        self._last_used = np.pad(last_used[kept], (0, spare))


def whose(
    agent: Agent, context: Any, rows: int, by_match: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row, the number and the seat of its memory, and whether that begins here."""
    if context is None:
        raise Refusal(
            f"{agent.name} has a memory for each seat, so it needs to be told which each row is: "
            "pass context=coop_envs.Context(game, seat, first, seed), as evaluate and the seat "
            "envs do"
        )
    numbers = np.asarray(context.match if by_match else context.game, np.int64)
    seats, first = np.asarray(context.seat, np.int64), np.asarray(context.first, bool)
    if not numbers.shape == seats.shape == first.shape == (rows,):
        raise Refusal("each array of context must have one entry for each row")
    if ((seats < 0) | (seats >= agent.task.players)).any():
        raise Refusal(f"context.seat must be from 0 to {agent.task.players - 1}")
    return numbers, seats, first & np.equal(context.round, 0) if by_match else first


class Remembering(Neural):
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
        """Make `memories`, and all else that `step` needs of the weights."""
        raise NotImplementedError

    @property
    def settings(self) -> dict[str, Any]:
        return {"match": self.match, "skip_forced": self.skip_forced}

    def changes_from(self, trained_on: Mapping[str, Any]) -> dict[str, Any]:
        misses_steps = self.task.skip_forced and not self.skip_forced
        return super().changes_from(trained_on) | ({"skip_forced": False} if misses_steps else {})

    def step(
        self, observations: np.ndarray, memories: np.ndarray, offsets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The actions whose logits plus `offsets` are highest, and the next memories."""
        raise NotImplementedError

    def choose_for(self, pool: Sequence[Self], which: np.ndarray, query: Query) -> np.ndarray:
        observations, masks, seeds, context = query
        require_finite(observations)
        numbers, seats, first = whose(self, context, len(masks), self.match > 1)
        offsets = offsets_of(masks, seeds, self.sample)
        actions, choices = np.empty(len(masks), np.int64), masks.sum(1, dtype=np.int16)
        # An env shows a game's first step, which is seat 0's, even where it skips forced ones.
        is_seen = (choices > 1) | np.logical_and(seats == 0, context.first) | (not self.skip_forced)
        for member, rows in shares(pool, which):
            keys = list(zip(numbers[rows].tolist(), seats[rows].tolist(), strict=True))
            places = member.memories.places(keys, first[rows])
            vectors = member.memories.vectors
            actions[rows], after = member.step(observations[rows], vectors[places], offsets[rows])
            vectors[places[is_seen[rows]]] = after[is_seen[rows]]
        return np.where(choices > 0, actions, -1)

    def match_over(self, context: Context) -> None:
        self.memories.set_idle(context.match if self.match > 1 else context.game, context.seat)

    @property
    def pool_key(self) -> Any:  # type: ignore[override]
        return super().pool_key, self.match > 1, self.skip_forced


class Recurrent(Remembering):
    """The policy of an `rmappo` run: an encoder, a GRU, and a head that reads both.

    It works in double precision. BLAS rounds differently for different batch sizes, and in single
    precision a memory would carry that along until it changed a choice.
    """

    name = "recurrent network"
    kind = "recurrent"

    def _prepare(self) -> None:
        weights, task = self.weights, self.task
        self._encoder = layers_of(weights, "encoder", np.float64, task.observation_size)
        self._head = layers_of(weights, "head", np.float64)
        self._from_input, self._from_memory = (
            [(weights[f"memory.weight_{part}"].T.astype(float), weights[f"memory.bias_{part}"])]
            for part in ("ih", "hh")
        )
        self._size = weights["memory.weight_hh"].shape[1]
        self._after_action = weights.get(LAST_ACTION)
        # A vector is the GRU's state and then, if that reads it, the last action plus one.
        self.memories = Memories(self._size + int(LAST_ACTION in weights))

    def step(
        self, observations: np.ndarray, memories: np.ndarray, offsets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        read = features = np.maximum(through(self._encoder, observations.astype(float)), 0)
        if self._after_action is not None:
            read = features + self._after_action[memories[:, -1].astype(int)]
        state = memories[:, : self._size] = self._next(read, memories[:, : self._size])
        actions = (through(self._head, np.hstack([features, state])) + offsets).argmax(1)
        memories[:, self._size :] = actions[:, None] + 1
        return actions, memories

    def _next(self, features: np.ndarray, state: np.ndarray) -> np.ndarray:
        """One step of torch's GRU, whose three gates lie side by side."""
        size = self._size
        seen, recalled = through(self._from_input, features), through(self._from_memory, state)
        gates = sigmoid(seen[:, : 2 * size] + recalled[:, : 2 * size])
        reset, keep = gates[:, :size], gates[:, size:]
        candidate = np.tanh(seen[:, 2 * size :] + reset * recalled[:, 2 * size :])
        return candidate + keep * (state - candidate)
