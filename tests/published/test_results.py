"""The stored baselines can be measured again."""

import pytest

from coop_agents import evaluate
from coop_agents.store.packing import unpack_wins
from coop_agents.store.study_archive import unpacked
from coop_agents.studies.sweep.study import Study
from published import archives

SEARCHES = ("planner", "lookahead")


def baselines():
    with unpacked(archives.archive_of("results")) as folder:
        jobs = Study(archives.PUBLISHED / "results.toml", folder).jobs
    return [
        pytest.param(job, marks=[pytest.mark.slow] if job.name in SEARCHES else [])
        for job in jobs
        if job.kind == "baseline"
    ]


@pytest.mark.parametrize("job", baselines(), ids=lambda job: job.path)
def test_a_baseline_wins_and_loses_its_first_games_as_stored(job):
    stored = archives.measured("results", job.path)
    games = 6 if job.name in SEARCHES else 500
    again = evaluate(job.id, str(job.agents[0].spec), **job.deals | {"games": games}, **job.options)
    assert again.rows["won"].tolist() == unpack_wins(stored)[:games].tolist()
