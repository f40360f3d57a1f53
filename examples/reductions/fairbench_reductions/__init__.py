"""The reductions approach of Agarwal et al. 2018, through fairlearn."""

from typing import Self

import numpy as np
from fairlearn import reductions
from sklearn.linear_model import LogisticRegression

from fairbench import Method, Setting

CONSTRAINTS = {
    "equalized_odds": reductions.EqualizedOdds,
    "fpr": reductions.FalsePositiveRateParity,
    "fnr": reductions.TruePositiveRateParity,
    "demographic_parity": reductions.DemographicParity,
}


class Reductions:
    """A lottery over logistic models, in which no group's rate strays further than the strength from the mean."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting

    def fit(self, X: np.ndarray, y: np.ndarray, *, sensitive_features: np.ndarray) -> Self:
        balanced = self.setting.score == "balanced_accuracy"
        search = reductions.ExponentiatedGradient(
            LogisticRegression(solver="newton-cholesky", **self.setting.params),
            CONSTRAINTS[str(self.setting.criterion)](difference_bound=self.setting.strength),
            objective=reductions.ErrorRate(costs={"fp": y.mean(), "fn": 1 - y.mean()}) if balanced else None,
        ).fit(X, y, sensitive_features=sensitive_features)
        self.lottery_ = [(search.predictors_[i], share) for i, share in search.weights_.items() if share > 0]
        self.draws_ = np.random.default_rng(self.setting.seed)
        return self

    def decision_probability(self, X: np.ndarray) -> np.ndarray:
        """With this, fairbench scores by expected counts and not by one draw."""
        return np.clip(sum(share * model.predict(X) for model, share in self.lottery_), 0, 1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The stream goes on from call to call, or rows that come singly would all get the same draw."""
        return (self.draws_.random(len(X)) < self.decision_probability(X)).astype(int)


METHOD = Method(
    build=Reductions,
    strengths=(1.0, 0.05, 0.02, 0.005),  # from least to most pressure
    scores=("accuracy", "balanced_accuracy"),
    own_model="logistic",
    cost=50,
    summary="A lottery over cost-sensitive logistic models (fairlearn's ExponentiatedGradient).",
    citation="Agarwal, Beygelzimer, Dudík, Langford and Wallach 2018",
)
