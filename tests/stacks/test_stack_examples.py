"""The examples that need another library run and learn, and so does the code in their pages."""

import re
import runpy

import jax
import minari
import numpy as np
from playing import FROSTY, TASKS, TESTS, dealt, each_task, random_action

import coop_envs

EXAMPLES = TESTS.parent / "examples"


def test_ppo_in_one_jitted_loop_learns(win_rates):
    first, *_, last = win_rates("jax_ppo", 80)
    assert last > first + 0.3


def test_the_search_in_mctx_beats_random_play(win_rates):
    random, search = win_rates("mctx_search", 64)
    assert search > random + 0.1


def test_the_search_in_mctx_does_not_see_the_future():
    example = runpy.run_path(EXAMPLES / "mctx_search.py")
    env, search = example["env"], jax.jit(example["search"])
    states = jax.vmap(env.init)(jax.random.split(jax.random.key(0), 64))
    for step in range(6):
        states = jax.vmap(env.step)(states, example["at_random"](states, jax.random.key(step)))
    other_futures = coop_envs.functional(env.id).resample(states.row, range(64))
    assert not np.array_equal(other_futures, states.row)
    twins, key = states.replace(row=other_futures), jax.random.key(1)
    assert np.array_equal(search(states, key), search(twins, key))


def test_benchmarls_mappo_learns(win_rates):
    rates = win_rates("benchmarl_mappo", 7 * 16_384)
    assert np.mean(rates[-3:]) > 0.45  # random play wins 0.33


def test_tianshous_dqn_learns(win_rates):
    assert win_rates("tianshou_dqn", 10_000)[0] > 0.22


def test_the_minari_dataset_holds_games_that_replay(win_rates, monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    win_rates("minari_dataset", 3000)
    dataset = minari.load_dataset("coop-envs/frosty-parade/scripted-v0")
    env = dataset.recover_environment()
    assert dataset.total_steps >= 3000 and env.spec.id == FROSTY
    about = dataset.storage.get_episode_metadata(dataset.episode_indices)
    for episode, metadata in zip(dataset.iterate_episodes(), about, strict=True):
        observation, info = env.reset(seed=int(metadata["seed"]))
        for step, action in enumerate(episode.actions):
            assert np.array_equal(episode.observations[step], observation)
            assert np.array_equal(episode.infos["action_mask"][step], info["action_mask"])
            assert episode.infos["seat"][step] == info["seat"]
            observation, reward, terminated, _, info = env.step(action)
            assert (episode.rewards[step], episode.terminations[step]) == (reward, terminated)
        assert terminated and np.array_equal(episode.observations[-1], observation)
        assert np.array_equal(episode.infos["action_mask"][-1], info["action_mask"])


def test_a_small_model_sits_the_exam(capsys):
    runpy.run_path(EXAMPLES / "transformers_exam.py")["main"](2)
    printed = capsys.readouterr().out
    assert re.search(r"SmolLM2.*: regret 0\.\d+", printed) and "random: regret" in printed
    assert "2 replies, 0 invalid replies" in printed


def test_the_code_in_the_page_on_other_stacks_runs():
    page = (TESTS.parent / "docs" / "stacks.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    assert "jax_env" in code and "torchrl_env" in code
    exec(code, {})


def test_the_env_for_epymarl_runs_alone(win_rates):
    assert 0 < win_rates("epymarl_env", 200)[0] < 0.5


@each_task(TASKS)
def test_the_env_for_epymarl_plays_the_games_of_gym_make(env_id, options):
    env = runpy.run_path(EXAMPLES / "epymarl_env.py")["CoopEnv"](env_id, 3, 999, **options)
    plain, rng, terminated = dealt(env_id, 3, **options), np.random.default_rng(0), False
    env.reset(), plain.reset()
    sizes = env.get_env_info()
    while not terminated:
        actor, masks = int(plain.record.actor), np.array(env.get_avail_actions())
        assert masks.shape == (sizes["n_agents"], sizes["n_actions"])
        assert np.array_equal(masks[actor], plain.action_masks())
        assert np.array_equal(env.get_obs(), [plain.observe(s) for s in range(env.n_agents)])
        assert np.array_equal(env.get_state(), plain.state())
        actions = [random_action(mask, rng) for mask in masks]
        _, reward, terminated, truncated, _ = env.step(actions)
        assert (reward, terminated, truncated) == plain.step(actions[actor])[1:4]


def test_the_env_for_epymarl_says_when_its_limit_cuts_a_game():
    env = runpy.run_path(EXAMPLES / "epymarl_env.py")["CoopEnv"](FROSTY, episode_limit=1)
    _, _, terminated, truncated, info = env.step([72, 72])
    assert (terminated, truncated, info["episode_limit"]) == (False, True, True)
