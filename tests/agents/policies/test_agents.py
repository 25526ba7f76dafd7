"""The ladder of agents, and the specs that name them."""

import gymnasium as gym
import numpy as np
import pytest
from playing import FAIRY, FAIRY_POSITION, FROSTY, HIDDEN, TASKS, at_position, dealt, each_task
from scipy import stats

from coop_agents import evaluate, load
from coop_agents.policies.search.recall import recalled
from coop_envs import Context
from coop_envs.engine.batch import Batch


def imagine(task, observations, rng):
    """The planner's two steps: a state for each observation, then the unseen cards dealt afresh."""
    batch = Batch(task, len(observations))
    batch.states = recalled(task, observations)
    batch.resample(int(rng.integers(2**32)))
    return batch.states


def seen_in_play(env_id, games=30, **options):
    steps = evaluate(env_id, "random", games, split="validation", record=True, **options)
    return steps.trajectories["observations"], steps.trajectories["action_masks"]


@each_task(TASKS)
@pytest.mark.parametrize("spec", ["random", "blind", "scripted", "planner@budget=8"])
def test_each_agent_plays_legal_actions_under_every_option(env_id, options, spec):
    observations, masks = seen_in_play(env_id, 10, **options)
    actions = load(spec, gym.make(env_id, **options))(observations, masks)
    assert masks[np.arange(len(masks)), actions].all()


@pytest.mark.parametrize("spec", ["random", "scripted", "planner@budget=8", "pretrained"])
@pytest.mark.parametrize("env_id", [FROSTY, FAIRY])
def test_agents_cope_with_the_finished_games_of_a_vector_env(env_id, spec):
    envs = gym.make_vec(env_id, 8, threads=2, on_illegal="raise")
    policy, (observations, info), ended = load(spec, envs), envs.reset(seed=0), 0
    for _ in range(80):
        observations, _, terminated, _, info = envs.step(policy(observations, info["action_mask"]))
        ended += terminated.sum()
    assert ended >= 8


def test_random_plays_alike_and_checks_alike_whether_or_not_a_batch_is_like_the_last():
    masks, seen = np.random.default_rng(0).random((5, 8, 73)) < 0.3, np.zeros((8, 112))
    quick, checked = load("random", FROSTY), load("random", FROSTY)
    for mask in masks:
        assert np.array_equal(quick(seen, mask), checked(seen, mask.tolist()))
    with pytest.raises(ValueError, match="legal"):
        quick(seen, np.zeros((8, 73), bool))


@pytest.mark.parametrize("legal", [[0], [72], [0, 63, 64, 72], list(range(73))])
def test_random_is_uniform_over_the_legal_actions(legal):
    masks = np.zeros((20_000, 73), bool)
    masks[:, legal] = True
    actions = load("random", FROSTY)(np.zeros((len(masks), 112)), masks)
    counts = np.bincount(actions, minlength=73)
    assert counts[legal].sum() == len(masks)
    assert len(legal) == 1 or stats.chisquare(counts[legal]).pvalue > 0.001


def test_blind_takes_its_favourite_kind_whatever_it_sees():
    observations, masks = seen_in_play(FAIRY)
    actions = load("blind", FAIRY)(observations, masks)
    assert (actions == load("blind", FAIRY)(np.zeros_like(observations), masks)).all()
    can_collect = masks[:, 1:17].any(1)
    assert can_collect.any() and np.isin(actions[can_collect], range(1, 17)).all()


@pytest.mark.parametrize(
    ("env_id", "players", "floor"),
    [
        *((FROSTY, players, floor) for players, floor in ((2, 0.65), (3, 0.60), (4, 0.79))),
        *((FAIRY, players, floor) for players, floor in ((2, 0.73), (3, 0.62), (4, 0.50))),
    ],
)
def test_scripted_is_a_strong_baseline(env_id, players, floor):
    assert evaluate(env_id, "scripted", 30_000, split="validation", players=players).ci95[0] > floor


@pytest.mark.slow
@pytest.mark.parametrize("env_id", [FROSTY, HIDDEN])
def test_the_planner_beats_the_heuristic_that_it_rolls_out(env_id):
    planned = evaluate(env_id, "planner@budget=150", 100, split="validation")
    assert planned.ci95[0] > evaluate(env_id, "scripted", split="validation").win_rate


def test_the_planner_finds_the_one_move_that_saves_the_game():
    position = FAIRY_POSITION | {"deck": ["winter"], "storm": ["pink"]}
    env = at_position(FAIRY, position)
    action = load("planner", env)(env.observe(0), env.action_masks())
    assert env.action_name(action) == "wand pink"


@pytest.mark.parametrize("spec", ["random", "blind", "planner@budget=30", "pretrained@sample=true"])
def test_an_agent_draws_from_its_context_or_else_from_the_seed_of_load(spec):
    observations, masks = seen_in_play(FROSTY, 5)
    rows = np.arange(len(masks))

    def act(seed, order=rows, **context):
        return load(spec, FROSTY, seed)(observations[order], masks[order], **context)

    def context(order):
        return Context(order, 0 * order, order == 0, order.astype(np.uint64))

    assert (act(1) == act(1)).all() and (act(1) != act(2)).any()
    backwards = act(2, rows[::-1], context=context(rows[::-1]))
    assert (act(1, context=context(rows)) == backwards[::-1]).all()


@each_task()
def test_an_imagined_state_gives_back_the_observation_and_the_mask(env_id, options):
    observations, masks = seen_in_play(env_id, **options)
    task = dealt(env_id, **options).task
    again = Batch(task, 1).report(imagine(task, observations, np.random.default_rng(0)))
    assert (again.observations == observations).all() and (again.masks == masks).all()


def test_imagined_hidden_cards_come_with_the_right_frequencies():
    env = dealt(HIDDEN, 3)
    observation = env.observe(0)
    games = imagine(env.task, np.tile(observation, (20_000, 1)), np.random.default_rng(0))
    unseen = observation[env.observation_parts["decks"]][:7].astype(float)
    deck = games["first_deck"]
    top_cards = deck["cards"][:, deck["height"][0] - 1]
    for counts in (games["hands"][:, 1, :7].sum(0), np.bincount(top_cards, minlength=7)):
        assert stats.chisquare(counts, unseen / unseen.sum() * counts.sum()).pvalue > 0.001
    assert stats.chisquare(np.bincount(games["tiles"][:, 2], minlength=720)).pvalue > 0.001


def test_imagined_piles_come_with_the_right_frequencies():
    env = at_position(FAIRY, FAIRY_POSITION)
    games = imagine(env.task, np.tile(env.observe(0), (9000, 1)), np.random.default_rng(0))
    winter, pink = games["deck"]["cards"][:, 2] == 7, games["storm"]["cards"][:, 1] == 1
    assert stats.binomtest(int(winter.sum()), 9000, 2 / 3).pvalue > 0.001
    assert stats.binomtest(int((winter & pink).sum()), 9000, 1 / 3).pvalue > 0.001


@pytest.mark.parametrize("env_id", [FROSTY, HIDDEN, FAIRY])
def test_search_refuses_or_survives_an_observation_that_no_game_gave(env_id):
    observations, masks = seen_in_play(env_id, 3)
    env, rng, refused = dealt(env_id), np.random.default_rng(0), 0
    planner, high = load("planner@budget=4", env), env.observation_space.high
    for row in rng.choice(np.flatnonzero(masks.sum(1) > 1), 400):
        damaged, feature = observations[row].copy(), rng.integers(len(high))
        damaged[feature] = rng.choice([0, high[feature], 0.3, np.nan, 99])
        try:
            assert masks[row, planner(damaged, masks[row])]
        except ValueError as error:
            assert "is not from a game" in str(error) or "no action that is legal" in str(error)
            refused += 1
    assert refused > 200


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("scriptd", "did you mean 'scripted'"),
        ("planner@bugdet=5", "did you mean 'budget'"),
        ("planner@budget=0", "budget must be"),
        ("planner@budget=lots", "budget must be"),
        ("random@sample=true", "unknown setting"),
        ("no_such_module:policy", "cannot be imported"),
        ("math:pi", "an agent is a spec"),
        (".", "not a run folder"),
    ],
)
def test_a_bad_spec_is_refused_with_the_cause(spec, message):
    with pytest.raises((ValueError, TypeError), match=message):
        load(spec, FROSTY)


@pytest.mark.parametrize("spec", ["scripted", "planner@budget=4"])
def test_agents_that_read_the_table_refuse_normalised_observations(spec):
    envs = gym.make_vec(FROSTY, 8, vectorization_mode="sync")
    envs = gym.wrappers.vector.NormalizeObservation(envs)
    observations, info = envs.reset(seed=0)
    with pytest.raises(ValueError, match="just as the env gives them"):
        load(spec, envs)(observations, info["action_mask"])


def test_bad_arrays_are_refused_before_they_reach_compiled_code():
    observations, masks = seen_in_play(FROSTY, 1)
    for spec in ("random", "scripted", "planner@budget=4", "pretrained"):
        policy = load(spec, FROSTY)
        for given, message in (
            ((observations[:, :50], masks), "observations must have shape"),
            ((observations, masks[:, :49]), "action_masks must have shape"),
            ((observations[1:], masks), "as many rows"),
            ((observations, masks & False), "allows no action"),
        ):
            with pytest.raises(ValueError, match=message):
                policy(*given)
