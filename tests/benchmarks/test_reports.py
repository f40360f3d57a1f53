"""Reading the published results through the command line, in an environment as users have it."""

import json

import pytest

from benchmarks.released import least_on_both, released_tree

COMMAND = """
import json, os, subprocess, sys, tempfile

command = [sys.executable, "-m", "fairbench", *json.loads(sys.argv[1])]
plain = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC") and "THREADS" not in name}
with tempfile.TemporaryDirectory() as folder:
    subprocess.run(command, cwd=folder, env=plain, stdout=subprocess.DEVNULL, check=True)
print(sum(os.times()[2:4]))
"""
SIX_DATA_SETS = "adult,compas,hmda,oulad,bank,acs-income"


def cpu_seconds(command, *options, rounds):
    arguments = [command, str(released_tree() / "runs" / "published"), "--criterion", "equalized_odds", *options]
    return least_on_both(COMMAND, json.dumps(arguments), rounds=rounds)


@pytest.mark.parametrize("dataset", ["adult", "acs-income"])
def test_one_board(benchmark, report, dataset):
    seconds = benchmark.pedantic(cpu_seconds, ("leaderboard", "--dataset", dataset, "--aware"), {"rounds": 7}, rounds=1)
    assert report(f"the command for one board of {dataset} / the release", *seconds, at_most=1.2)


@pytest.mark.parametrize("command", ["report --out site", "leaderboard --format json"], ids=["report", "json"])
def test_many_boards(benchmark, report, command):
    seconds = benchmark.pedantic(cpu_seconds, (*command.split(), "--dataset", SIX_DATA_SETS), {"rounds": 4}, rounds=1)
    assert report(f"{command}, for twelve boards / the release", *seconds, at_most=0.65)
