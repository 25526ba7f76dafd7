"""Follow the Leader in the browser: Frosty Parade's scene, with a leader and its words."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

from coop_envs.games.frosty_leader.actions import SAY
from coop_envs.games.frosty_leader.options import Options
from coop_envs.games.frosty_parade.actions import answer_action, invite_action, move_action
from coop_envs.replay import Replay

from ...sight import Gesture, Lesson, News, Sight
from ..frosty_parade import scene as frosty
from .adaptive.history import views_of
from .adaptive.meanings import descriptions_of
from .adaptive.steps import Situation

TITLE = "Follow the Leader"
PITCH = "Invent a language together. Only the leader sees the tile, and can speak only in pictures."
PUBLIC = frosty.PUBLIC
# A guess at a word is shown if this share of the person's steps fit it, and luck seldom does that.
_FITTING, _LUCK = 0.75, 0.01
# Kids have numbers, so words and places have none.
WORDS = ("Moon", "Fish", "Bell", "Leaf", "Key", "Boat", "Apple", "Sock")
PLACES = "ABCDEF"
# From the agents' descriptions of a step to what a person sees on the board.
_BOARD_TERMS: dict[str, Any] = {
    r"places? \d(?:(?:,| or| and) \d)*": lambda found: re.sub(
        r"\d", lambda digit: PLACES[int(digit[0]) - 1], found[0]
    ),
    r"^shift": "move or invite with",
    r"the kid (\d) behind the invited.*": r"whoever is \1 behind the invited one, round the end",
    r"its (\w+) kind of card, .*": r"its \1 different card, in the parade's order with wilds last",
    r"the (front|back) kid of your hand": r"your card whose kid is nearest the \1",
    r"the middle kid of your hand": "your card whose kid stands between your other two",
}


class Level(NamedTuple):
    name: str
    clue: str
    specs: list[str]  # one is drawn, and given a secret `code`


def _families(*names: str) -> list[str]:
    return [f"generated@family={name}" for name in names]


LEVELS = (
    Level("Easy", "a word names a kid", _families("kid")),
    Level("Medium", "a word names places", _families("place", "thirds")),
    Level("Hard", "a word could name anything", _families("distance", "card", "menu", "order")),
    Level("Fiendish", "two codes, by the situation", ["generated@track=contextual"]),
)


def summary(options: Options) -> str:
    return f"{options.goal} tiles, {options.words or 'no'} words"


def partner_labels(options: Options) -> dict[str, str]:
    if not options.words:
        return {}
    return {
        "adaptive": "learns words for places",
        "scripted": "keeps to its own code",
        "pretrained": "a network's own code",
        "planner": "plans, in Scripted's code",
    }


def guided_tile(options: Options, word: int | None) -> Replay:
    """Seat 0 leads one tile and follows one, and `word` comes to mean kid 3. See `guide.js`."""
    say = word if word is not None and 0 <= word - SAY < options.words else SAY
    position = {
        "parade": [1, 2, 3, 4, 5, 6],
        "tiles": [[1, 2, 4, 6, 5, 3], [2, 1, 4, 6, 3, 5]],
        "hands": [[1, 3, 6], [1, 3, 3]],
        "decks": [[4, 2, 6, 5, 1, 2], [4, 6, 1, 5, 2, 4]],
        "turn": 1,
    }
    leading = [say, move_action(2, 1, 0), invite_action(5, 1, 0), say, answer_action(3, 0)]
    following = [move_action(0, 1, 0), say, move_action(5, 0, 0)]
    rules = {"goal": 2, "words": options.words}
    return Replay("FrostyParadeLeader-v0", rules, [*leading, *following], position=position)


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
    heard = _name(sight, int(sight.view.word.argmax())) if sight.view.word.any() else None
    own = {"words": WORDS[: sight.options.words], "places": PLACES} if sight.pictures else {}
    return frosty.scene(sight) | {"leader": _leader(sight), "word": heard} | own


def gestures(sight: Sight, action: int) -> Iterator[Gesture]:
    if action < SAY:
        yield from frosty.gestures(sight, action)
        return
    follower = sight.names[sight.seat_at(int(sight.view.actor.argmax()) + 1)]
    step = "answers" if sight.view.invited.any() else "plays"
    yield [(f"Say a word before {follower} {step}.", _name(sight, action - SAY))]


def news(before: Sight, actor: int, action: int, after: Sight) -> Iterator[News]:
    if action >= SAY:  # a seat knows the word that it heard, which need not be the action's
        word = _name(after, int(after.view.word.argmax()))
        yield News(actor, f"{after.names[actor]} said {word if after.pictures else word.lower()}.")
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
                heard[view.word, mode].append((view.situation, action))
    rows = [
        [WORDS[n], *(_checked(word[m]["means"], heard[n, m]) for m in ("turn", "answer"))]
        for n, word in enumerate(words)
    ]
    return {
        "title": f"What {name} took your words to mean",
        "note": "A guess is shown only if what you did on hearing the word bears it out.",
        "parts": [{"rows": rows}],
    }


def revealed(code: dict[str, Any]) -> dict[str, Any]:
    """The `meanings` of a generated partner, in the form of a `dictionary`."""
    parts = []
    for variant in code["variants"]:
        rows = [
            [name, *({"means": in_board_terms(word[mode])} for mode in ("turn", "answer"))]
            for name, word in zip(WORDS, variant["words"], strict=False)
        ]
        when = re.sub(r"\bit\b", "the follower", variant["when"]).capitalize()
        parts.append({"when": when if len(code["variants"]) > 1 else None, "rows": rows})
    note = "It does this on a word, and asks it of you. Where several steps fit, or none does, "
    note += code["habits"].lower()
    if "shift" in str(code):
        note += " A kid also moves when a neighbour's card is played."
    return {"title": "Robot's code", "note": note, "parts": parts}


def in_board_terms(meaning: str) -> str:
    for pattern, plain in _BOARD_TERMS.items():
        meaning = re.sub(pattern, plain, meaning)
    return meaning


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
            "means": in_board_terms(means),
            "evidence": f"you did so {kept} of the {tried} times that you could",
        }
    return {"means": None, "evidence": "not clear yet" if steps else "never said to you"}


def _leader(sight: Sight) -> int:
    return sight.seat_at(int(sight.view.leader.argmax()))


def _name(sight: Sight, word: int) -> str:
    return WORDS[word] if sight.pictures else f"Word {word + 1}"
