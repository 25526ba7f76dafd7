"""The scripts in examples/ run and learn."""

import ast
import re

import pytest
from playing import TESTS

RUNNERS = r"\b(win_rates|run_path|train)$"


def test_the_loop_on_the_batch_learns(win_rates):
    first, *_, last = win_rates("vector_loop", 20)
    assert last > first + 0.1


def test_the_pettingzoo_loop_learns(win_rates):
    assert win_rates("pettingzoo_loop", 1000)[-1] > 0.42


def test_the_tree_search_beats_random_play(win_rates):
    random, search = win_rates("tree_search", 30)
    assert search > random + 0.1


def test_maskable_ppo_trains_and_is_evaluated_with_the_masks(win_rates, monkeypatch):
    pytest.importorskip("sb3_contrib")
    monkeypatch.setattr("coop_envs.apis.env.warn_of_illegal_action", lambda: pytest.fail("no mask"))
    assert len(win_rates("maskable_ppo", 512)) == 1


def examples_run_by(source):
    """The names in calls such as `win_rates("x")`, `run_path(... / "x.py")` or "x:learn"."""
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    runners = [call for call in calls if re.search(RUNNERS, ast.unparse(call.func))]
    parts = [part for call in runners for part in ast.walk(call)]
    texts = [str(part.value) for part in parts if isinstance(part, ast.Constant)]
    return {re.sub(r"(\.py|:learn)$", "", text) for text in texts}


def test_every_example_is_run_by_some_test():
    assert not examples_run_by('"""first"""\n# win_rates("second")\nprint("third")')
    names = {path.stem for path in TESTS.parent.glob("examples/*.py")}
    sources = [path.read_text(encoding="utf-8") for path in TESTS.rglob("test_*.py")]
    mentioning = [source for source in sources if any(name in source for name in names)]
    assert names and not names.difference(*map(examples_run_by, mentioning))
