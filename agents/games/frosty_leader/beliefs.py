"""What `adaptive` believes that each word means, at each step of a saved match."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import ImageColor

from coop_envs.games.canvas import CREAM, FAINT, GOLD, GREEN, MARGIN, MUTED, WHITE, WIDTH, Canvas
from coop_envs.games.frosty_leader.actions import SAY
from coop_envs.guards.checks import Refusal, whole
from coop_envs.replay import Replay

from ...policies.agent import checked_observations
from .adaptive import Adaptive
from .adaptive.history import views_of
from .adaptive.meanings import described
from .adaptive.mind import Mind

_TOP, _ROW, _CELL = 50, 30, 16
_PLACES_AT, _TURN_AT, _ANSWER_AT, _COLUMN = 84, 196, 452, 244
_NEWS = 0.15  # how much likelier than at first the first guess must be, to be worth showing


class Moment(NamedTuple):
    title: str
    words: list[dict[str, Any]]  # as `Adaptive.meanings` gives them
    said: int  # the word that the follower is to act on, from 1; or 0
    used: frozenset[tuple[int, str]]  # each word so far, with "turn" or "answer"


class Beliefs:
    """The agent is shown the steps of one seat, whoever played them, and learns as it would."""

    def __init__(self, agent: Adaptive, games: Sequence[Replay], seat: int) -> None:
        if not agent.has_words:
            raise Refusal("this game is played without words, so there is nothing to believe")
        seat, mind = whole("beliefs", seat, 0, 1), Mind(agent.task, agent.library)
        self.moments = []
        used: frozenset[tuple[int, str]] = frozenset()
        for number, game in enumerate(games, 1):
            title = f"Game {number}: what seat {seat} believes that each word means"
            mind.new_game(seat)
            if agent.task.options["shuffle_words"]:
                used = frozenset()
            words, has_spoken = described(agent.library, mind.code), False
            for env, action in game.steps():
                observations = checked_observations(agent.task, env.observe(seat)[None])
                (view,) = views_of(agent.task, observations)
                if action is None or env.record.actor == seat:
                    mind.see(view)
                    words = described(agent.library, mind.code)
                    if action is not None and action >= SAY:
                        mind.said = action - SAY
                if has_spoken:
                    used |= {(view.word + 1, "answer" if view.situation.is_answer else "turn")}
                has_spoken = action is not None and action >= SAY
                self.moments.append(Moment(title, words, view.word + 1, used))

    def below_texts(self, texts: Iterable[str]) -> Iterator[str]:
        for text, moment in zip(texts, self.moments, strict=True):
            lines = [_line(word, moment) for word in moment.words]
            yield "\n".join([text, "", moment.title, *lines])

    def below(self, pictures: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        for picture, moment in zip(pictures, self.moments, strict=True):
            yield np.vstack([picture, _panel(moment, self.moments[0].words[0])])


def _line(word: dict[str, Any], moment: Moment) -> str:
    turn, answer = (
        f"{word[mode]['chance']:4.0%} {word[mode]['means']}"
        if (word["word"], mode) in moment.used
        else "not said yet"
        for mode in ("turn", "answer")
    )
    return f"  word {word['word']}: {turn:<48}{answer}"


def _panel(moment: Moment, unknown: dict[str, Any]) -> np.ndarray:
    """`unknown` is what it believes of any word before the match."""
    canvas = Canvas(_TOP + _ROW * len(moment.words) + 10)
    canvas.text(MARGIN, 10, moment.title, 16, align="l", bold=True)
    for x, heading in ((_PLACES_AT, "places it shifts"), (_TURN_AT, "in a turn")):
        canvas.text(x, _TOP - 12, heading, 12, MUTED, "l")
    canvas.text(_ANSWER_AT, _TOP - 12, "in an answer", 12, MUTED, "l")
    for row, word in enumerate(moment.words):
        top = _TOP + _ROW * row
        fill, edge = (CREAM, GOLD) if word["word"] == moment.said else (WHITE, FAINT)
        canvas.box(MARGIN, top, WIDTH - 2 * MARGIN, _ROW - 3, fill, edge, radius=6)
        canvas.text(MARGIN + 8, top + 13, f"word {word['word']}", 14, align="l", bold=True)
        for place, chance in enumerate(word["turn"]["places"]):
            left = _PLACES_AT + place * _CELL
            canvas.box(left, top + 6, _CELL - 2, _CELL - 2, _shade(chance), FAINT, radius=3, pen=1)
        for left, mode in ((_TURN_AT, "turn"), (_ANSWER_AT, "answer")):
            is_used = (word["word"], mode) in moment.used
            _meaning(canvas, left, top, word[mode] if is_used else unknown[mode], unknown[mode])
    return canvas.pixels()


def _meaning(
    canvas: Canvas, left: int, top: int, meaning: dict[str, Any], unknown: dict[str, Any]
) -> None:
    if meaning["means"] == unknown["means"] and meaning["chance"] < unknown["chance"] + _NEWS:
        canvas.text(left, top + 13, "?", 14, MUTED, "l")
        return
    is_sure = meaning["chance"] >= 2 / 3
    canvas.text(left, top + 11, meaning["means"], 12, GREEN if is_sure else MUTED, "l", is_sure)
    canvas.box(left, top + 20, _COLUMN, 3, FAINT, radius=1)
    length = _COLUMN * round(meaning["chance"], 2)
    canvas.box(left, top + 20, length, 3, GREEN if is_sure else GOLD, radius=1)


def _shade(chance: float) -> str:
    """From white to green, in few steps, so that an animation's palette holds them all."""
    share = round(8 * chance**2) / 8
    return "#" + bytes(round(255 + share * (full - 255)) for full in ImageColor.getrgb(GREEN)).hex()
