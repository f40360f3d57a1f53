"""The frontier score: a method's whole trade-off between error and gaps, in one figure."""

from functools import lru_cache

import numpy as np

from fairbench.inference.resampling import Tally
from fairbench.leaderboards.boards import Board, Series
from fairbench.measures import Criterion
from fairbench.protocol.selection import Goal, Selector
from fairbench.store.records import REFERENCES, UNCONSTRAINED

WEIGHTS = (1 / 8, 1 / 4, 1 / 2, 1.0)  # of the gaps


@lru_cache(maxsize=64)  # a board's rows ask again under each goal
def with_fallback(series: Series, board: Board) -> Series:
    """Every fair method may give everyone the same answer, so the reference's is one more of its candidates."""
    reference = next((each for each in board.series if each.name in REFERENCES and not each.problem), None)
    if not reference or series.name in (*REFERENCES, UNCONSTRAINED) or series.is_current:
        return series
    cells = {
        key: own.model_copy(update={"candidates": [*own.candidates, *theirs.candidates]})
        for key, own, theirs in zip(series.entry.cells, series.outcomes, reference.outcomes, strict=False)
    }
    return Series(series.entry.model_copy(update={"cells": list(cells)}), series.record, cells.get)


@lru_cache(maxsize=256)
def chosen(series: Series, weight: float, splits: int) -> tuple[int, ...]:
    """Each split's candidate at this weight, by its validation rows."""
    protocol = series.record.protocol.model_copy(update={"allow_constant": True})
    selector = Selector(protocol, Goal(gap_weight=weight))
    criterion, evidence = series.entry.criterion, series.evidence[:splits]
    return tuple(_or_the_fallback(selector.choose(each).index, each.counts, criterion) for each in evidence)


def _or_the_fallback(index: int, counts: np.ndarray, criterion: Criterion) -> int:
    """A candidate that decides nobody 1 has no precision, and loses its tie with the fallback, which is the last.

    On other rows it may decide a stray few 1, all in one group, and then its gap could not be measured.
    """
    is_measured = all(term.rate.denominator(counts[index]).any() for term in criterion.terms)
    return index if is_measured or not np.allclose(counts[index], counts[-1]) else len(counts) - 1


@lru_cache(maxsize=64)
def by_split(series: Series, board: Board) -> np.ndarray:
    """The score on each split's own test rows."""
    series, objectives = with_fallback(series, board), []
    for weight in WEIGHTS:
        picks = zip(series.outcomes, chosen(series, weight, len(series.outcomes)), strict=True)
        counts = Tally.of([(each.test, each.candidates[index].test) for each, index in picks if each.test]).by_split
        objectives.append(board.criterion.objective(counts, series.record.protocol.score, weight))
    return np.mean(objectives, axis=0)
