"""Several games with the same partner: in `evaluate`, with strangers, and a step at a time."""

import csv
import json
from collections import defaultdict
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from playing import FAIRY, FAIRY_MINI, HIDDEN, LEADER, SILENT, same
from remembering import Listening, Remembering

from coop_agents import evaluate, load, strangers
from coop_agents.deals import Deals
from coop_agents.evaluation.result import Result
from coop_agents.evaluation.stepwise import Match
from coop_agents.evaluation.strangers import rated_partners
from coop_envs.apis.policy import Context, Player
from coop_envs.apis.seating import BLOCK
from coop_envs.core.task import make_task
from coop_envs.replay import Replay


def recorded(env_id, team, matches, match, **arguments):
    return evaluate(env_id, team, matches, split="training", record=True, match=match, **arguments)


def test_a_match_opens_with_the_game_of_that_number_and_no_deal_comes_twice():
    single, matches = evaluate(FAIRY, "random", 40), evaluate(FAIRY, "random", 40, match=3)
    assert matches.rows.shape == (40, 3) and same(matches.rows[:, 0], single.rows)
    assert len(np.unique(matches.rows["seed"])) == 120
    assert matches.summary()["by_round"][0]["ci95"] == single.ci95
    assert matches.win_rate == matches.rows["won"].mean()


def test_matches_depend_neither_on_batching_nor_on_what_the_policy_played_before():
    policy = Listening()
    whole = recorded(FAIRY_MINI, policy, 12, 3)
    for size in (5, 1):
        part = recorded(FAIRY_MINI, policy, 7, 3, batch_size=size).trajectories["actions"]
        assert same(part, whole.trajectories["actions"][: len(part)])
    forgetful = recorded(FAIRY_MINI, Remembering("game"), 12, 3)
    assert same(forgetful.rows[:, 0], whole.rows[:, 0]) and not same(forgetful.rows, whole.rows)


def test_a_seat_plays_its_match_as_if_no_other_seat_or_match_had_used_the_policy():
    shared = Listening()
    result = recorded(HIDDEN, shared, 4, 2, batch_size=3)
    last_views = {(key[0] % BLOCK, *key[1:]): seen for key, seen in shared.last_views.items()}
    for number, rows in enumerate(result.rows):
        match, env = (
            Match([Player(Listening()), Player(Listening())], 0),
            gym.make(HIDDEN).unwrapped,
        )
        for round_, row in enumerate(rows):
            env.reset(seed=int(row["seed"]))
            steps = result.trajectories["game"] == 2 * number + round_
            for action in result.trajectories["actions"][steps]:
                assert match.act(env) == action
                env.step(action)
            match.game_over(env)
            for seat in (0, 1):
                assert same(last_views[number, round_, seat], [env.observe(seat)])


def test_a_matchs_seed_is_one_for_all_its_decisions_and_follows_the_seed_alone():
    def seeds(seed, size):
        found = defaultdict(set)

        def policy(observations, masks, context):
            for match, match_seed in zip(context.match, context.match_seed, strict=True):
                found[int(match) % BLOCK].add(int(match_seed))
            return masks.argmax(1)

        evaluate(FAIRY_MINI, policy, 6, seed, match=2, batch_size=size)
        return found

    assert seeds(0, 6) == seeds(0, 2) and all(len(each) == 1 for each in seeds(0, 6).values())
    assert len(set.union(*seeds(0, 6).values(), *seeds(1, 6).values())) == 12


def test_intervals_count_matches_where_their_games_all_go_alike():
    rng, covered = np.random.default_rng(0), 0
    table = np.zeros((1, 100, 5), [("won", bool), ("score", np.int8)])
    for _ in range(400):
        table["won"] = rng.random((100, 1)) < 0.4
        low, high = Result(FAIRY, {}, "test", 0, table).ci95
        covered += low <= 0.4 <= high
    assert 0.92 <= covered / 400 <= 0.98


def test_a_match_that_catches_up_goes_on_as_it_would_have():
    def new_match():
        return Match([None, Player(Listening()), Player(load("random", env))], 5)

    env = gym.make(FAIRY_MINI, players=3).unwrapped
    match, replays = new_match(), []
    for seed in range(2):
        env.reset(seed=seed)
        replays.append(Replay(FAIRY_MINI, {"players": 3}, [], seed))
        over = False
        while not over:
            if env.record.actor == 0:
                match.skip(env)
                action = int(env.action_masks().argmax())
            else:
                again = new_match()
                for replay in replays:
                    again.catch_up(replay)
                action = match.act(env)
                assert again.act(env) == action
            replays[-1].actions.append(action)
            over = env.step(action)[2]
        match.game_over(env)


def test_the_first_round_with_strangers_is_the_test_of_single_games():
    single, matches = (strangers(SILENT, "scripted", 6, match=k, practice=True) for k in (1, 3))
    (single,), (result,) = single["results"], matches["results"]
    assert single["by_round"] == result["by_round"][:1]
    for key in ("mean_score", "mean_score_ci95", "win_rate", "ci95", "share", "share_ci95"):
        assert single["by_round"][0][key] == single[key]
    assert [figures["round"] for figures in result["by_round"]] == [0, 1, 2]
    for parts in ("by_round", "partners"):
        assert np.mean([p["mean_score"] for p in result[parts]]) == pytest.approx(
            result["mean_score"]
        )
    for kind in result["by_kind"]:
        own = [p["mean_score"] for p in result["partners"] if p["kind"] == kind["kind"]]
        assert (len(own), pytest.approx(np.mean(own))) == (kind["partners"], kind["mean_score"])


def test_an_agent_that_improves_over_a_match_gains_and_differs_from_one_that_does_not():
    good, bad = load("scripted", FAIRY), load("random", FAIRY)

    def improving(observations, masks, context):
        choices = (policy(observations, masks, context) for policy in (good, bad))
        return np.where(context.round > 0, *choices)

    found = strangers(FAIRY, [improving, "random"], 150, match=2, partners=["scripted", "blind"])
    (best, flat), (pair,) = found["results"], found["pairs"]
    assert (found["set"], pair["team"], pair["other"]) == ("given", "random", "improving")
    assert best["by_round"][1]["gain_on_set_ci95"][0] > 0
    assert (
        flat["by_round"][1]["gain_on_set_ci95"][0] < 0 < flat["by_round"][1]["gain_on_set_ci95"][1]
    )
    first, second = pair["by_round"]
    assert first["difference"] == 0 and second["difference_on_set_ci95"][1] < 0
    assert second["difference"] == flat["by_round"][1]["difference"] == 2 * pair["difference"]
    assert best["partners"][0]["reference"] == evaluate(FAIRY, "scripted", 150, match=2).mean_score


@pytest.mark.parametrize("env_id", [LEADER, SILENT])
@pytest.mark.parametrize("split", ["test", "validation"])
def test_the_shipped_partners_start_afresh_in_each_game(env_id, split):
    partners = rated_partners(make_task(env_id, {}), None, Deals(1, 0, split), 2)
    remembering = [partner.player.policy for partner in partners if partner.player.has_memory]
    assert remembering
    for policy in remembering:

        def in_single_games(observations, masks, context, policy=policy):
            return policy(observations, masks, Context(*context[:4]))

        results = (recorded(env_id, team, 4, 2) for team in (policy, in_single_games))
        assert same(*(result.trajectories["actions"] for result in results))


def test_an_agent_whose_printed_interval_is_below_zero_is_called_worse(command):
    printed = command(f"strangers {LEADER} adaptive random --games 2 --practice").out
    assert "worse" in printed and "cannot be told apart" not in printed


def test_the_command_shows_and_saves_the_rounds_also_of_the_control_without_words(command):
    line = f"strangers {LEADER} scripted --games 3 --match 2 --practice --set word_noise=1"
    printed = command(f"{line} --out out").out
    assert "word_noise=1" in printed and "matches of 2 games" in printed and "gain on" in printed
    (result,) = json.loads(Path("out/strangers.json").read_text())["results"]
    rows = list(csv.DictReader(Path("out/rounds.csv").read_text().splitlines()))
    assert [float(row["mean_score"]) for row in rows if row["kind"] == "all"] == [
        figures["mean_score"] for figures in result["by_round"]
    ]
    assert [row["round"] for row in rows if row["kind"] == "all"] == ["1", "2"]
    assert Path("out/rounds.png").read_bytes().startswith(b"\x89PNG")
