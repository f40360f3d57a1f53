"""Each group's favourable rate over a reference group's, and the four-fifths rule."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from fairbench import measures
from fairbench.inference.statistics import Estimate
from fairbench.leaderboards.measured import Measured
from fairbench.leaderboards.row import Row

FOUR_FIFTHS = 0.8


def reference_group(row: Row) -> int | None:
    """The group that the others' favourable rates are compared with."""
    if row.data.favourable is None or row.data.reference is not None:
        return row.data.reference
    return int(np.argmax(np.nan_to_num(row.measured().favourable_rates())))


def group_ratios(row: Row) -> list[Estimate]:
    if row.data.favourable is None:
        return [Estimate()] * len(row.data.groups)
    return _ratios(row.measured(), row.data.favourable, reference_group(row))


@lru_cache(maxsize=256)  # under many budgets, a method's row is the same model
def _ratios(measured: Measured, favourable: int, reference: int) -> list[Estimate]:
    """The means follow from the observed rates."""
    sample = measured.sample
    rates = measured.favourable_rates()
    values = sample.values(partial(measures.impact_ratios, favourable=favourable, reference=reference))
    pairs = zip(measures.ratio(rates, rates[reference]).tolist(), values.T, strict=True)
    return [replace(sample.inference.estimate(own), mean=seen).within(0, np.inf) for seen, own in pairs]


class GroupFigures(NamedTuple):
    share: float  # of the favourable decision, or else of the positive one
    ratio: Estimate
    fpr: float
    fnr: float


def also_figures(row: Row, column: str) -> list[GroupFigures]:
    """For each group of a further protected column."""
    sample, favourable = row.measured().also[column], 1 if row.data.favourable is None else row.data.favourable
    shares = sample.observed(partial(measures.favourable_rates, favourable=favourable))
    reference = int(np.argmax(np.nan_to_num(shares)))
    draws = sample.values(partial(measures.impact_ratios, favourable=favourable, reference=reference))
    seen = measures.ratio(shares, shares[reference]).tolist()
    ratios = [replace(sample.inference.estimate(own), mean=mean) for mean, own in zip(seen, draws.T, strict=True)]
    errors = [sample.observed(rate.of).tolist() for rate in (measures.FPR, measures.FNR)]
    return list(map(GroupFigures, shares.tolist(), ratios, *errors))


def four_fifths(ratio: Estimate) -> str | None:
    if np.isnan(ratio.mean):
        return None
    return "below" if ratio.high < FOUR_FIFTHS else "above" if ratio.low >= FOUR_FIFTHS else "not settled"


def lowest_four_fifths(row: Row) -> str | None:
    """Where the lowest group stands."""
    marks = list(map(four_fifths, group_ratios(row))) if row.ok else [None]
    return next(mark for mark in ("below", None, "not settled", "above") if mark in marks)
