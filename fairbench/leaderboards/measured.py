"""The figures and intervals of one choice of strengths, on test rows."""

from dataclasses import replace
from functools import cached_property, lru_cache, partial

import numpy as np

from fairbench import measures
from fairbench.data.dataset import DataSummary
from fairbench.inference.resampling import Pooled, Sample, Separate, Tally
from fairbench.inference.statistics import Estimate
from fairbench.leaderboards.boards import Series
from fairbench.measures import PARITY, PRECISION, USUAL_GAPS, Gap, Term
from fairbench.protocol.designs import FOLDS


class Measured:
    """Many goals make the same choice, and share one of these."""

    def __init__(self, series: Series, indices: tuple[int, ...], part: str) -> None:
        record, self._criterion = series.record, series.entry.criterion
        self._terms = {term.key: term for term in (*USUAL_GAPS, Gap(PRECISION), *self._criterion.terms)}
        self._data, self._protocol = record.summary, record.protocol
        self._chosen = [(each, each.candidates[index]) for each, index in zip(series.outcomes, indices, strict=False)]
        tally = Tally.of([(getattr(outcome, part), getattr(candidate, part)) for outcome, candidate in self._chosen])
        self.sample = self._sample(tally, self._data, "cross-fit" if part == "unshifted" else self._protocol.design)
        self._values: dict[str, np.ndarray] = {}
        self._plain: dict[tuple[str, float], Estimate] = {}
        self._estimates: dict[tuple[str, float], Estimate] = {}

    def _sample(self, tally: Tally, data: DataSummary, design: str) -> Sample:
        if design == "holdout":
            return Sample(tally, data, self._protocol.test_size)
        return Pooled(tally, data) if design == "cross-fit" else Separate(tally, data, self._overlap(tally))

    @cached_property
    def also(self) -> dict[str, Sample]:
        """The same decisions, by the groups of each further protected column."""
        return {
            name: self._sample(
                Tally.of([(outcome.also[place], candidate.also[place]) for outcome, candidate in self._chosen]),
                self._data.model_copy(update={"groups": groups}),
                self._protocol.design,
            )
            for place, (name, groups) in enumerate(self._data.also.items())
        }

    def _overlap(self, tally: Tally) -> float:
        if not self._protocol.train_rows:
            return 1 / (FOLDS - 1)
        if self._protocol.sampling == "nested":
            return self._protocol.train_rows / (self._data.rows - self._protocol.train_rows)
        pool = self._data.rows * (1 - tally.totals[0].sum() / sum(sum(group.by_label) for group in self._data.groups))
        return 0 if len(tally.totals) * self._protocol.train_rows <= pool + 1 else self._protocol.train_rows / pool

    @cached_property
    def _counted(self) -> list[Term]:
        """The criterion's terms, but for one that is measured on nobody. See `Term.cost`."""
        return [term for term in self._criterion.terms if term.rate.denominator(self.sample.counts).any()]

    def _figure(self, name: str, counts: np.ndarray) -> np.ndarray:
        favourable = self._data.favourable
        if name in ("accuracy", "balanced_accuracy"):
            return measures.score(counts, name)
        if favourable is None:
            return np.full(counts.shape[:-3], np.nan)
        if name == "favourable_rate":
            return measures.favourable_rates(counts.sum(axis=-3), favourable)
        return measures.disparate_impact(counts, favourable, self._data.reference if name == "ratio" else None)

    def values(self, name: str, gap_weight: float = 1.0) -> np.ndarray:
        """In each split of a holdout, or else in each draw."""
        if name == "objective":
            return 1 - self.values(self._protocol.score) + gap_weight * self.values("gaps")
        if name == "gaps":
            return sum((self.values(term.key) for term in self._counted), 0 * self.values(self._protocol.score))
        if name not in self._values:
            term = self._terms.get(name)
            self._values[name] = self.sample.term(term) if term else self.sample.values(partial(self._figure, name))
        return self._values[name]

    def favourable_rates(self) -> np.ndarray:
        """Each group's, as observed. They are undefined where no outcome is the favourable one."""
        if self._data.favourable is None:
            return np.full(len(self._data.groups), np.nan)
        return np.abs(1 - self._data.favourable - self.sample.observed(PARITY.of))

    def by_split(self, name: str, gap_weight: float = 1.0) -> np.ndarray:
        counts = self.sample.tally.by_split
        if name == "objective":
            return self._criterion.objective(counts, self._protocol.score, gap_weight)
        return self._terms[name].of(counts) if name in self._terms else self._figure(name, counts)

    def plain_estimate(self, name: str, gap_weight: float = 1.0) -> Estimate:
        """From its values alone. A gap's interval may have to reach further down."""
        key = name, gap_weight if name == "objective" else 1
        if key not in self._plain:
            self._plain[key] = self.sample.inference.estimate(self.values(name, gap_weight))
        return self._plain[key]

    def estimate(self, name: str, gap_weight: float = 1.0) -> Estimate:
        key = name, gap_weight if name == "objective" else 1
        if key not in self._estimates:
            rates = len(self._criterion.terms)
            most = {"objective": 1 + gap_weight * rates, "gaps": rates}.get(name, 1)
            self._estimates[key] = self._estimate(name, gap_weight).within(0, most)
        return self._estimates[key]

    def _estimate(self, name: str, gap_weight: float) -> Estimate:
        found = self.plain_estimate(name, gap_weight)
        if np.isnan(found.low):
            return found
        if name in ("objective", "gaps"):  # they reach as much further down as their gaps do
            gaps = [term.key for term in self._counted]
            lows = [max(self.plain_estimate(gap).low, 0) - self.estimate(gap).low for gap in gaps]
            return replace(found, low=found.low - sum(lows) * (gap_weight if name == "objective" else 1))
        if term := self._terms.get(name):
            least = self.sample.least_gap(term.rate) if isinstance(term, Gap) else None
            return found if least is None else replace(found, low=min(least, found.low))
        if self._protocol.design == "holdout":
            return found
        seen, high = float(self.sample.observed(partial(self._figure, name))), found.high
        if name in ("disparate_impact", "ratio") and (least := self.sample.least_gap(PARITY)) is not None:
            assert self._data.favourable is not None
            high = max(high, 1 - least / measures.favourable_rates(self.sample.counts, self._data.favourable).max())
        return Estimate(seen, found.sd, min(found.low, seen), max(high, seen))


measure = lru_cache(maxsize=512)(Measured)  # enough for one board's frontiers and budgets
