"""The task for Inspect plays the benchmark's own matches, and says how much of them it played."""

import runpy

import inspect_ai
import prompt_reader
import pytest
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from playing import LEADER, TESTS

import coop_agents


@pytest.fixture
def run(tmp_path):
    task = runpy.run_path(TESTS.parent / "examples" / "inspect_benchmark.py")["coop_benchmark"]

    def run(ask, settings=None, **arguments):
        def reply(messages, *_):
            output = ModelOutput.from_content("mockllm", ask(messages[-1].text))
            output.usage = ModelUsage(total_tokens=1)  # counting them would download a tokenizer
            return output

        model = get_model("mockllm/model", custom_outputs=reply)
        settings = {"log_dir": str(tmp_path), "display": "none"} | (settings or {})
        return inspect_ai.eval(task(**arguments), model, **settings)[0]

    return run


def metrics(log):
    assert log.status == "success", log.error
    return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}


def never_answers(prompt):
    """It falls back at each invitation, and else plays well enough for scores to differ."""
    return "?" if "to answer:" in prompt else prompt_reader.ask(prompt)


@pytest.mark.parametrize(("practice", "games"), [(True, 2), (False, 1)])
def test_it_gives_the_figures_of_coop_benchmark(run, practice, games):
    agent = coop_agents.from_text(never_answers, LEADER, retries=0)
    (expected,) = coop_agents.benchmark(agent, games, practice=practice)["results"]
    log = run(never_answers, {"limit": 5 * games}, practice=practice, retries=0)
    found = metrics(log)
    assert (found["partial"], found["practice"]) == (1, practice)
    for one in (expected, *expected["tracks"]):
        name, rounds = one.get("track", "overall"), one["by_round"]
        keys = "tiles ci95_low ci95_high reference game_1_tiles game_5_tiles matches"
        figures = [one["mean_score"], *one["mean_score_ci95"], one["reference"]]
        figures += [rounds[0]["mean_score"], rounds[4]["mean_score"], games]
        assert [found[f"{name}_{key}"] for key in keys.split()] == pytest.approx(figures)
    assert all(0 < found[key.replace("tiles", "fallbacks")] < 1 for key in found if "tiles" in key)
    counts = expected["counts"]
    assert found["overall_fallbacks"] == pytest.approx(counts["fallbacks"] / counts["replies"])
    calls = [event for sample in log.samples for event in sample.events if event.event == "model"]
    assert len(calls) == counts["replies"]


def test_one_track_gives_no_overall_score_and_a_silent_model_only_fallbacks(run):
    found = metrics(run(lambda prompt: "", games=1, practice=True, tracks="familiar", retries=1))
    assert {key.partition("_")[0] for key in found} == {"partial", "practice", "familiar"}
    assert found["familiar_fallbacks"] == found["partial"] == 1


def test_a_match_that_a_limit_cuts_short_gets_no_score(run):
    log = run(prompt_reader.ask, {"token_limit": 9}, games=1, practice=True, tracks="familiar")
    assert log.status == "error" and "limit" in log.error.message and not log.samples[0].scores


@pytest.mark.parametrize("arguments", [{"games": 401}, {"tracks": "new"}, {"practice": "no"}])
def test_bad_arguments_are_refused(run, arguments):
    with pytest.raises((ValueError, TypeError), match=next(iter(arguments))):
        run(str, **arguments)
