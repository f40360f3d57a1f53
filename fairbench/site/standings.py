"""The standings that a site's controls choose among: the benchmark's, or else the run's own across its data sets."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fairbench.inference.statistics import Estimate
from fairbench.leaderboards.across import Comparison, compare
from fairbench.leaderboards.leaderboard import Leaderboard
from fairbench.measures import Criterion
from fairbench.reports import findings, grids, standing as standing_report, summary
from fairbench.reports.grid import Grid
from fairbench.reports.wording import (
    Detailed,
    Numeral,
    counted,
    describe_scenario,
    difference,
    numeral,
    sentence_case,
    with_interval,
)
from fairbench.site.charts import Intervals
from fairbench.site.tables import PageTable
from fairbench.standings.joining import Contest
from fairbench.standings.tasks import Track

Axes = dict[str, tuple[str, str]]  # for each control, the value in the address and its label
CONTROLS = {
    "criterion": "Criterion",
    "model": "Base model",
    "attribute": "Protected attribute",
    "rows": "Training rows",
    "scenario": "Scenario",
}


@dataclass(frozen=True)
class StandingView:
    axes: Axes
    meaning: str
    verdict: str
    chart: Intervals | None
    table: PageTable
    remarks: list[str]


def _axes(criterion: Criterion, model: str, blind: bool, size: int | None, scenario: str | None) -> Axes:
    return {
        "criterion": (criterion.name, sentence_case(criterion.label)),
        "model": (model, model),
        "attribute": ("blind", "Withheld (blind)") if blind else ("aware", "Used (aware)"),
        "rows": (str(size), f"{size:,}") if size else ("all", "All"),
        "scenario": (scenario, scenario) if scenario else ("none", "None"),
    }


def track_axes(track: Track, size: int | None = None) -> Axes:
    return _axes(Criterion.of(track.criterion), track.model, track.blind, size, track.scenario)


def controls(views: Sequence[Axes], without: str = "") -> dict[str, dict[str, str]]:
    return {name: dict(axes[name] for axes in views) for name in CONTROLS if name != without}


def _meaning(criterion: Criterion, blind: bool) -> str:
    use = "may not" if blind else "may"
    return (
        f"{sentence_case(criterion.label)} means that {criterion.meaning}. Models {use} use a person's group to decide."
    )


def of_benchmark(tracks: Sequence[Contest], method_pages: Mapping[str, str]) -> Iterator[StandingView]:
    for whole in tracks:
        track, sizes = whole.standing.scores.track, whole.standing.sizes
        for size in [None, *sizes] if len(sizes) > 1 else sizes:
            found = replace(whole, standing=whole.standing.at(size)) if size else whole
            standing, grid = found.standing, standing_report.grid(found)
            leaders = [place.method for place in standing.places if place.standing in ("leader", "close")]
            table = PageTable(
                _name_first(replace(grid, note=standing_report.legend(found))),
                "standing",
                standing_report.title(track) + (f", {size:,} training rows" if size else ""),
                "standing",
                {"method": method_pages},
                ["winner" if each.method in leaders else "" if each.rank else "unranked" for each in standing.places],
                typeset=standing_report.as_latex(found),
            )
            behind = {place.method: place.behind for place in standing.places}
            scenario = describe_scenario(track.scenario) if track.scenario else ""
            yield StandingView(
                track_axes(track, size),
                f"{_meaning(Criterion.of(track.criterion), track.blind)} {scenario}".strip(),
                standing_report.verdict(standing),
                Intervals(f"Frontier score minus {standing.leader}'s (lower is better)", behind, leaders),
                table,
                [remark for remark in standing_report.remarks(found) if remark != scenario],
            )


def _name_first(grid: Grid) -> Grid:
    """The first column is the one that stays in view."""
    header, *lines = ([name, rank, *rest] for rank, name, *rest in (grid.header, *grid.lines))
    return replace(grid, header=[header[0], "rank", *header[2:]], lines=lines, names=1)


def families(tables: Sequence[Leaderboard]) -> list[Comparison]:
    """The base model that ran most comes first."""
    boards = Counter(table.board.model for table in tables)

    def place(family: Comparison) -> tuple[Any, ...]:
        board = family.tables[0].board
        criterion = board.criterion.name
        return -boards[board.model], board.model, criterion != "equalized_odds", criterion, board.blind

    return sorted(compare(tables), key=place)


def of_run(tables: Sequence[Leaderboard], method_pages: Mapping[str, str]) -> Iterator[StandingView]:
    for family in families(tables):
        first = family.tables[0]
        board, name = first.board, findings.ranked_name(first)
        if len(family.tables) == 1:
            figures = {row.name: row.figure(first.ranked_figure) for row in first.ranked}
            leaders = [row.name for row in first.ranked if row.placing.standing in ("leader", "close")]
            lines = [[row.name, grids.rank(row), with_interval(figures[row.name])] for row in first.ranked]
            grid, label = Grid("", ["method", "rank", name], lines, findings.rules(first)), sentence_case(name)
            subject, verdict = findings.title(first), findings.verdict(first)
        else:
            figures = {each.method: each.behind for each in family.standings}
            leaders, grid, label = list(figures)[:1], _across(family), f"Mean {name} behind the first (lower is better)"
            subject, verdict = summary.title(family), summary.verdict(family)
        size = first.protocol.train_rows if first.protocol.sampling == "nested" else None
        marks = ["winner" if method in leaders else "" for method in figures]
        yield StandingView(
            _axes(board.criterion, board.model, board.blind, size, first.protocol.scenario),
            _meaning(board.criterion, board.blind),
            verdict,
            Intervals(label, figures, leaders) if figures else None,
            PageTable(grid, "standing", subject, "standing", {"method": method_pages}, marks),
            [],
        )


def _across(family: Comparison) -> Grid:
    lines = [
        [
            each.method,
            grids.marked_rank(place, "undecided" if each.tied else None),
            difference(each.behind),
            numeral(each.boards, "d"),
        ]
        for place, each in enumerate(family.standings, 1)
    ]
    note = (
        f"Over the {counted(len(family.voting), 'data set')} on which some method is shown to beat giving everyone the "
        "same answer. Ranges are 95% confidence intervals, paired over the data sets. ?: not shown to be behind."
    )
    return Grid("", ["method", "rank", "behind the first", "data sets"], lines, note)


def leaders(family: Comparison) -> Grid:
    """Each data set's own verdict."""
    lines = []
    for table in family.tables:
        name = Detailed(table.data.name, "outdated" if table.board.record.outdated else "")
        if not table.winner:
            lines.append([name, "no winner", "", ""])
            continue
        tied = Numeral(f"{len(table.tied)} of {len(table.ranked) - 1}", Estimate(len(table.tied)))
        lines.append([name, table.winner.name, tied, with_interval(table.winner.figure(table.ranked_figure))])
    lines.sort(key=lambda line: not line[-1])
    return Grid("Leaders", ["data", "leader", "tied with it", findings.ranked_name(family.tables[0])], lines, names=2)
