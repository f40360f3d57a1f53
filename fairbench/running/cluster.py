"""Running jobs on a Dask cluster."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from distributed import Client, SchedulerPlugin, WorkerPlugin, as_completed, get_worker

from fairbench.data.dataset import Dataset
from fairbench.protocol.outcome import Outcome
from fairbench.running.jobs import Job, perform
from fairbench.support.errors import InputError
from fairbench.support.sandbox import Pool

CONNECT_SECONDS = 10
WAIT_FOR_WORKERS_SECONDS = 3600  # a batch queue may take its time


class DataOnWorker(WorkerPlugin):
    """Carries the data to each worker once, also to one that joins late or replaces a dead one.

    Scattered data would be lost with the last worker that held it.
    """

    def __init__(self, datasets: Mapping[str, Dataset]) -> None:
        self.datasets = datasets

    def setup(self, worker: Any) -> None:
        self.pool = Pool()

    def teardown(self, worker: Any) -> None:
        self.pool.close()


class ClientCleanup(SchedulerPlugin):
    """Clears a run's data and processes off the cluster when its client goes, even by kill -9."""

    def __init__(self, name: str, client_id: str) -> None:
        self.name, self.client_id = name, client_id

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client_id:
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)
            scheduler.remove_plugin(self.name)


def _perform_on_worker(plugin_name: str, bundle: Sequence[Job], time_limit: float) -> dict[str, Outcome]:
    plugin, outcomes = get_worker().plugins[plugin_name], dict[str, Outcome]()
    assert isinstance(plugin, DataOnWorker)
    perform(bundle, plugin.pool, plugin.datasets, time_limit, outcomes.__setitem__)
    return outcomes


def run_on_cluster(
    address: str,
    bundles: Sequence[Sequence[Job]],
    datasets: Mapping[str, Dataset],
    time_limit: float,
    store: Callable[[str, Outcome], None],
) -> None:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    name = f"fairbench-{uuid.uuid4().hex}"
    try:
        client.register_plugin(ClientCleanup(name, client.id))
        used = {bundle[0].data_key: datasets[bundle[0].data_key] for bundle in bundles}
        client.register_plugin(DataOnWorker(used), name=name)
        client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
        futures = [client.submit(_perform_on_worker, name, tuple(bundle), time_limit, pure=False) for bundle in bundles]
        for future in as_completed(futures, loop=client.loop):
            for key, outcome in future.result().items():
                store(key, outcome)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The cluster at {address} stopped answering ({error!r}). Run again to resume.") from error
    finally:
        with suppress(OSError):
            client.close()
