"""Reading the published results."""

import pytest

from benchmarks.released import on_both, released_tree

READING = """
import sys, tempfile, time, fairbench, fairbench.api, matplotlib.figure

datasets = ["adult", "compas", "hmda", "oulad", "bank", "acs-income"]
started = time.process_time()
results = fairbench.load_results(sys.argv[2]).only(dataset=datasets, model="logistic", criterion="equalized_odds")
results.render("json") if sys.argv[1] == "json" else results.report(tempfile.mkdtemp())
print((time.process_time() - started) / len(results.boards))
"""


ONE_BOARD = """
import os, subprocess, sys

board = ["--dataset", sys.argv[1], "--criterion", "equalized_odds", "--model", "logistic", "--aware"]
for _ in range(3):
    command = [sys.executable, "-m", "fairbench", "leaderboard", sys.argv[2], *board]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
print(sum(os.times()[2:4]) / 3)
"""


@pytest.mark.parametrize("dataset", ["adult", "acs-income"])
def test_one_board(benchmark, report, dataset):
    seconds = benchmark.pedantic(on_both, (ONE_BOARD, dataset, released_tree() / "runs" / "published"), rounds=1)
    assert report(f"the command for one board of {dataset} / the release", *seconds, at_most=1.4)


@pytest.mark.parametrize(("what", "at_most"), [("report", 1.05), ("json", 1.2)])
def test_many_boards(benchmark, report, what, at_most):
    """These guard what has been reached. docs/performance.md has the profile."""
    seconds = benchmark.pedantic(on_both, (READING, what, released_tree() / "runs" / "published"), rounds=1)
    assert report(f"{what}, for each of twelve boards / the release", *seconds, at_most=at_most)
