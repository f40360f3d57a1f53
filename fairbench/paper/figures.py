"""Bechavod and Ligett's Figures 1 to 5, drawn from stored results."""

import numpy as np
from matplotlib.figure import Figure

from fairbench import measures
from fairbench.leaderboards.boards import Series
from fairbench.reports.figures import COLOURS, INK, styled
from fairbench_datasets import toy


def boundaries(series: Series) -> Figure:
    """The first repeat's decision boundary at each strength, over the toy data's four possible points."""
    candidates = series.outcomes[0].candidates
    shares = toy.generate().groupby(["A", "X2"])["Y"].agg(["mean", "size"])
    grid = np.linspace(-0.5, 1.5, 3)
    group, feature = np.meshgrid(grid, grid)
    with styled():
        figure = Figure(figsize=(9, 3.5), layout="constrained")
        for axes, candidate in zip(figure.subplots(1, len(candidates), sharey=True), candidates, strict=True):
            assert candidate.weights
            margins = candidate.weights[0] * group + candidate.weights[1] * feature + candidate.weights[2]
            axes.contourf(group, feature, margins, [-1e9, 0, 1e9], colors=[COLOURS[1], COLOURS[0]], alpha=0.15)
            axes.contour(group, feature, margins, [0], colors=INK)
            for (a, x), (positive, size) in shares.iterrows():
                axes.scatter(a, x, s=size / 6, color=COLOURS[int(positive < 0.5)], marker="so"[int(positive > 0.5)])
                axes.annotate(
                    f"{positive:.0%} Y = 1",
                    (a, x),
                    (0, 14 if a else -22),
                    textcoords="offset points",
                    ha="center",
                    fontsize=9,
                )
            accuracy = measures.score(series.outcomes[0].test_counts([candidate])[0], "accuracy")
            axes.set(
                title=f"c = {candidate.strength:g}, accuracy {accuracy:.1%}",
                xlabel="A (the group)",
                xticks=[0, 1],
                yticks=[0, 1],
            )
            axes.grid(False)
        figure.axes[0].set_ylabel("X2")
    return figure


def strength_curves(avd: Series, sd: Series) -> Figure:
    """Test accuracy, real gaps and relaxed gaps against c, averaged over the repeats."""
    with styled():
        figure = Figure(figsize=(9, 6), layout="constrained")
        panels = figure.subplots(3, 2, sharex=True, sharey="row", height_ratios=[2, 3, 3])
        for (top, middle, bottom), series, power in zip(panels.T, (avd, sd), (1, 2), strict=True):
            strengths = [candidate.strength for candidate in series.outcomes[0].candidates]
            counts = np.array([outcome.test_counts(outcome.candidates) for outcome in series.outcomes])
            sums = np.array([[each.margin_sums for each in outcome.candidates] for outcome in series.outcomes])
            relaxed = np.ptp(sums / counts.sum(axis=-1), axis=-2) ** power
            top.plot(strengths, measures.score(counts, "accuracy").mean(axis=0), color=INK)
            top.set_title(series.name)
            for label, (rate, style) in enumerate((("fpr", "-"), ("fnr", "--"))):
                look = {"color": COLOURS[label], "linestyle": style, "label": rate.upper()}
                middle.plot(strengths, measures.Gap(measures.RATES[rate]).of(counts).mean(axis=0), **look)
                bottom.plot(strengths, relaxed[..., label].mean(axis=0), **look)
            bottom.set_xlabel("c")
        for axes, name in zip(panels[:, 0], ("accuracy", "real gap", "relaxed gap (the penalty)"), strict=True):
            axes.set_ylabel(name)
        for axes in panels[1:, 1]:
            axes.set_ylim(bottom=0)
            axes.legend()
    return figure
