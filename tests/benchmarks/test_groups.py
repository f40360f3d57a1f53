"""The methods whose cost grows most with the number of groups: one split of 10,000 generated rows."""

import pytest

from benchmarks.released import least_on_both

CELLS = """
import json, sys, numpy as np, pandas as pd
from scipy.special import expit
from fairbench.protocol.settings import Protocol
from helpers import dataset_of, run_cell

def seconds(n_groups, rows=10_000):
    rng = np.random.default_rng(0)
    groups = rng.integers(n_groups, size=rows)
    shift = groups / (n_groups - 1) - 0.5
    X = rng.normal(size=(rows, 10)) + np.outer(shift, [0.7, 0, 0.3] + [0] * 7)
    y = rng.random(rows) < expit(X[:, :3] @ [1.3, -0.8, 0.4] + 1.3 * shift - 0.3)
    frame = pd.DataFrame(X).add_prefix("x").assign(group=[f"g{each}" for each in groups], y=y.astype(int))
    return run_cell(dataset_of(frame, target="y", positive="1", protected="group"), sys.argv[1], Protocol()).seconds

print(json.dumps([min(seconds(2) for _ in range(10)), seconds(32)]))
"""


@pytest.mark.parametrize("method", ["zafar", "oxonfair", "agarwal"])
def test_thirty_two_groups(benchmark, report, method):
    (two, many), (two_before, many_before) = benchmark.pedantic(least_on_both, (CELLS, method), {"rounds": 3}, rounds=1)
    met = [
        report(f"{method}: two groups / the release", two, two_before, at_most=1.25),
        report(f"{method}: 32 groups / the release", many, many_before, at_most=1.25),
    ]
    assert all(met)
