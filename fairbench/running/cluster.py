"""Running jobs on a Dask cluster, through joblib's Dask backend."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from distributed import Client, SchedulerPlugin, WorkerPlugin, get_worker
from joblib import Parallel, delayed, parallel_config
from joblib._dask import DaskDistributedBackend

from fairbench.data.dataset import Dataset
from fairbench.errors import InputError
from fairbench.protocol.outcome import Outcome
from fairbench.running.jobs import Job, perform
from fairbench.running.sandbox import Pool

CONNECT_SECONDS = 10
WAIT_FOR_WORKERS_SECONDS = 3600  # a batch queue may take its time


class Station(WorkerPlugin):
    """Carries the data to each worker once, also to one that joins late or replaces a dead one.

    Scattered data would be lost with the last worker that held it.
    """

    def __init__(self, datasets: Mapping[str, Dataset]) -> None:
        self.datasets = datasets

    def setup(self, worker: Any) -> None:
        self.pool = Pool()

    def teardown(self, worker: Any) -> None:
        self.pool.close()


class Janitor(SchedulerPlugin):
    """Clears a run's data and processes off the cluster when its client goes, even by kill -9."""

    def __init__(self, name: str, client_id: str) -> None:
        self.name, self.client_id = name, client_id

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client_id:
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)
            scheduler.remove_plugin(self.name)


class _AlwaysRemote(DaskDistributedBackend):
    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, super().effective_n_jobs(n_jobs))  # with one worker thread, joblib would compute locally


def _perform_on_worker(station_name: str, job: Job, time_limit: float) -> tuple[str, Outcome]:
    station = get_worker().plugins[station_name]
    assert isinstance(station, Station)
    return perform(job, station.pool, station.datasets, time_limit)


def run_on_cluster(
    address: str, jobs: Sequence[Job], datasets: Mapping[str, Dataset], time_limit: float
) -> Iterator[tuple[str, Outcome]]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    name = f"fairbench-{uuid.uuid4().hex}"
    try:
        client.register_plugin(Janitor(name, client.id))
        client.register_plugin(Station({job.data_key: datasets[job.data_key] for job in jobs}), name=name)
        with parallel_config(_AlwaysRemote(client=client, wait_for_workers_timeout=WAIT_FOR_WORKERS_SECONDS)):
            # joblib waits for ever on a task that Dask has given up, so silence past any cell's limit ends the run.
            parallel = Parallel(
                n_jobs=-1,
                batch_size=1,
                pre_dispatch="all",
                return_as="generator_unordered",
                timeout=2 * time_limit + 120,
            )
            yield from parallel(delayed(_perform_on_worker)(name, job, time_limit) for job in jobs)
    except Exception as error:
        raise InputError(f"The cluster at {address} stopped answering ({error!r}). Run again to resume.") from error
    finally:
        with suppress(OSError):
            client.close()
