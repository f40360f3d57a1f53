"""The geometry of the two small charts, which templates/charts.html draws."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from fairbench.inference.statistics import Estimate

SHOWN_SHARE = 0.8  # of the methods; the worst would squeeze the others together


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: list[float]

    @classmethod
    def over(cls, low: float, high: float) -> "Scale":
        ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, max(high, low + 1e-3))
        return cls(float(ticks[0]), float(ticks[-1]), [round(float(tick), 9) + 0 for tick in ticks])

    def share(self, value: float) -> float:
        return min(max((value - self.low) / (self.high - self.low), 0), 1)


def ends(figure: Estimate) -> tuple[float, float]:
    return (figure.mean, figure.mean) if math.isnan(figure.low) else (figure.low, figure.high)


@dataclass(frozen=True)
class Intervals:
    """A line for each method, from the best down."""

    label: str
    figures: Mapping[str, Estimate]
    leaders: Sequence[str]

    @property
    def scale(self) -> Scale:
        spans = np.array([ends(each) for each in self.figures.values()])
        shown = spans[: math.ceil(SHOWN_SHARE * len(spans))] if len(spans) > 8 else spans
        return Scale.over(shown.min(), shown.max())


@dataclass(frozen=True)
class Lines:
    """A learning curve for each of a few methods. The first is the one that the page is about."""

    sizes: Sequence[int]
    figures: Mapping[str, Sequence[Estimate]]

    @property
    def scale(self) -> Scale:
        spans = np.array([ends(each) for own in self.figures.values() for each in own])
        return Scale.over(spans.min(), spans.max())

    def place(self, size: int) -> float:
        return math.log(size / self.sizes[0]) / math.log(self.sizes[-1] / self.sizes[0])
