"""The networks against the last release's: the quickest of three splits of Adult, tuning included."""

import pytest

from benchmarks.released import on_both

CELLS = """
import json, sys
from fairbench.protocol.settings import Protocol
from helpers import loaded, run_cell

data, (method, model) = loaded("adult").dataset, sys.argv[1:]
print(json.dumps(min(run_cell(data, method, Protocol(), split, model=model).seconds for split in range(3))))
"""
NETWORKS = [
    ("unconstrained", "mlp"),
    ("fairret", "mlp"),
    *((name, "logistic") for name in ("fairret", "adversarial", "fairbatch", "frappe")),
]


@pytest.mark.parametrize(("method", "model"), NETWORKS)
def test_networks(benchmark, report, method, model):
    seconds = benchmark.pedantic(on_both, (CELLS, method, model), rounds=1)
    assert report(f"{method} on {model} / the release", *seconds, at_most=1.4)
