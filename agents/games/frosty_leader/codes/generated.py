"""`generated`: a partner whose code, habits and numbering of words are drawn from a seed.

That seed is the code's number. A test code's has its highest bit set, and no spec can name one.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from coop_envs.apis.policy import Context
from coop_envs.compiler.jit import rule
from coop_envs.core.records import Record, record
from coop_envs.core.rng import below, mix
from coop_envs.core.task import Task
from coop_envs.games.frosty_leader.observation import LAYOUT
from coop_envs.games.frosty_parade.observation import marked
from coop_envs.games.frosty_parade.orders import MAX_KIDS
from coop_envs.games.frosty_parade.state import DISCARDED, SWAPPED
from coop_envs.guards.checks import Refusal, at, one_of, typed_whole

from ....policies.agent import Pool, Pooled, Query, checked_observations
from ....policies.memories import Memories, checked_context, recalled
from .families import (
    CODE,
    CUES,
    FAMILIES,
    FURTHER,
    HELD_OUT,
    KID,
    MEANINGS,
    ORDER,
    PRACTICE,
    meaning_in_words,
)
from .steps import COMPILER, TRAITS
from .written import play, read_view

TRACKS = ("familiar", "novel", "contextual", "switching")
_TEST_BIT = np.uint64(2**63)
_CUE_COUNT = len(CUES) - 1
_LATEST_SWITCH = 3  # the round, from 0, in which the second code begins; the earliest is 1

# A follower's habits take one entry of each row. The last counts least; the rest, in any order.
_GROUPS = (
    ("invite", "invite", "invite", "invite"),
    ("own card", "own card", "wild", ""),
    ("unmoved", "held twice", "far", ""),
    ("front", "back", "ends", "middle"),
)
_GROUP_TRAITS = np.array([[[*TRAITS, ""].index(name) for name in row] for row in _GROUPS])

_RECIPE = record(
    ("number", np.uint64),  # of its code, if that is fixed
    ("is_fixed", np.bool_),
    ("is_test", np.bool_),
    ("is_contextual", np.bool_),
    ("switches", np.bool_),
    ("first_family", np.int8),  # it draws from this one and those that follow it
    ("families", np.int8),
)
# A memory is the kid at each place; and the cards left, and who was to play, when a turn began.
_CARDS_LEFT, _PLAYER, _MEMORY = range(MAX_KIDS, MAX_KIDS + 3)


class GeneratedPool(Pool):
    def __init__(self, members: Sequence["Generated"]) -> None:
        super().__init__(members, uses_context=True)
        self._recipes = np.concatenate([member.recipe for member in members]).view(_RECIPE)

    def codes(self, context: Context, which: np.ndarray) -> np.ndarray:
        codes, seeds = np.zeros(len(which), CODE), np.array(context.private_seed, np.uint64)
        _draw_all(self._recipes, which, seeds, np.array(context.round, np.int64), codes)
        return codes

    def choose(self, query: Query, which: np.ndarray) -> np.ndarray:
        codes = self.codes(query.context, which)
        parades = self._parades(codes, query.observations, query.context, which)
        return play(self.task, codes, np.arange(len(which)), query, parades)

    def watch(self, observations: np.ndarray, context: Context, which: np.ndarray) -> None:
        seen = checked_observations(self.task, observations)
        self._parades(self.codes(context, which), seen, context, which)

    def _parades(
        self, codes: np.ndarray, observations: np.ndarray, context: Context, which: np.ndarray
    ) -> np.ndarray:
        """Observations show kids only by place, so a code that names kids has to follow them."""
        parades, families = np.zeros((len(codes), MAX_KIDS), np.int8), codes["families"]
        if len(rows := ((families[:, 0] == KID) | (families[:, 1] == KID)).nonzero()[0]):
            stores = [self.members[member].memories for member in which[rows].tolist()]
            with stores[0].stacked(recalled(stores, context.take(rows), False)) as memories:
                if not _follow_kids(observations, rows, np.empty(LAYOUT.size, np.int8), memories):
                    raise Refusal(
                        "generated has missed a step: call its `watch` whenever another seat is "
                        "to act, as evaluate and the seat envs do"
                    )
            parades[rows] = memories[:, :MAX_KIDS]
        return parades


class Generated(Pooled):
    """It draws a new code for each match, from `context.private_seed`.

    Args:
        task: The game and its options.
        track: What kind of code it draws: one of `TRACKS`.
        family: The one family to draw from.
        code: The number of a code to keep to, in every match.
    """

    name = pool_key = "generated"
    pooled = GeneratedPool
    _can_be_questioned = True

    def __init__(
        self,
        task: Task,
        seed: int = 0,
        threads: int = 1,
        track: str = "familiar",
        family: str | None = None,
        code: int | None = None,
    ) -> None:
        super().__init__(task, seed, threads)
        self.require_options(players=2, kids=MAX_KIDS, words=MEANINGS)
        with at(self.name):
            is_novel = one_of("track", track, TRACKS) == "novel"
            families: Sequence[str] = HELD_OUT if is_novel else PRACTICE
            if family is not None:
                families = [one_of("family", family, HELD_OUT if is_novel else FAMILIES)]
            number = 0 if code is None else typed_whole("code", code, 0, 2**63 - 1)
        self.recipe = recipe = np.zeros(1, _RECIPE)
        recipe["number"], recipe["is_fixed"] = number, code is not None
        recipe["is_contextual"], recipe["switches"] = track == "contextual", track == "switching"
        self.memories = Memories(_MEMORY, np.int8)
        self._draw_from(families)

    @classmethod
    def for_benchmark(cls, task: Task, track: str, is_test: bool) -> "Generated":
        """The partner of a track, or of its practice twin."""
        partner = cls(task, track=track)
        partner.recipe["is_test"] = is_test
        partner._draw_from(PRACTICE if track != "novel" else HELD_OUT if is_test else FURTHER)
        return partner

    def _draw_from(self, families: Sequence[str]) -> None:
        recipe = self.recipe[0]
        recipe["first_family"], recipe["families"] = FAMILIES.index(families[0]), len(families)
        self.add_to_digest(self.recipe.tolist())
        self.has_memory = "kid" in families
        if recipe["is_fixed"]:
            contexts = Context([0, 0], [0, 0], [0, 0], [0, 0], round=[0, _LATEST_SWITCH])
            codes = GeneratedPool([self]).codes(contexts, np.zeros(2, np.int64))
            self.has_memory = KID in codes["families"]
        is_held_out = bool(recipe["is_test"]) or families[0] in HELD_OUT
        self.note(is_held_out=is_held_out, memory="game" if self.has_memory else None)

    @property
    def watch(self) -> Any:
        return self._watch if self.has_memory else None

    def _watch(self, observations: Any, context: Context) -> None:
        context = checked_context(self, context, len(observations), None)
        self.alone.watch(observations, context, np.zeros(len(observations), np.int64))

    def checked(self, query: Query) -> Query:
        return query._replace(context=self._context(query.context, len(query.masks)))

    def _context(self, context: Any, rows: int) -> Context:
        recipe = self.recipe[0]
        if context is None and recipe["is_fixed"] and not (self.has_memory or recipe["switches"]):
            return Context(*np.zeros((4, rows), np.int64))
        return checked_context(self, context, rows, None)

    def meanings(self, context: Context | None = None) -> dict[str, Any]:
        """Its code as JSON data, in the first row of `context`. A fixed code needs none.

        It has `habits`, and one or two `variants`, each with `when`, `family` and `words`. A word
        has its number from 1, and what it asks for in a `turn` and in an `answer`.
        Without a `context`, a switching partner gives its first code.
        """
        if context is None and self.recipe["is_fixed"][0]:
            context = Context([0], [0], [0], [0])
        first = context and context.take(slice(1))
        (code,) = self.alone.codes(self._context(first, 1), np.zeros(1, np.int64))
        liked = [list(TRAITS.values())[n] for n in np.argsort(-code.likes) if code.likes[n]]
        alone = "in this game" if self.recipe["switches"][0] else "always"
        whens = ["usually", f"when {CUES[code.cue]}"] if code.cue else [alone]
        variants = [
            {"when": when, "family": FAMILIES[family], "words": _words(code, family, meanings)}
            for when, family, meanings in zip(whens, code.families, code.meanings, strict=False)
        ]
        return {"habits": f"It prefers {', then '.join(liked)}.", "variants": variants}

    def describe(self, context: Context | None = None) -> str:
        """`meanings` in plain words."""
        code, lines = self.meanings(context), []
        for variant in code["variants"]:
            lines.append(f"{variant['when'].capitalize()} (the family {variant['family']}):")
            for word in variant["words"]:
                answer = "" if word["answer"] == word["turn"] else f"; if invited, {word['answer']}"
                lines.append(f"  word {word['word']}: {word['turn']}{answer}")
        lines.append(
            "It makes each trade in one way, and plays no wild where a kid's card will do."
        )
        lines.append(f"Its habits settle ties, and choose where no step fits. {code['habits']}")
        return "\n".join(lines)


def _words(code: Record, family: int, meanings: np.ndarray) -> list[dict[str, Any]]:
    says = functools.partial(meaning_in_words, code, family)
    return [
        {"word": word, "turn": says(meaning, False), "answer": says(meaning, True)}
        for word, meaning in enumerate(meanings[:MEANINGS].tolist(), 1)
    ]


@rule
def _shuffle_into(numbers: np.ndarray, count: int, code: Record) -> None:
    for number in range(count):
        other = below(code, number + 1)
        numbers[number] = numbers[other]
        numbers[other] = number


@rule
def _draw(code: Record, recipe: Record, number: Any) -> None:
    """Its habits, then each variant's family and numbering, the cue, and any orders of places."""
    code.rng = mix(number | _TEST_BIT if recipe.is_test else number & ~_TEST_BIT)
    weight, first, turn = MAX_KIDS**3, below(code, 3), 1 + below(code, 2)
    for group in (first, (first + turn) % 3, (first + 2 * turn) % 3, 3):
        trait = _GROUP_TRAITS[group, below(code, 4)]
        if trait < len(code.likes):
            code.likes[trait] = weight
        weight //= MAX_KIDS
    for variant in range(1 + recipe.is_contextual):
        code.families[variant] = recipe.first_family + below(code, recipe.families)
        _shuffle_into(code.meanings[variant], MEANINGS, code)
    code.cue = recipe.is_contextual * (1 + below(code, _CUE_COUNT))
    for meaning in range(MEANINGS * (code.families[0] == ORDER or code.families[1] == ORDER)):
        _shuffle_into(code.orders[meaning], MAX_KIDS, code)


@COMPILER.kernel
def _draw_all(
    recipes: np.ndarray, which: np.ndarray, seeds: np.ndarray, rounds: np.ndarray, codes: np.ndarray
) -> None:
    for row, member in enumerate(which):
        recipe = recipes[member]
        number = recipe.number if recipe.is_fixed else seeds[row]
        second = mix(~number)
        if recipe.switches and rounds[row] > second % np.uint64(_LATEST_SWITCH):
            number = second
        _draw(codes[row], recipe, number)


@COMPILER.kernel
def _follow_kids(
    observations: np.ndarray, rows: np.ndarray, raw: np.ndarray, memories: np.ndarray
) -> bool:
    """Take in any turn that has just ended. Views of one turn change nothing, real or imagined."""
    for index, row in enumerate(rows):
        view, memory = read_view(observations[row], raw), memories[index]
        is_open, player = marked(view.invited) >= 0, memory[_PLAYER]
        spent = memory[_CARDS_LEFT] - view.cards_left - is_open
        if memory[0] == memory[1]:  # a new memory
            for place in range(MAX_KIDS):
                memory[place] = place
        elif spent != 0:
            kind = marked(view.recent_kind[player]) + 1
            if is_open or (kind != DISCARDED and spent != 1 + (kind == SWAPPED)):
                return False
            place, other = marked(view.recent_kids[player, 0]), marked(view.recent_kids[player, 1])
            if min(place, other) >= 0:
                memory[place], memory[other] = memory[other], memory[place]
        memory[_CARDS_LEFT], memory[_PLAYER] = view.cards_left + is_open, view.turn[0]
    return True
