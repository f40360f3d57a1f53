import os
import subprocess
import time

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.released import on_both
from helpers import FIRST_METHODS, cli, command, figures, training_matrix

AIMING_AT_EQUALIZED_ODDS = (
    *("penalized-avd", "penalized-sd", "zafar", "zafar-baseline", "hardt", "decoupled", "adversarial", "linear-post"),
    *("agarwal", "fairret", "frappe", "oxonfair", "fairbatch"),
)
RUN = """
import os, sys, fairbench

fairbench.run(dataset="adult", methods=sys.argv[1:], jobs=2, quiet=True)
print(sum(os.times()[:4]))
"""


def run_adult(out, jobs, *options):
    """Wall time, CPU time of all processes together, and the largest process's peak memory in GB."""
    started = time.perf_counter()
    process = subprocess.Popen(
        command("run", "--dataset", "adult", "--jobs", jobs, "--out", out, *options), stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def one_fit():
    X, y, _ = training_matrix("adult")
    dense, fits = X.toarray(), []
    for _ in range(7):
        started = time.process_time()
        LogisticRegression().fit(dense, y)
        fits.append(time.process_time() - started)
    return np.median(fits)


def test_the_first_nine_methods(benchmark, report):
    seconds = benchmark.pedantic(on_both, (RUN, "unconstrained", *FIRST_METHODS), rounds=1)
    assert report("the first nine methods / the release", *seconds, at_most=1.25)


def test_the_default_run(benchmark, report, tmp_path):
    wall, cpu, memory = benchmark.pedantic(run_adult, (tmp_path / "two", 2), rounds=1)
    rows = figures(cli("leaderboard", tmp_path / "two", "--format", "json").stdout)
    for name in AIMING_AT_EQUALIZED_ODDS:
        assert rows[name]["objective"] <= rows["unconstrained"]["objective"] - 0.05 and rows[name]["accuracy"] > 0.81
    met = [
        report("the whole run / one LogisticRegression fit", cpu, one_fit(), at_most=500),
        report("two workers / one, wall time", wall, run_adult(tmp_path / "one", 1)[0], at_least=1.5),
        report("the run's largest process / 2 GB", memory, 2, at_most=1, unit="GB"),
        report("resuming a finished run / running it", run_adult(tmp_path / "two", 2)[0], wall, at_most=0.25),
    ]
    assert all(met)
