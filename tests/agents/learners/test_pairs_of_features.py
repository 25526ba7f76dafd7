"""Tiny jobs over all pairs of features: each works as its parts promise, or is refused at once."""

import itertools
import random

import numpy as np
import pytest
import torch
from playing import FROSTY, LEADER
from training_runs import SMALL, few_games, outcome  # noqa: F401

from coop_agents import evaluate, load, train
from coop_agents.learners.writer import RunWriter
from coop_agents.store import tensors
from coop_envs.guards.checks import Refusal

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*trained with other options")]

OPTIONS = {"shuffle_words": True, "word_noise": 0.5, "skip_forced": True, "players": 3, "goal": 1}
FEATURES = ["members", "init", "partners", "onnx_partner", "match", "resume", *OPTIONS]
ALGOS = [*SMALL, "own", "own_onnx"]
REFUSED = {
    ("dqn", "members"): "use --algo ppo",
    ("td", "members"): "use --algo ppo",
    ("td", "shuffle_words"): "unknown option",  # it needs an id that hides nothing
    ("td", "word_noise"): "unknown option",
    ("td", "onnx_partner"): "was trained on FrostyParadeLeader",
    ("own", "init"): "init is for the built-in learners",
    ("own_onnx", "init"): "init is for the built-in learners",
}
GAMES, STEPS = 12, 200


def jobs():
    """Each two features under a learner that takes both, then each learner's missing features."""
    rng, found = random.Random(0), []
    for pair in itertools.combinations(FEATURES, 2):
        able = [algo for algo in ALGOS[:-1] if not any((algo, one) in REFUSED for one in pair)]
        found.append((rng.choice(able), *pair))
    covered = {(algo, one) for algo, *pair in found for one in pair}
    for algo in ALGOS:
        found += [(algo, one) for one in FEATURES if (algo, one) in REFUSED]
        missing = [one for one in FEATURES if (algo, one) not in covered | REFUSED.keys()]
        found += [(algo, *missing[start::2]) for start in range(min(len(missing), 2))]
    return found


class Gru(torch.nn.GRUCell):
    def forward(self, observations, memories):
        memories = super().forward(observations, memories)
        return memories, memories


def learn_by(make_policy):
    def learn(job):
        envs = job.make_vec(4, autoreset_mode="SameStep")
        envs.step(envs.action_masks().argmax(1))
        torch.manual_seed(job.seed)
        sizes = envs.single_observation_space.shape[0], int(envs.single_action_space.n)
        policies = [make_policy(job, *sizes) for _ in range(job.hyperparameters.get("members", 1))]
        job.report(STEPS // 2, policies)
        return policies

    return learn


OWN = {
    "own": learn_by(
        lambda job, *sizes: job.network(torch.nn.Linear(*sizes).state_dict(), activation="relu")
    ),
    "own_onnx": learn_by(lambda job, *sizes: job.network(Gru(*sizes), memory=sizes[1])),
}


@pytest.fixture(scope="module")
def onnx_partner(tmp_path_factory):
    out = tmp_path_factory.mktemp("partner")
    run = train(LEADER, STEPS, out=out, algo=OWN["own_onnx"], validation_games=1)
    return f"{run.policy_file()}@match=2"


def settings_of(algo, features, onnx_partner):
    changes = {} if algo in OWN else SMALL[algo] | {"n_envs": 10, "batch_size": 50}
    partners = ["random", "scripted"] if features & {"partners", "match"} else []
    return {
        "id": FROSTY if algo == "td" else LEADER,
        "steps": STEPS,
        "algo": OWN.get(algo, algo),
        "hyperparameters": changes | ({"members": 2} if "members" in features else {}),
        "partners": partners + [onnx_partner] * ("onnx_partner" in features),
        "match": 2 if "match" in features else 1,
        "validation_games": GAMES,
    }


def stop_halfway(writer, steps):
    if steps == STEPS // 2:
        raise KeyboardInterrupt


def weights_in(path):
    return np.concatenate([array.ravel() for array in tensors.load(path)[0].values()]).tolist()


@pytest.mark.parametrize("job", jobs(), ids="-".join)
def test_features_work_together_or_are_refused_before_any_work(
    job, onnx_partner, tmp_path, monkeypatch
):
    algo, features = job[0], set(job[1:])
    options = {name: OPTIONS[name] for name in features & OPTIONS.keys()}
    given = settings_of(algo, features, onnx_partner) | options
    if cause := REFUSED.get(job):
        with pytest.raises((Refusal, TypeError), match=cause):
            train(out=tmp_path / "run", init="first" if "init" in features else None, **given)
        assert not list(tmp_path.iterdir())
        return
    if "init" in features:
        given["init"] = train(out=tmp_path / "first", seed=1, **given)
    run, env_id, match = train(out=tmp_path / "run", **given), given["id"], given["match"]
    assert options.items() <= run.about["options"].items()
    members, options = run.each_member(), run.about["options"]
    assert len({one.policy_file().read_bytes() for one in members}) == 1 + ("members" in features)

    def replayed(team, matches, match=1):
        result = evaluate(env_id, team, matches, split="validation", match=match, **options)
        return {key: result.summary()[key] for key in ("games", "mean_score", "mean_steps")}.items()

    for member in members:
        result, spec, last = member.result(), member.__fspath__(), member.curve()[-1]
        assert replayed(spec, GAMES) <= result.items()
        assert (last.steps, last.mean_score) == (STEPS, result["mean_score"])
        for partner, found in zip(given["partners"], result.get("with_partners", []), strict=True):
            team = [spec] + [partner] * (options["players"] - 1)
            matches = GAMES // len(given["partners"]) // match
            assert replayed(team, matches, match) <= found.items() and partner in found["team"]
        if algo in ("rmappo", "own_onnx"):
            assert load(spec, env_id).match == match
    if "init" in features:
        for member, first in zip(members, given["init"].each_member(), strict=True):
            assert weights_in(member.policy_file(0)) == weights_in(first.policy_file())
    if "resume" in features:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(RunWriter, "show", stop_halfway)
            train(out=tmp_path / "cut", **given)
        resumed = train(out=tmp_path / "cut", algo=given["algo"], resume=True)
        assert outcome(resumed) == outcome(run)
