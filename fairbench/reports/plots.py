"""The frontier plot and the critical-difference diagram."""

import textwrap
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from fairbench.reports import findings
from fairbench.reports.figures import COLOURS, FAINT, GREY, INK, styled
from fairbench.reports.wording import number
from fairbench.results.across import Comparison
from fairbench.results.frontier import frontier
from fairbench.results.leaderboard import Leaderboard
from fairbench.results.records import CONSTANT, CURRENT_MODEL, POST_PROCESSING, UNCONSTRAINED
from fairbench.text import printable

_FIXED_LOOKS = {POST_PROCESSING: (INK, "o"), UNCONSTRAINED: (GREY, "X"), CURRENT_MODEL: (INK, "*")}


@dataclass(frozen=True)
class Mark:
    """What a drawn element stands for, so that a page can make it respond to the pointer."""

    method: str
    tip: str = ""


def frontier_figure(table: Leaderboard, narrow: bool = False, titled: bool = True) -> tuple[Figure, dict[str, Mark]]:
    """The figure, and the meaning of its elements by their SVG ids."""
    rows = [row for row in table.rows if row.ok and row.name != CONSTANT]
    free_names = sorted(row.name for row in rows if row.name not in _FIXED_LOOKS)
    looks = dict(zip(free_names, zip(cycle(COLOURS), cycle("sD^vP<>ph")), strict=False)) | _FIXED_LOOKS
    marks: dict[str, Mark] = {}

    def tag(artist: Any, mark: Mark) -> None:
        artist.set_gid(f"mark-{len(marks)}")
        marks[artist.get_gid()] = mark

    with styled():
        figure = Figure(figsize=(4.0, 5.6) if narrow else (9.0, 4.8), layout="constrained")
        axes = figure.subplots()
        handles: list[Any] = []
        for row in rows:
            colour, marker = looks[row.name]
            points = frontier(row.series)
            width = 2.4 if row.name == POST_PROCESSING else 1.2
            (line,) = axes.plot([p.gaps for p in points], [p.score for p in points], color=colour, linewidth=width)
            tag(line, Mark(row.name))
            # Where several weights choose alike, the one that is the leaderboard's entry is drawn.
            for point in {(p.gaps, p.score): p for p in sorted(points, key=lambda p: p.gap_weight == 1)}.values():
                entry = point.gap_weight == 1
                size = (13 if marker == "*" else 9) if entry else 4.5
                (dot,) = axes.plot(
                    point.gaps,
                    point.score,
                    marker,
                    color=colour,
                    markersize=size,
                    markeredgecolor="white",
                    markeredgewidth=0.8 * entry,
                    zorder=3 + entry,
                )
                choice = "the leaderboard's entry" if entry else f"chosen for error + {point.gap_weight:g} × gaps"
                figures = f"{findings.score_name(table)} {point.score:.1%}, gaps {number(point.gaps)}"
                tag(dot, Mark(row.name, f"{row.name}\n{figures}\n{choice}"))
            handles.append(
                Line2D([], [], color=colour, marker=marker, linewidth=width * (len({p.gaps for p in points}) > 1))
            )
        labels = [textwrap.fill(printable(row.name), 20) for row in rows]
        if (floor := sum(table.noise_floors.values())) > 0:
            axes.axvspan(0, floor, color=FAINT, zorder=0)
            handles.append(Patch(color=FAINT))
            labels.append("noise floor")
        axes.set_xlim(left=0)
        axes.set_xlabel(f"test {findings.gap_sum(table)} (lower is fairer)")
        axes.set_ylabel(f"test {findings.score_name(table)}")
        axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.6g}%"))
        if titled:
            axes.set_title(printable(findings.title(table)))
        place: Any = "outside lower center" if narrow else "outside right center"
        legend = figure.legend(handles, labels, loc=place, ncols=2 if narrow else 1)
        for row, text in zip(rows, legend.get_texts(), strict=False):
            tag(text, Mark(row.name))
    return figure, marks


def critical_difference_figure(comparison: Comparison, narrow: bool = False, titled: bool = True) -> Figure:
    """Demšar's diagram: methods joined by a bar cannot be told apart across the data sets."""
    means, count = comparison.mean_ranks, len(comparison.methods)
    reach = np.searchsorted(means, means + comparison.critical_difference, side="right") - 1
    cliques = [
        (start, end) for start, end in enumerate(reach) if end > start and (start == 0 or end > reach[start - 1])
    ]
    top = 0.5 * len(cliques) + 0.9
    with styled():
        figure = Figure(figsize=(4.0 if narrow else 9.0, 1.2 + 0.26 * (top + count)), layout="constrained")
        axes = figure.subplots()
        for place, mean in enumerate(means):
            axes.plot([mean, mean, 1], [0, top + place, top + place], color=GREY, linewidth=0.8)
            axes.plot(mean, top + place, "o", color=COLOURS[0], clip_on=False)
        for level, (start, end) in enumerate(cliques):
            axes.plot(means[[start, end]], [0.5 + 0.5 * level] * 2, color=INK, linewidth=4, solid_capstyle="round")
        axes.set(xlim=(1, count), ylim=(top + count - 0.4, 0), xticks=range(1, count + 1))
        axes.set_yticks(
            top + np.arange(count),
            [f"{printable(name)[:30]}  {mean:.1f}" for name, mean in zip(comparison.methods, means, strict=True)],
            color=INK,
        )
        axes.tick_params(left=False, bottom=False, labelbottom=False, top=True, labeltop=True)
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.spines["top"].set_visible(True)
        axes.grid(False)
        axes.xaxis.set_label_position("top")
        between = "\n" if narrow else "; "
        axes.set_xlabel(f"mean rank (1 is best){between}critical difference {comparison.critical_difference:.1f}")
        if titled:
            axes.set_title(findings.across_title(comparison))
    return figure
