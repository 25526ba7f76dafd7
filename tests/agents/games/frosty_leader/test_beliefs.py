"""`coop replay --beliefs` shows what `adaptive` itself believes."""

import gymnasium as gym
import pytest
from PIL import Image
from playing import FROSTY, LEADER, SILENT

from coop_agents import load
from coop_agents.cli.replay import replay
from coop_agents.evaluation.stepwise import Match
from coop_agents.games.frosty_leader.beliefs import Beliefs
from coop_envs.apis.policy import Player
from coop_envs.games.frosty_leader.actions import SAY
from coop_envs.replay import Replay


def test_a_replayed_match_ends_with_the_beliefs_of_the_agent_that_played_it():
    env, agent = gym.make(LEADER).unwrapped, load("adaptive", LEADER)
    match = Match([Player(load("pretrained", LEADER)), Player(agent)], seed=0)
    games = [Replay(LEADER, {}, [], seed) for seed in range(2)]
    for game in games:
        env.reset(seed=game.seed)
        while not game.actions or not env.step(game.actions[-1])[2]:
            game.actions.append(match.act(env))
        match.game_over(env)
    first, *_, last = Beliefs(agent, games, 1).moments
    assert last.words == agent.meanings(match.number, 1) != first.words


def saved(folder, env_id, actions=()):
    Replay(env_id, {}, list(actions), seed=0).save(path := folder / f"{env_id}.json")
    return path


@pytest.mark.parametrize("seat", [0, 1])
def test_a_meaning_is_shown_only_for_a_word_that_was_said(tmp_path, capsys, seat):
    replay([saved(tmp_path, LEADER, ["discard", SAY + 2])], beliefs=seat)
    (guess,) = [line for line in capsys.readouterr().out.splitlines() if "%" in line]
    assert guess.startswith("  word 3: ") and guess.endswith("not said yet")


def test_the_beliefs_stand_below_each_position_of_each_game(tmp_path, capsys):
    files = [saved(tmp_path, LEADER, ["discard"])] * 2
    replay(files, beliefs=0)
    text = capsys.readouterr().out
    assert text.count("word 6: ") == 4 and text.count("Game 2: what seat 0 believes") == 2
    assert "%" not in text and text.count("not said yet") == 4 * 6 * 2
    replay(files[:1], gif=tmp_path / "plain.gif")
    replay(files, gif=tmp_path / "match.gif", beliefs=0)
    with Image.open(tmp_path / "plain.gif") as plain, Image.open(tmp_path / "match.gif") as match:
        assert match.n_frames == 4 and match.height > plain.height


@pytest.mark.parametrize(
    ("ids", "seat", "cause"),
    [
        ([FROSTY], 0, "has none"),
        ([SILENT], 0, "without words"),
        ([LEADER], 2, "beliefs must be"),
        ([LEADER, SILENT], 0, "not one match"),
    ],
)
def test_beliefs_that_there_cannot_be_are_refused(tmp_path, ids, seat, cause):
    with pytest.raises(ValueError, match=cause):
        replay([saved(tmp_path, env_id) for env_id in ids], beliefs=seat)
