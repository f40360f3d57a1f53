"""Features that give the label away, as those do that are filled in after the outcome."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from fairbench.data.checks.rankings import FEW_VALUES, Feature, Ranking, each_feature, enough_rows
from fairbench.data.dataset import Features

GIVES_LABEL = 0.97  # the area under the ROC curve
PURE, MIXED = 0.005, 0.5  # the other label's share of a slice, and of the rows next to it
# How much of a label a pure slice must hold. Honest features often rule the rarer label out, but hardly ever in.
OF_THE_RARER, OF_THE_COMMONER = 0.1, 1 / 3
UNLIKELY = 1e-4
ROWS_TO_PAIR = 1000
FEWEST_EACH = 20


def leaks(features: Features, y: np.ndarray, persons: np.ndarray | None, labels: tuple[str, str]) -> dict[int, str]:
    """Their places, each with the evidence."""
    rows = enough_rows(len(y))
    features, y, found = features.take(rows), y[rows], {}
    # The rows of one person would pass for many that agree.
    apart = slice(None) if persons is None else np.unique(persons[rows], return_index=True)[1]
    for place, feature in each_feature(features):
        if (area := feature.area(y == 1, np.ones(len(y)))) >= GIVES_LABEL:
            found[place] = f"AUC {area:.3f}"
        elif evidence := next(_pure_slices(_coarse(feature, apart), y[apart], labels), None):
            found[place] = evidence
    return found or _pair_that_leaks(features.numbers[:ROWS_TO_PAIR], y[:ROWS_TO_PAIR])


def _pair_that_leaks(numbers: np.ndarray, y: np.ndarray) -> dict[int, str]:
    """Two numbers whose order tells the label, such as what was paid and what was owed."""
    if np.bincount(y, minlength=2).min() < FEWEST_EACH:
        return {}
    signs = np.where(y == 1, 1 / y.sum(), -1 / (1 - y).sum())
    for place, column in enumerate(numbers.T):
        areas = 0.5 + np.abs(signs @ (column[:, None] < numbers)) / 2
        if areas.max() >= GIVES_LABEL:
            return dict.fromkeys([place, int(areas.argmax())], f"AUC {areas.max():.3f} as one of a pair")
    return {}


def _coarse(feature: Feature, rows: np.ndarray | slice) -> Feature:
    """Many categories are names or places. Of those, only whether a row has the usual one can record what happened."""
    if not feature.is_number and feature.codes.max() >= FEW_VALUES:
        return Feature((feature.codes == np.bincount(feature.codes).argmax())[rows].astype(float), is_number=True)
    return feature if isinstance(rows, slice) else feature.take(rows)


def _pure_slices(feature: Feature, y: np.ndarray, labels: tuple[str, str]) -> Iterator[str]:
    of_positives = feature.rankings(y == 1, np.ones(len(y)))
    of_negatives = [Ranking(marked=each.others, others=each.marked) for each in of_positives]
    for label, rankings in zip(labels, (of_negatives, of_positives), strict=True):
        for ranking in (end for each in rankings for end in each.from_both_ends()):
            ranks, is_rarer = ranking.pure_ranks(PURE), ranking.marked.sum() <= ranking.others.sum()
            share = ranking.share_of_marked(ranks)
            if share >= (OF_THE_RARER if is_rarer else OF_THE_COMMONER) and _ends_abruptly(ranking, ranks):
                yield f"some of its values mark {share:.0%} of the {label!r} rows, and next to no others"


def _ends_abruptly(ranking: Ranking, ranks: int) -> bool:
    """The far end of an honest score is pure too, by chance or for real. But then the rows next to it nearly are."""
    sizes, of_others = (ranking.marked + ranking.others).cumsum(), ranking.others.cumsum()
    inside, strays = sizes[ranks - 1], of_others[ranks - 1]
    beside = min(inside, sizes[-1] - inside)  # as many rows again, with their part of any tie
    others = np.interp(inside + beside, sizes, of_others) - strays
    if not ranking.impurity(beside - others, others) >= MIXED:
        return False
    rate_in_both = (strays + others) / (inside + beside)
    return bool(special.bdtr(int(strays), int(inside), rate_in_both) < UNLIKELY)
