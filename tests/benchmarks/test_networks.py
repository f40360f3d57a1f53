"""The torch trainer against the last release's gradients by hand: whole cells on Adult."""

import numpy as np
import pytest

from benchmarks.released import on_both

CELLS = """
import json, sys, numpy as np
from fairbench.protocol.settings import Protocol
from helpers import loaded, run_cell

method, model, rows, splits = sys.argv[1], sys.argv[2], int(sys.argv[3]) or None, int(sys.argv[4])
as_released = {"sampling": "disjoint"} if "sampling" in Protocol.model_fields else {}
data, protocol = loaded("adult").dataset, Protocol(train_rows=rows, **as_released)
params = {"hidden": [64]} if method == "frappe" else {}  # linear in the release
cells = [run_cell(data, method, protocol, split, model=model, params=params) for split in range(splits)]

def objective(counts, weight):
    errors = (counts[..., 0, 1] + counts[..., 1, 0]).sum(-1) / counts.sum((-1, -2, -3))
    return errors + weight * np.ptp(counts[..., 1] / counts.sum(-1), axis=-2).sum(-1)

def tested(cell):
    totals = np.reshape(cell.test.totals, (-1, 2, 2)).sum(0)
    decided = np.array([np.reshape(each.test, (-1, 2, 2)).sum(0) for each in cell.candidates])
    test = np.stack([totals - decided, decided], -1)
    validation = np.array([each.validation for each in cell.candidates])
    return np.mean([objective(test, w)[objective(validation, w).argmin()] for w in (1 / 8, 1 / 4, 1 / 2, 1)])

print(json.dumps([np.median([cell.seconds for cell in cells]), list(map(tested, cells))]))
"""
NETWORKS = [
    ("unconstrained", "mlp"),
    ("fairret", "mlp"),
    *((name, "logistic") for name in ("fairret", "adversarial", "fairbatch", "frappe")),
]


@pytest.mark.parametrize(("rows", "at_most"), [(0, 1.6), (2000, 1.0)])
@pytest.mark.parametrize(("method", "model"), NETWORKS)
def test_networks(benchmark, report, method, model, rows, at_most):
    found = benchmark.pedantic(on_both, (CELLS, method, model, rows, 5 if rows else 3), rounds=1)
    (seconds, objectives), (seconds_before, objectives_before) = found
    if (method, model, rows) == ("fairret", "logistic", 0):
        at_most = 2.2  # what has been reached. docs/performance.md has the profile
    worse = np.subtract(objectives, objectives_before)
    what = f"{method} on {model}, {rows or 'all'} rows, objective {worse.mean():+.4f} / the release"
    assert report(what, seconds, seconds_before, at_most=at_most)
    assert worse.mean() <= 0.002 + 2 * worse.std(ddof=1) / np.sqrt(len(worse))
