"""What every built-in learner promises, and what is `dqn`'s own."""

import json
import os
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from omegaconf import OmegaConf
from playing import FAIRY, FROSTY, HIDDEN, LEADER, SILENT, run_python
from safetensors.numpy import load_file
from torch.nn.utils import parameters_to_vector
from torch.overrides import TorchFunctionMode
from training_runs import SMALL, brief, few_games, new_learner, outcome, stop_at  # noqa: F401

from coop_agents import evaluate, load, train
from coop_agents.learners.algorithms.dqn import ReplayBuffer
from coop_agents.learners.core.learner import Learner
from coop_agents.learners.core.muon import Muon
from coop_agents.learners.core.usage import Columns
from coop_agents.learners.plan import make_plan
from coop_agents.learners.registry import LEARNERS, todays_defaults
from coop_agents.store import tensors
from coop_agents.store.run import Run
from coop_agents.studies.sweep.folder import write_index
from coop_agents.studies.sweep.study import Study
from coop_envs.core.task import make_task

EXPERT = "FrostyParadeExpert-v0"
each_learner = pytest.mark.parametrize("algo", SMALL)


@each_learner
@pytest.mark.parametrize("partners", [None, ["random", "blind"]], ids=["alone", "partners"])
def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, algo, partners):
    whole = brief(tmp_path / "whole", algo, partners=partners, players=3)
    cut = brief(tmp_path / "cut", algo, partners=partners, players=3, callback=stop_at(1300))
    assert not cut.finished and cut.about["algo"] == algo
    assert outcome(train(out=cut.folder, resume=True)) == outcome(whole)
    first, last = (tensors.load(whole.snapshots()[steps])[0] for steps in (0, 2000))
    assert all((first[name] != last[name]).any() for name in first)


def test_every_learners_run_plays_without_torch_as_it_did(tmp_path):
    runs = [brief(tmp_path / algo, algo) for algo in SMALL]
    program = (
        "import sys; sys.modules['torch'] = None; import coop_agents\n"
        "for run in sys.argv[1:]:\n"
        f"  print(coop_agents.evaluate({FAIRY!r}, run, 100, split='validation').mean_score)"
    )
    scores = run_python("-c", program, *(str(run.folder) for run in runs)).stdout.split()
    assert list(map(float, scores)) == [run.about["result"]["mean_score"] for run in runs]


@each_learner
def test_init_starts_from_the_other_runs_weights(tmp_path, algo):
    first = brief(tmp_path / "a", algo, steps=1000)
    learned, _ = tensors.load(first.policy_file())
    for name, init in (("all", first), ("actor", f"{first.folder}@only=actor")):
        second = brief(tmp_path / name, algo, seed=1, init=init, callback=stop_at(1))
        started, _ = tensors.load(second.snapshots()[0])
        new = {layer for layer in learned if (learned[layer] != started[layer]).any()}
        critic = {layer for layer in learned if layer.startswith("critic.")}
        assert new <= critic and ("critic.0.weight" in new) == (name == "actor" and bool(critic))


def test_init_from_a_learner_with_other_layers_is_refused(tmp_path):
    first = brief(tmp_path / "a", "ppo", steps=500)
    with pytest.raises(ValueError, match=r"a differ in size from this run's \(rmappo\)"):
        brief(tmp_path / "b", "rmappo", init=first)
    assert not (tmp_path / "b").exists()


@pytest.mark.parametrize("algo", LEARNERS)
def test_a_learners_defaults_give_every_hyperparameter(algo):
    for env_id in (LEADER, SILENT, HIDDEN, FROSTY, FAIRY):
        assert todays_defaults(env_id, algo)["hyperparameters"].keys() == set(
            LEARNERS[algo].model_fields
        )


@pytest.mark.parametrize(
    ("algo", "changes", "cause"),
    [
        ("mapo", {}, "unknown algo 'mapo' .did you mean 'mappo'"),
        ("dqn", {"clip_range": 0.1}, "unknown hyperparameter 'clip_range'"),
        ("ppo", {"gama": 0.9}, "did you mean 'gamma'"),
        ("ppo", {"gamma": float("nan")}, "^gamma: .* finite number; got nan"),
        ("ppo", {"actor_layers": [0]}, "^actor_layers.0: .* 1; got 0"),
        ("ppo", {"weight_decay": 1e6}, "weight_decay=1e.06 would make training diverge"),
        ("rmappo", {"n_steps": 7, "batch_size": 100}, "must be a multiple of n_steps=7"),
        ("rmappo", {"actor_layers": []}, "needs at least one width"),
        ("dqn", {"buffer_size": 10}, "buffer_size must be at least"),
    ],
)
def test_a_wrong_setting_is_named(algo, changes, cause):
    with pytest.raises(ValueError, match=cause):
        make_plan(FAIRY, changes=changes, algo=algo)


def test_any_sequence_or_mapping_will_do(tmp_path):
    config = OmegaConf.create({"hp": SMALL["ppo"], "partners": ["random"], "callbacks": []})
    given = train(
        FAIRY,
        500,
        0,
        tmp_path,
        config.callbacks,
        hyperparameters=config.hp,
        partners=config.partners,
    )
    assert given.about["hyperparameters"]["actor_layers"] == [16, 8]
    assert given.about["partners"] == ["random"]
    changes = {"actor_layers": np.array([4, 2]), "critic_layers": range(2, 4), "gamma": np.half(1)}
    stored = json.loads(json.dumps(make_plan(changes=changes).settings()))["hyperparameters"]
    assert (stored["actor_layers"], stored["critic_layers"], stored["gamma"]) == ([4, 2], [2, 3], 1)


def test_runs_in_two_threads_learn_what_they_learn_alone(tmp_path):
    alone = [outcome(brief(tmp_path / algo, algo, steps=1000)) for algo in ("ppo", "dqn")]
    in_step = threading.Barrier(2, timeout=60)

    def disturb(*_):
        in_step.wait()
        torch.rand(3)

    def run(algo):
        return outcome(brief(tmp_path / f"{algo}2", algo, steps=1000, callback=disturb))

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, ("ppo", "dqn"))) == alone


def first_update(algo, **changes):
    """The weights, their gradient and their change, on a rollout that a plain learner played."""
    plain, learner, found = new_learner(algo), new_learner(algo, changes=changes), []
    plain.play()
    rollout, learner.games.steps = plain.play(), plain.games.steps
    for name, array in learner.carried().items():
        array[...] = plain.carried()[name]
    stacks, descend = learner.weights.stacks.values(), learner.descend

    def noted(losses):
        before = parameters_to_vector(stacks).detach()
        descend(losses)
        gradient = parameters_to_vector(stack.grad for stack in stacks)
        found.append((before, gradient, parameters_to_vector(stacks).detach() - before))

    learner.descend = noted
    learner.learn(rollout)
    return found[0]


@each_learner
def test_half_precision_and_adam_train_too(tmp_path, algo):
    adam = {"optimizer": "Adam", "learning_rate": 0.01, "weight_decay": 0.5}
    weights, gradient, step = first_update(algo, **adam)
    torch.testing.assert_close(step, -0.01 * (gradient / (gradient.abs() + 1e-5) + 0.5 * weights))
    _, in_half, _ = first_update(algo, bfloat16=True, **adam)
    assert torch.cosine_similarity(gradient, in_half, 0) > 0.99 and (gradient != in_half).any()
    by_muon = [first_update(algo, bfloat16=is_half)[2] for is_half in (False, True)]
    assert torch.cosine_similarity(*by_muon, 0) > 0.8 and by_muon[1] @ gradient < 0
    assert brief(tmp_path, algo, steps=500, hyperparameters=adam | {"bfloat16": True}).finished


@each_learner
def test_no_tensor_is_float64_which_mps_lacks_and_a_game_may_end_before_the_learner_moves(algo):
    class NoDoubles(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            result = func(*args, **kwargs or {})
            assert getattr(result, "dtype", None) is not torch.float64, func
            return result

    env_id, changes = FROSTY if algo == "td" else LEADER, {"n_envs": 400, "buffer_size": 2000}
    changes = changes if algo == "dqn" else {"n_envs": 400}
    learner = new_learner(algo, env_id, changes, ["scripted"], 2, goal=1, kids=4)
    assert learner.games.report.terminated.any()
    with NoDoubles():
        learner.begin_rollout()
        learner.learn(learner.play())
    learner.require_bounded()


def test_dqn_explores_among_legal_actions_only(tmp_path):
    changes = {"exploration_initial_eps": 1, "exploration_final_eps": 0}
    assert brief(tmp_path, "dqn", hyperparameters=changes, on_illegal="raise").finished
    with pytest.raises(ValueError, match="sample=true needs probabilities"):
        load(f"{tmp_path}@sample=true", FAIRY)


def test_a_dqn_transition_ends_with_its_game_and_never_spans_the_rings_seam():
    task = make_task(FAIRY, {})
    replay, scale = (
        ReplayBuffer(task, slots=6, n_envs=1, device="cpu"),
        torch.tensor(task.observation_scale),
    )
    for step in range(9):
        ends = torch.tensor([step == 5])
        replay.add(step, step * scale[None], rewards=torch.tensor([float(step)]), dones=ends)
    batch = replay.sample(200, 9, 2, 0.5, torch.Generator())
    columns = (batch.observations, batch.later_observations)
    first, later = ((column[0, :, 0] / scale[0]).tolist() for column in columns)
    found = set(zip(first, later, *torch.cat(batch[3:5]).tolist(), strict=True))
    assert found == {(3, 5, 3 + 2, 0.25), (4, 6, 4 + 2.5, 0), (5, 7, 5, 0), (6, 8, 6 + 3.5, 0.25)}


@pytest.mark.slow
def test_dqn_learns(tmp_path):
    run = train(FROSTY, "200k", out=tmp_path, algo="dqn")
    assert evaluate(FROSTY, Run(run), 200, split="validation").mean_score > 2.5


def test_three_or_more_players_have_defaults_of_their_own_which_a_study_keeps(tmp_path):
    def steps(players, **arguments):
        return make_plan("FrostyParade-v0", {"players": players}, **arguments).hyperparameters.steps

    assert steps(2) < steps(3) == steps(4)
    assert steps(3, changes={"steps": 7}) == 7
    (tmp_path / "study.toml").write_text(
        'out = "."\ntasks = [{ id = "FrostyParade-v0", options.players = 3 }]'
    )
    write_index(Study(tmp_path / "study.toml"))
    (job,) = Study(tmp_path / "study.toml").jobs
    assert job.training["hyperparameters"]["steps"] == steps(3)
    index = {"format": 1, "study": "study", "tasks": [], "teams": []}
    (tmp_path / "sweep.json").write_text(json.dumps(index))  # as the first release wrote it
    (job,) = Study(tmp_path / "study.toml").jobs
    assert job.training["hyperparameters"]["steps"] == 4_000_000


def test_a_run_with_more_players_can_start_from_one_with_other_layers(tmp_path):
    first = brief(tmp_path / "two", steps=500)
    run = train("FairyGarden-v0", 1, out=tmp_path / "four", init=first.folder, players=4)
    assert run.about["hyperparameters"]["actor_layers"] == [16, 8]


def test_each_id_has_its_default_learner():
    chosen = [make_plan(env_id).algo for env_id in (LEADER, SILENT, EXPERT, HIDDEN, FROSTY, FAIRY)]
    assert chosen == ["mappo", "mappo", "td", "ppo", "ppo", "ppo"]


def test_on_expert_what_td_cannot_take_suggests_ppo(tmp_path):
    other = brief(tmp_path / "ppo", env_id=EXPERT, steps=500)
    for arguments in (
        {"hyperparameters": {"ent_coef": 0.1}},
        {"hyperparameters": {"Members": 2}},
        {"hidden_hands": True},
        {"init": other},
        {"reward": "shaped"},
    ):
        with pytest.raises(ValueError, match="use --algo ppo"):
            train(EXPERT, out=tmp_path / "td", **arguments)
    assert not (tmp_path / "td").exists()
    assert make_plan(EXPERT, {"reward": "shaped"}, algo="td").algo == "td"


@pytest.mark.parametrize("line", ["ent_coef = 0.1", 'grid.reward = ["win", "shaped"]'])
def test_on_expert_a_new_study_suggests_ppo_and_a_stored_one_keeps_it(tmp_path, release, line):
    path = tmp_path / "study.toml"
    path.write_text(f'out = "."\ntasks = ["{EXPERT}"]\n[settings.mine]\n{line}')
    with pytest.raises(ValueError, match="use --algo ppo"):
        Study(path)
    shutil.copy(release / "study/results/sweep.json", tmp_path)
    assert {job.training["algo"] for job in Study(path).jobs} == {"ppo"}


@each_learner
@pytest.mark.parametrize("factor", [1e9, float("nan")])
def test_a_diverged_run_says_so_and_saves_no_such_weights(tmp_path, monkeypatch, algo, factor):
    begin_rollout = Learner.begin_rollout

    def spoil(learner):
        begin_rollout(learner)
        if learner.games.steps == 500:
            next(iter(learner.weights.stacks.values())).data *= factor

    monkeypatch.setattr(Learner, "begin_rollout", spoil)
    with pytest.raises(ValueError, match=r"diverged by step (5\d0|1,000).*defaults: .*n_envs"):
        brief(tmp_path, algo, on_illegal="raise")
    for path in tmp_path.rglob("*.safetensors"):
        arrays = load_file(path).values()
        assert all(np.abs(array).max() < 1e3 for array in arrays)


@pytest.mark.parametrize("draws", [False, True], ids=["alone", "with a callback that draws"])
def test_training_leaves_the_process_as_it_was(tmp_path, monkeypatch, draws):
    def settings():
        chances = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state()
        tiny = torch.full((10**6,), 1e-30) * 1e-10  # by all of torch's threads
        flags = torch.is_grad_enabled(), bool(tiny.view(torch.int32).all()), dict(os.environ)
        return torch.get_num_threads(), flags, str(chances[:2]), chances[2].tolist()

    def in_a_new_thread():
        """It gets a new pool of torch's threads, which inherit how it treats tiny numbers."""
        state = settings()[2:]
        with torch.no_grad():
            callback = (lambda *_: (torch.rand(1), np.random.rand())) if draws else None
            brief(tmp_path, steps=500, threads=4, callback=callback, hyperparameters=wide)
            assert not torch.is_grad_enabled()
        torch.set_num_threads(4)
        assert settings()[1][1] and settings()[2:] == state

    for accelerator in (torch.cuda, torch.mps, torch.xpu):
        name = "manual_seed_all" if hasattr(accelerator, "manual_seed_all") else "manual_seed"
        monkeypatch.setattr(accelerator, name, lambda _: pytest.fail("it seeded a GPU"))
    wide, before = {"actor_layers": [512]}, settings()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(in_a_new_thread).result()
    torch.set_num_threads(before[0])
    brief(tmp_path / "here", steps=500, threads=before[0] + 1)
    assert settings() == before


def test_the_seed_fixes_a_partner_that_draws_from_numpys_global_generator(tmp_path):
    def partner(_, masks):
        return (np.random.rand(*masks.shape) * masks).argmax(1)

    first = brief(tmp_path / "a", steps=500, partners=[partner]).policy_file().read_bytes()
    np.random.rand()
    assert brief(tmp_path / "b", steps=500, partners=[partner]).policy_file().read_bytes() == first


@pytest.mark.parametrize("in_use", ["1111111", "0110101", "1000110"])
def test_a_learner_reads_the_columns_in_use_and_scales_only_bytes(in_use):
    flags, scale = np.array([*in_use]) == "1", 0.5 ** np.arange(7)
    rows, columns = np.arange(-14, 14, dtype=np.int8).reshape(4, 7), Columns(flags, scale)
    expected = (rows * scale)[:, flags].tolist()
    assert columns.of(rows).tolist() == expected == columns.of(np.float32(rows * scale)).tolist()


def test_muon_decays_only_matrices_and_leaves_no_denormal_momentum():
    weights = [torch.ones(shape) for shape in ((2, 3, 4), (2, 1, 4), (4,))]
    optimizer = Muon(weights, lr=0.1, weight_decay=1.0)
    for weight in weights:
        weight.grad = torch.zeros_like(weight)
        optimizer.state[weight]["momentum"] = torch.full_like(weight, 1e-30)
    optimizer.step()
    assert [weight.unique().item() for weight in weights] == pytest.approx([0.9, 1, 1])
    assert not any(optimizer.state[weight]["momentum"].any() for weight in weights)


def test_an_illegal_action_never_counts_in_a_dqn_target():
    learner = new_learner("dqn")
    learner.play()
    batch = learner.replay.sample(200, 10, 2, 1.0, learner.generator)
    action = int(batch.later_masks[0].mean(0).sub(0.5).abs().argmin())
    before, is_legal = learner.targets(batch), batch.later_masks[..., action] == 1
    for network in (learner.network, learner.target_network):
        network.advantages.bias.data[..., action] += 100
    changed = learner.targets(batch) != before
    assert changed[is_legal].any() and not changed[~is_legal].any()
