import os
import subprocess
import time

from benchmarks.released import least_on_both
from helpers import cli, command, figures

AIMING_AT_EQUALIZED_ODDS = (
    *("penalized-avd", "penalized-sd", "zafar", "zafar-baseline", "hardt", "decoupled", "adversarial", "linear-post"),
    *("agarwal", "fairret", "frappe", "oxonfair", "fairbatch"),
)
RUN = """
import os, fairbench

fairbench.run(dataset="adult", jobs=2, quiet=True)
print(sum(os.times()[:4]))
"""


def run_adult(out, jobs, *options):
    """Wall time, and the largest process's peak memory in GB."""
    started = time.perf_counter()
    process = subprocess.Popen(
        command("run", "--dataset", "adult", "--jobs", jobs, "--out", out, *options), stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 2**20


def test_all_methods_against_the_release(benchmark, report):
    seconds = benchmark.pedantic(least_on_both, (RUN,), {"rounds": 2}, rounds=1)
    assert report("the whole run / the release", *seconds, at_most=1.2)


def test_the_default_run(benchmark, report, tmp_path):
    wall, memory = benchmark.pedantic(run_adult, (tmp_path / "two", 2), rounds=1)
    rows = figures(cli("leaderboard", tmp_path / "two", "--format", "json").stdout)
    for name in AIMING_AT_EQUALIZED_ODDS:
        assert rows[name]["objective"] <= rows["unconstrained"]["objective"] - 0.05 and rows[name]["accuracy"] > 0.81
    met = [
        report("two workers / one, wall time", wall, run_adult(tmp_path / "one", 1)[0], at_least=1.5),
        report("the run's largest process / 2 GB", memory, 2, at_most=1, unit="GB"),
        report("resuming a finished run / running it", run_adult(tmp_path / "two", 2)[0], wall, at_most=0.25),
    ]
    assert all(met)
