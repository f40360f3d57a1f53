"""Reading the published results."""

import subprocess
import time

import pytest

from benchmarks.released import on_both, released_tree
from helpers import ROOT, command

READING = """
import sys, tempfile, time, fairbench, fairbench.api, matplotlib.figure

datasets = ["adult", "compas", "hmda", "oulad", "bank", "acs-income"]
started = time.process_time()
results = fairbench.load_results(sys.argv[2]).only(dataset=datasets, model="logistic", criterion="equalized_odds")
results.render("json") if sys.argv[1] == "json" else results.report(tempfile.mkdtemp())
print((time.process_time() - started) / len(results.boards))
"""


def wall_time(*arguments):
    started = time.perf_counter()
    subprocess.run(command(*arguments), stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


@pytest.mark.parametrize("dataset", ["adult", "acs-income"])
def test_one_board(benchmark, report, dataset):
    board = ["--dataset", dataset, "--criterion", "equalized_odds", "--model", "logistic", "--aware"]
    benchmark.pedantic(wall_time, ("leaderboard", ROOT / "runs" / "published", *board), rounds=3)
    assert report(f"one board of {dataset} / 2 s", benchmark.stats["median"], 2, at_most=1)


@pytest.mark.parametrize(("what", "at_most"), [("report", 1.1), ("json", 1.25)])
def test_many_boards(benchmark, report, what, at_most):
    """These guard what has been reached. docs/performance.md has the profile."""
    seconds = benchmark.pedantic(on_both, (READING, what, released_tree() / "runs" / "published"), rounds=1)
    assert report(f"{what}, for each of twelve boards / the release", *seconds, at_most=at_most)
