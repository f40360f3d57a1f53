"""The summed, weighted log-loss of a linear model, evaluated for many weight vectors at once."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit

from fairbench import FitError

# Columns filled in more than this share of rows are cheaper to multiply as a dense block.
HEAVY_SHARE = 0.04


def with_intercept(X: Any) -> Any:
    ones = np.ones((X.shape[0], 1))
    return sparse.hstack([X, sparse.csr_array(ones)], format="csr") if sparse.issparse(X) else np.hstack([X, ones])


def scale_rows(X: Any, factors: np.ndarray) -> Any:
    if not sparse.issparse(X):
        return X * factors[:, None]
    return sparse.csr_array((X.data * np.repeat(factors, np.diff(X.indptr)), X.indices, X.indptr), shape=X.shape)


class LogLoss:
    """Rows are multiplied by 2y - 1 once, so that a positive margin always means a correct decision."""

    def __init__(self, X: Any, y: np.ndarray, row_weights: np.ndarray) -> None:
        self.signs = 2.0 * y - 1
        self.signed = scale_rows(with_intercept(X), self.signs)
        self.signed_t = self.signed.T
        self.row_weights = row_weights
        self.n_rows, self.width = self.signed.shape

    def from_margins(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The loss, and each row's probability of the wrong label. Margins are (rows,) or (rows, models)."""
        if margins.min() < -500:  # the quick form below would overflow
            return self.row_weights @ np.logaddexp(0, -margins), expit(-margins)
        odds = np.exp(-margins)
        total = odds + 1
        odds /= total
        return self.row_weights @ np.log(total, out=total), odds

    def evaluate(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The loss and its gradient for each row of `weights`."""
        loss, wrong = self.from_margins(self.signed @ weights.T)
        if (self.row_weights != 1).any():
            wrong *= self.row_weights[:, None]
        return loss, -(self.signed_t @ wrong).T

    def hessian(self, weights: np.ndarray) -> np.ndarray:
        decay = np.exp(-0.5 * np.abs(self.signed @ weights))
        root = np.sqrt(self.row_weights) * decay / (1 + decay * decay)  # the root of p (1 - p)
        heavy, light, order = self._blocks
        heavy = heavy * root
        if light is None:
            return heavy @ heavy.T
        light = sparse.csr_array((light.data * root[light.indices], light.indices, light.indptr), shape=light.shape)
        cross = light @ heavy.T
        return np.block([[heavy @ heavy.T, cross.T], [cross, (light @ light.T).toarray()]])[np.ix_(order, order)]

    @cached_property
    def _blocks(self) -> tuple[np.ndarray, Any, Any]:
        """The transposed matrix as a dense and a sparse part, and how to restore the columns' order."""
        if not sparse.issparse(self.signed):
            return np.ascontiguousarray(self.signed_t), None, None
        columns = self.signed_t.tocsr()
        is_heavy = np.diff(columns.indptr) > HEAVY_SHARE * self.n_rows
        heavy, light = np.flatnonzero(is_heavy), np.flatnonzero(~is_heavy)
        return columns[heavy].toarray(order="C"), columns[light], np.argsort(np.concatenate([heavy, light]))

    def feature_sums(self, row_factors: np.ndarray) -> np.ndarray:
        """`row_factors @ X`, intercept included."""
        return (self.signed_t @ (row_factors * self.signs).T).T


def inverse_root(hessian: np.ndarray, ridge: float) -> np.ndarray:
    """A matrix R for which R @ R.T inverts `hessian + ridge * I`.

    The diagonal is scaled to one first, so that the jitter which admits collinear columns without a ridge is
    equally small for columns of every scale. The jitter bends steps, but does not move the optimum.
    """
    diagonal = hessian.diagonal() + ridge
    if not np.isfinite(hessian).all():
        raise FitError("the features are too large to square; scale them")
    scale = 1 / np.sqrt(np.where(diagonal > 1e-290, diagonal, 1))
    unit = hessian * scale * scale[:, None]
    np.fill_diagonal(unit, 1 + 1e-10)
    factor, failed = linalg.lapack.dpotrf(unit, clean=True)
    if failed:
        raise FitError("the Hessian of the loss is not positive definite")
    return scale[:, None] * linalg.lapack.dtrtri(factor)[0]


def update_inverse(inverse: np.ndarray, step: np.ndarray, change: np.ndarray) -> None:
    """The BFGS update, in place, of a stack of inverse Hessians. Steps without curvature change nothing."""
    curvature = np.einsum("gi,gi->g", step, change)[:, None]
    rho = np.divide(1, curvature, out=np.zeros_like(curvature), where=curvature > 1e-100)
    mapped = (inverse @ change[:, :, None])[:, :, 0]
    other = rho * (0.5 * (1 + rho * np.einsum("gi,gi->g", change, mapped)[:, None]) * step - mapped)
    left, right = np.stack([step, other], axis=2), np.stack([other, step], axis=2)
    for index in np.flatnonzero(rho):  # BLAS adds in place, where numpy would build a second matrix
        linalg.blas.dgemm(1.0, left[index].T, right[index].T, 1.0, inverse[index].T, trans_a=1, overwrite_c=1)
