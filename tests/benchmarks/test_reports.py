"""Reading the published results through the command line, in an environment as users have it."""

import json

import pytest

from benchmarks.released import on_both, released_tree

COMMAND = """
import json, os, subprocess, sys, tempfile

command, times = [sys.executable, "-m", "fairbench", *json.loads(sys.argv[1])], int(sys.argv[2])
plain = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC") and "THREADS" not in name}
for _ in range(times):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, cwd=folder, env=plain, stdout=subprocess.DEVNULL, check=True)
print(sum(os.times()[2:4]) / times)
"""
SIX_DATA_SETS = "adult,compas,hmda,oulad,bank,acs-income"


def cpu_seconds(command, *options, times=1):
    folder = str(released_tree() / "runs" / "published")
    arguments = [command, folder, "--criterion", "equalized_odds", "--model", "logistic", *options]
    return on_both(COMMAND, json.dumps(arguments), times)


@pytest.mark.parametrize("dataset", ["adult", "acs-income"])
def test_one_board(benchmark, report, dataset):
    seconds = benchmark.pedantic(cpu_seconds, ("leaderboard", "--dataset", dataset, "--aware"), {"times": 3}, rounds=1)
    assert report(f"the command for one board of {dataset} / the release", *seconds, at_most=1.4)


@pytest.mark.parametrize(
    ("command", "at_most"), [("report --out site", 1.05), ("leaderboard --format json", 1.2)], ids=["report", "json"]
)
def test_many_boards(benchmark, report, command, at_most):
    """These guard what has been reached. docs/performance.md has the profile."""
    seconds = benchmark.pedantic(cpu_seconds, (*command.split(), "--dataset", SIX_DATA_SETS), rounds=1)
    assert report(f"{command}, for twelve boards / the release", *seconds, at_most=at_most)
