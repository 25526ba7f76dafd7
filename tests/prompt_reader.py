"""A stand-in for a language model: it reads only a prompt of two-player Follow the Leader.

`ask` keeps no state, and uses nothing of the packages. For each word it weighs some guesses of
what the word names, by what the partner did on hearing it. Its curve, and the control's:

    python tests/prompt_reader.py MATCHES
"""

import functools
import heapq
import re
import sys

import numpy as np

import coop_agents

PLACES = range(6)
KINDS_OF_GUESS = 5  # with six meanings each
FOLLOWED = re.compile(
    r"(?:invite seat 1 .*\(place (\d)\)\n)?parade (\d+), hands \S+/(\w+), word (\d), seat 1: "
    r"(move|invite|answer)(?: kid \d (forward|back))?[^(\n]*\(place (\d)\)"
)


def traded(order, place, other):
    order = list(order)
    order[place], order[other] = order[other], order[place]
    return tuple(order)


@functools.cache
def cards_needed():
    """To sort each order, at one card for a move and two for a swap."""
    needed, queue = {}, [(0, tuple(PLACES))]
    while queue:
        cards, order = heapq.heappop(queue)
        if order not in needed:
            needed[order] = cards
            for back in PLACES:
                for front in range(back):
                    cost = 1 if back == front + 1 else 2
                    heapq.heappush(queue, (cards + cost, traded(order, front, back)))
    return needed


@functools.cache
def guesses(parade, hand, invited):
    """A hand's steps, as (kind, place, other place), and each one's chance under each guess."""
    cards = [place for place in PLACES if parade[place] in hand]
    places = PLACES if "w" in hand else cards
    if invited is None:
        steps = [("invite", place, place) for place in places]
        steps += [("move", p, o) for p in places for o in (p - 1, p + 1) if o in PLACES]
    else:
        steps = [("answer", place, invited) for place in places if place != invited]
    fits = np.zeros((KINDS_OF_GUESS, 6, len(steps)))
    for index, (kind, place, other) in enumerate(steps):
        for one, fit in ((other, kind == "move"), (place, 1 + (kind == "move"))):
            fits[0, one, index] = fits[1, int(parade[one]) - 1, index] = fit
            fits[2, one if invited is None else (one - invited - 1) % 6, index] = fit
        card = cards.index(place) if place in cards else len(cards)
        for half in {"invite": [0], "move": [3], "answer": [0, 3]}[kind]:
            fits[3, half + place // 2, index] = fits[4, half + min(card, 2), index] = 1
    usual = np.array([3.0 if kind == "invite" else 1.0 for kind, *_ in steps])
    usual *= [1.0 if place in cards else 0.5 for _, place, _ in steps]
    chances = (fits + 0.01) * usual
    return steps, 0.9 * chances / chances.sum(2, keepdims=True) + 0.1 * usual / usual.sum()


def beliefs(prompt):
    """By word, kind of guess and meaning. Words name different things of one kind."""
    evidence = np.zeros((6, KINDS_OF_GUESS, 6))
    for invited, parade, hand, word, kind, way, place in FOLLOWED.findall(prompt):
        place, invited = int(place) - 1, int(invited) - 1 if invited else None
        steps, chances = guesses(parade, hand, invited)
        other = invited if kind == "answer" else place + {"forward": -1, "back": 1, "": 0}[way]
        if (kind, place, other) in steps:
            evidence[int(word) - 1] += np.log(chances[..., steps.index((kind, place, other))])
    weights = np.exp(evidence - evidence.max((1, 2), keepdims=True)) + 1e-30
    kinds = weights.sum(2).prod(0)
    for _ in range(3):
        weights /= weights.sum(0, keepdims=True)
        weights /= weights.sum(2, keepdims=True)
    return weights * (kinds / kinds.sum())[:, None]


def ask(prompt):
    table = prompt.partition("# The table")[2]
    tile, parade = ("".join(row.split()) for row in re.findall(r"Frosty +([\d? ]+)", table))
    hands = [re.sub(" |ild", "", hand) for hand in re.findall(r"Seat \d   ((?:\d|wild| )*)", table)]
    invitation = re.search(r"invited seat \d with kid (\d)", table)
    invited = invitation and parade.index(invitation[1])
    legal, believed = re.findall(r"^\d+: (.*)", table, re.M), beliefs(prompt)

    def expected(hand, invited):
        """The steps that this hand has, and their chances after each word."""
        steps, chances = guesses(parade, hand, invited)
        return steps, np.tensordot(believed, chances, 2)

    def step_of(name):
        place = parade.index(re.search(r"kid (\d)", name)[1])
        other = place + ("back" in name) - ("forward" in name)
        return name.split()[0], place, other if invited is None else invited

    def gain(step, own):
        """The cards that a step saves, less those that it spends."""
        kind, place, other = step
        if kind != "invite":
            order, needed = tuple(map(tile.index, parade)), cards_needed()
            return needed[order] - needed[traded(order, place, other)] - 1
        hand = hands[own]  # of the seat that answers
        if not set(hand) - {parade[place]}:
            return -9
        answers, chances = expected(hand, place)
        gains = [gain(answer, not own) for answer in answers]
        return (max(chances @ gains) if own else max(gains)) - 1

    if legal[0].startswith("say"):
        steps, chances = expected(hands[1], invited)
        return legal[np.argmax(chances @ [gain(step, False) for step in steps])]
    plays = sorted((name for name in legal if name != "discard"), key=lambda name: "wild" in name)
    if "?" not in tile:
        return max(plays, key=lambda name: gain(step_of(name), True))
    steps, chances = expected(hands[0], invited)
    meant = dict(zip(steps, chances[int(re.search(r"Word: (\d)", table)[1]) - 1], strict=True))
    return max(plays, key=lambda name: meant[step_of(name)])


def without_history(prompt):
    return ask(re.sub(r"# The match so far.*(?=# The table)", "", prompt, flags=re.DOTALL))


def scores(reader, matches):
    """By match and round, with `generated`, in each seat for half of the matches."""
    env_id, found = "FrostyParadeLeader-v0", []
    agent = coop_agents.from_text(reader, env_id, retries=0)
    for seed, team in enumerate(([agent, "generated"], ["generated", agent])):
        result = coop_agents.evaluate(env_id, team, matches // 2, seed, "validation", match=5)
        found.append(result.rows["score"].reshape(-1, 5))
    assert agent.counts["fallbacks"] == 0
    return np.concatenate(found).astype(int)


def interval(values):
    return values.mean(), 1.96 * values.std(ddof=1) / len(values) ** 0.5


if __name__ == "__main__":
    for reader in (ask, without_history):
        found = scores(reader, int(sys.argv[1]))
        gain = "gain {:+.2f} +- {:.2f}".format(*interval(found[:, 4] - found[:, 0]))
        print(reader.__name__, found.mean(0).round(2), gain, flush=True)
