"""What the tests of training share: small runs, and ways to stop and compare them."""

import pytest
from playing import FAIRY

from coop_agents import train
from coop_agents.learners.built_in import BuiltInTraining
from coop_agents.learners.plan import make_plan
from coop_agents.store.run import Run

_ROLLOUT = {"n_envs": 50, "n_steps": 10, "batch_size": 250}
_LAYERS = {"actor_layers": [16, 8], "critic_layers": [8]}
SMALL = {
    "ppo": _ROLLOUT | _LAYERS,
    "mappo": _ROLLOUT | _LAYERS,
    "rmappo": _ROLLOUT | _LAYERS | {"memory_size": 8},
    "dqn": _ROLLOUT | {"layers": [16], "buffer_size": 800},
    "td": _ROLLOUT | {"layers": [16], "mean_over_draws": False},
}


@pytest.fixture(autouse=True)
def few_games(monkeypatch):
    """Import this into a module whose runs need no close measurement."""
    monkeypatch.setattr("coop_agents.learners.trainer.FINAL_GAMES", 100)
    monkeypatch.setattr("coop_agents.learners.validation.CURVE_GAMES", 20)
    monkeypatch.setattr("coop_agents.learners.writer.plot_curve", lambda *_: None)


def brief(out, algo="ppo", env_id=FAIRY, steps=2000, **arguments):
    changes = SMALL[algo] | arguments.pop("hyperparameters", {})
    return train(env_id, steps, out=out, algo=algo, hyperparameters=changes, **arguments)


def new_learner(algo, env_id=FAIRY, changes=None, partners=None, match=None, **options):
    changes = SMALL[algo] | (changes or {})
    plan = make_plan(env_id, options, changes, partners=partners, algo=algo, match=match)
    return BuiltInTraining(plan, "cpu", None, False).learner


def stop_at(steps):
    return lambda variables, _: variables["self"].num_timesteps < steps


def outcome(run):
    """The bytes of all that a run learned."""
    members = Run(run).each_member()
    paths = [m.own_folder / "curve.csv" for m in members]
    paths += [path for m in members for path in m.files_to_play(at_any_step=True)]
    return {path.relative_to(members[0].folder): path.read_bytes() for path in paths}
