"""Putting the belief about each word into plain words."""

import functools
from collections import defaultdict
from typing import Any

import numpy as np

from coop_envs.games.frosty_parade import actions
from coop_envs.games.frosty_parade.orders import MAX_KIDS
from coop_envs.games.frosty_parade.state import WILD

from .code import CodeBelief
from .library import Library
from .steps import ANSWER, DISCARD, HAND_SIZE, KIND, MOVE, NOBODY, PLACES, Situation
from .values import DRAWS

PROBES = 300  # random situations, over which a meaning is described


def described(library: Library, code: CodeBelief) -> list[dict[str, Any]]:
    """For each word, in a turn and in an answer: the description that says most about it."""
    words: list[dict[str, Any]] = [{"word": n + 1} for n in range(code.meanings().shape[1])]
    for is_answer, mode in enumerate(("turn", "answer")):
        names, rates, blind_rates = _rates(library, bool(is_answer))
        for word, meanings in zip(words, code.meanings()[is_answer], strict=True):
            chances = (rates * meanings).sum((1, 2))
            best = (chances**2 * np.log(chances / blind_rates)).argmax()
            word[mode] = {
                "means": names[best],
                "chance": float(chances[best]),
                "places": [float(chances[names.index(_shifts(place))]) for place in PLACES],
            }
    return words


@functools.lru_cache(4)
def _rates(library: Library, is_answer: bool) -> tuple[list[str], np.ndarray, np.ndarray]:
    """How often each meaning fits each description where it can, and how often random play does."""
    chance, rates, blind_rates = np.random.default_rng(0), defaultdict(list), defaultdict(list)
    for _ in range(PROBES):
        hands = np.sort(chance.choice(len(DRAWS), (2, HAND_SIZE), p=DRAWS)).tolist()
        invited = int(chance.integers(MAX_KIDS)) if is_answer else NOBODY
        now = Situation(tuple(hands[0]), tuple(hands[1]), invited)
        if len(now.steps) < 2:
            continue
        fitting = [descriptions_of(now, step) for step in now.steps]
        chances = library.followers.chances(now)
        for name in set().union(*fitting):
            fits = np.array([name in names for names in fitting])
            if not fits.all():
                rates[name].append(chances.mean_of(fits.astype(np.float32)))
                blind_rates[name].append(fits.mean())
    names = sorted(rates)
    by_meaning = np.array([np.mean(rates[name], 0) for name in names])
    return names, by_meaning, np.array([np.mean(blind_rates[name]) for name in names])


def descriptions_of(now: Situation, step: int) -> set[str]:
    """The descriptions that fit a step. Places count from 1, at the front."""
    kind, place = KIND[step], int(actions.POSITION[step])
    if kind == DISCARD:
        return {"discard"}
    verb = ("move", "invite with", "answer with")[kind]
    names = {_shifts(place), f"{verb} the kid at place {place + 1}"}
    own = sorted(set(now.hand) - {WILD, now.invited})
    if actions.USES_WILD[step]:
        names |= {"spend a wild", f"{verb} a wild as the kid at place {place + 1}"}
    else:
        which = "front" if place == own[0] else "back" if place == own[-1] else "middle"
        names.add(f"{verb} the {which} kid of your hand")
    if kind == MOVE:
        other = int(actions.NEIGHBOUR[step])
        front = min(place, other) + 1
        names |= {_shifts(other), "make a move", f"trade places {front} and {front + 1}"}
    elif kind == ANSWER:
        names.add(f"answer with the kid {(place - now.invited) % MAX_KIDS} behind the invited")
        if abs(place - now.invited) == max(abs(kid - now.invited) for kid in [*own, place]):
            names.add("answer with the farthest kid")
    else:
        names.add("invite")
    return names


def _shifts(place: int) -> str:
    return f"shift the kid at place {place + 1}"
