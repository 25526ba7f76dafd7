"""The partners of the strangers' test: frozen, able, different, and held out."""

import json
import tomllib

import gymnasium as gym
import numpy as np
import pytest
from playing import FAIRY, LEADER, SILENT, TESTS
from training_runs import brief, few_games  # noqa: F401

from coop_agents import evaluate, load, strangers
from coop_agents.policies.shipped import INDEX, folder_of, read_sets

RECIPES = tomllib.loads((TESTS.parent / "published/partners/recipes.toml").read_text())
each_id = pytest.mark.parametrize("env_id", [LEADER, SILENT])


@each_id
@pytest.mark.parametrize("which", ["held-out", "practice"])
def test_the_partners_and_adaptive_play_the_same_games_for_ever(env_id, which):
    stored = json.loads((TESTS / "stored/strangers" / f"{env_id}-{which}.json").read_text())
    again = strangers(env_id, "adaptive@version=1", stored["games"], practice=which == "practice")
    assert again["version"] == stored["version"]
    for now, then in zip(*(x["results"][0]["partners"] for x in (again, stored)), strict=True):
        keys = ("name", "mean_score", "win_rate", "reference")
        assert [now[key] for key in keys] == [then[key] for key in keys]


@each_id
def test_each_set_has_twelve_partners_of_all_kinds_from_a_larger_pool_and_they_share_none(env_id):
    sets = read_sets(folder_of(env_id) / INDEX)
    names = [partner.name for partner in (*sets.stranger, *sets.practice)]
    assert len(set(names)) == 24 and set(names) < {*RECIPES["learned"], *RECIPES["written"][env_id]}
    for partners in (sets.stranger, sets.practice):
        assert len(partners) == 12
        assert {partner.kind for partner in partners} == {"written", "self-play", "biased"}
        for partner in partners:
            assert partner.habits == RECIPES["written"][env_id].get(partner.name)


def test_all_partners_and_teams_take_under_ten_megabytes():
    files = [path for path in folder_of(LEADER).parent.rglob("*") if path.is_file()]
    assert sum(path.parent.name.endswith("-teams") for path in files) == 80
    assert sum(path.stat().st_size for path in files) < 10e6


@each_id
@pytest.mark.parametrize("number", [0, 11])
def test_a_partners_own_score_is_as_stored(env_id, number):
    partner = read_sets(folder_of(env_id) / INDEX).stranger[number]
    result = evaluate(env_id, f"stranger@n={number}", 1000)
    assert (result.mean_score, result.win_rate) == (partner.own_score, partner.own_win_rate)
    assert partner.reference == max(partner.own_score, partner.best_response_score)


def test_a_written_partner_keeps_to_its_code_whatever_its_batch_and_its_observations_type():
    def scores(**arguments):
        return evaluate(LEADER, "practice@n=1", 12, split="validation", **arguments).rows["score"]

    assert scores().tolist() == scores(batch_size=5, observation_dtype="int8").tolist()
    assert scores().mean() > scores(shuffle_words=True).mean() + 2


def test_a_written_partner_copes_with_finished_games():
    envs = gym.make_vec(LEADER, 8, on_illegal="raise")
    policy, (observations, info), ended = load("practice@n=0", envs), envs.reset(seed=0), 0
    for _ in range(100):
        observations, _, terminated, _, info = envs.step(policy(observations, info["action_mask"]))
        ended += terminated.sum()
    assert ended >= 8


@pytest.mark.parametrize(
    ("env_id", "spec", "options", "message"),
    [
        (LEADER, "stranger", {}, "stranger@n=0 to stranger@n=11"),
        (LEADER, "stranger@n=12", {}, "from 0 to 11, not 12"),
        (LEADER, "practice@n=all", {}, "stands for several"),
        (LEADER, "stranger@n=0", {"players": 3}, f"each of {LEADER}, {SILENT}"),
        (FAIRY, "adaptive", {}, f"each of {LEADER}, {SILENT}"),
    ],
)
def test_a_partner_that_does_not_exist_is_refused_with_those_that_do(
    env_id, spec, options, message
):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate(env_id, spec, 1, **options)


def test_training_refuses_a_stranger_however_it_is_named_and_writes_nothing(tmp_path):
    for partner in ("stranger@n=3", " Stranger @N=3", load("stranger@n=3", LEADER)):
        with pytest.raises(ValueError, match=r"held out.*practice@n=all"):
            brief(tmp_path / "run", "mappo", LEADER, partners=["scripted", partner])
    assert not (tmp_path / "run").exists()


def test_training_takes_the_whole_practice_set(tmp_path):
    run = brief(
        tmp_path / "run", "mappo", SILENT, 500, partners=["practice@n=all"], skip_forced=True
    )
    assert run.about["partners"] == [f"practice@n={number}" for number in range(12)]


@pytest.mark.parametrize(("env_id", "dtype"), [(LEADER, "int8"), (SILENT, "float32")])
def test_written_partners_play_in_one_call_as_each_does_alone(env_id, dtype):
    played = evaluate(env_id, "random", 5, split="training", record=True, observation_dtype=dtype)
    seen, masks = played.trajectories["observations"], played.trajectories["action_masks"]
    pool = [load(f"practice@n={number}", env_id) for number in range(3)]
    which, alone = np.arange(len(seen)) % 3, np.array([each(seen, masks) for each in pool])
    together = pool[0].pooled(pool).act(seen, masks, None, which)
    assert together.tolist() == np.choose(which, alone).tolist() != alone[0].tolist()
