"""The trade-off plot."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from fairbench.leaderboards.leaderboard import Leaderboard
from fairbench.leaderboards.row import Point, Row
from fairbench.reports import findings
from fairbench.reports.figures import COLOURS, GREY, INK, styled
from fairbench.reports.grids import shown_rows
from fairbench.reports.wording import percent, with_interval
from fairbench.store.records import CURRENT_MODEL, POST_PROCESSING, REFERENCES, UNCONSTRAINED
from fairbench.support.text import printable

_FIXED_LOOKS = {POST_PROCESSING: (INK, "o"), UNCONSTRAINED: (GREY, "X"), CURRENT_MODEL: (INK, "*")}
MARKERS = "sD^vP<>ph"
WIDTH, LEGEND_WIDTH, LEGEND_LINE, BELOW = 9.0, 2.2, 0.19, 0.6  # inches
LEGEND_ID = "legend"
Box = tuple[float, ...]  # left, top, width and height, in points


@dataclass(frozen=True)
class Mark:
    """What a drawn element stands for, so that a page can make it respond to the pointer."""

    method: str
    tip: str = ""


@dataclass(frozen=True)
class Plot:
    figure: Figure
    marks: dict[str, Mark]  # by their SVG ids
    axes_box: Box
    legend_box: Box


def looks(names: Sequence[str]) -> dict[str, tuple[str, Any]]:
    """The numbers of colours and markers share no factor, so no pair comes twice before numbers take over."""
    free, pairs = sorted(set(names) - _FIXED_LOOKS.keys()), len(COLOURS) * len(MARKERS)
    markers = [
        MARKERS[place % len(MARKERS)] if place < pairs else (5 + place // pairs, 1, 9 * (place % pairs))
        for place in range(len(free))
    ]
    return {name: (COLOURS[place % len(COLOURS)], markers[place]) for place, name in enumerate(free)} | _FIXED_LOOKS


def trade_offs(table: Leaderboard) -> Plot:
    """Only a few methods get a strong line."""
    rows, featured = (
        [row for row in shown_rows(table) if row.ok and row.name not in REFERENCES],
        table.featured,
    )
    look = looks([series.name for series in table.board.series])
    strong = {table.view.against} if table.find(table.view.against) else {row.name for row in table.ranked[:1]}
    if featured:
        look[featured.name], strong = (look[featured.series.name][0], "H"), {featured.name}
    labels = [textwrap.fill(printable(_label(row)), 22) for row in rows]
    title = textwrap.fill(printable(findings.title(table)), 100)
    marks: dict[str, Mark] = {}

    def tag(artist: Any, mark: Mark) -> None:
        artist.set_gid(f"mark-{len(marks)}")
        marks[artist.get_gid()] = mark

    # Laid out by hand: matplotlib's own layout draws everything twice.
    top, listed = 0.45 + 0.2 * title.count("\n"), LEGEND_LINE * sum(label.count("\n") + 1 for label in labels)
    tall, wide = max(4.0, listed), WIDTH - LEGEND_WIDTH
    with styled():
        figure = Figure(figsize=(WIDTH, height := top + tall + BELOW))
        axes = figure.add_axes((0.9 / WIDTH, BELOW / height, (wide - 1.1) / WIDTH, tall / height))
        for row in rows:
            _draw(axes, row, table.trade_offs[row.series.name], *look[row.name], row.name in strong, len(rows) > 6, tag)
        _frame(axes, table)
        figure.text(0.02, 1 - 0.1 / figure.get_figheight(), title, va="top", fontsize=11)
        handles = [
            Line2D(
                [],
                [],
                color=look[row.name][0],
                marker=look[row.name][1],
                linewidth=2.6 * (row.name in strong),
                **_filling(row, look[row.name][0]),
            )
            for row in rows
        ]
        legend = figure.legend(
            handles,
            labels,
            loc="upper left",
            bbox_to_anchor=(wide / WIDTH, 1 - top / height),
            fontsize=9,
            labelspacing=0.4,
            borderaxespad=0,
        )
        for row, text in zip(rows, legend.get_texts(), strict=True):
            text.set_fontweight("bold" if row.name in strong else "normal")
            tag(text, Mark(row.name))
        legend.set_gid(LEGEND_ID)
    boxes = (0, top - 0.1, wide, tall + BELOW + 0.1), (wide, top, LEGEND_WIDTH, listed + 0.1)
    return Plot(figure, marks, *(tuple(72 * inches for inches in box) for box in boxes))


def _label(row: Row) -> str:
    return f"{row.name} (on {row.facts.base_model})" if row.has_other_model else row.name


def _filling(row: Row, colour: str) -> dict[str, Any]:
    if row.has_other_model:
        return {"markerfacecolor": "white", "markeredgecolor": colour, "markeredgewidth": 1.4}
    return {"markeredgecolor": "white", "markeredgewidth": 0.7}


def _draw(
    axes: Any, row: Row, points: Sequence[Point], colour: str, marker: Any, strong: bool, crowded: bool, tag: Any
) -> None:
    score, gaps = row.figure(row.protocol.score), row.figure("gaps")
    alpha, layer = 1 if strong else 0.3 if crowded else 0.7, 2 + 2 * strong
    path = [p.gaps for p in points], [p.score for p in points]
    line = {"linewidth": 2.6 if strong else 1, "linestyle": "--" if row.has_other_model else "-"}
    tag(axes.plot(*path, color=colour, alpha=alpha, zorder=layer, **line)[0], Mark(row.name))
    cross = [gaps.low, gaps.high, np.nan, gaps.mean, gaps.mean], [score.mean, score.mean, np.nan, score.low, score.high]
    tag(
        axes.plot(*cross, color=colour, linewidth=1.3 if strong else 0.8, alpha=max(alpha, 0.5), zorder=layer)[0],
        Mark(row.name),
    )
    size = (13 if marker == "*" else 8) + 3 * strong
    (dot,) = axes.plot(
        gaps.mean,
        score.mean,
        marker=marker,
        color=colour,
        markersize=size,
        **_filling(row, colour),
        zorder=layer + 1,
    )
    tag(
        dot,
        Mark(
            row.name,
            f"{_label(row)}\n{row.protocol.score.replace('_', ' ')} {percent(score.mean)}\ngaps {with_interval(gaps)}",
        ),
    )


def _frame(axes: Any, table: Leaderboard) -> None:
    axes.set_xlim(left=0)
    axes.set_xlabel(f"{findings.gap_sum(table)} (lower is fairer)")
    axes.set_ylabel(findings.score_name(table))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.6g}%"))
