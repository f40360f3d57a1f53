"""Calibrated equalized odds (Pleiss, Raghavan, Wu, Kleinberg and Weinberger 2017)."""

from typing import Any

import numpy as np

from fairbench import PostProcessor, Training

CRITERIA = ("equalized_odds", "fpr", "fnr")


class Pleiss(PostProcessor):
    """In the groups with a lower cost, replaces some probabilities by the base rate. `strength=1` evens the costs."""

    strength: float = 1.0
    criterion: str = "equalized_odds"

    needs_group = randomised = True

    def learn(self, scores: np.ndarray, training: Training) -> None:
        if self.criterion not in CRITERIA:
            raise ValueError(f"criterion is {self.criterion!r}, but must be one of {', '.join(CRITERIA)}")
        shift, base_rates = self.odds_shift(training), training.group_means(training.y)
        # Over all rows, the mean is the generalised FPR and FNR, each weighted by its label's share.
        rows = np.any(training.compared_rows(self.criterion), axis=0)
        costs = training.group_means(np.abs(self.label_probability(scores, shift) - training.y), rows)
        room = training.group_means(np.abs(base_rates[training.groups] - training.y), rows) - costs
        needed = np.divide(costs.max() - costs, room, out=np.zeros(len(room)), where=room > 0)
        self.withheld_ = np.minimum(self.strength * np.minimum(needed, 1), 1)
        self.defaults_ = 1.0 * (base_rates > self.label_probability(np.zeros(1), shift))

    def rule(self, scores: np.ndarray, X: Any, groups: np.ndarray) -> np.ndarray:
        return (scores > 0) + self.withheld_[groups] * (self.defaults_[groups] - (scores > 0))


METHOD = Pleiss().as_method(
    strengths=(0.0, 0.1, 0.25, 0.5, 0.75, 1.0),
    criteria=CRITERIA,
    revision=1,
    summary="Keeps the scores calibrated, and evens out their cost by withholding some in the better-served groups.",
    citation="Pleiss, Raghavan, Wu, Kleinberg and Weinberger 2017",
    bibtex="""@inproceedings{pleiss2017fairness,
  author = {Pleiss, Geoff and Raghavan, Manish and Wu, Felix and Kleinberg, Jon and Weinberger, Kilian Q.},
  title = {On Fairness and Calibration},
  booktitle = {Advances in Neural Information Processing Systems},
  volume = {30},
  year = {2017}
}""",
)
