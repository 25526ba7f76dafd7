"""A Dask client: of workers started here on 127.0.0.1, or of an existing scheduler.

A scheduler needs no shared file system. Each of its workers needs this package, the user's
libraries and data files, one Dask thread and `threads` cores. The user's modules go out with each
job if they lie in the current folder or beside the study, and are imported at the top of a file.
The job of a worker that dies goes to another, up to three times, and starts again there.

These two recipes have not been tried. On SLURM, `adapt` replaces workers whose walltime has ended,
which `scale` does not. Choose a walltime well above that of the longest run:

    with dask_jobqueue.SLURMCluster(cores=1, memory="4GB", walltime="04:00:00") as cluster:
        cluster.adapt(minimum_jobs=20, maximum_jobs=20)
        coop_agents.sweep("study.toml", scheduler=cluster.scheduler_address)

On Kubernetes, pass the address of a `dask_kubernetes.operator.KubeCluster` likewise.
"""

import logging
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

import dask
from distributed import Client, LocalCluster
from distributed.utils import silence_logging_cmgr

from coop_envs.guards.checks import Refusal

_HOST = "127.0.0.1"
_CONNECT_SECONDS = 15
_LOCAL: dict[str, object] = {
    # A job that waits behind a long one could have started on another worker.
    "distributed.scheduler.worker-saturation": 1.0,
    # Dask has the C library hand back freed memory at once, which training needs again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,
    # Even without a dashboard there are HTTP servers. These serve nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@contextmanager
def local_client(workers: int) -> Iterator[Client]:
    with (
        _apart_from_caller(),
        dask.config.set(_LOCAL),
        tempfile.TemporaryDirectory(prefix="coop-dask-") as scratch,
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host=_HOST,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_HOST}:0"},
            memory_limit=0,
            local_directory=scratch,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def _apart_from_caller() -> Iterator[None]:
    """Dask sets its workers' variables here, and each worker would run the user's script again."""
    environment, script = dict(os.environ), sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script
        os.environ.clear()
        os.environ.update(environment)


@contextmanager
def remote_client(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Refusal(f"no Dask scheduler answers at {address}: {error}") from None
    with silence_logging_cmgr(logging.CRITICAL), client:
        threads = client.nthreads().values()
        if max(threads, default=1) > 1:
            advice = "a worker does one job at a time: start more of them, with --nthreads 1"
            warnings.warn(advice, stacklevel=1)
        yield client
