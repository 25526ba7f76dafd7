"""The tutorial works when its files are saved and its commands are typed, at a smaller size."""

import json
import re
import shlex
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text()
SMALLER = {
    '"500k"': '"4k"',
    "seeds = 5": "seeds = 1\nvalidation_games = 50",
    "games = 200": "games = 5",
}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.slow
def test_it_leads_from_a_recurrent_network_to_a_curve_with_strangers(command, tmp_path):
    (learner,), (study,) = blocks("python"), blocks("toml")
    for old, new in SMALLER.items():
        assert old in study
        study = study.replace(old, new)
    for name, text in zip(re.findall(r"as `(\w+\.\w+)`", PAGE), (learner, study), strict=True):
        (tmp_path / name).write_text(text)
    for line in "".join(blocks("console")).splitlines():
        _, name, *words = shlex.split(line)
        words += {"sweep": ["--workers", "1"], "strangers": ["--games", "2"]}.get(name, [])
        command(shlex.join([name, *words]))
    report = tmp_path / "runs" / "idea" / "report"
    (task,) = json.loads((report / "report.json").read_text())["tasks"]
    assert [team["name"] for team in task["teams"]] == ["mappo", "gru"]
    assert all(team["strangers"]["set"] == "practice" for team in task["teams"])
    assert (report / "rounds-FrostyParadeLeader-v0.png").exists()
    met = json.loads((tmp_path / "curve" / "strangers.json").read_text())
    assert met["set"] == "held-out" and (tmp_path / "curve" / "rounds.png").exists()
    assert [len(result["by_round"]) for result in met["results"]] == [3, 3]
