"""A prompt has the match so far, as its seat saw it, from `from_text` and `text_env` alike."""

import copy
import itertools
import pickle
import re

import gymnasium as gym
import numpy as np
import prompt_reader
import pytest
from gymnasium.utils.env_checker import check_env
from playing import FAIRY, FROSTY, FROSTY_POSITION, HIDDEN, LEADER, TASKS, dealt, each_task

import coop_agents
import coop_envs
from coop_agents.evaluation.stepwise import Match
from coop_envs.apis.env import name_as_seen
from coop_envs.apis.history import MAX_LINE
from coop_envs.apis.policy import Player
from coop_envs.replay import Replay

WATCHABLE = [task for task in TASKS if not task[1].get("skip_forced")]


def section(prompt, title):
    return prompt.partition(f"# {title}\n")[2].partition("\n\n#")[0].splitlines()


def history(prompt):
    return section(prompt, "The match so far")[1:]


def varied(observations, masks):
    """Legal actions that depend on the masks alone."""
    ranks = (np.arange(masks.shape[1]) * 37 + masks.sum(1)[:, None] * 101) % 131 + 1
    return (masks * ranks).argmax(1)


def choice(prompt):
    numbers = re.findall(r"^(\d+): ", prompt, re.MULTILINE)
    return numbers[len(numbers) * 2 // 3]


def listening(env, **settings):
    """An agent, and the list of its prompts."""
    prompts = []
    return coop_agents.from_text(lambda p: prompts.append(p) or choice(p), env, **settings), prompts


def steps(env, agent, seat, games=1):
    """Play a match, and give each action just before it is taken."""
    players = [Player(varied)] * env.task.players
    players[seat] = Player(agent)
    match = Match(players, 0)
    for _ in range(games):
        over = False
        while not over:
            yield (action := match.act(env))
            over = env.step(action)[2]
        match.game_over(env)
        env.reset()


@each_task(WATCHABLE)
def test_it_tells_the_true_game_and_the_env_gives_the_same_prompts(env_id, options):
    env = dealt(env_id, 3, **options)
    (agent, prompts), told = listening(env, history=40), []
    for action in steps(env, agent, 0, games=2):
        if env.record.actor == 0 and env.action_masks().sum() > 1:
            lines = [line for line in history(prompts[-1]) if not line.startswith("Game")]
            assert len(history(prompts[-1])) <= 40 and len(lines) >= min(len(told), 38)
            assert all(map(str.__contains__, lines[::-1], told[::-1]))
            assert all(len(line) < MAX_LINE for line in lines)
            # Not every observation has the last steps.
            true = re.sub(r"last turn:.*|Last:.*|Goal:.*", "", env.render_for(0, "ansi"))
            assert all(line.rstrip() in prompts[-1] for line in true.splitlines())
            assert f"{action}: {env.action_name(action)}\n" in prompts[-1]
        if not env.action_name(action).startswith("say"):
            told.append(f"seat {env.record.actor}: {env.action_name(action)}")

    text = coop_envs.text_env(env_id, partner=varied, seat=0, match=2, history=40, **options)
    (prompt, info), asked, over = text.reset(seed=3), [], False
    while not over:
        asked += [prompt] * (len(info["legal_actions"]) > 1)
        prompt, _, over, _, info = text.step(choice(prompt))
        assert prompt in text.observation_space
    assert asked == prompts
    assert history(prompt)[-1] == f"Game 2 ends with a score of {info['scores'][1]}."


@pytest.mark.parametrize(("seat", "seed"), [(0, 3), (1, 1)])
def test_a_line_has_the_parade_the_hands_the_word_as_heard_and_the_place(seat, seed):
    env = dealt(LEADER, seed, kids=4, shuffle_words=True, word_noise=0.5)
    (agent, prompts), lines, word = listening(env), [], ""
    for action in steps(env, agent, seat):
        if env.record.actor == seat and env.action_masks().sum() > 1:
            assert [line.partition(", which")[0] for line in history(prompts[-1])] == lines
            assert prompts[-1].count("which completes the tile") == env.record.score
        name, position = name_as_seen(env, action, seat), env.get_state()
        if name.startswith("say"):
            word = f", word {name[-1]}"
            continue
        parade = "".join(map(str, position["parade"]))
        hands = ["".join(str(c)[0] for c in position["hands"][s]) or "-" for s in (seat, 1 - seat)]
        actor = int(env.record.actor != seat)
        name = re.sub(r"seat \d", f"seat {1 - actor}", name)
        place = "".join(f" (place {parade.index(k) + 1})" for k in re.findall(r"kid (\d)", name))
        lines.append(f"parade {parade}, hands {'/'.join(hands)}{word}, seat {actor}: {name}{place}")
        word = ""
    assert "which completes" in prompts[-1] and ", word" in prompts[-1]


def prompts_from(env_id, position, actions, seat, seed=0, **options):
    """What one seat is asked while these actions are played, whatever it replies."""
    env = dealt(env_id, **options)
    env.reset(seed=seed, options={"state": position})
    agent, prompts = listening(env)
    match = Match([Player(agent) if each == seat else None for each in range(2)], 0)
    for action in actions:
        (match.act if env.record.actor == seat else match.skip)(env)
        env.step(env.parse_action(action))
    return prompts


def test_a_follower_learns_neither_the_tile_nor_the_leaders_numbering():
    def asked(word, **changes):
        actions = [f"say {word}", "move kid 4 back", "move kid 6 forward", f"say {word}", "discard"]
        position = FROSTY_POSITION | {"numberings": [[3, 1, 2], [1, 2, 3]]} | changes
        return prompts_from(LEADER, position, actions, 0, words=3, shuffle_words=True)

    tiles = [[6, 5, 4, 3, 2, 1], [1, 3, 2, 4, 5, 6]]
    assert asked(1) == asked(2, tiles=tiles, numberings=[[3, 1, 2], [2, 3, 1]]) != asked(2)
    assert history(asked(1)[-1])[0].endswith("word 3, seat 0: move kid 4 back (place 4)")


def test_under_noise_a_follower_has_only_what_it_heard_and_a_leader_what_it_said():
    def asked(word, seat, seed):
        actions = [f"say {word}", "move kid 4 back", "move kid 6 forward", "say 1", "discard"]
        return tuple(prompts_from(LEADER, FROSTY_POSITION, actions, seat, seed, word_noise=1))

    assert all(asked(1, 0, seed) == asked(2, 0, seed) for seed in range(4))
    assert len({asked(1, 0, seed) for seed in range(4)}) > 1
    assert len({asked(1, 1, seed) for seed in range(4)}) == 1
    assert asked(1, 1, 0) != asked(2, 1, 0)


def test_a_hidden_hand_stays_hidden():
    position = FROSTY_POSITION | {"decks": [[5, 3, 1, 2, 4], []]}
    other = position | {"hands": [[1, 4, "wild"], [2, 4, 6]], "decks": [[5, 3, 1, 2, 2], []]}
    actions = ["move kid 4 back", "move kid 6 forward", "discard"]
    first, second = (prompts_from(HIDDEN, one, actions, 0) for one in (position, other))
    assert first == second and "/???" in history(first[-1])[1]


def test_it_records_what_was_played_and_not_what_it_replied():
    prompts = prompts_from(FROSTY, FROSTY_POSITION, ["move kid 4 back", "discard", "discard"], 0)
    assert f"{choice(prompts[0])}: move kid 4 back" not in prompts[0]
    assert history(prompts[1])[0].endswith("seat 0: move kid 4 back (place 4)")


@pytest.mark.parametrize("env_id", [FROSTY, LEADER, FAIRY])
@pytest.mark.parametrize("fields", [0, 4, 9])
def test_where_nobody_calls_watch_it_plays_without_a_history(env_id, fields):
    def asked(**settings):
        agent, prompts = listening(env_id, **settings)

        def own_loop(observations, masks, context):
            given = coop_envs.Context(*context[:fields]) if fields else None
            return agent(observations, masks, given)

        coop_agents.evaluate(env_id, own_loop, 2, match=2, split="training")
        return prompts

    prompts, without = asked(), asked(history=0)
    changed = [one for one, other in zip(prompts, without, strict=True) if one != other]
    # Until a step is missed, what it has is true: a leader speaks straight after its first step.
    assert all(len(history(prompt)) <= 2 and "seat 1:" not in prompt for prompt in changed)
    assert len(changed) <= 4 * (fields == 9)


def test_it_does_not_watch_under_skip_forced_and_does_again_without():
    agent, prompts = listening(dealt(FAIRY, skip_forced=True))
    coop_agents.evaluate(FAIRY, agent, 1, skip_forced=True)
    assert prompts and not any(map(history, prompts))
    coop_agents.evaluate(FAIRY, agent, 1)
    assert history(prompts[-1])
    agent, prompts = listening(FAIRY)
    coop_agents.evaluate(FAIRY, agent, 1, skip_forced=True)
    assert prompts and not any(map(history, prompts))


def test_the_exam_gives_it_no_history():
    agent, prompts = listening("FrostyParadeExpert-v0")
    (result,) = coop_agents.exam("FrostyParadeExpert-v0", agent, 3)["results"]
    assert len(prompts) == 3 and not any(map(history, prompts)) and result["without_memory"]


def test_each_seat_of_each_match_has_a_history_of_its_own():
    def asked(batch_size):
        agent, prompts = listening(LEADER)
        coop_agents.evaluate(LEADER, agent, 2, match=2, split="training", batch_size=batch_size)
        return sorted(prompts)

    prompts = asked(2)
    assert prompts == asked(1) and max(prompt.count(" ends with a") for prompt in prompts) == 1


def test_a_call_that_failed_is_tried_again_with_the_same_prompt():
    def every_other(prompt):
        tries.append(prompt)
        return choice(prompt) if len(tries) % 2 == 0 else 1 / 0

    def trying_again(observations, masks, context):
        try:
            return flaky(observations, masks, context)
        except RuntimeError:
            return flaky(observations, masks, context)

    tries, flaky, (agent, prompts) = (
        [],
        coop_agents.from_text(every_other, LEADER),
        listening(LEADER),
    )
    trying_again.watch = flaky.watch
    for one in (agent, trying_again):
        list(steps(dealt(LEADER), one, 0))
    assert tries[::2] == tries[1::2] == prompts


def test_catching_up_asks_nothing_again_and_gives_the_same_history():
    agent, prompts = listening(LEADER)
    actions = list(itertools.islice(steps(dealt(LEADER), agent, 0), 40))
    replay = Replay(LEADER, {}, actions, seed=0)
    actors = [int(env.record.actor) for env, action in replay.steps() if action is not None]
    del actions[np.flatnonzero(np.equal(actors, 0))[-1] :]
    again, asked = listening(LEADER)
    match = Match([Player(again), Player(varied)], 0).catch_up(replay)
    assert not asked
    *_, (env, _) = replay.steps()
    match.act(env)
    assert asked == prompts[-1:] and len(history(asked[0])) > 20


def test_a_match_is_an_episode_that_pays_every_tile_and_a_copy_goes_on_alike():
    partner = coop_agents.load("scripted", FROSTY)
    env = coop_envs.text_env(FROSTY, partner=[partner], seat=1, match=3, kids=3, render_mode="ansi")
    (prompt, info), earned, rounds, over = env.reset(seed=0), 0.0, set(), False
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    assert env.get_state()["turn"] == 1 and "> Seat 1" in env.render()
    while not over:
        rounds.add((info["round"], len(info["scores"]), info["seat"]))
        prompts = {one.step(choice(prompt))[0] for one in copies}
        prompt, reward, over, _, info = env.step(choice(prompt))
        earned += reward
        assert prompts == {prompt}
    assert rounds == {(0, 0, 1), (1, 1, 1), (2, 2, 1)} and earned == sum(info["scores"]) > 0
    assert env.step("discard")[:3] == (prompt, 0.0, True)
    assert "Game" not in "".join(history(env.reset()[0]))
    check_env(coop_envs.text_env(FAIRY, partner=varied, match=2), skip_render_check=True)


def test_a_match_that_is_cut_before_the_seat_acts_still_takes_a_step():
    env = coop_envs.text_env(FROSTY, partner=varied, seat=2, players=3, max_episode_steps=1)
    assert env.reset(seed=0)[1]["legal_actions"] == []
    assert env.step("")[1:4] == (0.0, False, True)


def test_bad_arguments_are_refused():
    for arguments, cause in [
        ({"match": 5}, "need a partner"),
        ({"partner": varied, "history": -1}, "history must be"),
        ({"partner": varied, "seat": 2}, "seat must be"),
        ({"partner": varied, "skip_forced": True}, "skip_forced=True plays some steps"),
        ({"partner": "generated"}, "coop_agents.load"),
    ]:
        with pytest.raises((ValueError, TypeError), match=cause):
            coop_envs.text_env(LEADER, **arguments)
    with pytest.raises(gym.error.ResetNeeded):
        coop_envs.text_env(LEADER, partner=varied).step("discard")
    with pytest.raises(ValueError, match="history must be"):
        coop_agents.from_text(choice, LEADER, history=2001)


@pytest.mark.slow
def test_a_program_that_reads_only_the_prompt_gains_over_a_match_but_not_without_the_history():
    readers = (prompt_reader.ask, prompt_reader.without_history)
    whole, cut = (prompt_reader.scores(reader, 60) for reader in readers)
    gain, error = prompt_reader.interval(whole[:, 4] - whole[:, 0])
    assert gain - error > 0.4
    gain, error = prompt_reader.interval(cut[:, 4] - cut[:, 0])
    assert abs(gain) < error < 0.4
