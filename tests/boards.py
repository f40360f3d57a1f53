"""Boards made from chosen rates, for tests of ranking and reporting."""

import numpy as np

from fairbench.data.dataset import GroupSummary
from fairbench.data.loader import load
from fairbench.data.source import Source
from fairbench.leaderboards.boards import Board, Series, into_boards
from fairbench.protocol.outcome import Candidate, Outcome, Tested
from fairbench.protocol.settings import Protocol
from fairbench.store.records import DataRecord, Entry, MethodFacts
from helpers import LOANS, loans


def counts(rates):
    """From each group's (FPR, FNR), with 1,000 rows of each label."""
    return [[[1000 * (1 - fpr), 1000 * fpr], [1000 * fnr, 1000 * (1 - fnr)]] for fpr, fnr in rates]


def decided(rates):
    return np.array(counts(rates))[..., 1].ravel().tolist()


def board(
    methods, repeats=10, noise=0.003, favourable="default", name="loans", model="logistic", tests=None, blind=False
):
    """A holdout. `methods` gives each name's candidates, tested at the rates of `tests` or their own, with noise."""
    source = Source(options={"name": name, "favourable": favourable, **LOANS})
    summary = load(source.card(), loans(200)).summary
    summary.groups = [GroupSummary(name=group.name, rows=6000, positives=3000) for group in summary.groups]
    record = DataRecord(summary=summary, protocol=Protocol(repeats=repeats, test_size=0.3), source=source)
    rng, series = np.random.default_rng(sum(name.encode())), []
    for method, candidates in {"constant": [[(0, 1), (0, 1)]], **methods}.items():
        pairs = list(zip(candidates, (tests or {}).get(method, candidates), strict=True))
        cells = {
            f"{repeat:x}": Outcome(
                test=Tested(totals=[1000] * 4),
                candidates=[
                    Candidate(
                        strength=place,
                        validation=counts(rates),
                        folds=[counts(rates)],
                        test=decided(test + (method != "constant") * rng.normal(0, noise, (2, 2))),
                    )
                    for place, (rates, test) in enumerate(pairs)
                ],
            )
            for repeat in range(repeats)
        }
        base = None if method == "constant" else "logistic" if "linear" in method else model
        facts = MethodFacts(base_model=base, uses_group=bool(base) and not blind, bibtex=f"@misc{{m{len(series)},\n}}")
        entry = Entry(
            dataset=name,
            criterion="equalized_odds",
            model=model,
            blind=blind,
            method=method,
            facts=facts,
            cells=list(cells),
        )
        series.append(Series(entry, record, cells.get))
    return Board.of(series)


def together(*boards):
    return into_boards(series for each in boards for series in each.series)


UNFAIR = [(0.2, 0.1), (0.1, 0.3)]
FAIR = [(0.2, 0.2), (0.2, 0.2)]
POOR = [(0.3, 0.3), (0.3, 0.3)]
