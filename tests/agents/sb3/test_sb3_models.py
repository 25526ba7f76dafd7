"""A Stable-Baselines3 model is judged as it was trained, or refused for the true reason."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from playing import FAIRY, LEADER
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecMonitor, VecNormalize

from coop_agents import evaluate, load, sb3_vec_env
from coop_envs import Context, SeatEnv

pytestmark = pytest.mark.usefixtures("quiet_illegal_actions")


@pytest.fixture(scope="module")
def steps():
    recorded = evaluate(FAIRY, "random", 20, split="training", record=True).trajectories
    return recorded["observations"], recorded["action_masks"]


def trained(env):
    return MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(64)


def predicted(model, observations, masks):
    return model.predict(observations, action_masks=masks, deterministic=True)[0].tolist()


def test_a_model_under_vec_normalize_is_judged_with_its_statistics(steps, tmp_path):
    env = VecNormalize(sb3_vec_env(FAIRY, 2))
    model, (observations, masks) = trained(VecMonitor(env)), steps
    expected, count = predicted(model, env.normalize_obs(observations), masks), env.obs_rms.count
    assert expected != predicted(model, observations, masks)
    model.save(tmp_path / "Model.zip")
    env.save(tmp_path / "Stats.pkl")
    spec = f"sb3:{tmp_path}/Model.zip"
    for agent in (model, f"{spec}@normalize={tmp_path}/Stats.pkl"):
        assert load(agent, FAIRY)(observations, masks).tolist() == expected
    assert len({load(agent, FAIRY).origin.digest for agent in (model, agent)}) == 1
    assert env.obs_rms.count == count
    for agent in (spec, MaskablePPO.load(tmp_path / "Model.zip")):
        with pytest.raises(ValueError, match=r"a wrapper had changed.*normalize=FILE"):
            load(agent, FAIRY)
    with pytest.raises(ValueError, match="loaded into an env without it"):
        load(MaskablePPO.load(tmp_path / "Model.zip", env=sb3_vec_env(FAIRY, 2)), FAIRY)


def test_normalised_rewards_alone_change_nothing(steps, tmp_path):
    model = trained(VecNormalize(sb3_vec_env(FAIRY, 2), norm_obs=False))
    model.save(tmp_path / "model.zip")
    for agent in (model, f"sb3:{tmp_path}/model.zip"):
        assert load(agent, FAIRY)(*steps).tolist() == predicted(model, *steps)


def test_a_model_under_gymnasiums_observation_wrappers_is_refused_also_from_its_file(tmp_path):
    with pytest.raises(ValueError, match="under an ObservationWrapper; evaluate a function"):
        load(trained(wrappers.NormalizeObservation(gym.make(FAIRY))), FAIRY)
    env = gym.make(FAIRY)
    halved = trained(wrappers.TransformObservation(env, lambda o: o / 2, env.observation_space))
    halved.save(tmp_path / "halved.zip")
    with pytest.raises(ValueError, match="a wrapper had changed"):
        load(f"sb3:{tmp_path}/halved.zip", FAIRY)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_model_gets_the_type_of_observation_that_it_was_trained_on(dtype):
    model = trained(VecNormalize(sb3_vec_env(FAIRY, 2, observation_dtype=dtype)))
    same_type, other_type = (
        evaluate(FAIRY, model, 20, split="training", record=True, observation_dtype=given)
        for given in sorted(["float32", "int8"], key=lambda given: given != dtype)
    )
    steps = same_type.trajectories
    seen = model.env.normalize_obs(steps["observations"])
    assert steps["actions"].tolist() == predicted(model, seen, steps["action_masks"])
    assert (same_type.rows == other_type.rows).all()
    assert same_type.final_observations.dtype == dtype


class Halving(gym.Wrapper):
    def reset(self, **arguments):
        observation, info = self.env.reset(**arguments)
        return observation / 2, info

    def step(self, action):
        observation, *rest = self.env.step(action)
        return observation / 2, *rest


def test_a_wrapper_of_no_known_kind_is_noticed_by_what_it_did():
    plain = DummyVecEnv([lambda: Halving(gym.make(FAIRY))])
    for env in (plain, VecNormalize(plain)):
        with pytest.raises(ValueError, match="a wrapper had changed"):
            load(trained(env), FAIRY)


class Reversed(gym.ActionWrapper):
    def action(self, action):
        return self.action_space.n - 1 - action

    def action_masks(self):
        return self.unwrapped.action_masks()[::-1]


def test_a_saved_model_that_was_trained_under_an_action_wrapper_is_refused(tmp_path):
    for wrap in (lambda env: env, lambda env: VecNormalize(env, norm_obs=False)):
        trained(wrap(DummyVecEnv([lambda: Reversed(gym.make(FAIRY))]))).save(tmp_path / "model")
        for agent in (f"sb3:{tmp_path}/model.zip", MaskablePPO.load(tmp_path / "model")):
            with pytest.raises(ValueError, match="under a wrapper of actions"):
                load(agent, FAIRY)
    shifted = gym.make(FAIRY)
    shifted.action_space = gym.spaces.Discrete(49, start=1)
    PPO("MlpPolicy", shifted).save(tmp_path / "shifted")
    with pytest.raises(ValueError, match="under a wrapper of actions"):
        load(f"sb3:{tmp_path}/shifted.zip", FAIRY)


def test_the_actions_of_more_players_are_no_sign_of_a_wrapper(steps, tmp_path):
    model = MaskablePPO("MlpPolicy", sb3_vec_env(FAIRY, 1, players=4), n_steps=2, batch_size=2)
    model.set_random_seed(0)
    model.learn(2).save(tmp_path / "model")
    assert load(f"sb3:{tmp_path}/model.zip", FAIRY)(*steps).tolist() == predicted(model, *steps)


def test_masks_of_a_users_own_are_noticed_in_a_model_that_holds_its_env(steps):
    def only_the_first(env):
        return np.arange(49) == env.unwrapped.action_masks().argmax()

    model = trained(ActionMasker(gym.make(FAIRY), lambda env: env.unwrapped.action_masks()))
    assert load(model, FAIRY)(*steps).tolist() == predicted(model, *steps)
    narrowed = DummyVecEnv([lambda: ActionMasker(gym.make(FAIRY), only_the_first)] * 4)
    with pytest.raises(ValueError, match="under a wrapper of masks"):
        load(trained(narrowed), FAIRY)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda env: PPO("MlpPolicy", VecFrameStack(DummyVecEnv([lambda: env]), 3)), "stacked"),
        (lambda env: PPO("MlpPolicy", wrappers.FrameStackObservation(env, 2)), "stacked"),
        (lambda env: PPO("MlpPolicy", Reversed(env)), "an ActionWrapper"),
        (lambda env: RecurrentPPO("MlpLstmPolicy", env), "is recurrent"),
    ],
)
def test_a_model_that_needs_more_than_an_observation_is_refused_for_that(make, reason):
    with pytest.raises(ValueError, match=reason):
        evaluate(FAIRY, make(gym.make(FAIRY)), 5)


@pytest.mark.parametrize("algorithm", [DQN, QRDQN, PPO, A2C])
def test_a_model_that_knows_no_masks_plays_its_best_legal_action(algorithm, steps, tmp_path):
    small = {"buffer_size": 100} if algorithm in (DQN, QRDQN) else {}
    model, (observations, masks) = algorithm("MlpPolicy", gym.make(FAIRY), seed=0, **small), steps
    model.save(tmp_path / "model.zip")
    favourite = model.predict(observations, deterministic=True)[0]
    for agent in (model, f"sb3:{tmp_path}/model.zip"):
        policy = load(agent, FAIRY)
        assert (policy(observations, np.ones_like(masks)) == favourite).all()
        assert masks[np.arange(len(masks)), policy(observations, masks)].all()


def test_a_model_trained_on_other_options_says_so_in_its_results():
    with pytest.warns(UserWarning, match=r"players=3 \(here 2\)"):
        result = evaluate(FAIRY, PPO("MlpPolicy", gym.make(FAIRY, players=3)), 2)
    assert result.played[0]["trained_with"] == {"players": 3}


def test_statistics_are_refused_for_a_model_that_trained_without_them(tmp_path):
    trained(sb3_vec_env(FAIRY, 2)).save(tmp_path / "model")
    VecNormalize(sb3_vec_env(FAIRY, 2)).save(tmp_path / "stats")
    with pytest.raises(ValueError, match="was not trained under VecNormalize"):
        load(f"sb3:{tmp_path}/model.zip@normalize={tmp_path}/stats", FAIRY)


def test_a_recurrent_model_of_one_seat_plays_with_a_memory_for_each_seat(steps, tmp_path):
    env = SeatEnv(gym.make(FAIRY), 0, [load("scripted", FAIRY)])
    sizes = {"lstm_hidden_size": 8, "n_lstm_layers": 2}
    model = RecurrentPPO("MlpLstmPolicy", env, n_steps=8, batch_size=8, policy_kwargs=sizes, seed=0)
    model.learn(8).save(tmp_path / "model")
    streams, rows = steps[0][:200].reshape(50, 4, -1), np.arange(4)
    state, expected = None, []
    for observations in streams:
        actions, state = model.predict(observations, state, deterministic=True)
        expected.append(actions.tolist())
    assert expected != [model.predict(each, deterministic=True)[0].tolist() for each in streams]
    for agent in (model, f"sb3:{tmp_path}/model.zip"):
        policy = load(agent, FAIRY)
        for step, observations in enumerate(streams):
            own = np.roll(rows, step)
            context = Context(own // 2, own % 2, np.full(4, step == 0), own)
            actions = policy(observations[own], np.ones((4, 49), bool), context)
            assert actions.tolist() == [expected[step][row] for row in own]
        with_three = evaluate(FAIRY, policy, 3, players=3).played[0]
        assert (with_three["memory"], with_three["trained_with"]) == ("game", {"players": 2})


def test_a_recurrent_model_that_trained_without_forced_steps_never_remembers_one(tmp_path):
    def memories(policy, skip_forced):
        evaluate(LEADER, policy, 1, skip_forced=skip_forced)
        return np.array(list(policy.memories.kept.values())[:2])

    env = gym.make(LEADER, skip_forced=True)
    env, sizes = SeatEnv(env, 1, [load("scripted", env)]), {"lstm_hidden_size": 8}
    model = RecurrentPPO("MlpLstmPolicy", env, n_steps=8, batch_size=8, policy_kwargs=sizes, seed=0)
    model.save(file := tmp_path / "model.zip")
    expected = memories(load(model, env), True)
    assert expected.any()
    for policy in (load(model, LEADER), load(f"sb3:{file}@skip_forced=true", LEADER)):
        assert np.allclose(memories(policy, False), expected, atol=1e-6)
    assert not np.allclose(memories(load(f"sb3:{file}", LEADER), False), expected, atol=1e-6)
