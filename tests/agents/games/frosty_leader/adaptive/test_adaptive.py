"""What `adaptive` promises: it learns a code, in matches that share nothing with one another."""

import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from playing import LEADER, SILENT, run_python

from coop_agents import evaluate, load
from coop_agents.games.frosty_leader.adaptive import code
from coop_agents.games.frosty_leader.adaptive.followers import FEATURE_VALUES, Followers
from coop_agents.games.frosty_leader.adaptive.history import views_of
from coop_agents.games.frosty_leader.codes import Habits, Written
from coop_agents.games.frosty_leader.codes.steps import TRAITS
from coop_agents.policies import memories
from coop_envs import Context
from coop_envs.core.task import make_task
from coop_envs.guards import memory

PLACES_IN_ORDER = "practice@n=1"  # word i shifts the kid at place i


def played(team, games, env_id=LEADER, **options):
    return evaluate(env_id, team, games, split="validation", **options).rows


def first_steps(rows, **fields):
    """The arguments of a call that begins this many matches."""
    env = gym.make(LEADER)
    observation, info = env.reset(seed=0)
    context = {"game": np.arange(rows), "seat": np.zeros(rows, int), "first": np.ones(rows, bool)}
    masks = np.tile(info["action_mask"], (rows, 1))
    context = Context(**context | fields, seed=np.zeros(rows, np.uint64))
    return np.tile(observation, (rows, 1)), masks, context


def test_it_learns_the_code_of_a_team_that_is_not_in_its_library():
    team = ["adaptive@without=mappo-high-entropy@written=false", "practice@n=5"]
    heard = played(team, 16, match=2)["score"].mean(0)
    scrambled = played(team, 8, match=2, word_noise=1)["score"].mean()
    assert heard[1] > 3.8 and heard[1] > heard[0] + 0.3
    assert scrambled < heard.mean() - 0.6


@pytest.mark.filterwarnings("ignore:.*other options")
def test_it_learns_a_code_of_fewer_words_with_other_decks():
    options = {"words": 3, "copies": 4, "goal": 7}
    with pytest.warns(UserWarning, match=r"other options: copies=3 \(here 4\)$"):
        agent = load("adaptive", make_task(LEADER, options))
    heard = played([agent, "scripted"], 6, match=2, **options)["score"].mean()
    scrambled = played([agent, "scripted"], 6, match=2, word_noise=1, **options)["score"].mean()
    assert heard > scrambled + 1.5
    assert [word["word"] for word in agent.meanings(0, 0)] == [1, 2, 3]


def test_without_words_it_beats_the_first_version():
    specs = ("adaptive@without=own-cards-back", "adaptive@version=1")
    new, old = (played([spec, "practice@n=1"], 30, SILENT)["score"].mean() for spec in specs)
    assert new > old + 0.3


def test_it_plays_alike_without_torch():
    program = (
        "import sys; sys.modules['torch'] = None; import coop_agents\n"
        f"print(coop_agents.evaluate({LEADER!r}, 'adaptive', 3, split='validation').rows.tolist())"
    )
    assert run_python("-c", program).stdout.strip() == str(played("adaptive", 3).tolist())


def test_it_says_what_each_word_means():
    agent = load("adaptive", LEADER)
    played([agent, PLACES_IN_ORDER], 1, match=3)
    words = agent.meanings(match=0, seat=0)
    played([agent, "practice@n=5"], 1)
    assert agent.meanings(match=0, seat=0) != words
    assert [word["word"] for word in words] == [1, 2, 3, 4, 5, 6]
    assert [np.argmax(word["turn"]["places"]) for word in words] == list(range(6))
    for number, word in enumerate(words, 1):
        assert f"place {number}" in word["answer"]["means"] and word["answer"]["chance"] > 0.7


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        (LEADER, {"fixed_leader": True, "word_noise": 0.3}),
        (LEADER, {"shuffle_words": True, "observation_dtype": "int8"}),
        (SILENT, {}),
    ],
)
def test_a_match_does_not_depend_on_the_batch_or_on_other_matches_and_seats(env_id, options):
    shared = played("adaptive", 3, env_id, match=2, **options)
    task = make_task(env_id, options)
    apart = [load("adaptive", task), load("adaptive", task)]
    assert (played(apart, 3, env_id, match=2, batch_size=1, **options) == shared).all()
    assert shared["score"].mean() > 1.5


def test_it_plays_on_alike_from_a_pickle_and_from_a_checkpoint():
    agent, calls = load("adaptive", LEADER), []

    def recorded(observations, masks, context):
        calls.append((observations, masks, context, agent(observations, masks, context)))
        if len(calls) == 40:
            copies.extend([pickle.loads(pickle.dumps(agent)), load("adaptive", LEADER)])
            copies[1].memories.restore(
                *agent.memories.of_games(context.match.min() + np.arange(-3, 4))
            )
        return calls[-1][-1]

    copies = []
    played([recorded, "pretrained"], 4, match=2)
    assert len(calls) > 60
    for copy in copies:
        for *arguments, actions in calls[40:]:
            assert (copy(*arguments) == actions).all()
        assert copy.meanings(3, 0) == agent.meanings(3, 0)


def test_it_forgets_only_idle_matches_beyond_its_bound(monkeypatch):
    monkeypatch.setattr(memories, "_ALWAYS_KEPT", 3)
    agent, (observations, masks, context) = load("adaptive", LEADER), first_steps(5)
    agent(observations, masks, context)
    agent(*first_steps(1, game=np.array([10])))
    assert agent.meanings(1, 0)
    agent.match_over(context.take([1]))
    agent(*first_steps(2, game=np.array([11, 12])))
    assert all(agent.meanings(match, 0) for match in (0, 2, 3, 4, 10))
    with pytest.raises(ValueError, match="no memory of seat 0 in match 1"):
        agent.meanings(1, 0)


def test_more_matches_than_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr(memory, "_free_memory", lambda: 2**25)
    with pytest.raises(ValueError, match=r"for each of [0-9]+ seats needs about"):
        load("adaptive", LEADER)(*first_steps(500))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", [LEADER, SILENT])
def test_views_that_are_no_history_still_get_legal_actions(env_id):
    """As when a game starts from a position. Here they are of 40 games, by the cards left."""
    steps = evaluate(env_id, "random", 40, split="training", record=True).trajectories
    left = steps["observations"][:, make_task(env_id, {}).observation_parts["cards_left"].start]
    agent = load("adaptive", env_id)
    for start in range(8):
        for count, row in enumerate(np.argsort(-left, kind="stable")[start::40]):
            context = Context([0], [start % 2], [count == 0], [0])
            mask = steps["action_masks"][row]
            assert mask[agent(steps["observations"][row], mask, context)]


def test_it_keeps_to_a_narrower_mask():
    agent, (observations, masks, context) = load("adaptive", LEADER), first_steps(1)
    while masks.any():
        action = agent(observations, masks, context)[0]
        assert masks[0, action]
        masks[0, action] = False
    with pytest.raises(ValueError, match="allows no action"):
        agent(observations, masks, context)


@pytest.mark.parametrize(
    ("spec", "options", "cause"),
    [
        ("adaptive", {"skip_forced": True}, "skip_forced"),
        ("adaptive", {"players": 3}, "only with players=2, not players=3"),
        ("adaptive", {"kids": 4}, "only with kids=6"),
        ("adaptive", {"draw_after_discard": True}, "only with draw_after_discard=False"),
        ("adaptive", {"words": 7}, "up to 6 words"),
        ("adaptive@version=1", {"words": 3}, "the id's own options"),
        ("adaptive@written=3", {}, "written must be True or False"),
        ("adaptive@without=nobody", {}, "without must be one of"),
    ],
)
def test_what_it_cannot_play_is_refused(spec, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        load(spec, make_task(LEADER, options))


def test_calls_that_it_cannot_follow_are_refused():
    agent, (observations, masks, context) = load("adaptive", LEADER), first_steps(2)
    for arguments, cause in (
        ((observations, masks), "pass context="),
        ((observations * 0.9, masks, context), "no wrapper's changes"),
        (first_steps(2, game=np.zeros(2, int)), "same seat of one game or match"),
        (first_steps(2, first=np.zeros(2, bool)), "no memory of seat 0"),
    ):
        with pytest.raises(ValueError, match=cause):
            agent(*arguments)


def test_the_sum_over_numberings_is_that_over_all_720():
    fits, prior = np.random.default_rng(0).random((6, 6, 3), np.float32), np.array([0.5, 0.3, 0.2])
    others, expected = np.zeros((2, 6, 6, 3))
    code._sum_over_numberings(fits, prior, np.zeros((2, 64, 3)), others)
    for numbering in itertools.permutations(range(6)):
        expected[range(6), numbering] += prior * fits[range(6), numbering].prod(0)
    assert others * fits == pytest.approx(expected, rel=1e-5)


def test_the_librarys_written_followers_play_as_written_partners_do():
    task, prefers = make_task(LEADER, {}), ["invite", "unmoved", "back"]
    habits = [6 ** prefers[::-1].index(trait) if trait in prefers else 0 for trait in TRAITS]
    library = Followers(np.zeros((1, 6, FEATURE_VALUES)), np.array([habits]))
    steps = evaluate(LEADER, "random", 6, split="training", record=True).trajectories
    follows = steps["observations"][:, task.observation_parts["word"]].any(1)
    observations, masks = steps["observations"][follows], steps["action_masks"][follows]
    views = views_of(task, observations)
    for team, name in enumerate(("menu", "place", "distance", "thirds", "card")):
        partner = Written(task, Habits(prefers, name, [1, 2, 3, 4, 5, 6]))
        chosen = [library.chances(view.situation).written[view.word, team] for view in views]
        expected = [view.situation.steps[step] for view, step in zip(views, chosen, strict=True)]
        assert partner(observations, masks).tolist() == expected
