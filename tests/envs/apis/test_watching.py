"""A seat that watches is shown each step once, from its own side, and nothing more."""

from collections import Counter, defaultdict

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from playing import (
    FAIRY_MINI,
    FROSTY,
    FROSTY_POSITION,
    HIDDEN,
    IDS,
    LEADER,
    TASKS,
    dealt,
    each_task,
    positions,
    random_actions,
    same,
    scrambled,
)
from watching import Diarist, Seen, by_sight, stories_from

from coop_envs import Context, SeatEnv, SeatVectorEnv

NEXT_STEP, SAME_STEP, DISABLED = AutoresetMode
SHOWING_TASKS = [(env_id, options) for env_id, options in TASKS if "skip_forced" not in options]
SHOWING_TASKS += [(LEADER, {"players": 4, "observation_dtype": "int8"})]


def batch(env_id, pool, size=2, mode=SAME_STEP, options=None, **arguments):
    envs = gym.make_vec(env_id, size, autoreset_mode=mode, **options or {})
    return SeatVectorEnv(envs, pool, **arguments)


def learners_games(envs, games, state=None):
    """For each row, the learner's seat and story in each of at least so many games."""
    finished, stories = defaultdict(list), defaultdict(list)

    def note(rows, observations, info, is_over=False):
        for row in np.flatnonzero(rows):
            is_acting = not envs.watch or info["acting"][row]
            call = "game_over" if is_over else "act" if is_acting else "watch"
            previous = info["previous_action"][row] if envs.watch else None
            stories[row].append(Seen(call, observations[row].tobytes(), previous, not stories[row]))
            if envs.watch and call != "act":
                assert not is_acting and info["action_mask"][row].nonzero()[0].tolist() == [0]
            if is_over:
                finished[row].append((info["seat"][row], *stories.pop(row)))

    observations, info = envs.reset(seed=0, options=state and {"state": state})
    note(np.ones(envs.num_envs), observations, info)
    while min(len(finished[row]) for row in range(envs.num_envs)) < games:
        actions = by_sight(observations, envs.action_masks())
        actions[[row for row, story in stories.items() if story[-1].call == "watch"]] = -7
        observations, _, terminated, truncated, info = envs.step(actions)
        assert same(envs.action_masks(), info["action_mask"] != 0)
        over, mode = terminated | truncated, envs.metadata["autoreset_mode"]
        if mode == SAME_STEP:
            note(over, info.get("final_obs"), info.get("final_info"), is_over=True)
            note(np.ones(envs.num_envs), observations, info)
            continue
        note(over, observations, info, is_over=True)
        note(~over, observations, info)
        if mode == DISABLED and over.any():
            observations, info = envs.reset(options={"reset_mask": over})
            note(over, observations, info)
    return finished


def check_a_batch(env_id, options, mode, watch, state=None):
    envs = batch(env_id, [partner := Diarist()], 2, mode, options, match=2, watch=watch)
    due, allowed = Counter(), Counter()
    for row, games in learners_games(envs, 2, state).items():
        true = stories_from(env_id, row, len(games) + 1, state, **options)
        for own, by_seat in zip(games, true, strict=False):
            assert not watch or own == by_seat[own[0]]
            due.update(story for story in by_seat if story[0] != own[0])
        allowed.update(true[-1])  # partners can end a game before the learner is told
    assert due and due <= Counter(partner.stories) <= due + allowed


@each_task(SHOWING_TASKS)
def test_in_a_batch_every_seat_sees_each_step_once(env_id, options):
    check_a_batch(env_id, options, SAME_STEP, watch=True)


@pytest.mark.parametrize("watch", [False, True])
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("env_id", "options", "state"),
    [
        (FAIRY_MINI, {"players": 3}, None),
        (LEADER, {"max_episode_steps": 7, "shuffle_words": True}, None),
        (HIDDEN, {"max_episode_steps": 1, "players": 3}, None),
        (FROSTY, {"max_episode_steps": 9}, FROSTY_POSITION | {"turn": 1}),
    ],
)
def test_that_holds_in_each_mode_with_limits_and_positions(env_id, options, state, mode, watch):
    check_a_batch(env_id, options, mode, watch, state)


@pytest.mark.parametrize("limit", [None, 5])
@pytest.mark.parametrize(("env_id", "players"), [(one, 2 + n % 3) for n, one in enumerate(IDS)])
def test_in_one_env_each_partner_sees_each_step_once(env_id, players, limit):
    options, partner = {"players": players, "max_episode_steps": limit}, Diarist()
    env = SeatEnv(gym.make(env_id, **options), 1, [partner] * (players - 1))
    for seed in (3, None):
        (observation, info), ends = env.reset(seed=seed), ()
        while not any(ends):
            observation, _, *ends, info = env.step(
                by_sight([observation], [info["action_mask"]])[0]
            )
    true = stories_from(env_id, 3, 2, **options)
    assert partner.stories == [story for game in true for story in game if story[0] != 1]


@pytest.mark.usefixtures("quiet_illegal_actions")
@pytest.mark.parametrize("on_illegal", ["lose", "raise"])
@pytest.mark.parametrize("kind", ["one", "batch", "watching batch"])
def test_an_illegal_action_is_shown_to_nobody_and_no_step_is_shown_twice(kind, on_illegal):
    partner, options = Diarist(), {"on_illegal": on_illegal}
    if kind == "one":
        env = SeatEnv(gym.make(HIDDEN, **options), 0, [partner])
    else:
        env = batch(HIDDEN, [partner], 1, NEXT_STEP, options, seat=0, watch="watch" in kind)
    mask = env.reset(seed=0)[1]["action_mask"]
    if on_illegal == "lose":
        assert env.step(mask.argmin(-1))[2]
        ((_, *story),) = partner.stories
        assert [(one.call, one.previous_action) for one in story] == [
            ("watch", -1),
            ("game_over", -1),
        ]
    else:
        with pytest.raises(ValueError, match="illegal"):
            env.step(mask.argmin(-1))
        env.step(mask.argmax(-1))
        (story,) = partner.open.values()
        assert [one.previous_action for one in story].count(-1) == 1


def all_that_is_given(envs, row, observations, info):
    own = [info[key][row].tobytes() for key in sorted(info) if key != "partner"]
    masks = envs.action_masks()[row], envs.call("action_masks")[row]
    return observations[row].tobytes(), *own, *(mask.tobytes() for mask in masks)


@each_task(SHOWING_TASKS)
def test_positions_that_differ_in_hidden_things_look_the_same_to_a_watcher(env_id, options):
    env, rng = dealt(env_id, **options), np.random.default_rng(0)
    seats = range(env.task.players)
    batches = [batch(env_id, [by_sight], 1, options=options, seat=n, watch=True) for n in seats]
    for _, info in positions(env, games=1, every=4):
        seat = (info["seat"] + 1) % len(seats)
        envs, position = batches[seat], env.get_state()
        one, other = (
            all_that_is_given(envs, 0, *envs.reset(options={"state": state}))
            for state in (position, scrambled(position, seat, rng))
        )
        assert one == other


@pytest.mark.parametrize("options", [{"shuffle_words": True}, {"word_noise": 0.5}])
def test_a_watcher_learns_only_the_word_that_it_heard(options):
    def leader(observations, masks):
        said[:] = random_actions(masks, np.random.default_rng(0))
        return said

    said, games = np.zeros(60, np.int64), defaultdict(set)
    envs = batch(LEADER, [leader], 60, options=options | {"players": 3}, seat=2, watch=True)
    position = FROSTY_POSITION | {"hands": [[1, "wild"], [2, 6], [5]], "turn": 1}
    envs.reset(seed=0, options={"state": position})
    observations, *_, info = envs.step(np.zeros(60, np.int64))
    for row, word in enumerate(said):
        games[all_that_is_given(envs, row, observations, info)].add(word)
    assert len(games) == 6 and all(len(words) > 1 for words in games.values())


def test_a_watching_batch_shows_no_partners_mask_however_it_is_asked():
    envs = batch(HIDDEN, [by_sight], 8, watch=True)
    info = envs.reset(seed=0)[1]
    masks, waiting = info["action_mask"] != 0, ~info["acting"]
    assert waiting.any() and (masks[waiting] == (np.arange(73) == 0)).all()
    assert (envs.unwrapped.action_masks() != masks).any(1).tolist() == waiting.tolist()
    methods = envs.attribute_of_rows(range(8), "action_masks")
    for asked in (envs.call("action_masks"), envs.get_attr("action_masks"), [m() for m in methods]):
        assert same(np.array(asked), masks)


@pytest.mark.parametrize(("env_id", "players"), [(LEADER, 2), (FAIRY_MINI, 3)])
def test_a_seed_gives_the_same_games_with_and_without_watch(env_id, players):
    def by_chance(observations, masks, context):
        return (masks.cumsum(1) > (context.seed.view(np.int64) % masks.sum(1))[:, None]).argmax(1)

    def own_steps(watch):
        envs = batch(env_id, [by_chance, by_sight], 3, options={"players": players}, watch=watch)
        return [
            [(seat, *(s.observation for s in story if s.call != "watch")) for seat, *story in games]
            for _, games in sorted(learners_games(envs, 3).items())
        ]

    for plain, watched in zip(own_steps(False), own_steps(True), strict=True):
        assert plain[:3] == watched[:3]


def test_the_actors_view_and_action_are_there_as_targets():
    def partner(observations, masks):
        asked.append((observations, by_sight(observations, masks)))
        return asked[-1][1]

    asked, envs = [], batch(HIDDEN, [partner], 8, watch=True)
    observations, info = envs.reset(seed=0)
    theirs, views = ~info["acting"], envs.observe("actor")
    assert same(views[~theirs], observations[~theirs])
    after = envs.step(info["action_mask"].argmax(1))[-1]
    assert same(asked, [(views[theirs], after["previous_action"][theirs])])


def test_new_weights_count_for_the_matches_that_begin_later():
    envs = batch(FAIRY_MINI, [by_sight] * 3, 8, match=2, weights=[1, 0, 0])
    info, matches = envs.reset(seed=0)[1], np.zeros(8, int)
    envs.set_weights([0, 0, 1])
    for bad in ([1, 1], [0, 0, 0], [1, -1, 1]):
        with pytest.raises(ValueError, match="weights must"):
            envs.set_weights(bad)
    while matches.min() < 1:
        *_, ended, _, info = envs.step(info["action_mask"].argmax(1))
        matches += ended & (info["round"] == 0)
        assert info["partner"].tolist() == (2 * (matches > 0)).tolist()
    assert envs.weights == (0, 0, 1)
    envs.set_weights(None)
    assert set(envs.reset(seed=0)[1]["partner"]) == {0, 1, 2}


def test_watching_is_refused_with_skip_forced():
    skipping = {"skip_forced": True}
    for make in (
        lambda: batch(FROSTY, [by_sight], options=skipping, watch=True),
        lambda: batch(FROSTY, [Diarist()], options=skipping),
        lambda: SeatEnv(gym.make(FROSTY, **skipping), 0, [Diarist()]),
    ):
        with pytest.raises(ValueError, match="skip_forced=True plays some steps that no seat is"):
            make()


def test_each_agent_has_a_private_seed_of_its_own_for_a_whole_match():
    pool, seeds = [Diarist(), Diarist()], defaultdict(set)
    learners_games(batch(FAIRY_MINI, pool, 8, options={"players": 4}, match=2), 3)
    for index, partner in enumerate(pool):
        for context in partner.contexts:
            assert not np.isin(context.private_seed, [context.seed, context.match_seed]).any()
            for match, seed in zip(context.match, context.private_seed, strict=True):
                seeds[match, index].add(seed)
    assert {len(own) for own in seeds.values()} == {1}
    assert len(set.union(*seeds.values())) == len(seeds) > len({match for match, _ in seeds})


def test_a_policy_in_two_seats_of_one_env_has_one_private_seed():
    twice, once = Diarist(), Diarist()
    SeatEnv(gym.make(FROSTY, players=4), 3, [twice, once, twice]).reset(seed=0)
    seeds = [{context.private_seed[0] for context in one.contexts} for one in (twice, once)]
    assert len(seeds[0]) == len(seeds[1]) == 1 and seeds[0] != seeds[1]


def test_a_context_that_was_made_without_a_previous_action_has_none():
    assert Context([4, 5], [0, 1], [True, False], [0, 0]).previous_action.tolist() == [-1, -1]
