"""Generated partners: able, true to what they say of themselves, secret, and partly held out."""

import re
from collections import Counter
from itertools import chain

import gymnasium as gym
import numpy as np
import pytest
from playing import LEADER, SILENT, random_action
from training_runs import brief, few_games, outcome, stop_at  # noqa: F401

from coop_agents import evaluate, load, strangers, train
from coop_agents.games.frosty_leader.codes.families import FAMILIES, FURTHER, HELD_OUT, PRACTICE
from coop_envs import Context

NTH = ["first", "second", "third", "fourth", "fifth", "sixth"]
WILD = 7  # as a kind of card, after those of places 1 to 6


class Step:
    """A follower's step, from its name and the position. Places count from 1."""

    def __init__(self, action, name, table):
        self.action, self.verb, self.wild = action, name.split()[0], "wild" in name
        self.kid = int(re.search(r"kid (\d)", name)[1])
        self.place = table.place_of(self.kid)
        self.card = WILD if self.wild else self.place
        moved_to = self.place + (1 if "back" in name else -1)
        self.other = {"move": moved_to, "invite": self.place, "answer": table.invited}[self.verb]
        self.shifts = {self.place, self.other if self.verb == "move" else self.place}


class Table:
    """Reads a code's sentences as a person would, from the position and nothing of the partner."""

    def __init__(self, env, last_turns):
        now, seat = env.get_state(), 1
        self.parade = now["parade"]
        self.invited = now["invite"] and self.place_of(now["invite"]["kid"])
        self.own, self.leaders, self.decks = (
            Counter(WILD if card == "wild" else self.place_of(card) for card in cards)
            for cards in (now["hands"][seat], now["hands"][0], chain(*now["decks"]))
        )
        self.cards_left = (self.own + self.leaders + self.decks).total()
        self.last = self.place_of(last_turns[seat][0]) if last_turns[seat] else 1
        self.moved = {self.place_of(kid) for kids in last_turns for kid in kids}
        legal = np.flatnonzero(env.action_masks()[:72])
        steps, ways = [Step(action, env.action_name(action), self) for action in legal], {}
        for step in sorted(steps, key=lambda step: (step.wild, step.place)):
            ways.setdefault((step.verb, frozenset((step.place, step.other))), step)
        self.steps = sorted(ways.values(), key=lambda step: step.action)

    def place_of(self, kid):
        return self.parade.index(kid) + 1

    def holds(self, when):
        return {
            "always": True,
            "in this game": True,
            "usually": True,
            "when it answers an invitation": self.invited,
            "when it holds a wild": self.own[WILD],
            "when the leader holds a wild": self.leaders[WILD],
            "when it holds two cards of one kid": any(self.own[n] > 1 for n in range(1, 7)),
            "when fewer than 20 cards are left": self.cards_left < 20,
        }[when]

    def liking(self, what, step):
        return {
            "an invitation": step.verb == "invite",
            "a move": step.verb == "move",
            "a kid's own card": not step.wild,
            "a wild": step.wild,
            "a kid near the front": -step.place,
            "a kid near the back": step.place,
            "a kid near an end": abs(step.place - 3.5),
            "a kid near the middle": -abs(step.place - 3.5),
            "a kid that had no part in either seat's latest turn": step.place not in self.moved,
            "a card that it holds twice": self.own[step.place] > 1,
            "an answer far from the invited kid": abs(step.place - (self.invited or step.place)),
        }[what]

    def fit(self, sentence, step):
        numbers = [int(number) for number in re.findall(r"\d+", sentence)]
        as_asked = sentence.startswith(step.verb)
        if what := re.fullmatch("choose (.*)", sentence):
            return self.liking(what[1], step)
        if re.match(r"(move or invite|answer) with kid \d", sentence):
            is_pushed = "push it aside" in sentence and self.place_of(numbers[0]) in step.shifts
            return step.kid == numbers[0], is_pushed
        if "places add up to" in sentence:
            return step.place + step.other in numbers
        if "the first kid that it can" in sentence:
            assert as_asked or f"if it cannot, {step.verb} in that order" in sentence
            return as_asked, -numbers.index(step.place)
        if " a kid at place" in sentence:
            return as_asked and step.place in numbers
        if kind := re.search(r"its (\w+) kind of card, counting from (.*)", sentence):
            kinds = sorted(sorted(self.own), key=lambda card: self.rank(kind[2], card))
            return as_asked and kinds.index(step.card) == NTH.index(kind[1])
        starts = {
            r"the kid at place \d": 0,
            r"the kid at place \d plus the cards left, round the end": self.cards_left,
            r"the kid \d behind the invited one, round the end": self.invited,
            r"(the kid \d behind )?the kid that it played in its last turn.*": self.last,
        }
        (start,) = (
            n for text, n in starts.items() if re.fullmatch(f"(shift|answer with) {text}", sentence)
        )
        return (start + sum(numbers) - 1) % 6 + 1 in step.shifts

    def rank(self, counting_from, card):
        distances = [abs(card - held) for held in self.leaders if WILD not in (card, held)]
        return {
            "the front, with wilds last": card,
            "the one nearest to a kid that the leader holds, with wilds last": min([6, *distances]),
            "the one that the decks hold most of": -self.decks[card],
        }[counting_from]

    def action_on(self, word, code):
        habits = code["habits"].removeprefix("It prefers ").removesuffix(".").split(", then ")
        liked = sorted(self.steps, key=lambda s: [-self.liking(habit, s) for habit in habits])
        variant = [variant for variant in code["variants"] if self.holds(variant["when"])][-1]
        sentence = variant["words"][word - 1]["answer" if self.invited else "turn"]
        if nth := re.fullmatch(
            r"take its (?:(\w+) )?favourite step(, or else its last)?", sentence
        ):
            actions = [step.action for step in liked] + [72] * (not self.invited)
            return actions[min(NTH.index(nth[1] or "first"), len(actions) - 1)]
        return max(liked, key=lambda step: self.fit(sentence, step)).action if liked else 72


def follow_a_random_leader(spec, games, **options):
    """Checks each of the follower's steps against its sentences, and returns how many it took."""
    env, rng = gym.make(LEADER, fixed_leader=True, **options).unwrapped, np.random.default_rng(0)
    partner, checked = load(spec, env), 0
    for game in range(games):
        (observation, info), is_over, last_turns = env.reset(seed=game), False, [[], []]
        context = Context([game], [1], [True], [0])
        code = partner.meanings(context)
        while not is_over:
            if info["seat"] == 0:
                action = random_action(info["action_mask"], rng)
                if partner.watch:
                    partner.watch(env.observe(1)[None], context)
            else:
                (action,) = partner(observation[None], info["action_mask"][None], context)
                heard = observation[env.observation_parts["word"]].argmax() + 1
                assert action == Table(env, last_turns).action_on(heard, code), partner.describe(
                    context
                )
                checked += 1
            before, name = env.get_state(), env.action_name(action)
            observation, _, is_over, _, info = env.step(action)
            context = context._replace(first=[False])
            if name == "discard":
                last_turns[before["turn"]] = []
            elif name.startswith("invite"):
                last_turns[before["turn"]] = [int(re.search(r"kid (\d)", name)[1])]
            elif name.startswith(("move", "answer")):
                kid = int(re.search(r"\d", name)[0])
                other = before["parade"][env.get_state()["parade"].index(kid)]
                last_turns[before["turn"]] = [other, kid] if before["invite"] else [kid, other]
    return checked


@pytest.mark.parametrize("family", FAMILIES)
def test_a_follower_does_just_what_its_sentences_say(family):
    assert follow_a_random_leader(f"generated@family={family}", 6) > 80


def test_a_contextual_follower_changes_its_code_just_when_it_says():
    assert follow_a_random_leader("generated@track=contextual", 20) > 300


@pytest.mark.parametrize(
    "options",
    [
        {"draw_after_discard": True, "word_noise": 0.3},
        {"one_deck": True, "shuffle_words": True},
        {"copies": 1, "wilds": 5, "observation_dtype": "int8"},
    ],
)
def test_a_code_that_names_kids_follows_them_under_other_options(options):
    assert follow_a_random_leader("generated@family=kid", 4, **options) > 20


def test_a_code_that_names_kids_says_so_when_it_is_not_shown_every_step():
    env = gym.make(LEADER).unwrapped
    partner, (observation, info) = load("generated@family=kid", env), env.reset(seed=0)
    context = Context([0], [1], [True], [0])
    with pytest.raises(ValueError, match="missed a step: call its `watch`"):
        for _ in range(30):
            action = info["action_mask"].argmax()
            if info["seat"] == 1:
                (action,) = partner(observation[None], info["action_mask"][None], context)
                context = context._replace(first=[False])
            observation, *_, info = env.step(action)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_scores_at_least_3_2_with_itself(family):
    assert evaluate(LEADER, f"generated@family={family}", 500, split="validation").mean_score >= 3.2


def codes_of(spec, matches, rounds=1):
    partner = load(spec, LEADER)
    contexts = [
        [Context([0], [0], [True], [0], [match], [round]) for round in range(rounds)]
        for match in range(matches)
    ]
    return [[partner.meanings(context) for context in match] for match in contexts]


@pytest.mark.parametrize(
    ("track", "families"),
    [
        ("familiar", PRACTICE),
        ("contextual", PRACTICE),
        ("switching", PRACTICE),
        ("novel", HELD_OUT),
    ],
)
def test_a_track_draws_new_codes_from_all_its_families_and_no_others(track, families):
    codes = [code for (code,) in codes_of(f"generated@track={track}", 60)]
    assert {variant["family"] for code in codes for variant in code["variants"]} == set(families)
    assert {len(code["variants"]) for code in codes} == {1 + (track == "contextual")}
    assert len({str(code) for code in codes}) == 60
    assert len({*PRACTICE, *FURTHER, *HELD_OUT}) == 13 and len(HELD_OUT) >= 4


def test_a_switching_code_changes_exactly_once_and_no_other_ever_does():
    def changes(spec):
        matches = codes_of(spec, 20, rounds=6)
        return {tuple(n for n in range(1, 6) if codes[n] != codes[n - 1]) for codes in matches}

    assert changes("generated@track=switching") == {(1,), (2,), (3,)}
    assert changes("generated@track=contextual") == {()}


def test_a_numbered_code_is_the_same_in_every_match_and_needs_no_context():
    fixed = load("generated@code=17", LEADER)
    assert [fixed.meanings()] * 3 == [code for (code,) in codes_of("generated@code=17", 3)]
    assert fixed.describe() != load("generated@code=18", LEADER).describe()


class Guessing:
    """Runs a partner's own program, on one of the numbers that it is given as the secret seed."""

    def __init__(self, spec, field):
        self.policy, self.field = load(spec, LEADER), field

    def __call__(self, observations, masks, context):
        guess = getattr(context, self.field).astype(np.uint64)
        return self.policy(observations, masks, context._replace(private_seed=guess))


@pytest.mark.parametrize("field", ["private_seed", "match_seed", "match", "seed"])
def test_no_number_that_an_agent_is_given_draws_its_partners_code(field):
    def score(*team):
        return evaluate(LEADER, team, 200, split="validation").mean_score

    spec = "generated@family=place"
    stranger = score(f"{spec}@code=1", spec)
    assert (
        max(score(Guessing(spec, field), spec), score(spec, Guessing(spec, field))) < stranger + 0.3
    )
    assert score(spec) > stranger + 1.5


def test_training_refuses_a_held_out_family_however_it_is_named(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "import coop_agents\ndef make(env): return coop_agents.load('generated@family=echo', env)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    for partner in (
        *(f"generated@family={family}" for family in HELD_OUT),
        " Generated @Track=NOVEL",
        "generated@track=novel@words=shuffled",
        "generated@track=switching@code=3@family=Stock",
        load("generated@track=novel@words=shuffled", LEADER),
        "mine:make",
    ):
        with pytest.raises(ValueError, match="held out"):
            brief(tmp_path / "run", "mappo", LEADER, partners=["generated", partner])
        with pytest.raises(ValueError, match="held out"):
            strangers(LEADER, "random", 1, split="training", partners=["generated", partner])
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_a_run_among_generated_partners_resumes_exactly(tmp_path):
    partners = ["generated@family=kid", "generated@track=switching@words=shuffled", "team@n=0"]
    settings = {"algo": "rmappo", "env_id": LEADER, "steps": 3000, "partners": partners, "match": 3}
    whole = brief(tmp_path / "whole", **settings)
    assert not brief(tmp_path / "cut", callback=stop_at(1700), **settings).finished
    assert outcome(train(out=tmp_path / "cut", resume=True).folder) == outcome(whole.folder)


@pytest.mark.parametrize(
    ("env_id", "spec", "options", "message"),
    [
        (SILENT, "generated", {}, "only with words=6, not words=0"),
        (LEADER, "generated", {"players": 3}, "only with players=2"),
        (LEADER, "generated", {"skip_forced": True}, "watches, and skip_forced"),
        (LEADER, "generated@track=teams", {}, "track must be one of"),
        (LEADER, "generated@track=novel@family=kid", {}, "family must be one of 'habit'"),
        (LEADER, f"generated@code={2**63}", {}, "code must be a whole number from 0"),
        ("FairyGarden-v0", "generated", {}, "only Follow the Leader"),
    ],
)
def test_what_it_cannot_play_is_refused_by_cause(env_id, spec, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(env_id, spec, 1, **options)


def test_a_switching_partner_does_not_say_that_its_code_always_holds():
    assert load("generated@code=17", LEADER).describe().startswith("Always")
    assert load("generated@code=17@track=switching", LEADER).describe().startswith("In this game")
