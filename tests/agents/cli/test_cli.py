"""What all commands of `coop` share."""

import json
from pathlib import Path

import pytest
from playing import FAIRY, FROSTY, IDS, run_python

from coop_agents.console.values import count
from coop_agents.learners.plan import make_plan


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("eval FrostyParade-v1 random", "did you mean 'FrostyParade-v0'"),
        (f"eval {FROSTY} random --set player=3", "did you mean 'players'"),
        (f"eval {FROSTY} random --set players", "name=value"),
        (f"eval {FROSTY} random --set players=9", "players must be"),
        (f"eval {FROSTY} random --games many", "--games must be"),
        (f"eval {FROSTY} random --games 900G", "games must be"),
        (f"eval {FROSTY} random --seed -1 --out saved", "seed must be"),
        (f"eval {FROSTY} random --split train --out saved", "split must be"),
        (f"eval {FROSTY} random,random,random", "one for each of the 2"),
        (f"eval {FROSTY} random --replay 1", "needs --out"),
        (f"crossplay {FROSTY} random", "from 2 to"),
        (f"crossplay {FROSTY} random blind --split train --out saved", "split must be"),
        (f"solve {FROSTY} --state missing.json", "missing.json"),
        (f"solve {FAIRY} --max-positions 1k", "--max-positions"),
        ("train --steps 0", "steps: Input should be"),
        ("train --set seed=3", "unknown option 'seed'"),
        ("train --hp learning_rat=0.1", "did you mean 'learning_rate'"),
        ("train --hp gamma=2", "gamma: Input should be"),
        ("train --hp gamma=.9 clip_range=-.1", "clip_range: Input should be"),
        ("train --hp n_envs=1M n_steps=1M", "memory"),
        ("train --device tpu", "device 'tpu'"),
        ("train --resume", "--out"),
        ("list --algo ppo", "needs an id"),
        (f"list {FROSTY} --algo pop", "--algo must be"),
        (f"train {FAIRY} --partners scripted nobody", "unknown agent 'nobody'"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2_and_leaves_nothing(command, line, cause):
    printed = command(line, status=2)
    (message,) = (text for text in printed.err.splitlines() if "compiling" not in text)
    assert cause in message and not printed.out
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("text", "number"), [("4M", 4_000_000), ("10k", 10_000), ("1.5m", 1_500_000), ("1e3", 1000)]
)
def test_counts_may_be_short(text, number):
    assert count("steps", text) == number


def test_coop_list_names_every_id_option_and_agent(command):
    listed = json.loads(command("list --json").out)
    assert sorted(listed["ids"]) == sorted(IDS) and "planner" in listed["agents"]
    assert "goal=5" in command("list").out


@pytest.mark.parametrize("algo", ["ppo", "mappo", "rmappo", "dqn", "td"])
def test_coop_list_gives_each_hyperparameter_its_meaning_and_the_default_of_a_run(command, algo):
    listed = json.loads(command(f"list {FAIRY} --algo {algo} --json").out)["hyperparameters"]
    planned = make_plan(FAIRY, algo=algo).settings()["hyperparameters"]
    planned |= {"recalls_action": "auto"} if algo == "rmappo" else {}  # a run settles it
    assert {name: about["default"] for name, about in listed.items()} == planned
    assert all(about["meaning"] for about in listed.values())


@pytest.mark.parametrize("env_id", [FROSTY, FAIRY])
def test_coop_list_explains_every_option_of_an_id(command, env_id):
    explained = command(f"list {env_id}").out
    for name in json.loads(command(f"list {env_id} --json").out)["options"]:
        assert f"{name}: " in explained or f"`{name}`: " in explained


def test_help_loads_neither_torch_nor_the_kernels():
    imported = run_python("-X", "importtime", "-m", "coop_agents.cli", "--help").stderr
    assert "typer" in imported
    assert not any(name in imported for name in ("torch", "numba", "scipy", "matplotlib"))


def test_a_missing_extra_says_how_to_install_it(command, monkeypatch):
    monkeypatch.setattr("coop_agents.console.extras.find_spec", lambda name: None)
    assert 'pip install ".[train]"' in command("train", status=2).err
