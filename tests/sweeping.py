"""What the tests of studies share: sweeps in this process, and reading their results."""

from coop_agents.studies.report.collect import Found
from coop_agents.studies.report.summary import summarise
from coop_agents.studies.stored import Evaluation, read
from coop_agents.studies.sweep import folder
from coop_agents.studies.sweep.study import Study
from coop_agents.studies.sweep.work import work


def study_in(home, text):
    (home / "study.toml").write_text(text)
    return Study(home / "study.toml")


def do(study):
    """As a sweep does, without Dask. Returns the outcome of each job that was missing."""
    outcomes = {}
    with folder.held(study):
        jobs = folder.missing_jobs(study)
        folder.write_index(study)
        for job in jobs:
            parcel = folder.pack(job, study.out, local=True)
            outcomes[job.path] = work(parcel._replace(home=study.home))
            folder.land(job, outcomes[job.path], study.out)
    return outcomes


def finish(study):
    """Returns the paths of the jobs that were missing."""
    outcomes = do(study)
    assert all(one.error is None and not one.notes for one in outcomes.values()), outcomes
    return list(outcomes)


def report_of(*places):
    return summarise(Found(places))


def played(path):
    return read(Evaluation, path).alone()
