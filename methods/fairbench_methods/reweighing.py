"""Reweighing (Kamiran and Calders 2012): weight rows so that label and group are independent."""

import numpy as np

from fairbench_methods.base_models import l2_grid
from fairbench_methods.estimator import Training, built_in
from fairbench_methods.unconstrained import Unconstrained


def reweighing_weights(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """P(a) P(y) / P(a, y) for each row."""
    cells = 2 * groups + y
    return np.bincount(groups)[groups] * (np.bincount(y)[y] / len(y)) / np.bincount(cells)[cells]


class Reweighing(Unconstrained):
    """The weights are raised to the power `strength`: 1 is the paper's method, and 0 the plain base model."""

    def __init__(
        self,
        strength: float = 1.0,
        *,
        model: str = "logistic",
        l2: float = 1.0,
        balanced: bool = False,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(model=model, l2=l2, balanced=balanced, random_state=random_state)
        self.strength = strength

    def _row_weights(self, training: Training) -> np.ndarray:
        return super()._row_weights(training) * reweighing_weights(training.y, training.groups) ** self.strength


METHOD = built_in(
    Reweighing,
    strengths=(1.0,),
    no_pressure=0.0,
    nuisance=l2_grid,
    criteria=("demographic_parity",),
    summary="Weights the training rows so that label and group are independent.",
    citation="Kamiran and Calders 2012",
    bibtex="""@article{kamiran2012data,
  author = {Kamiran, Faisal and Calders, Toon},
  title = {Data Preprocessing Techniques for Classification without Discrimination},
  journal = {Knowledge and Information Systems},
  volume = {33},
  number = {1},
  pages = {1--33},
  year = {2012}
}""",
)
