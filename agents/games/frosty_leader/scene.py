"""Follow the Leader in the browser: Frosty Parade's scene, with a leader and its words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.special import bdtrc

from coop_envs.games.frosty_leader.actions import SAY
from coop_envs.games.frosty_leader.options import Options
from coop_envs.replay import Replay

from ...sight import Gesture, Lesson, News, Sight
from ..frosty_parade import scene as frosty
from .adaptive.history import views_of
from .adaptive.meanings import descriptions_of
from .adaptive.steps import Situation

TITLE = "Follow the Leader"
PITCH = "The same parade, but only the leader sees the tile."
PUBLIC = frosty.PUBLIC
# A guess at a word is shown if this share of the person's steps fit it, and luck seldom does that.
_FITTING, _LUCK = 0.75, 0.01


def summary(options: Options) -> str:
    return f"{options.goal} tiles, {options.words or 'no'} words"


def lesson(options: Options) -> list[Lesson]:
    lead = "Only the leader, who wears the crown, sees the tile."
    if not options.fixed_leader:
        lead += " The lead passes on with each tile that you complete."
    talk = Lesson("silence", "No talking", "Watch what the leader plays to work out the tile.")
    if options.words:
        words = (
            f"Before a follower plays, the leader says one of {options.words} words. They have no "
            "set meaning: work out what your partner means, and how it understands you."
        )
        if options.word_noise:
            words += " A word may be misheard."
        talk = Lesson("word", "Find a common language", words)
    aim, *cards = frosty.lesson(options)
    return [aim, Lesson("leader", "One of you leads", lead), talk, *cards]


def scene(sight: Sight) -> dict[str, Any]:
    return frosty.scene(sight) | {"leader": _leader(sight), "word": _word(sight)}


def gestures(sight: Sight, action: int) -> Iterator[Gesture]:
    if action < SAY:
        yield from frosty.gestures(sight, action)
        return
    follower = sight.names[sight.seat_at(int(sight.view.actor.argmax()) + 1)]
    step = "answers" if sight.view.invited.any() else "plays"
    yield [(f"Say a word before {follower} {step}.", f"Word {action - SAY + 1}")]


def news(before: Sight, actor: int, action: int, after: Sight) -> Iterator[News]:
    if action >= SAY:  # a seat knows the word that it heard, which need not be the action's
        yield News(actor, f"{after.names[actor]} said word {_word(after)}.")
        return
    yield from frosty.news(before, actor, action, after)
    if _leader(after) != _leader(before) and after.view.tiles_to_go and after.view.cards_left:
        yield News(None, f"{after.names[_leader(after)]} took the lead.")


def dictionary(
    name: str, words: list[dict[str, Any]], games: Sequence[Replay], seat: int
) -> dict[str, Any]:
    """An agent's `meanings`, as far as the steps of the person in `seat` bear them out."""
    heard = defaultdict(list)
    for env, action in (step for game in games for step in game.steps()):
        if action is not None and env.record.actor == seat:
            [view] = views_of(env.task, env.observe(seat)[None])
            if not view.leads:
                mode = "answer" if view.situation.is_answer else "turn"
                heard[view.word + 1, mode].append((view.situation, action))
    rows = [
        [number, *(_checked(word[m]["means"], heard[number, m]) for m in ("turn", "answer"))]
        for number, word in enumerate(words, 1)
    ]
    return {
        "title": f"What {name} took your words to mean",
        "note": "A guess is shown only if what you did on hearing the word bears it out.",
        "header": ["Word", "On a turn", "When invited"],
        "rows": rows,
    }


def _checked(means: str, steps: list[tuple[Situation, int]]) -> dict[str, Any]:
    fits, chances = [], []
    for now, action in steps:
        chance = np.mean([means in descriptions_of(now, step) for step in now.steps])
        if 0 < chance < 1:  # the person had the choice
            fits.append(means in descriptions_of(now, action))
            chances.append(chance)
    kept, tried = sum(fits), len(fits)
    if tried and kept >= _FITTING * tried and bdtrc(kept - 1, tried, np.mean(chances)) < _LUCK:
        return {
            "means": means,
            "evidence": f"you did so {kept} of the {tried} times that you could",
        }
    return {"means": None, "evidence": "not clear yet" if steps else "never said to you"}


def _leader(sight: Sight) -> int:
    return sight.seat_at(int(sight.view.leader.argmax()))


def _word(sight: Sight) -> int | None:
    return int(sight.view.word.argmax()) + 1 if sight.view.word.any() else None
