"""The on-policy learner: MaskablePPO's loss, members that share nothing, and matches."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from playing import FAIRY, HIDDEN, LEADER, TINY
from stable_baselines3.common.logger import Logger
from torch.utils._python_dispatch import TorchDispatchMode
from training_runs import brief, few_games, new_learner, outcome, stop_at  # noqa: F401

from coop_agents import evaluate, load, sb3_vec_env, train
from coop_agents.learners.algorithms.on_policy import drawn
from coop_agents.learners.core.usage import usage_of
from coop_agents.sb3.mirror import Mirror
from coop_agents.store import tensors
from coop_agents.store.run import Run
from coop_envs import SeatVectorEnv
from coop_envs.apis.policy import Context
from coop_envs.registration import GAME_MODULES

ON_POLICY = ("ppo", "mappo", "rmappo")
ONE_UPDATE = {"batch_size": 500}
QUICK_TO_LEARN = {"learning_rate": 0.1, "gamma": 1, "ent_coef": 0.01, "actor_layers": [16]}
in_a_tiny_game = pytest.mark.parametrize("env_id", [TINY])


@pytest.fixture
def echo(env_id, monkeypatch):
    monkeypatch.setitem(GAME_MODULES, env_id, "memory_game")
    monkeypatch.setattr(gym.spec(env_id), "vector_entry_point", "memory_game:VectorEnv")
    return env_id


def shake(learner, size, network=""):
    generator = torch.Generator().manual_seed(0)
    for name, stack in learner.weights.stacks.items():
        if name.startswith(network):
            stack.data += size * torch.randn(stack.shape, generator=generator)


def widened(values, in_use):
    wide = np.zeros((values.shape[1], len(in_use)), np.float32)
    wide[:, in_use] = values[0]
    return wide


@pytest.mark.parametrize("n_epochs", [1, 2], ids=["as played", "clipped"])
def test_the_loss_and_its_gradients_are_maskable_ppos(n_epochs):
    changes = {"optimizer": "adam", "learning_rate": 0, "n_epochs": n_epochs, "ent_final_share": 1}
    learner = new_learner("ppo", LEADER, ONE_UPDATE | changes | {"max_grad_norm": 0.1})
    shake(learner, 0.1)
    while not (rollout := learner.play())[0][4].not_dones.eq(0).any():
        pass
    if n_epochs == 2:
        shake(learner, 0.05, "actor")
    learner.learn(rollout)

    stock = Mirror(sb3_vec_env(LEADER, 50), learner.args.model_dump(), learner.weights.of_member())
    steps, _, last_view = rollout
    features, in_use = usage_of(learner.games.task)
    starts = np.zeros(50)
    with torch.no_grad():
        for step in steps:
            seen = widened(step.inputs.observations, features)
            stock.rollout_buffer.add(
                seen,
                np.flatnonzero(in_use)[step.actions[0]],
                step.rewards[0].numpy(),
                starts,
                stock.policy.predict_values(torch.from_numpy(seen)),
                step.probs[0, range(50), step.actions[0]].log(),
                action_masks=widened(step.inputs.masks, in_use),
            )
            starts = 1 - step.not_dones[0].numpy()
        last = stock.policy.predict_values(torch.from_numpy(widened(last_view.states, features)))
    stock.rollout_buffer.compute_returns_and_advantage(last, starts)
    stock.set_logger(Logger(None, []))
    stock.train()

    ours, theirs = learner.latest_figures(), stock.logger.name_to_value
    assert (ours["train/clip_fraction"] > 0.1) == (n_epochs == 2)
    assert ours == pytest.approx({name: theirs[name] for name in ours}, abs=1e-5)
    extractor = stock.policy.mlp_extractor
    modules = (extractor.policy_net, stock.policy.action_net, extractor.value_net)
    parameters = [p for module in (*modules, stock.policy.value_net) for p in module.parameters()]
    for (name, stack), parameter in zip(learner.weights.stacks.items(), parameters, strict=True):
        gradient = learner.weights.unstacked(name, stack.grad)[0]
        assert np.abs(gradient).max() > 1e-4
        np.testing.assert_allclose(gradient, parameter.grad, atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize("algo", ON_POLICY)
def test_reusing_the_rollouts_outputs_gives_the_gradient_of_playing_it_again(algo):
    gradients = []
    for n_epochs in (1, 2):
        changes = ONE_UPDATE | {"optimizer": "adam", "learning_rate": 0, "n_epochs": n_epochs}
        changes |= {"ppo": {"shared_layers": [8]}, "rmappo": {"recalls_action": True}}.get(algo, {})
        learner = new_learner(algo, FAIRY, changes, players=3)
        shake(learner, 0.2)
        for _ in range(4):
            learner.begin_rollout()
            learner.learn(learner.play())
        gradients.append([stack.grad for stack in learner.weights.stacks.values()])
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-3)


def test_actions_are_drawn_by_their_chances():
    chances = torch.tensor([0, 0.2, 0, 0.7, 0.1, 0])
    actions = drawn(chances.expand(2, 10_000, 6), torch.Generator().manual_seed(0)).flatten()
    shares = actions.bincount(minlength=6) / len(actions)
    torch.testing.assert_close(shares, chances, atol=0.01, rtol=0)
    assert not shares[chances == 0].any()


@pytest.mark.parametrize("algo", ON_POLICY)
@pytest.mark.parametrize("batch_size", [250, 500])
def test_an_update_has_fixed_shapes_and_reads_no_number_back(algo, batch_size):
    class Trace(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            assert not {torch.Tag.data_dependent_output} & set(operator.tags), operator
            result = operator(*args, **kwargs or {})
            calls[-1].append((operator, getattr(result, "shape", None)))
            return result

    learner, calls = new_learner(algo, FAIRY, {"batch_size": batch_size}), []
    learner.learn(learner.play())
    for _ in range(2):
        rollout = learner.play()
        calls.append([])
        with Trace():
            learner.learn(rollout)
    assert calls[0] == calls[1] and len(calls[0]) > 100


def test_only_the_central_critic_sees_what_is_hidden():
    for algo in ("ppo", "mappo"):
        learner = new_learner(algo, HIDDEN)
        view, envs, in_use = (
            learner.games.inputs(),
            learner.games.envs,
            learner.games.state_features,
        )
        seen, state = (
            rows * envs.task.observation_scale for rows in (envs.observe(0), envs.state(0))
        )
        assert np.array_equal(widened(view.observations, in_use), seen) and (seen != state).any()
        assert np.array_equal(widened(view.states, in_use), seen if algo == "ppo" else state)
    chances, _ = learner.actor(view, learner.memories)
    other = view._replace(states=view.states.roll(1, 1))
    assert torch.equal(learner.actor(other, learner.memories)[0], chances)


def test_the_weight_of_the_entropy_falls_to_its_final_share():
    def loss(**changes):
        learner = new_learner("ppo", FAIRY, ONE_UPDATE | changes)
        learner.left = 0.25
        learner.learn(learner.play())
        return learner.latest_figures()["train/loss"]

    falling = loss(ent_coef=0.4, ent_final_share=0.2)
    assert falling == pytest.approx(loss(ent_coef=0.16)) != loss(ent_coef=0.4)


@pytest.mark.parametrize(
    ("algo", "changes"),
    [("ppo", {"optimizer": "adam"}), ("mappo", ONE_UPDATE), ("rmappo", {"recalls_action": True})],
)
def test_one_members_rewards_never_reach_anothers_weights(algo, changes):
    def trained(factor):
        learner = new_learner(algo, FAIRY, changes | {"members": 3, "max_grad_norm": 0.01})
        learner.games.on_step = lambda _, played: played[0] * np.repeat([1, factor, 1], 50)
        for _ in range(3):
            learner.begin_rollout()
            learner.learn(learner.play())
        return [stack.detach() for stack in learner.weights.stacks.values()]

    for usual, other in zip(trained(1), trained(-1000), strict=True):
        assert torch.equal(usual[::2], other[::2]) and not torch.equal(usual[1], other[1])
        assert not torch.equal(usual[0], usual[2])


def test_a_population_resumes_to_the_same_weights_and_each_member_is_a_run(tmp_path):
    settings = {"algo": "rmappo", "steps": 1000, "hyperparameters": {"members": 2}}
    whole = brief(tmp_path / "whole", **settings)
    brief(tmp_path / "cut", callback=stop_at(700), **settings)
    resumed = train(out=tmp_path / "cut", resume=True)
    files = []
    for member in (0, 1):
        ours, theirs = (Run(run.folder, member=member) for run in (whole, resumed))
        assert ours.curve() == theirs.curve() and ours.curve()[-1].steps == 1000
        files.append(ours.policy_file().read_bytes())
        assert files[-1] == theirs.policy_file().read_bytes()
    assert files[0] != files[1] and tensors.load(whole.policy_file())[1]["steps"] == 1000


@in_a_tiny_game
@pytest.mark.slow
def test_rmappo_solves_a_memory_task_that_mappo_cannot(echo, tmp_path):
    runs = [
        brief(tmp_path / algo, algo, echo, 15_000, hyperparameters=QUICK_TO_LEARN)
        for algo in ("mappo", "rmappo")
    ]
    assert runs[0].curve()[-1].training_win_rate < 0.5 < 0.8 < runs[1].curve()[-1].training_win_rate
    forgetting, remembering = (evaluate(echo, run, 1000).win_rate for run in runs)
    assert remembering == 1 and forgetting < 0.35


@pytest.mark.parametrize("recalls_action", [False, True])
def test_the_saved_policy_has_the_memories_that_it_had_in_training(recalls_action):
    learner = new_learner(
        "rmappo", FAIRY, {"recalls_action": recalls_action, "n_steps": 50}, players=3
    )
    shake(learner, 0.5)
    (policy,), (steps, memories, _) = learner.policies(), learner.play()
    features, in_use = usage_of(learner.games.task)
    envs, games, has_acted = np.arange(50), np.arange(50), np.zeros((50, 3), bool)
    for step in steps:
        seats, not_dones = step.inputs.seats[0].numpy(), step.not_dones[0].numpy() == 1
        context = Context(games, seats, ~has_acted[envs, seats], np.zeros(50, np.uint64))
        played = np.eye(len(in_use))[np.flatnonzero(in_use)[step.actions[0]]]
        policy(widened(step.inputs.observations, features), played, context)
        _, memory = learner.actor(step.inputs, memories)
        memories = learner.actor.remember(
            memories, step.inputs, memory, step.actions, step.not_dones
        )
        kept = np.array([policy.memories.kept[key] for key in zip(games, seats, strict=True)])
        expected = memories[0, envs, seats].detach()[not_dones]
        np.testing.assert_allclose(kept[not_dones], expected, atol=1e-3)
        has_acted[envs, seats] = True
        has_acted[~not_dones], games = False, games + 50 * ~not_dones
    assert (games >= 50).any() and torch.equal(memories, learner.memories)


@in_a_tiny_game
def test_gradients_and_credit_cross_the_rounds_of_a_match_and_never_leave_it(echo):
    """A game of Echo is two steps of the learner's, so steps 0 to 3 are a match, and 4 the next."""
    learner = new_learner("rmappo", echo, {"batch_size": 500, "n_epochs": 2}, ["random"], match=2)
    shake(learner, 0.3)
    steps, memories, _ = learner.play()
    first_seen = steps[0].inputs.observations.requires_grad_()
    _, chances = next(learner._replay_sequences(steps, memories))
    first_advantages = []
    for number, is_same_match in ((3, True), (5, False)):
        later = chances.chunk(10, 1)[number][..., 0].sum()
        (gradient,) = torch.autograd.grad(later, first_seen, retain_graph=True)
        assert gradient.any() == is_same_match
        paid = [s._replace(rewards=torch.full((1, 50), float(s is steps[number]))) for s in steps]
        first_advantages.append(learner.advantages(paid, torch.zeros(1, 500), torch.zeros(1, 50)))
        assert (first_advantages[-1][0, :50] > 0).tolist() == [is_same_match] * 50


@in_a_tiny_game
@pytest.mark.slow
def test_rmappo_learns_a_task_that_only_a_memory_across_games_can_solve(echo, tmp_path):
    """In a match's second game, it is paid for naming the card that it was shown in the first."""
    first_cards = np.zeros(50, int)

    def pay(variables, _):
        step = (variables["self"].num_timesteps // 50 - 1) % 4
        if step == 0:
            first_cards[:] = variables["obs_tensor"][:, :2].argmax(1)
        variables["rewards"][:] = (step == 3) * (variables["actions"] == first_cards)

    changes = QUICK_TO_LEARN | {"n_steps": 4, "batch_size": 200}
    settings = {"hyperparameters": changes, "partners": ["random"], "callback": pay}
    in_matches, in_single_games = (
        load(brief(tmp_path / str(match), "rmappo", echo, 12_000, match=match, **settings), echo)
        for match in (2, 1)
    )
    batch = gym.make_vec(echo, 400, autoreset_mode="SameStep")
    envs, rows = SeatVectorEnv(batch, [load("random", echo)], 0), np.arange(400)

    def share_named(policy, match):
        observations, _ = envs.reset(seed=1)
        cards, zeros = observations[:, :2].argmax(1), np.zeros(400, np.uint64)
        for game, step in np.ndindex(2, 2):
            games, matches = rows + 400 * game, rows + 400 * (game // match)
            first, rounds = np.full(400, step == 0), np.full(400, game % match)
            context = Context(games, 0 * rows, first, zeros, matches, rounds, zeros)
            actions = policy(observations, envs.action_masks(), context)
            observations = envs.step(actions)[0]
        return (actions == cards).mean()

    assert share_named(in_matches, match=2) == 1
    assert share_named(in_matches, match=1) < 0.6 and share_named(in_single_games, match=2) < 0.6
