"""`informed` questions its partner, and gets no further sight of the game by that."""

import gymnasium as gym
import numpy as np
import pytest
from playing import LEADER, SILENT, dealt, positions, same, scrambled
from training_runs import brief, few_games  # noqa: F401
from watching import Diarist, by_sight

from coop_agents import evaluate, load, strangers
from coop_agents.evaluation import protocol
from coop_envs import SeatVectorEnv
from coop_envs.apis.policy import Player
from coop_envs.apis.seating import Seating


def test_its_questions_and_steps_do_not_depend_on_what_its_seat_cannot_see():
    def partner(observations, masks):
        asked.append(observations)
        return by_sight(observations, masks)

    env, twin, rng = dealt(LEADER), dealt(LEADER), np.random.default_rng(0)
    informed, kinds = Player(load("informed", env)), set()
    for _, info in positions(env, games=1, every=3):
        for seat in (0, 1):
            found = []
            for position in (env.get_state(), scrambled(env.get_state(), seat, rng)):
                twin.reset(options={"state": position})
                team, asked = [informed, Player(partner)][:: 1 - 2 * seat], []
                seating, report = Seating.of_team(team, 1), twin.batch.report()
                if seat == info["seat"]:
                    asked.append(seating.choose(twin.batch, report.seats, *report[:2]))
                else:
                    seating.watch(twin.batch, report.seats, np.arange(1))
                found.append(asked)
            assert same(*found)
            kinds.add((seat == info["seat"], bool(asked)))
    assert kinds >= {(True, True), (False, True)}


@pytest.mark.parametrize(
    ("env_id", "partner"),
    [
        (LEADER, "team@n=0"),
        (LEADER, "practice@n=0"),
        (LEADER, "pretrained@version=1@sample=true"),
        (LEADER, "generated@family=kid@words=shuffled"),
        pytest.param(SILENT, "practice@n=0", marks=pytest.mark.slow),
    ],
)
def test_it_serves_a_policy_without_a_memory_whatever_the_batch(env_id, partner):
    def played(team, **arguments):
        return evaluate(env_id, team, 12, split="validation", **arguments)

    result = played(["informed", partner])
    assert result.mean_score > played(["random", partner]).mean_score + 1
    assert result.rows.tolist() == played(["informed", partner], batch_size=5).rows.tolist()
    assert [one.get("questions_partner") for one in result.played] == [True, None]


def test_questions_neither_use_nor_change_a_partners_real_chance():
    def partner(observations, masks, context):
        seeds.extend(context.seed[context.round == 1])
        return masks.argmax(1)

    def beside(agent):
        seeds.clear()
        steps = evaluate(LEADER, [partner, agent], 1, 0, "validation", True, match=2).trajectories
        return list(seeds), steps["actions"][steps["seat"] == 1].tolist()

    partner.has_memory, seeds = False, []
    with_questions, actions = beside("informed")
    real, _ = beside(lambda *_: [actions.pop(0)])
    assert [seed for seed in with_questions if seed in real] == real != with_questions


class Onlooker:
    def __call__(self, observations, masks):
        return masks.argmax(1)

    def watch(self, observations, context):
        self.last_view = observations


@pytest.mark.parametrize("partner", ["adaptive@version=1", "informed", Diarist(), Onlooker()])
def test_a_partner_with_a_memory_is_refused(partner):
    with pytest.raises(ValueError, match=r"questions its partner's policy.*which has a memory"):
        evaluate(LEADER, ["informed", partner], 1)


def test_a_protocol_refuses_it_before_any_game(monkeypatch):
    monkeypatch.setattr(protocol, "play_games", lambda *_: pytest.fail("games were played"))
    with pytest.raises(ValueError, match=r"cannot play with practice@n=\d+, which has a memory"):
        strangers(LEADER, "informed", practice=True)


def test_it_is_refused_wherever_it_could_not_ask(tmp_path):
    env = dealt(LEADER)
    with pytest.raises(ValueError, match="plays only in an evaluation"):
        load("informed", env)(env.observe(0)[None], env.action_masks()[None])
    with pytest.raises(ValueError, match="a person or a learner"):
        SeatVectorEnv(gym.make_vec(LEADER), [load("informed", env)])
    with pytest.raises(ValueError, match="a person or a learner"):
        brief(tmp_path / "run", "mappo", LEADER, partners=["informed"])
    assert not (tmp_path / "run").exists()
    with pytest.raises(ValueError, match="can play only as it is"):
        load("informed@words=shuffled", env)
    for option in ({"word_noise": 0.1}, {"shuffle_words": True}, {"players": 3}, {"kids": 5}):
        with pytest.raises(ValueError, match=f"plays only with {next(iter(option))}="):
            evaluate(LEADER, "informed", 1, **option)
