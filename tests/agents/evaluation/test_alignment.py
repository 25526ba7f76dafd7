"""`crossplay(align_words=True)` tells a code under other names from another code."""

import json
from pathlib import Path

import numpy as np
import pytest
from playing import FAIRY, LEADER, SILENT

from coop_agents import crossplay, load
from coop_agents.evaluation import alignment
from coop_envs.core.task import make_task

TASK = make_task(LEADER, {})
SAY, WORD = TASK.game.action_kinds["say"].start, TASK.observation_parts["word"].start
CALLS = np.array([2, 0, 1, 5, 3, 4])  # what a copy calls each word; it is not its own inverse


class Copy:
    """A policy under other names, written without the package's own renaming."""

    def __init__(self, policy):
        self.policy, self.has_memory = policy, policy.has_memory
        self.watch = policy.watch and (lambda seen, context: policy.watch(*self.own(seen, context)))

    def own(self, observations, context):
        observations[:, WORD : WORD + 6] = observations[:, WORD + CALLS]
        previous = context.previous_action.copy()
        previous[previous >= SAY] = SAY + CALLS.argsort()[previous[previous >= SAY] - SAY]
        return observations, context._replace(previous_action=previous)

    def __call__(self, observations, masks, context):
        observations, context = self.own(observations, context)
        actions = self.policy(observations, masks, context)
        actions[actions >= SAY] = SAY + CALLS[actions[actions >= SAY] - SAY]
        return actions


@pytest.mark.parametrize(
    ("spec", "players"),
    [("team@n=0", 2), ("practice@n=6", 2), ("generated@family=kid@code=1", 2), ("scripted", 3)],
    ids=["a network", "with a memory", "watching", "three players"],
)
def test_an_agent_beside_a_renamed_copy_of_itself_gets_back_its_own_score(spec, players):
    agents = [spec, Copy(load(spec, make_task(LEADER, {"players": players})))]
    (own, mixed), _ = crossplay(LEADER, agents, 20, players=players)["mean_scores"]
    assert mixed < own - 1
    found = crossplay(LEADER, agents, 20, align_words=True, players=players)
    assert found["mean_scores"] == [[own, own], [own, own]]
    assert found["renamings"][0] == [[1, 2, 3, 4, 5, 6], (CALLS + 1).tolist()]
    assert found["renamings"][1][0] == (CALLS.argsort() + 1).tolist()


def test_another_code_stays_another():
    codes = ["generated@family=place@code=1", "generated@family=menu@code=2"]
    assert crossplay(LEADER, codes, 50, align_words=True)["gap_score_ci95"][0] > 1.5


@pytest.mark.parametrize("split", ["test", "training"])
def test_renamings_are_found_on_training_deals_that_are_not_scored(monkeypatch, split):
    searched, play = set(), alignment.play_games

    def spy(task, players, deals, **more):
        searched.add(deals)
        return play(task, players, deals, **more)

    monkeypatch.setattr(alignment, "play_games", spy)
    found = crossplay(LEADER, ["scripted", "random"], 2, 7, split, align_words=True)
    assert {deals.split for deals in searched} == {found["renamings_found_on"]} == {"training"}
    assert 7 not in {deals.seed for deals in searched}


def test_the_command_says_that_words_were_renamed(command):
    printed = command(f"crossplay {LEADER} scripted scripted --games 2 --align-words --out out").out
    figures = json.loads(Path("out/crossplay.json").read_text())
    assert figures["align_words"] and "words renamed" in printed
    assert figures["renamings"][0][1] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("env_id", "agent", "options", "cause"),
    [
        (LEADER, "generated", {}, "generated draws its words anew"),
        (LEADER, "generated@code=1@words=shuffled", {}, "shuffled draws its words anew"),
        (LEADER, "scripted", {"shuffle_words": True}, "does not shuffle"),
        (SILENT, "scripted", {}, "two or more words"),
        (FAIRY, "scripted", {}, "two or more words"),
    ],
)
def test_words_that_no_renaming_can_fit_are_refused(env_id, agent, options, cause):
    with pytest.raises(ValueError, match=cause):
        crossplay(env_id, [agent, "random"], 2, align_words=True, **options)
