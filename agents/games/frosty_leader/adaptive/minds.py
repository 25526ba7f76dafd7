"""A mind for each seat of each match: kept while it may be in use, and saved in checkpoints."""

import json
from collections import OrderedDict
from typing import Any

import numpy as np

from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal
from coop_envs.guards.memory import require_memory

from ....policies.memories import NoMemory
from .history import View
from .library import Library
from .mind import Mind
from .steps import Situation
from .tile import Heard

# Nobody tells a policy that a match is over. A mind is dropped once it is not among this many of
# the last used, and this many calls have passed without it.
ALWAYS_KEPT = 2048
IDLE_CALLS = 128
_MIND_BYTES = 200_000
_TEXT_BYTES = 8192  # for a saved mind's last view and the words of one tile

Key = tuple[int, int]  # match and seat


class Minds:
    def __init__(self, task: Task, library: Library) -> None:
        self._task, self._library, self._calls = task, library, 0
        self._kept: OrderedDict[Key, tuple[Mind, int]] = OrderedDict()  # with its last call

    def __len__(self) -> int:
        return len(self._kept)

    def __getitem__(self, key: Key) -> Mind:
        if key not in self._kept:
            raise NoMemory(
                f"adaptive has no memory of seat {key[1]} in match {key[0]}: it must be given "
                "every step of a seat, from context.first in round 0"
            )
        return self._kept[key][0]

    def for_call(self, keys: list[Key], is_new: list[bool]) -> list[Mind]:
        if len(set(keys)) < len(keys):
            raise Refusal("context gives two rows the same match and seat")
        begun = sum(is_new)
        require_memory(begun * _MIND_BYTES, f"adaptive, in {begun:,} more matches at once,")
        minds = [
            Mind(self._task, self._library) if new else self[key]
            for key, new in zip(keys, is_new, strict=True)
        ]
        self._calls += 1
        for key, mind in zip(keys, minds, strict=True):
            self._kept[key] = mind, self._calls
            self._kept.move_to_end(key)
        while len(self._kept) > ALWAYS_KEPT:
            oldest, (_, last_call) = next(iter(self._kept.items()))
            if last_call > self._calls - IDLE_CALLS:
                break
            del self._kept[oldest]
        return minds

    def of_games(self, matches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The keys of these matches, and their minds as rows of bytes."""
        wanted = set(matches.tolist())
        keys = [key for key in self._kept if key[0] in wanted]
        rows = []
        for mind in map(self.__getitem__, keys):
            text = json.dumps([mind.last_view, mind.said, mind.tile.heard]).encode()
            parts = [array.tobytes() for array in _arrays(mind)]
            rows.append(np.frombuffer(b"".join([*parts, text.ljust(_TEXT_BYTES)]), np.uint8))
        return np.array(keys, np.int64).reshape(-1, 2), np.array(rows, np.uint8)

    def restore(self, keys: np.ndarray, rows: np.ndarray) -> None:
        minds = self.for_call([(match, seat) for match, seat in keys.tolist()], [True] * len(keys))
        for mind, row in zip(minds, rows, strict=True):
            start = 0
            for array in _arrays(mind):
                array[:] = row[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
                start += array.nbytes
            (now, *view), mind.said, heard = _tuples(json.loads(row[start:].tobytes()))
            mind.last_view = View(Situation(*now), *view)
            mind.tile.heard = [Heard(Situation(*then), *rest) for then, *rest in heard]


def _arrays(mind: Mind) -> list[np.ndarray]:
    return [mind.code.team_prior, mind.code.alone, mind.tile.leaders, mind.tile.joint]


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
