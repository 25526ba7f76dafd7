"""Converting the pickles of earlier releases. `objects.py` says what became of each class."""

import io
import pickle
import pickletools
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import cloudpickle

from coop_envs.core.game import PICKLE_FORMAT, load_game
from coop_envs.core.task import Task, stored_options
from coop_envs.guards.checks import Refusal

from .objects import HOMES, RENAMED, STEPS, mend_among


class Absent(ImportError):
    """The pickle names a user's class or function that this process cannot import."""


def upgraded(data: bytes, note: Callable[[str], None], one_pickler: bool | None = None) -> bytes:
    """The pickles that follow one another in `data`, as this release writes them.

    Those of `one_pickler` share their references, and are read and written together.
    """
    parts = list(_each_pickle(data))
    if one_pickler is None and b"coop_" in data and _may_share_references(parts):
        raise Refusal(
            f"it holds {len(parts)} pickles, which may refer to each other. Add --one-pickler if "
            "one Pickler wrote them all, or --no-one-pickler if each had a pickle.dump of its own. "
            "If neither is so, split the file first"
        )
    if not one_pickler:
        return b"".join(_upgraded_alone(part, note) for part in parts)
    reader, writer = Unpickler(io.BytesIO(data)), cloudpickle.Pickler(copy := io.BytesIO())
    for _ in parts:
        writer.dump(reader.load())
    return copy.getvalue()


def _upgraded_alone(data: bytes, note: Callable[[str], None]) -> bytes:
    is_upgraded = __name__.encode() in data[:100]  # a `_WhenLoaded` begins by naming `loads`
    if is_upgraded or b"coop_" not in data:
        return data
    try:
        return bytes(cloudpickle.dumps(loads(data)))
    except Absent as name:
        note(f"{name} cannot be imported here, so the copy is converted as it is loaded")
        return pickle.dumps(_WhenLoaded(data))


def loads(data: bytes) -> Any:
    """Upgraded copies may name this function, so it never moves."""
    return Unpickler(io.BytesIO(data)).load()


class _WhenLoaded:
    """For a pickle that only the user's own script can load, as one with a policy in `__main__`."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    def __reduce__(self) -> tuple[Any, ...]:
        return loads, (self.data,)


def _each_pickle(data: bytes) -> Iterator[bytes]:
    stream = io.BytesIO(data)
    while (start := stream.tell()) < len(data):
        try:
            for _ in pickletools.genops(stream):
                pass
        except ValueError:
            raise Refusal("it is not a pickle, or is cut short. Unpack a compressed one") from None
        yield data[start : stream.tell()]


def _may_share_references(parts: list[bytes]) -> bool:
    """Whether one `Pickler` could have written neighbours, and that would change what they hold."""
    memo: dict[Any, Any] = {}
    named: set[tuple[Any, Any]] = set()
    for index, part in enumerate(parts if len(parts) > 1 else ()):
        if not _can_follow(part, memo, named):
            _can_follow(part, memo := {}, named := set())  # another `Pickler` begins here
        elif index > 0:
            names = (op.name for op, _, _ in pickletools.genops(part))
            if b"coop_" in part or any(name.endswith("GET") for name in names):
                return True
    return False


def _can_follow(part: bytes, memo: dict[Any, Any], named: set[tuple[Any, Any]]) -> bool:
    """A `Pickler` numbers each reference once, and spells out each class or function once."""
    last: tuple[Any, Any] = None, None  # the values of the last two operations
    for op, value, _ in pickletools.genops(part):
        if op.name == "MEMOIZE" or op.name.endswith("PUT"):
            if value in memo:
                return False
            memo[len(memo) if value is None else value] = last[1]
        elif op.name != "FRAME":
            if op.name == "STACK_GLOBAL":
                if not all(isinstance(name, str) for name in last) or last in named:
                    return False
                named.add(last)
            last = last[1], memo.get(value) if op.name.endswith("GET") else value
    return True


# Only the unpickler that is written in Python lets a subclass see an object's attributes.
class Unpickler(pickle._Unpickler):
    stack: list[Any]
    memo: dict[int, Any]  # all that has been loaded
    format = 1  # until its first task says more, which is made before all that holds one

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.dispatch = self.dispatch | {  # type: ignore[misc, assignment]
            pickle.REDUCE[0]: Unpickler._reduce,
            pickle.BUILD[0]: Unpickler._build,
            pickle.BINBYTES[0]: Unpickler._bytes,
        }

    def load(self) -> Any:
        loaded = super().load()
        if self.format < PICKLE_FORMAT:
            mend_among(list(self.memo.values()))
        return loaded

    def find_class(self, module: str, name: str) -> Any:
        package = module.partition(".")[0]
        if package not in ("coop_envs", "coop_agents"):
            try:
                return super().find_class(module, name)
            except (ImportError, AttributeError) as error:
                raise Absent(f"{module}.{name}") from error
        own = f"{module}:{name}"
        for place in (RENAMED.get(own, own), own, f"{HOMES.get(name, package)}:{name}"):
            with suppress(ImportError, AttributeError):
                return pkgutil.resolve_name(place)
        raise Refusal(f"it holds {module}.{name}, which is not in this release")

    def _reduce(self) -> None:
        function, arguments = self.stack[-2:]
        if function is load_game:
            self.format = max([self.format, *arguments[1:]])
            self.stack[-1] = arguments[0], max(self.format, PICKLE_FORMAT)
        elif function is Task:
            game, options, *env_id = arguments
            if env_id:  # formats 1 and 2 bear no number, but only the second stored an id
                self.format = max(self.format, 2)
            self.stack[-1] = game, stored_options(game, options), *env_id
        self.load_reduce()  # type: ignore[attr-defined]

    def _build(self) -> None:
        thing, state = self.stack[-2:]
        ours = [
            kind.__name__ for kind in type(thing).__mro__ if kind.__module__.startswith("coop_")
        ]
        for number in range(self.format, PICKLE_FORMAT):
            for name in ours:
                if name in STEPS[number]:
                    state = STEPS[number][name](thing, state)
        self.stack[-1] = state
        self.load_build()  # type: ignore[attr-defined]

    def _bytes(self) -> None:
        """Libraries keep pickles inside pickles, as Gymnasium's `CloudpickleWrapper` does."""
        self.load_binbytes()  # type: ignore[attr-defined]
        data = self.stack[-1]
        if data.startswith(pickle.PROTO) and data.endswith(pickle.STOP) and b"coop_" in data:
            self.stack[-1] = upgraded(data, lambda note: None)
