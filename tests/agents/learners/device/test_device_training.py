"""Training on a GPU. Without one, the same code runs on the CPU, and a stand-in replays graphs."""

from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
from emulated_gpu import EmulatedGpu
from playing import FAIRY, FROSTY_MINI, LEADER
from sweeping import finish, study_in
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from training_runs import SMALL, brief, few_games, new_learner, outcome  # noqa: F401

from coop_agents import evaluate, train
from coop_agents.learners import built_in
from coop_agents.learners.algorithms.on_policy import raced
from coop_agents.learners.core.learner import Learner
from coop_agents.learners.device import updates, validation
from coop_agents.learners.plan import make_plan
from coop_agents.learners.writer import RunWriter
from coop_agents.policies.feedforward import Network
from coop_agents.policies.recurrent import Recurrent

EASY = {"kids": 3, "goal": 2}
WAITS = ("_local_scalar_dense", "nonzero", "masked_select", "lift_fresh", "equal")


class Graph(TorchDispatchMode):
    """As a CUDA graph does, it repeats operators on the same memory, and none of the Python."""

    def __init__(self, work, generator):
        super().__init__()
        self.calls, launch = [], EmulatedGpu.launch

        def noted(gpu, call):
            self.calls.append((launch, (gpu, call), {}, None))
            with torch.utils._python_dispatch._disable_current_modes():
                launch(gpu, call)

        with pytest.MonkeyPatch.context() as patch, self:
            patch.setattr(EmulatedGpu, "launch", noted)
            patch.setattr(torch.Tensor, "numpy", None)
            patch.setattr(torch.Tensor, "tolist", None)
            work()
        self.is_ahead = True  # a real capture does no work

    def __torch_dispatch__(self, operator, types, given=(), named=None):
        assert operator.overloadpacket.__name__ not in WAITS, f"{operator} waits for the device"
        results = operator(*given, **(named or {}))
        if operator.namespace == "aten" and not operator.is_view:
            self.calls.append((operator, given, named or {}, results))
        return results

    @torch.no_grad()
    def __call__(self):
        for operator, given, named, kept in () if self.is_ahead else self.calls:
            results = operator(*given, **named)
            for old, new in zip(tree_leaves(kept), tree_leaves(results), strict=True):
                if isinstance(old, torch.Tensor) and old is not new:
                    old.data.copy_(new)
        self.is_ahead = False


@pytest.fixture(params=[pytest.param(one, marks=pytest.mark.slow) for one in ("emulated", "cuda")])
def gpu(request, monkeypatch):
    """The device to ask for."""
    if request.param == "emulated":
        monkeypatch.setattr(built_in, "_games_can_move", lambda *_: True)
        monkeypatch.setattr(updates, "captured", Graph)
    return request.getfixturevalue(request.param)


def learner_on(device, algo, env_id, partners=None, match=None, **options):
    changes = SMALL[algo] | {"members": 2}
    plan = make_plan(env_id, options, changes, partners=partners, algo=algo, match=match)
    return built_in.BuiltInTraining(plan, device, None, False).learner


def interrupted(monkeypatch, steps, *given, **named):
    def stop(writer, done):
        if done == steps:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunWriter, "show", stop)
        brief(*given, **named)


def networks(algo, env_id, changes=None, match=1, sample=False, **options):
    """Two untrained policies whose choices are no close calls."""
    learner = new_learner(algo, env_id, {"members": 2} | (changes or {}), **options)
    rng, task = np.random.default_rng(0), learner.games.task
    weights = [
        {name: rng.normal(0, 0.5, array.shape).astype("f") for name, array in own.items()}
        for own in map(learner.weights.of_member, range(2))
    ]
    if algo == "rmappo":
        return [Recurrent(task, own, sample=sample, match=match) for own in weights]
    return [Network(task, own, sample=sample, activation="tanh") for own in weights]


@pytest.mark.parametrize("algo", ["ppo", "mappo"])
def test_the_games_give_the_learner_what_they_give_it_on_the_cpu(algo, gpu, monkeypatch):
    ours = learner_on(gpu, algo, FROSTY_MINI, **EASY).games
    monkeypatch.setattr(built_in, "_games_can_move", lambda *_: False)
    theirs = learner_on("cpu", algo, FROSTY_MINI, **EASY).games
    rng = torch.Generator().manual_seed(0)
    for _ in range(20):
        view = theirs.inputs()
        actions = (view.masks + torch.rand(view.masks.shape, generator=rng)).argmax(-1)
        found = [*ours.inputs(), *ours.step(actions.to(gpu))]
        assert all(map(torch.equal, [each.cpu() for each in found], [*view, *theirs.step(actions)]))
    with ours.on_host():
        assert ours.states.tobytes() == theirs.states.tobytes()
        for name in ("returns", "lengths", "tally"):
            assert getattr(ours, name) == pytest.approx(getattr(theirs, name))
        assert ours.tally[:, 1].all()


@pytest.mark.parametrize(
    ("algo", "changes"),
    [
        ("mappo", {"batch_size": 500, "members": 2}),
        ("ppo", {"optimizer": "adam", "n_epochs": 2}),
        ("rmappo", {"recalls_action": True, "ent_final_share": 0.1}),
    ],
)
def test_replaying_a_graph_trains_as_running_each_update_does(
    algo, changes, gpu, tmp_path, monkeypatch
):
    # At a point of the curve the games go to the host and back, which could hide a stale tensor.
    monkeypatch.setattr("coop_agents.learners.hyperparameters.Common.curve_points", 1)
    given = {"algo": algo, "env_id": LEADER, "hyperparameters": changes, "device": gpu}
    replayed = outcome(brief(tmp_path / "replayed", **given).folder)
    monkeypatch.setattr(updates, "captured", lambda work, _: work)
    assert replayed == outcome(brief(tmp_path / "run", **given).folder)


@pytest.mark.parametrize(
    ("algo", "env_id", "options"),
    [("mappo", FROSTY_MINI, EASY), ("rmappo", LEADER, {"players": 3, "skip_forced": True})],
)
def test_members_are_validated_in_one_batch_as_each_is_on_the_cpu(
    algo, env_id, options, gpu, tmp_path, monkeypatch
):
    monkeypatch.setattr(validation, "_MAX_NUMBERS", 30_000)
    monkeypatch.setattr("coop_agents.learners.validation._play", None)
    given = {"hyperparameters": {"members": 3}, "device": gpu}
    for member in brief(tmp_path, algo, env_id, 1000, **given, **options).each_member():
        alone = evaluate(env_id, member, 100, split="validation", **options).summary()
        for key in ("wins", "mean_score", "mean_steps"):
            assert member.result()[key] == alone[key]
        for row in member.curve():
            spec = f"{member.__fspath__()}@step={row.steps}"
            again = evaluate(env_id, spec, 20, split="validation", **options)
            assert row.mean_score == again.mean_score


def test_it_learns_and_its_run_plays_on_the_cpu(gpu, tmp_path):
    run = brief(tmp_path / "run", "mappo", FROSTY_MINI, 15_000, device=gpu, **EASY)
    teams = (str(run.folder), "random")
    trained, random = (evaluate(FROSTY_MINI, team, 500, **EASY).win_rate for team in teams)
    assert trained > random + 0.3 and run.curve()[-1].training_win_rate > random + 0.2


@pytest.mark.parametrize("has_partners", [False, True])
def test_a_stopped_run_goes_on_bit_for_bit_or_on_the_cpu(has_partners, gpu, tmp_path, monkeypatch):
    def given():
        pool = networks("rmappo", LEADER, match=2) + networks("mappo", LEADER, sample=True)
        return {"algo": "rmappo", "env_id": LEADER} | (
            {"partners": pool, "match": 2} if has_partners else {}
        )

    whole = brief(tmp_path / "whole", device=gpu, **given())
    for name in ("here", "there"):
        interrupted(monkeypatch, 1000, tmp_path / name, device=gpu, **given())
    here = brief(tmp_path / "here", device=gpu, resume=True, **given())
    assert outcome(here.folder) == outcome(whole.folder)
    monkeypatch.setattr(built_in, "_games_can_move", lambda *_: False)
    there = brief(tmp_path / "there", resume=True, **given())
    assert there.finished and there.curve()[:3] == whole.curve()[:3]


@pytest.mark.parametrize(
    ("env_id", "options"), [(LEADER, {"kids": 3}), (FAIRY, {"players": 3, "skip_forced": True})]
)
def test_partners_in_matches_play_as_they_do_on_the_cpu(env_id, options, gpu, monkeypatch):
    """Each match draws its seats otherwise on the device, so it is told the CPU's draws."""

    def envs_on(device):
        pool = networks("mappo", env_id, **options) + networks("rmappo", env_id, **options)
        pool += networks("rmappo", env_id, {"recalls_action": True}, match=2, **options)
        return learner_on(device, "rmappo", env_id, pool, 2, **options).games

    moves = built_in._games_can_move
    monkeypatch.setattr(built_in, "_games_can_move", lambda *_: False)
    theirs = envs_on("cpu")
    monkeypatch.setattr(built_in, "_games_can_move", moves)
    ours, rows = envs_on(gpu), theirs.seating.rows
    ours.begin_rollout(torch.Generator(gpu))

    def drawn(bound, like):
        return torch.tensor(rows["learner" if like.ndim == 1 else "seated"].copy(), device=gpu)

    monkeypatch.setattr(ours.partners, "_drawn", drawn)
    rng = torch.Generator().manual_seed(0)
    for _ in range(45):
        view = theirs.inputs()
        assert all(map(torch.equal, [each.cpu() for each in ours.inputs()], view))
        actions = (view.masks + torch.rand(view.masks.shape, generator=rng)).argmax(-1)
        expected = theirs.step(actions)
        assert all(map(torch.equal, [each.cpu() for each in ours.step(actions.to(gpu))], expected))
    assert rows["games_begun"].max() > 2


@pytest.mark.parametrize("factor", [1e9, float("nan")])
def test_a_run_that_diverges_says_so(factor, gpu, tmp_path, monkeypatch):
    begin_rollout = Learner.begin_rollout

    def spoil(learner):
        begin_rollout(learner)
        if learner.games.steps == 1000:
            next(iter(learner.weights.stacks.values())).data *= factor

    monkeypatch.setattr(Learner, "begin_rollout", spoil)
    monkeypatch.setattr("coop_agents.learners.algorithms.on_policy.drawn", raced)
    with pytest.raises(ValueError, match=r"training diverged by step 1,[05]00"):
        brief(tmp_path / "run", device=gpu)


@pytest.mark.parametrize(("version", "registers"), [("2.13.0+cu130", True), ("2.14.1", False)])
def test_only_a_torch_that_needs_it_is_told_of_the_generator(version, registers, monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)(version))
    monkeypatch.setattr(torch, "cuda", cards := mock.MagicMock())
    updates.captured(list, torch.Generator())
    assert cards.CUDAGraph().register_generator_state.called == registers


def test_a_race_draws_by_the_chances_and_never_an_action_without_any():
    chances = torch.tensor([0.0, 0.7, 0.0, 0.2, 0.1]).expand(20_000, -1)
    shares = raced(chances, torch.Generator().manual_seed(0)).bincount() / 20_000
    assert shares[0] == shares[2] == 0 and torch.allclose(shares, chances[0], atol=0.01)


@pytest.mark.parametrize(
    ("device", "arguments", "has_callbacks", "reason"),
    [
        ("mps", {}, False, "only on NVIDIA's"),
        ("cuda", {"algo": "dqn"}, False, "dqn reads"),
        ("cuda", {"algo": "td"}, False, "td reads"),
        ("cuda", {"algo": "ppo"}, True, "callbacks read"),
        ("cuda", {"algo": "ppo", "partners": ["scripted"]}, False, "partner scripted plays"),
    ],
)
def test_games_that_stay_behind_say_why(device, arguments, has_callbacks, reason, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    with pytest.warns(UserWarning, match=f"only the networks train on {device}.*{reason}"):
        assert not built_in._games_can_move(make_plan(FAIRY, **arguments), device, has_callbacks)
    assert built_in._games_can_move(make_plan(FAIRY, algo="ppo"), "cuda", False)


@pytest.mark.filterwarnings("ignore:only the networks")
@pytest.mark.parametrize("algo", ["dqn", "td"])
def test_other_learners_train_their_networks_on_cuda(algo, cuda, tmp_path):
    assert brief(tmp_path / "run", algo, device=cuda).about["device"] == "cuda"


def test_a_gpu_that_is_not_here_leaves_no_folder(tmp_path):
    with pytest.raises(ValueError, match="device 'cuda:99' is not here: "):
        brief(tmp_path / "run", device="cuda:99")
    assert not list(tmp_path.iterdir())


def test_a_users_batch_is_numpy_unless_it_asks_for_a_device(device, tmp_path):
    def learner(job):
        first, second = job.make_vec(4), job.make_vec(4, device=job.device)
        assert isinstance(first.reset()[0], np.ndarray) and second.reset()[0].device.type == device
        return "random"

    assert train(FAIRY, 10, out=tmp_path / "run", algo=learner, device=device).finished


def test_running_out_of_memory_says_how_to_go_on(gpu, tmp_path, monkeypatch):
    def fail(*_):
        raise torch.OutOfMemoryError

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"out of memory.*--resume"):
        patch.setattr(updates, "captured", fail)
        brief(tmp_path / "run", device=gpu)
    assert brief(tmp_path / "run", device=gpu, resume=True).finished


def test_a_sweeps_workers_take_the_gpus_in_turn(tmp_path, monkeypatch):
    taken, workers = [], (SimpleNamespace(name=number) for number in range(3))

    def train_here(*given, device, **named):
        taken.append(device)
        return train(*given, **named)

    monkeypatch.setattr("coop_agents.studies.sweep.work.train", train_here)
    monkeypatch.setattr("distributed.get_worker", workers.__next__)
    cards = SimpleNamespace(
        is_available=lambda: True, device_count=lambda: 2, set_device=taken.append
    )
    monkeypatch.setattr(torch, "cuda", cards)
    (tmp_path / "idle_learner.py").write_text("def learn(job):\n    return 'random'\n")
    study = f"""
    out = "out"
    seeds = 3
    evaluation.games = 20
    tasks = "{FAIRY}"
    settings.own = {{ algo = "idle_learner:learn", steps = 1, device = " CUDA" }}
    """
    finish(study_in(tmp_path, study))
    assert taken == [0, "cuda", 1, "cuda", 0, "cuda"]
