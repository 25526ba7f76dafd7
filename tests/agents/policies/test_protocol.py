"""The optional parts of a policy, and what a result says of the agents that played."""

from collections import defaultdict

import numpy as np
import pytest
from playing import FAIRY_MINI, LEADER
from remembering import Listening, Remembering

from coop_agents import evaluate, load
from coop_agents.evaluation.teams import afresh
from coop_envs import Context
from coop_envs.apis.policy import Player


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
