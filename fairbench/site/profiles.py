"""What the pages of a method and of a data set show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fairbench.leaderboards.leaderboard import Leaderboard
from fairbench.reports import findings, grids
from fairbench.reports.grid import Grid
from fairbench.reports.standing import MARKS, setting
from fairbench.reports.wording import Numeral, difference, joined, number, numeral, with_interval
from fairbench.site.charts import Lines
from fairbench.site.standings import Axes, track_axes
from fairbench.site.tables import PageTable
from fairbench.standings.joining import Contest
from fairbench.standings.standing import Standing
from fairbench.store.records import POST_PROCESSING

Pages = Mapping[str, Mapping[str, str]]  # by the title of the column that links to them


@dataclass(frozen=True)
class TrackView:
    axes: Axes
    table: PageTable
    curve: Lines | None = None
    caption: str = ""


def places(method: str, tracks: Sequence[Contest]) -> PageTable | None:
    lines = [
        [
            setting(standing.scores.track),
            _with_detail(grids.marked_rank(place.rank, place.standing), f"of {len(standing.ranked)}"),
            number(place.score),
            difference(place.behind) if place.standing != "leader" else "",
            numeral(place.win_rate, ".0%"),
            numeral(standing.scores.entrants[method].candidates, "d"),
            numeral(place.seconds, ".1f"),
        ]
        for standing in (each.standing for each in tracks)
        for place in standing.places
        if place.method == method
    ]
    header = ["track", "rank", "score", "minus the leader", "wins", "tried", "seconds"]
    note = (
        f"Lower scores are better. {MARKS} Wins: the share of rivals beaten on the same split. "
        "Tried: its number of candidates. Seconds: the median CPU time for one split, tuning included."
    )
    return PageTable(Grid("In each track", header, lines, note), "places", method, "wide-names") if lines else None


def _with_detail(figure: Numeral, detail: str) -> Numeral:
    return Numeral(figure.main, figure.figure, detail)


def _on_task(standing: Standing, method: str, task: tuple[str, int]) -> str:
    if task not in standing.tasks:
        return ""
    rank, score = standing.on_task(method, task)
    return _with_detail(
        grids.marked_rank(rank, None), "failed" if task in standing.failed_tasks(method) else number(score)
    )


def _by_size(standing: Standing, title: str, first: str, lines: list[list[str]], sizes: Sequence[int]) -> Grid:
    note = (
        f"The rank among {len(standing.ranked)} methods, and beside it the frontier score. Ranks on one task are noisy."
    )
    return Grid(title, [first, *(f"{size:,} rows" for size in sizes)], lines, note)


def method_tracks(method: str, tracks: Sequence[Contest], pages: Pages) -> Iterator[TrackView]:
    for standing in (each.standing for each in tracks if method in each.standing.methods):
        track, sizes = standing.scores.track, standing.sizes
        lines = [[name, *(_on_task(standing, method, (name, size)) for size in sizes)] for name in standing.datasets]
        grid = _by_size(standing, "Rank on each task", "data", lines, sizes)
        table = PageTable(grid, "tasks", f"{method}: {setting(track)}", links=pages)
        if len(sizes) < 2 or not standing.at_every_size:
            yield TrackView(track_axes(track), table)
            continue
        shown = dict.fromkeys(each for each in (method, standing.leader, POST_PROCESSING) if each in standing.methods)
        curve = Lines(sizes, {each: standing.learning_curve(each) for each in shown})
        seconds = joined([f"{standing.seconds_at(method, size):.1f}" for size in sizes])
        caption = (
            f"The mean frontier score on {joined(standing.at_every_size)}, which have every size, with 95% confidence "
            f"intervals over the splits. One split of {method} takes {seconds} seconds there."
        )
        yield TrackView(track_axes(track), table, curve, caption)


def dataset_tracks(name: str, tracks: Sequence[Contest], pages: Pages) -> Iterator[TrackView]:
    for standing in (each.standing for each in tracks if name in each.standing.datasets):
        track, own = standing.scores.track, [task for task in standing.tasks if task[0] == name]
        order = sorted(standing.methods, key=lambda method: standing.by_dataset[method][standing.datasets.index(name)])
        lines = [[method, *(_on_task(standing, method, task) for task in own)] for method in order]
        grid = _by_size(standing, "Rank at each size", "method", lines, [size for _, size in own])
        yield TrackView(track_axes(track), PageTable(grid, "tasks", f"{name}: {setting(track)}", links=pages))


def on_leaderboards(method: str, boards: Mapping[str, Leaderboard]) -> PageTable | None:
    """`boards` has each leaderboard by its page's address."""
    found = {address: (table, row) for address, table in boards.items() if (row := table.find(method))}
    lines = [
        [
            findings.title(table),
            _with_detail(grids.marked_rank(row.rank, row.placing.standing), f"of {len(table.ranked)}"),
            with_interval(row.figure(table.ranked_figure)),
            grids.seconds(row),
            ", ".join(grids.standing(row)),
        ]
        for table, row in found.values()
    ]
    if not lines:
        return None
    header = ["leaderboard", "rank", findings.ranked_name(next(iter(boards.values()))), "seconds", "notes"]
    links = {"leaderboard": {findings.title(table): address for address, (table, _) in found.items()}}
    note = "~: shares the lead. ?: not shown to be close to the leader, nor to be behind."
    return PageTable(Grid("On each leaderboard", header, lines, note), "boards", method, "wide-names", links)
