"""The state of a game in JAX: Pgx's fields and methods, and how the game ended."""

import base64
import dataclasses
import io
import json
import math
import weakref
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ..core.game import ALL_SEEING
from ..core.task import make_task
from ..engine.seals import Seals
from ..guards.checks import Refusal
from ..guards.files import write_file

MAX_DRAWN = 256  # games in one picture
RESULTS = ("_score", "_is_success", "_illegal_action")

_LIVE: "weakref.WeakValueDictionary[int, State]" = weakref.WeakValueDictionary()


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """One game. Under `vmap`, every array gains the same leading axes."""

    observation: jax.Array  # of the seat that acts next
    legal_action_mask: jax.Array
    current_player: jax.Array
    rewards: jax.Array  # the team's reward for the last step, once for each seat
    terminated: jax.Array
    truncated: jax.Array  # only a wrapper sets it
    # Pgx allows no other public fields.
    _step_count: jax.Array
    _score: jax.Array
    _is_success: jax.Array
    _illegal_action: jax.Array
    _row: jax.Array  # the whole game, hidden cards included, as a row of `functional`'s states
    _env_id: str = dataclasses.field(metadata={"static": True})
    _options: str = dataclasses.field(metadata={"static": True})  # the rule options, as JSON

    score = property(attrgetter("_score"))
    is_success = property(attrgetter("_is_success"))
    illegal_action = property(attrgetter("_illegal_action"))
    row = property(attrgetter("_row"))
    env_id = property(attrgetter("_env_id"))

    def __post_init__(self) -> None:
        _LIVE[id(self)] = self

    def replace(self, **fields: Any) -> "State":
        """A copy with other values for some `fields`.

        Pgx's `auto_reset` gives a new game the `terminated` and `rewards` of the one that ended.
        That game's score and outcome come along, or every game would seem lost without a point.
        """
        given = {f"_{name}" if f"_{name}" in vars(self) else name: v for name, v in fields.items()}
        if "terminated" in given and "rewards" in given:
            given = _results_beside(given["terminated"], given["rewards"]) | given
        return dataclasses.replace(self, **given)

    def to_svg(self, *, color_theme: str | None = None, scale: float | None = None) -> str:
        """A picture of the game with nothing hidden, or of a batch in a grid.

        Args:
            color_theme: It is taken as in Pgx, but the pictures have one theme.
            scale: A factor for the size.
        """
        from PIL import Image

        task = make_task(self.env_id, json.loads(self._options))
        rows = np.asarray(self.row).reshape(-1, self.row.shape[-1])
        if not 1 <= len(rows) <= MAX_DRAWN:
            raise Refusal(f"a picture holds 1 to {MAX_DRAWN} games, not {len(rows):,}")
        games, columns = Seals(task).open(rows), math.ceil(math.sqrt(len(rows)))
        pictures = [task.game.render_picture(one, task.game_options, ALL_SEEING) for one in games]
        pictures += [np.full_like(pictures[0], 255)] * (-len(pictures) % columns)
        lines = [np.hstack(pictures[at : at + columns]) for at in range(0, len(rows), columns)]
        grid, png = Image.fromarray(np.vstack(lines)), io.BytesIO()
        grid.save(png, "PNG")
        size = 'width="{:g}" height="{:g}"'.format(*(side * (scale or 1) for side in grid.size))
        source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        image = f'<image {size} href="{source}"/>'
        return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{image}</svg>'

    def save_svg(self, filename: str | Path, **style: Any) -> None:
        """Write `to_svg(**style)` to `filename`."""
        write_file(filename, self.to_svg(**style))

    def _repr_html_(self) -> str | None:
        return self.to_svg() if self.terminated.size <= MAX_DRAWN else None


def _results_beside(terminated: Any, rewards: Any) -> dict[str, Any]:
    """The results of the state that holds these very arrays, if one does."""
    for reference in _LIVE.valuerefs():
        state = reference()
        if state is not None and state.terminated is terminated and state.rewards is rewards:
            return {name: getattr(state, name) for name in RESULTS}
    return {}


def _arrays_of(state: State) -> dict[str, Any]:
    return {name: value for name, value in vars(state).items() if not isinstance(value, str)}


with suppress(ImportError):  # as for Pgx's states, Flax's checkpoints work if it is installed
    from flax.serialization import register_serialization_state

    register_serialization_state(State, _arrays_of, lambda state, arrays: state.replace(**arrays))
