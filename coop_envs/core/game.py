"""What a game must provide. This contract is internal: it may change between releases."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from ..guards.checks import Refusal, whole
from .chance import chance_record
from .records import Field, Layout, Record, record

PLAYING, WIN, LOSS = 0, 1, 2
NOBODY = -1
ALL_SEEING = -2  # in place of a viewer's seat: show all that is hidden but the piles' order
MAX_ACTIONS = 128  # a mask fits two words
# Of every pickle that holds a game, as envs and built-in policies do. Raise it in a release that
# moves or changes a pickled class, and add the steps to `coop_agents/store/migrations/objects.py`.
PICKLE_FORMAT = 3

# Keys in the metadata of an option's field. Such an option is off by default.
ACTS_ON = "acts_on"  # it needs two or more of something; the value names the option that counts it
RELABELS = "relabels"  # it only renames those things
CONTROL = "control"  # it is for control experiments, and is recorded only when it is on


def state_record(actions: int, *fields: Field, chance_events: int = 16) -> np.dtype:
    """A game's state: its own `fields`, and those that the engine reads.

    A field that serves as an index is quicker unsigned: Numba tests a signed one for wrapping.
    `chance_events` is the most that the solver meets in a deal or a step. Smaller is quicker.
    """
    return record(
        ("outcome", np.int8),  # these three the rules must keep up to date
        ("actor", np.uint8),
        ("score", np.int8),
        ("illegal", np.bool_),  # these the engine does
        ("last_actor", np.int8),
        ("last_action", np.int16),
        ("legal", np.int8, whole("actions", actions, 1, MAX_ACTIONS)),
        *fields,
        ("deals", record(("rng", np.uint64))),  # seeds each new game, whatever was played before
        ("chance", chance_record(chance_events)),
    )


class GameOptions(Protocol):
    """A frozen dataclass that checks its fields, all of which have defaults."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def players(self) -> int: ...

    def packed(self) -> Mapping[str, Any]:
        """The numbers and fixed-size arrays that the rules read as `options.name`."""

    def lowest_shaped_return(self) -> float: ...

    def unsolvable(self) -> str | None:
        """Why an observation is too little to solve the game from, if it is."""


class EarlierState(NamedTuple):
    """A format that a game's state has left behind. Fields that kept name and type are copied."""

    dtype: np.dtype
    fill: Callable[[Record, Record, Any], None]  # today's other fields, from the old and `Options`
    # Options that this format took beside the given ones, and that did nothing.
    idle_options: Callable[[Any], list[dict[str, Any]]] = lambda options: []


@dataclass(frozen=True, eq=False)
class Game:
    name: str
    module: str  # defines GAME, Env and VectorEnv
    options: Callable[..., GameOptions]
    state: np.dtype  # from `state_record`
    action_kinds: Mapping[str, range]
    layout: Layout
    observation_size: Callable[[Any], int]  # how much of the layout; the defaults use the least

    # Compiled with `@rule`. They take the state record, then the packed options.
    deal: Callable[[Record, Record], None]  # into a zeroed state
    is_legal: Callable[[Record, Record, int], bool]  # in a game that is not over
    apply: Callable[[Record, Record, int], None]  # a legal action
    progress: Callable[[Record, Record], int]  # the shaped reward is its rise...
    progress_reward: float  # ...times this
    observe: Callable[[Record, Record, int, bool, Record], None]  # seat, reveal?, zeroed view
    recall: Callable[[Record, Record, Record], bool]  # a view into a zeroed state, if one fits it
    resample: Callable[[Record, Record], None]  # deals afresh what the actor cannot see

    # Plain Python. They take the state record, then the `Options`.
    action_name: Callable[[Record, Any, int], str]
    write_position: Callable[[Record, Any], dict[str, Any]]
    read_position: Callable[[Record, Any, dict[str, Any]], None]  # into a zeroed state
    position_keys: tuple[tuple[str, ...], tuple[str, ...]]  # required, optional
    render_text: Callable[[Record, Any, int], str]  # what this seat, or ALL_SEEING, sees
    render_picture: Callable[[Record, Any, int], np.ndarray]

    # Optional `@rule`, where seats see different things: deals afresh only what no seat has seen.
    reshuffle: Callable[[Record, Record], None] | None = None

    # Optional: the rules in words under some `Options`. Language models' prompts need them.
    explain_rules: Callable[[Any], str] | None = None
    # Optional: a step's line in their history, from the recalled states before and after it, or
    # `None` if steps were missed. It renames things in the later state as the earlier names them.
    retell: Callable[[Record, Any, int, Record], str | None] | None = None

    # Optional, where a seat perceives another action than was chosen: a `@rule` for the last one,
    # and plain Python for one that is about to be taken.
    last_action_seen: Callable[[Record, int], int] | None = None  # seat
    action_as_seen: Callable[[Record, Any, int, int], int] | None = None  # action, seat

    # Optional `@rule`s that only make the game faster.
    mark_legal: Callable[[Record, Record], None] | None = None  # `is_legal` for all of `legal`
    is_usual: Callable[[Record], bool] | None = None  # whether options have their usual values
    make_usual: Callable[[Record], None] | None = None  # gives them those, as constants

    earlier_states: tuple[EarlierState, ...] = ()  # formats 1, 2 and so on

    @property
    def state_format(self) -> int:
        return len(self.earlier_states) + 1

    def state_in_format(self, number: int) -> np.dtype:
        return self.state if number == self.state_format else self.earlier_states[number - 1].dtype

    @property
    def actions(self) -> int:
        return int(self.state["legal"].shape[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.module, PICKLE_FORMAT)


def import_game(module: str) -> Game:
    return import_module(module).GAME


def load_game(module: str, pickle_format: int = 0) -> Game:
    """Only pickles call this, so it never moves. Those before format 3 give no format."""
    if pickle_format < PICKLE_FORMAT:
        raise Refusal(
            "this pickle is of an earlier release; convert it with `coop upgrade OLD NEW`"
        )
    if pickle_format > PICKLE_FORMAT:
        raise Refusal(f"this pickle has format {pickle_format}, which is newer than this release")
    return import_game(module)
