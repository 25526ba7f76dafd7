"""`coop_envs.torchrl_env` plays Gymnasium's games, and TorchRL's own tools take it."""

import copy
import functools
import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from playing import FAIRY_MINI, FROSTY, TASKS, TINY, dealt, each_game, each_task
from torch.utils._python_dispatch import TorchDispatchMode
from torchrl.collectors import Collector, MultiSyncCollector
from torchrl.envs import (
    ActionMask,
    CatFrames,
    Compose,
    InitTracker,
    ParallelEnv,
    RewardSum,
    SerialEnv,
    StepCounter,
    TransformedEnv,
    check_env_specs,
)
from torchrl.envs.libs.pettingzoo import PettingZooWrapper
from torchrl.modules import RandomPolicy

import coop_envs

pytestmark = pytest.mark.filterwarnings("error:step..was called", "error:an illegal action")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def assert_shows(data, plain):
    actor = int(data["info", "seat"])
    assert actor == plain.record.actor
    assert np.array_equal(data["state"], plain.state("actor"))
    for seat, mask in enumerate(data["player", "action_mask"].numpy()):
        assert np.array_equal(data["player", "observation"][seat], plain.observe(seat))
        legal = np.flatnonzero(plain.action_masks()).tolist() if seat == actor else [0]
        assert np.flatnonzero(mask).tolist() == legal


@each_task([*TASKS, (TINY, {}), (FAIRY_MINI, {"observation_dtype": "int8"})])
def test_a_rollout_plays_the_games_of_gym_make(env_id, options, device="cpu"):
    env = coop_envs.torchrl_env(env_id, 2, 7, device, on_illegal="raise", **options)
    for game, steps in enumerate(env.rollout(60, break_when_any_done=False).cpu()):
        plain = dealt(env_id, 7 + game * 2**64, **options)
        for step in steps:
            assert_shows(step, plain)
            action, after = step["player", "action"][int(step["info", "seat"])], step["next"]
            _, reward, terminated, _, info = plain.step(action)
            assert_shows(after, plain)
            assert (after["player", "reward"] == np.float32(reward)).all()
            assert after["done"] == after["terminated"] == terminated
            assert all(value == info[key] for key, value in after["info"].items())
            if terminated:
                plain.reset()


def test_it_plays_the_same_games_on_every_device(device):
    test_a_rollout_plays_the_games_of_gym_make(FAIRY_MINI, {"players": 3}, device)


class Operations(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name = function.__name__.partition(".")[0]
        assert name not in ("_local_scalar_dense", "nonzero", "equal", "is_nonzero"), "it waits"
        return function(*args, **kwargs or {})


def test_on_a_gpu_neither_a_step_nor_a_reset_reads_a_value(emulated, monkeypatch):
    env = coop_envs.torchrl_env(FAIRY_MINI, 4, 0, emulated)
    data = env.reset()
    for name in ("numpy", "cpu", "tolist"):
        monkeypatch.setattr(torch.Tensor, name, lambda *_: pytest.fail("it copies to the host"))
    with Operations():
        after = env._step(env.rand_action(data))
        env._reset(after.set("_reset", after["done"]))


def test_the_games_move_to_cuda_and_back(cuda):
    ours, theirs = (coop_envs.torchrl_env(FAIRY_MINI, 4, seed=0) for _ in range(2))
    data, _ = ours.reset(), theirs.reset()
    for device in (cuda, "cpu"):
        played, data = ours.step_and_maybe_reset(ours.rand_action(data))
        moved = theirs.to(device).step_and_maybe_reset(played.exclude("next").to(device))[1]
        assert moved.device.type == device and torch.equal(moved["state"].cpu(), data["state"])


@pytest.mark.parametrize("name", ["meta", "cuda:99"])
def test_a_device_that_cannot_play_is_refused(name):
    for make in (lambda: strict(device=name), lambda: strict().to(name)):
        with pytest.raises(ValueError, match=name):
            make()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_games_unless_none_was_dealt_or_seeded(clone, device):
    env = strict(device=device)
    assert not torch.equal(clone(env).reset()["state"], clone(env).reset()["state"])
    data, twin = env.reset(), clone(env)
    for _ in range(20):
        data.update(twin.full_action_spec.rand())
        other, data = twin.step_and_maybe_reset(data.clone())[1], env.step_and_maybe_reset(data)[1]
        assert torch.equal(other["state"], data["state"])


@each_game
def test_torchrls_checker_accepts_it(env_id):
    check_env_specs(coop_envs.torchrl_env(env_id, 3, players=3))


def test_a_collector_takes_it_and_seeds_it():
    def collected():
        torch.manual_seed(0)
        env = coop_envs.torchrl_env(FAIRY_MINI, 8)
        collector = Collector(env, env.rand_action, frames_per_batch=400, total_frames=400)
        collector.set_seed(3)
        collector.reset()
        return next(iter(collector))

    first, second = collected(), collected()
    assert first.shape == (8, 50) and first["next", "done"].sum() > 8
    assert torch.equal(first["state"], second["state"])


strict = functools.partial(coop_envs.torchrl_env, FAIRY_MINI, 4, on_illegal="raise")


def masked(env):
    return TransformedEnv(env, ActionMask(("player", "action"), ("player", "action_mask")))


def with_usual_transforms(env):
    frames = CatFrames(2, dim=-1, in_keys=["state"], out_keys=["states"])
    return TransformedEnv(env, Compose(StepCounter(9), RewardSum(), InitTracker(), frames))


WRAPPED = {
    "bare": strict,
    "copied": lambda: copy.deepcopy(strict()),
    "ActionMask": lambda: masked(strict()),
    "transforms": lambda: with_usual_transforms(strict()),
    "copied transforms": lambda: copy.deepcopy(TransformedEnv(strict(), StepCounter(9))),
}
BATCHED = {
    "SerialEnv": lambda: SerialEnv(2, strict),
    "SerialEnv of two makers": lambda: SerialEnv(2, [strict, lambda: strict(reward="win")]),
    "SerialEnv in ActionMask": lambda: masked(SerialEnv(2, strict)),
    "ActionMask in SerialEnv": lambda: SerialEnv(2, lambda: masked(strict())),
    "SerialEnv in transforms": lambda: TransformedEnv(SerialEnv(2, strict), StepCounter(9)),
    "ParallelEnv": lambda: ParallelEnv(2, strict, mp_start_method="spawn"),
}


def assert_random_and_legal(steps):
    actions = steps["player", "action"]
    assert steps["player", "action_mask"].gather(-1, actions[..., None]).all()
    assert not steps["next", "info", "illegal_action"].any()
    assert len(actions.unique()) > 4 and steps["next", "done"].any()


@pytest.mark.parametrize("name", WRAPPED)
def test_torchrls_own_random_play_is_legal(name):
    env = WRAPPED[name]()
    env.set_seed(0)
    check_env_specs(env)
    assert_random_and_legal(env.rollout(40, break_when_any_done=False))
    policy = RandomPolicy(env.full_action_spec)
    assert_random_and_legal(env.rollout(40, policy, break_when_any_done=False))
    frames = 40 * env.batch_size.numel()
    outside, kept = env.full_action_spec.zero() - 1, []
    for policy, random_frames in [(None, 0), (lambda data: data.update(outside), frames)]:
        collector = Collector(
            env,
            policy,
            frames_per_batch=frames,
            init_random_frames=random_frames,
            trust_policy=True,
        )
        kept.append(collector)  # one that is dropped closes the env
        assert_random_and_legal(next(iter(collector)))
    collector.shutdown()


@pytest.mark.parametrize("name", BATCHED)
def test_in_torchrls_batches_a_policy_plays_and_the_spec_refuses_to_guess(name):
    def by_masks(data):
        masks = data["player", "action_mask"]
        return data.set(("player", "action"), (masks + torch.rand(masks.shape)).argmax(-1))

    env = BATCHED[name]()
    env.set_seed(0)
    for policy in (None, RandomPolicy(env.full_action_spec)):
        with pytest.raises(ValueError, match="pass a policy that reads"):
            env.rollout(40, policy, break_when_any_done=False)
    collector = Collector(env, by_masks, frames_per_batch=320, trust_policy=True)
    assert_random_and_legal(next(iter(collector)))
    collector.shutdown()


def test_the_masks_that_action_mask_gets_from_a_serial_env_are_not_trusted():
    """A reset gives it old ones for the envs that go on."""
    one_game = functools.partial(coop_envs.torchrl_env, FAIRY_MINI, on_illegal="raise")
    env = masked(SerialEnv(2, one_game))
    env.set_seed(0)
    with pytest.raises(ValueError, match="pass a policy that reads"):
        env.rollout(200, break_when_any_done=False)


def test_collectors_in_other_processes_play_legally_with_no_policy():
    collector = MultiSyncCollector([strict], None, frames_per_batch=160)
    assert_random_and_legal(next(iter(collector)))
    collector.shutdown()


def test_a_spec_that_has_no_games_draws_no_actions():
    env = strict()
    env.reset()
    for spec in (strict().full_action_spec, pickle.loads(pickle.dumps(env.full_action_spec))):
        with pytest.raises(ValueError, match="does not know which actions are legal"):
            spec.rand()


def test_the_spec_alone_draws_legal_actions():
    for env in (strict(), with_usual_transforms(strict())):
        data = env.reset()
        for _ in range(30):
            data = env.step_and_maybe_reset(data.update(env.full_action_spec.rand()))[1]
    assert env.full_action_spec["player", "action"].rand((3,)).shape == (3, 4, 2)


def test_action_mask_may_narrow_the_legal_actions():
    env = masked(coop_envs.torchrl_env(FROSTY, 4, seed=0))
    data = env.reset()
    legal = data["player", "action_mask"]
    first = legal & (legal.cumsum(-1) == 1)
    env.full_action_spec["player", "action"].update_mask(first)
    assert not torch.equal(first, legal)
    for _ in range(20):
        assert torch.equal(env.rand_action(data)["player", "action"], first.byte().argmax(-1))


def test_different_seeds_share_no_deals():
    envs = [coop_envs.torchrl_env(FROSTY, 512, seed) for seed in (0, 1, 512)]
    deals = torch.cat([env.reset()["state"] for env in envs for _ in range(2)])
    assert len(deals.unique(dim=0)) > 0.99 * len(deals)  # a few may look alike


def test_finished_games_wait_for_the_others(device):
    env = coop_envs.torchrl_env(FAIRY_MINI, 16, 0, device, on_illegal="raise")
    steps = env.rollout(200, break_when_any_done=False, break_when_all_done=True)["next"]
    assert steps.shape[1] < 200 and steps["done"][:, -1].all()
    assert not steps["done"][:, -2].all() and steps["done"][:, -2].any()
    only_the_first = (torch.arange(16, device=device) == 0)[:, None]
    now = env._reset(env.full_done_spec.zero().set("_reset", only_the_first))
    assert torch.equal(now["state"][1:], steps["state"][1:, -1])
    assert torch.equal(now["done"], ~only_the_first)


def test_misuse_is_refused_and_changes_nothing():
    env = coop_envs.torchrl_env(FROSTY, 2, seed=0, on_illegal="raise")
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.full_action_spec.zero())
    data = env.reset()
    for actions, message in [([[72, 0], [60, 0]], "env 1: .* illegal"), ([[0, 0], [-1, 0]], "env")]:
        with pytest.raises(ValueError, match=message):
            env.step(data.clone().set(("player", "action"), torch.tensor(actions)))
    after = env.step(data.set(("player", "action"), torch.tensor([[72, 99], [72, -5]])))["next"]
    assert np.array_equal(after["player", "observation"][0, 1], dealt(FROSTY).step(72)[0])
    with pytest.raises(ValueError, match="MiB of memory"):
        coop_envs.torchrl_env(FROSTY, 10**12)


@pytest.mark.parametrize("make", [coop_envs.aec_env, coop_envs.parallel_env])
def test_torchrls_pettingzoo_wrapper_takes_one_game(make):
    env = PettingZooWrapper(make(FROSTY), use_mask=True, categorical_actions=True)
    check_env_specs(env)
