"""Specs of users' agents, and the text that users type into them."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import traceback
from pathlib import Path

import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playing import FAIRY, LEADER, SILENT, TESTS
from sweeping import finish, report_of, study_in

from coop_agents import evaluate, load
from coop_agents.console.values import assignments
from coop_agents.policies.spec import join_spec, split_spec, split_team
from coop_envs import SeatEnv
from coop_envs.replay import Replay

MINI = "FairyGardenMini-v0"
RUN = TESTS / "format1/sweep/results" / MINI / "solo/seed0"
OWN = """
import collections

made = []

def factory(env, path="none", layers=(), **more):
    made.append((env, {"path": path, "layers": layers, **more}))
    return lambda observations, masks: masks.argmax(1)

def strict(env, depth):
    return depth

class Counting:
    def __init__(self, env):
        self.counts = collections.Counter({"invalid replies": 0})

    def __call__(self, observations, masks):
        self.counts["rows"] += len(masks)
        return masks.argmax(1)

def type_error(observations, masks):
    return len(None)

def value_error(observations, masks):
    raise ValueError("mine")

def os_error(observations, masks):
    open("no such weights")

def eof_error(observations, masks):
    raise EOFError("cut weights")

class Listening:
    def __init__(self, env): pass
    def __call__(self, observations, masks): return masks.argmax(1)
    def game_over(self, observations, context): open("no such log")

def broken_factory(env):
    return int("x")
"""


@pytest.fixture
def own(command):
    Path("own_specs.py").write_text(OWN)
    yield
    sys.modules.pop("own_specs", None)


def test_a_factory_gets_the_env_and_its_settings_as_typed(own, command):
    spec = "own_specs:factory@path=Runs/My.pt@layers=[32,16]@Tag=007@rate=.5@on=True"
    printed = command(f"eval {MINI} {spec},random --games 5 --set Reward=WIN unicorns=1 --json")
    ((env, settings),) = sys.modules["own_specs"].made
    assert settings == {
        "path": "Runs/My.pt",
        "layers": [32, 16],
        "Tag": "007",
        "rate": 0.5,
        "on": True,
    }
    assert (env.spec.id, env.task.reward, env.task.options["unicorns"]) == (MINI, "win", 1)
    assert json.loads(printed.out)["results"][0]["team"] == f"{spec},random"


def test_a_factory_needs_no_settings_and_load_gives_it_the_users_env(own):
    env = gym.make(FAIRY)
    load("own_specs:factory", env)
    assert sys.modules["own_specs"].made[0][0] is env


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("own_specs:strict@dept=2", "cannot be called with the env and its settings"),
        ("own_specs:strict@depth=2", "must return a policy, not 2"),
        ("own_specs:made@depth=2", "not callable"),
        ("own_specs:missing", "cannot be imported"),
        ("no_package.module:policy", "cannot be imported"),
        ("planner@budget=2@Budget=3", "given twice"),
        ("sb3:missing.zip", "there is no file missing.zip"),
        ("sb3:own_specs.py", "not a saved Stable-Baselines3 model"),
        ("x" * 5000, "unknown agent"),
    ],
    ids=lambda text: text[:30],
)
def test_a_spec_that_cannot_play_is_refused_in_one_line(own, command, spec, cause):
    assert cause in command(f"eval {FAIRY} {spec}", status=2).err


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("type_error", TypeError),
        ("value_error", ValueError),
        ("os_error", FileNotFoundError),
        ("eof_error", EOFError),
        ("broken_factory", ValueError),
        ("Listening", FileNotFoundError),
    ],
)
def test_a_bug_in_a_users_code_keeps_its_traceback(own, command, name, kind):
    with pytest.raises(kind) as caught:
        command(f"eval {FAIRY} own_specs:{name} --games 5")
    assert caught.traceback[-1].name == name.replace("Listening", "game_over")


def test_a_bug_on_import_keeps_its_traceback_even_under_a_study(command):
    Path("own_broken.py").write_text("import no_such_library")
    Path("study.toml").write_text(f'tasks = ["{FAIRY}"]\nbaselines = ["own_broken:act"]')
    with pytest.raises(ValueError, match="cannot be imported") as caught:
        command("sweep study.toml --dry-run")
    assert "import no_such_library" in "".join(traceback.format_exception(caught.value))


def test_a_bug_of_our_own_is_not_passed_off_as_a_refusal(command, monkeypatch):
    monkeypatch.setattr("coop_agents.evaluation.comparison.ranking", None)
    with pytest.raises(TypeError, match="not callable"):
        command(f"eval {FAIRY} random --games 5")


def test_counts_are_those_of_each_evaluation_alone(own, command):
    policy = load("own_specs:Counting", FAIRY)
    for _ in range(2):
        result = evaluate(FAIRY, [policy, policy], 20)
        assert result.counts == {"invalid replies": 0, "rows": result.rows["steps"].sum()}
    assert "invalid replies" in command(f"eval {FAIRY} own_specs:Counting random --games 5").out


@pytest.mark.parametrize(
    "line",
    [
        f"crossplay {FAIRY} own_specs:Counting random",
        f"lexicon {LEADER} own_specs:Counting",
        f"solve {MINI} own_specs:Counting --set fairies=3 unicorns=1",
    ],
)
def test_no_command_hides_what_an_agent_counted(own, command, line):
    assert "invalid replies: 0" in command(f"{line} --games 2").out


def test_a_report_says_what_a_baseline_counted(own, tmp_path):
    tasks = f'out = "out"\ntasks = ["{FAIRY}"]\nsettings = {{}}\nevaluation.games = 2\n'
    finish(study_in(tmp_path, f'{tasks}baselines = ["own_specs:Counting"]'))
    (note,) = report_of(tmp_path / "out")["warnings"]
    assert "own_specs:Counting counted invalid replies: 0, rows: " in note


def test_our_own_names_and_choices_ignore_case():
    typed, plain = (
        evaluate(FAIRY, s, 50) for s in ("Pretrained@Sample=TRUE", "pretrained@sample=true")
    )
    assert (typed.rows == plain.rows).all()


@pytest.mark.parametrize(
    "text", ["Runs/My.pt", "nan", "Infinity", "1e999", "007", "2024_01", "a  B"]
)
def test_text_stays_as_typed(text):
    assert assignments([f"key={text}"]) == {"key": text}


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text('aA1.,@=" []{}\\é'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("a,"), inner, max_size=2),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(["a", "B"]), _VALUES))
def test_any_settings_survive_being_written_into_a_team(settings):
    spec = join_spec("module:factory", settings)
    assert split_team(f"{spec},random") == [spec, "random"]
    assert split_spec(spec) == ("module:factory", settings)


@pytest.mark.parametrize("name", ["a,b", "run@lr=3", "日本 [1", "a,b@c=d"])
def test_a_run_folder_of_any_name_takes_settings_and_a_partner(command, name):
    shutil.copytree(RUN, name)
    expected = evaluate(MINI, [f"{RUN}@sample=true", "random"], 50).rows
    assert (evaluate(MINI, f"{name}@sample=true,random", 50).rows == expected).all()
    assert split_team(f"random,{name}") == ["random", name]


def test_no_name_costs_a_finished_evaluation_in_a_narrow_encoding(tmp_path):
    shutil.copytree(RUN, tmp_path / "日本")
    line = f"eval {MINI} 日本 --games 5 --no-regret --out ü日"
    done = subprocess.run(
        [sys.executable, "-m", "coop_agents.cli", *line.split()],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "latin-1"},
        capture_output=True,
    )
    assert done.returncode == 0 and rb"\u65e5\u672c" in done.stdout and b"note" not in done.stderr
    assert "日本" in (tmp_path / "ü日/games.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["scripted", "adaptive", "Planner"])
def test_a_name_of_both_an_agent_and_a_run_folder_is_refused(command, name):
    shutil.copytree(RUN, name)
    assert f"Write ./{name} for the run" in command(f"eval {MINI} {name}", status=2).err
    expected = evaluate(MINI, RUN, 50).rows
    assert (evaluate(MINI, f"./{name}", 50).rows == expected).all()
    assert (evaluate(MINI, Path(name), 50).rows == expected).all()


@pytest.mark.parametrize("spec", ["scripted", "pretrained", "practice@n=0", "adaptive@version=1"])
def test_an_agent_that_was_loaded_for_another_task_is_made_again(spec):
    remade, named = (evaluate(LEADER, agent, 50) for agent in (load(spec, SILENT), spec))
    assert (remade.rows == named.rows).all()


def test_a_policy_for_another_task_that_cannot_be_made_again_is_refused():
    def mine(observations, masks):
        return masks.argmax(1)

    mine.task = gym.make(SILENT).unwrapped.task
    with pytest.raises(ValueError, match=r"made for other options: .*words=0 \(here 6\)"):
        evaluate(LEADER, mine, 1)


def test_an_agent_that_was_loaded_to_see_every_step_is_made_again_where_some_are_skipped():
    with pytest.raises(ValueError, match="skip_forced=True hides"):
        evaluate(LEADER, load("adaptive", LEADER), 1, skip_forced=True)


def test_a_result_names_the_checkpoint_that_played(command):
    spec = f"{TESTS / 'format1/stopped-fairy'}"
    env_id = json.loads(Path(spec, "run.json").read_text())["id"]
    assert (
        "is the checkpoint at step 200"
        in command(f"eval {env_id} {spec} --games 5 --no-regret").out
    )
    assert evaluate(MINI, f"{RUN}@step=0", 5).played[0]["checkpoint"] == 0
    assert "checkpoint" not in evaluate(MINI, RUN, 5).played[0]


def test_a_solved_position_and_a_review_say_what_played(command, monkeypatch):
    monkeypatch.setattr("coop_agents.evaluation.review.MAX_POSITIONS", 1000)
    Path("own_memory.py").write_text("def act(seen, masks, context): return masks.argmax(1)")
    env = gym.make(MINI, fairies=3, unicorns=1).unwrapped
    env.reset(seed=0)
    Path("position.json").write_text(json.dumps(env.get_state()))
    printed = command(f"solve {MINI} pretrained own_memory:act --state position.json").out
    assert "pretrained was trained with other options: fairies=4" in printed
    assert printed.count("was given no memory") == 1 and "own_memory:act was given" in printed
    Replay(FAIRY, {"wands": 2}, [0], seed=0).save("game.json")
    (lookahead,) = json.loads(command("replay game.json --review --json").out)["played"]
    assert lookahead["trained_with"] == {"wands": 3}


def test_what_a_factory_made_for_one_task_is_refused_in_another(own):
    policy = load("own_specs:factory", SILENT)
    assert evaluate(SILENT, policy, 1, reward="win").games == 1
    with pytest.raises(ValueError, match="made for other options"):
        SeatEnv(gym.make(LEADER), 0, [policy])
    assert evaluate(LEADER, "own_specs:Counting", 1).games == 1


def test_what_a_factory_made_keeps_its_attributes_and_can_be_pickled(own):
    policy = load("own_specs:Counting", FAIRY)
    policy.counts = {"rows": 7}
    again = pickle.loads(pickle.dumps(policy))
    assert evaluate(FAIRY, again, 1).counts["rows"] + 7 == again.counts["rows"] > 7
