"""`job.network`: a run plays the very function that its learner trained, or saves nothing."""

import runpy
import threading

import numpy as np
import pytest
import torch
from playing import FAIRY, TESTS, run_python
from sb3_contrib import MaskablePPO
from torch import nn
from training_runs import few_games  # noqa: F401

from coop_agents import crossplay, evaluate, load, sb3_vec_env, strangers, train
from coop_agents.learners import export
from coop_agents.learners.job import Job
from coop_agents.learners.plan import make_plan
from coop_agents.learners.writer import RunWriter
from coop_agents.policies.feedforward import ACTIVATIONS
from coop_agents.studies.sweep.study import Study

LEADER = "FrostyParadeLeader-v0"


@pytest.fixture
def job(tmp_path):
    torch.manual_seed(0)
    plan = make_plan(FAIRY, algo=print)
    return Job(plan, RunWriter(tmp_path, plan, {"curve_games": 20}, print), "cpu", 1)


def by_hand(module):
    def policy(observations, action_masks):
        logits = module(torch.tensor(observations).float()).detach().numpy()
        return np.where(action_masks, logits, -np.inf).argmax(1)

    return policy


def actions_of(team, **arguments):
    played = evaluate(FAIRY, team, 30, split="validation", record=True, **arguments)
    return played.trajectories["actions"].tolist()


class Remembers(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(80, 16), nn.BatchNorm1d(16), nn.Dropout(), nn.Tanh())
        self.gru, self.head = nn.GRUCell(16, 8), nn.Linear(8, 49, bias=False)

    def forward(self, observations, memories):
        memories = self.gru(self.encoder(observations), memories)
        return self.head(memories), memories


def with_memories(module):
    kept = {}

    def policy(observations, action_masks, context):
        keys = list(zip(context.game, context.seat, strict=True))
        kept.update(
            {key: torch.zeros(8) for key, new in zip(keys, context.first, strict=True) if new}
        )
        logits, memories = module(torch.tensor(observations), torch.stack([kept[k] for k in keys]))
        kept.update(zip(keys, memories.detach(), strict=True))
        return np.where(action_masks, logits.detach().numpy(), -np.inf).argmax(1)

    return policy


def test_a_module_with_a_memory_is_traced_once_and_plays_as_itself_without_torch(
    tmp_path, monkeypatch
):
    torch.manual_seed(0)
    module, traces, trace = Remembers(), [], export._trace
    monkeypatch.setattr(export, "_trace", lambda *given: traces.append(1) or trace(*given))

    def learn(job):
        job.report(10, job.network(module, memory=8))
        nn.init.normal_(module.gru.weight_hh)
        module(torch.rand(50, 80) * 5, torch.zeros(50, 8))  # moves the batch norm's statistics
        before = {name: value.clone() for name, value in module.state_dict().items()}
        policy = job.network(module, memory=8)
        assert all(part.training for part in module.modules())
        torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
        return policy

    run = train(FAIRY, 20, out=tmp_path, algo=learn)
    expected = actions_of(with_memories(module.eval()))
    assert len(traces) == 1 and actions_of(f"{tmp_path}@step=10") != expected
    assert actions_of(str(tmp_path)) == actions_of(str(tmp_path), batch_size=7) == expected
    assert actions_of(str(tmp_path / "policy.onnx")) == expected
    assert b"test_any_network" not in run.policy_file().read_bytes()
    program = (
        "import sys; sys.modules.update(torch=None, onnx=None); import coop_agents; "
        f"print(coop_agents.evaluate({FAIRY!r}, sys.argv[1], 100, split='validation').mean_score)"
    )
    assert float(run_python("-c", program, str(tmp_path)).stdout) == run.result()["mean_score"]


class Scaled(nn.Linear):
    sign = 1.0

    def forward(self, observations):
        self.last = super().forward(observations)
        return self.sign * self.last


def test_a_change_that_is_in_no_weight_is_traced_again(job):
    module = Scaled(80, 49)
    first = actions_of(job.network(module))
    module.sign = -1.0
    assert first != actions_of(by_hand(module)) == actions_of(job.network(module))


class Trained(nn.Module):
    """It holds a policy that keeps its last distribution, and keeps results of its own."""

    def __init__(self, policy, by_distribution):
        super().__init__()
        self.policy, self.by_distribution, self.kept = policy, by_distribution, {}

    def forward(self, observations):
        if self.by_distribution:
            return self.policy.get_distribution(observations).distribution.logits
        self.kept["hidden"] = [self.policy.mlp_extractor.forward_actor(observations)]
        return self.policy.action_net(self.kept["hidden"][0])


@pytest.mark.parametrize("by_distribution", [False, True])
def test_a_module_round_a_trained_maskable_ppo_plays_as_the_model(job, by_distribution):
    model = MaskablePPO("MlpPolicy", sb3_vec_env(FAIRY, 4), n_steps=16, n_epochs=1, seed=0)
    module = Trained(model.learn(64).policy, by_distribution)
    module(torch.zeros(2, 80))
    assert actions_of(job.network(module)) == actions_of(model)
    module.lock = threading.Lock()
    with pytest.raises(ValueError, match=r"job\.network: .*cannot be copied: .*lock"):
        job.network(module)


@pytest.mark.parametrize(("given_to", "is_bare"), [("train", True), ("make_vec", False)])
def test_a_network_that_learned_from_int8_observations_gets_those(tmp_path, given_to, is_bare):
    torch.manual_seed(0)
    module, int8 = nn.Sequential(nn.Linear(80, 49)), {"observation_dtype": "int8"}

    def learn(job):
        job.make_vec(1, **(int8 if given_to == "make_vec" else {}))
        return (
            job.network(module.state_dict(), activation="relu") if is_bare else job.network(module)
        )

    train(FAIRY, 1, out=tmp_path, algo=learn, **(int8 if given_to == "train" else {}))
    expected = actions_of(by_hand(module), **int8)
    assert expected != actions_of(by_hand(module))
    assert actions_of(str(tmp_path)) == actions_of(str(tmp_path), **int8) == expected


def test_a_learner_that_scales_for_itself_says_so_and_any_doubt_is_refused(job):
    layer = nn.Linear(80, 49)
    job.make_vec(1, observation_dtype="int8")
    scaled = job.network(layer.parameters(), activation="relu", observation_dtype="float32")
    assert actions_of(scaled) == actions_of(by_hand(layer))
    with pytest.raises(ValueError, match="give observation_dtype to train"):
        job.report(0, by_hand(layer))
    job.make_vec(1)
    with pytest.raises(ValueError, match="both types of observation"):
        job.network(layer)


def test_a_network_whose_batches_all_had_other_options_says_so(job):
    weights = list(nn.Linear(80, 49).parameters())
    job.make_vec(1, players=3)
    assert job.network(weights, activation="relu").origin.trained_with == {"players": 3}
    job.make_vec(1)
    assert not job.network(weights, activation="relu").origin.trained_with


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_bare_weights_play_with_the_activation_that_they_name(tmp_path, name):
    torch.manual_seed(0)
    first, last = nn.Linear(80, 16), nn.Linear(16, 49)
    nn.init.normal_(first.weight)
    weights = [*first.parameters(), *last.parameters()]
    train(FAIRY, 1, out=tmp_path, algo=lambda job: job.network(weights, activation=name))
    activation = getattr(nn.functional, name)
    assert actions_of(str(tmp_path)) == actions_of(by_hand(lambda x: last(activation(first(x)))))
    if name != "relu":
        with pytest.raises(ValueError, match="weights fit no built-in one"):
            make_plan(FAIRY, init=tmp_path).fingerprints()


class ActorCritic(nn.Linear):
    def forward(self, observations, action_masks):
        outputs = super().forward(observations)
        legal = outputs[:, 1:].masked_fill(~action_masks, -torch.inf)
        return outputs[:, :1], (legal * (action_masks.sum(1, keepdim=True) % 2 + 1)).softmax(1)


def test_a_module_may_take_the_masks_and_give_a_value_and_probabilities(job):
    module = ActorCritic(80, 50)

    def own(observations, masks):
        return module(torch.tensor(observations), torch.tensor(masks))[1].argmax(1).numpy()

    assert actions_of(job.network(module)) == actions_of(own)


class MayTakeMasks(nn.Linear):
    def forward(self, observations, action_masks=None):
        logits = super().forward(observations)
        return logits if action_masks is None else logits + action_masks.cumsum(1)


def test_a_module_gets_the_masks_even_if_it_could_do_without(job):
    module = MayTakeMasks(80, 49)

    def own(observations, masks):
        return by_hand(lambda seen: module(seen, torch.tensor(masks)))(observations, masks)

    assert actions_of(job.network(module)) == actions_of(own) != actions_of(by_hand(module))


class Changed(nn.Linear):
    def __init__(self, change):
        super().__init__(80, 49)
        self.change = change

    def forward(self, observations):
        return self.change(super().forward(observations))


@pytest.mark.parametrize(
    ("module", "arguments", "cause"),
    [
        (nn.Linear(80, 49).state_dict(), {}, "bare weights do not say.*activation=: relu, tanh"),
        (nn.Linear(80, 49).state_dict(), {"activation": "swish"}, "activation must be one of"),
        (nn.Linear(80, 49), {"activation": "relu"}, "or else bare weights"),
        (np.tanh, {}, "takes a torch module"),
        (Remembers(), {"memory": 10**9}, "memory must be a whole number from 0 to 262,144"),
        (Remembers(), {}, "cannot be called with observations alone"),
        (nn.Linear(80, 50), {}, r"shapes \[\(64, 49\)\] for 64 rows, not \[\(64, 50\)\]"),
        (Changed(lambda logits: (logits, -logits)), {}, "must return logits, in shapes"),
        (Changed(lambda logits: logits * torch.nan), {}, "NaN"),
        (Changed(lambda logits: logits - logits.mean(0)), {}, "on the other rows"),
        (Changed(lambda logits: logits if logits.sum() > 0 else -logits), {}, "cannot trace"),
    ],
)
def test_what_would_play_another_function_is_refused(job, module, arguments, cause):
    with pytest.raises(ValueError, match=rf"job\.network: .*{cause}"):
        job.network(module, **arguments)


def test_a_module_is_checked_on_games_from_their_start_where_its_memory_is_blank(job):
    _, previous_actions, _ = job._exporter._seen
    assert (previous_actions[0] == -1).all() and (previous_actions[1] >= 0).all()


def test_the_lstm_example_remembers_the_word_that_it_said():
    actor = runpy.run_path(TESTS.parent / "examples/lstm_learner.py")["Actor"](209, 8, 81, 6)
    steps = evaluate(LEADER, "random", 5, split="validation", record=True).trajectories
    observations, masks = torch.tensor(steps["observations"]), torch.tensor(steps["action_masks"])
    logits, memories = actor(observations, torch.zeros(len(masks), 22))
    said = logits.masked_fill(masks == 0, -torch.inf).argmax(1)[:, None] == torch.arange(73, 79)
    assert said.any() and torch.equal(memories[:, -6:], said.float())
    told, untold = memories, nn.functional.pad(memories[:, :-6], (0, 6))
    differs = actor(observations, told)[0] != actor(observations, untold)[0]
    assert torch.equal(differs.any(1), said.any(1))


@pytest.mark.slow
def test_the_lstm_example_goes_through_matches_cross_play_and_strangers(tmp_path, monkeypatch):
    monkeypatch.chdir(TESTS.parent / "examples")
    settings = {"hyperparameters": {"n_envs": 20, "width": 8}, "partners": ["practice@n=11"]}
    run = train(LEADER, 200, out=tmp_path, algo="lstm_learner:learn", match=2, **settings)
    assert load(run, LEADER).match == 2 and len(run.result()["among_partners"]["by_round"]) == 2
    assert len(crossplay(LEADER, [run, f"{tmp_path}@step=100"], games=2)["agents"]) == 2
    met = strangers(LEADER, run, games=2, partners=["practice@n=10", "practice@n=11"], match=2)
    assert len(met["results"][0]["by_round"]) == 2
    assert {job.name for job in Study("lstm_learner.toml").jobs} == {"lstm"}
