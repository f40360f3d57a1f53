"""Is there a model that is fairer than the current one, and about as accurate?"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal

import numpy as np

from fairbench import measures
from fairbench.inference.resampling import Sample
from fairbench.inference.statistics import ALPHA, Estimate
from fairbench.leaderboards.boards import Board, Series
from fairbench.leaderboards.row import Row
from fairbench.protocol.selection import Goal
from fairbench.store.records import CURRENT_MODEL, REFERENCES

MARGIN = 0.01  # "about as accurate": shown to be at most this far below the current model
KEPT = 0.9  # of the current model's advantage over a lottery, which with rare outcomes is less than the margin
LEAST_GAIN = 0.01  # in the impact ratio
HARM, SAFE_RATIO = 0.05, 0.9  # a group is materially worse off if its ratio falls by the first, to below the second
SEARCHES = (Goal(max_loss=0.002), Goal(max_loss=0.006))  # the rest of the margin is left for the test rows' noise
RATE_TOLERANCE = 0.01


@dataclass(frozen=True)
class Condition:
    """It holds if the slack is above 0."""

    kind: Literal["rate", "fairer", "accurate", "useful", "harmless"]
    slack: Estimate
    column: str = ""  # for "harmless"
    group: str = ""

    @property
    def is_shown(self) -> bool:
        return bool(self.slack.low > 0)

    @property
    def is_refuted(self) -> bool:
        return bool(self.slack.high <= 0)


@dataclass(frozen=True)
class Rival:
    row: Row
    gain: Estimate  # in the impact ratio
    change: Estimate  # in the score
    conditions: list[Condition]

    @property
    def is_better(self) -> bool:
        return all(each.is_shown for each in self.conditions)

    @property
    def is_ruled_out(self) -> bool:
        return any(each.is_refuted for each in self.conditions)

    @property
    def keeps_the_rate(self) -> bool:
        return self.conditions[0].is_shown

    @property
    def obstacle(self) -> Condition | None:
        """The first condition that is refuted, or else the first that is not shown."""
        unmet = [each for each in self.conditions if not each.is_shown]
        return next((each for each in unmet if each.is_refuted), unmet[0] if unmet else None)


@dataclass(frozen=True)
class Answer:
    verdict: Literal["yes", "no", "not shown"]
    current: Row
    rivals: list[Rival]
    best: Rival | None  # the model to offer, or else the nearest miss
    searched: int  # with those on other base models
    untried: list[str]  # the methods that may have a model which would do, at a strength that was not offered


@lru_cache(maxsize=64)
def answer(board: Board) -> Answer | None:
    """Each method offers two models, chosen on validation rows. Its bounds hold for all of them at once.

    A yes needs every condition of one model, so each may use that model's whole share of ALPHA.
    """
    today = next((each for each in board.series if each.name == CURRENT_MODEL and not each.problem), None)
    if board.record.summary.favourable is None or today is None:
        return None
    peers = [each for each in board.siblings if each.blind == board.blind]
    searched = len(SEARCHES) * sum(
        _is_rival(series) and bool(series.entry.cells) for each in peers for series in each.series
    )
    current, methods = (
        Row(today, board, SEARCHES[0]),
        [each for each in board.series if _is_rival(each) and not each.problem],
    )
    rivals = [
        _judged(Row(series, board, goal), current, 2 * ALPHA / searched) for series in methods for goal in SEARCHES
    ]
    comparable = [rival for rival in rivals if rival.keeps_the_rate and not np.isnan(rival.gain.mean)]
    untried = [name for name in dict.fromkeys(each.row.name for each in comparable) if _may_do(name, board, today)]
    found = partial(Answer, current=current, rivals=rivals, searched=searched, untried=untried)
    if better := [rival for rival in comparable if rival.is_better]:
        return found("yes", best=min(better, key=_drawbacks))
    if open_ := [rival for rival in comparable if not rival.is_ruled_out]:
        return found("not shown", best=max(open_, key=lambda rival: (rival.change.mean > -MARGIN, rival.gain.mean)))
    nearest = max(comparable, key=lambda rival: (rival.gain.mean > LEAST_GAIN, rival.change.mean), default=None)
    # Where outcomes are missing, a rival's losses are seen and its gains are not, so accuracy cannot rule it out.
    is_settled = comparable and not untried and not board.record.summary.unknown
    return found("no" if is_settled else "not shown", best=nearest)


def _is_rival(series: Series) -> bool:
    return not series.is_current and series.name not in REFERENCES


def _judged(row: Row, current: Row, alpha: float) -> Rival:
    estimate, score = partial(row.measured().sample.inference.estimate, alpha=alpha), row.protocol.score
    gain, change = (row.values(name) - current.values(name) for name in ("disparate_impact", score))
    advantage = current.values(score) - current.measured().sample.values(partial(_lottery_score, score))
    # A model that approves far more people has a higher ratio for that reason alone.
    rate, own = current.figure("favourable_rate").mean, row.figure("favourable_rate")
    is_off = own.low > rate + RATE_TOLERANCE or own.high < rate - RATE_TOLERANCE or row.constant_repeats
    conditions = [
        Condition("rate", Estimate(*[-1.0 if is_off else 1.0] * 4)),
        Condition("fairer", estimate(gain - LEAST_GAIN)),
        Condition("accurate", estimate(change + MARGIN)),
        Condition("useful", estimate(change + (1 - KEPT) * advantage)),
        *(Condition("harmless", estimate(slack), column, group) for column, group, slack in _slacks(row, current)),
    ]
    return Rival(row, estimate(gain), estimate(change), conditions)


def _lottery_score(score: str, counts: np.ndarray) -> np.ndarray:
    """Of deciding at random, at the same rate."""
    pooled = counts.sum(axis=-3, keepdims=True)
    shares = pooled.sum(axis=-2, keepdims=True) / pooled.sum(axis=(-1, -2), keepdims=True)
    return measures.score(pooled.sum(axis=-1, keepdims=True) * shares, score)


def by_column(row: Row) -> dict[str, Sample]:
    """A model's decisions by the groups of every protected column."""
    return {" and ".join(row.data.protected): row.measured().sample, **row.measured().also}


def _slacks(row: Row, current: Row) -> Iterator[tuple[str, str, np.ndarray]]:
    ratios = partial(measures.impact_ratios, favourable=row.data.favourable or 0)
    for (column, new), old in zip(by_column(row).items(), by_column(current).values(), strict=True):
        slacks = new.values(ratios) - np.minimum(old.values(ratios) - HARM, SAFE_RATIO)
        yield from ((column, group.name, own) for group, own in zip(new.data.groups, slacks.T, strict=True))


def _may_do(method: str, board: Board, today: Series) -> bool:
    """Whether, in most splits' validation rows, a model at or between two neighbouring strengths could pass.

    In between, the score and each group's ratio may be as high as at either end.
    """
    series, record, found = next(each for each in board.series if each.name == method), board.record, []
    ratios = partial(measures.impact_ratios, favourable=record.summary.favourable or 0)
    score = partial(measures.score, name=record.protocol.score)
    for outcome, own, todays in zip(series.outcomes, series.evidence, today.evidence, strict=False):
        counts, current = own.counts, todays.counts
        is_fairer = ratios(counts) > ratios(current).min() + LEAST_GAIN
        passes = np.column_stack([is_fairer, score(counts) > score(current) - MARGIN])
        grid_values = np.array([repr(each.params) for each in outcome.candidates])
        by_strength = (passes[grid_values == values] for values in set(grid_values))
        found.append(any((line | np.vstack([line[1:], line[-1:]])).all(axis=1).any() for line in by_strength))
    return 2 * sum(found) >= len(found)


def _drawbacks(rival: Rival) -> tuple[bool, bool, int, float]:
    return bool(rival.row.facts.uses_group), rival.row.randomised, SEARCHES.index(rival.row.goal), -rival.gain.low


@lru_cache(maxsize=64)
def featured_row(board: Board) -> Row | None:
    """The answer's model as a row of its own, since its method's row may be at another strength."""
    if not ((found := answer(board)) and found.best):
        return None
    row = Row(found.best.row.series, board, found.best.row.goal)
    row.name += " (offered)" if found.verdict == "yes" else " (closest)"
    return row
