"""Policies that watch, in evaluations: bare, wrapped, and as networks."""

from collections import Counter
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from playing import FAIRY_MINI, HIDDEN, IDS, LEADER
from torch import nn
from training_runs import few_games  # noqa: F401
from watching import Diarist, stories_of

from coop_agents import evaluate, load, strangers, train
from coop_agents.games.frosty_leader.shuffled import Shuffled
from coop_envs import Context
from coop_envs.core.task import make_task
from coop_envs.games.frosty_leader.actions import SAY


def true_stories(result):
    env = gym.make(result.id, **result.options)
    seeds = result.table["seed"].ravel().tolist()
    return Counter(story for seed in seeds for story in stories_of(env, seed=seed))


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("env_id", IDS)
def test_every_seat_sees_each_step_once(env_id, players):
    team = [first := Diarist(), *[other := Diarist()] * (players - 1)]
    result = evaluate(env_id, team, 3, match=players - 1, batch_size=2, players=players)
    assert Counter(first.stories + other.stories) == true_stories(result)
    assert not first.open and not other.open


def test_a_partner_that_starts_afresh_still_sees_each_step_once():
    partners, deals = [Diarist(), Diarist()], {"games": 2, "match": 3, "split": "validation"}
    strangers(LEADER, agent := Diarist(), partners=partners, **deals)
    true = true_stories(evaluate(LEADER, Diarist(), **deals))
    assert Counter(agent.stories) == true + true
    assert Counter(partners[0].stories) == true + true + true  # and twice beside itself
    last = partners[0].contexts[-1]
    assert set(last.round) == {2} and (last.match == last.game).all()
    assert set(last.match).isdisjoint(agent.contexts[-1].match)


def test_a_shuffled_watcher_gets_each_word_in_its_own_numbering_and_nothing_else_changes():
    inner, plain = Diarist(), Diarist()
    team = [Shuffled(inner, make_task(LEADER, {}), "shuffled"), plain]
    evaluate(LEADER, team, 4, batch_size=1, split="validation")
    words, renamed = gym.make(LEADER).unwrapped.observation_parts["word"], set()
    for (_, *own), (_, *tables) in zip(inner.stories, plain.stories, strict=True):
        pairs = {(a.previous_action, b.previous_action) for a, b in zip(own, tables, strict=True)}
        assert len(pairs) == len(dict(pairs)) == len({said for _, said in pairs})
        renamed |= {pair for pair in pairs if pair[0] != pair[1]}
        for seen in own:
            heard = np.frombuffer(seen.observation, np.float32)[words].nonzero()[0] + SAY
            assert heard.tolist() == [seen.previous_action] * int(seen.previous_action >= SAY)
    assert len(renamed) > 6 and min(map(min, renamed)) >= SAY


def test_a_watcher_is_refused_with_skip_forced():
    with pytest.raises(ValueError, match="'Diarist' watches, and skip_forced=True"):
        evaluate(FAIRY_MINI, Diarist(), 1, skip_forced=True)


class Watches(nn.Module):
    def __init__(self):
        super().__init__()
        self.sight, self.actions = nn.Linear(196, 8), nn.Embedding(74, 8)
        self.head = nn.Linear(8, 73)

    def forward(self, observations, previous_actions, memories=None):
        hidden = self.sight(observations) + self.actions(previous_actions + 1)
        if memories is None:
            return self.head(hidden)
        memories = torch.tanh(hidden + memories.roll(1, 1))
        return self.head(memories), memories


class ByHand:
    """`step(observations, previous_actions, memories) -> logits, memories`, as the manual says."""

    def __init__(self, step, size):
        self.step, self.size, self.kept = step, size, {}

    def __call__(self, observations, masks, context):
        return np.where(masks, self.watch(observations, context), -np.inf).argmax(1)

    def watch(self, observations, context):
        keys = list(zip(context.match, context.seat, strict=True))
        memories = np.array([self.kept.get(key, np.zeros(self.size, np.float32)) for key in keys])
        logits, memories = self.step(observations, context.previous_action, memories)
        self.kept.update(zip(keys, memories, strict=True))
        return logits


def actions_of(agent, **arguments):
    played = evaluate(HIDDEN, [agent, "blind"], 6, 0, "validation", True, match=2, **arguments)
    return played.trajectories["actions"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("memory", [None, 8])
def test_a_network_that_watches_plays_as_its_module_does(tmp_path, memory):
    @torch.no_grad()
    def step(*arrays):
        given = [torch.tensor(array) for array in arrays]
        outputs = module(*given) if memory else (module(*given[:2]), given[2])
        return [output.numpy() for output in outputs]

    def learn(job):
        info = job.make_vec(8, watch=True).reset()[1]
        assert set(info["acting"]) == {True, False} and set(info["previous_action"]) == {-1}
        return job.network(module, memory, watch=True)

    torch.manual_seed(0)
    module = Watches()
    train(HIDDEN, 1, out=tmp_path, algo=learn, partners=["blind"], match=2)
    assert actions_of(str(tmp_path), batch_size=5) == actions_of(ByHand(step, 8))
    with pytest.raises(ValueError, match="watches, and skip_forced"):
        evaluate(HIDDEN, str(tmp_path), 1, skip_forced=True)


@pytest.mark.parametrize("spec", ["listener", "pupil"])
def test_a_network_that_watches_refuses_a_loop_that_leaves_out_the_previous_action(spec):
    policy, (observation, info) = load(spec, LEADER), gym.make(LEADER).reset(seed=0)
    action = policy(observation, info["action_mask"], Context(0, 0, True, 0))
    policy.watch(observation[None], Context([0], [0], [False], [0], previous_action=[action]))
    with pytest.raises(ValueError, match=f"{spec} watches, so .* previous_action"):
        policy(observation, info["action_mask"], Context(0, 0, False, 0))


def test_a_job_without_partners_cannot_watch(tmp_path):
    with pytest.raises(ValueError, match="watch=True is for one seat among partners"):
        train(HIDDEN, 1, out=tmp_path, algo=lambda job: job.make_vec(2, watch=True))


def test_anyones_onnx_file_watches_if_it_takes_previous_actions(tmp_path):
    def saved(kind):
        nodes = [
            helper.make_node("Cast", ["previous_actions"], ["rows"], to=TensorProto.INT64),
            helper.make_node("Gather", ["table", "rows"], ["added"]),
            helper.make_node("Add", ["memory", "added"], ["sums"]),
            helper.make_node("MatMul", ["sums", "head"], ["logits"]),
        ]
        tensor, real = helper.make_tensor_value_info, TensorProto.FLOAT
        inputs = [tensor("previous_actions", kind, ["n"]), tensor("x", real, ["n", 196])]
        inputs.append(tensor("memory", real, ["n", 4]))
        outputs = [tensor("logits", real, None), tensor("sums", real, None)]
        weights = [numpy_helper.from_array(table, "table"), numpy_helper.from_array(head, "head")]
        graph = helper.make_graph(nodes, "g", inputs, outputs, weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
        Path(path := tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        return str(path)

    def step(observations, previous_actions, memories):
        return (sums := memories + table[previous_actions]) @ head, sums

    rng = np.random.default_rng(0)
    table, head = (rng.integers(-9, 9, shape).astype(np.float32) for shape in ((74, 4), (4, 73)))
    spec = saved(TensorProto.INT64)
    assert actions_of(f"{spec}@match=2") == actions_of(ByHand(step, 4)) != actions_of(spec)
    with pytest.raises(ValueError, match=r"previous_actions \(rows,\) as int64"):
        load(saved(TensorProto.FLOAT), HIDDEN)
