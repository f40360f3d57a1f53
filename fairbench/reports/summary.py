"""Methods by data sets, and what that table says."""

import math
from collections.abc import Iterator
from dataclasses import replace

from fairbench.inference.statistics import Estimate
from fairbench.leaderboards.across import FAILED, MISSED, Comparison, Lag, lapse_on
from fairbench.leaderboards.leaderboard import Leaderboard
from fairbench.reports import findings
from fairbench.reports.grid import Grid
from fairbench.reports.wording import Numeral, counted, difference, joined, number
from fairbench.support.errors import listing

LEADER, TIED = "*", "~"
FEWEST_BOARDS = 2
MOST_NAMED = 6


def title(comparison: Comparison) -> str:
    first = comparison.tables[0]
    within = f", with {findings.budget(first)}" if first.goal.has_budget else ""
    return f"Across {counted(len(comparison.tables), 'data set')}: {findings.setting(first.board)}{within}"


def verdict(comparison: Comparison) -> str:
    """A method that ran on fewer data sets cannot come first overall, but may be better where it ran."""
    partial = [
        f"{each.method} is {'ahead of' if each.tied else 'shown to beat'} {comparison.standings[0].method} on the "
        f"{counted(each.boards, 'data set')} where it ran{', but not beyond doubt' if each.tied else ''}."
        for each in comparison.standings
        if each.behind.mean < 0
    ]
    rest = _overall_verdict([each for each in comparison.standings if each.behind.mean >= 0], len(comparison.voting))
    return " ".join([*partial, *(["The others are compared apart."] if partial else []), rest, *_lapses(comparison)])


def _lapses(comparison: Comparison) -> Iterator[str]:
    for kind, words in ((FAILED, "Failed"), (MISSED, "Missed the budget")):
        counts = {name: [*comparison.lapses(name).values()].count(kind) for name in comparison.methods}
        if named := [f"{name} on {count}" for name, count in counts.items() if count]:
            yield f"{words}, which counts as the worst result there: {listing(named, MOST_NAMED)}."


def _overall_verdict(standings: list[Lag], voting: int) -> str:
    if not standings:
        cause = (
            "Every method failed or missed the budget on half of the data sets"
            if voting
            else "No data set has a winner"
        )
        return f"{cause}, so there is no overall standing."
    leader, tied = standings[0].method, sorted(each.method for each in standings if each.tied)
    where = f"Over the {counted(voting, 'data set')} with a winner"
    if voting < FEWEST_BOARDS:
        return f"{leader} comes first on the one data set with a winner, which cannot show how it does on others."
    if not tied:
        return f"{where}, {leader} is best, and every rival is shown to be behind."
    rivals = len(standings) - 1
    if len(tied) > MOST_NAMED:
        closest = joined([each.method for each in standings if each.tied][:3])
        beaten = f"only {rivals - len(tied)}" if len(tied) < rivals else "none"
        return (
            f"{where}, {leader} has the best mean, but is shown to beat {beaten} of its {rivals} rivals. The closest "
            f"are {closest}."
        )
    return (
        f"{where}, {leader} has the best mean, but cannot be told from {joined(tied)}. Shown to be behind: "
        f"{rivals - len(tied)} of {rivals}."
    )


def note(comparison: Comparison) -> str:
    figure = findings.ranked_name(comparison.tables[0])
    idle = [table.data.name for table in comparison.tables if table not in comparison.voting]
    return (
        f"Each figure is the {figure} ({'lower' if figure == 'objective' else 'higher'} is better), with the longer "
        "side of its 95% interval. Overall: the mean distance behind the first method, with a 95% interval paired over "
        "the data sets that both ran on. A method that failed or missed the budget on half of them has no place."
        + (f" No winner, and so no vote: {joined(idle)}." if idle else "")
    )


def entry(table: Leaderboard, method: str) -> tuple[Estimate, str]:
    """A method's ranked figure on a board, and its mark."""
    if lapse := lapse_on(table, method):
        return Estimate(), lapse
    if not (row := table.find(method)):
        return Estimate(), ""
    mark = LEADER if row is table.winner else TIED if table.winner and row in table.tied else ""
    return row.figure(table.ranked_figure), mark


def margin(figure: Estimate) -> float:
    return max(figure.high - figure.mean, figure.mean - figure.low)


def with_margin(figure: Estimate, mark: str = "") -> str:
    spread = "" if math.isnan(figure.low) else f"±{number(margin(figure))}"
    return (
        mark if math.isnan(figure.mean) else Numeral(number(figure.mean) + spread + mark, replace(figure, sd=math.nan))
    )


def overall(comparison: Comparison, method: str) -> tuple[str, str]:
    """The text and the mark."""
    standing: Lag | None = next((each for each in comparison.standings if each.method == method), None)
    if standing is None:
        return "", ""
    if standing is comparison.standings[0]:
        return "first", LEADER
    partly = f" on {standing.boards}" if standing.boards < len(comparison.voting) else ""
    return difference(standing.behind) + partly, TIED if standing.tied else LEADER if standing.behind.mean < 0 else ""


def grid(comparison: Comparison) -> Grid:
    lines = []
    for method in comparison.methods:
        entries = (entry(table, method) for table in comparison.tables)
        behind = next((each.behind for each in comparison.standings if each.method == method), Estimate())
        standing = Numeral("".join(overall(comparison, method)), replace(behind, sd=math.nan))
        lines.append([method, *(with_margin(figure, mark) for figure, mark in entries), standing])
    header = ["method", *(table.data.name for table in comparison.tables), "overall"]
    best = {
        (row, column)
        for row, line in enumerate(lines)
        for column, text in enumerate(line)
        if column and text.endswith(LEADER)
    }
    legend = f"{LEADER}: the leader. {TIED}: cannot be told from it. {note(comparison)}"
    return Grid(title(comparison), header, lines, legend, best=best)


def standings_grid(comparison: Comparison) -> Grid:
    whole = grid(comparison)
    lines = [[line[0], line[-1]] for line in whole.lines if line[-1]]
    return Grid(whole.title, ["method", f"mean {findings.ranked_name(comparison.tables[0])} behind the first"], lines)
