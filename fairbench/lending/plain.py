"""The answer to "is there a fairer model than mine?", in words that need no machine learning."""

from dataclasses import dataclass

import numpy as np

from fairbench.lending.answer import MARGIN, Answer, Rival, answer
from fairbench.lending.ratios import lowest_four_fifths, reference_group
from fairbench.results.leaderboard import Leaderboard
from fairbench.results.row import Row
from fairbench.wording import counted, decision, joined, number, percent


@dataclass(frozen=True)
class PlainAnswer:
    verdict: str
    headline: str
    sentences: list[str]
    header: list[str]
    lines: list[list[str]]
    command: str


def plain_answer(table: Leaderboard) -> PlainAnswer | None:
    if not (found := answer(table)):
        return None
    best, data, favourable = found.best, table.data, table.data.favourable or 0
    rows = [found.current, *([best.row] if best else [])]
    given = decision(data, favourable)
    figures = [row.by_group()["favourable_rate"] for row in rows]
    lines = [
        [f"{group.name}, {given}", *(percent(each[place]) for each in figures)]
        for place, group in enumerate(data.groups)
    ]
    lines += [
        [f"Everyone, {given}", *(percent(row.figure("favourable_rate").mean) for row in rows)],
        [f'Of those, turned out "{data.labels[1 - favourable]}"', *(percent(_bad_share(row)) for row in rows)],
        [
            "Lowest group's share over the "
            + ("highest" if data.reference is None else f"share of {data.groups[data.reference].name}"),
            *(number(row.figure("ratio").mean, 2) for row in rows),
        ],
    ]
    sentences = [_today(found.current), *_offer(table, found)]
    header = ["", "today", *([f"with {best.row.name}"] if best else [])]
    command = (
        f"--method {best.row.name} --max-loss {best.row.goal.max_loss:g}" if best and found.verdict == "yes" else ""
    )
    return PlainAnswer(found.verdict, _headline(table, found), sentences, header, lines, command)


def _bad_share(row: Row) -> float:
    favourable = row.data.favourable or 0
    chosen = row.measured().sample.counts.sum(axis=0)[:, favourable]
    return float(chosen[1 - favourable] / chosen.sum()) if chosen.sum() else np.nan


def _headline(table: Leaderboard, found: Answer) -> str:
    if found.verdict == "no":
        return "No. None of the models tried is both fairer than the current one and about as accurate."
    if found.verdict == "not shown":
        if not found.best:
            return "Not shown. No model was run at the current one's rate; see --rate."
        return "Not shown with this many rows. A fairer model that is about as accurate may exist, or may not."
    assert found.best
    if found.best.row.facts.uses_group:
        protected = joined(table.data.protected)
        return (
            f"Yes, but with a model that uses {protected} to decide: {found.best.row.name} is fairer than the current "
            "one, and about as accurate."
        )
    return f"Yes. {found.best.row.name} is fairer than the current model, and about as accurate."


def _today(current: Row) -> str:
    data, rates = current.data, current.by_group()["favourable_rate"]
    worst, reference = int(np.nanargmin(rates)), reference_group(current) or 0
    given, ratio = decision(data, data.favourable or 0), current.figure("ratio")
    if worst == reference or ratio.high >= 1:
        return (
            f"Today no group is shown to be {given} less often than "
            f"{'another' if data.reference is None else data.groups[reference].name}."
        )
    standing = {"below": "below four fifths", "above": "above four fifths"}.get(
        str(lowest_four_fifths(current)), "too close to four fifths to tell"
    )
    return (
        f"Today the group {data.groups[worst].name} is worst off: {percent(rates[worst])} are {given}, against "
        f"{percent(rates[reference])} of {data.groups[reference].name}. That ratio, {number(ratio.mean, 2)}, is "
        f"{standing}."
    )


def _offer(table: Leaderboard, found: Answer) -> list[str]:
    if not (best := found.best):
        return []
    protected = joined(table.data.protected)
    search = f"allowing for the search among {counted(found.searched, 'model')}"
    uses = (
        f"uses {protected} to decide (--blind looks for one that does not)"
        if best.row.facts.uses_group
        else f"does not use {protected} to decide"
    )
    chance = ", and settles some cases by lottery" if best.row.randomised else ""
    name = best.row.name if found.verdict == "yes" else f"The closest model, called {best.row.name},"
    if found.verdict == "yes":
        cost = f"falls by at most {_points(-best.change.low)}" if best.change.low < 0 else "does not fall"
        sure = (
            f"We are 95% sure, {search}, that the ratio rises by at least {number(best.gain.low, 2)} and that "
            f"{table.protocol.score.replace('_', ' ')} {cost}."
        )
    else:
        sure = _doubt(table, best, search)
    return [f"{name} {uses}{chance}.", sure]


def _doubt(table: Leaderboard, best: Rival, search: str) -> str:
    if np.isnan(best.gain.low):
        return "One split gives no measure of certainty."
    return (
        f"Its ratio differs from today's by {best.gain.low:+.2f} to {best.gain.high:+.2f}, and its {table.protocol.score.replace('_', ' ')} "
        f"by {100 * best.change.low:+.1f} to {100 * best.change.high:+.1f} points, {search}. A yes needs a sure gain "
        f"in the ratio, at a sure cost of under {_points(MARGIN)}."
    )


def _points(share: float) -> str:
    return f"{100 * share:.2g} percentage point{'s' if f'{100 * share:.2g}' != '1' else ''}"
