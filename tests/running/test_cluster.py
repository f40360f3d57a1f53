"""Against a real Dask cluster on the loopback address."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from distributed import Client, LocalCluster

import fairbench
import faulty
from fairbench.data.dataset import Dataset
from helpers import LOAN_OPTIONS, LOANS, command, figures, install_plugins, loans

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with pytest.MonkeyPatch.context() as patch:
        install_plugins(folder, patch, faulty.SOURCE, faulty.PLUGINS)
        yield folder


@pytest.fixture(scope="module")
def client(site):
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def gate(site):
    for path in site.glob("started-*"):
        path.unlink()
    (site / "closed").touch()
    yield site / "closed"
    (site / "closed").unlink(missing_ok=True)


def busy_process(site):
    return psutil.Process(int(faulty.wait_until(lambda: next(site.glob("started-*"), None)).name.split("-")[1]))


def test_figures_equal_the_local_ones_even_if_a_worker_is_killed(client, site, gate):
    options = {**LOANS, "methods": ["gated", "hardt", "zafar"], "repeats": 3, "quiet": True}
    with ThreadPoolExecutor(1) as background:
        remote = background.submit(fairbench.run, loans(), **options, scheduler=client.scheduler.address)
        sandbox = busy_process(site)
        sandbox.parent().kill()
        faulty.wait_until(lambda: faulty.gone([sandbox]), 20)
        gate.unlink()
        assert figures(remote.result(200)) == figures(fairbench.run(loans(), **options, jobs=1))
    assert not remote.result().failed


def test_a_plugin_that_crashes_or_hangs_fails_alone(client):
    methods = [*faulty.REASONS, "steady"]
    results = fairbench.run(
        loans(), **LOANS, methods=methods, repeats=1, time_limit=4, scheduler=client.scheduler.address
    )
    faulty.assert_each_failed_alone(figures(results))


def test_a_killed_run_leaves_neither_processes_nor_data_on_the_cluster(client, site, gate, loans_csv):
    options = ["--data", loans_csv, *LOAN_OPTIONS, "--methods", "gated", "--scheduler", client.scheduler.address]
    run = subprocess.Popen(command("run", *options), cwd=loans_csv.parent)
    sandbox = busy_process(site)

    def stations():
        return client.run_on_scheduler(
            lambda dask_scheduler: [n for n in dask_scheduler.worker_plugins if "fairbench" in n]
        )

    assert len(stations()) == 1
    run.kill()
    run.wait()
    faulty.wait_until(lambda: faulty.gone([sandbox]) and not stations(), 30)


def test_a_single_worker_serves_and_the_data_is_not_sent_with_each_cell(client, monkeypatch):
    client.cluster.scale(1)
    faulty.wait_until(lambda: len(client.nthreads()) == 1)
    sent = []
    monkeypatch.setattr(Dataset, "__getstate__", lambda self: sent.append(1) or vars(self), raising=False)
    results = fairbench.run(loans(), **LOANS, methods="steady", repeats=6, scheduler=client.scheduler.address)
    assert not results.failed
    assert len(sent) == 1
