"""The compiled batch, held to `SyncVectorEnv` over the single env."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers
from playing import (
    FAIRY,
    FAIRY_MINI,
    FROSTY,
    FROSTY_MINI,
    FROSTY_POSITION,
    HIDDEN,
    dealt,
    each_task,
    random_actions,
    same,
)

pytestmark = pytest.mark.usefixtures("quiet_illegal_actions")
each_mode = pytest.mark.parametrize("mode", AutoresetMode)


def pair(env_id, size=3, mode=AutoresetMode.NEXT_STEP, threads=1, **options):
    ours = gym.make_vec(env_id, size, autoreset_mode=mode, threads=threads, **options)
    return ours, gym.make_vec(env_id, size, "sync", {"autoreset_mode": mode}, **options)


def reset_alike(both, seed=None, **options):
    ours, theirs = (envs.reset(seed=seed, options=dict(options)) for envs in both)
    assert same(ours, theirs)


def play_alike(both, steps):
    """Play mostly legal actions in both, and return how many games ended."""
    rng, ended = np.random.default_rng(0), 0
    for _ in range(steps):
        masks = both[0].unwrapped.action_masks()
        actions = random_actions(masks | (rng.random((len(masks), 1)) < 0.02), rng)
        ours, theirs = (envs.step(actions) for envs in both)
        assert same(ours, theirs)
        ended += ours[2].sum()
        if both[0].metadata["autoreset_mode"] == AutoresetMode.DISABLED and ours[2].any():
            reset_alike(both, reset_mask=ours[2])
    return ended


@each_mode
@each_task()
def test_it_equals_sync_vector_env_bit_for_bit(env_id, options, mode):
    both = pair(env_id, 4, mode, **options)
    reset_alike(both, seed=11)
    assert play_alike(both, 70) > 0
    reset_alike(both)


@each_mode
@pytest.mark.parametrize(("size", "threads"), [(1, 2), (140, 1), (70, 2), (70, 3), (5, 16)])
def test_threads_change_nothing(mode, size, threads):
    both = pair(FAIRY_MINI, size, mode, threads)
    reset_alike(both, seed=0)
    assert play_alike(both, 30) > 0


def test_it_is_the_default_and_has_the_same_spaces():
    ours, theirs = pair(HIDDEN)
    assert not isinstance(ours, gym.vector.SyncVectorEnv | gym.vector.AsyncVectorEnv)
    assert ours.metadata == theirs.metadata
    for name in ("observation_space", "action_space"):
        assert getattr(ours, name) == getattr(theirs, name)
        assert getattr(ours, f"single_{name}") == getattr(theirs, f"single_{name}")
    assert ours.observation_space.sample() in ours.observation_space


@pytest.mark.parametrize("seed", [2**64 - 2, 2**90, [5, 5, 2**70], [None, 8, None]])
def test_seeds_may_be_huge_or_a_list_with_gaps(seed):
    both = pair(FROSTY_MINI)
    reset_alike(both, seed=1)
    reset_alike(both, seed=seed)
    play_alike(both, 20)


@each_mode
def test_reset_mask_deals_only_the_chosen_games(mode):
    both = pair(FROSTY_MINI, mode=mode)
    reset_alike(both, seed=0)
    for seed in (None, 4, [7, 8, None], None):
        play_alike(both, 5)
        reset_alike(both, seed, reset_mask=np.array([True, False, True]))


@pytest.mark.parametrize(
    ("mask", "error"),
    [
        ([True] * 3, TypeError),
        (np.ones(3), TypeError),
        (np.ones(2, bool), ValueError),
        (np.zeros(3, bool), ValueError),
    ],
)
def test_a_bad_reset_mask_is_refused(mask, error):
    envs = gym.make_vec(FROSTY, 3)
    envs.reset(seed=0)
    with pytest.raises(error, match="reset_mask"):
        envs.reset(options={"reset_mask": mask})


@pytest.mark.parametrize("seed", [None, 3])
def test_one_position_starts_every_game(seed):
    both = pair(FROSTY)
    reset_alike(both, seed=0)
    reset_alike(both, seed, state=FROSTY_POSITION)
    assert play_alike(both, 20) > 0


def test_states_gives_each_game_its_position_and_a_bad_one_changes_nothing():
    envs, saved = gym.make_vec(FAIRY, 3), tuple(dealt(FAIRY, s).get_state() for s in (4, 9, 2))
    envs.reset(options={"states": saved})
    assert envs.call("get_state") == saved
    for states, message in [([saved[1], {}, None], "env 1: position"), (saved[:2], "3 entries")]:
        with pytest.raises(ValueError, match=message):
            envs.reset(seed=0, options={"states": states})
        assert envs.call("get_state") == saved


@pytest.mark.parametrize(
    "actions",
    [[72, 72, 73], [72, 72, -1], [72, 72, 0], [72, 72, 1.5], [72, 72], 72, [72, None, 72], "abc"],
)
def test_all_actions_are_checked_before_any_is_played(actions):
    envs = gym.make_vec(FROSTY, 3, on_illegal="raise")
    envs.reset(seed=0)
    before = envs.call("get_state")
    with pytest.raises(ValueError, match="action"):
        envs.step(actions)
    assert envs.call("get_state") == before


def test_actions_may_be_any_sequence_of_whole_numbers():
    strided, frozen = np.full(6, 72)[::2], np.broadcast_to(72, 3)
    for actions in ([72] * 3, np.full(3, 72, np.uint8), np.full(3, 72.0), strided, frozen):
        both = pair(FROSTY)
        reset_alike(both, seed=0)
        assert same(both[0].step(actions), both[1].step(np.full(3, 72)))


def test_without_autoreset_a_step_after_the_end_warns_and_stays_terminated():
    envs = gym.make_vec(FROSTY, 2, autoreset_mode="Disabled")
    envs.reset(seed=0)
    envs.step([0, 72])
    with pytest.warns(UserWarning, match="reset"):
        _, rewards, terminated, _, _ = envs.step([72, 72])
    assert (rewards[0], terminated.tolist()) == (0, [True, False])


def test_stepping_before_the_first_reset_says_so():
    with pytest.raises(gym.error.ResetNeeded):
        gym.make_vec(FROSTY, 2).step([72, 72])


@each_mode
def test_no_later_step_overwrites_what_was_returned(mode):
    envs = gym.make_vec(FROSTY, 2, autoreset_mode=mode, max_episode_steps=1)
    kept = [envs.reset(seed=0), envs.action_masks(), envs.step([0, 72])]
    copies = copy.deepcopy(kept)
    for _ in range(2100):  # past the steps whose outputs are allocated at once
        envs.reset()
        envs.step([72, 0])
    assert same(kept, copies)


@each_mode
def test_copy_false_reuses_the_observations_and_changes_no_value(mode):
    both = (
        gym.make_vec(FROSTY_MINI, 3, copy=False, autoreset_mode=mode),
        pair(FROSTY_MINI, 3, mode)[1],
    )
    reset_alike(both, seed=0)
    assert play_alike(both, 20) > 0
    both[0].reset()
    assert np.shares_memory(both[0].step([72] * 3)[0], both[0].step([72] * 3)[0])


@each_mode
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_copy_keeps_the_games(mode, clone):
    envs = gym.make_vec(FAIRY_MINI, 3, autoreset_mode=mode, threads=2, copy=False)
    envs.reset(seed=0)
    envs.step([0, 0, 0])
    assert play_alike((envs, clone(envs)), 30) > 0


def test_call_get_attr_and_the_batched_methods_match_the_single_envs():
    both = ours, theirs = pair(HIDDEN, players=3, render_mode="ansi")
    reset_alike(both, seed=0)
    play_alike(both, 5)
    for call in (["resample", 3], ["get_state"], ["action_name", 6], ["render"], ["render_mode"]):
        assert ours.call(*call) == theirs.call(*call)
    assert ours.get_attr("observation_parts") == theirs.get_attr("observation_parts")
    assert ours.render() == theirs.render()
    for name, *arguments in (["action_masks"], ["state"], ["observe", 2]):
        assert same(getattr(ours, name)(*arguments), np.stack(theirs.call(name, *arguments)))
    ours.set_attr("label", ["a", "b", "c"])
    assert ours.get_attr("label") == ("a", "b", "c")
    with pytest.raises(AttributeError):
        ours.get_attr("missing")
    with pytest.raises(ValueError, match="seat"):
        ours.observe(3)


@pytest.mark.parametrize(
    "wrap",
    [
        wrappers.NormalizeObservation,
        wrappers.NormalizeReward,
        wrappers.FlattenObservation,
        wrappers.DictInfoToList,
        lambda envs: wrappers.ClipReward(envs, 0, 0.5),
        lambda envs: wrappers.DtypeObservation(envs, np.float64),
        lambda envs: wrappers.RescaleObservation(envs, np.float32(-1), np.float32(1)),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow encountered in cast")  # in Gymnasium's own bounds
def test_gymnasiums_vector_wrappers_give_the_same_results(wrap):
    both = [wrap(envs) for envs in pair(FAIRY_MINI)]
    reset_alike(both, seed=0)
    assert play_alike(both, 30) > 0


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_episode_statistics_are_recorded(mode):
    both = [wrappers.RecordEpisodeStatistics(envs) for envs in pair(FAIRY_MINI, mode=mode)]
    for envs in both:
        rng, (_, info) = np.random.default_rng(0), envs.reset(seed=0)
        for _ in range(60):
            *_, info = envs.step(random_actions(info["action_mask"], rng))
    ours, theirs = both
    assert any(ours.return_queue)
    assert (ours.return_queue, ours.length_queue) == (theirs.return_queue, theirs.length_queue)


@pytest.mark.parametrize(
    ("name", "value"),
    [("num_envs", 0), ("threads", 0), ("threads", 1.5), ("copy", "no"), ("autoreset_mode", "auto")],
)
def test_a_bad_batch_option_is_named(name, value):
    with pytest.raises((TypeError, ValueError), match=f"{name} must be"):
        gym.make_vec(FROSTY, **{name: value})


@pytest.mark.parametrize("size", [10**12, 10**30])
def test_a_batch_too_large_for_memory_is_refused_before_it_is_allocated(size):
    with pytest.raises(ValueError, match=r"num_envs=.* needs about .* memory"):
        gym.make_vec(FROSTY, size)
