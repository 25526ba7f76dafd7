"""The tutorial works when its files are saved and its commands are typed, at a smaller size."""

import json
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "tutorial.md").read_text()
SMALLER = {
    "train": "--steps 40k --validation-games 10 --hp n_envs=200",
    "benchmark": "--games 10",
}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.slow
def test_it_leads_from_a_copy_of_the_listener_to_a_curve(command, tmp_path):
    copy, *lines = "".join(blocks("console")).splitlines()
    _, example, own = copy.split()
    (tmp_path / own).write_text((ROOT / example).read_text().replace("LESSONS = 12", "LESSONS = 1"))
    for line in lines:
        _, name, *words = shlex.split(line.replace("@n=all", "@n=0"))
        command(f"{name} {shlex.join(words)} {SMALLER[name]}")
    results = json.loads((tmp_path / "curve" / "benchmark.json").read_text())["results"]
    scores = {result["team"]: result["mean_score"] for result in results}
    assert scores["listener"] > scores["runs/first"] > 0.7  # random play completes half as many
    assert (tmp_path / "curve" / "benchmark.png").exists()
    (tmp_path / "idea.toml").write_text(*blocks("toml"))
    command("sweep idea.toml --dry-run")
