"""What a release saved still opens, and what it observed and paid stays the same.

The files in `format1/` were written by version 0.1.0. Never regenerate them: migrate instead.
"""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from playing import FAIRY, FIRST_IDS, FROSTY, HIDDEN, LEADER, same
from released_play import AGENT_CASES, agents_games

from coop_agents import evaluate, train
from coop_agents.store.run import Run
from coop_envs.replay import Replay

SAVED = Path(__file__).parent / "format1"
POSITION_STEP = 7


def stored_game(env_id):
    with np.load(SAVED / "observations.npz") as arrays:
        return [arrays[f"{env_id}/{n}"] for n in ("observations", "masks", "actions", "rewards")]


def plays_on_as_stored(env, start, first_step, env_id):
    observations, masks, actions, rewards = stored_game(env_id)
    observation, info = start
    for step in range(first_step, len(actions)):
        assert same(observation, observations[step]) and same(info["action_mask"], masks[step])
        observation, reward, terminated, _, info = env.step(actions[step])
        assert reward == rewards[step]
    assert terminated and same(observation, observations[-1])


@pytest.mark.parametrize("env_id", FIRST_IDS)
def test_observations_and_shaped_rewards_are_frozen(env_id):
    env = gym.make(env_id, reward="shaped", players=2 if "Mini" in env_id else 3)
    plays_on_as_stored(env, env.reset(seed=11), 0, env_id)


@pytest.mark.parametrize("env_id", [HIDDEN, FAIRY])
def test_a_stored_position_goes_on_as_it_would_have(env_id):
    position = json.loads((SAVED / f"{env_id}.position.json").read_text())
    env = gym.make(env_id, reward="shaped", **position["options"])
    plays_on_as_stored(env, env.reset(options={"state": position}), POSITION_STEP, env_id)


def test_a_stored_run_gives_its_stored_result_and_replay():
    stored = json.loads((SAVED / "evaluation" / "results.json").read_text())
    deals = {key: stored[key] for key in ("games", "seed", "split")}
    result = evaluate(stored["id"], SAVED / "run", record=True, **deals, **stored["options"])
    (expected,) = stored["results"]
    assert (result.wins, result.mean_score) == (expected["wins"], expected["mean_score"])
    replay, steps = Replay.load(SAVED / "evaluation" / "team1-game0.json"), result.trajectories
    assert replay.seed == result.rows["seed"][0]
    assert replay.actions == steps["actions"][steps["game"] == 0].tolist()


def test_a_stored_run_can_be_reported(command):
    (task,) = json.loads(command(f"report {SAVED / 'run'} --out report --json").out)["tasks"]
    assert [team["mean"]["value"] for team in task["teams"] if "curve" in team] == [
        Run(SAVED / "run").win_rate
    ]


@pytest.mark.filterwarnings("ignore:.*not bit for bit")
@pytest.mark.parametrize("name", ["stopped-frosty", "stopped-fairy", "stopped-partners"])
def test_a_stored_checkpoint_resumes(name, tmp_path):
    folder = shutil.copytree(SAVED / name, tmp_path / name)
    before = Run(folder).curve()
    after = train(out=folder, resume=True).curve()
    assert after[:-1] == before and after[-1].steps == 400


def test_a_stored_sweep_is_complete_and_gives_its_stored_report(command):
    folder = shutil.copytree(SAVED / "sweep", Path("sweep"))
    outcome = json.loads(command("sweep sweep/study.toml --json").out)
    assert (outcome["done"], outcome["done_before"]) == (0, 6)
    report = json.loads(command("report sweep/results --json").out)
    assert holds(report, json.loads((folder / "report.json").read_text()))


def holds(now, stored):
    """Whether all that was stored is still there. Later releases may add keys."""
    if isinstance(stored, dict):
        return all(holds(now[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == stored


@pytest.mark.parametrize(("env_id", "spec", "players"), AGENT_CASES)
def test_a_released_agent_plays_the_same_games(env_id, spec, players):
    stored = json.loads((SAVED / "agents.json").read_text())
    assert agents_games(env_id, spec, players) == stored[f"{env_id} {spec} players={players}"]


@pytest.mark.parametrize(
    ("module", "env_id"),
    [("frosty_parade", FROSTY), ("frosty_leader", LEADER), ("fairy_garden", FAIRY)],
)
def test_the_released_entry_points_still_make_the_same_envs(module, env_id):
    create, expected = gym.envs.registration.load_env_creator, gym.make(env_id).reset(seed=0)[0]
    assert same(create(f"coop_envs.games.{module}:Env")().reset(seed=0)[0], expected)
    envs = create(f"coop_envs.games.{module}:VectorEnv")(num_envs=2)
    assert same(envs.reset(seed=0)[0][0], expected)
    team = create("coop_envs.aec:aec_env")(id=env_id)
    team.reset(seed=0)
    assert same(team.last()[0]["observation"], expected)
