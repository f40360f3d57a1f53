"""Reweighing (Kamiran and Calders 2012): weight rows so that label and group are independent."""

from typing import Any

import numpy as np

from fairbench import PreProcessor, Training

CITATION = "Kamiran and Calders 2012"
BIBTEX = """@article{kamiran2012data,
  author = {Kamiran, Faisal and Calders, Toon},
  title = {Data Preprocessing Techniques for Classification without Discrimination},
  journal = {Knowledge and Information Systems},
  volume = {33},
  number = {1},
  pages = {1--33},
  year = {2012}
}"""


def reweighing_weights(y: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """P(a) P(y) / P(a, y) for each row."""
    cells = 2 * groups + y
    label_shares = np.bincount(y, weights) / weights.sum()
    return np.bincount(groups, weights)[groups] * label_shares[y] / np.bincount(cells, weights)[cells]


class Reweighing(PreProcessor):
    """The weights are raised to the power `strength`: 1 is the paper's method, and 0 the plain base model."""

    strength: float = 1.0

    def prepare(self, training: Training) -> dict[str, Any]:
        return {"weights": reweighing_weights(training.y, training.groups, training.weights) ** self.strength}


METHOD = Reweighing().as_method(
    no_pressure=0.0,
    revision=1,
    criteria=("demographic_parity",),
    summary="Weights the training rows so that label and group are independent.",
    citation=CITATION,
    bibtex=BIBTEX,
)
