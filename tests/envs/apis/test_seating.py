"""Matches in the seat envs, and what the numbers of a `Context` promise."""

import copy
from collections import defaultdict
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from playing import FAIRY, FAIRY_MINI, FROSTY, FROSTY_POSITION, HIDDEN, same
from remembering import Listening, Remembering

from coop_envs import Context, SeatEnv, SeatVectorEnv

SAME_STEP = AutoresetMode.SAME_STEP
WON_BY_SEAT_0 = FROSTY_POSITION | {"completed": 4, "tiles": [[2, 1, 3, 4, 5, 6]]}


def lowest(observations, masks):
    return masks.argmax(axis=1)


def batch(pool, size=3, mode=SAME_STEP, players=2, **arguments):
    envs = gym.make_vec(FAIRY_MINI, size, autoreset_mode=mode, players=players)
    return SeatVectorEnv(envs, pool, **arguments)


def steps_of(envs, seed):
    """Plays the lowest action for ever, and yields each step."""
    _, info = envs.reset(seed=seed)
    while True:
        step = envs.step(info["action_mask"].argmax(-1))
        yield step
        info = step[-1]
        if isinstance(envs, SeatEnv) and step[2]:
            _, info = envs.reset()
        elif envs.metadata.get("autoreset_mode") == AutoresetMode.DISABLED and step[2].any():
            envs.reset(options={"reset_mask": step[2]})
            info = {"action_mask": envs.action_masks()}


def test_a_context_of_four_fields_is_a_match_of_one_game():
    context = Context(np.array([7, 9]), np.array([0, 1]), np.array([True, False]), np.zeros(2))
    assert context.match.tolist() == [7, 9] and context.round.tolist() == [0, 0]
    assert context.match_seed[0] != context.match_seed[1]


@pytest.mark.parametrize(
    "make",
    [
        lambda partner: SeatEnv(gym.make(FAIRY_MINI), 0, [partner]),
        lambda partner: batch([partner], match=2),
    ],
)
@pytest.mark.parametrize("key", ["game", "match"])
def test_one_policy_in_eight_envs_plays_as_eight_policies_do(make, key):
    def played(partners):
        loops = [steps_of(make(partner), seed // 2) for seed, partner in enumerate(partners)]
        return [next(loop)[0] for _ in range(15) for loop in loops]

    assert same(played([Remembering(key)] * 8), played([Remembering(key) for _ in range(8)]))


def test_a_copy_that_shares_its_partner_numbers_its_later_games_apart():
    games = set()

    def partner(observations, masks, context):
        games.update(context.game.tolist())
        return lowest(observations, masks)

    env = SeatEnv(gym.make(FAIRY), 1, [partner])
    for each in (env, copy.deepcopy(env)):
        each.reset(seed=0)
    assert len(games) == 2


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("players", [2, 3])
def test_a_match_keeps_its_seats_and_partners_and_the_next_draws_them_anew(mode, players):
    envs, games = batch([lowest] * 50, 2, mode, players, match=3), []
    for *_, terminated, _, info in steps_of(envs, 0):
        if terminated[0]:
            ended = info.get("final_info", info)
            games.append((ended["round"][0], ended["seat"][0], *np.ravel(ended["partner"][0])))
        if len(games) == 9:
            break
    assert [game[0] for game in games] == [0, 1, 2] * 3 and len(games[0]) == 1 + players
    assert [len({game[1:] for game in games[i : i + 3]}) for i in (0, 3, 6)] == [1, 1, 1]
    assert len({game[1:] for game in games}) == 3
    assert envs.reset()[1]["round"].tolist() == [0, 0]


def test_partners_are_told_the_match_and_round_that_the_learner_is():
    told = defaultdict(set)

    def partner_number(index):
        def partner(observations, masks, context):
            for match, *rest in zip(context.match, context.seat, context.match_seed, strict=True):
                told[match].add((index, *rest))
            assert same(context.round, envs.round[np.isin(envs.seating.rows["game"], context.game)])
            assert (envs.partner[np.isin(envs.seating.rows["game"], context.game)] == index).all()
            return lowest(observations, masks)

        return partner

    envs = batch([partner_number(0), partner_number(1)], match=4)
    loop = steps_of(envs, 0)
    rounds = {int(next(loop)[-1]["round"][0]) for _ in range(60)}
    assert rounds == {0, 1, 2, 3} and len(told) > 3
    assert all(len(seen) == 1 for seen in told.values())
    assert len({seen.pop()[2] for seen in told.values()}) == len(told)


def test_a_rows_matches_do_not_depend_on_the_other_rows():
    among, alone = (
        steps_of(batch([Listening()], n, match=3), seed) for n, seed in ((4, 0), (1, 2))
    )
    for _ in range(60):
        assert same(next(among)[0][2], next(alone)[0][0])


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_partner_is_shown_its_own_last_view_of_each_game_once(mode):
    partner = Listening()
    envs = gym.make_vec(HIDDEN, 1, autoreset_mode=mode, max_episode_steps=7)
    envs = SeatVectorEnv(envs, [partner], seat=0, match=2)
    envs.reset(seed=0)
    while not envs.step(envs.action_masks().argmax(1))[3][0]:
        assert not partner.last_views
    if mode == AutoresetMode.DISABLED:
        with pytest.warns(UserWarning, match="is over"):
            envs.step([0])
    single = SeatEnv(gym.make(HIDDEN, max_episode_steps=7), 0, [twin := Listening()])
    single.reset(seed=0)
    while not single.step(single.action_masks().argmax())[3]:
        pass
    views = [single.unwrapped.observe(1)]
    assert same(list(partner.last_views.values()), [views])
    assert same(list(twin.last_views.values()), [views])


def test_a_game_that_is_cut_off_at_a_partners_step_does_not_show_its_mask():
    cut = {"max_episode_steps": 1}
    single = SeatEnv(gym.make(HIDDEN, **cut), 0, [lowest])
    envs = SeatVectorEnv(gym.make_vec(HIDDEN, 1, **cut), [lowest], seat=0)
    for env in (single, envs):
        env.reset(seed=0)
        *_, truncated, info = env.step(env.action_masks().argmax(-1))
        assert truncated and env.unwrapped.batch.states["actor"] == 1
        for mask in (info["action_mask"], env.action_masks()):
            assert np.flatnonzero(mask).tolist() == [0]


def test_a_seat_that_the_first_game_left_out_starts_its_memory_in_the_second():
    def winning(observations, masks, context):
        calls.extend(zip(context.seat, context.first, context.round, strict=True))
        return np.where(masks[:, 6], 6, masks.argmax(1))

    calls = []
    envs = SeatVectorEnv(gym.make_vec(FROSTY, 1, autoreset_mode=SAME_STEP), [winning], 0, match=2)
    envs.reset(seed=0, options={"state": WON_BY_SEAT_0})
    assert envs.step([6])[2][0] and not calls
    while not calls:
        envs.step(envs.action_masks().argmax(1))
    assert calls[0] == (1, True, 0) and envs.round[0] == 1


def test_partners_are_drawn_by_their_weights():
    envs = batch([lowest] * 4, 4000, weights=np.array([0, 1, 3, 0]), seat=0)
    shares = np.bincount(envs.reset(seed=0)[1]["partner"], minlength=4) / 4000
    assert shares == pytest.approx([0, 0.25, 0.75, 0], abs=0.02) and shares[0] == shares[3] == 0


def test_policies_with_one_pool_key_play_in_one_call_as_they_would_apart():
    class Member:
        def __init__(self, place, pool_key):
            self.place, self.pool_key = place, pool_key

        def __call__(self, observations, masks):
            assert self.pool_key is None
            return nth_legal(masks, self.place)

        def pooled(self, members):
            places = np.array([member.place for member in members])
            return SimpleNamespace(act=lambda _, masks, __, which: nth_legal(masks, places[which]))

    def nth_legal(masks, places):
        return (masks.cumsum(1) > (places % masks.sum(1))[:, None]).argmax(1)

    def played(key):
        members = [Member(place, key) for place in (1, 2, 3)]
        loop = steps_of(batch([members[2], lowest, *members], 30), 0)
        return [next(loop)[0] for _ in range(10)]

    assert same(played("alike"), played(None))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"match": 0}, "match must be"),
        ({"match": 1001}, "match must be"),
        ({"weights": [1]}, "weights must have 2"),
        *(({"weights": [0, bad]}, "weights must be") for bad in (0, -1, np.nan, np.inf, "1")),
    ],
)
def test_a_bad_match_or_weight_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        batch([lowest] * 2, **arguments)
