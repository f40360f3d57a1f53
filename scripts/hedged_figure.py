"""Draw the figure of docs/hedged.md, from scores whose laws are known."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtr

from fairbench import Criterion, Training
from fairbench.kinds.matrices import ColumnMap
from fairbench.reports import figures
from fairbench.support.writing import write_atomically
from fairbench_methods.hardt import ThresholdProgram
from fairbench_methods.hedged import ExpectedObjective, Outlook
from fairbench_methods.numerics.roc import Mixture, mixture_of, mixture_probability

# By (group, label): the share of all people, and the mean of their normal scores.
SHARES, MEANS = np.array([[0.55, 0.3], [0.1, 0.05]]), np.array([[-1.0, 0.8], [-1.3, 0.1]])
ROWS, SAMPLES, CRITERION = 1000, 200, Criterion.of("equalized_odds")


def error_and_gaps(rates: np.ndarray, shares: np.ndarray) -> list[float]:
    return [(shares * np.abs(rates - [0, 1])).sum(), np.ptp(rates, axis=0).sum()]


def judge(mixtures: list[Mixture], scores: np.ndarray, training: Training) -> list[list[float]]:
    """On the training rows, and in the population."""
    cells = 2 * training.groups + training.y
    seen = np.bincount(cells, mixture_probability(mixtures, scores, training.groups)) / np.bincount(cells)
    true = [ndtr(means[:, None] - cuts) @ shares for means, (cuts, shares) in zip(MEANS, mixtures, strict=True)]
    return [
        error_and_gaps(seen.reshape(2, 2), np.bincount(cells).reshape(2, 2) / ROWS),
        error_and_gaps(np.array(true), SHARES),
    ]


def one_sample(rng: np.random.Generator) -> list[list[list[list[float]]]]:
    groups, y = np.divmod(rng.choice(4, ROWS, p=SHARES.ravel()), 2)
    scores = rng.normal(MEANS[groups, y])
    training = Training(scores[:, None], y, groups, np.ones(ROWS), ColumnMap.plain(["score"]))
    exact, outlook = (
        ThresholdProgram(scores, training, CRITERION, np.ones(2)),
        Outlook.of(scores, training, CRITERION, np.ones(2), 0),
    )
    expected = ExpectedObjective(outlook, None)
    hardt = [exact.solve(tolerance) for tolerance in (0.2, 0.1, 0.05, 0.02, 0)]
    hedged = [
        [mixture_of(outlook.thresholds, own) for own in expected.solve(weight)]
        for weight in (0.06, 0.125, 0.25, 0.5, 1)
    ]
    return [[judge(mixtures, scores, training) for mixtures in path] for path in (hardt, hedged)]


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    means = np.mean([one_sample(generator) for _ in range(SAMPLES)], axis=0)  # method, strength, rows, figure
    with figures.styled():
        figure = Figure(figsize=(8, 3.4), layout="constrained")
        panels = figure.subplots(1, 2, sharex=True, sharey=True)
        for place, (axes, title) in enumerate(zip(panels, ("On the training rows", "On new people"), strict=True)):
            for path, name, colour in zip(means, ("hardt", "hedged"), (figures.INK, figures.COLOURS[0]), strict=True):
                axes.plot(path[:, place, 1], path[:, place, 0], marker="o", color=colour, label=name)
            axes.set(title=title, xlabel="FPR gap + FNR gap")
            axes.locator_params(axis="x", nbins=5)
        panels[0].set_ylabel("error")
        panels[1].legend()
    write_atomically(Path(__file__).parent.parent / "docs" / "figures" / "hedged.svg", figures.to_bytes(figure, "svg"))
