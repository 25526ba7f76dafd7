"""What a task is said never to use, play never shows."""

import gymnasium as gym
import numpy as np
import pytest
from playing import FAIRY, FAIRY_MINI, FROSTY, HIDDEN, LEADER, SILENT, random_actions

from coop_agents.learners.core.usage import usage_of

_IDS = (FAIRY, FAIRY_MINI, FROSTY, HIDDEN, LEADER, SILENT)
TASKS = [(env_id, {"players": players}) for env_id in _IDS for players in (2, 3, 4)]
TASKS += [(HIDDEN, {"kids": 4}), (LEADER, {"words": 8, "shuffle_words": True, "kids": 5})]
TASKS += [(LEADER, {"words": 3, "word_noise": 1, "fixed_leader": True})]


def seen_in_play(env_id, options):
    envs = gym.make_vec(env_id, 100, autoreset_mode="SameStep", **options)
    rng, features, actions = np.random.default_rng(0), False, False
    envs.reset(seed=0)
    for _ in range(60):
        masks = envs.action_masks()
        actions |= masks.any(0)
        features |= envs.step(random_actions(masks, rng))[0].any(0) | envs.state("actor").any(0)
    return usage_of(envs.task), features, actions


@pytest.mark.parametrize(("env_id", "options"), TASKS)
def test_play_uses_nothing_that_the_networks_leave_out(env_id, options):
    usage, features, actions = seen_in_play(env_id, options)
    assert not (features & ~usage.features).any() and not (actions & ~usage.actions).any()


def test_two_players_of_follow_the_leader_use_all_that_is_kept():
    usage, features, actions = seen_in_play(LEADER, {})
    assert (usage.features == features).all() and (usage.actions == actions).all()
    assert (features.sum(), actions.sum()) == (139, 51)
