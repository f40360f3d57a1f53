"""The prejudice remover (Kamishima, Akaho, Asoh and Sakuma 2012)."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit, rel_entr

from fairbench import FitError, InProcessor, Solutions, Training, distinct
from fairbench_methods.models.logistic import L2_GRID
from fairbench_methods.numerics.curvature import Whitening
from fairbench_methods.numerics.logloss import LogLoss
from fairbench_methods.numerics.newton import Newton


def objective(
    weights: np.ndarray, losses: Sequence[LogLoss], counts: Sequence[np.ndarray], eta: float, l2: float
) -> tuple[float, np.ndarray]:
    """The paper's objective and its gradient. The first three have an entry for each group; `counts` weigh its rows."""
    values, wrongs = zip(
        *(loss.from_margins(loss.margins(w)) for loss, w in zip(losses, weights, strict=True)), strict=True
    )
    sizes = np.array([own.sum() for own in counts])
    # A positive row has p = 1 - wrong, and a negative one has p = wrong.
    totals = [
        own @ ((loss.signs > 0) - loss.signs * wrong) for loss, own, wrong in zip(losses, counts, wrongs, strict=True)
    ]
    means = np.clip(totals / sizes, 1e-12, 1 - 1e-12)
    overall = sizes @ means / sizes.sum()
    information = sizes @ (rel_entr(means, overall) + rel_entr(1 - means, 1 - overall))
    pulls = eta * (logit(means) - logit(overall))
    gradient = [
        loss.feature_sums(wrong * (pull * own * (1 - wrong) - loss.signs * loss.row_weights))
        for loss, own, wrong, pull in zip(losses, counts, wrongs, pulls, strict=True)
    ]
    return sum(values) + eta * information + l2 / 2 * (weights * weights).sum(), gradient + l2 * weights


class PrejudiceRemover(InProcessor):
    """One logistic model for each group, penalised for the information that predictions carry about the group.

    `strength` is the paper's eta, and `l2` its lambda.
    """

    strength: float = 5.0
    l2: float = 1.0

    needs_group = True
    varying = ("strength", "l2")

    def solve(self, training: Training, batch: Sequence[Self]) -> Solutions:
        row_weights = self.loss_weights(training)
        members = [np.flatnonzero(training.groups == group) for group in range(training.n_groups)]
        counts = [training.weights[rows] for rows in members]
        losses = [LogLoss(training.X[rows], training.y[rows], row_weights[rows]) for rows in members]
        l2_values = distinct(batch, "l2")
        starts = np.stack([Newton(loss, [l2 / 2 for l2 in l2_values]).solve() for loss in losses], axis=1)
        for l2, start in zip(l2_values, starts, strict=True):
            sharing = [estimator for estimator in batch if estimator.l2 == l2]
            weights, roots = start, None
            for eta in distinct(sharing, "strength"):
                if eta > 0:
                    roots = roots or [Whitening(loss.hessian(w), l2) for loss, w in zip(losses, start, strict=True)]
                    weights = _descend(weights, roots, partial(objective, losses=losses, counts=counts, eta=eta, l2=l2))
                yield from ((estimator, {"weights_": weights}) for estimator in sharing if estimator.strength == eta)

    def log_odds(self, X: Any, groups: np.ndarray) -> np.ndarray:
        return (X @ self.weights_[:, :-1].T)[np.arange(len(groups)), groups] + self.weights_[groups, -1]


def _descend(start: np.ndarray, roots: list[Whitening], minimised: Callable[[np.ndarray], Any]) -> np.ndarray:
    """L-BFGS in coordinates where the loss is round, so that only the penalty's few directions remain to learn."""

    def weights_at(position: np.ndarray) -> np.ndarray:
        return start + [root.times(part) for root, part in zip(roots, position.reshape(start.shape), strict=True)]

    def whitened(position: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = minimised(weights_at(position))
        return value, np.concatenate([root.transposed_times(part) for root, part in zip(roots, gradient, strict=True)])

    options = {"ftol": 1e-11, "gtol": 1e-5, "maxcor": 20, "maxiter": 2000}
    result = minimize(whitened, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options)
    # Near the optimum the line search can give up on rounding errors; the gradient says whether that matters.
    if not (np.isfinite(result.fun) and (result.success or result.jac @ result.jac < 1e-8 * (1 + result.fun))):
        raise FitError(f"L-BFGS did not converge: {result.message}")
    return weights_at(result.x)


METHOD = PrejudiceRemover().as_method(
    own_model="logistic",
    revision=1,
    strengths=(0.0, 0.25, 0.5, 1.0, 2.0, 3.0, 5.0, 8.0, 15.0, 30.0, 100.0, 300.0),
    nuisance={"l2": tuple(2 * l2 for l2 in L2_GRID)},  # the paper halves its lambda
    criteria=("demographic_parity",),
    cost=3.0,
    summary="A logistic model for each group, penalised for the information that predictions carry about the group.",
    citation="Kamishima, Akaho, Asoh and Sakuma 2012",
    bibtex="""@inproceedings{kamishima2012fairness,
  author = {Kamishima, Toshihiro and Akaho, Shotaro and Asoh, Hideki and Sakuma, Jun},
  title = {Fairness-Aware Classifier with Prejudice Remover Regularizer},
  booktitle = {Machine Learning and Knowledge Discovery in Databases (ECML PKDD)},
  pages = {35--50},
  year = {2012}
}""",
)
