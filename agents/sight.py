"""What a game's `scene` module works from: all that one seat may see, and no more.

A room with a `scene.py` gets a drawn table in the browser, where `page/scene.js` draws it. It has:

- `TITLE`, `PITCH` and `summary(options)`, for choosing a game;
- `lesson(options)`, a list of `Lesson`s;
- `PUBLIC`, the fields of the state that lie open on the table and that a view leaves out;
- `scene(sight)`, the JSON data to draw;
- `gestures(sight, action)`, the ways to play a legal action;
- `news(before, actor, action, after)`, what a step did;
- optionally `opening(sight)`, the news of the deal;
- optionally `partner_labels(options)`, for the agents whose usual label is not true of it.

Follow the Leader's also has `guided_tile`, `LEVELS`, `dictionary` and `revealed`, and beside it is
`notebook.py`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from coop_envs.core.records import Record

# What to point at, in order, each after a prompt: `[(prompt, target), ...]`. A target that the
# scene does not draw is offered as a button with that text.
Gesture = list[tuple[str, str]]


class Sight(NamedTuple):
    view: Record  # the seat's observation, in whole numbers
    public: dict[str, Any]
    options: Any
    seat: int
    names: Sequence[str]  # what this seat calls each seat
    can_choose: bool  # whether it is to act, and has several legal actions
    pictures: bool  # false in an experiment that began when words were shown as numbers

    def seat_at(self, offset: int) -> int:
        return (self.seat + offset) % len(self.names)

    def offset_of(self, seat: int) -> int:
        return (seat - self.seat) % len(self.names)


class News(NamedTuple):
    seat: int | None  # who did it
    text: str
    touched: Sequence[str] = ()  # targets to point out


class Lesson(NamedTuple):
    picture: str  # a name that the room's `scene.js` knows
    title: str
    text: str
