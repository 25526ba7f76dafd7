"""The optional parts of a policy, and what a result says of the agents that played."""

import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from playing import FAIRY_MINI, LEADER, TESTS
from remembering import Listening, Remembering

from coop_agents import evaluate, load
from coop_agents.evaluation.stepwise import Match
from coop_agents.evaluation.teams import (
    afresh,
    lone_players,
    origin_in_words,
    origins_of,
    seat_team,
)
from coop_envs import BasePolicy, Context, SeatEnv, SeatVectorEnv
from coop_envs.apis.policy import Player
from coop_envs.core.task import make_task

RUNS = TESTS / "format1/sweep/results" / FAIRY_MINI / "solo"


def actions(env_id, team, matches=3, **arguments):
    played = evaluate(env_id, team, matches, split="training", record=True, match=3, **arguments)
    return played.trajectories["actions"].tolist()


def wiped(policy):
    return afresh(Player(policy)).policy


def in_single_games(policy):
    """With the match's own seed, from which a code is drawn."""

    def alone(observations, masks, context):
        return policy(observations, masks, Context(*context[:4], match_seed=context.match_seed))

    return alone


@pytest.mark.parametrize("spec", ["adaptive@words=shuffled", "adaptive@version=1"])
def test_a_wiped_agent_plays_each_game_as_its_first_and_keeps_its_numbering(spec):
    expected = actions(LEADER, [in_single_games(load(spec, LEADER)), "scripted"], 2)
    assert actions(LEADER, [wiped(load(spec, LEADER)), "scripted"], 2) == expected
    if "shuffled" in spec:
        assert actions(LEADER, [spec, "scripted"], 2) != expected


@pytest.mark.parametrize("batch_size", [2, 5])
def test_a_users_memory_of_a_match_is_wiped_too(batch_size):
    expected = actions(FAIRY_MINI, Remembering("game"), 5)
    assert actions(FAIRY_MINI, Remembering("match"), 5) != expected
    for policy in (Remembering("match"), listening := Listening()):
        assert actions(FAIRY_MINI, wiped(policy), 5, batch_size=batch_size) == expected
    assert len(listening.last_views) == 5 * 3 * 2


def test_a_wiped_partner_knows_the_round_and_the_seed_of_its_match():
    rounds = defaultdict(list)

    def partner(observations, masks, context):
        for row in np.flatnonzero(context.first):
            rounds[context.match_seed[row]].append(context.round[row])
        return masks.argmax(1)

    actions(FAIRY_MINI, [wiped(partner), "random"])
    assert list(rounds.values()) == [[0, 1, 2]] * 3


class Tidy(BasePolicy):
    """Drops a seat's memory when its match is over, and fails if it is called there again."""

    def __init__(self):
        self.games, self.ended = {}, Counter()

    def __call__(self, observations, masks, context):
        for match, seat, first, round in zip(*self.keys(context), strict=True):
            if first and round == 0:
                self.games[match, seat] = 0
            self.games[match, seat] += first
        return masks.argmax(1)

    def match_over(self, context):
        for match, seat, *_ in zip(*self.keys(context), strict=True):
            self.ended[self.games.pop((match, seat))] += 1

    def keys(self, context):
        return context.match, context.seat, context.first, context.round


@pytest.mark.parametrize(("wrap", "ended"), [(lambda p: p, {3: 10}), (wiped, {1: 30})])
def test_an_evaluation_says_once_for_each_seat_that_a_match_is_over(wrap, ended):
    actions(FAIRY_MINI, wrap(policy := Tidy()), 5, batch_size=2)
    assert (policy.games, policy.ended) == ({}, ended)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_seat_batch_ends_a_match_with_its_last_game_or_at_a_reset(mode):
    envs = gym.make_vec(FAIRY_MINI, 4, autoreset_mode=mode)
    envs, finished = SeatVectorEnv(envs, [policy := Tidy()], seat=1, match=2), 0
    envs.reset(seed=0)
    while finished < 8:
        rounds = envs.round
        finished += (envs.step(envs.action_masks().argmax(1))[2] & (rounds == 1)).sum()
        assert policy.ended[2] == policy.ended.total() == finished
    before = set(policy.games)
    envs.reset()
    assert before and not before & set(policy.games)


def test_a_seat_env_and_a_stepwise_match_end_their_matches_too():
    env = SeatEnv(gym.make(FAIRY_MINI), 1, [policy := Tidy()])
    env.reset(seed=0)
    while not env.step(env.action_masks().argmax())[2]:
        assert not policy.ended
    assert (policy.games, policy.ended) == ({}, {1: 1})
    match = Match([Player(policy), None], 0)
    env.unwrapped.reset(seed=0)
    match.act(env.unwrapped)
    match.end()
    assert (policy.games, policy.ended) == ({}, {1: 2})


def test_a_policy_may_use_the_names_of_parts_for_other_things():
    def policy(observations, masks):
        return masks.argmax(1)

    vars(policy).update(name=3, counts=[1], game_over=True, match_over=0, origin="x", task="y")
    result = evaluate(FAIRY_MINI, policy, 2)
    assert (result.played, result.counts) == ([{"name": "policy"}], {})


def digests(env_id, *agents):
    task = make_task(env_id, {})
    return [origins_of(seat_team([agent], task))[0].get("digest") for agent in agents]


def test_built_in_agents_have_one_digest_for_each_way_to_play():
    specs = ["random", "blind", "scripted", "scripted@words=shuffled", "planner", "pretrained"]
    specs += ["planner@budget=9", "pretrained@version=1", "pretrained@version=1@sample=true"]
    specs += ["adaptive", "adaptive@version=1", "adaptive@written=false"]
    specs += [f"{name}@n={n}" for name in ("stranger", "practice") for n in range(12)]
    found = digests(LEADER, *specs)
    assert all(found) and len(set(found)) == len(specs)
    alike = ["Planner@budget=1500", "adaptive@written=true", load("stranger@n=3", LEADER)]
    assert digests(LEADER, *alike) == digests(LEADER, "planner", "adaptive", "stranger@n=3")


def test_weights_have_their_digest_wherever_they_lie(tmp_path):
    copy = shutil.copytree(RUNS / "seed0", tmp_path / "elsewhere")
    agents = RUNS / "seed0", copy, RUNS / "seed1", f"{copy}@step=0", f"{copy}@sample=true"
    here, there, *others = digests(FAIRY_MINI, *agents)
    assert here == there and len({here, *others}) == 4


def test_a_users_code_is_known_by_its_text_its_settings_and_the_files_that_they_name(command):
    def of(*agents, choice="argmax"):
        sys.modules.pop("own_digest", None)
        Path("own_digest.py").write_text(
            f"def act(seen, masks): return masks.{choice}(1)\ndef make(env, k): return act"
        )
        return digests(FAIRY_MINI, *agents)

    for name, text in {"a": "1", "b": "1", "c": "2"}.items():
        Path(name).write_text(text)
    plain, a, b, *others = of("own_digest:act", *(f"own_digest:make@k={k}" for k in "abc12"))
    assert digests(FAIRY_MINI, sys.modules["own_digest"].act, lambda *_: 0) == [plain, None]
    assert a == b and len({plain, a, *others, *of("own_digest:act", choice="argmin")}) == 6


def test_no_game_or_match_has_a_number_that_its_deal_had_before():
    def policy(observations, masks, context):
        for name, found in numbers.items():
            found[-1].update(getattr(context, name).tolist())
        return masks.argmax(1)

    numbers = {"game": [], "match": []}
    for team in ([policy, "random"], ["random", policy], [policy, "random"]):
        for found in numbers.values():
            found.append(set())
        actions(FAIRY_MINI, team)
    assert [len(set.union(*found)) for found in numbers.values()] == [27, 9]


def names(env_id, agents):
    return [player.name for player in lone_players(agents, make_task(env_id, {}), 0, 1, "plays")]


def test_a_spec_for_several_stands_for_them_in_any_list():
    assert names(LEADER, "stranger@n=all") == [f"stranger@n={n}" for n in range(12)]
    found = names(FAIRY_MINI, {"a": f"{RUNS}/seed0@member=all@step=all", "b": "random"})
    assert found == [*(f"a@member=0@step={step}" for step in (0, 200, 400)), "b"]
    with pytest.raises(ValueError, match="stands for several agents; for one, give n a number"):
        load("practice@n=all", LEADER)


def test_the_agents_of_a_list_have_true_and_distinct_names(command):
    for module in ("own_mine", "own_yours"):
        Path(f"{module}.py").write_text("def policy(seen, masks): return masks.argmax(1)")
    specs = ["own_mine:policy", "own_yours:policy"]
    assert names(LEADER, specs) == names(LEADER, [load(spec, LEADER) for spec in specs]) == specs
    functions = [sys.modules.pop(module).policy for module in ("own_mine", "own_yours")]
    assert names(LEADER, [*functions, "random"]) == ["policy #1", "policy #2", "random"]


@pytest.mark.filterwarnings("ignore:.*other options")
@pytest.mark.parametrize(
    ("spec", "options", "remarks"),
    [
        ("adaptive", {"word_noise": 0.5}, ["built from the practice partners"]),
        ("adaptive", {"wilds": 1}, ["other options: wilds=2", "built from"]),
        ("adaptive@version=1", {"word_noise": 0.5}, ["noise=0.0", "built", "memory of one game"]),
    ],
)
def test_a_result_says_what_holds_an_agent_back_or_flatters_it(spec, options, remarks):
    (played,) = origins_of(seat_team(spec, make_task(LEADER, options)))
    _, *said = origin_in_words(played)
    assert all(remark in line for remark, line in zip(remarks, said, strict=True))
