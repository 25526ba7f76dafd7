"""Evaluating and comparing teams."""

import csv
import itertools
import json
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from playing import FAIRY, FROSTY, LEADER, SILENT, same
from scipy import stats

from coop_agents import crossplay, evaluate, load
from coop_agents.deals import first_seed
from coop_agents.evaluation.statistics import (
    gap_interval,
    paired_difference,
    regret_interval,
    share_interval,
    wilson,
)
from coop_envs.apis.seating import BLOCK
from coop_envs.replay import Replay

pytestmark = pytest.mark.filterwarnings("ignore:these are the test deals")


def first_legal(observations, action_masks):
    return action_masks.argmax(1)


def openings(result):
    steps = result.trajectories
    return steps["observations"][np.unique(steps["game"], return_index=True)[1]]


@pytest.mark.parametrize("team", ["random", "pretrained", ["blind", "planner@budget=10"]])
def test_a_game_does_not_depend_on_the_batch_the_threads_or_the_number_of_games(team):
    whole = evaluate(FAIRY, team, 200, record=True)
    part = evaluate(FAIRY, team, 120, record=True, batch_size=7, threads=2)
    assert (whole.rows[:120] == part.rows).all()
    for name, steps in part.trajectories.items():
        assert same(steps, whole.trajectories[name][: len(steps)])


def test_every_team_gets_the_same_deals():
    one, other = (
        evaluate(FROSTY, team, 50, record=True, batch_size=8) for team in ("random", "scripted")
    )
    assert same(openings(one), openings(other)) and len(np.unique(openings(one), axis=0)) == 50


def test_each_row_is_a_whole_game_that_its_seed_deals():
    result = evaluate(FAIRY, "random", 30, record=True, batch_size=4, players=3)
    env, steps = gym.make(FAIRY, players=3), result.trajectories
    assert result.games == 30 == steps["terminated"].sum()
    for game, row in enumerate(result.rows):
        observation, info = env.reset(seed=int(row["seed"]))
        for step in np.flatnonzero(steps["game"] == game):
            assert (
                same(observation, steps["observations"][step])
                and info["seat"] == steps["seat"][step]
            )
            observation, reward, terminated, _, info = env.step(steps["actions"][step])
            assert (reward, terminated) == (steps["rewards"][step], steps["terminated"][step])
        assert (info["is_success"], info["score"]) == (row["won"], row["score"])
        assert same(observation, result.final_observations[game])
        assert row["steps"] == (steps["game"] == game).sum()


def test_streams_and_seeds_share_no_deals():
    starts = [first_seed(s, seed) for s in ("training", "validation", "test") for seed in range(20)]
    assert np.diff(sorted(starts)).min() > 10**7  # game i of each has the seed `start + i`
    with pytest.raises(ValueError, match="split must be"):
        evaluate(FROSTY, "random", split="train")


@pytest.mark.filterwarnings("error")
def test_games_to_learn_from_come_from_the_training_deals_and_recording_test_deals_warns():
    result = evaluate(FAIRY, "random", 5, split="training", record=True)
    assert result.rows["seed"][0] == first_seed("training", 0)
    with pytest.warns(UserWarning, match='split="training"'):
        evaluate(FAIRY, "random", 5, record=True)


def test_a_policy_with_memory_is_told_its_game_its_seat_and_when_it_starts():
    met, seeds = set(), []

    def remembering(observations, action_masks, context):
        for game, seat, first in zip(context.game, context.seat, context.first, strict=True):
            assert first == ((game, seat) not in met)
            met.add((game, seat))
        seeds.extend(context.seed.tolist())
        return action_masks.argmax(1)

    evaluate(FROSTY, [remembering, "random", remembering], 20, batch_size=6, players=3)
    assert {(game % BLOCK, seat) for game, seat in met} == {
        (game, seat) for game in range(20) for seat in (0, 2)
    }
    assert len(set(seeds)) == len(seeds)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (lambda masks: masks.argmin(1), "illegal"),
        (lambda masks: np.full(len(masks), 500), "illegal"),
        (lambda masks: np.full(len(masks), -1), "illegal"),
        (lambda masks: masks.argmax(1)[:, None], "shape"),
        (lambda masks: masks.argmax(1) + 0.5, "whole numbers"),
    ],
)
def test_a_faulty_agent_is_named(actions, message):
    def clumsy(observations, action_masks):
        return actions(action_masks)

    with pytest.raises(ValueError, match=f"agent 'clumsy'.*{message}"):
        evaluate(FROSTY, ["random", clumsy], 5)


def test_a_policy_that_writes_to_its_input_spoils_nothing():
    def scribbling(observations, action_masks):
        actions = action_masks.argmax(1)
        observations[:], action_masks[:] = 0, False
        return actions

    tidy, spoilt = (evaluate(FAIRY, team, 5, record=True) for team in (first_legal, scribbling))
    assert same(tidy.trajectories, spoilt.trajectories)


def test_an_agent_loaded_for_another_game_is_refused():
    with pytest.raises(ValueError, match="plays FairyGarden"):
        evaluate(FROSTY, load("scripted", FAIRY), 5)


def test_memory_grows_by_the_records_alone():
    def peak(games):
        tracemalloc.start()
        records = evaluate(FAIRY, first_legal, games).rows.nbytes
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest - records

    peak(10)
    assert peak(100_000) < 1.1 * peak(10_000)


def test_recording_is_refused_once_long_games_outgrow_the_memory(monkeypatch):
    monkeypatch.setattr("coop_envs.guards.memory._free_memory", lambda: 90 * 2**20)
    assert evaluate(LEADER, "random", 100, split="training", record=True, players=4).games == 100
    with pytest.raises(ValueError, match="recording 1,000 games, to go on, needs about"):
        evaluate(LEADER, "random", 1000, split="training", record=True, players=4)


@pytest.mark.parametrize(("wins", "games"), [(0, 10), (3, 10), (10, 10), (9321, 10_000)])
def test_the_interval_is_wilsons(wins, games):
    expected = stats.binomtest(wins, games).proportion_ci(method="wilson")
    assert wilson(wins, games) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("games", [200, 2000])
@pytest.mark.parametrize("chances", [(0.5, 0.2, 0.15, 0.15), (0.9, 0.05, 0.02, 0.03)])
def test_intervals_cover_the_truth_95_times_in_100(games, chances):
    both, only_one, only_other, _ = chances
    covered = np.zeros(3)
    for outcomes in np.random.default_rng(0).choice(4, (2000, games), p=chances):
        one, other = outcomes <= 1, outcomes % 2 == 0
        checks = (
            (wilson(one.sum(), games), both + only_one),
            (paired_difference(one, other).ci95, only_one - only_other),
            (share_interval(one / 2 + other / 2), both + (only_one + only_other) / 2),
        )
        covered += [low <= truth <= high for (low, high), truth in checks]
    assert covered / 2000 == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("games", [3, 5, 20, 50])
@pytest.mark.parametrize("times", [[216, 441, 794, 1174, 1375], [0, 1, 16, 157, 725, 3101]])
def test_the_interval_of_a_mean_score_covers_on_few_games(games, times):
    shares = np.repeat(np.linspace(0, 1, len(times)), times)
    samples = np.random.default_rng(0).choice(shares, (2000, games))
    low, high = np.transpose([share_interval(sample) for sample in samples])
    assert ((low <= shares.mean()) & (shares.mean() <= high)).mean() >= 0.93


@pytest.mark.parametrize("games", [1, 10, 50, 2000])
@pytest.mark.parametrize(("chance", "typical"), [(0.02, 0.5), (0.08, 0.02), (0.8, 0.2)])
def test_the_regret_interval_covers_rare_and_skewed_regrets_and_stays_in_range(
    games, chance, typical
):
    rng = np.random.default_rng(0)
    sizes = np.minimum(typical * rng.lognormal(0, 1, 100_000), 1)
    regrets = sizes * (rng.random(len(sizes)) < chance)
    low, high = np.transpose([regret_interval(s) for s in rng.choice(regrets, (1000, games))])
    assert ((low <= regrets.mean()) & (regrets.mean() <= high)).mean() >= 0.93
    assert low.min() >= 0 and high.max() <= 1
    if games == 2000:  # where the normal interval is nearly right, this one is not much wider
        assert (high - low).mean() < 1.5 * 2 * 1.96 * regrets.std() / games**0.5


@pytest.mark.parametrize("games", [5, 50, 1000])
def test_the_interval_of_a_gap_covers_rare_differences_and_stays_in_range(games):
    gaps = np.random.default_rng(0).choice([0, 0.5, 1], (1000, games), p=[0.96, 0.02, 0.02])
    low, high = np.transpose([gap_interval(sample) for sample in gaps])
    assert ((low <= 0.03) & (high >= 0.03)).mean() >= 0.93
    assert gap_interval(np.ones(games))[1] == 1


def test_coop_eval_ranks_teams_and_says_when_two_cannot_be_told_apart(command):
    teams = "random scripted scripted,scripted scripted,random"
    results = json.loads(command(f"eval {FAIRY} {teams} --games 1k --json").out)["results"]
    assert [r["team"] for r in results] == ["scripted", "scripted", "scripted,random", "random"]
    assert [r["distinct_from_best"] for r in results] == [False, False, True, True]
    assert results[3]["wins"] == evaluate(FAIRY, "random", 1000).wins
    assert command(f"eval {FAIRY} {teams} --games 1k").out.count("cannot be told apart") == 1


def test_coop_eval_saves_each_game_a_plot_and_any_replay_but_never_over_a_result(command):
    own = "import numpy as np\nact = lambda o, m: (np.random.random(m.shape) + m).argmax(1)"
    Path("unrepeatable.py").write_text(own)
    line = f"eval {FAIRY} unrepeatable:act --games 40 --set players=3 --out saved --replay 17"
    command(line)
    rows = list(csv.DictReader(Path("saved/games.csv").read_text().splitlines()))
    replay = Replay.load("saved/team1-game17.json")
    *_, (env, _) = replay.steps()
    assert len(rows) == 40 and Path("saved/win-rates.png").stat().st_size > 1000
    expected = (replay.seed, len(replay.actions), len(env.get_state()["jewels"]))
    assert tuple(int(rows[17][key]) for key in ("seed", "steps", "score")) == expected
    assert "already exists" in command(line, status=2).err


def test_coop_eval_finds_a_policy_in_the_current_folder(command):
    Path("own_policy.py").write_text("def act(o, m):\n    import sibling\n    return m.argmax(1)\n")
    Path("sibling.py").touch()
    (result,) = json.loads(command(f"eval {FAIRY} own_policy:act --games 50 --json").out)["results"]
    assert result["mean_score"] == evaluate(FAIRY, first_legal, 50).mean_score


def test_cross_play_rotates_the_seats(command):
    line = f"crossplay {FAIRY} scripted random --games 300 --set players=3 --out saved --json"
    table = json.loads(command(line).out)
    teams = [["scripted" if seat == own else "random" for seat in range(3)] for own in range(3)]
    rotated = np.mean([evaluate(FAIRY, team, 300, players=3).win_rate for team in teams])
    rates = np.array(table["win_rates"])
    assert rates[0, 1] == pytest.approx(rotated)
    assert rates[0, 0] == pytest.approx(evaluate(FAIRY, "scripted", 300, players=3).win_rate)
    assert table["gap"] == pytest.approx((rates.trace() - rates[::-1].trace()) / 2)
    assert table == json.loads(Path("saved/crossplay.json").read_text())
    assert Path("saved/crossplay.png").stat().st_size > 1000


def test_crossplay_takes_any_agents_and_gives_mean_scores_beside_win_rates():
    figures = crossplay(FAIRY, {"mine": first_legal, "theirs": "scripted"}, "0.2k")
    teams = ([first_legal, "scripted"], ["scripted", first_legal])
    mixed = np.mean([evaluate(FAIRY, team, 200).mean_score for team in teams])
    assert figures["agents"] == ["mine", "theirs"]
    assert figures["mean_scores"][0][1] == figures["cross_play_score"] == pytest.approx(mixed)
    low, high = figures["cross_play_score_ci95"]
    assert low < mixed < high
    with pytest.raises(TypeError, match="a list of two or more"):
        crossplay(FAIRY, "scripted,random")


def test_lineups_that_share_a_batch_play_as_they_do_alone():
    agents = ["generated", "adaptive", "random", "pretrained"]
    scores = crossplay(LEADER, agents, 4)["mean_scores"]
    for (row, one), (column, other) in itertools.permutations(enumerate(agents), 2):
        alone = [evaluate(LEADER, team, 4).mean_score for team in ([one, other], [other, one])]
        assert scores[row][column] == pytest.approx(np.mean(alone))


def test_a_policy_with_memory_plays_alike_in_every_path_however_often_it_is_used():
    def make():
        steps_taken = {}

        def policy(observations, action_masks, context):
            actions = []
            for mask, game, seat, first in zip(action_masks, *context[:3], strict=True):
                steps_taken[game, seat] = 0 if first else steps_taken[game, seat] + 1
                actions.append(np.flatnonzero(mask)[steps_taken[game, seat] % mask.sum()])
            return actions

        return policy

    used = make()
    scores = crossplay(FAIRY, [used, "scripted"], 60)["mean_scores"]
    teams = ([make(), "scripted"], ["scripted", make()])
    mixed = np.mean([evaluate(FAIRY, team, 60, batch_size=7).mean_score for team in teams])
    assert scores[0] == pytest.approx([evaluate(FAIRY, make(), 60).mean_score, mixed])
    assert evaluate(FAIRY, used, 60, batch_size=1).mean_score == scores[0][0]


def test_two_evaluations_at_once_give_one_policy_no_game_number_twice():
    both_have_begun, numbers = threading.Barrier(2), {}

    def policy(observations, action_masks, context):
        if threading.get_ident() not in numbers:
            numbers[threading.get_ident()] = set(context.game.tolist())
            both_have_begun.wait(60)
        return action_masks.argmax(1)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda seed: evaluate(FAIRY, policy, 5, seed), (0, 1)))
    assert len(set.union(*numbers.values())) == 10


def test_a_result_names_the_team_that_played_and_the_options_that_it_was_not_trained_with(command):
    line = f"eval {SILENT} pretrained@version=1,random --games 5 --set goal=4"
    (result,) = json.loads(command(f"{line} --json").out)["results"]
    shipped, other = result["played"]
    assert (shipped["shipped_team"], shipped["shipped_version"]) == ("FrostyParadeSilent", 1)
    assert "team=FrostyParadeSilent" in shipped["spec"] and list(shipped["trained_with"]) == [
        "goal"
    ]
    assert other.pop("digest") and other == {"name": "random", "spec": "random"}
    printed = command(line).out
    assert "is version 1 of the team FrostyParadeSilent" in printed
    assert f"other options: goal={shipped['trained_with']['goal']}" in printed
