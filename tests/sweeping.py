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


def finish(study):
    """As a sweep does, without Dask. Returns the paths of the jobs that were missing."""
    with folder.held(study):
        jobs = folder.missing_jobs(study)
        folder.write_index(study)
        for job in jobs:
            parcel = folder.pack(job, study.out, local=True)
            outcome = work(parcel._replace(home=study.home))
            assert outcome.error is None and not outcome.notes, outcome
            folder.land(job, outcome, study.out)
    return [job.path for job in jobs]


def report_of(*places):
    return summarise(Found(places))


def played(path):
    return read(Evaluation, path).alone()
