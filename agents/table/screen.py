"""A table as one seat's browser gets it. The page holds no rules, so this has all that it shows."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from coop_envs.core.game import PLAYING, Game

from ..rooms import part_of, room_of
from ..sight import Gesture, Lesson, News, Sight
from .table import CardTable


def drawn(game: Game) -> ModuleType | None:
    """The game's `scene` module. Without one, it is played from its text and a list of moves."""
    return part_of(game, "scene")


def heading(game: Game) -> dict[str, Any]:
    if room := drawn(game):
        return {"title": room.TITLE, "pitch": room.PITCH, "room": room_of(game).name}
    return {"title": game.name, "pitch": "", "room": None}


def numbered(names: Sequence[str]) -> list[str]:
    """The seats' names, told apart where they are alike."""
    return [
        name if names.count(name) == 1 else f"{name} {names[: seat + 1].count(name)}"
        for seat, name in enumerate(names)
    ]


class Screen:
    """What one seat sees of a table.

    Args:
        names: What this seat calls each seat.
        stage: An experiment's stage, so that the positions of two matches have different names.
    """

    def __init__(self, table: CardTable, seat: int, names: Sequence[str], stage: int = 0) -> None:
        self.table, self.seat, self.names = table, seat, names
        self.task, self.room = table.env.task, drawn(table.env.game)
        self._game = f"{stage}.{table.round}"

    @property
    def at(self) -> str:
        """The position's name. A request must bring it, so a repeated one is known as stale."""
        return f"{self._game}.{len(self.table.game.actions)}"

    def data(self, known: str = "") -> dict[str, Any]:
        """The page's JSON. It has a frame for each position after `known`, which the page has."""
        positions = self.table.positions
        steps = range(len(positions))
        first = next((step + 1 for step in steps if known == f"{self._game}.{step}"), 0)
        own = [step for step in steps[:-1] if positions[step].state.actor == self.seat]
        return (
            heading(self.task.game)
            | {
                "screen": "table",
                "id": self.table.game.env_id,
                "at": self.at,
                "seat": self.seat,
                "names": self.names,
                "people": self.table.people,
                "lesson": [step._asdict() for step in self._lesson()],
                "first": first,
                "resume": own[-1] + 1 if own else 0,  # where a reloaded page begins to show them
                "frames": [self._frame(step) for step in steps[first:]],
                "choices": self._choices(),
            }
        )

    def _lesson(self) -> list[Lesson]:
        explain, options = self.task.game.explain_rules, self.task.game_options
        if self.room:
            return self.room.lesson(options)
        return [Lesson("", "The rules", explain(options))] if explain else []

    def _sight(self, step: int) -> Sight:
        assert self.room is not None
        state, observations = self.table.positions[step]
        layout, observation = self.task.game.layout, observations[self.seat]
        if observation.dtype != np.int8:
            observation = observation / layout.scale[: len(observation)]
        view = np.zeros(layout.size, np.int8)
        view[: len(observation)] = observation
        public = {name: state[name].tolist() for name in self.room.PUBLIC}
        can_choose = state.actor == self.seat and state.legal.sum() > 1
        options = self.task.game_options
        return Sight(view.view(layout.dtype)[0], public, options, self.seat, self.names, can_choose)

    def _frame(self, step: int) -> dict[str, Any]:
        state = self.table.positions[step].state
        if self.room:
            scene = self.room.scene(self._sight(step))
        else:
            scene = {"text": self.task.game.render_text(state, self.task.game_options, self.seat)}
        return {
            "scene": scene,
            "actor": int(state.actor) if state.outcome == PLAYING else None,
            "news": [
                news._asdict() for news in (self._news(step - 1) if step else self._opening())
            ],
        }

    def _opening(self) -> list[News]:
        tell = getattr(self.room, "opening", None)
        return list(tell(self._sight(0))) if tell and self.table.game.position is None else []

    def _news(self, step: int) -> list[News]:
        actor, action = int(self.table.positions[step].state.actor), self.table.game.actions[step]
        if self.room:
            return list(self.room.news(self._sight(step), actor, action, self._sight(step + 1)))
        return [News(actor, self.table.told(step, self.seat))]

    def _choices(self) -> dict[str, Any] | None:
        """The legal moves as a tree: each node has a prompt, and its options lead to actions."""
        root: dict[str, Any] = {}
        for action, (*way, (last_prompt, last_target)) in self._gestures():
            node = root
            for prompt, target in way:
                node["prompt"] = prompt
                node = node.setdefault("options", {}).setdefault(target, {})
            node["prompt"] = last_prompt
            node.setdefault("options", {})[last_target] = action
        return root or None

    def _gestures(self) -> list[tuple[int, Gesture]]:
        legal = self.table.legal(self.seat)
        if self.room is None:
            return [
                (action, [("Your move.", self.table.env.action_name(action))]) for action in legal
            ]
        sight = self._sight(-1)
        return [(action, way) for action in legal for way in self.room.gestures(sight, action)]
