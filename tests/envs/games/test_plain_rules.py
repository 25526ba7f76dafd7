"""Each game's quick form of what is legal equals the plain one that cites the rule sheet."""

import functools
import inspect
import re

import gymnasium as gym
import numba
import numpy as np
import pytest
from playing import (
    FAIRY,
    FROSTY,
    LEADER,
    TASKS,
    TESTS,
    dealt,
    each_task,
    random_action,
    random_actions,
)

from coop_envs.core.chance import first_script
from coop_envs.core.game import PLAYING


@functools.cache
def plain_masks(game):
    is_legal = game.is_legal

    @numba.njit
    def fill(states, packed, masks):
        for row in range(len(states)):
            for action in range(masks.shape[1]):
                masks[row, action] = is_legal(states[row], packed[0], action)

    return fill


@each_task(TASKS)
def test_the_quick_mask_is_the_plain_one_in_every_position(env_id, options):
    envs, rng = (
        gym.make_vec(env_id, 256, autoreset_mode="SameStep", **options),
        np.random.default_rng(0),
    )
    envs.reset(seed=0)
    task, plain = envs.task, np.empty_like(envs.action_masks())
    assert task.game.mark_legal is not None
    for _ in range(300):
        plain_masks(task.game)(envs.batch.states, task.packed, plain)
        assert np.array_equal(envs.action_masks(), plain)
        envs.step(random_actions(plain, rng))


@pytest.mark.parametrize("env_id", [FROSTY, LEADER, FAIRY])
def test_the_plain_rules_cite_their_sheet_and_hold_nothing_of_the_compilers(env_id):
    source = inspect.getsource(inspect.getmodule(dealt(env_id).game.is_legal))
    sheet = (TESTS.parent / re.search(r"seeds/[\w-]+\.md", source)[0]).read_text()
    cited = set(re.findall(r"[Rr]ules? (\d+)", source))
    assert cited and cited <= set(re.findall(r"^(\d+)\. ", sheet, re.MULTILINE))
    assert not re.search(r"\b(row|put|as_index|scripted)\b", source)


@each_task([task for task in TASKS if task[0] in (FROSTY, FAIRY)])
def test_a_script_has_room_for_all_the_chance_of_a_deal_and_of_a_step(env_id, options):
    """As plain Python, which checks the bounds that the solver's kernel does not."""
    task, rng = dealt(env_id, **options).task, np.random.default_rng(0)
    game, packed, (state,) = task.game, task.packed[0], np.zeros(1, task.game.state)
    with np.errstate(over="ignore"):
        first_script(state.chance)
        game.deal(state, packed)
        assert state.chance.events > 0
        while state.outcome == PLAYING:
            first_script(state.chance)
            legal = [game.is_legal(state, packed, action) for action in range(game.actions)]
            game.apply(state, packed, random_action(legal, rng))
