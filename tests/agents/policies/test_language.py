"""`from_text` makes an agent of any function from a prompt to a reply."""

import re
import threading
import time

import numpy as np
import pytest
from playing import FAIRY_MINI, FROSTY, FROSTY_MINI, IDS, LEADER, dealt

import coop_agents
import coop_envs


def listed(prompt):
    return re.findall(r"^\d+: (.*)", prompt.partition("# Your legal actions")[2], re.MULTILINE)


def says_last(prompt):
    return f"Let me see. Action: **{listed(prompt)[-1]}**."


def plays_last(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(1)


def steps_of(env_id, agent, **options):
    result = coop_agents.evaluate(env_id, agent, 4, split="training", record=True, **options)
    return result.trajectories["actions"]


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("place", [-1, -2])
def test_it_plays_what_the_reply_names(env_id, place):
    def plays(observations, masks):
        return [np.flatnonzero(mask)[place if mask.sum() > 1 else 0] for mask in masks]

    env = dealt(env_id, players=3)
    agent = coop_agents.from_text(lambda prompt: listed(prompt)[place], env, concurrency=3)
    assert np.array_equal(steps_of(env_id, agent, players=3), steps_of(env_id, plays, players=3))
    assert agent.counts["replies"] > 0 == agent.counts["invalid replies"]


@pytest.mark.parametrize("env_id", IDS)
def test_its_first_prompt_is_that_of_the_text_env(env_id):
    prompts, env = [], dealt(env_id, 5)
    agent = coop_agents.from_text(lambda prompt: prompts.append(prompt) or "", env, retries=0)
    agent(env.observe(0), np.ones(env.action_space.n, bool))
    expected = coop_envs.text_env(env_id).reset(seed=5)[0]
    assert prompts[0].partition("# Your legal")[0] == expected.partition("# Your legal")[0]


def test_a_follower_is_shown_the_word_and_no_tile():
    prompts, env = [], dealt(LEADER)
    env.step(env.parse_action("discard"))
    observation, *_, info = env.step(env.parse_action("say 4"))
    agent = coop_agents.from_text(lambda prompt: prompts.append(prompt) or "discard", env)
    assert agent(observation, info["action_mask"]) == env.parse_action("discard")
    assert "Seat 1 leads" in prompts[0] and "Word: 4" in prompts[0]
    assert re.search(r"Tile +Frosty( +\?){6}", prompts[0])


def test_invalid_replies_are_asked_again_and_counted():
    def second_try(prompt):
        return says_last(prompt) if "not accepted: it names no action" in prompt else "hm"

    agent = coop_agents.from_text(second_try, FROSTY_MINI)
    assert np.array_equal(steps_of(FROSTY_MINI, agent), steps_of(FROSTY_MINI, plays_last))
    assert agent.counts["replies"] == 2 * agent.counts["invalid replies"] > 0
    assert agent.counts["fallbacks"] == 0
    silent = coop_agents.from_text(lambda prompt: None, FROSTY_MINI, retries=3)
    result = coop_agents.evaluate(FROSTY_MINI, silent, 5, split="training", record=True)
    masks = result.trajectories["action_masks"]
    assert np.array_equal(result.trajectories["actions"], masks.argmax(1))
    choices = (masks.sum(1) > 1).sum()
    expected = {"replies": 4 * choices, "invalid replies": 4 * choices, "fallbacks": choices}
    assert result.counts == expected


def test_as_many_calls_run_at_once_as_the_setting_says():
    together, threads = threading.Barrier(4, timeout=30), set()

    def ask(prompt):
        threads.add(threading.current_thread())
        together.wait()
        return "discard"

    rules = coop_envs.functional(FROSTY)
    states = rules.reset(range(12))
    given = (rules.observe(states), rules.action_masks(states))
    assert set(coop_agents.from_text(ask, rules, concurrency=4)(*given)) == {72}
    assert len(threads) == 4
    together, threads = threading.Barrier(1), set()
    coop_agents.from_text(ask, rules)(*given)
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_failure_of_ask_names_its_game(concurrency):
    seed = int(coop_agents.evaluate(FROSTY, "random", 3).rows["seed"][2])
    table = dealt(FROSTY, seed).render_for(0, "ansi")

    def ask(prompt):
        if table in prompt:
            raise TimeoutError("no answer")
        return "discard"

    agent = coop_agents.from_text(ask, FROSTY, concurrency)
    with pytest.raises(RuntimeError, match="in game 2, for seat 0: TimeoutError: no answer"):
        coop_agents.evaluate(FROSTY, agent, 5)


def test_no_call_starts_after_one_has_failed():
    first_table = dealt(FROSTY, 0).render_for(0, "ansi")
    both_asked, calls = threading.Barrier(2, timeout=30), []

    def ask(prompt):
        calls.append(prompt)
        if len(calls) <= 2:
            both_asked.wait()
        if first_table not in prompt:
            raise TimeoutError
        time.sleep(0.2)
        return "hm"  # which would be asked again

    rules = coop_envs.functional(FROSTY)
    states = rules.reset(range(50))
    with pytest.raises(RuntimeError, match="row 1 of the batch"):
        coop_agents.from_text(ask, rules, 2)(rules.observe(states), rules.action_masks(states))
    assert len(calls) == 2


def test_it_is_told_the_rules_of_the_task_that_it_plays():
    prompts = []
    agent = coop_agents.from_text(lambda prompt: prompts.append(prompt), FROSTY, retries=0)
    result = coop_agents.evaluate(FROSTY_MINI, agent, 1)
    assert all(coop_envs.text_env(FROSTY_MINI).rules in prompt for prompt in prompts)
    assert result.counts["replies"] == agent.counts["replies"] == len(prompts) > 0


def test_bad_arguments_are_refused():
    with pytest.raises(TypeError, match="ask must be a function"):
        coop_agents.from_text("gpt", FROSTY)
    with pytest.raises(ValueError, match="concurrency must be"):
        coop_agents.from_text(says_last, FROSTY, concurrency=0)
    with pytest.raises(RuntimeError, match=r"game 0.* a reply must be text, not dict"):
        coop_agents.evaluate(FROSTY, coop_agents.from_text(lambda prompt: {}, FROSTY), 1)


AGENTS = """
import coop_agents

def mute(env):
    return coop_agents.from_text(lambda prompt: "", env)

def broken(env):
    return coop_agents.from_text(lambda prompt: 1 / 0, env)
"""


def test_the_commands_take_it_as_a_factory(command, tmp_path):
    (tmp_path / "talkers.py").write_text(AGENTS)
    assert (
        "invalid replies"
        in command(
            f"eval {FAIRY_MINI} talkers:mute --games 3 --regret --set fairies=3 unicorns=1"
        ).out
    )
    mixed = command(f"crossplay {FAIRY_MINI} talkers:mute random --games 3").out
    assert "talkers:mute" in mixed and mixed.count("fallbacks") == 1
    with pytest.raises(RuntimeError, match=r"in game 0.*ZeroDivisionError"):
        command(f"eval {FAIRY_MINI} talkers:broken --games 3")
