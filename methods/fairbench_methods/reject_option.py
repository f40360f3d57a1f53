"""Reject-option classification (Kamiran, Karim and Zhang 2012)."""

from typing import Any

import numpy as np
from scipy.special import expit

from fairbench import PostProcessor, Training


class RejectOption(PostProcessor):
    """Where the probability is within `strength` of a half, decides 1 for the groups that get it less, else 0."""

    strength: float = 0.1
    criterion: str = "demographic_parity"

    needs_group = True

    def learn(self, scores: np.ndarray, training: Training) -> None:
        (rows,) = training.compared_rows(self.criterion)
        overall = np.average(scores > 0, weights=training.weights * rows)
        below = training.group_means(scores > 0, rows) < overall
        self.thresholds_ = 0.5 + self.strength * np.where(below, -1, 1)

    def rule(self, scores: np.ndarray, X: Any, groups: np.ndarray) -> np.ndarray:
        return expit(scores) - self.thresholds_[groups]


METHOD = RejectOption().as_method(
    strengths=(0.0, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4),
    criteria=("demographic_parity", "fpr", "fnr"),
    revision=1,
    summary="Decides the doubtful rows for the groups that get the positive decision less often.",
    citation="Kamiran, Karim and Zhang 2012",
    bibtex="""@inproceedings{kamiran2012decision,
  author = {Kamiran, Faisal and Karim, Asim and Zhang, Xiangliang},
  title = {Decision Theory for Discrimination-Aware Classification},
  booktitle = {2012 IEEE 12th International Conference on Data Mining},
  pages = {924--929},
  year = {2012}
}""",
)
