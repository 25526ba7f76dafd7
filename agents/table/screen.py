"""A table as one seat's browser gets it. The page holds no rules, so this has all that it shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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


@dataclass
class Screen:
    """What one seat sees of a table.

    Args:
        names: What this seat calls each seat.
        stage: An experiment's stage, so that the positions of two matches have different names.
        pictures: If not, words are numbers, with no guided tile, marked places or recaps.
        notebook: Whether to show what has followed each word in this match.
    """

    table: CardTable
    seat: int
    names: Sequence[str]
    stage: int = 0
    pictures: bool = True
    notebook: bool = True

    def __post_init__(self) -> None:
        self.task, self.room = self.table.env.task, drawn(self.table.env.game)
        self._game = f"{self.stage}.{self.table.round}"
        self._notes: Any = part_of(self.task.game, "notebook") if self.pictures else None
        self.has_words = bool(self._notes and self.task.rule_options["words"])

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
                "has_guide": self.has_words,
                "notebook": self._earlier_notes() if first == 0 else None,
            }
        )

    def guided(self, word: int | None) -> list[dict[str, Any]]:
        """A screen for each step of the guided tile, in which the person says the action `word`."""
        assert self.room is not None
        game = self.room.guided_tile(self.task.game_options, word)
        table = CardTable([None, None], 0, replace(game, actions=[]))
        screen, known, screens = Screen(table, 0, ["You", "Robot"], notebook=self.notebook), "", []
        for action in [*game.actions, None]:
            if action is None or table.actor == 0:
                screens.append(screen.data(known) | {"people": [0], "wanted": action})
                known = screen.at
            if action is not None:
                table.play(action)
        return screens

    def _earlier_notes(self) -> list[dict[str, Any]] | None:
        """Of the rounds before this one, whose own are in its frames."""
        if not (self.notebook and self.has_words):
            return None
        steps = (step for game in self.table.finished[: self.table.round] for step in game.steps())
        notes = (self._notes.note(env.record, a, self.seat) for env, a in steps if a is not None)
        return list(filter(None, notes))

    def _hindsight(self, step: int) -> dict[str, Any]:
        """A note of the step before, and a recap if it completed a tile or ended the game."""
        if not (self._notes and step):
            return {}
        *states, now = (position.state for position in self.table.positions[: step + 1])
        actions, recap = self.table.game.actions[:step], None
        if now.score > states[-1].score or now.outcome != PLAYING:
            first = [state.score for state in states].index(states[-1].score)
            meant = {n - first: a for n, a in self.table.meant.items() if first <= n < step}
            options = self.task.game_options
            recap = self._notes.recap(states[first:], actions[first:], meant, options, self.seat)
        return {"note": self._notes.note(states[-1], actions[-1], self.seat), "recap": recap}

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
        seen = view.view(layout.dtype)[0], public, self.task.game_options
        return Sight(*seen, self.seat, self.names, can_choose, self.pictures)

    def _frame(self, step: int) -> dict[str, Any]:
        state = self.table.positions[step].state
        if self.room:
            scene = self.room.scene(self._sight(step))
        else:
            scene = {"text": self.task.game.render_text(state, self.task.game_options, self.seat)}
        actor = int(state.actor) if state.outcome == PLAYING else None
        news = [one._asdict() for one in (self._news(step - 1) if step else self._opening())]
        return self._hindsight(step) | {"scene": scene, "actor": actor, "news": news}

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
            name = self.table.env.action_name
            return [(action, [("Your move.", name(action))]) for action in legal]
        sight = self._sight(-1)
        return [(action, way) for action in legal for way in self.room.gestures(sight, action)]
