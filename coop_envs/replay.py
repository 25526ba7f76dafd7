"""A game as a small JSON file that people can read and edit, and playing one back."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import gymnasium
import numpy as np

from .apis.env import CardGameEnv, name_as_seen
from .core.game import ALL_SEEING, PLAYING
from .core.task import make_task, stored_options
from .engine.actions import as_action, refusal
from .engine.positions import typed_options
from .guards.checks import (
    Refusal,
    at,
    known_format,
    tidy,
    typed_keys,
    typed_list,
    typed_mapping,
    typed_whole,
    whole,
)
from .guards.files import MAX_FILE_BYTES, read_json, write_file
from .registration import GAME_MODULES, known_id

FORMAT = 1
_FINAL_PAUSE = 4  # a GIF shows its last frame this many times as long


@dataclass
class Replay:
    """A game that can be played again.

    Args:
        env_id: The id for `gym.make`.
        options: The options for `gym.make`.
        actions: One for each step.
        seed: The seed for `reset`.
        position: The position for `reset`. A replay needs a seed, a position or both.
    """

    env_id: str
    options: dict[str, Any]
    actions: list[int]
    seed: int | None = None
    position: dict[str, Any] | None = None

    def start(self) -> CardGameEnv:
        """The game before its first action."""
        if self.seed is None and self.position is None:
            raise Refusal("a replay needs a seed or a position to start from")
        # Only a registered id gets this far: `gym.make` imports any module that an id names.
        options = stored_options(self.env_id, self.options)
        env = cast(CardGameEnv, gymnasium.make(known_id(self.env_id), **options).unwrapped)
        env.reset(seed=0)  # fixes the later shuffles of a position that has no random state
        env.reset(seed=self.seed, options={"state": self.position})
        return env

    def steps(self) -> Iterator[tuple[CardGameEnv, int | None]]:
        """One env at each position in turn, with the action taken there; at the last, None."""
        env = self.start()
        for index, given in enumerate(self.actions):
            with at(f"actions[{index}]"):
                action = self._checked(env, given)
            yield env, action
            env.step(action)
        yield env, None

    def _checked(self, env: CardGameEnv, given: Any) -> int:
        if env.record.outcome != PLAYING:
            raise Refusal("the game is already over")
        if isinstance(given, str):
            action = env.parse_action(given)
        else:
            action = as_action(given, env.game.actions)
        # In a file an illegal action is most likely a slip, so losing by one must be asked for.
        if not env.action_masks()[action] and self.options.get("on_illegal") != "lose":
            raise Refusal(refusal(env.task, env.record, action))
        return action

    def save(self, path: str | Path) -> None:
        """Write the file whole or not at all."""
        write_file(path, self.text())

    def text(self) -> str:
        """The file's text, with the actions in words."""
        data: dict[str, Any] = {"format": FORMAT, "id": known_id(self.env_id)}
        data["options"] = self.options
        if self.seed is not None:
            data["seed"] = self.seed
        if self.position is not None:
            data["position"] = self.position
        names = [env.action_name(action) for env, action in self.steps() if action is not None]
        return for_editing(data | {"actions": names}) + "\n"

    @classmethod
    def load(cls, path: str | Path) -> "Replay":
        """Read a file, and check it by playing it through."""
        data = read_json(path, MAX_FILE_BYTES)
        with at(path):
            return cls.from_data(data)

    @classmethod
    def from_data(cls, data: Any) -> "Replay":
        known_format(data, FORMAT)
        if isinstance(data, Mapping) and not {"id", "actions"} & typed_keys(data).keys():
            raise Refusal(
                "this is not a replay, as it has no 'id' and no 'actions'; "
                "a position opens with `coop play ID --state FILE`"
            )
        optional = ("format", "options", "seed", "position")
        entries = typed_mapping("replay", data, ("id", "actions"), optional)
        ids = {name.casefold(): name for name in GAME_MODULES}
        env_id = known_id(ids.get(str(tidy(entries["id"])), entries["id"]))
        options, seed = entries.get("options"), entries.get("seed")
        options = typed_options(make_task(env_id, {}), {} if options is None else options)
        with at("options"):
            options = stored_options(env_id, options)
            make_task(env_id, options)
        seed = None if seed is None else typed_whole("seed", seed, 0)
        typed = typed_list("actions", entries["actions"])
        replay = cls(env_id, options, typed, seed, entries.get("position"))
        replay.actions = [action for _, action in replay.steps() if action is not None]
        return replay

    def texts(self, seat: int | None = None, reveal: bool = False) -> Iterator[str]:
        """Each position as text, with the action taken there.

        Args:
            seat: Whose view to show; by default, that of the seat that acts.
            reveal: Whether to show all that is hidden, in place of any seat's view.
        """
        for step, (env, action) in enumerate(self.steps(), 1):
            text = view(env, "ansi", seat, reveal)
            if action is not None:
                name = name_as_seen(env, action, seat)
                text += f"\n\nStep {step}, seat {env.record.actor}: {name}"
            yield text

    def save_gif(
        self, path: str | Path, seat: int | None = None, seconds: float = 1.0, reveal: bool = False
    ) -> None:
        """Write an animation.

        Args:
            path: The file, which is replaced whole or not at all.
            seat: Whose view to show; by default, that of the seat that acts.
            seconds: How long to show each position, from 0.02 to 60.
            reveal: Whether to show all that is hidden, in place of any seat's view.
        """
        write_gif(path, self.pictures(seat, reveal), seconds)

    def pictures(self, seat: int | None = None, reveal: bool = False) -> Iterator[np.ndarray]:
        """Each position as a picture. The arguments are those of `texts`."""
        return (view(env, "rgb_array", seat, reveal) for env, _ in self.steps())


def write_gif(path: str | Path, pictures: Iterable[np.ndarray], seconds: float) -> None:
    """An animation of pictures that are all of one size."""
    from PIL import Image

    if not 0.02 <= seconds <= 60:
        raise Refusal(f"seconds must be from 0.02 to 60, not {seconds}")
    frames = [Image.fromarray(picture) for picture in pictures]
    # With one palette for all frames, each needs to store only the pixels that changed.
    sample = np.vstack([np.asarray(f) for f in frames[:: -(len(frames) // 4 + 1)]])
    palette = Image.fromarray(sample).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1)
    first, *rest = (f.quantize(palette=palette, dither=Image.Dither.NONE) for f in frames)
    times = [1000 * seconds] * len(rest) + [1000 * seconds * _FINAL_PAUSE]
    content = io.BytesIO()
    first.save(content, "GIF", save_all=True, append_images=rest, duration=times, loop=0)
    write_file(path, content.getvalue())


def view(env: CardGameEnv, mode: str, seat: int | None = None, reveal: bool = False) -> Any:
    """What `seat` sees; by default, the seat that acts."""
    if seat is None:
        return env.render_for(ALL_SEEING if reveal else int(env.record.actor), mode)
    if reveal:
        raise Refusal("give a seat or reveal, not both: reveal shows what every seat sees")
    return env.render_for(whole("seat", seat, 0, env.task.players - 1), mode)


def for_editing(data: Mapping[str, Any], indent: str = "") -> str:
    """A replay or a position as JSON with one key, or one action, on a line."""
    lines = []
    for key, value in data.items():
        if key == "position":
            text = for_editing(value, indent + "  ")
        elif key == "actions":
            text = json.dumps(value, indent=2).replace("\n", "\n  ")
        else:
            text = json.dumps(value, default=lambda numpy_value: numpy_value.tolist())
        lines.append(f"{indent}  {json.dumps(key)}: {text}")
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
