"""Boards made from chosen rates, for tests of ranking and reporting."""

import numpy as np

from fairbench.data.loader import load
from fairbench.data.source import Source
from fairbench.protocol.outcome import Candidate, Outcome
from fairbench.protocol.settings import Protocol
from fairbench.results.boards import Board, Series
from fairbench.results.records import DataRecord, Entry, MethodFacts
from helpers import LOANS, loans


def counts(rates):
    """From each group's (FPR, FNR), with 1,000 rows of each label."""
    return [[[1000 * (1 - fpr), 1000 * fpr], [1000 * fnr, 1000 * (1 - fnr)]] for fpr, fnr in rates]


def board(methods, repeats=10, noise=0.003, favourable="default", name="loans", model="logistic", tests=None):
    """`methods` gives each name's candidates. Their test rates are those of `tests`, or else the same with noise."""
    source = Source(options={"name": name, "favourable": favourable, **LOANS})
    record = DataRecord(
        summary=load(source.card(), loans(200)).summary, protocol=Protocol(repeats=repeats), source=source
    )
    rng = np.random.default_rng(0)
    series = []
    for method, candidates in {"constant": [[(0, 1), (0, 1)]], **methods}.items():
        on_test = (tests or {}).get(method, candidates)
        outcomes = [
            Outcome(
                candidates=[
                    Candidate(
                        strength=place,
                        validation=counts(rates),
                        test=counts(test + (method != "constant") * rng.normal(0, noise, (2, 2))),
                    )
                    for place, (rates, test) in enumerate(zip(candidates, on_test, strict=True))
                ]
            )
            for _ in range(repeats)
        ]
        facts = MethodFacts(base_model=None if method == "constant" else "logistic" if "linear" in method else model)
        series.append(
            Series(
                Entry(dataset=name, criterion="equalized_odds", model=model, method=method, facts=facts),
                record,
                outcomes,
            )
        )
    return Board(record, "equalized_odds", model, series)


UNFAIR = [(0.2, 0.1), (0.1, 0.3)]
FAIR = [(0.2, 0.2), (0.2, 0.2)]
POOR = [(0.3, 0.3), (0.3, 0.3)]
